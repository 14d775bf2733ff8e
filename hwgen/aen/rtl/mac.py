"""The multiply-accumulate unit."""

from amaranth import Module, Shape, Signal, Value, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out


def sum_shape(bits: int, terms: int) -> Shape:
    """Wide enough for `terms` products of any codes. The paper's 3n bits are not."""
    return signed((terms << (2 * bits - 2)).bit_length() + 1)


class Mac(wiring.Component):
    """Takes a term a cycle, and offers the sum two cycles after the last.

    A term counts if `enable` is set; `last` ends the sum either way. No term may come from then until a
    cycle after the sum is taken, or after reset.
    """

    def __init__(self, bits: int, terms: int) -> None:
        term = data.StructLayout({"weight": signed(bits), "value": signed(bits), "enable": 1, "last": 1})
        super().__init__({"term": In(term), "sum": Out(stream.Signature(sum_shape(bits, terms)))})

    def offer(self, m: Module, port: wiring.PureInterface, slope: Value) -> None:
        """Send the sum out of the parent's `port`, together with the slope that belongs to it."""
        m.d.comb += [port.payload.total.eq(self.sum.payload), port.payload.slope.eq(slope)]
        m.d.comb += [port.valid.eq(self.sum.valid), self.sum.ready.eq(port.ready)]

    def elaborate(self, platform: object) -> Module:
        m = Module()
        term = self.term
        product = Signal(signed(2 * len(term.weight)), reset_less=True)
        total = Signal.like(self.sum.payload, reset_less=True)
        enable, last = Signal(), Signal()
        m.d.sync += [product.eq(term.weight * term.value), enable.eq(term.enable), last.eq(term.last)]

        with m.FSM(init="CLEAR") as fsm:
            with m.State("CLEAR"):
                m.next = "ACCUMULATE"
            with m.State("ACCUMULATE"):
                with m.If(last):
                    m.next = "DONE"
            with m.State("DONE"):
                with m.If(self.sum.ready):
                    m.next = "CLEAR"

        # Outside the FSM, in the form that a DSP block's own accumulator has.
        with m.If(fsm.ongoing("CLEAR")):
            m.d.sync += total.eq(0)
        with m.Elif(enable):
            m.d.sync += total.eq(total + product)
        m.d.comb += [self.sum.payload.eq(total), self.sum.valid.eq(fsm.ongoing("DONE"))]
        return m
