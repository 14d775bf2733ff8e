"""Operators and copies whose meaning is easily mistaken: they translate exactly, or are refused at the user's line."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from packaging.utils import canonicalize_name

import hwgen
from hwgen.datapath.design import DatapathRunner
from hwgen.wordlength.simulator import Simulator
from hwgen.wordlength.translate import translate

INTEGERS = st.integers(-70_000, 70_000)


def translated(function, shapes, rows):
    program = translate(function, shapes, {}, {}).program
    return Simulator(program).floating(np.array(rows, float)[:, None]).outputs[:, 0].tolist()


@given(INTEGERS, st.integers(0, 12), st.lists(INTEGERS, min_size=1))
def test_masks_and_shifts_are_pythons(mask, count, values):
    def bits(k):
        return k & mask, mask | k, k >> count, k << count

    assert translated(bits, {"k": ()}, [[k] for k in values]) == [list(bits(k)) for k in values]


def test_a_mask_in_fixed_point_is_exact_at_every_input():
    def fields(k: int):
        return k & 255, (k >> 2 & 5) | 64

    policy = hwgen.quantize(fields, ranges={"k": (0, 256)}).design.policy()
    assert [policy([k]) for k in range(257)] == [list(fields(k)) for k in range(257)]


@given(st.lists(st.integers(-3, 3), min_size=2, max_size=2))
def test_truth_values(row):
    def logic(v):
        seen = False
        for x in v:
            seen = seen | ((x > 0) & (x < 3))
        return seen, np.logical_and(v[0], v[1]), np.logical_or(v[0], v[1]), v.astype(bool)

    assert translated(logic, {"v": (2,)}, [row]) == [np.hstack(logic(np.array(row))).tolist()]


def test_inputs_that_are_flags_may_be_combined():
    def both(a: bool, b: bool):
        return (a & b) + 2 * (a | b)

    policy = hwgen.quantize(both, ranges={"a": (0, 1), "b": (0, 1)}).design.policy()
    assert [policy(row) for row in ([0, 0], [0, 1], [1, 1])] == [[0], [2], [3]]


def test_flatten_copies_and_ravel_does_not():
    def flat(m):
        copy = m.flatten()
        copy[0] = 9
        view = m.ravel()
        view[1] = 7
        return m[0, 0], m[0, 1], copy[1]

    assert translated(flat, {"m": (2, 2)}, [[1, 2, 3, 4]]) == [[1, 7, 2]]


def test_a_timeout_leaves_the_state_as_it_was():
    def count(x, calls, recent):
        calls = (calls + 1) % 8
        recent[1, 0] = recent[0, 1]
        recent[0, 1] = calls
        rest = 8.0
        while rest > 0:
            rest = rest - x
        return calls + 8 * recent[1, 0] + (rest < -4), calls, recent

    def run(rng):
        return {"x": rng.choice([1.25, 3.0, 7.5], 20)}

    options = {"inputs": run, "executions": 30, "method": "coarse", "formats": {"x": "s3.4"}}
    design = hwgen.quantize(count, state={"calls": 0, "recent": [[0, 0], [0, 0]]}, **options).design
    assert design.model().batch([[48], [0], [48]]) == [[1, 0, 0], [0, 0, 1], [10, 0, 0]]
    assert DatapathRunner(design.datapath).batch([[48], [0], [48]]) == [[1, 0, 0], [0, 0, 1], [10, 0, 0]]


def two_numbers(a, b):
    return a & b


def a_flag_that_grows(a, b):
    seen = a > 0
    for _ in range(3):
        seen = (seen | (b > 0)) + 2
    return seen


def a_library(a, b):
    return canonicalize_name(a)


@pytest.mark.parametrize(("function", "line"), [(two_numbers, 1), (a_flag_that_grows, 3), (a_library, 1)])
def test_a_refusal_names_the_users_line(function, line):
    place = rf"test_translation\.py, line {function.__code__.co_firstlineno + line}: cannot convert"
    with pytest.raises(hwgen.InputError, match=place):
        translate(function, {"a": (), "b": ()}, {}, {})
