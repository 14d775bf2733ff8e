"""Finds the problem that `codesign` was given."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from hwgen.core.errors import InputError, require_choice, require_range
from hwgen.core.formats import parse_error
from hwgen.core.record import first_problem
from hwgen.core.table import is_table
from hwgen.core.user_code import import_callable, is_python
from hwgen.datapath.built_in import PROBLEMS
from hwgen.datapath.examples import from_function, from_table
from hwgen.datapath.problem import Limits, Problem


def find_problem(
    problem: str | Callable[..., Any],
    ranges: Mapping[str, tuple[float, float]],
    columns: tuple[list[str], list[str]],
    changes: dict[str, Any],
    max_error: str | float | None,
) -> Problem:
    name = problem if isinstance(problem, str) else ".py:"
    if (ranges and not is_python(name)) or (any(columns) and not is_table(name)):
        raise InputError("--range is for a function, and --inputs and --outputs for a CSV file", "Leave them out.")
    if not (is_table(name) or is_python(name)):
        require_choice("problem", name, [*PROBLEMS, "FILE.py:NAME", "FILE.csv"])
    built_in = PROBLEMS[name]() if name in PROBLEMS else None
    try:
        limits = (built_in.limits if built_in else Limits()).changed(**changes)
    except ValidationError as error:
        raise InputError(f"A limit is wrong: {first_problem(error)}", "Correct it.") from None
    require_range("frac", limits.frac or 0, 0, limits.word - 1)
    if built_in is None:
        if is_table(name):
            return from_table(Path(name), *columns, limits, max_error)
        return from_function(import_callable(name) if isinstance(problem, str) else problem, ranges, limits, max_error)
    if (limits.word, limits.frac) != (built_in.limits.word, built_in.limits.frac):
        raise InputError(f"{name} has its own number format", "Leave out the word and the fraction.")
    unit = built_in.outputs[0].unit
    scale = unit * float(built_in.check.outputs.max() - built_in.check.outputs.min())
    return replace(
        built_in,
        limits=limits,
        tolerance=built_in.tolerance if max_error is None else int(parse_error(max_error, unit, scale) / unit + 1e-9),
    )
