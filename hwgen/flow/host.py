"""The host's end of the UART link: requests, their replies, and retries."""

import contextlib
import errno
import secrets
import time
from collections.abc import Sequence
from typing import Protocol

import serial

from hwgen.core import link
from hwgen.core.errors import InputError, RejectedError, ToolError
from hwgen.core.link import Command, Identity, Status

BAUDS = (1_000_000, 115_200)
"""Those of the built-in profiles."""
ATTEMPTS = 8
_QUIET_SECONDS = 0.1
"""Well above the 16 ms for which a USB serial chip may hold bytes back."""
_MOST_PAGE_BITS = 24


class Line(Protocol):
    """A serial port, real or simulated."""

    name: str
    baud: int

    def send(self, content: bytes) -> None: ...

    def receive(self, seconds: float) -> bytes:
        """Some bytes, or none if the line stays quiet for so long."""

    def clock(self) -> float:
        """Seconds, as time passes for the board."""

    def close(self) -> None: ...


class NoAnswer(RejectedError):
    """Nothing on the line speaks the protocol."""


class SerialLine:
    def __init__(self, name: str, baud: int) -> None:
        self.name, self.baud = name, baud
        try:
            self._port = serial.Serial(name, baud, exclusive=True, write_timeout=5)
        except (OSError, ValueError) as error:
            code = getattr(error, "errno", None)
            if code == errno.EACCES:
                remedy = "Join the group that owns it, usually with `sudo usermod -aG dialout $USER`, and log in again."
                raise ToolError(f"You have no permission to open {name}", remedy) from None
            if code in (errno.EAGAIN, errno.EBUSY):
                raise RejectedError(f"Another program is using {name}", "Close that one first.") from None
            if code == errno.ENOENT:
                raise RejectedError(f"There is no port {name}", "Plug the board in, or use --port virtual.") from None
            raise InputError(f"{name} is not a serial port for {baud} baud", "Name one such as /dev/ttyUSB1.") from None
        with contextlib.suppress(ValueError, NotImplementedError, AttributeError):  # Not every driver has it.
            self._port.set_low_latency_mode(True)

    def _lost(self) -> RejectedError:
        return RejectedError(f"The port {self.name} has gone away", "Check the cable and the board's power.")

    def send(self, content: bytes) -> None:
        try:
            self._port.write(content)
        except OSError:
            raise self._lost() from None

    def receive(self, seconds: float) -> bytes:
        try:
            if self._port.timeout != seconds:
                self._port.timeout = seconds
            return bytes(self._port.read(max(self._port.in_waiting, 1)))
        except OSError:
            raise self._lost() from None

    def clock(self) -> float:
        return time.monotonic()

    def close(self) -> None:
        self._port.close()


class Channel:
    """Identifies the board first, which also puts both ends' sequence numbers in step."""

    def __init__(self, line: Line, attempts: int = ATTEMPTS) -> None:
        self.line, self.retries, self.status = line, 0, Status(0)
        self.busy_seconds = 0.0
        """How long answered requests and their replies have taken on the wire. So much has passed for the board."""
        self._sequence, self._pending, self._reply_seconds = secrets.randbelow(link.SEQUENCES), b"", 0.0
        self.identify(self.request(Command.IDENTIFY, attempts=attempts))
        self.capacity = (1 << self.identity.page_bits) - link.OVERHEAD
        self._reply_seconds = 20 * self.capacity / line.baud

    def identify(self, reply: bytes) -> None:
        """Take the board's identity from a reply that has it."""
        self.identity, where = Identity.unpack(reply), f"The board on {self.line.name}"
        if self.identity.version != link.VERSION:
            cause = f"{where} speaks version {self.identity.version} of the link, not {link.VERSION}"
            raise NoAnswer(cause, "Flash it again with this hwgen.")
        if not link.IDENTITY_BITS < self.identity.page_bits <= _MOST_PAGE_BITS:
            raise NoAnswer(f"{where} gives an identity that makes no sense", "Flash it again.")

    def next_header(self, command: Command) -> int:
        """The board takes a request with the last one's sequence number for a retry, so all senders count here."""
        self._sequence = (self._sequence + 1) % link.SEQUENCES
        return self._sequence << link.COMMAND_BITS | command

    def request(self, command: Command, payload: bytes = b"", work: float = 0, attempts: int = ATTEMPTS) -> bytes:
        """The reply's payload. `work` is the most seconds that the board may need to compute it."""
        header = self.next_header(command)
        frame = link.frame(bytes([header]) + payload)
        for attempt in range(attempts):
            self.line.send(frame)
            patience = (_QUIET_SECONDS + work + 10 * len(frame) / self.line.baud) * 1.5**attempt
            if (reply := self._await(header, patience)) is not None:
                self.busy_seconds += 10 * (len(frame) + len(reply)) / self.line.baud
                return self._accept(command, Status(reply[0]), reply[1:])
            self.retries += 1
        raise NoAnswer(f"The board on {self.line.name} does not answer", "Check the port, and run `hwgen flash` first.")

    def _await(self, header: int, patience: float) -> bytes | None:
        """Damaged frames and replies to earlier requests are passed over. So is a line that never stops talking."""
        deadline = self.line.clock() + 4 * patience + self._reply_seconds
        while self.line.clock() < deadline and (arrived := self.line.receive(patience)):
            *bodies, self._pending = (self._pending + arrived).split(bytes([link.FLAG]))
            for content in map(link.unframe, filter(None, bodies)):
                if content and len(content) >= 2 and content[0] == header:
                    return content[1:]
        self._pending = b""
        return None

    def _accept(self, command: Command, status: Status, payload: bytes) -> bytes:
        self.status, where = status, f"The board on {self.line.name}"
        if status & Status.RESTARTED:
            raise RejectedError(f"{where} has restarted, and lost its state", "Check its power, and run again.")
        if not status & Status.REFUSED:
            return payload
        if status & Status.LOADING:
            raise RejectedError(f"{where} holds only part of a design", "Load it again with `hwgen flash`.")
        remedy = "Disarm it first." if status & Status.ARMED else "Flash it again."
        raise RejectedError(f"{where} refused the command {command.name}", remedy)


def open_channel(port: str, bauds: Sequence[int] = BAUDS, rounds: int = 3) -> Channel:
    """Try each rate in turn, with more patience in every round."""
    attempts = [(baud, 1 + 2 * k) for k in range(rounds) for baud in bauds]
    for baud, count in attempts:
        line = SerialLine(port, baud)
        try:
            return Channel(line, count)
        except BaseException as error:
            line.close()
            if not isinstance(error, NoAnswer) or (baud, count) == attempts[-1]:
                raise
    raise AssertionError
