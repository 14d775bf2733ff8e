"""`hwgen verify`."""

from pathlib import Path
from typing import Annotated

from typer import Exit, Option

import hwgen
from hwgen.cli.common import (
    Arch,
    Bus,
    Combinational,
    DesignFile,
    Folder,
    Json,
    Lanes,
    Overwrite,
    Pins,
    Seed,
    Task,
    progress,
    show,
)
from hwgen.core.files import BUILD

_SIMULATORS = {"verilator": "Verilator", "cxxrtl": "the embedded CXXRTL", "gates": "the gates that Yosys reads from it"}


def verify(
    design: DesignFile,
    verilog: Annotated[Path | None, Option(help="Check this file instead of a fresh export.")] = None,
    top: Annotated[str | None, Option(help="The module to check, if that file holds several cores.")] = None,
    arch: Arch = None,
    lanes: Lanes = None,
    bus: Bus = "none",
    combinational: Combinational = False,
    level: Annotated[str, Option(help="rtl, or netlist for what synthesis makes for --board.")] = "rtl",
    board: Annotated[str | None, Option(help="Check all that goes onto this board, through its UART pins.")] = None,
    pins: Pins = None,
    task: Task = None,
    simulator: Annotated[str, Option(help="auto, verilator (with cocotb) or cxxrtl.")] = "auto",
    steps: Annotated[int | None, Option(help="In each run. [default: 500, or fewer if they are long]")] = None,
    waves: Annotated[bool, Option("--waves", help="Write a VCD trace that ends at the first mismatch.")] = False,
    output: Folder = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Check Verilog against the golden model.

    \b
      hwgen verify build/pendulum.json
      hwgen verify build/pendulum.json --verilog rtl/balancer.v --waves
      hwgen verify build/pendulum.json --level netlist --board icebreaker
      hwgen verify robot.json --pins robot.toml --task robot.py:robot
    """
    with progress() as bars:
        r = hwgen.verify(
            design,
            verilog=verilog,
            top=top,
            arch=arch,
            lanes=lanes,
            bus=bus,
            combinational=combinational,
            level=level,
            board=board,
            pins=pins,
            task=task,
            simulator=simulator,
            steps=steps,
            seed=seed,
            waves=(output or BUILD) / f"{design.stem}.vcd" if waves else None,
            overwrite=overwrite,
            progress=bars,
        )
    rows: list[tuple[str, object]] = [
        ("Passed", f"all {r.steps} steps equal the golden model") if r.passed else ("FAILED", r.mismatch),
        ("Simulator", _SIMULATORS[r.simulator]),
        ("Equal steps", ", ".join(f"{count} {name}" for name, count in r.runs.items())),
    ]
    if r.fitness is not None:
        rows.append(("Fitness", f"{r.fitness:.3f} in closed loop"))
    if r.passed and r.latency_cycles is not None:
        rows.append(("Timing", f"latency {r.latency_cycles} cycles, a step every {r.interval_cycles}"))
    if r.waves or (not r.passed and r.latency_cycles is not None):
        rows.append(("Trace", r.waves or "add --waves to write one"))
    show(r, json, rows)
    if not r.passed:
        raise Exit(1)
