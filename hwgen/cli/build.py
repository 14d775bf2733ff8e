"""`hwgen build`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

import hwgen
from hwgen.cli.common import Arch, Board, Folder, Json, Lanes, Overwrite, Pins, progress, show
from hwgen.core.files import BUILD


def build(
    design: Annotated[Path | None, Argument(metavar="DESIGN", help="A design file.")] = None,
    board: Board = None,
    pins: Pins = None,
    output: Folder = None,
    arch: Arch = None,
    lanes: Lanes = None,
    list_boards: Annotated[bool, Option("--list-boards", help="List the built-in boards.")] = False,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Build a bitstream for a board.

    With no --arch it takes the fastest programmable architecture that fits.

    \b
      hwgen build build/pendulum.json --board ulx3s-85f
      hwgen build robot.json --pins robot.toml
    """
    if list_boards:
        boards = hwgen.list_boards()
        sizes = ((b.name, f"{b.title}: {b.luts} LUTs, {b.dsps} DSPs, {b.brams} block RAMs") for b in boards)
        return show({"boards": boards}, json, sizes)
    if design is None:
        raise BadParameter("give a design file.", param_hint="DESIGN")
    with progress() as bars:
        r = hwgen.build(
            design, board, output or BUILD, pins=pins, arch=arch, lanes=lanes, overwrite=overwrite, progress=bars
        )
    absent = "none: Vivado is not installed. Run `vivado -mode batch -source top.tcl` in the project"
    rows = [("Bitstream", f"{r.bitstream}{' (from the cache)' * r.cached}" if r.bitstream else absent)]
    rows += [("Project", str(r.project))] * bool(r.project)
    rows += [("Architecture", r.architecture + (f" --lanes {r.lanes}" if r.lanes else ""))]
    if r.fmax_mhz:
        rows += [
            ("Size", f"{r.luts} LUTs, {r.registers} registers, {r.dsps} DSPs, {r.brams} block RAMs, link included"),
            ("Clock", f"{r.clock_mhz:g} MHz; the router estimates up to {r.fmax_mhz:.1f} MHz"),
        ]
    rows += [("Latency", f"{r.latency_cycles} cycles, {r.latency_cycles / r.clock_mhz:.2f} us")]
    return show(r, json, rows)
