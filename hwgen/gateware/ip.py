"""The top level of exported Verilog: a design behind AXI4-Stream and, if wanted, AXI4-Lite."""

from amaranth import ClockDomain, Module, ResetInserter
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.core.bus_map import BusMap
from hwgen.core.design import Architecture, Design
from hwgen.gateware.arbiter import Arbiter
from hwgen.gateware.axi_lite import axi_lite_signature
from hwgen.gateware.beats import PackedCore
from hwgen.gateware.bus_registers import BusRegisters


def ip_signature(design: Design, bus: bool) -> wiring.Signature:
    """Flat ports, under the names that FPGA tools recognise as AXI interfaces."""
    members = {"aclk": In(1), "aresetn": In(1)}
    for prefix, flow, beats in (("s_axis", In, design.input_format), ("m_axis", Out, design.output_format)):
        members |= {
            f"{prefix}_tdata": flow(beats.width),
            f"{prefix}_tvalid": flow(1),
            f"{prefix}_tready": flow(1).flip(),
        }
        if design.framed:
            members[f"{prefix}_tlast"] = flow(1)
    if bus:
        members |= {f"s_axi_{k}": v.flip() for k, v in axi_lite_signature(BusMap(design).address_width).members.items()}
    return wiring.Signature(members)


class IpCore(wiring.Component):
    """`aresetn` is synchronous. It clears the run state and keeps the parameters."""

    def __init__(self, design: Design, architecture: Architecture, bus: bool) -> None:
        self._design, self._architecture, self._bus = design, architecture, bus
        super().__init__(ip_signature(design, bus))

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.domains.sync = domain = ClockDomain(local=True)
        m.d.comb += [domain.clk.eq(self.aclk), domain.rst.eq(~self.aresetn)]
        core = PackedCore(self._design, self._architecture)
        if self._bus:
            i, o = self._share(m, core)
        else:
            m.submodules.core = core
            i, o = core.i, core.o
        m.d.comb += [
            i.payload.data.eq(self.s_axis_tdata),
            i.valid.eq(self.s_axis_tvalid),
            self.s_axis_tready.eq(i.ready),
            self.m_axis_tdata.eq(o.payload.data),
            self.m_axis_tvalid.eq(o.valid),
            o.ready.eq(self.m_axis_tready),
        ]
        if self._design.framed:
            m.d.comb += [i.payload.last.eq(self.s_axis_tlast), self.m_axis_tlast.eq(o.payload.last)]
        return m

    def _share(self, m: Module, core: PackedCore) -> tuple[wiring.PureInterface, wiring.PureInterface]:
        m.submodules.bus = registers = BusRegisters(self._design, self._architecture.programmable)
        arbiter = Arbiter(self._design, self._architecture)
        m.submodules.arbiter = ResetInserter(arbiter.cleared)(arbiter)
        m.submodules.core = ResetInserter(arbiter.cleared)(core)
        for name in registers.axi.signature.members:
            inner, outer = getattr(registers.axi, name), getattr(self, f"s_axi_{name}")
            m.d.comb += inner.eq(outer) if self.signature.members[f"s_axi_{name}"].flow == In else outer.eq(inner)
        wiring.connect(m, registers.i, arbiter.bus_i)
        wiring.connect(m, arbiter.bus_o, registers.o)
        wiring.connect(m, arbiter.core_i, core.i)
        wiring.connect(m, core.o, arbiter.core_o)
        if "p" in core.signature.members:
            wiring.connect(m, registers.p, core.p)
        m.d.comb += [arbiter.clear.eq(registers.clear), registers.cleared.eq(arbiter.cleared)]
        return arbiter.stream_i, arbiter.stream_o
