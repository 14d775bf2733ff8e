"""`hwgen verilog`."""

from typing import Annotated

from typer import Option

import hwgen
from hwgen.cli.common import BUILD, Arch, Bus, DesignFile, Folder, Json, progress, show


def verilog(
    design: DesignFile,
    output: Folder = BUILD,
    name: Annotated[str | None, Option(help="The top module. [default: the design file's name]")] = None,
    arch: Arch = None,
    bus: Bus = "none",
    json: Json = False,
) -> None:
    """Write a design as self-contained Verilog.

    \b
      hwgen verilog build/pendulum.json -o rtl --name balancer
    """
    with progress() as bars:
        r = hwgen.verilog(design, output, name=name, arch=arch, bus=bus, progress=bars)
    timing = f"{r.architecture}: latency {r.latency_cycles} cycles, a step every {r.interval_cycles}"
    show(r, json, [("Verilog", r.verilog), ("Module", r.module), ("Architecture", timing)])
