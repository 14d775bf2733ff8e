"""The two things that `run` can do with a design: step it through rows, or have it control a task."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from hwgen.core.design import Design
from hwgen.core.errors import InputError, require_choice, require_range
from hwgen.core.ports import Port, aliases, flatten, labels, own_labels
from hwgen.core.recording import NONE, Markers, Recording, read_recording
from hwgen.core.runner import Policy, Runner
from hwgen.core.table import Sheet

if TYPE_CHECKING:
    from hwgen.tasks.episode import Episode
    from hwgen.tasks.task import Task

MAX_EPISODES = 100_000


class Tally:
    """Counts the steps at which something happened, and remembers the first."""

    def __init__(self) -> None:
        self.steps, self.causes = 0, Counter[str]()
        self.first: int | None = None

    def note(self, step: int, causes: Iterable[str]) -> None:
        if found := list(causes):
            self.steps += 1
            self.causes.update(found)
            self.first = step if self.first is None else self.first


class Job:
    def __init__(self) -> None:
        self.steps, self.runs, self.score = 0, 1, "fitness"
        self.flagged, self.outside = Tally(), Tally()
        self.fitness: float | None = None
        self.period: float | None = None
        self.episode: Episode | None = None
        self.unused: tuple[str, ...] = ()
        self.header: list[str] = []
        self.table: list[list[float | str]] = []
        self.outputs: list[list[float]] = []

    def locate(self, step: int) -> str:
        return f"step {step}"


def _columns_of(port: Port, sheet: Sheet, others: Sequence[str]) -> list[str]:
    """A matrix may be indexed by row and column, as in its training file, or flat."""
    if len(port.shape) > 1:
        names, shape = sheet.array_columns(port.own_name, others)
        if shape == port.shape:
            return names
    return own_labels([port])


def _is_covered(port: Port, value: float) -> bool:
    """A port for whole numbers was not made for fractions either."""
    return port.covers(value) and (not port.integer or float(value).is_integer())


class Rows(Job):
    """`names` are the columns, where those are not named after the ports."""

    def __init__(self, design: Design, paths: Sequence[Path], names: list[str], markers: Markers) -> None:
        super().__init__()
        own = own_labels(design.inputs)
        if names and len(names) != len(own):
            raise InputError(f"--inputs names {len(names)} columns", f"Name one for each of: {', '.join(own)}.")
        port_names = [port.own_name for port in design.inputs]
        known = {} if names else aliases(design.inputs) | {port.own_name: port.name for port in design.inputs}
        sheets = [Sheet(path, names or port_names, known) for path in paths]
        names = names or [name for port in design.inputs for name in _columns_of(port, sheets[0], port_names)]
        for sheet in sheets:
            _require_fixed_arguments(design, sheet, names)
        self._design = design
        self._log: Recording = read_recording(sheets, names, markers if design.remembers else Markers(NONE, NONE))
        self._rows = list(zip(*map(self._log.numbers, names), strict=True))
        self.runs, self.period, self.unused = len(self._log.starts), self._log.period, self._log.unused
        # A file that calls its inputs by their identifiers gets the outputs under theirs.
        places = sheets[0].require(names)
        spelt = [sheets[0].header[places[name]].strip() for name in names]
        self.header = names + own_labels(design.outputs)
        if spelt == labels(design.inputs) != own:
            self.header = spelt + labels(design.outputs)

    def locate(self, step: int) -> str:
        return self._log.locate(step)

    def run(self, runner: Runner, record: bool) -> None:
        inputs, outputs = flatten(self._design.inputs), flatten(self._design.outputs)
        codes = [list(map(Port.encode, inputs, row, strict=True)) for row in self._rows]
        answers = []
        for run in self._log.runs:
            runner.reset()
            answers += runner.batch(codes[run])
        self.steps = len(answers)
        self.outputs = [list(map(Port.decode, outputs, row, strict=True)) for row in answers]
        flags = [(k, port.name) for k, port in enumerate(outputs) if port.flag]
        for step, (row, answer) in enumerate(zip(self._rows, answers, strict=True)):
            given = zip(self.header, inputs, row, strict=False)
            self.outside.note(step, (name for name, port, value in given if not _is_covered(port, value)))
            self.flagged.note(step, (name for k, name in flags if answer[k]))
        if record:
            for row, values in zip(self._rows, self.outputs, strict=True):
                self.table.append([*row, *map(_cell, outputs, values, strict=True)])


def _cell(port: Port, value: float) -> float | str:
    return port.labels[int(value)] if 0 <= value < len(port.labels) else value


def _require_fixed_arguments(design: Design, sheet: Sheet, inputs: Sequence[str]) -> None:
    """The design cannot follow a column for an argument that was converted as a constant."""
    fixed = {name: value for name, value in design.fixed_arguments.items() if name not in inputs}
    for name in sheet.places([*inputs, *fixed]).keys() & fixed.keys():
        table = sheet.read([*inputs, name])
        for row, value in enumerate(table.numbers(name)):
            if value != fixed[name]:
                problem = f"it is {value:g}, but the design was converted with the default, {fixed[name]:g}"
                raise table.fault(name, row, problem, f"Convert it again with --range {name}=LOW:HIGH.")


class _Counting(Policy):
    """Enters each of its steps in a job's tallies."""

    def __init__(self, design: Design, runner: Runner, job: Job) -> None:
        super().__init__(design, runner)
        self._job = job

    def __call__(self, observation: Sequence[float]) -> list[float]:
        actions, job = super().__call__(observation), self._job
        job.outside.note(job.steps, self.out_of_range)
        job.flagged.note(job.steps, (name for name, raised in self.flags.items() if raised))
        job.steps += 1
        return actions


class Episodes(Job):
    def __init__(self, design: Design, task: Task, count: int, starts: str, seed: int) -> None:
        from hwgen.search.seeds import Stream, check_seed, random_stream

        super().__init__()
        require_range("episodes", count, 1, MAX_EPISODES)
        require_choice("kind of start", starts, ("fixed", "random"))
        check_seed(seed)
        self._design, self._task, self.score, self.period = design, task, task.score_name, task.period
        self._starts = (
            task.unseen(random_stream(seed, Stream.RUN), count) if starts == "random" else task.starts(None, count)
        )
        self.runs = len(self._starts) * task.runs
        suffixes = [f"_{k}" * (task.agents > 1) for k in range(task.agents)]
        names = (c.name + suffix for part in (task.observations, task.actions) for suffix in suffixes for c in part)
        self.header = ["episode", *names, *task.states]

    def run(self, runner: Runner, record: bool) -> None:
        from hwgen.tasks.episode import Player

        play, self.fitness = Player(self._task), 0.0
        for number, start in enumerate(self._starts):
            runner.reset()
            self.episode = episode = play(play.controller(self._design, _Counting(self._design, runner, self)), start)
            self.fitness += episode.fitness / len(self._starts)
            self.outputs = episode.actions.tolist()
            parts = zip(episode.observations.tolist(), self.outputs, episode.states.tolist(), strict=True)
            self.table += [[number, *seen, *done, *state] for seen, done, state in parts] if record else []
