"""The LUT sigmoid."""

from amaranth import Cat, Module, Shape, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from hwgen.aen import network
from hwgen.core.amaranth_values import saturate_to_width
from hwgen.gateware.logic import delayed

THRESHOLD_BITS = 5
"""Up to this width, one comparator for each output is smaller than a table."""


class LutSigmoid(wiring.Component):
    """The network's activation table. It takes a power a cycle, and answers `sigmoid_latency` cycles later."""

    def __init__(self, shape: network.Shape, power: Shape, thresholds: bool | None = None) -> None:
        self._shape = shape
        self._table = shape.activation.table(shape.bits)
        small = bool(self._table.thresholds) and shape.bits <= THRESHOLD_BITS
        self._thresholds = small if thresholds is None else thresholds
        super().__init__({"power": In(power), "value": Out(shape.bits - 1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        table = self._table
        clamped = saturate_to_width(self.power.shift_right(table.shift), table.reach.bit_length())
        # Flipping the sign bit adds `reach`.
        position = Signal(len(clamped), reset_less=True)
        m.d.sync += position.eq(Cat(clamped[:-1], ~clamped[-1]))
        value = self._compare(m, position) if self._thresholds else self._look_up(m, position)
        m.d.comb += self.value.eq(delayed(m, value))
        return m

    def _compare(self, m: Module, position: Signal) -> Value:
        """The paper's form. The comparators give a thermometer code, whose edge is the output."""
        table = self._table
        passed = delayed(m, Cat(position >= threshold + table.reach for threshold in table.thresholds))
        edges = passed & ~(passed >> 1)
        return Cat(Cat(e for k, e in enumerate(edges, 1) if k >> bit & 1).any() for bit in range(len(self.value)))

    def _look_up(self, m: Module, position: Signal) -> Value:
        table = self._table
        interpolates = self._shape.activation.interpolates(self._shape.bits)
        columns = {"base": table.bases} | ({"gradient": table.gradients} if interpolates else {})
        entry = data.StructLayout({name: max(column).bit_length() or 1 for name, column in columns.items()})
        rows = [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
        m.submodules.rom = rom = Memory(shape=entry, depth=len(rows), init=rows)
        port = rom.read_port()
        m.d.comb += port.addr.eq(position[table.fraction_bits :])
        base, rise = port.data.base, delayed(m, position[: table.fraction_bits])
        if interpolates:
            base, rise = delayed(m, base), delayed(m, port.data.gradient * rise)
        return (base + rise)[table.fraction_bits + table.guard_bits :]
