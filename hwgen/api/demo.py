"""`demo`: the whole job, from nothing to a bitstream."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter
from typing import Any

from hwgen.aen.design import NetworkDesign
from hwgen.api.build import build, claim_build
from hwgen.api.connect import VIRTUAL, virtual_board
from hwgen.api.evolve import evolve
from hwgen.api.flash import flash as flash_board
from hwgen.api.run import Ran, run
from hwgen.api.verify import Verification, verify
from hwgen.api.verilog import Exported, claim_export, verilog
from hwgen.core.errors import InputError, RejectedError
from hwgen.core.files import BUILD, PathLike, as_path
from hwgen.core.outputs import Outputs, Sort, origin_of
from hwgen.core.progress import SILENT, Progress
from hwgen.flow.bitstream import plausible
from hwgen.flow.boards import load_board
from hwgen.flow.families import FAMILIES
from hwgen.flow.programmer import Programmer
from hwgen.flow.sim.choice import choose_simulator
from hwgen.flow.tools import background, bundled, synthesis_tool
from hwgen.reporting.episode import plot_episode
from hwgen.tasks.pendulum import PENDULUM


@dataclass(frozen=True)
class Demo:
    holdout_fitness: float
    fitness: float
    verified_steps: int
    closed_loop_steps: int
    simulator: str
    board: str
    architecture: str
    luts: int | None
    dsps: int | None
    fmax_mhz: float | None
    clock_mhz: float
    latency_cycles: int
    design: Path
    verilog: Path
    bitstream: Path | None
    port: str
    """Of the board that it was flashed to, or `virtual`."""
    board_steps: int
    board_fitness: float | None
    plot: Path
    seconds: float


def demo(
    output: PathLike = BUILD,
    *,
    board: PathLike = "ulx3s-85f",
    flash: bool = False,
    port: str | None = None,
    persist: bool = False,
    confirm: Callable[[str], bool] | None = None,
    seed: int = 0,
    jobs: int | None = None,
    evaluations: int | None = None,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> Demo:
    """Evolve a swing-up controller, check its Verilog in closed loop, build it, and run it on a board.

    The board is the virtual one, unless `flash` is set. The files go into `output`.
    """
    began, folder = perf_counter(), as_path(output)
    # A missing tool should show now, not after the search.
    profile = load_board(board)
    family = FAMILIES[profile.family]
    if flash and port != VIRTUAL:
        Programmer.find(profile, None).require()
    elif not flash and (port or persist):
        raise InputError("--port and --persist are for a real board", "Add --flash.")
    choose_simulator()
    tools = [bundled("yosys", progress), *(synthesis_tool(name, progress) for name in family.tools)]
    path, plot = folder / "pendulum.json", folder / "pendulum.png"
    # The design must be from this task. What is made from the design may be from any that its file has held.
    task = origin_of([PENDULUM.name], NetworkDesign.kind)
    Outputs([task], [board], overwrite).claim(path, Sort.DESIGN)
    files = Outputs([origin_of([path]), task], [board], overwrite)
    files.claim(plot, Sort.PLOT)
    claim_export(files, folder, path.stem, bus=False)
    claim_build(files, folder, path.stem, profile, pins=False)
    shared: dict[str, Any] = {"overwrite": overwrite, "progress": progress}

    def prepare_tools() -> None:
        for tool in tools:
            tool.prepare()

    with background(prepare_tools):
        evolved = evolve(PENDULUM, output=path, seed=seed, jobs=jobs, evaluations=evaluations, **shared)
        if evolved.interrupted:
            raise KeyboardInterrupt(f"The best design so far is in {evolved.path}.")
    design = evolved.design

    def check(arch: str, lanes: int | None) -> tuple[Exported, Verification, Ran]:
        exported = verilog(path, folder, arch=arch, lanes=lanes, **shared)
        checked = verify(design, verilog=exported.verilog, arch=arch, lanes=lanes, seed=seed, progress=progress)
        if checked.mismatch:
            raise RejectedError(str(checked.mismatch), f"Run `hwgen verify {path} --waves` for a trace.")
        assert checked.episode is not None
        picture = plot_episode(PENDULUM, checked.episode, "The Verilog in closed loop, from a start it never saw")
        files.write(plot, Sort.PLOT, picture)
        with virtual_board(design, arch=arch, lanes=lanes, progress=progress) as simulated:
            flash_board(design, port=simulated.port, progress=progress)
            return exported, checked, run(design, port=simulated.port, seed=seed, progress=progress)

    # While the build runs, check the circuit that it tries first. That is nearly always the one that it keeps.
    with background(lambda: build(path, board, folder, **shared)) as building:
        first = plausible(design.architectures(), profile)[0]
        exported, checked, ran = check(first.name, first.lanes)
    built = building.result()
    if (built.architecture, built.lanes) != (first.name, first.lanes):
        exported, checked, ran = check(built.architecture, built.lanes)
    if flash:
        port = flash_board(path, board, folder, port=port, persist=persist, confirm=confirm, **shared).port
        ran = run(design, port=port, baud=profile.baud, seed=seed, progress=progress)
    if ran.first_mismatch:
        raise RejectedError(str(ran.first_mismatch), f"Run `hwgen verify {path} --board {built.board}`.")
    return Demo(
        holdout_fitness=evolved.holdout_fitness,
        fitness=evolved.fitness,
        verified_steps=checked.steps,
        closed_loop_steps=checked.runs["closed-loop"],
        simulator=checked.simulator,
        board=built.board,
        architecture=str(design.architecture(built.architecture, built.lanes)),
        luts=built.luts,
        dsps=built.dsps,
        fmax_mhz=built.fmax_mhz,
        clock_mhz=built.clock_mhz,
        latency_cycles=built.latency_cycles,
        design=path,
        verilog=exported.verilog,
        bitstream=built.bitstream,
        port=port or VIRTUAL,
        board_steps=ran.steps,
        board_fitness=ran.fitness,
        plot=plot,
        seconds=round(perf_counter() - began, 1),
    )
