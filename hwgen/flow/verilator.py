"""Finding a Verilator that cocotb can use, and installing one from conda-forge."""

import re
import shutil
from pathlib import Path

from filelock import FileLock

from hwgen.core.errors import ToolError
from hwgen.flow import cache, conda
from hwgen.flow.tools import Tool, system_tool

OLDEST = "5.036"
NEEDS = ("perl", "g++")
INSTALL = "Run `hwgen doctor --install`."


def _prefix() -> Path:
    return cache.folder("tools") / "verilator"


def find() -> Tool:
    """The first recent enough Verilator: the one on PATH, then the one in the cache."""
    for name in NEEDS:
        system_tool(name)
    cause = "Verilator is not installed"
    installed = str(_prefix() / "bin" / "verilator") if conda.is_complete(_prefix()) else None
    for path in filter(None, (shutil.which("verilator"), installed)):
        tool = Tool("verilator", (str(Path(path).absolute()),))
        try:
            number = re.search(r"(?<=^Verilator )\d+\.\d+", tool.version())
        except ToolError, OSError:
            number = None
        if number and float(number[0]) >= float(OLDEST):
            return tool
        cause = f"{path} is version {number[0]}, and cocotb needs {OLDEST}" if number else f"{path} does not run"
    raise ToolError(cause, INSTALL)


def install() -> None:
    """Put Verilator and its shared libraries into the cache, unless a usable one is there already."""
    for name in NEEDS:
        system_tool(name)
    with FileLock(_prefix().with_suffix(".lock")):
        try:
            find()
        except ToolError:
            shutil.rmtree(_prefix(), ignore_errors=True)
            conda.install([f"verilator>={OLDEST}"], _prefix())
