"""A plain UART bridge that makes a whole core, parameters included, reachable from two pins."""

from enum import IntEnum

from amaranth import Cat, Module, ResetInserter, Signal
from amaranth.lib import wiring
from amaranth.lib.wiring import In, Out

from hwgen.core.design import Architecture, Design
from hwgen.gateware.beats import PackedCore
from hwgen.gateware.uart import Receiver, Transmitter

TIMEOUT_BITS = 2048
"""A command that pauses for this many bit times is dropped."""


class Command(IntEnum):
    """The first byte of a command. Its arguments follow in whole bytes, lowest first."""

    STEP = 1
    """One input beat, which ends the step's inputs."""
    BEAT = 2
    """One input beat of a frame that goes on."""
    WRITE = 3
    """A parameter's address, then its value."""
    COMMIT = 4
    RESET = 5


class UartBridge(wiring.Component):
    """Sends each output beat as it comes. There is no buffer: await a step's outputs before the next command."""

    def __init__(self, design: Design, architecture: Architecture, divisor: int) -> None:
        self._design, self._architecture, self._divisor = design, architecture, divisor
        super().__init__({"rx": In(1, init=1), "tx": Out(1, init=1)})

    def elaborate(self, platform: object) -> Module:
        m = Module()
        design, reset = self._design, Signal()
        image = design.image() if self._architecture.programmable else None
        core = PackedCore(design, self._architecture)
        m.submodules.core = ResetInserter(reset)(core)
        m.submodules.receiver = receiver = Receiver(self._divisor)
        m.submodules.transmitter = transmitter = Transmitter(self._divisor)
        m.d.comb += [receiver.rx.eq(self.rx), self.tx.eq(transmitter.tx)]

        lengths = dict.fromkeys((Command.STEP, Command.BEAT), design.input_format.width // 8)
        if image is not None:
            address_bytes = -(-image.address_width // 8)
            lengths[Command.WRITE] = address_bytes + -(-image.data_width // 8)
        arguments = Signal(8 * max(lengths.values()), reset_less=True)
        command, left = Signal(range(max(Command) + 1)), Signal(range(max(lengths.values()) + 1))
        complete, silence = Signal(), Signal((TIMEOUT_BITS * self._divisor).bit_length())
        m.d.sync += [complete.eq(0), silence.eq(silence + 1)]
        with m.If(receiver.valid):
            m.d.sync += silence.eq(0)
            with m.If(left != 0):
                m.d.sync += [
                    arguments.eq(Cat(arguments[8:], receiver.data)),
                    left.eq(left - 1),
                    complete.eq(left == 1),
                ]
            with m.Elif(receiver.data <= max(Command)):
                m.d.sync += [command.eq(receiver.data), complete.eq(receiver.data >= Command.COMMIT)]
                for code, length in lengths.items():
                    with m.If(receiver.data == code):
                        m.d.sync += left.eq(length)
        with m.Elif(silence == TIMEOUT_BITS * self._divisor):
            m.d.sync += left.eq(0)

        def offer(port: wiring.PureInterface, *codes: Command) -> None:
            m.d.sync += port.valid.eq((port.valid & ~port.ready & ~reset) | (complete & command.matches(*codes)))

        offer(core.i, Command.STEP, Command.BEAT)
        m.d.sync += reset.eq(complete & (command == Command.RESET))
        m.d.comb += core.i.payload.data.eq(arguments[-design.input_format.width :])
        m.d.comb += core.i.payload.last.eq(command == Command.STEP)
        if image is not None:
            offer(core.p, Command.WRITE, Command.COMMIT)
            word = arguments[-8 * lengths[Command.WRITE] :]
            m.d.comb += [
                core.p.payload.address.eq(word),
                core.p.payload.data.eq(word[8 * address_bytes :]),
                core.p.payload.commit.eq(command == Command.COMMIT),
            ]

        count = design.output_format.width // 8
        sent = Signal(range(count))
        m.d.comb += [
            transmitter.i.payload.eq(core.o.payload.data.word_select(sent, 8)),
            transmitter.i.valid.eq(core.o.valid),
            core.o.ready.eq(transmitter.i.ready & (sent == count - 1)),
        ]
        with m.If(reset | (core.o.valid & core.o.ready)):
            m.d.sync += sent.eq(0)
        with m.Elif(transmitter.i.valid & transmitter.i.ready):
            m.d.sync += sent.eq(sent + 1)
        return m
