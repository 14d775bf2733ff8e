"""Problems from a user's function, or from a table of examples."""

import math
from collections.abc import Callable, Mapping, Sequence
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from hwgen.core.errors import InputError, require_range
from hwgen.core.formats import parse_error
from hwgen.core.ports import Port, with_own_names
from hwgen.core.table import read_table
from hwgen.core.user_code import blame, signature_of
from hwgen.datapath.problem import Cases, Limits, Problem
from hwgen.search.seeds import Stream, random_stream

FEW = 1 << 14
"""A function with no more inputs than this is checked on all of them."""
TRAINING, SAMPLES, MAX_PORTS = 64, 4096, 16
_HEADROOM, _FINEST = 3, 10
"""Bits: above the largest value for what comes in between, and at most below the point."""


def _fraction(limits: Limits, largest: float, whole: bool) -> int:
    if limits.frac is not None:
        return limits.frac
    return 0 if whole else max(min(limits.word - 1 - int(largest).bit_length() - _HEADROOM, _FINEST), 0)


def _problem(
    name: str,
    names: Sequence[str],
    limits: Limits,
    sets: Sequence[Any],
    count: int,
    max_error: str | float | None,
    whole: bool,
) -> Problem:
    """`sets` are for training, checking and testing. Each has a row a case: `count` inputs, and then the outputs."""
    frac, every = limits.frac or 0, np.concatenate([cases for cases in sets if cases is not None])
    require_range("The number of inputs and outputs", every.shape[1], count + 1, MAX_PORTS)
    codes = np.floor(every * 2.0**frac + 0.5)
    if (odd := (codes < -(2.0 ** (limits.word - 1))) | (codes >= 2.0 ** (limits.word - 1))).any():
        cause = f"{names[np.argwhere(odd)[0, 1]]} reaches {every[odd][0]:g}"
        raise InputError(f"{cause}, beyond {limits.word} bits with {frac} fractional", "Raise --word, or lower --frac.")
    unnamed = []
    for k, column in enumerate(codes.T.astype(np.int64)):
        low, high = int(column.min()), int(column.max())
        signed = low < 0 or k >= count
        width = max(max(high, ~low).bit_length() + signed, 1) if k < count else limits.word
        span = (low / 2**frac, high / 2**frac) if k < count else None
        unnamed.append(Port(name="unnamed", width=width, signed=signed, frac=frac, range=span))
    ports = with_own_names(unnamed, names, reserved=["timeout"])
    scale = float(np.ptp(every[:, count:], axis=0).min())
    tolerance = math.floor(
        parse_error((0 if whole else "1%") if max_error is None else max_error, 2.0**-frac, scale) * 2**frac + 1e-9
    )

    def cases(rows: Any) -> Cases:
        table = np.floor(rows * 2.0**frac + 0.5).astype(np.int64)
        return Cases(table[:, :count], table[:, count:])

    tolerance = max(tolerance, int(max_error is None and not whole))
    test = None if sets[2] is None else cases(sets[2])
    return Problem(name, ports[:count], ports[count:], limits, cases(sets[0]), cases(sets[1]), test, tolerance)


def from_function(
    function: Callable[..., Any],
    ranges: Mapping[str, tuple[float, float]],
    limits: Limits,
    max_error: str | float | None,
) -> Problem:
    """A range includes its lower end, and for a function of `int` arguments its upper end too."""
    parameters = signature_of(function).parameters
    names = [name for name, parameter in parameters.items() if name in ranges or parameter.default is parameter.empty]
    if not names or set(names) != set(ranges):
        wanted = " ".join(f"--range {name}=LOW:HIGH" for name in names)
        raise InputError(f"The ranges do not match the arguments of {function.__name__}", f"Give {wanted or 'it one'}.")
    whole, rng = all(parameters[name].annotation == "int" for name in names), random_stream(0, Stream.CASES)

    def tabulate(points: Any) -> Any:
        rows = []
        for point in points.tolist():
            arguments = dict(zip(names, map(int, point) if whole else point, strict=True))
            try:
                rows.append(np.r_[point, np.ravel(np.array(function(**arguments), np.float64))])
                if not np.isfinite(rows[-1]).all() or len(rows[-1]) != len(rows[0]):
                    raise ValueError(f"it returned {rows[-1][len(point) :].tolist()}")
            except Exception as error:
                raise InputError(
                    f"{function.__name__} failed at {arguments}: {blame(error)}", "Correct it, or the range."
                ) from None
        return np.array(rows)

    lows, highs = np.array([ranges[name] for name in names]).T
    probe = rng.uniform(lows, highs, (200, len(names)))
    frac = _fraction(limits, np.abs(tabulate(np.floor(probe).clip(np.ceil(lows)) if whole else probe)).max(), whole)
    unit = 1.0 if whole else 2.0**-frac
    firsts, ends = (
        np.ceil(lows / unit).astype(int),
        (np.floor(highs) + 1 if whole else np.ceil(highs / unit)).astype(int),
    )
    if (firsts >= ends).any():
        raise InputError("A range is narrower than one code", "Raise --frac.")
    if math.prod((ends - firsts).tolist()) <= FEW:
        check, test = tabulate(unit * np.array(list(product(*map(range, firsts, ends, strict=True))))), None
        chosen = (
            np.linspace(0, len(check) - 1, TRAINING).astype(int)
            if len(names) == 1
            else rng.integers(len(check), size=TRAINING)
        )
        train = check[np.unique(chosen)]
    else:
        corners = np.where(rng.integers(2, size=(TRAINING // 8, len(names))), firsts, ends - 1)
        check, test = (
            tabulate(unit * np.r_[some, rng.integers(firsts, ends, (SAMPLES, len(names)))])
            for some in (corners, corners[:0])
        )
        train = check[:TRAINING]
    outputs = ["y"] if check.shape[1] == len(names) + 1 else [f"y{k}" for k in range(check.shape[1] - len(names))]
    outputs = [f"result_{name}" if name in names else name for name in outputs]
    return _problem(
        function.__name__,
        names + outputs,
        limits.changed(frac=frac),
        (train, check, test),
        len(names),
        max_error,
        whole,
    )


def from_table(
    path: Path, inputs: Sequence[str], outputs: Sequence[str], limits: Limits, max_error: str | float | None
) -> Problem:
    """A random fifth of the rows is kept for the test."""
    if not inputs or not outputs:
        raise InputError(f"Which columns of {path} are to be used?", "Name them, as in --inputs a,b --outputs y.")
    table = read_table(path, names := [*inputs, *outputs])
    require_range(f"The number of rows in {path}", len(table.lines), 5, 1_000_000)
    rows = random_stream(0, Stream.CASES).permutation(np.array([table.numbers(name) for name in names]).T)
    whole, seen = bool((rows == np.floor(rows)).all()), len(rows) - len(rows) // 5
    limits = limits.changed(frac=_fraction(limits, np.abs(rows).max(), whole))
    sets = rows[: min(seen, TRAINING)], rows[: min(seen, FEW)], rows[seen:][:FEW]
    return _problem(path.stem, names, limits, sets, len(inputs), max_error, whole)
