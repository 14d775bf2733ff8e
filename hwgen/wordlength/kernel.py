"""The simulator: one compiled machine that runs any program in any formats, or in floating point.

Its unit of work is a row: a statement's innermost loop or, if every call takes the same path, one element of many
executions side by side. Long rows vectorise.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import types

from hwgen.core import jit
from hwgen.core.addresses import call, words
from hwgen.core.wide import widen
from hwgen.wordlength import semantics as s
from hwgen.wordlength.primitives import clamp, outside
from hwgen.wordlength.program import MAX_ITERATIONS
from hwgen.wordlength.semantics import Rule

COMPUTE, BRANCH, JUMP, ENTER, TEST = range(5)
KIND, PARTNER, TARGET, MOST, SIZE, COUNTS, VIEWS = 0, 1, 2, 3, 4, 5, 11
"""A statement's row. It has three counts and then their addresses, and four views."""
MANY, INDEXED, DIRECT = range(3)
"""Sizes: more than one element, one that an index picks, or one in a fixed place."""
BASE, STRIDES, TERMS, VIEW = 0, 1, 4, 8
FIRST_COEFFICIENT, COEFFICIENTS, RULE = range(len(Rule._fields), len(Rule._fields) + 3)
CHUNK, _SHORT = 512, 28
_JOB = 10
"""The words that describe a general row: four addresses, their strides, its rule, and the coefficients."""
FLOOR, TRUNC, RINT = range(len(s.OPS), len(s.OPS) + 3)
"""Operations of their own in floating point."""


class Machine(NamedTuple):
    code: Any
    rules: Any
    coefficients: Any
    memory: Any
    """Address 0 holds 0. With lanes, each address has so many words. Four spare chunks follow."""
    lanes: int
    iterations: Any
    """By statement: a loop's count so far, and its highest."""
    ranges: Any
    """By variable: the lowest and the highest value so far. Empty if they are not wanted."""
    general: Any
    """By statement: 0 if it is plain, or else the address of the function for its rows."""


class Batch(NamedTuple):
    """`inputs` and `outputs` are by execution, call and value."""

    inputs: Any
    outputs: Any
    input_places: Any
    output_places: Any
    state_places: Any
    state: Any
    faults: Any
    """By execution: the first statement that overflowed, and the loop that did not end; or -1. Lanes share them."""


def _rule(f: Any) -> Rule:
    return Rule(f[0], f[1], f[2], f[3], f[4], f[5], f[6], f[7], f[8], f[9], f[10])


def _same(value: int) -> int:
    return value


def _arithmetic(r: Rule, a: Any, b: Any, c: Any, coefficients: Any) -> tuple[Any, Any]:
    return s.fitted(r, s.exact(r.op, r, a, b, c), c)


@cache
def _general_row(elaborate: bool, wide: bool) -> int:
    """Each kind is compiled when a program first needs it. Inside the machine they would double its compilation."""
    compute, operand = s.compute if elaborate else _arithmetic, widen if wide else _same

    def general_row(address: int, count: int) -> int:
        job, over = words(address, _JOB, 8), 0
        y, a = words(job[0], count, job[4]), words(job[1], count, job[5])
        b, c = words(job[2], count, job[6]), words(job[3], count, job[7])
        f = words(job[8], RULE, 8)
        r, coefficients = _rule(f), words(job[9] + 8 * f[FIRST_COEFFICIENT], f[COEFFICIENTS], 8)
        for k in range(count):
            value, flag = compute(r, operand(a[k]), operand(b[k]), operand(c[k]), coefficients)
            y[k], over = int(value), over | flag
        return over

    return jit.c_address(jit.compile_cached(general_row, types.int64(types.int64, types.int64), _nrt=False))


def general_address(r: Rule) -> int:
    """0 if `_plain` can do it."""
    plain = r.span < 64 and r.op <= s.INDEX and r.rounding <= s.FLOOR and not r.wraps
    return 0 if plain and (r.down >= 0 or r.op != s.MAC) else _general_row(r.op > s.INDEX, r.span >= 64)


def _gathered(memory: Any, first: int, stride: int, count: int, spare: int) -> int:
    """Where the row is with a stride of 1: in place, or in that spare chunk."""
    if stride == 1:
        return first
    scratch, value = memory[len(memory) - spare * CHUNK :], memory[first]
    for k in range(count * (stride == 0)):
        scratch[k] = value
    for k in range(count * (stride != 0)):
        scratch[k] = memory[first + k * stride]
    return len(memory) - spare * CHUNK


def _plain(op: int, r: Rule, a: int, b: int, c: int) -> Any:
    """The result before it saturates, with no branch."""
    down, up = max(r.down, 0), max(-r.down, 0)
    half = (1 << down >> 1) * (r.rounding == s.NEAREST)
    return (s.exact(op, r, a, b, c) + half >> down << up) + (c if op == s.MAC else 0)


def _by_op(loop: Any, r: Rule, arguments: Any) -> Any:
    """Each call has a constant, and so becomes a loop of its own."""
    if r.op == s.MAC:
        return loop(s.MAC, r, arguments)
    if r.op == s.MUL:
        return loop(s.MUL, r, arguments)
    if r.op == s.ADD:
        return loop(s.ADD, r, arguments)
    if r.op == s.SUB:
        return loop(s.SUB, r, arguments)
    return loop(s.COPY, r, arguments) if r.op == s.COPY else loop(r.op, r, arguments)


def _dense(op: int, r: Rule, arguments: Any) -> None:
    a, b, c, results = arguments
    for k in range(len(results)):
        results[k] = _plain(op, r, a[k], b[k], c[k])


def _strided(op: int, r: Rule, arguments: Any) -> int:
    (memory, (y, a, b, c), strides, count), over = arguments, 0
    for _ in range(count):
        value = _plain(op, r, memory[np.uint64(a)], memory[np.uint64(b)], memory[np.uint64(c)])
        memory[np.uint64(y)], over = clamp(value, r.low, r.high), over | outside(value, r.low, r.high)
        y, a, b, c = y + strides[0], a + strides[1], b + strides[2], c + strides[3]
    return over


@jit.outlined
def _vector(r: Rule, memory: Any, at: Any, strides: Any, count: int) -> int:
    over, results = 0, memory[len(memory) - 4 * CHUNK :][:count]
    first = _gathered(memory, at[1], strides[1], count, 1)
    second = first if r.op in (s.COPY, s.ABS) else _gathered(memory, at[2], strides[2], count, 2)
    third = _gathered(memory, at[3], strides[3], count, 3) if r.op in (s.MAC, s.SELECT) else first
    _by_op(_dense, r, (memory[first:], memory[second:], memory[third:], results))
    target = memory[at[0] if strides[0] == 1 else len(memory) - CHUNK :]
    for k in range(count):
        target[k], over = clamp(results[k], r.low, r.high), over | outside(results[k], r.low, r.high)
    for k in range(count * (strides[0] != 1)):
        memory[at[0] + k * strides[0]] = target[k]
    return over


def _fixed_row(m: Machine, place: int, r: Rule, at: Any, strides: Any, count: int) -> int:
    memory, over = m.memory, 0
    if not m.general[place]:
        if count < _SHORT or not strides[0]:
            return int(_by_op(_strided, r, (memory, at, strides, count)))
        for first in range(0, count, CHUNK):
            over |= _vector(r, memory, _moved(at, strides, first), strides, min(count - first, CHUNK))
        return over
    job = memory[len(memory) - _JOB :]
    for k in range(4):
        job[k], job[4 + k] = np.int64(memory.ctypes.data) + 8 * at[k], 8 * strides[k]
    job[8], job[9] = m.rules[place].ctypes.data, m.coefficients.ctypes.data
    return int(call(m.general[place], np.int64(job.ctypes.data), count))


def _real(op: int, a: float, b: float, c: float) -> Any:
    if op <= s.MAC:
        return (
            a
            if op == s.COPY
            else a + b
            if op == s.ADD
            else a - b
            if op == s.SUB
            else a * b + (c if op == s.MAC else 0.0)
        )
    if op <= s.MAX:
        return abs(a) if op == s.ABS else min(a, b) if op == s.MIN else max(a, b)
    if op <= s.SELECT:
        return np.float64(a < b) if op == s.LT else np.float64(a == b) if op == s.EQ else a if c else b
    if op <= s.SQRT:
        return a / b if op == s.DIV else a // b if op == s.QUOT else np.sqrt(a)
    if op <= s.COS:
        return np.exp(a) if op == s.EXP else np.log(a) if op == s.LOG else np.sin(a) if op == s.SIN else np.cos(a)
    return (
        np.arctan2(a, b)
        if op == s.ATAN2
        else np.floor(a)
        if op == FLOOR
        else np.trunc(a)
        if op == TRUNC
        else np.rint(a)
    )


def _floating_row(m: Machine, place: int, r: Rule, at: Any, strides: Any, count: int) -> int:
    """Only an index can overflow."""
    op, size, last, memory, over = r.op, r.up_a, r.high, m.memory, 0
    for k in range(count):
        a, b, c = memory[at[1] + k * strides[1]], memory[at[2] + k * strides[2]], memory[at[3] + k * strides[3]]
        if op == s.INDEX:
            a += size * (a < 0)
            value, over = (a, over) if 0 <= a <= last else (0.0, 1)
        else:
            value = _real(op, a, b, c)
        memory[at[0] + k * strides[0]] = value
    return over


def _place(m: Machine, row: Any, view: int) -> int:
    f, memory = VIEWS + VIEW * view, m.memory
    first, second = np.int64(memory[np.uint64(row[f + TERMS])]), np.int64(memory[np.uint64(row[f + TERMS + 2])])
    return int(row[f + BASE] + first * row[f + TERMS + 1] + second * row[f + TERMS + 3])


def _strides(row: Any, loop: int) -> Any:
    f = VIEWS + STRIDES + loop
    return row[f], row[f + VIEW], row[f + 2 * VIEW], row[f + 3 * VIEW]


def _count(m: Machine, row: Any, loop: int) -> int:
    return int(m.memory[row[COUNTS + 3 + loop]]) if row[COUNTS + 3 + loop] else int(row[COUNTS + loop])


def _moved(at: Any, strides: Any, steps: int) -> Any:
    return (
        at[0] + steps * strides[0],
        at[1] + steps * strides[1],
        at[2] + steps * strides[2],
        at[3] + steps * strides[3],
    )


def _note(m: Machine, variable: int, first: int, stride: int, count: int) -> None:
    low, high = m.ranges[variable, 0], m.ranges[variable, 1]
    for k in range(count):
        value = m.memory[first + k * stride]
        low, high = value if value < low else low, value if value > high else high
    m.ranges[variable, 0], m.ranges[variable, 1] = low, high


def _places(m: Machine, row: Any) -> Any:
    return _place(m, row, 0), _place(m, row, 1), _place(m, row, 2), _place(m, row, 3)


def _nest_of(do_row: Callable[..., int]) -> Callable[[Machine, int], int]:
    def nest(m: Machine, place: int) -> int:
        row, r, over = m.code[place], _rule(m.rules[place]), 0
        at, inner = _places(m, row), _count(m, row, 2)
        # A sum's range includes its parts, so while ranges are noted it is taken an element at a time.
        single = m.lanes > 1 or (len(m.ranges) > 0 and not row[VIEWS + STRIDES + 2])
        strides, count = ((1, 1, 1, 1), m.lanes) if single else (_strides(row, 2), inner)
        middle, inner, i, j, k = _count(m, row, 1), inner if single else 1, 0, 0, 0
        for _ in range(_count(m, row, 0) * middle * inner):
            first = _moved(at, _strides(row, 1), j)
            if i | k:
                first = _moved(_moved(first, _strides(row, 0), i), _strides(row, 2), k)
            over |= do_row(m, place, r, first, strides, count)
            if len(m.ranges):
                _note(m, row[TARGET], first[0], strides[0], count)
            i, j, k = (i, j, k + 1) if k + 1 < inner else (i, j + 1, 0) if j + 1 < middle else (i + 1, 0, 0)
        return over

    return nest


_fixed_nest, _floating_nest = jit.outlined(_nest_of(_fixed_row)), _nest_of(_floating_row)


def _fixed_statement(m: Machine, place: int) -> int:
    """Code that has branches is mostly plain statements of one element, so those take a short cut."""
    row, r = m.code[np.uint64(place)], _rule(m.rules[np.uint64(place)])
    if row[SIZE] == MANY or len(m.ranges) or m.general[np.uint64(place)]:
        return _fixed_nest(m, place)
    at = row[VIEWS], row[VIEWS + VIEW], row[VIEWS + 2 * VIEW], row[VIEWS + 3 * VIEW]
    return _strided(r.op, r, (m.memory, at if row[SIZE] == DIRECT else _places(m, row), (0, 0, 0, 0), 1))


def _call(m: Machine, faults: Any, do_statement: Any) -> None:
    place = work = 0
    while place < len(m.code):
        row = m.code[np.uint64(place)]
        if row[KIND] == COMPUTE:
            if do_statement(m, place) and faults[0] < 0:
                faults[0] = place
        elif row[KIND] == ENTER:
            m.iterations[row[PARTNER], 0] = 0
        elif row[KIND] == JUMP or m.memory[np.uint64(row[VIEWS + BASE])] == 0:
            place = row[PARTNER]
        elif row[KIND] == TEST:
            m.iterations[place, 0], work = m.iterations[place, 0] + 1, work + 1
            m.iterations[place, 1] = max(m.iterations[place, 0], m.iterations[place, 1])
            if m.iterations[place, 0] > row[MOST] or work > 10 * MAX_ITERATIONS:
                faults[1] = place
                return
        place += 1


def _runner_of(do_statement: Callable[[Machine, int], int], stops: bool) -> Callable[[Machine, Batch, int, int], None]:
    def run(m: Machine, b: Batch, first: int, end: int) -> None:
        for base in range(first, end, m.lanes):
            for k, place in enumerate(b.state_places):
                m.memory[place : place + m.lanes] = b.state[k]
            for step in range(b.inputs.shape[1]):
                for k, place in enumerate(b.input_places):
                    for lane in range(m.lanes):
                        m.memory[place + lane] = b.inputs[min(base + lane, end - 1), step, k]
                if b.faults[base, 1] < 0:
                    _call(m, b.faults[base], do_statement)
                for k, place in enumerate(b.output_places):
                    for lane in range(min(m.lanes, end - base)):
                        b.outputs[base + lane, step, k] = m.memory[place + lane]
            for execution in range(base + 1, min(base + m.lanes, end)):
                b.faults[execution, 0], b.faults[execution, 1] = b.faults[base, 0], b.faults[base, 1]
            if stops and b.faults[base, 1] >= 0:
                return

    return run


run_fixed, run_floating = _runner_of(_fixed_statement, False), _runner_of(_floating_nest, True)
"""The second stops at the first loop that does not end."""
