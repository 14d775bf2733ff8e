"""`hwgen build`."""

import hwgen
from hwgen.cli.common import BUILD, Arch, Board, DesignFile, Folder, Json, Lanes, progress, show


def build(
    design: DesignFile, board: Board, output: Folder = BUILD, arch: Arch = None, lanes: Lanes = None, json: Json = False
) -> None:
    """Build a bitstream for a board.

    With no --arch it takes the fastest programmable architecture that fits.

    \b
      hwgen build build/pendulum.json --board ulx3s-85f
    """
    with progress() as bars:
        r = hwgen.build(design, board, output, arch=arch, lanes=lanes, progress=bars)
    rows = [
        ("Bitstream", f"{r.bitstream}{' (from the cache)' * r.cached}"),
        ("Architecture", r.architecture + (f" --lanes {r.lanes}" if r.lanes else "")),
        (
            "Size",
            f"{r.luts} LUTs, {r.registers} registers, {r.dsps} DSPs, {r.brams} block RAMs, UART bridge included",
        ),
        ("Clock", f"{r.clock_mhz:g} MHz; nextpnr estimates up to {r.fmax_mhz:.1f} MHz"),
        ("Latency", f"{r.latency_cycles} cycles, {r.latency_cycles / r.clock_mhz:.2f} us"),
    ]
    show(r, json, rows)
