"""Builds and starts cocotb simulations under Verilator.

cocotb's own runner compiles Verilator's run-time library again for every design, which is most of its time,
and takes its tools only from this process's PATH.
"""

import os
import shutil
import sys
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from pathlib import Path

import find_libpython
from cocotb_tools import config

from hwgen.core.errors import ToolError
from hwgen.flow import cache, verilator
from hwgen.flow.tools import system_tool

_OPTIONS = "-cc --exe --vpi --prefix Vtop -o bench -Mdir . --timescale 1ns/1ps --no-timing -Wno-fatal -Wno-lint"
# Verilator has no X. Random start values make a core that relies on one fail instead.
_OPTIONS += " --x-assign unique --x-initial unique +1364-2005ext+v"
RUN_OPTIONS = ("+verilator+rand+reset+2", "+verilator+seed+1")


def libpython() -> str:
    if not (path := find_libpython.find_libpython()):
        remedy = "Install it, on Debian with `apt install libpython3-dev`, or use --simulator cxxrtl."
        raise ToolError("cocotb needs Python's shared library, which this Python lacks", remedy)
    return str(path)


def build(sources: Mapping[str, bytes], top: str, options: Sequence[str] = ()) -> Path:
    """The simulation's program, from the cache if these files were built before."""
    tool, make_tool, compiler = verilator.find(), system_tool("make"), system_tool("g++")
    arguments = [
        *_OPTIONS.split(),
        *options,
        "-LDFLAGS",
        "-Lcocotb -lcocotbvpi_verilator -Wl,-rpath-link,cocotb",
    ]
    toolchain = [tool.version(), compiler.version(), version("cocotb"), *arguments]
    # conda-forge's makefile names its own compiler and Python.
    programs = ["CXX=g++", "LINK=g++", "AR=ar", "PYTHON3=./python", "OPT_FAST=-O1", "OPT_GLOBAL=-O1"]

    def make(folder: Path) -> list[Path]:
        for name, content in sources.items():
            (folder / name).write_bytes(content)
        shutil.copy(config.share_dir / "lib/verilator/verilator.cpp", folder / "main.cpp")
        # make cannot take a path with a space, so everything outside is reached through links.
        (folder / "cocotb").symlink_to(config.libs_dir)
        (folder / "python").symlink_to(Path(sys.executable).resolve())
        (folder / "root").symlink_to(tool.run("--getenv", "VERILATOR_ROOT").strip())
        tool.run(*arguments, "--top-module", top, "main.cpp", *sources, cwd=folder)

        def compile_all(_: Path) -> list[Path]:
            make_tool.run(f"-j{os.cpu_count()}", "-f", "Vtop.mk", "VERILATOR_ROOT=root", *programs, cwd=folder)
            return list(folder.glob("verilated*.o"))

        # The first design leaves the run-time library's objects in the cache, where later ones find them.
        runtime = cache.entry("verilator-runtime", toolchain, compile_all)
        if not (folder / "bench").exists():
            for part in runtime.glob("*.o"):
                shutil.copy(part, folder)
            compile_all(folder)
        return [folder / "bench"]

    return cache.entry("verilator", [*toolchain, top, *sources, *sources.values()], make) / "bench"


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
        "COCOTB_TRUST_INERTIAL_WRITES": "1",
        "COCOTB_RANDOM_SEED": "1",
    }
