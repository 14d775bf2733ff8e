"""`hwgen report`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import hwgen
from hwgen.cli.common import DesignFile, Json, Overwrite, Task, progress, show


def report(
    design: DesignFile,
    output: Annotated[Path | None, Option("--output", "-o", help="The page. [default: build/NAME.html]")] = None,
    task: Task = None,
    synth: Annotated[str | None, Option(help="Add resources for xc7, ice40, ecp5 or gowin.")] = None,
    board: Annotated[str | None, Option(help="Add a build for this board, with its timing.")] = None,
    measure: Annotated[bool, Option(help="Verify and synthesise it, if that has not been done.")] = True,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Write one self-contained HTML page about a design.

    \b
      hwgen report build/pendulum.json --board ulx3s-85f -o review.html
    """
    with progress() as bars:
        r = hwgen.report(
            design, output, task=task, synth=synth, board=board, measure=measure, overwrite=overwrite, progress=bars
        )
    show(
        r,
        json,
        [("Report", r.report), ("Verified", {True: "yes", False: "NO: a check failed", None: "not yet"}[r.verified])],
    )
