"""`evolve`: a network for a task."""

from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from hwgen.aen.activation import Activation
from hwgen.aen.design import NetworkDesign
from hwgen.api.fit import Fit, Request
from hwgen.api.kinds import PathLike
from hwgen.api.options import require_design_path
from hwgen.api.tasks import Columns
from hwgen.core.design import Design
from hwgen.core.errors import InputError
from hwgen.core.progress import SILENT, Progress
from hwgen.search.processes import check_jobs
from hwgen.tasks.task import Task

if TYPE_CHECKING:
    from hwgen.api.front import Point


@dataclass(frozen=True)
class Evolved:
    design: NetworkDesign = field(repr=False)
    path: Path | None
    holdout_fitness: float
    """On starts, seeds or rows that the search never used."""
    fitness: float
    """On those that it used."""
    score: str
    """What these two measure: fitness, return, R squared or accuracy."""
    evaluations: int
    steps: int
    generations: int
    seconds: float
    """Of the search alone, without compilation."""
    interrupted: bool
    front: tuple[Point, ...] = ()
    """With `minimize_area`: the trade-off of fitness against size, smallest first."""


def evolve(
    task: str | Task,
    *,
    output: PathLike | None = None,
    inputs: Columns = None,
    outputs: Columns = None,
    classify: bool = False,
    bits: int = 8,
    genes: int | None = None,
    molecules: int = 3,
    activation: Activation | Design | PathLike | None = None,
    optimizer: str = "cma",
    population: int | None = None,
    generations: int | None = None,
    evaluations: int | None = None,
    crossover_rate: float | None = None,
    mutation_rate: float | None = None,
    target: float | None = None,
    minimize_area: bool = False,
    starts: str = "random",
    noise: float = 0.0,
    delay: int = 0,
    vary: float = 0.0,
    seed: int = 0,
    jobs: int | None = None,
    port: str | None = None,
    resume: bool = False,
    progress: Progress = SILENT,
) -> Evolved:
    """Evolve a controller, and write it to the design file `output` if one is given.

    Ctrl-C returns the best so far. That never replaces an existing file: it is written beside it. With `output` the
    search keeps a checkpoint, from which `resume` goes on.
    """
    given = locals()
    request = Request(**{name: given[name] for name in Request.__dataclass_fields__ if name in given})
    return carry_out(request, None if output is None else Path(output), check_jobs(jobs), port, resume, progress)


def carry_out(
    request: Request, path: Path | None, jobs: int, port: str | None, resume: bool, progress: Progress
) -> Evolved:
    fit = Fit(request)
    front: tuple[Point, ...] = ()
    if not require_design_path(path) and resume:
        raise InputError("A search without an output file has no checkpoint", "Give the same `output` as before.")
    with fit.run(jobs, port, path, resume, progress) as score:
        assert fit.state.best is not None
        if request.minimize_area and not fit.interrupted:
            from hwgen.api.front import make_front

            design, front = make_front(fit, score, path, jobs, progress)
        else:
            design = fit.design(fit.state.best, score(fit.state.best))
        if path:
            design.save(path := _unused(path) if fit.interrupted else path)
    state, scores = fit.state, design.provenance.scores
    spent = state.evaluations, state.steps, state.generations, fit.seconds
    return Evolved(
        design, path, scores["holdout_fitness"], scores["fitness"], fit.task.score_name, *spent, fit.interrupted, front
    )


def _unused(path: Path) -> Path:
    names = (path.with_stem(f"{path.stem}-interrupted-{k}") if k else path for k in count())
    return next(name for name in names if not name.exists())
