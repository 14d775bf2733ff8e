"""`hwgen flash`."""

import signal
from contextlib import suppress
from typing import Annotated

from typer import BadParameter, Option

import hwgen
from hwgen.cli.common import (
    Arch,
    Board,
    DesignFile,
    Folder,
    Json,
    Lanes,
    Overwrite,
    Persist,
    Pins,
    Port,
    confirm,
    progress,
    show,
)
from hwgen.core.files import BUILD

_OUTCOMES = {
    "programmed": "programmed",
    "loaded": "its core is already there, so only the parameters were loaded, until power is lost",
    "unchanged": "it holds this design already",
    "simulated": "a virtual board held the design; `hwgen flash --virtual` keeps one running",
    "dry-run": "not touched",
}


def flash(
    design: DesignFile,
    board: Board = None,
    port: Port = None,
    pins: Pins = None,
    persist: Persist = False,
    force: Annotated[bool, Option("--force", help="Program it even if loading parameters would do.")] = False,
    dry_run: Annotated[bool, Option("--dry-run", help="Build, and only print the commands.")] = False,
    virtual: Annotated[bool, Option("--virtual", help="Serve a simulated board on a new port until Ctrl-C.")] = False,
    arch: Arch = None,
    lanes: Lanes = None,
    output: Folder = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Put a design on a board, and check that it is there.

    It builds the bitstream if need be, and writes to volatile memory. A board that holds a core of the same shape
    only gets the parameters.

    \b
      hwgen flash build/pendulum.json --board ulx3s-85f
      hwgen flash build/pendulum.json --virtual
    """
    if virtual:
        if port or persist or dry_run:
            raise BadParameter("it cannot go with --port, --persist or --dry-run.", param_hint="--virtual")
        with progress() as bars:
            served = hwgen.virtual_board(design, pins=pins, arch=arch, lanes=lanes, progress=bars)
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with served, suppress(KeyboardInterrupt):
            held = served.contents.design
            rows = [("Port", served.port), ("Board", "virtual, until Ctrl-C")]
            show({"port": served.port, "shape_id": held.shape_id, "parameter_id": held.parameter_id}, json, rows)
            served.wait()
        return
    with progress() as bars:
        r = hwgen.flash(
            design,
            board,
            output or BUILD,
            port=port,
            pins=pins,
            arch=arch,
            lanes=lanes,
            persist=persist,
            force=force,
            dry_run=dry_run,
            confirm=confirm,
            overwrite=overwrite,
            progress=bars,
        )
    lasting = ", into its flash chip" if r.persistent else ", until power is lost"
    rows = [("Board", _OUTCOMES[r.action] + lasting * (r.action == "programmed"))]
    rows += [("Command", command) for command in r.commands] + [("Port", r.port or "none found")]
    show(r, json, [*rows, ("Identity", f"shape {r.shape_id}, parameters {r.parameter_id}")])
