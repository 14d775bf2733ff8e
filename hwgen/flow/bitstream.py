"""From a design to a board's bitstream, with Yosys and nextpnr, or with Vivado."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwgen.core.design import Architecture, Design
from hwgen.core.errors import InputError, RejectedError
from hwgen.core.names import KEEP_LUTS
from hwgen.core.progress import Progress
from hwgen.flow import cache, vivado
from hwgen.flow.board_logic import USUAL_PAGE_BITS, Contents
from hwgen.flow.board_top import BoardTop
from hwgen.flow.boards import Board
from hwgen.flow.families import FAMILIES, RESOURCES
from hwgen.flow.pll import Pll, find_pll
from hwgen.flow.tools import Tool, ToolFailure, synthesis_tool
from hwgen.pins.plan import Plan

NETLIST = "top.json"
"""What Yosys gave to nextpnr. It is kept for the iCE40, whose cells all have models."""
_SMALLEST_DSP_PRODUCT = 11
"""Yosys builds a product of fewer bits from LUTs."""
_FEW_BRAMS, _ONE_BRAM_PAGE_BITS = 32, 7
"""On a chip with few block RAMs the link's four pages share 512 bytes."""
_HELP = {"luts": "fewer elements or bits", "dsps": "fewer bits", "brams": "fewer weights or bits"}


@dataclass(frozen=True)
class Bitstream:
    """Resources are those of the whole chip. Without Vivado, a Xilinx board has a project and no more."""

    folder: Path
    """In the cache."""
    file: Path | None
    contents: Contents
    resources: dict[str, int]
    fmax_mhz: float | None
    clock_mhz: float
    cached: bool

    @property
    def misses_timing(self) -> bool:
        return self.fmax_mhz is not None and self.fmax_mhz < self.clock_mhz


def plausible(choices: Sequence[Architecture], board: Board) -> list[Architecture]:
    """Those worth trying, fastest first. The smallest is always among them."""
    # A circuit is pointless if one with no more multipliers is at least as fast.
    kept: list[Architecture] = []
    for choice in sorted(choices, key=lambda c: (len(c.multipliers), c.interval)):
        if not kept or (choice.interval < kept[0].interval and not _shortages(_least_needs(choice, board), board)):
            kept.insert(0, choice)
    return kept


def build_fastest(
    design: Design, choices: Sequence[Architecture], board: Board, plan: Plan | None, progress: Progress
) -> Bitstream:
    """The choice with the fewest cycles that fits. Raises `RejectedError` if none does, or if it misses timing."""
    # A control loop's rate is far below its core's, so a faster clock would buy nothing.
    pll = find_pll(board.family, board.oscillator_hertz / 1e6, board.pll_mhz) if board.pll_mhz and not plan else None
    worthwhile = [plan.smallest_core(choices)] if plan else plausible(choices, board)
    most_multipliers = math.inf
    for choice in worthwhile:
        if len(choice.multipliers) > most_multipliers and choice is not worthwhile[-1]:
            continue
        contents = Contents(design, choice, plan, USUAL_PAGE_BITS if board.brams > _FEW_BRAMS else _ONE_BRAM_PAGE_BITS)
        result = _shortages(_least_needs(choice, board), board) or _attempt(contents, board, pll, progress)
        if isinstance(result, Bitstream):
            if result.misses_timing:
                cause = f"Timing is missed on {board.name}: the estimate is {result.fmax_mhz:.1f} MHz"
                raise RejectedError(
                    f"{cause} for a clock of {result.clock_mhz:g} MHz", "Use fewer bits or another --arch."
                )
            return result
        # A core with fewer multipliers is at best smaller in proportion.
        short = result
        most_multipliers = len(choice.multipliers) * min(getattr(board, name) / used for name, used in short.items())

    needs = " and ".join(f"{used} {RESOURCES[name]} of {getattr(board, name)}" for name, used in short.items())
    needs += "" if _shortages(short, board) else ", which is too full to place"
    which = f"even {choice}, the smallest," if len(choices) > 1 else str(choice)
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


def _attempt(contents: Contents, board: Board, pll: Pll | None, progress: Progress) -> Bitstream | dict[str, int]:
    """With the PLL if its timing is met. What came of that is kept, so that a failure is not even elaborated twice."""
    design, plan, fresh = contents.design, contents.plan, list[Bitstream | dict[str, int]]()

    def attempt(folder: Path) -> list[Path]:
        result = _build(contents, board, pll, progress)
        slow = bool(pll) and isinstance(result, Bitstream) and result.misses_timing
        fresh.append(result := _build(contents, board, None, progress) if slow else result)
        (folder / "outcome.json").write_text(json.dumps([result if isinstance(result, dict) else None, slow]))
        return [folder / "outcome.json"]

    key = [*cache.design_key(design), str(contents.architecture), board.model_dump_json()]
    key += [plan.pin_map.model_dump_json() if plan else "", str(vivado.find())]
    key += [synthesis_tool(name).version() for name in FAMILIES[board.family].tools]
    short, slow = json.loads((cache.entry("attempts", key, attempt) / "outcome.json").read_bytes())
    return fresh[0] if fresh else short or _build(contents, board, None if slow else pll, progress)


def _build(contents: Contents, board: Board, pll: Pll | None, progress: Progress) -> Bitstream | dict[str, int]:
    """A bitstream, whatever its timing, or the resources that are short."""
    family, platform, top = FAMILIES[board.family], board.make_platform(), BoardTop(contents, board, pll)
    clock_mhz = pll.mhz if pll else platform.default_clk_frequency / 1e6
    if board.family == "xc7":
        project = vivado.prepare(platform, top)
        commands = [(Tool("vivado", (path,)), vivado.ARGUMENTS)] if (path := vivado.find()) else []
    else:
        project = platform.prepare(
            top,
            "top",
            emit_src=False,
            **yosys_options(board),
            script_after_synth="tee -q -o cells.json stat -json",
            nextpnr_opts=f"--report report.json --timing-allow-fail --seed 1 --freq {clock_mhz}",
        )
        commands = _open_commands(project, progress)
    cached, name = True, f"top{family.suffix}"

    def make(folder: Path) -> list[Path]:
        nonlocal cached
        cached = False
        project.extract(folder)
        sources = vivado.write_sources(folder, progress) if board.family == "xc7" else []
        with progress.stage(f"Building {contents.architecture} for {board.name}", len(commands)) as stage:
            for done, (tool, arguments) in enumerate(commands):
                stage.update(done, tool.name)
                if short := _run(tool, arguments, folder, board):
                    stage.update(note="does not fit")
                    (folder / "short.json").write_text(json.dumps(short))
                    return [folder / "short.json"]
            stage.update()
        if not commands:
            return sources
        summary = vivado.summarise(folder, clock_mhz) if sources else _summarise(folder, board)
        (folder / "summary.json").write_text(json.dumps(summary))
        netlist = [folder / NETLIST] if board.family == "ice40" else []
        return [*sources, *netlist, folder / name, folder / "summary.json"]

    key = [project.digest(), board.model_dump_json(), *(tool.version() for tool, _ in commands)]
    entry = cache.entry("bitstreams", key, make)
    if (entry / "short.json").exists():
        return dict(json.loads((entry / "short.json").read_bytes()))
    if not commands:
        return Bitstream(entry, None, contents, {}, None, clock_mhz, cached)
    resources, fmax = json.loads((entry / "summary.json").read_bytes())
    return Bitstream(entry, entry / name, contents, resources, round(fmax, 2), clock_mhz, cached)


def _open_commands(project: Any, progress: Progress) -> list[tuple[Tool, list[str]]]:
    commands = []
    for name, *arguments in json.loads(project.files["build_top.json"])["commands"]:
        # Amaranth 0.5 knows only the Gowin nextpnr that came before Himbaechel.
        for option in ("family", "cst") * (name == "nextpnr-gowin"):
            at = arguments.index(f"--{option}")
            arguments[at : at + 2] = "--vopt", f"{option}={arguments[at + 1]}"
        commands.append((synthesis_tool(name, progress), arguments))
    return commands


def _summarise(folder: Path, board: Board) -> tuple[dict[str, int], float]:
    report, cells = json.loads((folder / "report.json").read_bytes()), FAMILIES[board.family].placed
    placed = {name: report["utilization"].get(cell, {"used": 0})["used"] for name, cell in cells.items()}
    resources = {name: math.ceil(used) for name, used in _synthesised(folder, board).items()} | placed
    return resources, min(clock["achieved"] for clock in report["fmax"].values())


def yosys_options(board: Board) -> dict[str, str]:
    """What a build adds to Amaranth's script for the board's family."""
    # Yosys honours no_rw_check only in RAMs that it infers from Verilog.
    script = [
        "hierarchy -top top; proc; memory_collect; setparam -set RD_COLLISION_X_MASK 1'b1 a:no_rw_check",
        KEEP_LUTS,
    ]
    if not board.dsps:
        script += ["flatten; opt; wreduce; booth"]  # Booth recoding makes LUT multipliers smaller.
    options = ""
    if board.family == "ice40":
        # Eight flip-flops share an enable, so many small registers with their own would not place.
        options = "-dffe_min_ce_use 9" + " -dsp" * bool(board.dsps)
        script += [f"synth_ice40 {options} -top top -run :map_ram"]
        script += ["techmap t:$alu r:Y_WIDTH<=6 %i"]  # A carry chain's two ends cost more than a short one saves.
        options += " -run map_ram:"
    return {"script_after_read": "; ".join(script), "synth_opts": options}


def _synthesised(folder: Path, board: Board) -> dict[str, float]:
    cells = json.loads((folder / "cells.json").read_bytes())["design"]["num_cells_by_type"]
    return FAMILIES[board.family].count(cells)


def _run(tool: Tool, arguments: list[str], folder: Path, board: Board) -> dict[str, int]:
    """One step of the build, and the shortages that it shows."""
    try:
        tool.run(*arguments, cwd=folder)
    except ToolFailure as failure:
        if re.search(r"does not have a pin named|does not exist for package|Pin .* not found", failure.line):
            raise InputError(f"{board.name} lacks a pin: {failure.line}", "Correct the pin's name.") from None
        log = (folder / "top.tim").read_text() if (folder / "top.tim").exists() else ""
        used = dict(re.findall(r"(\w+):\s+(\d+)/", log))
        if short := _shortages({k: int(used.get(cell, 0)) for k, cell in FAMILIES[board.family].placed.items()}, board):
            return short
        if "Unable to find legal placement" in log:
            return {"luts": int(used[FAMILIES[board.family].placed["luts"]])}
        raise
    return _shortages(_synthesised(folder, board), board) if tool.name == "yosys" else {}
