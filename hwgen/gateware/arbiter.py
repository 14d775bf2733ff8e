"""Shares one core between the streams and the bus."""

from amaranth import Module, Mux, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.core.design import Architecture, Design
from hwgen.gateware.beats import beat_stream


class Arbiter(wiring.Component):
    """A step's outputs return to where its inputs came from. The bus goes first, once the core is empty.

    While `clear` is set no step starts. `cleared` answers it when no stream step is left, and must reset both
    the core and this arbiter.
    """

    def __init__(self, design: Design, architecture: Architecture) -> None:
        self._framed = design.framed
        self._capacity = architecture.latency // architecture.interval + 2
        i, o = beat_stream(design.input_format), beat_stream(design.output_format)
        sides = {"stream_i": In(i), "stream_o": Out(o), "bus_i": In(i), "bus_o": Out(o)}
        super().__init__({**sides, "core_i": Out(i), "core_o": In(o), "clear": In(1), "cleared": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self.core_i, self.core_o
        bus_owns, mid_frame = Signal(), Signal()
        steps = Signal(range(self._capacity + 1))
        empty = (steps == 0) & ~mid_frame
        may_start = ~self.clear & (steps != self._capacity)
        bus_open = bus_owns & (mid_frame | may_start)
        stream_open = ~bus_owns & (mid_frame | (may_start & ~self.bus_i.valid))
        m.d.comb += [
            i.payload.eq(Mux(bus_owns, self.bus_i.payload, self.stream_i.payload)),
            i.valid.eq((bus_open & self.bus_i.valid) | (stream_open & self.stream_i.valid)),
            self.bus_i.ready.eq(bus_open & i.ready),
            self.stream_i.ready.eq(stream_open & i.ready),
            self.bus_o.payload.eq(o.payload),
            self.stream_o.payload.eq(o.payload),
            self.bus_o.valid.eq(o.valid & bus_owns),
            self.stream_o.valid.eq(o.valid & ~bus_owns),
            o.ready.eq(Mux(bus_owns, self.bus_o.ready, self.stream_o.ready)),
            self.cleared.eq(self.clear & (bus_owns | empty)),
        ]
        taken = i.valid & i.ready
        if self._framed:
            with m.If(taken):
                m.d.sync += mid_frame.eq(~i.payload.last)
        m.d.sync += steps.eq(steps + (taken & ~mid_frame) - (o.valid & o.ready & o.payload.last))
        with m.If(empty):
            m.d.sync += bus_owns.eq(self.bus_i.valid)
        return m
