"""The cocotb test inside the simulator. It runs the driver's methods as the parent process asks for them."""

import os
from multiprocessing.connection import Connection
from typing import Any

import cocotb
from cocotb.clock import Clock
from cocotb.simtime import get_sim_time
from cocotb.triggers import FallingEdge, First, Timer

from hwgen.flow.sim.driver import Driver, ProtocolFault

PERIOD_PS = 10_000


@cocotb.test()
async def serve(dut: Any) -> None:
    dut.drive.value = 0
    Clock(dut.clk, PERIOD_PS, "ps", impl="gpi").start(start_high=False)
    falling = FallingEdge(dut.clk)
    await Timer(1, "ps")

    async def clock(drive: int, limit: int) -> tuple[int, int]:
        dut.drive.value = drive
        began = get_sim_time("ps")
        if limit > 1:
            await First(dut.sense.value_change, Timer(limit * PERIOD_PS - PERIOD_PS // 4, "ps"))
        await falling
        return int(dut.sense.value), round((get_sim_time("ps") - began) / PERIOD_PS)

    with Connection(int(os.environ["HWGEN_BENCH_FD"])) as parent:
        driver = Driver(clock, *parent.recv())
        while request := parent.recv():
            method, arguments = request
            try:
                parent.send(await getattr(driver, method)(*arguments))
            except ProtocolFault as fault:
                parent.send(fault)
