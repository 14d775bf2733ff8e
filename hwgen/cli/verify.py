"""`hwgen verify`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import hwgen
from hwgen.cli.common import BUILD, Arch, Bus, DesignFile, Folder, Json, Lanes, Seed, progress, show


def verify(
    design: DesignFile,
    verilog: Annotated[Path | None, Option(help="Check this file instead of a fresh export.")] = None,
    top: Annotated[str | None, Option(help="The module to check, if that file holds several cores.")] = None,
    arch: Arch = None,
    lanes: Lanes = None,
    bus: Bus = "none",
    simulator: Annotated[str, Option(help="auto, verilator (with cocotb) or cxxrtl.")] = "auto",
    steps: Annotated[int, Option(help="Steps in each of the random and extreme runs.")] = 500,
    waves: Annotated[bool, Option("--waves", help="Write a VCD trace that ends at the first mismatch.")] = False,
    output: Folder = BUILD,
    seed: Seed = 0,
    json: Json = False,
) -> None:
    """Check Verilog against the golden model.

    \b
      hwgen verify build/pendulum.json
      hwgen verify build/pendulum.json --verilog rtl/balancer.v --waves
    """
    with progress() as bars:
        r = hwgen.verify(
            design,
            verilog=verilog,
            top=top,
            arch=arch,
            lanes=lanes,
            bus=bus,
            simulator=simulator,
            steps=steps,
            seed=seed,
            waves=output / f"{design.stem}.vcd" if waves else None,
            progress=bars,
        )
    rows: list[tuple[str, object]] = [
        ("Passed", f"all {r.steps} steps equal the golden model") if r.passed else ("FAILED", r.mismatch),
        ("Simulator", "cocotb under Verilator" if r.simulator == "verilator" else "the embedded CXXRTL"),
        ("Equal steps", ", ".join(f"{count} {name}" for name, count in r.runs.items())),
    ]
    if r.passed:
        rows.append(("Timing", f"latency {r.latency_cycles} cycles, a step every {r.interval_cycles}"))
    if r.waves or not r.passed:
        rows.append(("Trace", r.waves or "add --waves to write one"))
    show(r, json, rows)
    if not r.passed:
        raise Exit(1)
