"""`sweep`: many searches, over seeds and settings."""

import dataclasses
import hashlib
import math
import statistics
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path
from typing import Any

from pydantic import TypeAdapter, ValidationError

from hwgen.api.evolve import carry_out
from hwgen.api.fit import Fit, Request
from hwgen.api.kinds import load
from hwgen.api.options import TaskLike, claim_design
from hwgen.core.design import Design
from hwgen.core.errors import InputError, require_choice, require_range
from hwgen.core.files import PathLike
from hwgen.core.outputs import Outputs, Sort
from hwgen.core.progress import SILENT, Progress
from hwgen.core.table import csv_bytes
from hwgen.search.executors import run_jobs
from hwgen.search.processes import check_jobs
from hwgen.tasks.compiled import compile_task

MAX_RUNS = 100_000
SWEPT = "bits genes molecules optimizer population generations evaluations"
SWEPT += " crossover_rate mutation_rate starts noise delay vary"


@dataclass(frozen=True)
class Run:
    settings: dict[str, Any]
    """The swept ones."""
    seed: int
    holdout_fitness: float
    fitness: float
    path: Path | None
    design: Design = field(repr=False)


@dataclass(frozen=True)
class Summary:
    """Of one combination of settings, over its seeds, on unseen cases."""

    settings: dict[str, Any]
    repeats: int
    lowest: float
    median: float
    highest: float


@dataclass(frozen=True)
class Swept:
    design: Design = field(repr=False)
    """The best on its search's own cases, so that its holdout score is still of unseen ones."""
    path: Path | None
    holdout_fitness: float
    fitness: float
    summaries: tuple[Summary, ...]
    runs: tuple[Run, ...]
    table: Path | None


def _grid(over: Mapping[str, Sequence[Any]]) -> list[dict[str, Any]]:
    types: dict[str, Any] = {option.name: option.type for option in dataclasses.fields(Request)}
    axes = {}
    for given, values in over.items():
        require_choice("setting to sweep", name := given.replace("-", "_"), SWEPT.split())
        try:
            axes[name] = list(dict.fromkeys(map(TypeAdapter(types[name]).validate_python, values)))
        except ValidationError as error:
            raise InputError(f"{error.errors()[0]['input']!r} is no value for {given}", "Correct the sweep.") from None
    require_range("The number of settings", math.prod(map(len, axes.values())), 1, MAX_RUNS)
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


def _stamp(fit: Fit) -> str:
    return hashlib.sha256(f"{fit.identity}{compile_task(fit.task).__name__}".encode()).hexdigest()[:8]


def _one(job: tuple[Request, Path | None, Outputs, bool, str]) -> Design:
    request, path, files, resume, stamp = job
    if _stamp(Fit(replace(request, seed=0))) != stamp:
        raise InputError("A worker sees another version of the task", "Give every worker the same files and folder.")
    return carry_out(request, path, files, 1, None, resume and path is not None, SILENT).design


def sweep(
    task: TaskLike,
    *,
    over: Mapping[str, Sequence[Any]] | None = None,
    repeats: int = 1,
    output: PathLike | None = None,
    cluster: str | None = None,
    jobs: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: Progress = SILENT,
    **options: Any,
) -> Swept:
    """Run `evolve` with `options`, for every combination in `over` and `repeats` seeds from `seed` up.

    The best design goes to `output`, and all of them into a folder beside it, where `resume` finds those that are done.
    """
    base, grid, processes = Request(task, **options), _grid(over or {}), check_jobs(jobs)
    require_range("repeats", repeats, 1, MAX_RUNS // len(grid))
    if base.minimize_area:
        raise InputError("--minimize-area makes a front of its own", "Leave out --repeats and --sweep.")
    files = base.files(overwrite)
    path = claim_design(files, output)
    folder = path and path.with_name(f"{path.stem}-runs")
    plan: list[tuple[dict[str, Any], Request, Path | None, str]] = []
    for settings in grid:
        stamp = _stamp(Fit(replace(base, seed=0, **settings)))
        for seed in range(base.seed, base.seed + repeats):
            name = "-".join(f"{key}-{value}" for key, value in (settings | {"seed": seed}).items())
            plan.append(
                (settings, replace(base, seed=seed, **settings), folder and folder / f"{name}.{stamp}.json", stamp)
            )
    if folder:
        files.claim(folder / "runs.csv", Sort.RESULTS)
    for _, _, file, _ in plan:
        if file:
            files.require_replaceable(file, Sort.DESIGN)

    designs: dict[int, Design] = {}
    for k, (_, _, file, _) in enumerate(plan):
        if resume and file and file.exists():
            with suppress(InputError):
                designs[k] = load(file)
    designs = {k: design for k, design in designs.items() if design.provenance.command == plan[k][1].command}
    waiting = [k for k in range(len(plan)) if k not in designs]
    work = [
        (request, None if cluster else file, files, resume, stamp)
        for _, request, file, stamp in map(plan.__getitem__, waiting)
    ]
    with progress.stage(f"Running {len(waiting)} searches", len(plan)) as stage:
        for number, design in run_jobs(_one, work, processes, cluster):
            if design.provenance.command != plan[waiting[number]][1].command:
                raise KeyboardInterrupt("Go on with --resume.")
            designs[waiting[number]] = design
            if cluster and (file := plan[waiting[number]][2]):
                files.save(file, design)
            stage.update(len(designs))

    runs = []
    for k, (settings, request, file, _) in enumerate(plan):
        scores = designs[k].provenance.scores
        runs.append(Run(settings, request.seed, scores["holdout_fitness"], scores["fitness"], file, designs[k]))
    summaries = []
    for first in range(0, len(runs), repeats):
        unseen = [run.holdout_fitness for run in runs[first : first + repeats]]
        summaries.append(Summary(runs[first].settings, repeats, min(unseen), statistics.median(unseen), max(unseen)))
    best = max(runs, key=lambda run: run.fitness)
    if path and folder:
        files.save(path, best.design)
        rows = (
            [*run.settings.values(), run.seed, run.holdout_fitness, run.fitness, run.path.name]
            for run in runs
            if run.path
        )
        header = [*grid[0], "seed", "holdout_fitness", "fitness", "design"]
        files.write(folder / "runs.csv", Sort.RESULTS, csv_bytes(header, rows))
    return Swept(
        best.design,
        path,
        best.holdout_fitness,
        best.fitness,
        tuple(summaries),
        tuple(runs),
        folder and folder / "runs.csv",
    )
