"""The exported top level under cocotbext-axi, with every channel stalling at random."""

import logging
from itertools import count

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiResp, AxiStreamBus, AxiStreamSink, AxiStreamSource

from hwgen.aen.design import NetworkDesign
from hwgen.core.beats import Beat
from hwgen.core.bus_map import BusMap, Control, Status
from hwgen.gateware.ip import IpCore
from rtl_tests.support import bench, code, sample_network

WIDTHS = (4, 16)
BREAKS = {"gateware.axi_lite.SLVERR": 0, "gateware.arbiter.Mux": lambda _, bus, stream: stream}


def make(bits):
    design = NetworkDesign.of(sample_network(bits))
    return IpCore(design, design.architecture(), bus=True)


class System:
    def __init__(self, bits, rng):
        dut, prefix = cocotb.top, f"w{bits}__"
        self.clock, self.resetn, self.bits, self.rng = dut[prefix + "aclk"], dut[prefix + "aresetn"], bits, rng
        self.design = NetworkDesign.of(sample_network(bits))
        self.map = BusMap(self.design)
        logging.getLogger("cocotb.top").setLevel(logging.ERROR)
        Clock(self.clock, 10, "ns").start()
        common = self.clock, self.resetn, False
        self.bus = AxiLiteMaster(AxiLiteBus.from_prefix(dut, prefix + "s_axi"), *common)
        self.source = AxiStreamSource(AxiStreamBus.from_prefix(dut, prefix + "s_axis"), *common)
        self.sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, prefix + "m_axis"), *common)
        writes, reads = self.bus.write_if, self.bus.read_if
        channels = writes.aw_channel, writes.w_channel, writes.b_channel, reads.ar_channel, reads.r_channel
        for channel in (*channels, self.source, self.sink):
            channel.set_pause_generator(rng.random() < 0.4 for _ in count())

    async def reset(self):
        self.resetn.value = 0
        await ClockCycles(self.clock, 2)
        self.resetn.value = 1
        await ClockCycles(self.clock, 1)

    async def write(self, address, value, words=1, expect=AxiResp.OKAY):
        assert (await self.bus.write(address, int(value).to_bytes(4 * words, "little"))).resp == expect

    async def read(self, address, words=1, expect=AxiResp.OKAY):
        answer = await self.bus.read(address, 4 * words)
        assert answer.resp == expect
        return int.from_bytes(answer.data, "little")

    async def await_status(self, flag, wanted):
        for _ in range(300):
            if bool(await self.read(self.map.status.address) & flag) == wanted:
                return
        raise AssertionError(f"{flag!r} never became {wanted}")

    async def stage(self, design):
        for address, value in design.image().words():
            await self.write(self.map.parameter(address), value)

    async def commit(self):
        await self.write(self.map.control.address, Control.COMMIT)
        await self.await_status(Status.COMMITTING, False)

    def row(self):
        return [code(self.rng, self.bits) for _ in self.design.inputs]

    async def send(self, row):
        beats = self.design.input_format
        await self.source.send(beats.pack(row)[0].data.to_bytes(beats.width // 8, "little"))

    async def receive(self):
        return self.design.output_format.unpack([Beat(int.from_bytes((await self.sink.recv()).tdata, "little"), True)])

    async def step_over_bus(self, row):
        await self.write(self.map.input.address, self.design.input_format.pack(row)[0].data, self.map.input.words)
        await self.write(self.map.control.address, Control.START | Control.LAST)
        await self.await_status(Status.DONE, True)
        beat = await self.read(self.map.output.address, self.map.output.words)
        await self.write(self.map.control.address, Control.TAKE)
        return self.design.output_format.unpack([Beat(beat, True)])

    async def follow(self, model, steps):
        for _ in range(steps):
            row = self.row()
            if self.rng.random() < 0.5:
                assert await self.step_over_bus(row) == model.step(row)
            else:
                await self.send(row)
                assert await self.receive() == model.step(row)


@bench
async def identifies_itself_reads_back_and_steps_from_either_side(pins, bits, rng):
    s = System(bits, rng)
    await s.reset()
    assert await s.read(s.map.shape_id.address, 2) == int(s.design.shape_id, 16)
    assert await s.read(s.map.parameter_id.address, 2) == int(s.design.parameter_id, 16)
    for address, value in s.design.image().words():
        assert await s.read(s.map.parameter(address)) == value
    await s.follow(s.design.model(), 30)


@bench
async def unmapped_and_unsuitable_accesses_get_an_error_and_change_nothing(pins, bits, rng):
    s = System(bits, rng)
    await s.reset()
    mapped = {a for block in s.map.blocks for a in block.addresses} | {
        s.map.parameter(a) for a, _ in s.design.image().words()
    }
    unmapped = [address for address in range(0, 1 << s.map.address_width, 4) if address not in mapped]
    reader = cocotb.start_soon(s.bus.read(s.map.shape_id.address, 8))
    for address in {*rng.sample(unmapped, 60), *(a for a in unmapped if a - 4 in mapped)}:
        await s.write(address, 0xFFFF_FFFF, expect=AxiResp.SLVERR)
        assert await s.read(address, expect=AxiResp.SLVERR) == 0
    assert (await reader).data == int(s.design.shape_id, 16).to_bytes(8, "little")
    await s.write(s.map.status.address, 0, expect=AxiResp.SLVERR)
    assert (await s.bus.write(s.map.parameter(0), b"\x01")).resp == AxiResp.SLVERR
    await s.commit()
    await s.follow(s.design.model(), 10)


@bench
async def parameters_change_only_between_steps_and_a_stalled_stream_cannot_hang_the_bus(pins, bits, rng):
    s, new = System(bits, rng), NetworkDesign.of(sample_network(bits, 5))
    await s.reset()
    await s.stage(new)
    assert await s.read(s.map.parameter_id.address, 2) == 0
    await s.follow(old := s.design.model(), 8)

    s.sink.clear_pause_generator()
    s.sink.pause = True
    await s.send(row := s.row())
    await s.source.wait()
    await s.write(s.map.control.address, Control.COMMIT)
    await ClockCycles(s.clock, 1000)
    assert await s.read(s.map.status.address) & Status.COMMITTING
    await s.write(s.map.parameter(0), 0, expect=AxiResp.SLVERR)
    s.sink.pause = False
    assert await s.receive() == old.step(row)

    await ClockCycles(s.clock, 40)
    await s.reset()  # In the middle of the copy.
    await s.await_status(Status.COMMITTING, False)
    await s.follow(new.model(), 15)
