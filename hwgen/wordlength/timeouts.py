"""Loops whose length depends on the data: their limits, and a state that a timeout leaves as it was."""

from typing import Any

from hwgen.wordlength.program import MAX_ITERATIONS, Extent, Program, Statement, View
from hwgen.wordlength.tidy import renamed


def _may_time_out(program: Program) -> list[int]:
    """The places of those loops' `while` statements."""
    return [
        place
        for place, (statement, around) in enumerate(program.nested())
        if statement.op == "while" and any(control.views[0].variable in program.varying for control in around)
    ]


def with_limits(program: Program, iterations: Any) -> Program:
    """Such a loop may take twice the most iterations that were seen, and four more."""
    statements, varying = list(program.statements), _may_time_out(program)
    for place, seen in enumerate(iterations.tolist()):
        if statements[place].op == "while":
            most = min(2 * seen + 4, MAX_ITERATIONS) if place in varying else seen
            statements[place] = statements[place]._replace(numbers=(most,))
    return Program(variables=program.variables, statements=tuple(statements))


def _copy(target: int, source: int, size: int) -> Statement:
    if size == 1:
        return Statement("copy", (View(target), View(source)))
    return Statement("copy", (View(target, 0, (1,)), View(source, 0, (1,))), (Extent(size),))


def with_safe_state(program: Program) -> Program:
    """A state that would change before the last such loop has ended is worked on in a copy, and stored at the end."""
    end = max((program.partners[place] for place in _may_time_out(program)), default=0)
    written = {statement.target for statement in program.statements[:end]}
    variables, drafts = list(program.variables), dict[int, int]()
    for state in program.having("state"):
        if state in written:
            drafts[state] = len(variables)
            variables.append(variables[state]._replace(role="work", values=()))
    statements = (
        *(_copy(draft, state, variables[state].size) for state, draft in drafts.items()),
        *(renamed(statement, drafts) for statement in program.statements),
        *(_copy(state, draft, variables[state].size) for state, draft in drafts.items()),
    )
    return Program(variables=tuple(variables), statements=statements)
