"""A run's inputs and outputs, between the streams and the modules: in registers, or in RAM for large arrays."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from itertools import accumulate
from typing import TYPE_CHECKING, Any

from amaranth import Module, Mux, Signal, Value, signed
from amaranth.lib.memory import Memory

from hwgen.core.amaranth_values import payload_values
from hwgen.core.ports import Port
from hwgen.gateware.logic import NO_COLLISIONS, delayed, select

if TYPE_CHECKING:
    from hwgen.datapath.design import DatapathDesign


class Buffers(ABC):
    """The core sets `taking` until `taken`, `giving` until `given`, and `clearing` in between runs."""

    def __init__(self, design: DatapathDesign, clear_place: Value) -> None:
        self._design, self._word, self._clear_place = design, signed(design.machine.word), clear_place
        self.input_count, self.output_count = sum(port.size for port in design.inputs), design.output_count
        self.taking, self.taken, self.giving, self.given = Signal(), Signal(), Signal(), Signal()
        self.clearing, self.complete, self.timed_out, self.mid_frame = Signal(), Signal(), Signal(), Signal()
        self.after_reset = Signal(init=1)
        self._write = Signal(self._word), Signal(self._word), Signal()

    @abstractmethod
    def _fetch(self, m: Module, place: Value, enable: Any) -> Value: ...

    @abstractmethod
    def build(self, m: Module, i: Any, o: Any) -> None:
        """Once every module has been built."""

    def read(self, m: Module, place: Any, enable: Any) -> Value:
        """The input at `place`, from the cycle after `enable`; or 0 if there is none."""
        place, there = Value.cast(place), Signal(reset_less=True)
        with m.If(enable):
            m.d.sync += there.eq((place >= 0) & (place < self.input_count))
        return Mux(there, self._fetch(m, place.as_unsigned()[: (self.input_count - 1).bit_length()], enable), 0)

    def write(self, m: Module, place: Value, value: Value, enable: Value) -> None:
        self._write = place, value, enable & (place >= 0) & (place < self.output_count)


class RegisterBuffers(Buffers):
    def __init__(self, design: DatapathDesign, clear_place: Value) -> None:
        super().__init__(design, clear_place)
        self._inputs = [Signal(self._word, name=f"input_{k}", reset_less=True) for k in range(self.input_count)]

    def _fetch(self, m: Module, place: Value, enable: Any) -> Value:
        held = Signal(len(place), reset_less=True)
        with m.If(enable):
            m.d.sync += held.eq(place)
        return select(held, self._inputs)

    def build(self, m: Module, i: Any, o: Any) -> None:
        place, value, enable = self._write
        m.d.comb += [i.ready.eq(self.taking), self.taken.eq(i.valid & i.ready), o.valid.eq(self.giving)]
        m.d.comb += [self.given.eq(o.ready), o.payload.timeout.eq(self.timed_out)]
        with m.If(self.taking):
            m.d.sync += [held.eq(given) for held, given in zip(self._inputs, payload_values(i.payload), strict=True)]
        for k, output in enumerate(payload_values(o.payload)[:-1]):
            m.d.comb += output.eq(held := Signal.like(output, name=f"output_{k}", reset_less=True))
            with m.If(self.clearing):
                m.d.sync += held.eq(0)
            with m.Elif(enable & (place == k)):
                m.d.sync += held.eq(value)


def _as_port(value: Value, place: Value, ports: Sequence[Port]) -> Value:
    """`value` cut to the format of the port that `place` falls in."""
    result: Any = None
    for port, end in reversed(list(zip(ports, accumulate(port.size for port in ports), strict=True))):
        cut = value[: port.width].as_signed() if port.signed else value[: port.width]
        result = cut if result is None else Mux(place < end, cut, result)
    return Value.cast(result)


class RamBuffers(Buffers):
    """It gives a beat in every second cycle."""

    def __init__(self, design: DatapathDesign, clear_place: Value) -> None:
        super().__init__(design, clear_place)
        self._inputs, self._outputs = (
            Memory(shape=self._word, depth=max(1 << (count - 1).bit_length(), 2), init=(), attrs=NO_COLLISIONS)
            for count in (self.input_count, self.output_count)
        )

    def _fetch(self, m: Module, place: Value, enable: Any) -> Value:
        port = self._inputs.read_port()
        m.d.comb += [port.addr.eq(place), port.en.eq(enable)]
        return port.data

    def build(self, m: Module, i: Any, o: Any) -> None:
        m.submodules.inputs, m.submodules.outputs = self._inputs, self._outputs
        fill, store, fetch = self._inputs.write_port(), self._outputs.write_port(), self._outputs.read_port()
        count, (place, value, enable) = Signal(range(max(self.input_count, self.output_count + 1))), self._write
        ends, fetched = count == self.output_count, delayed(m, self.giving & ~(o.valid & o.ready), resets=True)
        m.d.comb += [
            i.ready.eq(self.taking),
            self.taken.eq(fill.en & (count == self.input_count - 1)),
            self.mid_frame.eq(count != 0),
            fill.addr.eq(count),
            fill.data.eq(_as_port(i.payload.data, count, self._design.inputs)),
            fill.en.eq(i.valid & i.ready),
            store.addr.eq(Mux(self.clearing, self._clear_place, place)),
            store.data.eq(Mux(self.clearing, 0, value)),
            store.en.eq(self.clearing | enable),
            fetch.addr.eq(count),
            o.valid.eq(fetched),
            o.payload.data.eq(Mux(ends, self.timed_out, _as_port(fetch.data, count, self._design.outputs[:-1]))),
            o.payload.last.eq(ends),
            self.given.eq(o.valid & o.ready & ends),
        ]
        with m.If(self.taken | self.given):
            m.d.sync += count.eq(0)
        with m.Elif(fill.en | (o.valid & o.ready)):
            m.d.sync += count.eq(count + 1)
