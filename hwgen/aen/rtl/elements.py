"""The paper's elements. Each holds its own parameters and listens to the broadcast bus."""

from dataclasses import dataclass

from amaranth import Module, Signal, signed
from amaranth.lib import data, stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from hwgen.aen.network import Shape
from hwgen.aen.registers import row_bits
from hwgen.aen.rtl.activation import result_layout, sum_layout
from hwgen.aen.rtl.bus import bus_layout, within
from hwgen.aen.rtl.mac import Mac
from hwgen.core.parameters import Image
from hwgen.gateware.logic import delayed
from hwgen.gateware.parameters import parameter, write_layout


@dataclass(frozen=True)
class Place:
    """Which element of which network: `group` is `input`, `gene`, `molecule` or `output`."""

    shape: Shape
    image: Image
    group: str
    index: int

    @property
    def name(self) -> str:
        return f"{self.group}_{self.index}"


class Element(wiring.Component):
    """Anything with parameters, which arrive on `write`."""

    def __init__(self, place: Place, **members: wiring.Member) -> None:
        self.place = place
        super().__init__({"write": In(write_layout(place.image)), **members})

    def parameter(self, m: Module, field: str) -> Signal:
        return parameter(m, self.write, self.place.image[f"{self.place.name}.{field}"])

    def contain(self, m: Module, name: str, inner: wiring.Component) -> None:
        """Add a part, and pass through to it every port that both have."""
        m.submodules[name] = inner
        outer = {path: port for path, _, port in self.signature.flatten(self)}
        for path, member, port in inner.signature.flatten(inner):
            if path in outer:
                m.d.comb += port.eq(outer[path]) if member.flow == In else outer[path].eq(port)


class InputElement(Element):
    """Stores `sample` when a step starts."""

    def __init__(self, place: Place) -> None:
        code = signed(place.shape.bits)
        super().__init__(place, sample=In(code), start=In(1), value=Out(code), identifier=Out(code.width - 1))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += self.identifier.eq(self.parameter(m, "identifier"))
        with m.If(self.start):
            m.d.sync += self.value.eq(self.sample)
        return m


def processor_members(shape: Shape) -> dict[str, wiring.Member]:
    """The ports that a gene or molecule shares with its wrapper."""
    return {
        "bus": In(bus_layout(shape)),
        "sum": Out(stream.Signature(sum_layout(shape))),
        "result": In(result_layout(shape)),
        "value": Out(shape.bits - 1),
    }


class EpigeneticMolecule(Element):
    """Weights in LUT RAM, a MAC, and the register that keeps the activated sum.

    The source on the bus counts if `connected` is set, in step with the bus's value. `last` ends the sum.
    """

    def __init__(self, place: Place, **members: wiring.Member) -> None:
        super().__init__(place, **processor_members(place.shape), connected=In(1), last=In(1), **members)

    def _stores(self) -> object:
        return 1

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, image, name = self.place.shape, self.place.image, self.place.name
        weights, offset = image[f"{name}.weights"], image[f"{name}.offset"]
        row = weights.address >> row_bits(shape)
        m.submodules.weights = ram = Memory(
            shape=signed(shape.bits), depth=shape.sources + 1, init=weights.values + offset.values
        )
        load, read = ram.write_port(), ram.read_port()
        m.submodules.mac = mac = Mac(shape.bits, shape.sources + 1)
        m.d.comb += [
            load.addr.eq(self.write.address),
            load.data.eq(self.write.data),
            load.en.eq(self.write.enable & (self.write.address[row_bits(shape) :] == row)),
            read.addr.eq(self.bus.early.index),
            mac.term.weight.eq(read.data),
            mac.term.value.eq(self.bus.value),
            mac.term.enable.eq(self.connected),
            mac.term.last.eq(self.last),
        ]
        mac.offer(m, self.sum, self.parameter(m, "slope"))
        with m.If(self.result.valid & (self.result.element == row) & self._stores()):
            m.d.sync += self.value.eq(self.result.value)
        return m


class Gene(EpigeneticMolecule):
    """A molecule's circuit, except that a gene that is not `expressed` keeps its value."""

    def __init__(self, place: Place) -> None:
        super().__init__(place, expressed=In(1))

    def _stores(self) -> object:
        return self.expressed


def _reaches(m: Module, element: Element, identifier: Signal, bus: data.View) -> Signal:
    """Whether the source on the bus is within the element's proximity, in step with the bus's value."""
    return delayed(m, bus.early.offset | within(bus.identifier, identifier, element.parameter(m, "proximity")))


class GeneWrapper(Element):
    """A gene with its identifier and proximity, which decide the sources that it hears."""

    def __init__(self, place: Place) -> None:
        super().__init__(place, **processor_members(place.shape), identifier=Out(place.shape.bits - 1))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus, gene = self.bus, Gene(self.place)
        self.contain(m, "gene", gene)
        m.d.comb += [
            self.identifier.eq(self.parameter(m, "identifier")),
            gene.connected.eq(bus.late.to_genes & _reaches(m, self, self.identifier, bus) & ~bus.suppressed),
            gene.last.eq(bus.late.to_genes & bus.late.gene & bus.late.last),
        ]
        with m.If(bus.late.gene & (bus.late.index == self.place.shape.inputs + self.place.index)):
            m.d.sync += gene.expressed.eq(~bus.suppressed)
        return m


class ExpressionController(wiring.Component):
    """Says, a cycle later, whether a gene's identifier lies within `proximity` of a molecule's `value`."""

    def __init__(self, bits: int) -> None:
        code = In(bits - 1)
        super().__init__({"identifier": code, "value": code, "proximity": code, "suppresses": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.d.comb += self.suppresses.eq(delayed(m, within(self.identifier, self.value, self.proximity)))
        return m


class MoleculeWrapper(Element):
    """A molecule with its identifier, its two proximities and its expression controller.

    Its sum takes the genes' outputs at the end of one step, suppressed or not, and the inputs in the next.
    """

    def __init__(self, place: Place) -> None:
        super().__init__(place, **processor_members(place.shape), suppresses=Out(1))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus, molecule = self.bus, EpigeneticMolecule(self.place)
        self.contain(m, "molecule", molecule)
        m.submodules.expression_controller = controller = ExpressionController(self.place.shape.bits)
        m.d.comb += [
            molecule.connected.eq(bus.late.to_molecules & _reaches(m, self, self.parameter(m, "identifier"), bus)),
            molecule.last.eq(~bus.late.gene & bus.late.last),
            controller.identifier.eq(bus.identifier),
            controller.value.eq(molecule.value),
            controller.proximity.eq(self.parameter(m, "output_proximity")),
            self.suppresses.eq(controller.suppresses),
        ]
        return m


class OutputElement(Element):
    """Takes the first gene after `start` that is connected and not suppressed, and is 0 until then."""

    def __init__(self, place: Place) -> None:
        super().__init__(place, bus=In(bus_layout(place.shape)), start=In(1), value=Out(place.shape.bits - 1))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bus, found = self.bus, Signal()
        connected = _reaches(m, self, self.parameter(m, "identifier"), bus)
        with m.If(self.start):
            m.d.sync += [self.value.eq(0), found.eq(0)]
        with m.Elif(bus.late.to_outputs & connected & ~bus.suppressed & ~found):
            m.d.sync += [self.value.eq(bus.value), found.eq(1)]
        return m
