"""Turns Verilog into a program or a library, with Verilator and g++.

Verilator's makefile parses its headers again for every file, and compiles its run-time library again for every design.
For small designs that is most of the time. Here both are done once, and a model is one translation unit.
"""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from hwgen.flow import cache, verilator
from hwgen.flow.tools import Tool, system_tool

_OPTIONS = "-cc --prefix Vtop -Mdir . --no-timing -Wno-fatal -Wno-lint +1364-2005ext+v"


class Recipe(NamedTuple):
    verilate: str
    """Verilator's options."""
    compile: str
    """g++'s, for both the model and the run-time library."""
    runtime: tuple[str, ...]
    """The parts of that library, in groups. Each group is compiled once for all recipes with the same `compile`."""
    main: bytes
    """C++ that drives the model."""
    link: tuple[str, ...]
    """More options of g++, for the model alone."""


@lru_cache
def _headers(tool: Tool) -> Path:
    return Path(tool.run("--getenv", "VERILATOR_ROOT").strip()) / "include"


def _including(files: Iterable[str]) -> str:
    return "".join(f'#include "{file}"\n' for file in files)


def build(recipe: Recipe, sources: Mapping[str, bytes], top: str) -> Path:
    """From the cache, if these files were built before."""
    tool, compiler = verilator.find(), system_tool("g++")
    toolchain = [tool.version(), compiler.version(), recipe.compile]

    def make(folder: Path) -> list[Path]:
        for name, content in (*sources.items(), ("main.cc", recipe.main)):
            (folder / name).write_bytes(content)
        tool.run(*_OPTIONS.split(), *recipe.verilate.split(), "--top-module", top, *sources, cwd=folder)
        headers = _headers(tool)
        options = ["-std=c++17", "-w", *recipe.compile.split(), f"-I{headers}", f"-I{headers / 'vltstd'}"]

        def shared(name: str, files: Iterable[str]) -> Path:
            """The folder in which a file of this name, which includes the others, lies compiled."""
            text = _including(files)

            def compile_once(scratch: Path) -> list[Path]:
                (scratch / name).write_text(text)
                compiler.run(*options, "-c", name, cwd=scratch)
                return list(scratch.iterdir())

            return cache.entry("verilator-runtime", [*toolchain, text], compile_once)

        common = shared("common.h", ["verilated.h", "verilated_dpi.h", "verilated_vpi.h"]) / "common.h"
        groups = [shared("runtime.cc", (f"{part}.cpp" for part in group.split())) for group in recipe.runtime]
        (folder / "all.cc").write_text(_including([*sorted(file.name for file in folder.glob("Vtop*.cpp")), "main.cc"]))
        files = "-include", str(common), "all.cc", *(str(group / "runtime.o") for group in groups)
        compiler.run(*options, *files, *recipe.link, "-lpthread", "-latomic", "-o", "bench", cwd=folder)
        return [folder / "bench"]

    names = [*toolchain, *recipe.runtime, _OPTIONS, recipe.verilate, *recipe.link, top, *sources]
    return cache.entry("verilator", [*names, recipe.main, *sources.values()], make) / "bench"
