"""The pipeline that turns finished sums into outputs."""

from amaranth import Cat, Const, Module, Mux, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.aen.network import Shape
from hwgen.aen.rtl.mac import sum_shape
from hwgen.aen.rtl.sigmoid import LutSigmoid
from hwgen.aen.schedule import activation_latency
from hwgen.gateware.logic import delayed, select


def sum_layout(shape: Shape) -> data.StructLayout:
    return data.StructLayout({"total": sum_shape(shape.bits, shape.sources + 1), "slope": signed(shape.bits)})


def result_layout(shape: Shape) -> data.StructLayout:
    """The output for the sum that came in on port `element`."""
    return data.StructLayout({"element": range(shape.processors), "value": shape.bits - 1, "valid": 1})


class Activation(wiring.Component):
    """One slope multiplier and one sigmoid for many MACs.

    It takes a sum a cycle from its `ports` in turn, from `first` on; if `serial`, one every `bits + 1` cycles. A
    result appears one cycle less than `activation_latency` after its sum is taken.
    """

    def __init__(self, shape: Shape, ports: int, first: int = 0, serial: bool = False) -> None:
        self._shape, self._first, self._serial = shape, first, serial
        sums = In(stream.Signature(sum_layout(shape))).array(ports)
        super().__init__({"sums": sums, "result": Out(result_layout(shape))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, ports = self._shape, len(self.sums)
        element = Signal(range(ports), init=self._first)
        valid = select(element, [source.valid for source in self.sums])
        for k, source in enumerate(self.sums):
            m.d.comb += source.ready.eq(element == k)
        with m.If(valid):
            m.d.sync += element.eq(Mux(element == ports - 1, 0, element + 1))

        offered = sum_layout(shape)(select(element, [source.payload for source in self.sums]))
        if self._serial:
            power = self._multiply_serially(m, offered, valid)
        else:
            chosen = sum_layout(shape)(delayed(m, offered))
            # Two products that each fit one DSP block at 8 bits, added only after their registers.
            cut = min(15, len(chosen.total) - 1)
            low, high = (
                delayed(m, part * chosen.slope) for part in (chosen.total[:cut], chosen.total.shift_right(cut))
            )
            power = (low + high.shift_left(cut))[: len(chosen.total) + shape.bits].as_signed()
        m.submodules.sigmoid = sigmoid = LutSigmoid(shape, power.shape())
        cycles = activation_latency(shape, self._serial) - 1
        m.d.comb += [
            sigmoid.power.eq(power),
            self.result.value.eq(sigmoid.value),
            self.result.element.eq(delayed(m, element, cycles)),
            self.result.valid.eq(delayed(m, valid, cycles, resets=True)),
        ]
        return m

    def _multiply_serially(self, m: Module, offered: data.View, start: Value) -> Value:
        """Shift and add, lowest bit first. The slope's bits leave `low` as the product's enter it."""
        bits = self._shape.bits
        total = Signal(offered.total.shape(), reset_less=True)
        high, low = Signal.like(total), Signal(bits, reset_less=True)
        sign_bit = delayed(m, start, bits, resets=True)
        # The sign bit has negative weight: subtract, by inverting and carrying one in.
        term = ((total.as_unsigned() & low[0].replicate(len(total))) ^ sign_bit.replicate(len(total))).as_signed()
        step = (Cat(Const(1, 1), high).as_signed() + Cat(sign_bit, term).as_signed())[1:]
        m.d.sync += [high.eq(step[1:]), low.eq(Cat(low[1:], step[0]))]
        with m.If(start):
            m.d.sync += [total.eq(offered.total), low.eq(offered.slope), high.eq(0)]
        return Cat(low, high).as_signed()
