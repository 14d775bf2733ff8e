"""The small circuit: a few lanes take turns at all the genes and molecules, whose data is in RAM."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from amaranth import Cat, Module, Mux, Signal, Value
from amaranth.lib import data, wiring
from amaranth.lib.memory import Memory

from hwgen.aen.registers import FIELDS
from hwgen.aen.rtl.activation import Activation
from hwgen.aen.rtl.bus import drive_bus
from hwgen.aen.rtl.elements import ExpressionController
from hwgen.aen.rtl.lane import FoldedSequencer, Lane
from hwgen.aen.rtl.shell import ProgrammableNetwork
from hwgen.aen.schedule import FoldedSchedule
from hwgen.gateware.logic import NO_COLLISIONS, delayed
from hwgen.gateware.parameters import parameter

if TYPE_CHECKING:
    from hwgen.aen.design import NetworkDesign


def _table(
    m: Module, name: str, width: int, init: Sequence[int], read: Value, write: Value, value: Value, enable: Value
) -> Signal:
    """A RAM that gives the word at `read` a cycle later. Its depth covers every address, so none reads X."""
    m.submodules[name] = ram = Memory(
        shape=width, depth=1 << max(len(read), len(write)), init=init, attrs=NO_COLLISIONS
    )
    store, fetch = ram.write_port(), ram.read_port()
    m.d.comb += [store.addr.eq(write), store.data.eq(value), store.en.eq(enable), fetch.addr.eq(read)]
    return fetch.data


class FoldedNetwork(ProgrammableNetwork):
    """Everything is indexed by element: inputs, then genes, then molecules."""

    def __init__(self, design: NetworkDesign, lanes: int) -> None:
        super().__init__(design)
        self.schedule = FoldedSchedule(self._shape, lanes)

    def compute(self, m: Module, write: data.View, samples: list[Value], idle: Value, start: Value) -> data.View:
        shape, schedule, image = self._shape, self.schedule, self._image
        m.submodules.sequencer = sequencer = FoldedSequencer(schedule)
        m.submodules.activation = activation = Activation(shape, schedule.lanes, serial=schedule.serial)
        m.d.comb += sequencer.start.eq(start)
        slot, result = sequencer.slot, activation.result
        early = slot.shape()(delayed(m, slot, resets=True))
        element, is_molecule = self._follow_results(m, result.valid, sequencer.listener)

        # Genes' new outputs wait in `fresh` until they are published. After a reset, `state` counts as zero.
        publish, published = Signal(), Signal()
        new = _table(m, "fresh", shape.bits - 1, (), slot.index, element, result.value, result.valid)
        kept, late_index = Signal(shape.bits - 1), Signal.like(slot.index)
        old = _table(m, "state", shape.bits - 1, (), slot.index, late_index, kept, publish)
        old = Mux(published, old, 0)

        # The inputs go once round a ring in each pass, which needs no multiplexer.
        ring = Signal(shape.bits * shape.inputs, reset_less=True)
        with m.If(idle):
            m.d.sync += ring.eq(Cat(samples))
        with m.Elif((early.to_genes | early.to_molecules) & ~early.offset & ~early.gene):
            m.d.sync += ring.eq(ring.rotate_right(shape.bits))
        value = Mux(early.gene, Mux(early.to_outputs, new, old), Mux(early.offset, shape.top, ring[: shape.bits]))

        identifier = self._field(m, "source_identifiers", write, "identifier", slot.index)
        controllers = [ExpressionController(shape.bits) for _ in range(shape.molecules)]
        bus = drive_bus(m, shape, slot, identifier, value, [controller.suppresses for controller in controllers])
        for k, controller in enumerate(controllers):
            m.submodules[f"expression_controller_{k}"] = controller
            proximity = parameter(m, write, image[f"molecule_{k}.output_proximity"])
            m.d.comb += [controller.identifier.eq(bus.identifier), controller.proximity.eq(proximity)]
            with m.If(result.valid & is_molecule & (element == shape.sources + k)):
                m.d.sync += controller.value.eq(result.value)
        m.d.comb += [
            publish.eq(bus.late.to_outputs & (~bus.suppressed | ~published)),
            late_index.eq(bus.late.index),
            kept.eq(Mux(bus.suppressed, 0, bus.value)),
        ]
        with m.If(bus.late.to_outputs & bus.late.last):
            m.d.sync += published.eq(1)

        role = {name: self._field(m, f"{name}_table", write, name, sequencer.listener) for name in FIELDS[:3]}
        heard, turn = bus, sequencer.turn
        for k, port in enumerate(activation.sums):
            m.submodules[f"lane_{k}"] = lane = Lane(schedule, image, k)
            turn = delayed(m, turn)
            m.d.comb += [lane.write.eq(write), lane.bus.eq(heard), lane.turn.eq(turn)]
            m.d.comb += [getattr(lane, name).eq(signal) for name, signal in role.items()]
            wiring.connect(m, lane.sum, port)
            heard = delayed(m, heard, resets=True)
        return bus

    def _follow_results(self, m: Module, valid: Value, listener: Signal) -> tuple[Signal, Signal]:
        """The element that the activation's result is for, and whether the molecules are having their turn.

        Spare lanes in a last pass give results too. They land where nothing reads them.
        """
        shape, schedule = self._shape, self.schedule
        element, is_molecule = Signal.like(listener), Signal(init=bool(shape.molecules))
        with m.If(valid):
            m.d.sync += element.eq(element + 1)
            with m.If(is_molecule & (element == shape.sources + schedule.molecule_passes * schedule.lanes - 1)):
                m.d.sync += [element.eq(shape.inputs), is_molecule.eq(0)]
            with m.If(~is_molecule & (element == shape.inputs + schedule.gene_passes * schedule.lanes - 1)):
                m.d.sync += [element.eq(element.init), is_molecule.eq(is_molecule.init)]
        return element, is_molecule

    def _field(self, m: Module, name: str, write: data.View, field: str, element: Value) -> Signal:
        """One of `FIELDS` for every element, in a RAM."""
        first = self._image["input_0.identifier"].address
        registers = [r for r in self._image.registers if r.name.endswith(f".{field}")]
        values = {(r.address - first) // len(FIELDS): r.values[0] % (1 << r.width) for r in registers}
        offset = write.address - first
        column, row, beyond = offset[:2], offset[2 : 2 + len(element)], offset[2 + len(element) :]
        enable = write.enable & (column == FIELDS.index(field)) & ~beyond.any() & ~offset[-1]
        init = [values.get(k, 0) for k in range(1 << len(element))]
        return _table(m, name, registers[0].width, init, element, row, write.data, enable)
