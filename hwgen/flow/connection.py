"""A board as a runner."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import Self

from hwgen.core.beats import Beat
from hwgen.core.design import Design, Rows
from hwgen.core.errors import InputError, RejectedError
from hwgen.core.link import NO_PINS, Command, Identity, Mirror, Status
from hwgen.core.ports import check_count, check_raw
from hwgen.core.runner import Policy, Runner
from hwgen.flow.host import Channel
from hwgen.pins.plan import Plan
from hwgen.pins.telemetry import Exchange, Order, Telemetry

_SLOWEST_HERTZ = 4e6
_SETTLE_MARGIN = 1.0


class Connection(Runner):
    """Drives a board that holds a core of the design's shape. `plan` is the pin map that it was built with, if any.

    Leaving a `with` block disarms a board that this connection armed, and closes what it has taken over from `owned`.
    """

    def __init__(
        self, channel: Channel, design: Design, plan: Plan | None = None, owned: ExitStack | None = None
    ) -> None:
        self._channel, self.design, self._plan = channel, design, plan
        self._inputs, self._outputs = design.input_format, design.output_format
        self._step_seconds = max(core.interval for core in design.architectures()) / _SLOWEST_HERTZ
        self._exchange, self._armed_here = Exchange(plan) if plan else None, False
        where, found = f"The board on {channel.line.name}", channel.identity
        if found.shape_id != design.shape_id:
            cause = f"{where} holds a core of shape {found.shape_id}, and the design has shape {design.shape_id}"
            raise RejectedError(cause, "Put this design on it with `hwgen flash`.")
        if plan and found.pins_id != plan.pin_map.identity(design):
            raise RejectedError(f"{where} was not built with this pin map", "Run `hwgen flash` with --pins.")
        self._owned = owned.pop_all() if owned else ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        with self._owned:
            if self._armed_here:
                with suppress(RejectedError):  # A board that cannot be reached disarms by its own timeout.
                    self.disarm()

    @property
    def channel(self) -> Channel:
        return self._channel

    @property
    def identity(self) -> Identity:
        return self._channel.identity

    @property
    def retries(self) -> int:
        """The requests that had to be sent again."""
        return self._channel.retries

    def holds(self, design: Design) -> bool:
        """Ask the board whether these are its parameters, whole."""
        self._channel.identify(self._channel.request(Command.IDENTIFY))
        return self.identity.parameter_id == design.parameter_id and not self._channel.status & Status.LOADING

    def policy(self) -> Policy:
        """The board in the user's units."""
        return self.design.policy(self)

    def reset(self) -> None:
        self._channel.request(Command.RESET)

    def step(self, inputs: Sequence[int]) -> list[int]:
        return self.batch([inputs])[0]

    def batch(self, rows: Sequence[Sequence[int]]) -> Rows:
        """As many steps to a frame as fit."""
        for row in rows:
            check_raw(row, self._inputs.values)
        sent, got, beats = self._inputs.width // 8, self._outputs.width // 8, self._outputs.beats
        room, answers = self._channel.capacity // max(sent * self._inputs.beats, got * beats), []
        for first in range(0, len(rows), room):
            chunk = rows[first : first + room]
            payload = b"".join(beat.data.to_bytes(sent, "little") for row in chunk for beat in self._inputs.pack(row))
            reply = self._channel.request(Command.STEP, payload, len(chunk) * self._step_seconds)
            if len(reply) != len(chunk) * got * beats:
                raise RejectedError("The board's answer has the wrong length", "Flash it again.")
            words = [Beat(int.from_bytes(reply[k : k + got], "little"), True) for k in range(0, len(reply), got)]
            answers += [self._outputs.unpack(words[k : k + beats]) for k in range(0, len(words), beats)]
        return answers

    def _mirror(self, design: Design) -> Mirror:
        if not self.identity.programmable or (image := design.image()) is None:
            raise InputError("This board's core cannot load parameters", "Flash it with a programmable --arch.")
        return Mirror(image, self.identity.page_bits)

    def load(self, design: Design, read_back: bool = True) -> None:
        """The board runs nothing from the first byte until all have arrived, and have read back the same."""
        self.design.require_same_shape(design)
        ports = {"inputs", "outputs"}
        if self.identity.pins_id != NO_PINS and design.model_dump(include=ports) != self.design.model_dump(
            include=ports
        ):
            raise InputError("The board's pins are scaled for other ports than this design's", "Run `hwgen flash`.")
        mirror = self._mirror(design)
        room = (self._channel.capacity - mirror.address_bytes) >> mirror.word_bits << mirror.word_bits
        for first in range(0, len(mirror.content), room):
            address = first.to_bytes(mirror.address_bytes, "big")
            self._channel.request(Command.WRITE, address + mirror.content[first : first + room])
        if read_back and self._read(mirror) != mirror.content:
            raise RejectedError("The parameters read back differently", "Program the board again, with --force.")
        self._channel.identify(self._channel.request(Command.COMMIT, bytes.fromhex(design.parameter_id)))
        self.design = design

    def _read(self, mirror: Mirror) -> bytes:
        addresses = (
            first.to_bytes(mirror.address_bytes, "big")
            for first in range(0, len(mirror.content), 1 << mirror.chunk_bits)
        )
        return b"".join(self._channel.request(Command.READ, address) for address in addresses)[: len(mirror.content)]

    def read_parameters(self) -> dict[int, int]:
        """The board's word at each address of `design.image().words()`."""
        mirror, image = self._mirror(self.design), self.design.image()
        assert image is not None
        content, size = self._read(mirror), 1 << mirror.word_bits
        return {k: int.from_bytes(content[k * size : (k + 1) * size], "little") for k, _ in image.words()}

    def _order(self, order: Order, values: Sequence[float] = ()) -> Telemetry:
        if self._exchange is None:
            raise InputError("Arming and telemetry need the board's pin map", "Connect with `pins`.")
        feeds = self._exchange.host_feeds if order & Order.FEED else []
        check_count(values, len(feeds))
        codes = [feed.port.encode(value) for feed, value in zip(feeds, values, strict=True)]
        reply = self._channel.request(Command.EXCHANGE, self._exchange.request(order, codes), self._step_seconds)
        return self._exchange.reply(reply, bool(self._channel.status & Status.ARMED))

    def telemetry(self) -> Telemetry:
        """Only looks: it does not keep a board armed."""
        return self._order(Order.NONE)

    def feed(self, values: Sequence[float] = ()) -> Telemetry:
        """Give the inputs that come from the host, in the design's units. Call it within every `link_timeout`."""
        return self._order(Order.FEED, values)

    def arm(self, values: Sequence[float] = ()) -> None:
        """Wait for the sensors, and start the motors. Raises `RejectedError` if the board will not run."""
        state = self.feed(values)
        assert self._plan and self._exchange
        expired = self._timer(4 + max((bus.settle_periods for bus in self._plan.buses), default=0))
        while set(state.problems) & set(self._exchange.silences) and not expired():
            state = self.feed(values)
        self.disarm()  # A board that was armed by its pin would not watch this host.
        self._armed_here = True
        expired = self._timer(4)
        self._order(Order.ARM | Order.FEED, values)
        while not ((state := self.feed(values)).armed and state.steps):
            if expired() or state.stopped_by:
                reasons = "; ".join(state.stopped_by) or "its arming switch is off"
                raise RejectedError(f"The board did not arm: {reasons}", "Put that right, and arm it again.")

    def _timer(self, periods: int) -> Callable[[], bool]:
        """Tells when so many control periods have surely passed, also for a virtual board that lags behind us."""
        assert self._plan
        channel, seconds = self._channel, periods / self._plan.pin_map.rate
        deadline = channel.line.clock() + seconds + _SETTLE_MARGIN
        busy_until = channel.busy_seconds + seconds
        return lambda: channel.line.clock() > deadline and channel.busy_seconds > busy_until

    def disarm(self) -> Telemetry:
        self._armed_here = False
        return self._order(Order.DISARM)
