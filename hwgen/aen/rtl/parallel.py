"""The paper's structure: every element with its own parameters and MAC, all working at once."""

from amaranth import Module, Value
from amaranth.lib import data, wiring

from hwgen.aen.rtl.activation import Activation
from hwgen.aen.rtl.bus import Sequencer, drive_bus
from hwgen.aen.rtl.elements import GeneWrapper, InputElement, MoleculeWrapper
from hwgen.aen.rtl.shell import ProgrammableNetwork
from hwgen.aen.schedule import ParallelSchedule
from hwgen.gateware.logic import delayed, select


class ParallelNetwork(ProgrammableNetwork):
    @property
    def schedule(self) -> ParallelSchedule:
        return ParallelSchedule(self._shape)

    def compute(self, m: Module, write: data.View, samples: list[Value], idle: Value, start: Value) -> data.View:
        shape = self._shape
        inputs = [InputElement(self.place("input", k)) for k in range(shape.inputs)]
        genes = [GeneWrapper(self.place("gene", k)) for k in range(shape.genes)]
        molecules = [MoleculeWrapper(self.place("molecule", k)) for k in range(shape.molecules)]
        for element in (*inputs, *genes, *molecules):
            m.submodules[element.place.name] = element
            m.d.comb += element.write.eq(write)
        for element, sample in zip(inputs, samples, strict=True):
            m.d.comb += [element.sample.eq(sample), element.start.eq(idle)]
        m.submodules.sequencer = sequencer = Sequencer(shape)
        m.d.comb += sequencer.start.eq(start)

        slot, sources = sequencer.slot, [*inputs, *genes]
        identifier = delayed(m, select(slot.index, [source.identifier for source in sources]))
        value = select(delayed(m, slot.index, resets=True), [*(source.value for source in sources), shape.top])
        bus = drive_bus(m, shape, slot, identifier, value, [molecule.suppresses for molecule in molecules])

        m.submodules.activation = activation = Activation(shape, shape.processors, shape.genes % shape.processors)
        for element, port in zip((*genes, *molecules), activation.sums, strict=True):
            wiring.connect(m, element.sum, port)
            m.d.comb += [element.bus.eq(bus), element.result.eq(activation.result)]
        return bus
