"""A Vivado project for a Xilinx board."""

import json
import os
import shutil
from pathlib import Path
from typing import Any

from hwgen.core.progress import Progress
from hwgen.core.seal import MARK
from hwgen.flow.verilog import from_rtlil

SOURCES = ("top.v", "top.xdc", "top.tcl")
ARGUMENTS = ["-mode", "batch", "-source", "top.tcl"]
_CELLS = {"luts": "LUT*", "registers": "FD*", "dsps": "DSP48*", "brams": "RAMB*"}
_SUMMARY = "\n".join(
    [
        "set summary [open hwgen.txt w]",
        "puts $summary [get_property SLACK [get_timing_paths -setup -max_paths 1]]",
        *(
            f"puts $summary [llength [get_cells -quiet -hier -filter {{REF_NAME =~ {name}}}]]"
            for name in _CELLS.values()
        ),
        "close $summary",
    ]
)


def find() -> str | None:
    path = shutil.which(os.environ.get("VIVADO") or "vivado")
    return str(Path(path).absolute()) if path else None


def prepare(platform: Any, top: Any) -> Any:
    """Amaranth's project, with RTLIL in place of the Verilog, for which it would want a Yosys of its own."""
    templates = {name: text for name, text in platform.file_templates.items() if not name.endswith(".v")}
    platform._vivado_file_templates = templates | {"{{name}}.il": "{{emit_rtlil()}}"}
    return platform.prepare(top, "top", emit_src=False, script_after_route=_SUMMARY)


def write_sources(folder: Path, progress: Progress) -> list[Path]:
    (folder / "top.v").write_text(from_rtlil((folder / "top.il").read_text(), progress))
    for name in SOURCES:
        (folder / name).write_text(f"{'//' if name == 'top.v' else '#'} {name}: {MARK}.\n{(folder / name).read_text()}")
    return [folder / name for name in SOURCES]


def summarise(folder: Path, clock_mhz: float) -> tuple[dict[str, int], float]:
    """The cells and the highest clock, from what the script wrote after routing."""
    slack, *counts = map(json.loads, (folder / "hwgen.txt").read_text().split())
    return dict(zip(_CELLS, counts, strict=True)), 1e3 / (1e3 / clock_mhz - slack)
