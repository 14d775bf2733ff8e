"""Proven ranges for code of fixed size: interval arithmetic, rounding included, on boxes that tile the inputs."""

from collections.abc import Mapping, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from hwgen.wordlength.program import FUNCTIONS, Format, Program
from hwgen.wordlength.routines import MAX_WORK
from hwgen.wordlength.semantics import Modes
from hwgen.wordlength.unroll import MAX_OPERATIONS
from hwgen.wordlength.walk import NotFixed, TimedOut, Walker

_BOXES, _SLACK = 1 << 15, 2.0**-51
_ROUTINE_ULPS = 2


class Span(NamedTuple):
    """Its ends, in each box."""

    low: Any
    high: Any


def _hull(*ends: Any) -> Span:
    return Span(np.min(np.broadcast_arrays(*ends), axis=0), np.max(np.broadcast_arrays(*ends), axis=0))


def _sine(a: Span, shift: float) -> Span:
    def reaches(angle: float) -> Any:
        return np.floor((a.high + shift - angle) / (2 * np.pi) + 1e-9) >= np.ceil(
            (a.low + shift - angle) / (2 * np.pi) - 1e-9
        )

    ends = _hull(np.sin(a.low + shift), np.sin(a.high + shift))
    return Span(np.where(reaches(-np.pi / 2), -1, ends.low), np.where(reaches(np.pi / 2), 1, ends.high))


def _real(op: str, a: Span, b: Span, c: Span, same: bool, least: float) -> Span:
    """`least` is the smallest positive value of the first operand."""
    size = Span(np.maximum(np.maximum(a.low, -a.high), 0), np.maximum(-a.low, a.high))
    match op:
        case "add":
            return Span(a.low + b.low, a.high + b.high)
        case "sub":
            return Span(a.low - b.high, a.high - b.low)
        case "mul" | "mac":
            return Span(size.low**2, size.high**2) if same else _hull(*(x * y for x in a for y in b))
        case "div" | "quot":
            ends, safe = _hull(*(x / y for x in a for y in b)), (b.low > 0) | (b.high < 0)
            return Span(np.where(safe, ends.low - (op == "quot"), -np.inf), np.where(safe, ends.high, np.inf))
        case "min" | "max":
            return Span(*map(np.minimum if op == "min" else np.maximum, a, b, strict=True))
        case "abs":
            return size
        case "lt":
            return Span(1.0 * (a.high < b.low), 1.0 * (a.low < b.high))
        case "eq":
            return Span(1.0 * (a.low == b.high) * (a.high == b.low), 1.0 * (a.low <= b.high) * (b.low <= a.high))
        case "select":
            always, never = (c.low > 0) | (c.high < 0), (c.low == 0) & (c.high == 0)
            return Span(
                *(np.where(always, x, np.where(never, y, z)) for x, y, z in zip(a, b, _hull(*a, *b), strict=True))
            )
        case "sqrt" | "log":
            return Span(*(getattr(np, op)(np.maximum(end, least * (op == "log"))) for end in a))
        case "exp" | "floor" | "trunc" | "rint":
            return Span(*map(getattr(np, op), a))
        case "sin" | "cos":
            return _sine(a, np.pi / 2 * (op == "cos"))
        case "atan2":
            return Span(np.float64(-np.pi), np.float64(np.pi))
    return a


class _Bounder(Walker):
    def __init__(self, program: Program, memory: Any, formats: Sequence[Format], modes: Modes) -> None:
        super().__init__(program, memory, MAX_OPERATIONS)
        self._formats, self._modes = formats, modes
        self.ranges = np.tile([np.inf, -np.inf], (len(formats), 1))

    def note(self, variable: int, span: Span) -> Any:
        low, high = np.min(span.low), np.max(span.high)
        self.ranges[variable] = np.minimum(self.ranges[variable, 0], low), np.maximum(self.ranges[variable, 1], high)
        return int(low) if low == high and low % 1 == 0 else span

    def _on_grid(self, span: Span, frac: int, margin: float) -> Span:
        """Where the ends go when they are rounded. Each rounding is monotone, and within these."""
        low, high = (np.ldexp(end, frac) for end in span)
        down, up = (
            (0.5, 0.5)
            if self._modes.rounding in ("nearest", "even")
            else (0, 0 if self._modes.rounding == "floor" else 1)
        )
        low, high = (
            low - margin - np.abs(low) * _SLACK * (np.abs(low) > 2**50),
            high + margin + np.abs(high) * _SLACK * (np.abs(high) > 2**50),
        )
        low = np.ceil(low - down - 1e-6) if down else np.floor(low - 1e-6 * (low % 1 != 0))
        high = np.ceil(high) if up == 1 else np.floor(high + up + 1e-6)
        return Span(np.ldexp(low, -frac), np.ldexp(high, -frac))

    def apply(self, place: int, operands: list[Any]) -> Any:
        s = self._program.statements[place]
        a, b, c, *_ = (x if isinstance(x, Span) else Span(np.float64(x), np.float64(x)) for x in (*operands, 0, 0))
        out, first = (self._formats[view.variable] for view in s.views[:2])
        result = _real(s.op, a, b, c, len(operands) > 1 and operands[0] is operands[1], 2.0**-first.frac)
        if s.op == "index":
            result = (
                Span(*(np.clip(end + s.numbers[0] * (end < 0), 0, s.numbers[1]) for end in a))
                if isinstance(operands[0], int)
                else Span(0.0, s.numbers[1])
            )
        margin = (_ROUTINE_ULPS + 2.0 ** (out.width + 6 - MAX_WORK)) * (s.op in FUNCTIONS) + (s.op == "div")
        result = self._on_grid(result, out.frac, margin)
        if s.op in ("sqrt", "exp"):
            result = result._replace(low=np.maximum(result.low, 0))
        return self.note(
            s.views[0].variable, Span(result.low + c.low, result.high + c.high) if s.op == "mac" else result
        )

    def merge(self, condition: Any, chosen: Any, other: Any) -> Any:
        a, b, c = (x if isinstance(x, Span) else Span(np.float64(x), np.float64(x)) for x in (chosen, other, condition))
        return _real("select", a, b, c, False, 0)

    def cases(self, index: Any) -> list[tuple[int, Any]]:
        return [(k, Span(0.0, 1.0)) for k in range(int(np.min(index.low)), int(np.max(index.high)) + 1)]


def prove(program: Program, formats: Sequence[Format], modes: Modes, spans: Mapping[int, Sequence[float]]) -> Any:
    """Each variable's range, given the inputs' `spans` and the fractional bits; infinite where nothing can be proven.

    None for a program with state, or whose size depends on its data.
    """
    if program.having("state") or set(spans) != set(program.having("input")):
        return None
    memory: list[Any] = [[0] * variable.size for variable in program.variables] + [[0]]
    bounder, count = _Bounder(program, memory, formats, modes), sum(program.variables[k].size for k in spans)
    parts = int(
        (_BOXES * 100 / max(len(program.statements), sum(v.size for v in program.variables), 100)) ** (1 / count) + 1e-9
    )
    places = iter(np.indices([parts] * count).reshape(count, -1) if parts > 1 else np.zeros((count, 1), int))
    for k, (variable, form) in enumerate(zip(program.variables, formats, strict=True)):
        if k in spans:
            ends = np.floor(np.ldexp(spans[k][0], form.frac)), np.ceil(np.ldexp(spans[k][1], form.frac))
            edges = np.ldexp(np.linspace(*ends, max(parts, 1) + 1), -form.frac)
            memory[k] = [bounder.note(k, Span(edges[at], edges[at + 1])) for at in islice(places, variable.size)]
        elif variable.values:
            memory[k] = [
                bounder.note(k, Span(*[np.ldexp(np.float64(form.encode(x)), -form.frac)] * 2)) for x in variable.values
            ]
    try:
        with np.errstate(all="ignore"):
            bounder.run()
    except NotFixed, TimedOut:
        return None
    return np.where(np.isnan(bounder.ranges), [-np.inf, np.inf], bounder.ranges)
