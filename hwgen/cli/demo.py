"""`hwgen demo`."""

from typing import Annotated

from typer import Option

import hwgen
from hwgen.cli.common import (
    BOARD_HELP,
    Evaluations,
    Folder,
    Jobs,
    Json,
    Overwrite,
    Persist,
    Port,
    Seed,
    confirm,
    progress,
    show,
)
from hwgen.core.files import BUILD


def demo(
    output: Folder = None,
    board: Annotated[str, Option(help=BOARD_HELP)] = "ulx3s-85f",
    flash: Annotated[bool, Option("--flash", help="Also flash the real board, and run on it.")] = False,
    port: Port = None,
    persist: Persist = False,
    seed: Seed = 0,
    jobs: Jobs = None,
    evaluations: Evaluations = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Evolve, verify, build and run a pendulum controller.

    Writes the design, its Verilog, a bitstream and a plot of the Verilog balancing the pendulum. Then it
    flashes a virtual board, and balances the pendulum through its UART.
    """
    with progress() as bars:
        r = hwgen.demo(
            output or BUILD,
            board=board,
            flash=flash,
            port=port,
            persist=persist,
            confirm=confirm,
            seed=seed,
            jobs=jobs,
            evaluations=evaluations,
            overwrite=overwrite,
            progress=bars,
        )
    rows = [
        ("Fitness", f"{r.holdout_fitness:.3f} on unseen random starts (above 0.75 is balanced)"),
        (
            "Verified",
            f"{r.verified_steps} steps equal to the model, {r.closed_loop_steps} in closed loop ({r.simulator})",
        ),
        ("Board", f"{r.port}: fitness {r.board_fitness:.3f}, all {r.board_steps} steps equal to the model"),
        ("Size", f"{r.architecture} on {r.board}" + f": {r.luts} LUTs and {r.dsps} DSPs, link included" * bool(r.luts)),
        (
            "Latency",
            f"{r.latency_cycles} cycles: {r.latency_cycles / r.clock_mhz:.2f} us at {r.clock_mhz:g} MHz",
        ),
        ("Top clock", f"{r.fmax_mhz:.0f} MHz by the router's estimate" if r.fmax_mhz else "unknown"),
        ("Design", r.design),
        ("Verilog", r.verilog),
        ("Bitstream", r.bitstream or "none, only a project: Vivado is not installed"),
        ("Plot", r.plot),
    ]
    show(r, json, rows)
