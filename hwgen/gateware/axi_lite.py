"""An AXI4-Lite subordinate that turns transactions into simple register accesses."""

from amaranth import Module, Mux
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

OKAY, SLVERR = 0, 2


def axi_lite_signature(address_width: int) -> wiring.Signature:
    """From the manager's side."""
    sends = {
        "awaddr": address_width,
        "awprot": 3,
        "awvalid": 1,
        "wdata": 32,
        "wstrb": 4,
        "wvalid": 1,
        "bready": 1,
    }
    sends |= {"araddr": address_width, "arprot": 3, "arvalid": 1, "rready": 1}
    takes = {
        "awready": 1,
        "wready": 1,
        "bresp": 2,
        "bvalid": 1,
        "arready": 1,
        "rdata": 32,
        "rresp": 2,
        "rvalid": 1,
    }
    return wiring.Signature({name: Out(w) for name, w in sends.items()} | {name: In(w) for name, w in takes.items()})


class AxiLitePort(wiring.Component):
    """Every access takes the same four cycles whatever the registers are doing, so the bus cannot hang.

    `word` and `writing` are steady for three cycles. `refused` is sampled in the second. In the third, `write`
    is set for a write that was not refused, or `read_data` is sampled. Writes of less than a word are refused.
    """

    def __init__(self, address_width: int) -> None:
        super().__init__(
            {
                "axi": In(axi_lite_signature(address_width)),
                "word": Out(address_width - 2),
                "writing": Out(1),
                "refused": In(1),
                "write": Out(1),
                "write_data": Out(32),
                "read_data": In(32),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        axi = self.axi
        m.d.comb += self.write_data.eq(axi.wdata)
        m.d.sync += [signal.eq(0) for signal in (axi.awready, axi.wready, axi.arready, self.write)]
        with m.If(axi.bready):
            m.d.sync += axi.bvalid.eq(0)
        with m.If(axi.rready):
            m.d.sync += axi.rvalid.eq(0)

        with m.FSM():
            with m.State("IDLE"):
                # A write's response is still pending here, which gives a waiting read its turn.
                writes = axi.awvalid & axi.wvalid & ~axi.bvalid
                m.d.sync += [self.writing.eq(writes), self.word.eq(Mux(writes, axi.awaddr, axi.araddr)[2:])]
                with m.If(writes | (axi.arvalid & ~axi.rvalid)):
                    m.next = "LOOK_UP"
            with m.State("LOOK_UP"):
                m.next = "DECIDE"
            with m.State("DECIDE"):
                with m.If(self.writing):
                    accepted = ~self.refused & axi.wstrb.all()
                    m.d.sync += [axi.awready.eq(1), axi.wready.eq(1), self.write.eq(accepted)]
                    m.d.sync += axi.bresp.eq(Mux(accepted, OKAY, SLVERR))
                with m.Else():
                    m.d.sync += [axi.arready.eq(1), axi.rresp.eq(Mux(self.refused, SLVERR, OKAY))]
                m.next = "ACCESS"
            with m.State("ACCESS"):
                with m.If(self.writing):
                    m.d.sync += axi.bvalid.eq(1)
                with m.Else():
                    m.d.sync += [axi.rvalid.eq(1), axi.rdata.eq(Mux(axi.rresp == OKAY, self.read_data, 0))]
                m.next = "IDLE"
        return m
