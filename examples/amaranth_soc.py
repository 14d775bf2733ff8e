"""An evolved controller inside your own Amaranth design.

    python examples/amaranth_soc.py build/pendulum.json

A timer samples the sensors at a fixed rate, and the controller's two actuators drive a motor's PWM and direction.
"""

import sys

from amaranth import Module, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out
from amaranth.sim import Simulator

import hwgen

PERIOD = 512


class Robot(wiring.Component):
    def __init__(self, design):
        self.controller = design.component()  # Or .component("folded", lanes=2), or .component("frozen").
        super().__init__({"sensors": In(self.controller.i.payload.shape()), "pwm": Out(1), "forward": Out(1)})

    def elaborate(self, platform):
        m = Module()
        m.submodules.controller = controller = self.controller
        timer, duty = Signal(range(PERIOD)), Signal(7)
        m.d.sync += timer.eq(timer + 1)

        with m.If(timer == 0):
            m.d.sync += [controller.i.payload.eq(self.sensors), controller.i.valid.eq(1)]
        with m.Elif(controller.i.ready):
            m.d.sync += controller.i.valid.eq(0)

        m.d.comb += controller.o.ready.eq(1)
        with m.If(controller.o.valid):
            drive = controller.o.payload.a0 - controller.o.payload.a1
            m.d.sync += [duty.eq(abs(drive)), self.forward.eq(drive > 0)]
        m.d.comb += self.pwm.eq(timer[:7] < duty)
        return m


def main(path):
    design = hwgen.load(path)
    robot, sensors = Robot(design), [0, 0, 76, 0, 6, 6, 0, 0, 0, 0]

    async def watch(context):
        context.set(robot.sensors, {port.name: value for port, value in zip(design.inputs, sensors, strict=True)})
        await context.tick().repeat(PERIOD - 128)
        high = sum([(await context.tick().sample(robot.pwm))[-1] for _ in range(128)])
        a0, a1 = design.model().step(sensors)
        print(f"The motor is driven at {high}/128. The model asks for {abs(a0 - a1)}/128.")

    simulator = Simulator(robot)
    simulator.add_clock(1e-8)
    simulator.add_testbench(watch)
    simulator.run()


if __name__ == "__main__":
    main(sys.argv[1])
