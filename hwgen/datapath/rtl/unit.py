"""What a module's circuit is handed."""

from typing import TYPE_CHECKING, Any

from amaranth import Module, Signal, Value, signed

from hwgen.datapath.machine import Machine
from hwgen.datapath.module import MAX_OPERANDS, MAX_RESULTS
from hwgen.datapath.rtl.controls import Controls
from hwgen.gateware.logic import delayed

if TYPE_CHECKING:
    from hwgen.datapath.rtl.buffers import Buffers


class Unit:
    """`start` pulses once in each use. From then on the `operands` hold still until the microinstruction ends.

    The circuit pulses `finishing` in its last cycle, and holds its `results` from the next. Between two runs
    `clearing` is set, while `clear_place` counts through the addresses of the largest data memory.
    """

    def __init__(
        self, machine: Machine, index: int, controls: Controls, io: Buffers, clearing: Value, clear_place: Value
    ) -> None:
        self.word, self.frac, self.io, self.clearing, self.clear_place = (
            machine.word,
            machine.frac,
            io,
            clearing,
            clear_place,
        )
        self._controls, self._op = controls, ("op", index, 0)
        self.operands = [Signal(signed(self.word), name=f"operand_{k}") for k in range(MAX_OPERANDS)]
        self.results = [Signal(signed(self.word), name=f"result_{k}", reset_less=True) for k in range(MAX_RESULTS)]
        self.start, self.finishing = Signal(), Signal()

    def choose(self, m: Module, *options: Any) -> Signal:
        """The one for the current operation, as a word. A frozen machine builds only those that it uses."""
        m.d.comb += (chosen := Signal(signed(self.word))).eq(self._controls.choose(self._op, dict(enumerate(options))))
        return chosen

    def hold(self, m: Module, value: Value) -> Value:
        """`value`, a cycle later."""
        return delayed(m, value)

    def compute(self, m: Module, *results: Value, cycles: int = 1) -> None:
        """For a module without state: register its results, which have been through `cycles - 1` calls of `hold`."""
        m.d.sync += [register.eq(result) for register, result in zip(self.results, results, strict=False)]
        m.d.comb += self.finishing.eq(delayed(m, self.start, cycles - 1, resets=True))
