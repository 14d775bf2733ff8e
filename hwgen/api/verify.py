"""`verify`: Verilog against the golden model."""

import codecs
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from hwgen.api.kinds import resolve
from hwgen.api.options import TaskLike, origins_of, wants_bus
from hwgen.api.tasks import task_for
from hwgen.core.design import Design
from hwgen.core.errors import InputError, require_choice, require_range
from hwgen.core.files import PathLike, as_path, read_limited
from hwgen.core.outputs import Outputs, Sort
from hwgen.core.progress import SILENT, Progress
from hwgen.core.runner import Policy
from hwgen.flow import evidence
from hwgen.flow.combinational import export_combinational, first_difference
from hwgen.flow.lockstep import Mismatch, MismatchFound
from hwgen.flow.sim.choice import choose_simulator
from hwgen.flow.sim.simulation import Bench, Simulation
from hwgen.flow.sim.source import Source, find_harness, own_harness
from hwgen.flow.verify import CoreLockstep, check
from hwgen.flow.verilog import export
from hwgen.search.seeds import Stream, check_seed, random_stream
from hwgen.tasks.episode import Controller, Episode, Player

MAX_VERILOG_BYTES = 256 << 20
MAX_STEPS = 1_000_000
_MODULE = "core"
_TRACED_STEPS = 8


@dataclass(frozen=True)
class Verification:
    passed: bool
    simulator: str
    steps: int
    """That were compared and equal."""
    runs: dict[str, int]
    mismatch: Mismatch | None
    fitness: float | None
    """Of the closed-loop run."""
    latency_cycles: int | None
    interval_cycles: int | None
    """The worst of the full-speed run, which a whole board does not have."""
    waves: Path | None
    episode: Episode | None = field(repr=False)
    """Of the Verilog in closed loop with the task's plant."""


def _read(path: PathLike) -> Source:
    content = read_limited(Path(path), MAX_VERILOG_BYTES).removeprefix(codecs.BOM_UTF8)
    return Source(content, Path(path).suffix.lower() == ".sv")


def verify(
    design: Design | PathLike,
    *,
    verilog: PathLike | None = None,
    top: str | None = None,
    arch: str | None = None,
    lanes: int | None = None,
    bus: str = "none",
    combinational: bool = False,
    level: str = "rtl",
    board: PathLike | None = None,
    pins: PathLike | None = None,
    task: TaskLike | None = None,
    simulator: str = "auto",
    steps: int | None = None,
    seed: int = 0,
    waves: PathLike | None = None,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> Verification:
    """Simulate the design's Verilog, or the file `verilog`, and compare every step with the golden model.

    A mismatch is a result, not an error. `waves` is the path for a VCD trace, which ends at the mismatch or,
    with none, covers the first few steps. `task` defaults to the built-in one that the design was evolved for.

    With `board` or `pins` it is the whole board that is simulated, through its pins: its Verilog or, at the `level`
    `netlist`, what synthesis made of that.
    """
    original, (design, _) = design, resolve(design)
    files = Outputs(origins_of(design, original), [original, verilog, task], overwrite)
    length = design.usual_steps(design.architecture(arch, lanes)) if steps is None else steps
    require_range("steps", length, 1, MAX_STEPS)
    check_seed(seed)
    require_choice("level", level, ("rtl", "netlist"))
    has_bus, architecture, plant = wants_bus(bus), design.architecture(arch, lanes), task_for(design, task)
    episode: Episode | None = None
    cut_short = level == "netlist" and pins is None  # A netlist takes 20 ms a step.

    def control(policy: Controller) -> None:
        nonlocal episode
        assert plant is not None
        play = Player(plant)
        start = plant.unseen(random_stream(seed, Stream.VERIFY), 1)[0]
        episode = play(play.controller(design, policy), start, length if cut_short else None)

    def report(runs: dict[str, int], mismatch: Mismatch | None, timing: tuple[int | None, int | None]) -> Verification:
        fitness, trace = episode.fitness if episode and not cut_short else None, None if waves is None else Path(waves)
        what = "combinational" if combinational else f"{architecture}{', with the bus' * has_bus}"
        what = (
            f"the board {board or pins}, {level}"
            if whole_board
            else f"the file {Path(verilog).name}"
            if verilog
            else what
        )
        evidence.record(design, "verify", what, mismatch=mismatch and str(mismatch), runs=runs, simulator=engine)
        return Verification(
            mismatch is None, engine, sum(runs.values()), runs, mismatch, fitness, *timing, trace, episode
        )

    whole_board = board is not None or pins is not None or level == "netlist"
    if combinational:
        if whole_board or has_bus or waves is not None:
            raise InputError("--combinational has no board, bus or waves", "Leave them out.")
        given = Source(export_combinational(design, _MODULE, progress).encode()) if verilog is None else _read(verilog)
        engine, mismatch = "gates", first_difference(design, given, top, progress)
        return report(
            {"exhaustive": mismatch.step if mismatch else 1 << design.inputs[0].width}, mismatch, (None, None)
        )
    engine = simulating = choose_simulator(simulator, cocotb=not whole_board)
    if whole_board:
        from hwgen.api.target import find_target
        from hwgen.api.verify_board import verify_board

        if verilog is not None or has_bus or waves is not None:
            raise InputError("--verilog, --bus and --waves are for a core, not a whole board", "Leave them out.")
        target, loop = find_target(design, board, pins, arch, lanes), control if plant else None
        return report(*verify_board(target, level == "netlist", simulating, length, seed, loop, progress), (None, None))
    if waves is not None:
        files.claim(as_path(waves), Sort.TRACE)

    if verilog is None:
        source = Source(export(design, _MODULE, architecture, has_bus, progress).encode())
        harness = own_harness(design, _MODULE, has_bus)
    else:
        source = _read(verilog)
        harness = find_harness(design, source, str(verilog), top, progress)
    # A user's file may hold any of the architectures, so its timing is checked only if one is named.
    promised = architecture if verilog is None or arch else None
    bench = Bench(design, source, harness, promised, simulating, waves is not None, progress)

    def everything(both: CoreLockstep) -> None:
        check(both, length, seed, (lambda runner: control(Policy(design, runner))) if plant else None)

    def opening(both: CoreLockstep) -> None:
        with both.run("random"):
            both.batch(next(iter(design.stimuli(Random(seed), length).values()))[:_TRACED_STEPS])

    def attempt(
        title: str, runs: Callable[[CoreLockstep], None], trace: Path | None
    ) -> tuple[CoreLockstep, Mismatch | None]:
        with progress.stage(title) as stage, Simulation(bench, seed, trace) as simulation:
            both = CoreLockstep(simulation, stage)
            try:
                runs(both)
            except MismatchFound as found:
                return both, found.mismatch
            return both, None

    both, mismatch = attempt("Comparing Verilog and model", everything, None)
    if waves is not None:
        with tempfile.TemporaryDirectory(prefix="hwgen-") as scratch:
            attempt("Tracing", everything if mismatch else opening, trace := Path(scratch) / "trace.vcd")
            files.write(as_path(waves), Sort.TRACE, trace.read_bytes())
    return report(both.steps, mismatch, (both.latency, both.interval))
