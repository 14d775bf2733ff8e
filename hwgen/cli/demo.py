"""`hwgen demo`."""

import hwgen
from hwgen.cli.common import BUILD, Board, Evaluations, Folder, Jobs, Json, Seed, progress, show


def demo(
    output: Folder = BUILD,
    board: Board = "ulx3s-85f",
    seed: Seed = 0,
    jobs: Jobs = None,
    evaluations: Evaluations = None,
    json: Json = False,
) -> None:
    """Evolve, verify and build a pendulum controller.

    Writes the design, its Verilog, a bitstream and a plot of the Verilog balancing the pendulum.
    """
    with progress() as bars:
        r = hwgen.demo(output, board=board, seed=seed, jobs=jobs, evaluations=evaluations, progress=bars)
    rows = [
        ("Fitness", f"{r.holdout_fitness:.3f} on unseen random starts (above 0.75 is balanced)"),
        (
            "Verified",
            f"{r.verified_steps} steps equal to the model, {r.closed_loop_steps} in closed loop ({r.simulator})",
        ),
        ("Size", f"{r.luts} LUTs and {r.dsps} DSPs on {r.board}, UART bridge included"),
        (
            "Latency",
            f"{r.latency_cycles} cycles: {r.latency_cycles / r.clock_mhz:.2f} us at {r.clock_mhz:g} MHz",
        ),
        ("Top clock", f"{r.fmax_mhz:.0f} MHz by nextpnr's estimate"),
        ("Design", r.design),
        ("Verilog", r.verilog),
        ("Bitstream", r.bitstream),
        ("Plot", r.plot),
    ]
    show(r, json, rows)
