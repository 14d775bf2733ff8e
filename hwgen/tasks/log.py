"""A log of inputs and wanted outputs as a task: sequence regression, or classification."""

import copy
import re
from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from hwgen.core.addresses import read_float
from hwgen.core.errors import InputError, require_range
from hwgen.core.ports import Port
from hwgen.core.recording import Recording
from hwgen.tasks.task import RESTART, Advance, Channel, Floats, Rows, Session, Task

HELD_OUT = 0.2
MIN_ROWS, MAX_CLASSES = 20, 64
WINDOW, WARM_UP = 1000, 100
"""A longer log is searched in windows of so many scored rows, each after some that only bring the state along."""
_MARGIN = 0.1
"""Of an output's range, so that its sigmoid need not saturate."""
_ROW, _SCORED, _END = range(3)


def _classes(log: Recording, name: str, classify: bool) -> list[str] | None:
    """A column of mostly text holds classes, and so does one of two values. Text among numbers is a mistake."""
    cells = log.texts(name)
    if 2 * sum(not any(map(str.isdigit, cell)) or cell[0].isalpha() for cell in cells) > len(cells):
        classes = sorted({cell.casefold(): cell for cell in reversed(cells)}.values(), key=str.casefold)
    elif len(numbers := sorted(set(log.numbers(name)))) == 2 or classify:
        classes = [f"{number:.15g}" for number in numbers]
    else:
        return None
    if not 2 <= len(classes) <= MAX_CLASSES:
        raise InputError(f"{log.place}: {name} has {len(classes)} classes", f"Use from 2 to {MAX_CLASSES}.")
    return classes


def _input(name: str, values: Floats) -> Channel:
    low, high = float(values.min()), float(values.max())
    if low == high:
        low, high = low - 1, high + 1
    return Channel(name, low, high, centred=True)


def _output(log: Recording, name: str, classify: bool, seen: int) -> tuple[Channel, list[float]]:
    if classes := _classes(log, name, classify):
        first = int(classes[0]) if re.fullmatch(r"-?\d{1,9}", classes[0]) else 0
        labels = () if classes == [str(first + k) for k in range(len(classes))] else tuple(classes)
        first *= not labels
        channel = Channel(name, first, first + len(classes) - 1, choice=True, labels=labels)
        return channel, _wanted(log, channel)
    wanted = log.numbers(name)
    low, high = min(wanted[:seen]), max(wanted[:seen])
    if low == high:
        raise InputError(f"{log.place}: {name} never changes in the rows to learn from", "Use a longer log.")
    least, most = low - _MARGIN * (high - low), high + _MARGIN * (high - low)
    return Channel(name, max(least, 0) if low >= 0 else least, min(most, 0) if high <= 0 else most), wanted


def _like(name: str, port: Port) -> Channel:
    return Channel(name, *port.span, choice=port.integer and not port.signed, labels=port.labels)


def _wanted(log: Recording, channel: Channel) -> list[float]:
    """A class that the channel does not know is one that every design gets wrong."""
    if not channel.labels:
        return log.numbers(channel.name)
    places = {label.casefold(): k for k, label in enumerate(channel.labels)}
    numeric = all(re.fullmatch(r"-?[\d.]+(e[+-]\d+)?", label) for label in places)
    cells = [f"{x:.15g}" for x in log.numbers(channel.name)] if numeric else log.texts(channel.name)
    return [places.get(cell.casefold(), -1) for cell in cells]


class Log(Task):
    """The last rows are held out, and the ranges come from the others. The score is R squared, or the accuracy.

    An episode may pass from one run of the log into the next. The controller then starts afresh.
    """

    def __init__(
        self,
        log: Recording,
        inputs: Sequence[str],
        outputs: Sequence[str],
        classify: bool = False,
        like: Sequence[Port] = (),
    ) -> None:
        """With `like`, the outputs of a design that is to be scored, the classes are that design's."""
        require_range(f"The number of rows in {log.place}", log.length, MIN_ROWS, 10**8)
        self.name = "+".join(table.path.name for table in log.tables)
        self.states, self.period, self.steps = (), log.period, log.length
        self._run_starts, self.runs = log.starts, len(log.starts)
        self.seen = log.length - round(HELD_OUT * log.length)
        self._given = np.array([log.numbers(name) for name in inputs])
        self.observations = tuple(_input(name, self._given[k, : self.seen]) for k, name in enumerate(inputs))
        if like:
            self.actions = tuple(_like(name, port) for name, port in zip(outputs, like, strict=True))
            wanted = tuple(_wanted(log, channel) for channel in self.actions)
        else:
            self.actions, wanted = zip(*(_output(log, name, classify, self.seen) for name in outputs), strict=True)
        self._wanted = np.array(wanted)

    def fingerprint(self) -> bytes:
        return self._given.tobytes() + self._wanted.tobytes()

    def teacher(self) -> Self:
        """The same with each class's own level as an output to fit, which gives a search more to go on."""
        twin, channels, rows = copy.copy(self), list[Channel](), list[Floats]()
        for channel, wanted in zip(self.actions, self._wanted, strict=True):
            values = range(int(channel.low), int(channel.high) + 1) if channel.choice else range(0)
            channels += [Channel(f"class{len(channels) + k}", 0, 1) for k in range(len(values))] or [channel]
            rows += [(wanted == value).astype(float) for value in values] or [wanted]
        twin.actions, twin._wanted = tuple(channels), np.array(rows)
        return twin

    @property
    def score_name(self) -> str:
        return " and ".join(sorted({"accuracy" if channel.choice else "R squared" for channel in self.actions}))

    @property
    def windowed(self) -> bool:
        return self.seen > 2 * WINDOW

    @property
    def state_size(self) -> int:
        return 3

    def starts(self, rng: np.random.Generator | None, count: int) -> Floats:
        if rng is None or not self.windowed:
            return np.tile([0.0, 0.0, self.seen], (count, 1))
        # One from each of `count` equal parts.
        scored = np.floor((np.arange(count) + rng.random(count)) / count * (self.seen - WINDOW + 1))
        return np.column_stack([np.maximum(scored - WARM_UP, 0), scored, scored + WINDOW])

    def unseen(self, rng: np.random.Generator, count: int) -> Floats:
        """One run from the first row, as in use, that is scored on the last ones only."""
        return np.array([[0.0, self.seen, self.steps]])

    def fitness(self, rewards: Any, starts: Floats) -> Any:
        return 1 + rewards / (starts[..., _END] - starts[..., _SCORED])

    def stepper(self, rows: Rows) -> Advance:
        inputs, outputs, choices = len(self.observations), len(self.actions), np.array([c.choice for c in self.actions])
        action, observation, reward, finished, context = rows
        width = inputs + 2 * outputs + 1

        def advance(frame: Floats, lanes: int, fresh: int) -> int:
            data, ended = np.int64(frame[context, 0]), 0
            for lane in range(fresh, fresh + 1) if fresh >= 0 else range(lanes):
                row = np.int64(frame[_ROW, lane])
                if fresh < 0:
                    at = row * width + inputs
                    for k in range(outputs if row >= frame[_SCORED, lane] else 0):
                        error = frame[action + k, lane] - read_float(data, at + k)
                        frame[reward, lane] -= read_float(data, at + outputs + k) * (
                            error != 0 if choices[k] else error**2
                        )
                    frame[_ROW, lane] = row = row + 1
                    status = 1.0 if row == frame[_END, lane] else read_float(data, (row + 1) * width - 1)
                    frame[finished, lane] = status
                    if status:
                        ended += 1
                for k in range(inputs):
                    frame[observation + k, lane] = read_float(data, row * width + k)
            return ended

        return advance

    def open(self, frame: Floats, rows: Rows) -> Session:
        """A row of the data has the inputs, the wanted outputs, their errors' weights, and whether a run begins."""
        weights = np.ones_like(self._wanted) / len(self.actions)
        for part in (slice(self.seen), slice(self.seen, None)):
            for k, channel in enumerate(self.actions):
                weights[k, part] /= 1 if channel.choice else self._wanted[k, part].var() or self._wanted[k].var()
        restarts = np.zeros((1, self.steps))
        restarts[0, list(self._run_starts)] = RESTART
        columns = np.r_[self._given, self._wanted, weights, restarts]
        session = _Data(frame)
        session.data = np.ascontiguousarray(np.pad(columns.T, [(0, 1), (0, 0)]))
        frame[rows.context] = session.data.ctypes.data
        return session


class _Data(Session):
    data: Floats
