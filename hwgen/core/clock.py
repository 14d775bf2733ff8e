"""The time column of a log: which one it is, and what its cells mean in seconds."""

import re
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hwgen.core.errors import InputError
from hwgen.core.names import words_of
from hwgen.core.table import Table

_DAY = 86_400
_SPREADSHEET_DAYS = range(36_526, 73_051)
"""From the year 2000 to 2100."""
_UNIT_NAMES = {
    1e-9: "ns nanos nanoseconds",
    1e-6: "us usec \N{GREEK SMALL LETTER MU}s micros microseconds",
    1e-3: "ms msec millis milliseconds",
    1.0: "s sec secs seconds",
    60.0: "min minutes",
    3600.0: "h hr hours",
    float(_DAY): "days",
}
_UNITS = {name: seconds for seconds, names in _UNIT_NAMES.items() for name in names.split()}
_TIME_NAMES = "t ts time timestamp datetime date elapsed uptime millis micros seconds zeit tiempo время 时间 時間"
_TIME_WORDS = frozenset(_TIME_NAMES.split())
_FILLERS = frozenset(["stamp", "utc", "unix", "epoch", "local", "wall", "log", "sample", "in"])
_STAMP = re.compile(
    r"(?P<date>.*?)[ T_,]*(?<![\d:])(?:(?P<hours>\d+):)?(?P<minutes>\d+):(?P<seconds>\d\d(?:[.,]\d+)?)"
    r" *(?P<half>[AP]M)?(?: *(?:UTC|GMT|Z))?",
    re.IGNORECASE,
)


def _words(name: str) -> tuple[str, ...]:
    """Also of a name such as TimeUS."""
    return words_of(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))


def is_time(name: str) -> bool:
    words = set(_words(name))
    return bool(words & _TIME_WORDS) and words <= _TIME_WORDS | _FILLERS | _UNITS.keys()


def read_seconds(table: Table, name: str) -> NDArray[np.float64]:
    """Numbers are in the unit that the name gives, or else in seconds. Dates and times of day work too."""
    cells = table.texts(name)
    if not re.search(r":|\d[-/]\d|\d\.\d+\.\d{4}|[A-Za-z]{3}", cells[0]):
        numbers = np.array(table.numbers(name), np.float64)
        return (numbers - float(numbers[0])) * _unit(name, numbers)
    with suppress(ValueError, TypeError):
        moments = list(map(datetime.fromisoformat, cells))
        return np.array([(moment - moments[0]).total_seconds() for moment in moments])
    # Is 01/02 in January or in February? If every date can be read both ways, the wrong way makes a day last a month.
    readings, faults = [], []
    for day_first in (False, True):
        try:
            readings.append(_read_stamps(table, name, day_first))
        except InputError as fault:
            faults.append(fault)
    if not readings:
        raise faults[0]
    return min(readings, key=lambda seconds: float(np.abs(np.diff(seconds)).sum()))


def _are_on_grid(numbers: NDArray[np.float64], step: float, slack: float) -> bool:
    """Whether each is within the share `slack` of a step from a whole number of steps."""
    steps = numbers / step
    return bool((np.abs(steps - np.rint(steps)) < slack).all())


def _unit(name: str, numbers: NDArray[np.float64]) -> float:
    """The seconds that 1 stands for."""
    first = float(numbers[0])
    for word in _words(name):
        if word in _UNITS:
            return _UNITS[word]
    # A spreadsheet counts days since 1900. Such numbers are round only once they are turned into seconds.
    round_as_days = _are_on_grid(numbers * _DAY, 0.01, 0.1) and not _are_on_grid(numbers, 1e-4, 0.001)
    if int(first) in _SPREADSHEET_DAYS and (round_as_days or {"date", "datetime"} & set(_words(name))):
        return _DAY
    # A Unix time shows its unit by its size: it is between the years 2001 and 2096 in only one.
    return next((unit for unit in (1e-3, 1e-6, 1e-9) if 1e9 < first * unit < 4e9), 1.0)


@lru_cache(maxsize=4096)
def _midnight(date: str, day_first: bool) -> float:
    from dateutil import parser

    year_first = bool(re.match(r"\d{4}", date))
    return float(parser.parse(date, dayfirst=day_first and not year_first).replace(tzinfo=UTC).timestamp())


def _read_stamps(table: Table, name: str, day_first: bool) -> NDArray[np.float64]:
    """Dates in a local form, times of day, or both."""
    days, clocks = [], []
    for row, cell in enumerate(table.texts(name)):
        match = _STAMP.fullmatch(cell)
        date = match["date"] if match else cell
        try:
            days.append(_midnight(date, day_first) if date else 0.0)
        except ValueError, OverflowError:
            raise table.fault(name, row, f"{cell[:40]!r} is not a time", "Correct it, or remove the row.") from None
        clocks.append(_since_midnight(match) if match else 0.0)
    seconds: NDArray[np.float64] = np.array(days) - days[0] + clocks
    if not any(days):  # A time of day alone begins again at midnight.
        seconds[1:] += _DAY * np.cumsum(np.diff(seconds) < -_DAY / 2)
    return seconds


def _since_midnight(stamp: re.Match[str]) -> float:
    hours, minutes = int(stamp["hours"] or 0), int(stamp["minutes"])
    seconds = float(stamp["seconds"].replace(",", "."))
    # Two fields are minutes and seconds if they have a fraction, as in 12:30.5, and otherwise hours and minutes.
    if stamp["hours"] is None and stamp["seconds"].isdecimal():
        hours, minutes, seconds = minutes, int(seconds), 0.0
    if stamp["half"]:
        hours = hours % 12 + (12 if stamp["half"].upper() == "PM" else 0)
    return 3600 * hours + 60 * minutes + seconds
