"""A UART: 8 data bits, no parity, one stop bit, `divisor` clock cycles a bit."""

from amaranth import Cat, Module, Signal
from amaranth.lib import cdc, stream, wiring
from amaranth.lib.wiring import In, Out


class Receiver(wiring.Component):
    """`valid` pulses for each byte with a good stop bit. `data` holds until the next byte's first bit."""

    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"rx": In(1, init=1), "data": Out(8), "valid": Out(1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        line, timer, left = Signal(init=1), Signal(range(self._divisor)), Signal(range(11))
        m.submodules.synchronizer = cdc.FFSynchronizer(self.rx, line, init=1)
        m.d.sync += [timer.eq(timer - 1), self.valid.eq(0)]
        with m.If(left == 0):
            m.d.sync += timer.eq(self._divisor // 2 - 1)
            with m.If(~line):
                m.d.sync += left.eq(10)
        with m.Elif(timer == 0):
            m.d.sync += [timer.eq(self._divisor - 1), left.eq(left - 1)]
            with m.If(left == 10):
                with m.If(line):  # A glitch, not a start bit.
                    m.d.sync += left.eq(0)
            with m.Elif(left == 1):
                m.d.sync += self.valid.eq(line)
            with m.Else():
                m.d.sync += self.data.eq(Cat(self.data[1:], line))
        return m


class Transmitter(wiring.Component):
    def __init__(self, divisor: int) -> None:
        self._divisor = divisor
        super().__init__({"i": In(stream.Signature(8)), "tx": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        bits, timer, left = Signal(8), Signal(range(self._divisor)), Signal(range(11))
        m.d.comb += self.i.ready.eq(left == 0)
        m.d.sync += timer.eq(timer - 1)
        with m.If(self.i.ready):
            m.d.sync += timer.eq(self._divisor - 1)
            with m.If(self.i.valid):
                m.d.sync += [self.tx.eq(0), bits.eq(self.i.payload), left.eq(10)]
        with m.Elif(timer == 0):
            m.d.sync += [Cat(self.tx, bits).eq(Cat(bits, 1)), timer.eq(self._divisor - 1), left.eq(left - 1)]
        return m
