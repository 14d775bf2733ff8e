"""The functions that have a name, and users' own, as their values at given points."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwgen.core.errors import InputError
from hwgen.core.table import read_table
from hwgen.core.user_code import blame

Reals = NDArray[np.floating[Any]]
Curve = Callable[[Reals], Reals]
"""NaN or infinite where it is undefined."""


class Named(NamedTuple):
    curve: Curve
    input: str
    output: str
    """These two are the default formats."""
    domain: tuple[float, float] | None = None
    """With the default input format, the default range."""


def sigmoid(x: Reals) -> Reals:
    return np.asarray(1 / (1 + np.exp(-x)))


NAMED = {
    "sigmoid": Named(sigmoid, "s3.4", "u0.8"),
    "tanh": Named(np.tanh, "s2.5", "s0.7"),
    "gelu": Named(lambda x: x * np.vectorize(math.erfc)(-x / math.sqrt(2)) / 2, "s2.5", "s2.5"),
    "silu": Named(lambda x: x * sigmoid(x), "s3.4", "s3.4"),
    "softplus": Named(lambda x: np.logaddexp(0, x), "s3.4", "u3.5"),
    "exp": Named(np.exp, "s1.6", "u3.5"),
    "log2": Named(np.log2, "u1.7", "u0.8", (1, 2)),
    "reciprocal": Named(np.reciprocal, "u1.7", "u1.7", (1, 2)),
    "sqrt": Named(np.sqrt, "u0.8", "u0.8"),
    "sin": Named(np.sin, "s2.5", "s0.7"),
}
ALIASES = {"sine": "sin", "recip": "reciprocal", "square-root": "sqrt", "swish": "silu"}


def from_function(name: str, function: Callable[[float], Any]) -> Curve:
    """It is called with one float at a time."""

    def at(x: float) -> float:
        try:
            return float(function(x))
        except Exception as error:
            cause = f"{name} is undefined at x = {x:.9g}: {blame(error)}"
            raise InputError(cause, "Correct it, or keep away from there with --range.") from None

    return lambda xs: np.fromiter(map(at, map(float, xs)), np.float64, len(xs))


def from_points(path: Path, columns: list[str]) -> tuple[Curve, list[str]]:
    """Straight lines between the points of a table, and its columns' names. Without `columns`, it has just two."""
    table = read_table(path, columns or 2)
    names = list(table.columns)
    if len(names) != 2:
        raise InputError("A curve has one input column and one output column", "Name them with --inputs and --outputs.")
    x, y = (np.array(table.numbers(name)) for name in names)
    order = np.argsort(x, kind="stable")
    for row in order[1:][(np.diff(x[order]) == 0) & (np.diff(y[order]) != 0)][:1]:
        raise table.fault(names[0], row, f"{x[row]:g} has two different values", "Keep one, or their mean.")
    headed = not all(name.isdecimal() for name in names)
    return lambda xs: np.interp(xs, x[order], y[order], np.nan, np.nan), names if headed else ["x", "y"]
