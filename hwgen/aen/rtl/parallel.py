"""The paper's structure: every element with its own parameters and MAC, all working at once."""

from typing import TYPE_CHECKING

from amaranth import Cat, Module, ResetInserter, Signal
from amaranth.lib import wiring

from hwgen.aen.rtl.bus import Sequencer, bus_layout
from hwgen.aen.rtl.elements import GeneWrapper, InputElement, MoleculeWrapper, OutputElement, Place
from hwgen.aen.rtl.sigmoid import Activation
from hwgen.gateware.interface import core_signature
from hwgen.gateware.logic import delayed, select
from hwgen.gateware.parameters import ParameterPort

if TYPE_CHECKING:
    from hwgen.aen.design import NetworkDesign


class ParallelNetwork(wiring.Component):
    """One step at a time, with the latency and interval of `ParallelSchedule`."""

    architecture = "parallel"

    def __init__(self, design: "NetworkDesign") -> None:
        self._design = design
        super().__init__(core_signature(design))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design = self._design
        shape, image = design.network.shape, design.image()
        m.submodules.parameters = parameters = ParameterPort(image)
        wiring.connect(m, wiring.flipped(self.p), parameters.p)

        inputs = [InputElement(Place(shape, image, "input", k)) for k in range(shape.inputs)]
        genes = [GeneWrapper(Place(shape, image, "gene", k)) for k in range(shape.genes)]
        molecules = [MoleculeWrapper(Place(shape, image, "molecule", k)) for k in range(shape.molecules)]
        outputs = [OutputElement(Place(shape, image, "output", k)) for k in range(shape.outputs)]
        for element in (*inputs, *genes, *molecules, *outputs):
            m.submodules[element.place.name] = element
            m.d.comb += element.write.eq(parameters.write)
        m.submodules.sequencer = sequencer = Sequencer(shape)
        m.submodules.activation = activation = Activation(shape)

        bus, sources = Signal(bus_layout(shape)), [*inputs, *genes]
        m.d.comb += [
            bus.early.eq(delayed(m, sequencer.slot, resets=True)),
            bus.identifier.eq(delayed(m, select(sequencer.slot.index, [s.identifier for s in sources]))),
            bus.late.eq(delayed(m, bus.early, resets=True)),
            bus.value.eq(delayed(m, select(bus.early.index, [*(s.value for s in sources), shape.top]))),
            bus.suppressed.eq(bus.late.gene & Cat(molecule.suppresses for molecule in molecules).any()),
        ]
        for element in (*genes, *molecules, *outputs):
            m.d.comb += element.bus.eq(bus)
        for element, sum_port in zip((*genes, *molecules), activation.sums, strict=True):
            wiring.connect(m, element.sum, sum_port)
            m.d.comb += element.result.eq(activation.result)

        start, busy = self.i.valid & self.i.ready, Signal()
        m.d.comb += [
            self.i.ready.eq(~busy & ~parameters.hold),
            sequencer.start.eq(start),
            parameters.busy.eq(busy),
        ]
        for element, port in zip(inputs, design.inputs, strict=True):
            # Sampling whenever idle keeps the handshake off the registers' enables.
            m.d.comb += [element.sample.eq(self.i.payload[port.name]), element.start.eq(~busy)]
        for element, port in zip(outputs, design.outputs, strict=True):
            m.d.comb += [self.o.payload[port.name].eq(element.value), element.start.eq(~busy)]
        with m.If(start):
            m.d.sync += busy.eq(1)
        with m.If(bus.late.to_outputs & bus.late.last):
            m.d.sync += self.o.valid.eq(1)
        with m.If(self.o.valid & self.o.ready):
            m.d.sync += [self.o.valid.eq(0), busy.eq(0)]
        return ResetInserter(parameters.clear)(m)
