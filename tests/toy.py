"""Kinds of design that are nothing like a network, to keep the back end general."""

from itertools import accumulate
from typing import ClassVar

from amaranth import Module, Mux, ResetInserter, Signal, signed
from amaranth.lib import wiring

from hwgen.core.design import Architecture, Design
from hwgen.core.parameters import Image, Register
from hwgen.core.ports import Port, wrap
from hwgen.core.runner import Runner
from hwgen.gateware.interface import core_signature
from hwgen.gateware.parameters import ParameterPort, parameter

LENGTH = 5


class Ramp(Design):
    """Framed. Waits `delay` cycles, then gives the running sums of `gain * x`, which carry on across steps."""

    kind: ClassVar[str] = "ramp"
    architecture_names: ClassVar = ("serial",)
    gain: int

    @classmethod
    def make(cls, gain=-3):
        return cls(
            inputs=(
                Port(name="x", width=12, signed=True, frac=4, shape=(LENGTH,)),
                Port(name="delay", width=4, signed=False),
            ),
            outputs=(
                Port(name="sums", width=19, signed=True, frac=4, shape=(LENGTH,)),
                Port(name="negative", width=1, signed=False, flag=True),
            ),
            gain=gain,
        )

    @property
    def framed(self):
        return True

    def model(self):
        return RampModel(self.gain)

    def architectures(self, name=None):
        latency = 16 + LENGTH + 1
        return (Architecture("serial", latency, latency + LENGTH + 1, programmable=True),)

    def make_component(self, architecture):
        return RampCore(self)

    def structure(self):
        return {}

    def describe(self):
        return {"gain": self.gain}

    def image(self):
        return Image(2, 6, (Register("gain", 2, 6, True, (self.gain,)),))

    def sibling(self, rng):
        return self.make(rng.randrange(-32, 32))


class RampModel(Runner):
    def __init__(self, gain):
        self.gain, self.total = gain, 0

    def reset(self):
        self.total = 0

    def load(self, design):
        self.gain, self.total = design.gain, 0

    def step(self, inputs):
        sums = [wrap(self.total + s, 19, True) for s in accumulate(self.gain * x for x in inputs[:LENGTH])]
        self.total = sums[-1]
        return [*sums, int(self.total < 0)]


class RampCore(wiring.Component):
    def __init__(self, design):
        self._image = design.image()
        super().__init__(core_signature(design, self._image))

    def elaborate(self, platform):
        m = Module()
        i, o = self.i, self.o
        m.submodules.parameters = port = ParameterPort(self._image)
        wiring.connect(m, wiring.flipped(self.p), port.p)
        gain = parameter(m, port.write, self._image["gain"])
        total, wait, count = Signal(signed(19)), Signal(4), Signal(3)
        sums = [Signal(signed(19)) for _ in range(LENGTH)]
        m.d.comb += [port.busy.eq(1), o.payload.last.eq(count == LENGTH)]
        m.d.comb += o.payload.data.eq(Mux(o.payload.last, total < 0, sums[0]))
        following = total + gain * i.payload.data[:12].as_signed()
        shift = [a.eq(b) for a, b in zip(sums, [*sums[1:], following], strict=True)]
        with m.FSM():
            with m.State("TAKE"):
                m.d.comb += [port.busy.eq(count != 0), i.ready.eq(port.busy | ~port.hold)]
                with m.If(i.valid & i.ready & i.payload.last):
                    m.d.sync += [wait.eq(i.payload.data), count.eq(0)]
                    m.next = "WAIT"
                with m.Elif(i.valid & i.ready):
                    m.d.sync += [*shift, total.eq(following), count.eq(count + 1)]
            with m.State("WAIT"):
                m.d.sync += wait.eq(wait - 1)
                with m.If(wait == 0):
                    m.next = "GIVE"
            with m.State("GIVE"):
                m.d.comb += o.valid.eq(1)
                with m.If(o.ready):
                    m.d.sync += [*shift, count.eq(Mux(o.payload.last, 0, count + 1))]
                    with m.If(o.payload.last):
                        m.next = "TAKE"
        return ResetInserter(port.clear)(m)


class Divider(Design):
    """One beat with an array, no parameters, a step a cycle, and a path too long for any clock."""

    kind: ClassVar[str] = "divider"
    architecture_names: ClassVar = ("direct",)

    @classmethod
    def make(cls, width=18):
        return cls(
            inputs=(Port(name="x", width=width, signed=False, shape=(2,)),),
            outputs=(Port(name="q", width=width, signed=False),),
        )

    def model(self):
        return DividerModel()

    def architectures(self, name=None):
        return (Architecture("direct", 1, 1),)

    def make_component(self, architecture):
        return DividerCore(core_signature(self, None))

    def structure(self):
        return {}

    describe = structure


class DividerModel(Runner):
    def reset(self):
        pass

    def load(self, design):
        pass

    def step(self, inputs):
        return [inputs[0] // (inputs[1] | 1)]


class DividerCore(wiring.Component):
    def elaborate(self, platform):
        m = Module()
        m.d.comb += self.i.ready.eq(~self.o.valid | self.o.ready)
        with m.If(self.i.ready):
            m.d.sync += [
                self.o.valid.eq(self.i.valid),
                self.o.payload.q.eq(self.i.payload.x[0] // (self.i.payload.x[1] | 1)),
            ]
        return m
