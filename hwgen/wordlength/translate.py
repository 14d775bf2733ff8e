"""From a user's Python function to a program. Helpers are inlined, and each operation gets a variable of its own."""

import ast
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from types import FunctionType
from typing import Any, NamedTuple

import numpy as np

from hwgen.core.errors import InputError
from hwgen.core.user_code import signature_of
from hwgen.wordlength.arrays import Array, Axis, Emitter, Unsupported
from hwgen.wordlength.bitwise import require_truths
from hwgen.wordlength.program import Program, Statement
from hwgen.wordlength.source_text import SourceText
from hwgen.wordlength.statements import MISHAPS, Frame
from hwgen.wordlength.syntax import definition
from hwgen.wordlength.tidy import tidy
from hwgen.wordlength.timeouts import with_safe_state


class Translation(NamedTuple):
    program: Program
    source: SourceText
    quotations: set[str]
    """The names of variables that are pieces of the source."""


def translate(
    function: FunctionType,
    shapes: Mapping[str, tuple[int, ...]],
    states: Mapping[str, Any],
    limits: Mapping[str, Sequence[float]],
    pinned: Collection[str] = (),
    flags: Collection[str] = (),
) -> Translation:
    """`shapes` are the inputs'. Those in `limits` are clamped on entry: to a range, or else off their format's rails.

    The function returns its outputs and then the new value of each state. A `pinned` port keeps a variable to itself.
    `flags` are the inputs that are 0 or 1.
    """
    e = Emitter()
    e.place = function.__code__.co_filename, function.__code__.co_firstlineno
    try:
        node, given, ports = definition(function), {}, {}
        for name in signature_of(function).parameters:
            if name in shapes or name in states:
                e.name, initial = name, np.asarray(states.get(name, ()), float)
                axes = [Axis(size, 0) for size in shapes.get(name, initial.shape)]
                given[name] = ports[name] = e.new(
                    axes, "state" if name in states else "input", initial.ravel().tolist()
                )
            if name in limits:
                e.block.append(_in_place(e, ports[name], limits[name]))
            if name in pinned and name in shapes:
                given[name] = e.apply("copy", ports[name])
        (bound := signature_of(function).bind(**given)).apply_defaults()
        result = Frame(e, function, dict(bound.arguments), 0).run()
        results = list(result) if isinstance(result, tuple) else [result] * (result is not None)
        returns = [n.value for n in ast.walk(node) if isinstance(n, ast.Return) and n.value]
        names = _output_names(returns[-1] if returns else None, len(results), len(results) - len(states), {*ports})
        for name, value in zip(names, results, strict=False):
            if not (array := e.array(value)).is_fixed:
                raise Unsupported("a result whose size varies", "Return the whole array.")
            e.name = name
            e.assign(e.new(array.axes, "output"), array)
        updates = []
        for name, value in zip((name for name in ports if name in states), results[len(names) :], strict=True):
            if (array := e.array(value)).shape != ports[name].shape:
                raise Unsupported(
                    f"a new {name} of shape {array.shape}", f"Return the outputs, and then {', '.join(states)}."
                )
            e.name, clashes = name, e.variables[array.variable].role == "state" and array != ports[name]
            updates.append((ports[name], e.apply("copy", array) if clashes else array))
        for target, array in updates:
            e.assign(target, array)
        require_truths(e, [ports[name].variable for name in flags])
    except Unsupported as error:
        raise InputError(f"{e.place[0]}, line {e.place[1]}: cannot convert {error.args[0]}", error.args[1]) from None
    except MISHAPS as error:
        cause = f"{e.place[0]}, line {e.place[1]}: cannot convert `{e.name}` ({type(error).__name__}: {error})"
        raise InputError(cause, "Check that the function runs; docs/quantize.md lists what works.") from None
    variables, statements = tidy(e.variables, e.block, pinned)
    lines = {(v.file, v.line) for v in variables} | {
        (function.__code__.co_filename, k) for k in range(node.lineno, (node.end_lineno or 0) + 1)
    }
    variables = [v._replace(file=Path(v.file).name) for v in variables]
    program = with_safe_state(Program(variables=tuple(variables), statements=tuple(statements)))
    return Translation(program, SourceText(lines), e.quotations)


def _in_place(e: Emitter, port: Array, numbers: Sequence[float]) -> Statement:
    with e.into(block := list[Statement]()):
        e.apply("limit", port, numbers=numbers)
    return block[0]._replace(views=block[0].views[1:] * 2)


def _output_names(returned: ast.expr | None, results: int, count: int, taken: set[str]) -> list[str]:
    if count < 1:
        raise Unsupported(
            "a function that returns no output", "Return the outputs, and then the new value of each state."
        )
    parts = returned.elts if isinstance(returned, ast.Tuple) and len(returned.elts) == results else [returned] * results
    names = list[str]()
    for k, part in enumerate(parts[:count]):
        name = (
            part.id
            if isinstance(part, ast.Name) and (results == 1 or part is not returned)
            else "y" + str(k) * (count > 1)
        )
        while name in (*taken, *names, "overflow", "timeout"):
            name += "_out"
        names.append(name)
    return names
