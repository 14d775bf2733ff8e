"""`&`, `|` and shifts. A program has only arithmetic, so they are exact with a constant, or between truth values."""

from collections.abc import Collection
from typing import Any

import numpy as np

from hwgen.wordlength.arrays import Array, Emitter, Unsupported, is_known

_TESTS = "lt", "eq"
_KEEP_TRUTHS = "copy", "limit", "min", "max", "mul", "select", "trunc", "abs"


def _is_mask(value: Any) -> bool:
    return isinstance(value, int | np.integer) and not isinstance(value, bool)


def _low_bits(e: Emitter, value: Any, count: int) -> Array:
    return e.apply("sub", value, shift_left(e, shift_right(e, value, count), count))


def _masked(e: Emitter, value: Any, mask: int) -> Any:
    """A run of ones keeps the bits below its top, less those below its bottom."""
    if mask < 0:
        return e.apply("sub", value, _masked(e, value, ~mask))
    total = None
    while mask:
        bottom = (mask & -mask).bit_length() - 1
        above = mask + (1 << bottom)  # The carry clears the lowest run, and sets the bit over it.
        run = _low_bits(e, value, (above & -above).bit_length() - 1)
        if bottom:
            run = e.apply("sub", run, _low_bits(e, value, bottom))
        total = run if total is None else e.apply("add", total, run)
        mask &= above
    return e.apply("mul", value, 0) if total is None else total


def _of_truths(e: Emitter, op: str, *values: Any) -> Array:
    arrays = list(map(e.array, values))
    e.wanted_truths += [(array.variable, e.name, e.place) for array in arrays]
    return e.apply(op, *arrays)


def bit_and(e: Emitter, a: Any, b: Any) -> Any:
    value, mask = (b, a) if is_known(a) else (a, b)
    if _is_mask(mask):
        return _masked(e, value, int(mask))
    return _of_truths(e, "min", a, b)


def bit_or(e: Emitter, a: Any, b: Any) -> Any:
    value, mask = (b, a) if is_known(a) else (a, b)
    if _is_mask(mask):
        return e.apply("add", _masked(e, value, ~int(mask)), mask)
    return _of_truths(e, "max", a, b)


def _weight(count: Any) -> int:
    if not _is_mask(count):
        raise Unsupported("a shift by a count that varies", "Shift by a constant, in a loop if need be.")
    return 1 << int(count)


def shift_left(e: Emitter, value: Any, count: Any) -> Array:
    return e.apply("mul", value, _weight(count))


def shift_right(e: Emitter, value: Any, count: Any) -> Array:
    return e.apply("quot", value, _weight(count))


def require_truths(e: Emitter, flags: Collection[int]) -> None:
    """Of the finished program, since a loop may change an operand later on. `flags` are inputs that are 0 or 1."""
    numbers = {k for k, variable in enumerate(e.variables) if set(variable.values) - {0, 1}}
    numbers |= {k for k, variable in enumerate(e.variables) if variable.role == "input" and k not in flags}
    count = -1
    while e.wanted_truths and count < len(numbers):
        count = len(numbers)
        for statement in e.block:
            if statement.target is None or statement.op in _TESTS:
                continue
            sources = statement.operands[:2]  # The third of `select` is its condition.
            if statement.op not in _KEEP_TRUTHS or any(view.variable in numbers for view in sources):
                numbers.add(statement.target)
    for variable, name, place in e.wanted_truths:
        if variable in numbers:
            e.place = place
            remedy = "Make one side a constant, or both sides comparisons."
            raise Unsupported(f"`{name}`, a bitwise operation on two numbers that vary", remedy)
