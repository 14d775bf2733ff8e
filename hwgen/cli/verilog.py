"""`hwgen verilog`."""

from typing import Annotated

from typer import Option

import hwgen
from hwgen.cli.common import Arch, Bus, Combinational, DesignFile, Folder, Json, Lanes, Overwrite, progress, show
from hwgen.core.files import BUILD


def verilog(
    design: DesignFile,
    output: Folder = None,
    name: Annotated[str | None, Option(help="The top module. [default: the design file's name]")] = None,
    arch: Arch = None,
    lanes: Lanes = None,
    bus: Bus = "none",
    clock: Annotated[float, Option(help="MHz, for the timing constraint.")] = 100,
    combinational: Combinational = False,
    embed_data: Annotated[
        bool, Option("--embed-data", help="Let the testbench hold the design's training inputs.")
    ] = False,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Write a design as Verilog, packaged as IP.

    Beside the Verilog go a testbench, a FuseSoC core, a Vivado script, a data sheet and, with the bus, a C driver.

    \b
      hwgen verilog build/pendulum.json -o rtl --name balancer
    """
    with progress() as bars:
        r = hwgen.verilog(
            design,
            output or BUILD,
            name=name,
            arch=arch,
            lanes=lanes,
            bus=bus,
            clock_mhz=clock,
            combinational=combinational,
            embed_data=embed_data,
            overwrite=overwrite,
            progress=bars,
        )
    timing = f"{r.architecture}: latency {r.latency_cycles} cycles, a step every {r.interval_cycles}"
    show(
        r,
        json,
        [
            ("Verilog", r.verilog),
            ("Beside it", ", ".join(path.name for path in r.files[1:]) or "nothing"),
            ("Module", r.module),
            ("Architecture", timing),
        ],
    )
