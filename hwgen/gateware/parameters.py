"""The core's side of parameter loading."""

from amaranth import Module, Shape, Signal
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.core.parameters import Image, Register
from hwgen.gateware.interface import load_layout


def write_layout(image: Image) -> data.StructLayout:
    return data.StructLayout({"address": image.address_width, "data": image.data_width, "enable": 1})


def parameter(m: Module, write: data.View, register: Register) -> Signal:
    """A flip-flop register that starts with the design's value, follows `write`, and survives reset."""
    name = register.name.rpartition(".")[2]
    signal = Signal(Shape(register.width, register.signed), init=register.values[0], reset_less=True, name=name)
    with m.If(write.enable & (write.address == register.address)):
        m.d.sync += signal.eq(write.data)
    return signal


class ParameterPort(wiring.Component):
    """Lets parameters change only between steps, and keeps a half-loaded image from running.

    From the first word offered on `p` until a commit, `hold` is set, through resets too, and the core must
    start no step. Words are taken one a cycle while the core is not `busy`. A commit pulses `clear`, which
    must reset the core's run state.
    """

    def __init__(self, image: Image) -> None:
        super().__init__(
            {
                "p": In(stream.Signature(load_layout(image))),
                "busy": In(1),
                "write": Out(write_layout(image)),
                "hold": Out(1),
                "clear": Out(1),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        loading, clear = Signal(reset_less=True), Signal(reset_less=True)
        write = Signal(self.write.shape(), reset_less=True)
        word, taken = self.p.payload, self.p.valid & self.p.ready
        m.d.comb += [
            self.p.ready.eq(loading & ~self.busy),
            self.write.eq(write),
            self.hold.eq(loading | clear),
            self.clear.eq(clear),
        ]
        m.d.sync += [
            write.address.eq(word.address),
            write.data.eq(word.data),
            write.enable.eq(taken & ~word.commit),
            clear.eq(taken & word.commit),
        ]
        with m.If(self.p.valid):
            m.d.sync += loading.eq(~(taken & word.commit))
        return m
