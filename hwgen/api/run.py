"""`run`: a design at work, in closed loop or over a table, on the golden model or on a board."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING

from hwgen.api.kinds import PathLike, resolve
from hwgen.core.design import Design
from hwgen.core.errors import InputError, require_choice, require_range
from hwgen.core.files import require_writable
from hwgen.core.ports import flatten, labels
from hwgen.core.progress import SILENT, Progress
from hwgen.core.runner import Runner
from hwgen.core.table import column_names, read_table, write_table
from hwgen.flow.lockstep import Lockstep, Mismatch

if TYPE_CHECKING:
    from hwgen.tasks.episode import Episode
    from hwgen.tasks.task import Task

MAX_EPISODES = 100_000


@dataclass(frozen=True)
class Ran:
    steps: int
    mismatches: int
    """The steps at which a board's answer was not the golden model's."""
    fitness: float | None
    """The mean over the episodes. Rows have none."""
    score: str
    """What that measures."""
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
    rows: PathLike | None = None,
    *,
    task: str | Task | None = None,
    inputs: str | Sequence[str] | None = None,
    outputs: str | Sequence[str] | None = None,
    port: str | None = None,
    baud: int | None = None,
    episodes: int = 1,
    starts: str = "random",
    noise: float = 0.0,
    delay: int = 0,
    vary: float = 0.0,
    seed: int = 0,
    output: PathLike | None = None,
    progress: Progress = SILENT,
) -> Ran:
    """Step through the CSV file `rows`, which has a column for each input, or control `task`.

    With neither, the task is the built-in one that the design was evolved for. `output` is a CSV file to write.
    `inputs` and `outputs` name a file's columns, where those differ from the ports.
    """
    design, _ = resolve(design)
    if rows is not None and task is not None:
        raise InputError("Both a file of rows and a task are given", "Leave one out.")
    path = None if output is None else Path(output)
    if path:
        for source in (Path(file) for file in (rows, task) if isinstance(file, str | os.PathLike)):
            if path.exists() and source.exists() and path.samefile(source):
                raise InputError(f"The output would replace {source}", "Choose another name.")
        require_writable(path)
    if rows is not None:
        job: _Rows | _Episodes = _Rows(design, Path(rows), column_names(inputs))
    else:
        from hwgen.api.tasks import task_for
        from hwgen.tasks.disturbed import Disturbed

        if (found := task_for(design, task, inputs, outputs)) is None:
            raise InputError("This design has no built-in task", "Give --task, or a CSV file of inputs.")
        job = _Episodes(
            design, Disturbed(found, noise, delay, vary) if noise or delay or vary else found, episodes, starts, seed
        )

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
        write_table(path, job.header, job.table)
    return Ran(
        steps=job.steps,
        mismatches=both.mismatches if both else 0,
        fitness=job.fitness,
        score=job.score,
        first_mismatch=both.first_mismatch if both else None,
        port=port,
        retries=board.retries if board else 0,
        output=path,
        seconds=seconds,
        outputs=job.outputs,
        episode=job.episode,
    )


class _Job:
    steps, score = 0, "fitness"
    fitness: float | None = None
    episode: Episode | None = None
    header: list[str]
    table: list[list[float | str]]
    outputs: list[list[float]]


class _Rows(_Job):
    def __init__(self, design: Design, path: Path, names: list[str]) -> None:
        if len(names := names or labels(design.inputs)) != len(wanted := labels(design.inputs)):
            raise InputError(f"--inputs names {len(names)} columns", f"Name one for each of: {', '.join(wanted)}.")
        self._design, table = design, read_table(path, names)
        self._columns = [table.numbers(name) for name in names]
        self.header = names + labels(design.outputs)

    def run(self, runner: Runner, record: bool) -> None:
        inputs, outputs = flatten(self._design.inputs), flatten(self._design.outputs)
        codes = (map(port.encode, column) for port, column in zip(inputs, self._columns, strict=True))
        runner.reset()
        answers = runner.batch(list(zip(*codes, strict=True)))
        self.outputs = [[port.decode(code) for port, code in zip(outputs, row, strict=True)] for row in answers]
        named = (
            [p.labels[int(x)] if 0 <= x < len(p.labels) else x for p, x in zip(outputs, row, strict=True)]
            for row in self.outputs
        )
        self.table = [[*row, *answer] for row, answer in zip(zip(*self._columns, strict=True), named, strict=True)]
        self.steps = len(answers)


class _Episodes(_Job):
    def __init__(self, design: Design, task: Task, count: int, starts: str, seed: int) -> None:
        from hwgen.search.seeds import Stream, check_seed, random_stream

        require_range("episodes", count, 1, MAX_EPISODES)
        require_choice("kind of start", starts, ("fixed", "random"))
        check_seed(seed)
        self._design, self._task, self.score = design, task, task.score_name
        self._starts = (
            task.unseen(random_stream(seed, Stream.RUN), count) if starts == "random" else task.starts(None, count)
        )
        suffixes = [f"_{k}" * (task.agents > 1) for k in range(task.agents)]
        names = (c.name + suffix for part in (task.observations, task.actions) for suffix in suffixes for c in part)
        self.header = ["episode", *names, *task.states]

    def run(self, runner: Runner, record: bool) -> None:
        from hwgen.tasks.episode import Player

        play, self.table, self.fitness = Player(self._task), [], 0.0
        for number, start in enumerate(self._starts):
            runner.reset()
            self.episode = episode = play(play.controller(self._design, runner), start)
            self.fitness += episode.fitness / len(self._starts)
            self.steps, self.outputs = self.steps + len(episode.actions), episode.actions.tolist()
            parts = zip(episode.observations.tolist(), self.outputs, episode.states.tolist(), strict=True)
            self.table += [[number, *seen, *done, *state] for seen, done, state in parts] if record else []
