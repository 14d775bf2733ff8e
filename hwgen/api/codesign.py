"""`codesign`: a datapath and its microprogram, evolved together."""

import glob
import hashlib
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from time import perf_counter
from typing import Any, NamedTuple

from hwgen.api.kinds import load_function
from hwgen.api.options import command_line
from hwgen.api.problems import find_problem
from hwgen.core.columns import column_names
from hwgen.core.design import Provenance, thinned
from hwgen.core.errors import InputError, require_range
from hwgen.core.files import PathLike, as_path
from hwgen.core.outputs import Outputs, origin_of
from hwgen.core.progress import SILENT, Progress
from hwgen.core.table import csv_bytes
from hwgen.core.toml_file import read_toml
from hwgen.core.user_code import spec_of
from hwgen.datapath.design import DatapathDesign
from hwgen.datapath.problem import Limits, Problem
from hwgen.datapath.search.campaign import Campaign, Found, Memo, Method
from hwgen.reporting.front import plot_machines
from hwgen.search.checkpoint import Checkpoint
from hwgen.search.executors import run_jobs
from hwgen.search.loop import State
from hwgen.search.processes import check_jobs


@dataclass(frozen=True)
class Candidate:
    """Errors are in the outputs' units, on inputs outside the training set. Area and power are estimates."""

    path: Path | None
    max_error: float
    mean_error: float
    cycles: int
    estimated_luts: int
    estimated_power: int
    solved: bool
    design: DatapathDesign = field(repr=False)


@dataclass(frozen=True)
class Codesigned:
    solved: bool
    """Whether the best design is within `tolerance`."""
    best: Path | None
    """The most accurate design."""
    design: DatapathDesign = field(repr=False)
    tolerance: float
    exhaustive: bool
    """Whether the errors are over every input."""
    evaluations: int
    solved_after: tuple[int | None, ...]
    """For each repeat, the evaluations until its first solution."""
    seconds: float
    """Of the searches alone, without compilation."""
    front: tuple[Candidate, ...]
    plot: Path | None
    interrupted: bool


class Outcome(NamedTuple):
    front: list[Found]
    evaluations: int
    solved_after: int | None
    seconds: float
    interrupted: bool
    history: list[tuple[int, float]]


def search_once(job: tuple[Problem, Method, int, Path | None, bool], progress: Progress = SILENT) -> Outcome:
    problem, method, jobs, marker, resume = job
    data = hashlib.sha256(b"".join(part.tobytes() for part in (*problem.train, *problem.check))).hexdigest()
    checkpoint = marker and Checkpoint(
        marker, repr((method, problem.limits, problem.tolerance, problem.functions, data)), ""
    )
    memo, interrupted = checkpoint.load().optimizer if checkpoint and resume else {}, False

    def keep(memo: Memo, evaluations: int) -> None:
        stage.update(evaluations, "solved" if campaign.solved_after else None)
        if checkpoint:
            checkpoint.keep(State(optimizer=memo, evaluations=evaluations))

    with progress.stage("Preparing the search kernel"):
        (campaign := Campaign(problem, method, jobs, memo, keep)).compile()
    with progress.stage("Evolving", method.evaluations) as stage:
        began = perf_counter()
        try:
            campaign.run()
        except KeyboardInterrupt:
            interrupted = True
        seconds = perf_counter() - began
    if checkpoint and interrupted:
        checkpoint.save(State(optimizer=campaign.memo, evaluations=campaign.evaluations))
    elif checkpoint:
        checkpoint.remove()
    return Outcome(
        campaign.front(), campaign.evaluations, campaign.solved_after, seconds, interrupted, campaign.history
    )


def codesign(
    problem: str | Callable[..., Any],
    output: PathLike | None = None,
    *,
    ranges: Mapping[str, tuple[float, float]] | None = None,
    inputs: str | Sequence[str] | None = None,
    outputs: str | Sequence[str] | None = None,
    config: PathLike | None = None,
    word: int | None = None,
    frac: int | None = None,
    branches: bool | None = None,
    max_error: str | float | None = None,
    optimizer: str = "anneal",
    objectives: str | Sequence[str] = "error,time,area,power",
    evaluations: int = 10_000_000,
    population: int = 50,
    crossover_rate: float = 0.1,
    mutation_rate: float = 0.7,
    masks: bool = True,
    seed: int = 0,
    repeats: int = 1,
    jobs: int | None = None,
    cluster: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> Codesigned:
    """Evolve machines for a problem, and write their Pareto front into the folder `output` if one is given.

    With `repeats`, the front is that of the seed whose search came nearest.
    """
    given = dict(locals())
    changes = read_toml(Path(config), Limits, "codesign").model_dump(exclude_unset=True) if config else {}
    changes |= {name: given[name] for name in ("word", "frac", "branches") if given[name] is not None}
    task = find_problem(problem, ranges or {}, (column_names(inputs), column_names(outputs)), changes, max_error)
    embedded = [Path(config or "").parent / file for file in task.limits.functions]
    task = replace(task, functions=tuple(map(load_function, embedded)))
    options = {option.name: given[option.name] for option in fields(Method) if option.name in given}
    options["objectives"] = tuple(dict.fromkeys(column_names(objectives)))
    method = Method(**options)
    require_range("repeats", repeats, 1, 100_000)
    folder, cores = None if output is None else as_path(output), check_jobs(jobs)
    source, stem = spec_of(problem), task.name.strip("<>")
    files = Outputs([origin_of([source], DatapathDesign.kind)], [source, config, *embedded], overwrite)
    if folder:
        files.claim_front(folder, f"{glob.escape(stem)}-{'[0-9a-f]' * 8}.json")
    elif resume:
        raise InputError("A search without an output folder has no checkpoint", "Give the same `output` as before.")

    alone = repeats == 1 and cluster is None
    work = [
        (
            task,
            replace(method, seed=seed + k),
            cores if alone else 1,
            folder / f"seed-{seed + k}" if folder and not cluster else None,
            resume,
        )
        for k in range(repeats)
    ]
    if alone:
        outcomes = [search_once(work[0], progress)]
    else:
        Campaign(task, method, 1, {}, lambda *_: None).compile()
        with progress.stage(f"Running {repeats} searches", repeats) as stage:
            done: dict[int, Outcome] = {}
            for number, outcome in run_jobs(search_once, work, cores, cluster):
                if outcome.interrupted:
                    raise KeyboardInterrupt("Go on with --resume.")
                done[number] = outcome
                stage.update(len(done))
        outcomes = [done[k] for k in range(repeats)]
    if not (usable := [k for k, outcome in enumerate(outcomes) if outcome.front]):
        if outcomes[0].interrupted:
            raise KeyboardInterrupt("Go on with --resume.")
        raise InputError("Every machine ran out of time", "Raise time_limit.")
    chosen = min(usable, key=lambda k: (outcomes[k].front[0].checked, outcomes[k].front[0].score.area))
    subject, given = getattr(problem, "__name__", str(problem)), given | {"seed": seed + chosen}
    command = command_line(inspect.signature(codesign), "codesign", subject, given)
    history = thinned(outcomes[chosen].history)
    provenance = Provenance(command=command, seed=seed + chosen, sources=(source,), history=history)
    front = tuple(_candidate(task, found, provenance, folder, stem) for found in outcomes[chosen].front)
    if folder:
        _write_front(files, folder, front, task.name)
    return Codesigned(
        solved=front[0].solved,
        best=front[0].path,
        design=front[0].design,
        tolerance=task.tolerance * task.outputs[0].unit,
        exhaustive=task.test is None,
        evaluations=sum(outcome.evaluations for outcome in outcomes),
        solved_after=tuple(outcome.solved_after for outcome in outcomes),
        seconds=round(sum(outcome.seconds for outcome in outcomes), 3),
        front=front,
        plot=folder and folder / "front.png",
        interrupted=outcomes[0].interrupted,
    )


def _write_front(files: Outputs, folder: Path, front: Sequence[Candidate], title: str) -> None:
    columns, rows = ("max_error", "mean_error", "cycles", "estimated_luts", "estimated_power"), []
    for candidate in front:
        assert candidate.path is not None
        files.save(candidate.path, candidate.design)
        rows.append([*(getattr(candidate, name) for name in columns), candidate.path.name])
    points = [(c.max_error, c.cycles, c.estimated_luts, c.solved) for c in front]
    files.write_front(folder, csv_bytes([*columns, "design"], rows), plot_machines(points, title))


def _candidate(problem: Problem, found: Found, provenance: Provenance, folder: Path | None, stem: str) -> Candidate:
    score, unit = found.score, problem.outputs[0].unit
    scores = {"max_error": score.max_error * unit, "mean_error": score.mean_error * unit, "cycles": score.cycles}
    scores |= {"estimated_luts": round(score.area), "estimated_power": round(score.power)}
    provenance = provenance.model_copy(update={"scores": scores})
    design = DatapathDesign.of(
        found.machine, found.program, problem.inputs, problem.outputs, provenance, fit_depth=True
    )
    path = folder and folder / f"{stem}-{design.parameter_id[:8]}.json"
    solved = not score.timed_out and max(score.max_error, found.checked[0]) <= problem.tolerance
    return Candidate(path, *scores.values(), solved, design)  # type: ignore[call-arg, arg-type]
