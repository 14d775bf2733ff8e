"""A copy of the parameter image that a host edits at leisure while the core keeps running."""

from amaranth import Module, Mux, Signal
from amaranth.lib import stream, wiring
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import In, Out

from hwgen.core.parameters import Image
from hwgen.gateware.interface import load_layout
from hwgen.gateware.logic import NO_COLLISIONS


class StagedImage(wiring.Component):
    """`commit` copies the whole image into the core through `p`, a word every third cycle.

    A reset does not stop the copy, so the core is never left with half of it. Unless `committing`,
    `read_data` and `mapped` follow `address` by one cycle, and `write` may change a mapped word.
    """

    def __init__(self, image: Image) -> None:
        self._image = image
        super().__init__(
            {
                "address": In(image.address_width),
                "write": In(1),
                "write_data": In(image.data_width),
                "read_data": Out(image.data_width),
                "mapped": Out(1),
                "commit": In(1),
                "committing": Out(1),
                "p": Out(stream.Signature(load_layout(image))),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        image, words = self._image, dict(self._image.words())
        span = range(1 << image.address_width)
        contents = [words.get(k, 0) for k in span]
        m.submodules.ram = ram = Memory(shape=image.data_width, depth=len(span), init=contents, attrs=NO_COLLISIONS)
        # Apart from the RAM, so that it can be LUTs: a block RAM answers too late to decide the bus's response.
        m.submodules.holes = holes = Memory(shape=1, depth=len(span), init=[int(k not in words) for k in span])
        hole = holes.read_port()
        write, read = ram.write_port(), ram.read_port()

        committing, fetched, looked, valid = (
            Signal(name=name, reset_less=True) for name in ("committing", "fetched", "looked", "valid")
        )
        # The extra top bit ends the copy.
        cursor = Signal(image.address_width + 1, reset_less=True)
        word = Signal(image.data_width, reset_less=True)
        m.d.comb += [
            write.addr.eq(self.address),
            write.data.eq(self.write_data),
            write.en.eq(self.write),
            read.addr.eq(Mux(committing, cursor, self.address)),
            hole.addr.eq(read.addr),
            self.read_data.eq(read.data),
            self.mapped.eq(~hole.data),
            self.committing.eq(committing),
            self.p.valid.eq(valid),
            self.p.payload.address.eq(cursor),
            self.p.payload.data.eq(word),
            self.p.payload.commit.eq(cursor[-1]),
        ]
        with m.If(~committing):
            m.d.sync += [committing.eq(self.commit), cursor.eq(0)]
        with m.Elif(~fetched):
            m.d.sync += fetched.eq(1)
        with m.Elif(~looked):
            m.d.sync += [looked.eq(1), word.eq(read.data), valid.eq(~hole.data | cursor[-1])]
        with m.Elif(~valid | self.p.ready):
            m.d.sync += [
                fetched.eq(0),
                looked.eq(0),
                valid.eq(0),
                cursor.eq(cursor + 1),
                committing.eq(~cursor[-1]),
            ]
        return m
