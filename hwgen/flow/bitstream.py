"""From a design to a board's bitstream, with Yosys and nextpnr."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from hwgen.core.design import Architecture, Design
from hwgen.core.errors import RejectedError
from hwgen.core.progress import Progress
from hwgen.flow import cache
from hwgen.flow.board_top import BoardTop, Ice40Pll, ice40_pll
from hwgen.flow.boards import Board
from hwgen.flow.families import FAMILIES, RESOURCES
from hwgen.flow.tools import Tool, ToolFailure, synthesis_tool

_SMALLEST_DSP_PRODUCT = 11
"""Yosys builds a product of fewer bits from LUTs."""
_ICE40_RAM_FIX = "memory_libmap -lib +/ice40/brams.txt; setundef -zero -params t:$__ICE40_RAM4K_"
"""Yosys 0.71 reorders a block RAM's contents with XORs, so an undefined spare bit destroys a bit of data."""
_HELP = {"luts": "fewer elements or bits", "dsps": "fewer bits", "brams": "fewer weights or bits"}


@dataclass(frozen=True)
class Bitstream:
    """`file` is in the cache. Resources are those of the whole chip, the UART bridge included."""

    file: Path
    architecture: Architecture
    resources: dict[str, int]
    fmax_mhz: float
    clock_mhz: float
    cached: bool


def build_fastest(design: Design, choices: Sequence[Architecture], board: Board, progress: Progress) -> Bitstream:
    """The choice with the fewest cycles that fits. Raises `RejectedError` if none does, or if it misses timing."""
    oscillator = board.make_platform().default_clk_frequency / 1e6
    pll = ice40_pll(oscillator, board.pll_mhz) if board.pll_mhz else None
    # A circuit is pointless if one with no more multipliers is at least as fast.
    worthwhile: list[Architecture] = []
    for choice in sorted(choices, key=lambda c: (len(c.multipliers), c.interval)):
        if not worthwhile or choice.interval < worthwhile[0].interval:
            worthwhile.insert(0, choice)

    for choice in worthwhile:
        result = _shortages(_least_needs(choice, board), board) or _build(design, choice, board, pll, progress)
        if pll and isinstance(result, Bitstream) and result.fmax_mhz < result.clock_mhz:
            result = _build(design, choice, board, None, progress)
        if isinstance(result, Bitstream):
            if result.fmax_mhz < result.clock_mhz:
                cause = f"Timing is missed on {board.name}: nextpnr estimates {result.fmax_mhz:.1f} MHz"
                raise RejectedError(
                    f"{cause} for a clock of {result.clock_mhz:g} MHz", "Use fewer bits or another --arch."
                )
            return result
        short = result

    needs = " and ".join(f"{used} {RESOURCES[name]} of {getattr(board, name)}" for name, used in short.items())
    needs += "" if _shortages(short, board) else ", which is too full to place"
    which = f"even {choice}, the smallest," if len(worthwhile) > 1 else str(choice)
    could_shrink = len(choice.multipliers) > min(len(other.multipliers) for other in design.architectures())
    other = "leave out --arch and --lanes, " * could_shrink
    remedy = f"To fit, {other}use {_HELP[next(iter(short))]}, or take a larger board."
    raise RejectedError(f"The design does not fit {board.name}: {which} needs at least {needs}", remedy)


def _least_needs(choice: Architecture, board: Board) -> dict[str, float]:
    in_dsps = [bool(board.dsps) and a + b >= _SMALLEST_DSP_PRODUCT for a, b in choice.multipliers]
    return {
        "dsps": sum(in_dsps),
        "luts": sum(2 * a * b for (a, b), dsp in zip(choice.multipliers, in_dsps, strict=True) if not dsp),
    }


def _shortages(needs: Mapping[str, float], board: Board) -> dict[str, int]:
    return {name: int(used) for name, used in needs.items() if name in _HELP and used > getattr(board, name)}


def _build(
    design: Design, choice: Architecture, board: Board, pll: Ice40Pll | None, progress: Progress
) -> Bitstream | dict[str, int]:
    """A bitstream, whatever its timing, or the resources that are short."""
    family, platform = FAMILIES[board.family], board.make_platform()
    clock_mhz = pll.mhz if pll else platform.default_clk_frequency / 1e6
    plan = platform.prepare(
        BoardTop(design, choice, board.baud, pll),
        "top",
        emit_src=False,
        **yosys_options(board),
        script_after_synth="tee -q -o cells.json stat -json",
        nextpnr_opts=f"--report report.json --timing-allow-fail --seed 1 --freq {clock_mhz}",
    )
    commands = [
        (synthesis_tool(name, progress), rest) for name, *rest in json.loads(plan.files["build_top.json"])["commands"]
    ]
    cached = True

    def make(folder: Path) -> list[Path]:
        nonlocal cached
        cached = False
        plan.extract(folder)
        with progress.stage(f"Building {choice} for {board.name}", len(commands)) as stage:
            for done, (tool, arguments) in enumerate(commands):
                stage.update(done, tool.name)
                if short := _run(tool, arguments, folder, board):
                    stage.update(note="does not fit")
                    (folder / "short.json").write_text(json.dumps(short))
                    return [folder / "short.json"]
            stage.update()
        return [folder / name for name in (f"top{family.suffix}", "report.json", "cells.json")]

    entry = cache.entry(
        "bitstream", [plan.digest(), board.model_dump_json(), *(tool.version() for tool, _ in commands)], make
    )
    if (entry / "short.json").exists():
        return dict(json.loads((entry / "short.json").read_bytes()))
    report = json.loads((entry / "report.json").read_bytes())
    placed = {name: report["utilization"].get(cell, {"used": 0})["used"] for name, cell in family.placed.items()}
    resources = {name: int(used) for name, used in _synthesised(entry, board).items()} | placed
    fmax = min(clock["achieved"] for clock in report["fmax"].values())
    return Bitstream(entry / f"top{family.suffix}", choice, resources, round(fmax, 2), clock_mhz, cached)


def yosys_options(board: Board) -> dict[str, str]:
    """What a build adds to Amaranth's script for the board's family."""
    # Yosys honours no_rw_check only in RAMs that it infers from Verilog.
    script = ["hierarchy -top top; proc; memory_collect; setparam -set RD_COLLISION_X_MASK 1'b1 a:no_rw_check"]
    if not board.dsps:
        script += ["flatten; opt; wreduce; booth"]  # Booth recoding makes LUT multipliers smaller.
    options = ""
    if board.family == "ice40":
        # Eight flip-flops share an enable, so many small registers with their own would not place.
        options = "-dffe_min_ce_use 9" + " -dsp" * bool(board.dsps)
        script += [f"synth_ice40 {options} -top top -run :map_ram", _ICE40_RAM_FIX]
        options += " -run map_ram:"
    return {"script_after_read": "; ".join(script), "synth_opts": options}


def _synthesised(folder: Path, board: Board) -> dict[str, float]:
    cells = json.loads((folder / "cells.json").read_bytes())["design"]["num_cells_by_type"]
    return FAMILIES[board.family].count(cells)


def _run(tool: Tool, arguments: list[str], folder: Path, board: Board) -> dict[str, int]:
    """One step of the build, and the shortages that it shows."""
    try:
        tool.run(*arguments, cwd=folder)
    except ToolFailure:
        log = (folder / "top.tim").read_text() if (folder / "top.tim").exists() else ""
        used = dict(re.findall(r"(\w+):\s+(\d+)/", log))
        if short := _shortages({k: int(used.get(cell, 0)) for k, cell in FAMILIES[board.family].placed.items()}, board):
            return short
        if "Unable to find legal placement" in log:
            return {"luts": int(used[FAMILIES[board.family].placed["luts"]])}
        raise
    return _shortages(_synthesised(folder, board), board) if tool.name == "yosys" else {}
