"""`demo`: the whole job, from nothing to a bitstream."""

from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

from hwgen.api.build import build
from hwgen.api.evolve import evolve
from hwgen.api.kinds import PathLike
from hwgen.api.verify import verify
from hwgen.api.verilog import verilog
from hwgen.core.errors import RejectedError
from hwgen.core.progress import SILENT, Progress
from hwgen.flow.boards import load_board
from hwgen.flow.families import FAMILIES
from hwgen.flow.sim.simulation import choose_simulator
from hwgen.flow.tools import background, bundled, synthesis_tool
from hwgen.report.episode import plot_episode
from hwgen.tasks.pendulum import PENDULUM


@dataclass(frozen=True)
class Demo:
    holdout_fitness: float
    fitness: float
    verified_steps: int
    closed_loop_steps: int
    simulator: str
    board: str
    luts: int
    dsps: int
    fmax_mhz: float
    clock_mhz: float
    latency_cycles: int
    design: Path
    verilog: Path
    bitstream: Path
    plot: Path
    seconds: float


def demo(
    output: PathLike = "build",
    *,
    board: str = "ulx3s-85f",
    seed: int = 0,
    jobs: int | None = None,
    evaluations: int | None = None,
    progress: Progress = SILENT,
) -> Demo:
    """Evolve a swing-up controller, check its Verilog in closed loop, and build it, all into `output`."""
    began, folder = perf_counter(), Path(output)
    # A missing tool should show now, not after the search.
    family = FAMILIES[load_board(board).family]
    choose_simulator()
    tools = [bundled("yosys", progress), *(synthesis_tool(name, progress) for name in family.tools)]
    path, plot = folder / "pendulum.json", folder / "pendulum.png"

    def prepare_tools() -> None:
        for tool in tools:
            tool.prepare()

    with background(prepare_tools):
        evolved = evolve(PENDULUM, output=path, seed=seed, jobs=jobs, evaluations=evaluations, progress=progress)
        if evolved.interrupted:
            raise KeyboardInterrupt(f"The best design so far is in {evolved.path}.")
    with background(lambda: build(path, board, folder, progress=progress)) as building:
        exported = verilog(path, folder, progress=progress)
        checked = verify(path, verilog=exported.verilog, arch=exported.architecture, seed=seed, progress=progress)
        if checked.mismatch:
            raise RejectedError(str(checked.mismatch), f"Run `hwgen verify {path} --waves` for a trace.")
        assert checked.episode is not None
        plot_episode(PENDULUM, checked.episode, "The Verilog in closed loop, from a start it never saw", plot)
    built = building.result()
    return Demo(
        holdout_fitness=evolved.holdout_fitness,
        fitness=evolved.fitness,
        verified_steps=checked.steps,
        closed_loop_steps=checked.runs["closed-loop"],
        simulator=checked.simulator,
        board=built.board,
        luts=built.luts,
        dsps=built.dsps,
        fmax_mhz=built.fmax_mhz,
        clock_mhz=built.clock_mhz,
        latency_cycles=built.latency_cycles,
        design=path,
        verilog=exported.verilog,
        bitstream=built.bitstream,
        plot=plot,
        seconds=round(perf_counter() - began, 1),
    )
