"""A design's component with its streams as plain beats of whole bytes."""

from typing import Any

from amaranth import Cat, Module, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.core.amaranth_values import payload_values
from hwgen.core.beats import BeatFormat
from hwgen.core.design import Architecture, Design


def beat_stream(beats: BeatFormat) -> stream.Signature:
    """Unless the design is framed, `last` is set on every output beat and ignored on inputs."""
    return stream.Signature(data.StructLayout({"data": beats.width, "last": 1}))


def _pairs(beats: BeatFormat, packed: Value, payload: Any) -> list[tuple[Value, Value]]:
    """Each value of a payload, with its padded place in a beat."""
    places = [
        packed[offset : offset + width] for offset, width in zip(beats.slot_offsets, beats.slot_widths, strict=True)
    ]
    return list(zip(payload_values(payload), places, strict=True))


class PackedCore(wiring.Component):
    """Only wires: it adds no logic and no latency."""

    def __init__(self, design: Design, architecture: Architecture) -> None:
        self._design = design
        self._core = design.make_component(architecture)
        beats = {"i": In(beat_stream(design.input_format)), "o": Out(beat_stream(design.output_format))}
        super().__init__({**self._core.signature.members, **beats})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.design = core = self._core
        design = self._design
        if "p" in self.signature.members:
            wiring.connect(m, wiring.flipped(self.p), core.p)
        for source, sink in ((self.i, core.i), (core.o, self.o)):
            m.d.comb += [sink.valid.eq(source.valid), source.ready.eq(sink.ready)]
        if design.framed:
            m.d.comb += [core.i.payload.eq(Cat(self.i.payload)), self.o.payload.eq(Cat(core.o.payload))]
        else:
            m.d.comb += [v.eq(place) for v, place in _pairs(design.input_format, self.i.payload.data, core.i.payload)]
            m.d.comb += [place.eq(v) for v, place in _pairs(design.output_format, self.o.payload.data, core.o.payload)]
            m.d.comb += self.o.payload.last.eq(1)
        return m
