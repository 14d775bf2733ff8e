"""`hwgen doctor`."""

from typing import Annotated

from typer import Exit, Option

import hwgen
from hwgen.cli.common import Json, progress, show


def doctor(
    install: Annotated[bool, Option("--install", help="Bring Verilator from conda-forge into the cache.")] = False,
    json: Json = False,
) -> None:
    """Say which tools are missing, and how to get them."""
    with progress() as bars:
        r = hwgen.doctor(install=install, progress=bars)
    show(
        r,
        json,
        [(t.name, t.detail if t.found else f"MISSING, for {t.needed_for}. {t.detail}") for t in r.tools],
    )
    if not r.ok:
        raise Exit(2)
