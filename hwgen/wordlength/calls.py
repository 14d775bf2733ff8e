"""What operators and library functions mean when an argument is known only at run time."""

import builtins
import math
import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np

from hwgen.wordlength import bitwise, library
from hwgen.wordlength.arrays import Array, Axis, Emitter, Unsupported, is_known

Meaning = Callable[..., Any]
"""It takes the emitter, and then the arguments."""


def _op(name: str) -> Meaning:
    return lambda e, *values: e.apply(name, *values)


def negation(e: Emitter, value: Any) -> Array:
    return e.apply("eq", value, 0)


def _divide(e: Emitter, a: Any, b: Any) -> Array:
    return e.apply("mul", a, 1 / np.asarray(b, float)) if is_known(b) else e.apply("div", a, b)


def _power(e: Emitter, base: Any, exponent: Any) -> Any:
    if is_known(exponent) and np.ndim(exponent) == 0 and 2 * exponent % 1 == 0 and abs(exponent) <= 64:
        if exponent <= 0:
            return e.apply("div", 1, _power(e, base, -exponent)) if exponent else 1
        if exponent % 1:
            root = e.apply("sqrt", base)
            return root if exponent < 1 else e.apply("mul", root, _power(e, base, exponent // 1))
        if exponent == 1:
            return base
        half = _power(e, base, exponent // 2)
        return e.apply("mul", e.apply("mul", half, half), base) if exponent % 2 else e.apply("mul", half, half)
    if not is_known(base) and not is_known(exponent):
        raise Unsupported(
            "a power whose base and exponent both vary", "For a positive base, use np.exp(y * np.log(x))."
        )
    return e.apply("exp", e.apply("mul", exponent, np.log(base) if is_known(base) else e.apply("log", base)))


def _extreme(name: str) -> Meaning:
    def extreme(e: Emitter, *values: Any) -> Any:
        if len(values) == 1 and isinstance(values[0], Array):
            return e.reduce(name, values[0], 0)
        return reduce(lambda a, b: e.apply(name, a, b), values[0] if len(values) == 1 else values)

    return extreme


def _sum(e: Emitter, values: Any, start: Any = 0) -> Any:
    parts = [e.reduce("add", values, 0)] if isinstance(values, Array) else list(values)
    return reduce(lambda a, b: e.apply("add", a, b), parts if is_known(start) and not start else [start, *parts])


def _reduction(name: str) -> Meaning:
    return lambda e, values, axis=None: e.reduce(name, values, axis)


def _dot(e: Emitter, a: Any, b: Any) -> Array:
    return e.matmul(a, b) if e.array(a).axes and e.array(b).axes else e.apply("mul", a, b)


def _filled(value: Any) -> Meaning:
    def filled(e: Emitter, like: Any, dtype: Any = None) -> Array:
        e.assign(result := e.new(e.array(like).axes), value)
        return result

    return filled


def _full(e: Emitter, shape: Any, fill_value: Any) -> Array:
    if not is_known(shape):
        return _sized(e)
    e.assign(result := e.new([Axis(int(size), 0) for size in np.ravel(shape)]), fill_value)
    return result


def _sized(e: Emitter, *_: Any, **__: Any) -> Array:
    raise Unsupported("an array whose size is known only at run time", "Make it at its largest size, and slice it.")


def _converted(e: Emitter, values: Any, dtype: Any = float, copy: bool = True) -> Array:
    if np.dtype(dtype).kind == "b":
        return negation(e, negation(e, values))
    if np.dtype(dtype).kind != "f":
        return e.apply("trunc", values)
    return e.apply("copy", values) if copy and isinstance(values, Array) else e.array(values)


def _concatenate(e: Emitter, values: Any, axis: int = 0, least: int = 1) -> Array:
    """Parts with fewer than `least` dimensions get more, in front."""
    parts = [reduce(Array.widened, [0] * (least - len(part.axes)), part) for part in map(e.array, values)]
    if not all(part.is_fixed for part in parts):
        raise Unsupported("joining arrays whose sizes vary", "Assign them to slices of one array.")
    shape, first = np.concatenate([np.empty(part.shape, bool) for part in parts], axis).shape, 0
    whole = e.new([Axis(size, 0) for size in shape])
    for part in parts:
        e.assign(
            e.index(whole, [*[slice(None)] * (axis % len(shape)), slice(first, first := first + part.shape[axis])]),
            part,
        )
    return whole


def _named(*names: str) -> list[Any]:
    modules = builtins, math, operator, np, np.linalg
    return [vars(module)[name] for name in names for module in modules if name in vars(module)]


_MEANINGS: dict[str, Meaning] = {
    **{name: _op(name) for name in ("add", "sub", "mul", "lt", "eq", "sqrt", "exp", "sin", "cos", "floor", "trunc")},
    "subtract": _op("sub"),
    "multiply": _op("mul"),
    "log": lambda e, x, base=None: e.apply("log", x) if base is None else _divide(e, e.apply("log", x), math.log(base)),
    "abs fabs absolute": _op("abs"),
    "atan2 arctan2": _op("atan2"),
    "minimum": _op("min"),
    "maximum": _op("max"),
    "and_": bitwise.bit_and,
    "or_": bitwise.bit_or,
    "lshift": bitwise.shift_left,
    "rshift": bitwise.shift_right,
    "logical_and": lambda e, a, b: negation(e, e.apply("max", negation(e, a), negation(e, b))),
    "logical_or": lambda e, a, b: negation(e, e.apply("min", negation(e, a), negation(e, b))),
    "int": _op("trunc"),
    "round rint": lambda e, x: e.apply("rint", x),
    "floordiv": _op("quot"),
    "mod": lambda e, a, b: e.apply("sub", a, e.apply("mul", b, e.apply("quot", a, b))),
    "truediv divide": _divide,
    "pow power": _power,
    "neg negative": lambda e, x: e.apply("sub", 0, x),
    "pos float float64": lambda e, x: x,
    "not_ logical_not": negation,
    "gt": lambda e, a, b: e.apply("lt", b, a),
    "le": lambda e, a, b: negation(e, e.apply("lt", b, a)),
    "ge": lambda e, a, b: negation(e, e.apply("lt", a, b)),
    "ne": lambda e, a, b: negation(e, e.apply("eq", a, b)),
    "any": lambda e, x: e.apply("lt", 0, e.reduce("max", e.apply("abs", x))),
    "all": lambda e, x: e.apply("lt", 0, e.reduce("min", e.apply("abs", x))),
    "where": lambda e, condition, a, b: e.apply("select", a, b, condition),
    "matmul": Emitter.matmul,
    "dot": _dot,
    "len": lambda e, x: e.size_of(x.axes[0]) if isinstance(x, Array) else len(x),
    "tuple list": lambda e, x: (
        [e.index(x, [k]) for k in range(x.shape[0])] if isinstance(x, Array) and x.is_fixed else list(x)
    ),
    "transpose": lambda e, x: e.array(x).transposed(),
    "reshape": lambda e, x, *shape: e.reshape(e.array(x), shape[0] if len(shape) == 1 else shape),
    "ravel": lambda e, x: e.reshape(e.array(x), -1),
    "array copy astype": _converted,
    "asarray": lambda e, x, dtype=float: _converted(e, x, dtype, False),
    "zeros_like empty_like": _filled(0),
    "ones_like": _filled(1),
    "zeros ones empty eye identity arange": _sized,
    "full": _full,
    "concatenate": _concatenate,
    "append": lambda e, a, b: _concatenate(e, [e.reshape(e.array(x), -1) for x in (a, b)]),
    "vstack": lambda e, parts: _concatenate(e, parts, 0, 2),
    "hstack": lambda e, parts: _concatenate(e, parts, -1),
    "stack": lambda e, parts: e.stack(parts),
}
MEANINGS: dict[Any, Meaning] = {
    function: meaning for names, meaning in _MEANINGS.items() for function in _named(*names.split())
}
MEANINGS |= {min: _extreme("min"), max: _extreme("max"), sum: _sum}
MEANINGS |= {np.min: _reduction("min"), np.max: _reduction("max"), np.sum: _reduction("add")}
MEANINGS[np.ndarray.flatten] = lambda e, x: e.reshape(e.apply("copy", x), -1)
ALGORITHMS = {
    function: own
    for name, own in vars(library).items()
    if getattr(own, "__module__", None) == library.__name__
    for function in _named(name, *["atan"] * (name == "arctan"))
}
METHODS = {name: getattr(np, name) for name in ("sum", "min", "max", "mean", "dot", "copy", "clip", "any", "all")}
METHODS |= {
    name: getattr(np, name) for name in ("argmax", "argmin", "cumsum", "trace", "reshape", "ravel", "transpose")
}
METHODS |= {"astype": np.array, "flatten": np.ndarray.flatten}


def can_run_now(function: Any) -> bool:
    """Whether a call with known arguments can simply be made, for a constant."""
    module = getattr(function, "__module__", None) or ("numpy" if isinstance(function, np.ufunc) else "")
    plain = module.partition(".")[0] in ("numpy", "math", "_operator") and "random" not in module
    return plain or function in (
        abs,
        all,
        any,
        bool,
        divmod,
        float,
        int,
        len,
        list,
        max,
        min,
        np.ndarray.flatten,
        pow,
        range,
        round,
        sorted,
        sum,
        tuple,
    )
