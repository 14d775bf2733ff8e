"""Builds and starts cocotb simulations under Verilator. cocotb's own runner takes its tools only from PATH."""

import os
import sys
from collections.abc import Mapping
from pathlib import Path

import find_libpython
from cocotb_tools import config

from hwgen.core.errors import ToolError
from hwgen.flow.sim import verilator_build

# Verilator has no X. Random start values make a core that relies on one fail instead.
_OPTIONS = "--vpi --timescale 1ns/1ps --x-assign unique --x-initial unique"
RUN_OPTIONS = ("+verilator+rand+reset+2", "+verilator+seed+1")


def libpython() -> str:
    if not (path := find_libpython.find_libpython()):
        remedy = "Install it, on Debian with `apt install libpython3-dev`, or use --simulator cxxrtl."
        raise ToolError("cocotb needs Python's shared library, which this Python lacks", remedy)
    return str(path)


def build(sources: Mapping[str, bytes], top: str, trace: bool = False) -> Path:
    """The simulation's program. cocotb reaches only the signals that the sources mark as public."""
    runtime = ["verilated verilated_threads verilated_dpi verilated_vpi"]
    link = ["-rdynamic", f"-L{config.libs_dir}", "-lcocotbvpi_verilator", "-Wl,--allow-shlib-undefined", "-ldl"]
    if trace:
        runtime.append("verilated_vcd_c")
        link += ["-DVM_TRACE=1", "-DVM_TRACE_VCD=1"]
    recipe = verilator_build.Recipe(
        verilate=_OPTIONS + " --trace" * trace,
        compile="-O1 -DVM_VPI=1",
        runtime=tuple(runtime),
        main=(config.share_dir / "lib/verilator/verilator.cpp").read_bytes(),
        link=tuple(link),
    )
    return verilator_build.build(recipe, sources, top)


def environment(top: str, module: str, results: Path) -> dict[str, str]:
    """For running the cocotb tests in `module`. The user's own cocotb settings must not reach it."""
    inherited = {k: v for k, v in os.environ.items() if not k.startswith(("COCOTB_", "GPI_", "PYGPI_"))}
    return inherited | {
        "GPI_USERS": f"{libpython()};{config.pygpi_entry_point()}",
        "PYGPI_PYTHON_BIN": sys.executable,
        "PYTHONPATH": os.pathsep.join(str(Path(path).absolute()) for path in sys.path),
        "LD_LIBRARY_PATH": os.pathsep.join(filter(None, (str(config.libs_dir), os.environ.get("LD_LIBRARY_PATH")))),
        "TOPLEVEL_LANG": "verilog",
        "COCOTB_TOPLEVEL": top,
        "COCOTB_TEST_MODULES": module,
        "COCOTB_RESULTS_FILE": str(results),
        "COCOTB_REWRITE_ASSERTION_FILES": "",  # Or else every module that is imported is parsed again.
        "COCOTB_TRUST_INERTIAL_WRITES": "1",
        "COCOTB_RANDOM_SEED": "1",
    }
