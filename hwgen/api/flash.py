"""`flash`: a design onto a board."""

import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from hwgen.api.connect import VIRTUAL, open_target
from hwgen.api.kinds import resolve
from hwgen.api.options import origins_of
from hwgen.api.target import Target, find_target
from hwgen.core.design import Design
from hwgen.core.errors import InputError, RejectedError, ToolError
from hwgen.core.files import BUILD, PathLike, as_path
from hwgen.core.link import NO_PINS, Command, Identity
from hwgen.core.outputs import Outputs
from hwgen.core.progress import SILENT, Progress
from hwgen.flow import programmer
from hwgen.flow.connection import Connection
from hwgen.flow.host import BAUDS, Channel, NoAnswer, open_channel
from hwgen.pins.telemetry import Order

REAPPEAR_SECONDS = 5.0
"""A programmer takes the USB chip from its serial driver, and a board may first have to boot from its flash."""


@dataclass(frozen=True)
class Flashed:
    """Unless it was a dry run, the board has answered with these IDs."""

    action: str
    """`programmed`, `loaded` for the parameters alone, `unchanged`, `simulated` or `dry-run`."""
    port: str | None
    shape_id: str
    parameter_id: str
    persistent: bool = False
    bitstream: Path | None = None
    commands: tuple[str, ...] = ()
    seconds: float = 0.0


def flash(
    design: Design | PathLike,
    board: PathLike | None = None,
    output: PathLike = BUILD,
    *,
    port: str | None = None,
    pins: PathLike | None = None,
    arch: str | None = None,
    lanes: int | None = None,
    persist: bool = False,
    force: bool = False,
    dry_run: bool = False,
    overwrite: bool = False,
    confirm: Callable[[str], bool] | None = None,
    progress: Progress = SILENT,
) -> Flashed:
    """Put a design into a board's volatile memory or, with `persist`, into its flash chip.

    A core of the same shape and pin map only gets the parameters, unless `persist` or `force` is set. A board that
    has no other way has its flash chip overwritten only with `persist`, or if `confirm` answers yes.
    """
    began = time.perf_counter()
    given, (design, name) = design, resolve(design)
    files = Outputs(origins_of(design, given), [given, board, pins], overwrite)
    target = find_target(design, board, pins, arch, lanes)
    result = Flashed("dry-run", port, design.shape_id, design.parameter_id)

    def finish(**changes: object) -> Flashed:
        return replace(result, seconds=round(time.perf_counter() - began, 3), **changes)  # type: ignore[arg-type]

    if port == VIRTUAL:
        if not dry_run:
            with open_target(target, port, None, progress) as connection:
                _require_held(connection, design)
        return finish(action="dry-run" if dry_run else "simulated")

    usb, crowded = programmer.choose(target.profile, port) if target.board or not port else (None, False)
    port = port or (usb.port if usb else None)
    if port and not dry_run and (action := _reuse(target, port, not persist and not force)):
        return finish(action=action, port=port)

    profile = target.profile
    tool = programmer.Programmer.find(profile, usb.address if usb and crowded else None)
    if not dry_run:
        tool.require()
        if usb is None:
            tool.detect()
        question = f"The {profile.name} can only be programmed through its flash chip, whose contents will be lost"
        if profile.flash_only and not persist and not (confirm and confirm(f"{question}. Go on?")):
            raise InputError(question, "Add --persist to overwrite them.")
    from hwgen.api.build import build_target

    built, persist = build_target(target, as_path(output), name, files, progress), persist or profile.flash_only
    if built.bitstream is None:
        raise ToolError(f"Vivado is not installed, so {built.project} is only a project", "Put vivado on PATH.")
    result = replace(result, bitstream=built.bitstream, persistent=persist)
    result = replace(result, commands=(tool.command(built.bitstream, persist),))
    if dry_run:
        return finish(port=port)
    with progress.stage(f"Programming the {profile.name}"):
        tool.run(tool.arguments(built.bitstream, persist))
    channel = _reopen(target, port, usb)
    with closing(channel.line):
        wanted = replace(target, arch=built.architecture, lanes=built.lanes)
        if not _fits(wanted, channel.identity) or channel.identity.parameter_id != design.parameter_id:
            held = f"shape {channel.identity.shape_id} with parameters {channel.identity.parameter_id}"
            raise RejectedError(
                f"{tool.name} reported success, but the board still holds another design ({held})",
                "Check that --board and --port are the same board, and flash it again.",
            )
    return finish(action="programmed", port=channel.line.name)


def _fits(target: Target, found: Identity) -> bool:
    pins_id = target.plan.pin_map.identity(target.design) if target.plan else NO_PINS
    any_core = target.arch is None and target.lanes is None
    same_core = any_core or found.architecture in map(str, target.choices)
    return (found.shape_id, found.pins_id) == (target.design.shape_id, pins_id) and same_core


def _reuse(target: Target, port: str, allowed: bool) -> str | None:
    """Load the parameters if that is enough. Otherwise stop any motors, before their pins float."""
    try:
        channel = open_channel(port, [target.board.baud] if target.board else BAUDS, rounds=2)
    except NoAnswer:
        return None
    with closing(channel.line):
        found, design = channel.identity, target.design
        if allowed and _fits(target, found):
            connection = Connection(channel, design, target.plan)
            if found.programmable:
                connection.load(design)
                _require_held(connection, design)
                return "loaded"
            if connection.holds(design):
                return "unchanged"
        if target.board is None:
            raise InputError(f"The board on {port} needs a new bitstream for this design", "Add --board.")
        if found.pins_id != NO_PINS:
            channel.request(Command.EXCHANGE, bytes([Order.DISARM]))
    return None


def _require_held(connection: Connection, design: Design) -> None:
    if not connection.holds(design):
        raise RejectedError("The board does not report this design's parameters", "Flash it again with --force.")


def _reopen(target: Target, port: str | None, usb: programmer.UsbBoard | None) -> Channel:
    deadline = time.monotonic() + REAPPEAR_SECONDS
    while True:
        found = [other.port for other in programmer.attached(target.profile) if not usb or other.folder == usb.folder]
        name = next(iter(found), None) if usb or not port else port
        with suppress(RejectedError):
            if name:
                return open_channel(name, [target.profile.baud], rounds=2)
        if time.monotonic() > deadline:
            where = f"does not answer on {name}" if name else "has no serial port"
            remedy = "Name its UART with --port. If that is right, the bitstream did not load: flash it again."
            raise RejectedError(f"The programmer reported success, but the board {where}", remedy)
        time.sleep(0.2)
