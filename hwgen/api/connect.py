"""`connect`: the host driver, on a real port or on a virtual board."""

from contextlib import ExitStack
from typing import TYPE_CHECKING

from hwgen.api.kinds import resolve
from hwgen.api.target import Target, find_target
from hwgen.core.design import Design
from hwgen.core.errors import RejectedError, require_range
from hwgen.core.files import PathLike
from hwgen.core.progress import SILENT, Progress
from hwgen.flow.connection import Connection
from hwgen.flow.host import BAUDS, open_channel

if TYPE_CHECKING:
    from hwgen.flow.virtual import VirtualBoard

VIRTUAL = "virtual"


def virtual_board(
    design: Design | PathLike,
    *,
    pins: PathLike | None = None,
    arch: str | None = None,
    lanes: int | None = None,
    progress: Progress = SILENT,
) -> "VirtualBoard":  # noqa: UP037 Quoted, so that inspect.signature works before the class is imported.
    """Start a simulated board that holds the design. Its `port` is a serial port until it is closed."""
    from hwgen.flow.virtual import VirtualBoard

    return VirtualBoard(find_target(resolve(design)[0], None, pins, arch, lanes).unbuilt(), progress)


def connect(
    design: Design | PathLike,
    port: str,
    *,
    pins: PathLike | None = None,
    baud: int | None = None,
    progress: Progress = SILENT,
) -> Connection:
    """Open a board that holds this design. The port `virtual` starts one, which lasts as long as the connection."""
    target = find_target(resolve(design)[0], None, pins)
    connection = open_target(target, port, baud, progress)
    with ExitStack() as undo:
        undo.push(connection)
        if not connection.holds(target.design):
            cause = f"The board on {port} does not hold this design's parameters"
            raise RejectedError(cause, f"Load them with `hwgen flash DESIGN --port {port}`.")
        undo.pop_all()
    return connection


def open_target(target: Target, port: str, baud: int | None, progress: Progress) -> Connection:
    """A board with a core of the right shape, whatever its parameters."""
    if baud is not None:
        require_range("baud", baud, 1200, 12_000_000)
    with ExitStack() as stack:
        if port == VIRTUAL:
            from hwgen.flow.virtual import VirtualBoard

            port = stack.enter_context(VirtualBoard(target.unbuilt(), progress)).port
        channel = open_channel(port, [baud] if baud else [target.board.baud] if target.board else BAUDS)
        stack.callback(channel.line.close)
        return Connection(channel, target.design, target.plan, stack)
