"""`evolve`: a network for a task."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from hwgen.aen.activation import Activation
from hwgen.aen.design import NetworkDesign
from hwgen.api.fit import Fit, Request
from hwgen.api.options import TaskLike, claim_design
from hwgen.api.tasks import Columns
from hwgen.core.design import Design
from hwgen.core.errors import InputError
from hwgen.core.files import PathLike, unused_name
from hwgen.core.outputs import Outputs
from hwgen.core.progress import SILENT, Progress
from hwgen.search.processes import check_jobs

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
    runs: int | None = None
    """In a log: the recordings, each of which the controller begins afresh."""
    period: float | None = None
    """The seconds between steps, if they are known."""


def evolve(
    task: TaskLike,
    *,
    output: PathLike | None = None,
    inputs: Columns = None,
    outputs: Columns = None,
    classify: bool = False,
    time_column: str | None = None,
    episode_column: str | None = None,
    period: float | None = None,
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
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> Evolved:
    """Evolve a controller, and write it to the design file `output` if one is given.

    A log may be a list of CSV files. Ctrl-C returns the best so far. That never replaces an existing file: it is
    written beside it. With `output` the search keeps a checkpoint, from which `resume` goes on.
    """
    given = locals()
    request = Request(**{name: given[name] for name in Request.__dataclass_fields__ if name in given})
    return carry_out(request, output, request.files(overwrite), check_jobs(jobs), port, resume, progress)


def carry_out(
    request: Request,
    output: PathLike | None,
    files: Outputs,
    jobs: int,
    port: str | None,
    resume: bool,
    progress: Progress,
) -> Evolved:
    fit = Fit(request)
    front: tuple[Point, ...] = ()
    if not (path := claim_design(files, output)) and resume:
        raise InputError("A search without an output file has no checkpoint", "Give the same `output` as before.")
    if request.minimize_area:
        from hwgen.api.front import claim_front, make_front

        claim_front(files, path)
    with fit.run(jobs, port, path, resume, progress) as score:
        assert fit.state.best is not None
        if request.minimize_area and not fit.interrupted:
            design, front = make_front(fit, score, path, files, jobs, progress)
        else:
            design = fit.design(fit.state.best, score(fit.state.best))
        if path and fit.interrupted:
            path = unused_name(path, "interrupted")
        if path:
            files.save(path, design)
    return Evolved(
        design=design,
        path=path,
        holdout_fitness=design.provenance.scores["holdout_fitness"],
        fitness=design.provenance.scores["fitness"],
        score=fit.task.score_name,
        evaluations=fit.state.evaluations,
        steps=fit.state.steps,
        generations=fit.state.generations,
        seconds=fit.seconds,
        interrupted=fit.interrupted,
        front=front,
        runs=fit.log.runs if fit.log else None,
        period=design.period,
    )
