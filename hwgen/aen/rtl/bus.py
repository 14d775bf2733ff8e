"""The broadcast bus, and the sequencer that gives each source its slot on it."""

from amaranth import Cat, Module, Signal, Value, signed
from amaranth.lib import data, wiring
from amaranth.lib.wiring import In, Out

from hwgen.aen.network import Shape
from hwgen.aen.schedule import ParallelSchedule
from hwgen.gateware.logic import delayed


def slot_layout(shape: Shape) -> data.StructLayout:
    """Whose turn it is, and who listens. The index after the last source is the offset's: its value is P."""
    listeners = {"to_genes": 1, "to_molecules": 1, "to_outputs": 1}
    return data.StructLayout({"index": range(shape.sources + 1), "offset": 1, "gene": 1, "last": 1, **listeners})


def bus_layout(shape: Shape) -> data.StructLayout:
    """A source's `identifier` comes with `early`. Its `value` and `suppressed` follow a cycle later, with `late`."""
    slot = slot_layout(shape)
    return data.StructLayout(
        {
            "early": slot,
            "identifier": shape.bits - 1,
            "late": slot,
            "value": signed(shape.bits),
            "suppressed": 1,
        }
    )


def drive_bus(
    m: Module, shape: Shape, slot: data.View, identifier: Value, value: Value, suppressors: list[Value]
) -> data.View:
    """The bus for a sequencer's `slot`. `identifier` and `value` must be those of the slot of a cycle ago."""
    bus = Signal(bus_layout(shape))
    m.d.comb += [
        bus.early.eq(delayed(m, slot, resets=True)),
        bus.identifier.eq(identifier),
        bus.late.eq(delayed(m, bus.early, resets=True)),
        bus.value.eq(delayed(m, value)),
        bus.suppressed.eq(bus.late.gene & Cat(suppressors).any()),
    ]
    return bus


def within(identifier: Value, centre: Value, proximity: Value) -> Value:
    """`abs(identifier - centre) <= proximity`, in two additions. All listeners share the one inverter."""
    width = len(proximity)
    total = centre + ~identifier
    above = total[width]
    # `inverted` is ~(distance - 1) if the centre is above, and ~distance if not. Added to the proximity, with
    # a carry in for the second case, it carries out exactly when the distance is no larger.
    inverted = total[:width] ^ above.replicate(width)
    return (Cat(1, proximity) + Cat(~above, inverted))[width + 1]


class Sequencer(wiring.Component):
    """After `start`, issues the slots of `ParallelSchedule`. `last` marks the end of each pass."""

    def __init__(self, shape: Shape) -> None:
        self._shape = shape
        super().__init__({"start": In(1), "slot": Out(slot_layout(shape))})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, slot, schedule = self._shape, self.slot, ParallelSchedule(self._shape)
        molecule_wait = schedule.regulate - shape.inputs - 1
        gene_wait = schedule.publish - schedule.regulate - shape.genes
        index = Signal.like(slot.index, init=shape.sources)
        wait = Signal(range(max(molecule_wait, gene_wait)))
        m.d.comb += slot.index.eq(index)
        m.d.sync += wait.eq(wait - 1)

        def sweep(last: int, then: str, next_index: int, pause: int = 0) -> None:
            m.d.sync += index.eq(index + 1)
            with m.If(index == last):
                m.d.comb += slot.last.eq(1)
                m.d.sync += [index.eq(next_index), wait.eq(max(pause - 1, 0))]
                m.next = then

        with m.FSM():
            with m.State("IDLE"):
                m.d.comb += [
                    slot.offset.eq(1),
                    slot.to_genes.eq(self.start),
                    slot.to_molecules.eq(self.start),
                ]
                with m.If(self.start):
                    m.d.sync += index.eq(0)
                    m.next = "INPUTS"
            with m.State("INPUTS"):
                m.d.comb += [slot.to_genes.eq(1), slot.to_molecules.eq(1)]
                sweep(
                    shape.inputs - 1,
                    "AWAIT_REGULATE" if molecule_wait else "REGULATE",
                    shape.inputs,
                    molecule_wait,
                )
            with m.State("REGULATE"):
                m.d.comb += [slot.gene.eq(1), slot.to_genes.eq(1)]
                sweep(shape.sources - 1, "AWAIT_PUBLISH", shape.inputs, gene_wait)
            with m.State("PUBLISH"):
                m.d.comb += [slot.gene.eq(1), slot.to_molecules.eq(1), slot.to_outputs.eq(1)]
                sweep(shape.sources - 1, "IDLE", shape.sources)
            for state in ("REGULATE", "PUBLISH"):
                with m.State(f"AWAIT_{state}"):
                    with m.If(wait == 0):
                        m.next = state
        return m
