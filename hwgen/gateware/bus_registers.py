"""The registers of `BusMap`, behind AXI4-Lite."""

from amaranth import Cat, Const, Module, Mux, Signal, Value
from amaranth.lib import stream, wiring
from amaranth.lib.wiring import In, Out

from hwgen.core.bus_map import Block, BusMap, Control, Status
from hwgen.core.design import Design
from hwgen.gateware.axi_lite import AxiLitePort, axi_lite_signature
from hwgen.gateware.beats import beat_stream
from hwgen.gateware.interface import load_layout
from hwgen.gateware.logic import delayed, select
from hwgen.gateware.staging import StagedImage


class BusRegisters(wiring.Component):
    """An access that would have to wait for the core is refused instead, because the core may be stalled."""

    def __init__(self, design: Design, programmable: bool) -> None:
        self._design, self._map, self._image = (
            design,
            BusMap(design, programmable),
            design.image() if programmable else None,
        )
        members = {
            "axi": In(axi_lite_signature(self._map.address_width)),
            "i": Out(beat_stream(design.input_format)),
            "o": In(beat_stream(design.output_format)),
            "clear": Out(1),
            "cleared": In(1),
        }
        if self._image is not None:
            members["p"] = Out(stream.Signature(load_layout(self._image)))
        super().__init__(members)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout, i, o = self._map, self.i, self.o
        m.submodules.port = port = AxiLitePort(layout.address_width)
        wiring.connect(m, wiring.flipped(self.axi), port.axi)
        hits = {a: delayed(m, port.word == a // 4) for block in layout.blocks for a in block.addresses}

        def hit(block: Block) -> Value:
            return Cat(hits[address] for address in block.addresses).any()

        def writable(block: Block, signal: Value) -> None:
            for k, address in enumerate(block.addresses):
                with m.If(port.write & hits[address]):
                    m.d.sync += signal[32 * k : 32 * (k + 1)].eq(port.write_data)

        def asked(command: Control) -> Value:
            return port.write_data[command.bit_length() - 1]

        def ordered(command: Control) -> Value:
            return port.write & hit(layout.control) & asked(command)

        writable(layout.input, i.payload.data)
        with m.If(i.ready | self.cleared):
            m.d.sync += i.valid.eq(0)
        with m.If(ordered(Control.START)):
            m.d.sync += [i.valid.eq(1), i.payload.last.eq(asked(Control.LAST))]
        m.d.sync += [o.ready.eq(ordered(Control.TAKE) & o.valid)]
        m.d.sync += self.clear.eq(ordered(Control.CLEAR) | (self.clear & ~self.cleared))

        committing = Signal()
        parameter_id = Signal(64, init=int(self._design.parameter_id, 16), reset_less=True)
        flags = {
            Status.PENDING: i.valid,
            Status.DONE: o.valid,
            Status.LAST: o.valid & o.payload.last,
            Status.COMMITTING: committing,
            Status.CLEARING: self.clear,
            Status.PROGRAMMABLE: Const(self._image is not None, 1),
        }
        contents = {
            layout.shape_id: Const(int(self._design.shape_id, 16), 64),
            layout.parameter_id: parameter_id,
            layout.status: Cat(flags[flag] for flag in Status),
            layout.input: i.payload.data,
            layout.output: o.payload.data,
        }
        words = {
            a // 4: v[32 * k : 32 * (k + 1)] for block, v in contents.items() for k, a in enumerate(block.addresses)
        }
        read_data = delayed(
            m, select(port.word[: max(words).bit_length()], [words.get(k, 0) for k in range(max(words) + 1)])
        )

        allowed = Cat(hit(block) & (~port.writing | ("w" in block.access)) for block in layout.blocks).any()
        starts = hit(layout.control) & asked(Control.START)
        too_soon = port.writing & (i.valid | self.clear) & (hit(layout.input) | starts)
        too_soon |= port.writing & starts & (asked(Control.CLEAR) | asked(Control.COMMIT) | committing)
        if self._image is not None:
            m.submodules.staged = staged = StagedImage(self._image)
            wiring.connect(m, staged.p, wiring.flipped(self.p))
            # Decided with the memory's look-up, which a commit would have taken over.
            in_image = delayed(m, port.word[-1] & ~port.word[self._image.address_width : -1].any() & ~committing)
            m.d.comb += [
                staged.address.eq(port.word),
                staged.write.eq(port.write & port.word[-1]),
                staged.write_data.eq(port.write_data),
                staged.commit.eq(ordered(Control.COMMIT)),
                committing.eq(staged.committing),
            ]
            writable(layout.parameter_id, parameter_id)
            with m.If(staged.write):
                m.d.sync += parameter_id.eq(0)
            allowed |= in_image & staged.mapped
            read_data = Mux(port.word[-1], delayed(m, staged.read_data), read_data)
        m.d.comb += [port.refused.eq(~allowed | too_soon), port.read_data.eq(read_data)]
        return m
