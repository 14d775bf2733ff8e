"""What the two programmable circuits share: their streams, parameter port and output elements."""

from abc import abstractmethod
from typing import TYPE_CHECKING

from amaranth import Module, ResetInserter, Signal, Value
from amaranth.lib import data, wiring

from hwgen.aen.readout import grouped
from hwgen.aen.rtl.elements import OutputElement, Place
from hwgen.aen.rtl.readout import read_out
from hwgen.gateware.interface import core_signature
from hwgen.gateware.logic import delayed
from hwgen.gateware.parameters import ParameterPort

if TYPE_CHECKING:
    from hwgen.aen.design import NetworkDesign


class ProgrammableNetwork(wiring.Component):
    """Runs one step at a time. A step ends when the last gene has been published on the bus."""

    def __init__(self, design: NetworkDesign) -> None:
        self._design, self._shape, self._image = design, design.network.shape, design.image()
        super().__init__(core_signature(design, self._image))

    def place(self, group: str, index: int) -> Place:
        return Place(self._shape, self._image, group, index)

    @abstractmethod
    def compute(self, m: Module, write: data.View, samples: list[Value], idle: Value, start: Value) -> data.View:
        """Build everything up to the bus, and return that.

        `samples` hold the inputs at `start`. Taking them whenever `idle` keeps the handshake off their enables.
        """

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.parameters = parameters = ParameterPort(self._image)
        wiring.connect(m, wiring.flipped(self.p), parameters.p)
        running, idle, start = Signal(), Signal(), Signal()
        m.d.comb += [
            idle.eq(~running & ~self.o.valid),
            self.i.ready.eq(idle & ~parameters.hold),
            start.eq(self.i.valid & self.i.ready),
            parameters.busy.eq(~idle),
        ]
        samples = [self.i.payload[port.name] for port in self._design.inputs]
        bus = self.compute(m, parameters.write, samples, idle, start)

        levels = []
        for k in range(self._shape.outputs):
            m.submodules[f"output_{k}"] = output = OutputElement(self.place("output", k))
            m.d.comb += [output.write.eq(parameters.write), output.bus.eq(bus), output.start.eq(idle)]
            levels.append(output.value)
        for port, group in zip(self._design.outputs, grouped(self._design.all_readouts, levels), strict=True):
            m.d.comb += self.o.payload[port.name].eq(read_out(m, *group))
        with m.If(self.o.ready):
            m.d.sync += self.o.valid.eq(0)
        with m.If(start):
            m.d.sync += running.eq(1)
        with m.If(delayed(m, bus.late.to_outputs & bus.late.last, self._design.readout_latency, resets=True)):
            m.d.sync += [running.eq(0), self.o.valid.eq(1)]
        return ResetInserter(parameters.clear)(m)
