"""The LUT sigmoid, and the pipeline that brings finished sums to it."""

from amaranth import Cat, Module, Mux, Shape, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from hwgen.aen import network
from hwgen.aen.rtl.mac import sum_shape
from hwgen.aen.schedule import sigmoid_latency
from hwgen.gateware.logic import delayed, select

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
        shifted = self.power.shift_right(table.shift)
        top = table.reach.bit_length() - 1
        negative, excess = shifted[-1], shifted[top:]
        # Flipping the sign bit adds `reach`.
        position = Signal(top + 1, reset_less=True)
        inside = excess.all() | ~excess.any()
        m.d.sync += position.eq(Cat(Mux(inside, shifted[:top], (~negative).replicate(top)), ~negative))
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


def sum_layout(shape: network.Shape) -> data.StructLayout:
    return data.StructLayout({"total": sum_shape(shape.bits, shape.sources + 1), "slope": signed(shape.bits)})


def result_layout(shape: network.Shape) -> data.StructLayout:
    """An output for the gene or molecule `element`."""
    return data.StructLayout({"element": range(shape.processors), "value": shape.bits - 1, "valid": 1})


class Activation(wiring.Component):
    """One slope multiplier and one sigmoid for all elements.

    It takes a sum a cycle, the molecules' in order and then the genes'. A result appears one cycle less than
    `activation_latency` after its sum is taken.
    """

    def __init__(self, shape: network.Shape) -> None:
        self._shape = shape
        sums = In(stream.Signature(sum_layout(shape))).array(shape.processors)
        super().__init__({"sums": sums, "result": Out(result_layout(shape))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape = self._shape
        element = Signal(range(shape.processors), init=shape.genes % shape.processors)
        valid = select(element, [source.valid for source in self.sums])
        for k, source in enumerate(self.sums):
            m.d.comb += source.ready.eq(element == k)
        with m.If(valid):
            m.d.sync += element.eq(Mux(element == shape.processors - 1, 0, element + 1))

        chosen = sum_layout(shape)(delayed(m, select(element, [source.payload for source in self.sums])))
        power = delayed(m, chosen.total * chosen.slope)
        m.submodules.sigmoid = sigmoid = LutSigmoid(shape, power.shape())
        cycles = 2 + sigmoid_latency(shape)
        m.d.comb += [
            sigmoid.power.eq(power),
            self.result.value.eq(sigmoid.value),
            self.result.element.eq(delayed(m, element, cycles)),
            self.result.valid.eq(delayed(m, valid, cycles, resets=True)),
        ]
        return m
