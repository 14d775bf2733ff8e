"""The chromosome, and the tables about a machine that the compiled search reads.

A genome is one array of int32. Its software part has a row for each microinstruction: a header, and a slot for each
module. Its hardware part has the registers' widths, a mask of the modules in use, and their order as an inversion
sequence. Any values in range make a valid machine, so crossover and mutation need no repair.
"""

from typing import Any, NamedTuple

import numpy as np

from hwgen.core.addresses import span

CONTROL, TARGET, CONDITION, MASK, HEADER = range(5)
OP, OPERANDS, CONSTANT, TARGETS, SLOT = 0, 1, 5, 6, 8
"""An operand is a register's number, the number of registers for the constant, or beyond that two for each module."""
PURE, STATEFUL = range(2)
MAX_MODULES = 31


class Spec(NamedTuple):
    rows: int
    micro: int
    """The rows of one instruction."""
    modules: int
    registers: int
    word: int
    frac: int
    limit: int
    outputs: int
    jumps: bool
    bitwise: bool
    """Each bit of a word is a case of its own."""
    masks: bool
    """Whether a mutation can flip one module of a microinstruction."""
    lean: bool
    """Uses that no output depends on are dropped from the machine, and so cost nothing."""
    nearest: bool
    """The paper's oracle: of several outputs, the nearest counts."""
    output_module: int
    input_module: int
    alu: int
    """These three are modules' numbers, or -1."""
    literals: int
    """A mask of the modules that are always at hand."""
    kinds: Any
    """By module, like the rest: a number that alike ones share, and -1 for a multiplier."""
    effects: Any
    results: Any
    parameters: Any
    states: Any
    """Its first row of state. One more entry ends the last module's."""
    op_counts: Any
    ops: Any
    """The operations that the search may use. The rest are by module and operation."""
    arities: Any
    delays: Any
    """-1 if it varies."""
    functions: Any
    areas: Any
    powers: Any
    """These two are also by whether the last operand is a constant."""
    bus: int
    """The bits of a word that are worth building."""


def row_size(s: Spec) -> int:
    return HEADER + SLOT * s.modules


def slot_at(s: Spec, row: int, module: int) -> int:
    return row * row_size(s) + HEADER + SLOT * module


def widths_at(s: Spec) -> int:
    return s.rows * row_size(s)


def usage_at(s: Spec) -> int:
    return widths_at(s) + s.registers


def order_at(s: Spec) -> int:
    return usage_at(s) + 1


def genome_size(s: Spec) -> int:
    return order_at(s) + s.modules


def copy_span(source: Any, first: int, target: Any, place: int, count: int) -> None:
    """Between two arrays, or downward in one."""
    given, taken = span(source, first, count), span(target, place, count)
    for k in range(count):
        taken[k] = given[k]


def are_equal(genome: Any, other: Any) -> bool:
    differences = np.int32(0)
    for k in range(len(genome)):
        differences = np.int32(differences | genome[k] ^ other[k])
    return bool(differences == 0)
