"""From a design to a board's bitstream, with Yosys and nextpnr."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from amaranth import Elaboratable, Module
from amaranth.lib import io

from hwgen.core.design import Design
from hwgen.core.errors import RejectedError
from hwgen.core.progress import Progress
from hwgen.flow import cache
from hwgen.flow.boards import Board
from hwgen.flow.tools import ToolFailure, synthesis_tool
from hwgen.gateware.bridge import UartBridge


@dataclass(frozen=True)
class Family:
    """An FPGA family's names for things. `cells` maps our resource names to nextpnr's."""

    cells: dict[str, str]
    suffix: str
    synth_options: str = ""


FAMILIES = {
    "ecp5": Family(
        {"luts": "TRELLIS_COMB", "registers": "TRELLIS_FF", "dsps": "MULT18X18D", "brams": "DP16KD"}, ".bit"
    ),
}


@dataclass(frozen=True)
class Bitstream:
    """`file` is in the cache. Resources are those of the whole chip, the UART bridge included."""

    file: Path
    resources: dict[str, int]
    fmax_mhz: float
    clock_mhz: float
    cached: bool


class BoardTop(Elaboratable):
    def __init__(self, design: Design, architecture: str, baud: int) -> None:
        self._design, self._architecture, self._baud = design, architecture, baud

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        pins = platform.request("uart", 0, dir="-")
        divisor = round(platform.default_clk_frequency / self._baud)
        m.submodules.bridge = bridge = UartBridge(self._design, self._architecture, divisor)
        m.submodules.rx = rx = io.Buffer("i", pins.rx)
        m.submodules.tx = tx = io.Buffer("o", pins.tx)
        m.d.comb += [bridge.rx.eq(rx.i), tx.o.eq(bridge.tx)]
        return m


def build(design: Design, architecture: str, board: Board, progress: Progress) -> Bitstream:
    """Raises `RejectedError` if the design does not fit or misses timing."""
    family, platform = FAMILIES[board.family], board.make_platform()
    options = "--report report.json --timing-allow-fail --seed 1"
    top = BoardTop(design, architecture, board.baud)
    plan = platform.prepare(top, "top", emit_src=False, nextpnr_opts=options, synth_opts=family.synth_options)
    commands = [
        (synthesis_tool(name, progress), rest) for name, *rest in json.loads(plan.files["build_top.json"])["commands"]
    ]
    cached = True

    def make(folder: Path) -> list[Path]:
        nonlocal cached
        cached = False
        plan.extract(folder)
        with progress.stage(f"Building for {board.name}", len(commands)) as stage:
            for done, (tool, arguments) in enumerate(commands):
                stage.update(done, tool.name)
                try:
                    tool.run(*arguments, cwd=folder)
                except ToolFailure:
                    _reject_if_too_large(folder / "top.tim", board)
                    raise
        return [folder / f"top{family.suffix}", folder / "report.json"]

    entry = cache.entry("bitstream", [plan.digest(), *(tool.version() for tool, _ in commands)], make)
    report = json.loads((entry / "report.json").read_bytes())
    fmax = min(clock["achieved"] for clock in report["fmax"].values())
    clock_mhz = platform.default_clk_frequency / 1e6
    if fmax < clock_mhz:
        cause = f"Timing is missed on {board.name}: nextpnr estimates {fmax:.1f} MHz for a clock of {clock_mhz:g} MHz"
        raise RejectedError(cause, "Use narrower values or another architecture.")
    resources = {name: report["utilization"][cell]["used"] for name, cell in family.cells.items()}
    return Bitstream(entry / f"top{family.suffix}", resources, round(fmax, 2), clock_mhz, cached)


def _reject_if_too_large(log: Path, board: Board) -> None:
    names = {cell: name for name, cell in FAMILIES[board.family].cells.items()}
    usage = re.findall(r"(\w+): +(\d+)/ *(\d+)", log.read_text() if log.exists() else "")
    if short := [f"{used} {names.get(cell, cell)} of {has}" for cell, used, has in usage if int(used) > int(has)]:
        cause = f"The design does not fit {board.name}: it needs {' and '.join(short)}"
        raise RejectedError(cause, "Make it smaller or narrower.") from None
