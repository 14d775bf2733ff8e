"""Finding a Verilator that cocotb can use, and installing one from conda-forge."""

import asyncio
import re
import shutil
from pathlib import Path

from filelock import FileLock

from hwgen.core.errors import ToolError
from hwgen.flow import cache
from hwgen.flow.tools import Tool, system_tool

OLDEST = "5.036"
NEEDS = ("perl", "make", "g++")
INSTALL = "Run `hwgen doctor --install`."


def _prefix() -> Path:
    return cache.folder("tools") / "verilator"


def find() -> Tool:
    """The first recent enough Verilator: the one on PATH, then the one in the cache."""
    for name in NEEDS:
        system_tool(name)
    cause = "Verilator is not installed"
    installed = str(_prefix() / "bin" / "verilator") if (_prefix() / "complete").exists() else None
    for path in filter(None, (shutil.which("verilator"), installed)):
        tool = Tool("verilator", (str(Path(path).absolute()),))
        try:
            number = re.search(r"(?<=^Verilator )\d+\.\d+", tool.version())
        except (ToolError, OSError):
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
            try:
                asyncio.run(_download())
            except Exception as error:  # rattler's errors share no base class.
                cause = f"Cannot install Verilator from conda-forge: {str(error).splitlines()[0]}"
                raise ToolError(cause, f"Check the network, or put Verilator {OLDEST} or newer on PATH.") from None
            (_prefix() / "complete").touch()


async def _download() -> None:
    import rattler

    machine = rattler.VirtualPackage.detect()
    records = await rattler.solve(["conda-forge"], [f"verilator>={OLDEST}"], virtual_packages=machine)
    # The package also asks for a compiler, Perl and Python: a gigabyte that the machine's own replace.
    wanted = [r for r in records if re.fullmatch(r"verilator|lib(?!sanitizer|.*-devel).*", r.name.normalized)]
    await rattler.install(wanted, _prefix(), show_progress=False)
