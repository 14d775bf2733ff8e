"""Inputs like those that a fixed-point program was made for, from its ranges and its own constants."""

from collections.abc import Callable, Sequence
from random import Random

from hwgen.core.design import Rows
from hwgen.core.ports import Port, flatten
from hwgen.wordlength.program import Program

_DECIDING = "lt", "eq", "min", "max"


def thresholds(program: Program) -> list[float]:
    """The constants that the program compares something with."""
    compared = {view.variable for s in program.statements if s.op in _DECIDING for view in s.operands}
    return sorted({value for k in compared for value in program.variables[k].values})


def typical_rows(
    ports: Sequence[Port], edges: Sequence[float], is_sound: Callable[[list[int]], bool], rng: Random, steps: int
) -> Rows:
    """Random codes would mostly overflow, and show little. These are within the ranges, and many are next to an edge.

    Where a row is not sound, as for a singular matrix, a sound one with one value changed takes its place.
    """
    values = flatten(ports)
    near = {port: [edge for edge in edges if port.covers(edge)] + list(port.span) for port in ports}

    def code(port: Port, edgy: float) -> int:
        low, high = map(port.encode, port.span)
        if rng.random() >= edgy:
            return rng.randint(low, high)
        return min(max(port.encode(rng.choice(near[port])) + rng.randint(-1, 1), low), high)

    rows: Rows = []
    sound: Rows = []
    for _ in range(steps):
        edgy = rng.choice((0, 0, 1 / len(values), 0.5))
        row = [code(port, edgy) for port in values]
        if is_sound(row):
            sound.append(row)
        elif sound:
            row, place = list(rng.choice(sound)), rng.randrange(len(values))
            row[place] = code(values[place], edgy)
        rows.append(row)
    return rows
