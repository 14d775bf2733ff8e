"""`run`: a design at work, in closed loop or over a table, on the golden model or on a board."""

import math
import os
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING

from hwgen.api.kinds import resolve
from hwgen.api.options import TaskLike, origins_of
from hwgen.api.run_jobs import Episodes, Job, Rows, Tally
from hwgen.core.columns import column_names
from hwgen.core.design import Design
from hwgen.core.errors import InputError
from hwgen.core.files import PathLike, as_path
from hwgen.core.outputs import Outputs, Sort, origin_of
from hwgen.core.progress import SILENT, Progress
from hwgen.core.recording import PERIOD_TOLERANCE, Markers
from hwgen.core.table import csv_bytes
from hwgen.flow.lockstep import Lockstep, Mismatch

if TYPE_CHECKING:
    from hwgen.tasks.episode import Episode


@dataclass(frozen=True)
class Ran:
    steps: int
    mismatches: int
    """The steps at which a board's answer was not the golden model's."""
    fitness: float | None
    """The mean over the episodes. Rows have none."""
    score: str
    """What that measures."""
    flagged: int
    """The steps that raised a status flag."""
    flags: dict[str, int]
    """How many raised each."""
    out_of_range: int
    """The steps with an input outside the range that the design was made for."""
    runs: int
    """The episodes or recordings, each of which began from reset."""
    unused_columns: tuple[str, ...]
    warnings: tuple[str, ...]
    """The flags, the inputs out of range and a period that is not the design's, in words."""
    first_mismatch: Mismatch | None
    port: str | None
    retries: int
    output: Path | None
    seconds: float
    outputs: list[list[float]] = field(repr=False)
    """Of each row, or of each step of the last episode, in the user's units."""
    episode: Episode | None = field(repr=False)


def run(
    design: Design | PathLike,
    rows: PathLike | Sequence[PathLike] | None = None,
    *,
    task: TaskLike | None = None,
    inputs: str | Sequence[str] | None = None,
    outputs: str | Sequence[str] | None = None,
    time_column: str | None = None,
    episode_column: str | None = None,
    port: str | None = None,
    baud: int | None = None,
    episodes: int = 1,
    starts: str = "random",
    noise: float = 0.0,
    delay: int = 0,
    vary: float = 0.0,
    seed: int = 0,
    output: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> Ran:
    """Step through the CSV files `rows`, which have a column for each input, or control `task`.

    With neither, the task is the built-in one that the design was evolved for. `output` is a CSV file to write.
    `inputs` and `outputs` name a file's columns, where those differ from the ports.
    """
    given, (design, _) = design, resolve(design)
    if rows is not None and task is not None:
        raise InputError("Both a file of rows and a task are given", "Leave one out.")
    tables = [Path(rows)] if isinstance(rows, str | os.PathLike) else list(map(Path, rows or ()))
    job: Rows | Episodes
    if tables:
        job = Rows(design, tables, column_names(inputs), Markers(time_column, episode_column))
    else:
        from hwgen.api.tasks import LogOptions, task_for
        from hwgen.tasks.disturbed import Disturbed

        if (found := task_for(design, task, LogOptions(inputs, outputs, False, time_column, episode_column))) is None:
            raise InputError("This design has no built-in task", "Give --task, or a CSV file of inputs.")
        if noise or delay or vary:
            found = Disturbed(found, noise, delay, vary)
        job = Episodes(design, found, episodes, starts, seed)
    origins = [f"{origin} on {origin_of(tables) or 'a task'}" for origin in origins_of(design, given)]
    files = Outputs(origins, [given, tables, task], overwrite)
    path = None if output is None else as_path(output)
    if path:
        files.claim(path, Sort.STEPS)

    with ExitStack() as stack:
        board = both = None
        if port is not None:
            from hwgen.api.connect import connect

            board = stack.enter_context(connect(design, port, baud=baud, progress=progress))
        stage = stack.enter_context(progress.stage("Running"))
        if board:
            both = Lockstep(board, design, "on the board", stage, strict=False)
            both.begin("board")
        began = perf_counter()
        job.run(both or design.model(), record=path is not None)
        seconds = round(perf_counter() - began, 3)
    if path:
        files.write(path, Sort.STEPS, csv_bytes(job.header, job.table))
    return Ran(
        steps=job.steps,
        mismatches=both.mismatches if both else 0,
        fitness=job.fitness,
        score=job.score,
        flagged=job.flagged.steps,
        flags={port.name: job.flagged.causes[port.name] for port in design.outputs if port.flag},
        out_of_range=job.outside.steps,
        runs=job.runs,
        unused_columns=job.unused,
        warnings=tuple(_warnings(design, job)),
        first_mismatch=both.first_mismatch if both else None,
        port=port,
        retries=board.retries if board else 0,
        output=path,
        seconds=seconds,
        outputs=job.outputs,
        episode=job.episode,
    )


def _warnings(design: Design, job: Job) -> Iterator[str]:
    noun = "rows" if isinstance(job, Rows) else "steps"

    def told(tally: Tally, event: str) -> Iterator[str]:
        if tally.first is not None:
            causes = ", ".join(f"{name} {count:,}" for name, count in tally.causes.most_common(5))
            yield f"{tally.steps:,} of {job.steps:,} {noun} {event} ({causes}), first at {job.locate(tally.first)}"

    yield from told(job.flagged, "raised a flag")
    yield from told(job.outside, "had an input out of range")
    if job.period and design.period and not math.isclose(job.period, design.period, rel_tol=PERIOD_TOLERANCE):
        yield f"The {noun} are {job.period:g} s apart, and the design was made for {design.period:g} s"
