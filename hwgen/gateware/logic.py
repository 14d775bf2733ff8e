"""Small pieces of logic that many circuits need."""

from collections.abc import Sequence
from typing import Any

from amaranth import Module, Mux, Signal, Value

NO_COLLISIONS = {"no_rw_check": 1}
"""Attributes for a RAM of one read and one write port whose word is never used if read as it is written.

They spare the logic that would make such a read give the old word on every FPGA.
"""


def delayed(m: Module, value: Any, cycles: int = 1, resets: bool = False) -> Value:
    """`value` as it was `cycles` ago. Data needs no reset, and is smaller without; valid flags need one."""
    value = Value.cast(value)
    for _ in range(cycles):
        stage = Signal(value.shape(), reset_less=not resets)
        m.d.sync += stage.eq(value)
        value = stage
    return value


def select(index: Value, choices: Sequence[Any]) -> Value:
    """`choices[index]` as a tree of multiplexers. An index past the end gives one of the choices."""
    level = [Value.cast(choice) for choice in choices]
    for bit in index:
        pairs = [level[k : k + 2] for k in range(0, len(level), 2)]
        level = [Mux(bit, pair[1], pair[0]) if len(pair) == 2 else pair[0] for pair in pairs]
    return level[0]
