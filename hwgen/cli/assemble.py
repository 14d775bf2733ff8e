"""`hwgen assemble` and `hwgen disassemble`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import hwgen
from hwgen.cli.common import DesignFile, Json, Overwrite, show
from hwgen.core.files import BUILD


def assemble(
    source: Annotated[Path, Argument(help="A machine and its microprogram, as text.")],
    output: Annotated[Path | None, Option("--output", "-o", help="The design file. [default: build/NAME.json]")] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Turn a datapath's assembly text into a design.

    \b
      hwgen assemble examples/gcd.asm
    """
    design = hwgen.assemble(source, output := output or BUILD / f"{source.stem}.json", overwrite=overwrite)
    facts = {"design": output, "microinstructions": len(design.program), "shape_id": design.shape_id}
    show(facts, json, [("Design", output), ("Program", f"{len(design.program)} microinstructions")])


def disassemble(design: DesignFile, json: Json = False) -> None:
    """Print a datapath as assembly text.

    \b
      hwgen disassemble build/sigmoid-mul/best.json > sigmoid.asm
    """
    text = hwgen.disassemble(design)
    if json:
        show({"text": text}, json, ())
    else:
        print(text, end="")
