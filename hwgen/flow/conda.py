"""Programs from conda-forge, with no conda on the machine."""

import asyncio
import re
from pathlib import Path

from hwgen.core.errors import ToolError

_UNWANTED = r"(gcc|gxx|binutils|ld)_impl.*|.*-devel_.*|libsanitizer|sysroot.*|kernel-headers.*|perl|python.*|make"
"""Verilator asks for a compiler, Perl and Python too: a gigabyte that the machine's own replace."""


def install(specs: list[str], prefix: Path) -> None:
    """Put packages into `prefix`, and then mark it complete."""
    import rattler

    async def download() -> None:
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
        wanted = [record for record in records if not re.fullmatch(_UNWANTED, record.name.normalized)]
        await rattler.install(wanted, prefix, show_progress=False)

    try:
        asyncio.run(download())
    except Exception as error:  # rattler's errors share no base class.
        cause = f"Cannot install {', '.join(specs)} from conda-forge: {str(error).partition(chr(10))[0]}"
        raise ToolError(cause, "Check the network, or install it yourself and put it on PATH.") from None
    (prefix / "complete").touch()


def is_complete(prefix: Path) -> bool:
    return (prefix / "complete").exists()
