"""Logs as runs of steps. A run ends with its file, where the episode column changes, and where the time jumps."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwgen.core.clock import is_time, read_seconds
from hwgen.core.errors import InputError
from hwgen.core.names import words_of
from hwgen.core.table import Sheet, Table

NONE = "none"
"""In place of a column's name: do not look for one."""
GAP = 5
"""A pause of more than so many periods ends a run. A shorter one is a few lost samples."""
PERIOD_TOLERANCE = 0.05
_EPISODE_WORDS = frozenset(["episode", "run", "trial", "recording", "session", "experiment"])
_NUMBER_WORDS = frozenset(["id", "no", "nr", "num", "number", "index", "idx"])
_MOSTLY = 0.75


class Markers(NamedTuple):
    """The columns that separate runs. One that is left out is recognised by its name."""

    time: str | None = None
    episode: str | None = None


@dataclass(frozen=True)
class Recording:
    """The rows of one file or of several, one after another."""

    tables: tuple[Table, ...]
    starts: tuple[int, ...]
    """The first row of each run."""
    period: float | None
    """In seconds, if there is a time column."""
    markers: tuple[str, ...] = ()
    """The names of the time and episode columns that were used."""

    @property
    def place(self) -> str:
        return " and ".join(str(table.path) for table in self.tables)

    @property
    def length(self) -> int:
        return sum(len(table.lines) for table in self.tables)

    @property
    def runs(self) -> list[slice]:
        return list(map(slice, self.starts, [*self.starts[1:], self.length], strict=True))

    @property
    def unused(self) -> tuple[str, ...]:
        names = dict.fromkeys(name for table in self.tables for name in table.unused)
        return tuple(name for name in names if name not in self.markers)

    def locate(self, row: int) -> str:
        """Its file and its line."""
        for table in self.tables:
            if row < len(table.lines):
                break
            row -= len(table.lines)
        return f"{table.path}, row {table.lines[row]}"

    def texts(self, name: str) -> list[str]:
        return [cell for table in self.tables for cell in table.texts(name)]

    def numbers(self, name: str) -> list[float]:
        return [number for table in self.tables for number in table.numbers(name)]


def _is_episode(name: str) -> bool:
    words = set(words_of(name))
    return bool(words & _EPISODE_WORDS) and words <= _EPISODE_WORDS | _NUMBER_WORDS


def read_recording(sheets: Iterable[Sheet], names: Sequence[str], markers: Markers) -> Recording:
    """The columns of these names from each file, with their runs and their period."""
    tables, starts, used, periods = list[Table](), list[int](), list[str](), dict[str, float]()
    for sheet in sheets:
        table, times, episodes = _read(sheet, names, markers)
        breaks, episode = _episode_breaks(table, episodes, markers.episode is None)
        timing = _timing(table, times, breaks, markers.time is None)
        if timing:
            breaks |= timing.breaks
            periods[str(table.path)] = timing.period
        first = sum(len(earlier.lines) for earlier in tables)
        starts += [first, *(first + 1 + np.flatnonzero(breaks)).tolist()]
        used += filter(None, (timing and timing.column, episode))
        tables.append(table)
    return Recording(tuple(tables), tuple(starts), _common_period(periods), tuple(dict.fromkeys(used)))


def _read(sheet: Sheet, names: Sequence[str], markers: Markers) -> tuple[Table, list[str], list[str]]:
    """The table, and the names under which it has possible time columns and possible episode columns."""
    asked = {place: name for name, place in sheet.places(names).items()}
    header = [asked.get(place, cell.strip()) for place, cell in enumerate(sheet.header)]

    def named(name: str) -> list[str]:
        if name == NONE:
            return []
        return [header[sheet.require([name])[name]]]

    # An input called t or run is more likely a temperature or a switch. A date alone is the last resort.
    times = [name for name in header if is_time(name) and not (name in names and len(name) == 1)]
    times.sort(key=lambda name: words_of(name) == ("date",))
    episodes = [name for name in header if _is_episode(name) and name not in names]
    times = times if markers.time is None else named(markers.time)
    episodes = episodes if markers.episode is None else named(markers.episode)
    return sheet.read(names, keep=lambda name: name in times or name in episodes), times, episodes


def _episode_breaks(table: Table, candidates: Sequence[str], guessed: bool) -> tuple[NDArray[np.bool_], str | None]:
    """Between each row and the next, whether an episode ends; and the column that says so."""
    for name in candidates:
        labels, last = [], ""
        for cell in table.with_column(name).columns[name]:
            last = cell.strip() or last  # A spreadsheet may name an episode on its first row only.
            labels.append(last)
        blocks = [label for label, _ in groupby(labels)]
        # A label that comes back is a switch, and one for each row is a counter.
        if not guessed or len(set(blocks)) == len(blocks) <= len(labels) / 2:
            return np.array(labels[1:], str) != np.array(labels[:-1], str), name
    return np.zeros(len(table.lines) - 1, bool), None


class _Timing(NamedTuple):
    column: str
    period: float
    breaks: NDArray[np.bool_]


def _timing(table: Table, candidates: Sequence[str], breaks: NDArray[np.bool_], guessed: bool) -> _Timing | None:
    """From the first of the candidates that is a clock. Steps across the known `breaks` do not count."""
    otherwise = f"If {{}} is not the log's time, add --time-column {NONE}."
    for name in candidates:
        column = table.with_column(name)
        filled = sum(any(map(str.isdigit, cell)) for cell in column.columns[name][:1000])
        if guessed and filled < _MOSTLY * min(len(table.lines), 1000):
            continue
        try:
            steps = np.diff(read_seconds(column, name))
        except InputError as error:
            raise InputError(error.cause, f"{error.remedy} {otherwise.format(name)}") from None
        ticks = steps[~breaks & (steps != 0)]
        if guessed and len(name) == 1 and not _is_even(ticks):
            continue
        if len(ticks) > 1 and np.mean(ticks < 0) > _MOSTLY:
            cause = f"In {table.path}, {name} runs backwards"
            raise InputError(cause, f"Sort the rows with the oldest first. {otherwise.format(name)}")
        if not len(ticks) or np.mean(ticks > 0) < _MOSTLY:
            if guessed:
                continue
            raise InputError(f"In {table.path}, {name} does not rise from row to row", "Name another --time-column.")
        # A coarse clock shows the same time on several rows, or ticks unevenly, so the period is a mean.
        tick = float(np.quantile(ticks[ticks > 0], _MOSTLY, method="lower"))
        even = ~breaks & (steps >= 0) & (steps < 1.75 * tick)
        return _Timing(name, float(f"{steps[even].mean():.6g}"), (steps < 0) | (steps > GAP * tick))
    return None


def _is_even(ticks: NDArray[np.float64]) -> bool:
    """Whether they look like a clock's, and not like the steps of a temperature that is called T."""
    if not len(ticks):
        return False
    usual = float(np.median(ticks))
    return usual > 0 and bool(np.mean(np.abs(ticks - usual) <= usual / 4) > _MOSTLY)


def _common_period(periods: Mapping[str, float]) -> float | None:
    if not periods:
        return None
    fastest, slowest = min(periods, key=periods.__getitem__), max(periods, key=periods.__getitem__)
    if periods[slowest] > (1 + PERIOD_TOLERANCE) * periods[fastest]:
        cause = f"{fastest} has a row every {periods[fastest]:g} s, and {slowest} one every {periods[slowest]:g} s"
        raise InputError(cause, "Resample them to one period.")
    return float(f"{np.median(list(periods.values())):.6g}")
