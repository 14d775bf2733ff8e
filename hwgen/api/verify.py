"""`verify`: Verilog against the golden model."""

import codecs
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from hwgen.api.kinds import PathLike, resolve
from hwgen.api.options import wants_bus
from hwgen.api.tasks import drives, find_task, task_of
from hwgen.core.design import Design
from hwgen.core.errors import InputError, require_range
from hwgen.core.files import read_limited, require_writable, write_atomically
from hwgen.core.progress import SILENT, Progress
from hwgen.core.runner import Policy, Runner
from hwgen.flow.sim.simulation import Bench, Simulation, choose_simulator
from hwgen.flow.sim.source import Source, find_harness, own_harness
from hwgen.flow.verify import Lockstep, Mismatch, MismatchFound, check
from hwgen.flow.verilog import export
from hwgen.search.seeds import Stream, check_seed, random_stream
from hwgen.tasks.episode import Episode, run_episode
from hwgen.tasks.plant import Plant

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
    latency_cycles: int
    interval_cycles: int
    """The worst of the full-speed run."""
    waves: Path | None
    episode: Episode | None = field(repr=False)
    """Of the Verilog in closed loop with the task's plant."""


def verify(
    design: Design | PathLike,
    *,
    verilog: PathLike | None = None,
    top: str | None = None,
    arch: str | None = None,
    lanes: int | None = None,
    bus: str = "none",
    task: str | Plant | None = None,
    simulator: str = "auto",
    steps: int = 500,
    seed: int = 0,
    waves: PathLike | None = None,
    progress: Progress = SILENT,
) -> Verification:
    """Simulate the design's Verilog, or the file `verilog`, and compare every step with the golden model.

    A mismatch is a result, not an error. `waves` is the path for a VCD trace, which ends at the mismatch or,
    with none, covers the first few steps. `task` defaults to the built-in one that the design was evolved for.
    """
    design, _ = resolve(design)
    require_range("steps", steps, 1, MAX_STEPS)
    check_seed(seed)
    has_bus, architecture, engine = wants_bus(bus), design.architecture(arch, lanes), choose_simulator(simulator)
    plant = task_of(design) if task is None else find_task(task)
    if plant and not drives(design, plant):
        raise InputError(f"The design's ports do not suit the task {plant.name}", "Give the task it was made for.")
    if waves is not None:
        require_writable(Path(waves))

    if verilog is None:
        source = Source(export(design, _MODULE, architecture, has_bus, progress).encode())
        harness = own_harness(design, _MODULE, has_bus)
    else:
        content = read_limited(Path(verilog), MAX_VERILOG_BYTES).removeprefix(codecs.BOM_UTF8)
        source = Source(content, Path(verilog).suffix.lower() == ".sv")
        harness = find_harness(design, source, str(verilog), top, progress)
    # A user's file may hold any of the architectures, so its timing is checked only if one is named.
    promised = architecture if verilog is None or arch else None
    bench = Bench(design, source, harness, promised, engine, waves is not None, progress)
    episode = None

    def closed_loop(runner: Runner) -> None:
        nonlocal episode
        assert plant is not None
        episode = run_episode(plant, Policy(design, runner), plant.starts(random_stream(seed, Stream.VERIFY), 1)[0])

    def everything(both: Lockstep) -> None:
        check(both, steps, seed, closed_loop if plant else None)

    def opening(both: Lockstep) -> None:
        with both.run("random"):
            both.batch(next(iter(design.stimuli(Random(seed), steps).values()))[:_TRACED_STEPS])

    def attempt(title: str, runs: Callable[[Lockstep], None], trace: Path | None) -> tuple[Lockstep, Mismatch | None]:
        with progress.stage(title) as stage, Simulation(bench, seed, trace) as simulation:
            both = Lockstep(simulation, stage)
            try:
                runs(both)
            except MismatchFound as found:
                return both, found.mismatch
            return both, None

    both, mismatch = attempt("Comparing Verilog and model", everything, None)
    if waves is not None:
        with tempfile.TemporaryDirectory(prefix="hwgen-") as scratch:
            attempt("Tracing", everything if mismatch else opening, trace := Path(scratch) / "trace.vcd")
            write_atomically(Path(waves), trace.read_bytes())
    return Verification(
        passed=mismatch is None,
        simulator=engine,
        steps=sum(both.steps.values()),
        runs=both.steps,
        mismatch=mismatch,
        latency_cycles=both.latency,
        interval_cycles=both.interval,
        waves=None if waves is None else Path(waves),
        episode=episode,
    )
