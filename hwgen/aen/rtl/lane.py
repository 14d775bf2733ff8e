"""The parts of the folded circuit: a lane that plays one element after another, and its sequencer."""

from amaranth import Cat, Module, Mux, Signal, signed
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from hwgen.aen.registers import row_bits
from hwgen.aen.rtl.activation import sum_layout
from hwgen.aen.rtl.bus import bus_layout, slot_layout, within
from hwgen.aen.rtl.mac import Mac
from hwgen.aen.schedule import FoldedSchedule
from hwgen.core.parameters import Image
from hwgen.gateware.logic import NO_COLLISIONS, delayed
from hwgen.gateware.parameters import write_layout


def turn_range(schedule: FoldedSchedule) -> range:
    """The passes of a step, the molecules' first."""
    return range(schedule.molecule_passes + schedule.gene_passes)


class Lane(wiring.Component):
    """A MAC with the weights, in block RAM, of the element that it plays in each pass.

    That element's `identifier`, `proximity` and `slope`, and the `turn`, come with the bus's early half.
    """

    def __init__(self, schedule: FoldedSchedule, image: Image, index: int) -> None:
        self._schedule, self._image, self._index = schedule, image, index
        shape = schedule.shape
        super().__init__(
            {
                "write": In(write_layout(image)),
                "bus": In(bus_layout(shape)),
                "turn": In(turn_range(schedule)),
                "identifier": In(shape.bits - 1),
                "proximity": In(shape.bits - 1),
                "slope": In(signed(shape.bits)),
                "sum": Out(stream.Signature(sum_layout(shape))),
            }
        )

    def _weights(self, m: Module) -> Signal:
        schedule, shape, image = self._schedule, self._schedule.shape, self._image
        columns = row_bits(shape)
        roles = {turn: f"molecule_{k}" for turn, k in enumerate(range(self._index, shape.molecules, schedule.lanes))}
        genes = enumerate(range(self._index, shape.genes, schedule.lanes), schedule.molecule_passes)
        roles |= {turn: f"gene_{k}" for turn, k in genes}
        words = [0] * (len(turn_range(schedule)) << columns)
        for turn, name in roles.items():
            row = image[f"{name}.weights"].values + image[f"{name}.offset"].values
            words[turn << columns : (turn << columns) + len(row)] = row
        m.submodules.weights = ram = Memory(
            shape=signed(shape.bits), depth=len(words), init=words, attrs={"ram_style": "block", **NO_COLLISIONS}
        )
        load, read = ram.write_port(), ram.read_port()
        with m.Switch(self.write.address[columns:]):
            for turn, name in roles.items():
                with m.Case(image[f"{name}.weights"].address >> columns):
                    m.d.comb += [load.en.eq(self.write.enable), load.addr[columns:].eq(turn)]
        m.d.comb += [
            load.addr[:columns].eq(self.write.address),
            load.data.eq(self.write.data),
            read.addr.eq(Cat(self.bus.early.index, self.turn)),
        ]
        return read.data

    def elaborate(self, platform: object) -> Module:
        m = Module()
        shape, bus = self._schedule.shape, self.bus
        centre, proximity = (Signal(shape.bits - 1, reset_less=True, name=name) for name in ("centre", "reach"))
        slope = Signal(signed(shape.bits), reset_less=True)
        with m.If(bus.early.offset):
            m.d.sync += [centre.eq(self.identifier), proximity.eq(self.proximity), slope.eq(self.slope)]
        connected = delayed(m, bus.early.offset | within(bus.identifier, centre, proximity))
        m.submodules.mac = mac = Mac(shape.bits, shape.sources + 1)
        m.d.comb += [
            mac.term.weight.eq(self._weights(m)),
            mac.term.value.eq(bus.value),
            mac.term.enable.eq(connected & (bus.late.to_molecules | (bus.late.to_genes & ~bus.suppressed))),
            mac.term.last.eq(bus.late.last & ~bus.late.to_outputs),
        ]
        mac.offer(m, self.sum, slope)
        return m


class FoldedSequencer(wiring.Component):
    """After `start`, issues the slots of `FoldedSchedule`.

    In the first slots of a pass, `listener` counts through the elements that the lanes are to play.
    """

    def __init__(self, schedule: FoldedSchedule) -> None:
        self._schedule = schedule
        shape = schedule.shape
        first = shape.sources if shape.molecules else shape.inputs
        listener = Out(range(shape.inputs + shape.processors + schedule.lanes), init=first)
        super().__init__(
            {"start": In(1), "slot": Out(slot_layout(shape)), "turn": Out(turn_range(schedule)), "listener": listener}
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        schedule, shape, slot = self._schedule, self._schedule.shape, self.slot
        index = Signal.like(slot.index, init=shape.sources)
        wait = Signal(range(max(schedule.regulate_gap, schedule.publish_gap)))
        gene, for_genes = Signal(), Signal(init=not shape.molecules)
        last_turn = self.turn == turn_range(schedule)[-1]
        m.d.comb += [slot.index.eq(index), slot.gene.eq(gene)]
        m.d.sync += wait.eq(wait - 1)

        with m.FSM() as fsm:
            with m.State("IDLE"):
                m.d.sync += [self.turn.eq(0), self.listener.eq(self.listener.init), for_genes.eq(for_genes.init)]
                with m.If(self.start):
                    m.next = "OFFSET"
            with m.State("OFFSET"):
                m.d.comb += slot.offset.eq(1)
                m.d.sync += [index.eq(0), self.listener.eq(self.listener + 1)]
                m.next = "SOURCES"
            with m.State("SOURCES"):
                with m.If(index + 1 < schedule.lanes):
                    m.d.sync += self.listener.eq(self.listener + 1)
                with m.If(slot.last & last_turn):
                    m.d.sync += wait.eq(schedule.publish_gap - 1)
                    m.next = "AWAIT_PUBLISH"
                with m.Elif(slot.last):
                    m.d.sync += [self.turn.eq(self.turn + 1), wait.eq(schedule.gap - 1)]
                    with m.If(self.turn + 1 == schedule.molecule_passes):
                        m.d.sync += [
                            for_genes.eq(1),
                            self.listener.eq(shape.inputs),
                            wait.eq(schedule.regulate_gap - 1),
                        ]
                    m.next = "GAP"
            with m.State("GAP"):
                with m.If(wait == 0):
                    m.next = "OFFSET"
            with m.State("AWAIT_PUBLISH"):
                with m.If(wait == 0):
                    m.d.sync += gene.eq(1)
                    m.next = "PUBLISH"
            with m.State("PUBLISH"):
                m.d.comb += slot.to_outputs.eq(1)
                with m.If(slot.last):
                    m.next = "IDLE"

        summing = fsm.ongoing("OFFSET") | fsm.ongoing("SOURCES")
        sweeping = fsm.ongoing("SOURCES") | fsm.ongoing("PUBLISH")
        m.d.comb += [
            slot.to_genes.eq(summing & for_genes),
            slot.to_molecules.eq(summing & ~for_genes),
            slot.last.eq(sweeping & (index == shape.sources - 1)),
        ]
        with m.If(sweeping):
            m.d.sync += [
                index.eq(Mux(slot.last & last_turn & summing, shape.inputs, index + 1)),
                gene.eq((gene | (index == shape.inputs - 1)) & ~slot.last),
            ]
        return m
