"""Runs a simulated core and the golden model in lockstep, and stops at their first difference."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from random import Random

from hwgen.core.design import Design, Rows
from hwgen.core.ports import labels
from hwgen.core.progress import Stage
from hwgen.core.runner import Runner
from hwgen.flow.sim.driver import ProtocolFault
from hwgen.flow.sim.simulation import Simulation

_CHUNK = 50
_RESETS = 40
_RELOADS = 4


@dataclass(frozen=True)
class Mismatch:
    """Either a wrong `value`, or a broken handshake, in which case the last three fields are None."""

    run: str
    step: int
    """Counted from 0 within the run."""
    problem: str
    value: str | None = None
    expected: int | None = None
    actual: int | None = None

    def __str__(self) -> str:
        return f"At step {self.step} of the {self.run} run, {self.problem}"


class MismatchFound(Exception):
    def __init__(self, mismatch: Mismatch) -> None:
        super().__init__(str(mismatch))
        self.mismatch = mismatch


class Lockstep(Runner):
    """Answers with the simulation's outputs, and raises `MismatchFound` unless the model's are the same."""

    def __init__(self, simulation: Simulation, stage: Stage) -> None:
        self.simulation, self._stage = simulation, stage
        self.model = simulation.design.model()
        self.steps: dict[str, int] = {}
        self.latency = self.interval = 0
        self._labels, self._run = labels(simulation.design.outputs), ""

    @contextmanager
    def run(self, name: str, stalls: bool = True) -> Iterator[None]:
        """A named run from reset, after which the core must fall silent."""
        self._run, self.steps[name], self.simulation.stalls = name, 0, stalls
        try:
            self.reset()
            yield
            self.simulation.stay_idle()
        except ProtocolFault as fault:
            raise MismatchFound(Mismatch(name, self.steps[name], str(fault))) from None

    def reset(self) -> None:
        self.simulation.reset()
        self.model.reset()

    def load(self, design: Design) -> None:
        self.simulation.load(design)
        self.model.load(design)

    def step(self, inputs: Sequence[int]) -> list[int]:
        return self.batch([inputs])[0]

    def batch(self, rows: Sequence[Sequence[int]]) -> Rows:
        answers = []
        for first in range(0, len(rows), _CHUNK):
            chunk = rows[first : first + _CHUNK]
            outputs, transfer = self.simulation.transfer(chunk)
            for inputs, actual in zip(chunk, outputs, strict=False):
                self.compare(inputs, actual)
            if transfer.fault:
                raise ProtocolFault(transfer.fault)
            if not self.simulation.stalls:
                self.latency, self.interval = (
                    max(self.latency, transfer.latency),
                    max(self.interval, transfer.interval),
                )
            answers += outputs
        return answers

    def compare(self, inputs: Sequence[int], outputs: Sequence[int]) -> None:
        for label, expected, actual in zip(self._labels, self.model.step(inputs), outputs, strict=True):
            if actual != expected:
                problem = f"{label} is {actual} in the Verilog and {expected} in the model"
                raise MismatchFound(Mismatch(self._run, self.steps[self._run], problem, label, expected, actual))
        self.steps[self._run] += 1
        self._stage.update(note=f"{self._run}: {self.steps[self._run]} steps equal")


def check(
    both: Lockstep,
    steps: int,
    seed: int,
    closed_loop: Callable[[Runner], None] | None,
) -> None:
    """Every run that `hwgen verify` makes. The core's timing is held to its architecture's, if that is known."""
    rng, simulation, promised = Random(seed), both.simulation, both.simulation.architecture
    stimuli = simulation.design.stimuli(rng, steps)
    rows = [row for run in stimuli.values() for row in run]

    def some(count: int) -> Rows:
        return rng.choices(rows, k=count)

    for name, run in stimuli.items():
        with both.run(name):
            both.batch(run)
    with both.run("full-speed", stalls=False):
        both.batch(some(max(steps // 4, 2)))
        if promised and (both.latency > promised.latency or both.interval > promised.interval):
            raise ProtocolFault(f"latency {both.latency} or interval {both.interval} exceeds the design's figure")
    with both.run("reset"):
        longest = (promised.interval if promised else simulation.span) + 2
        for _ in range(min(steps, _RESETS)):
            simulation.abandon(some(1)[0], rng.randint(1, longest))
            both.model.reset()
            both.batch(some(3))
    if closed_loop:
        with both.run("closed-loop"):
            closed_loop(both)
    if simulation.has_bus:
        _check_bus(both, rng, lambda: some(min(steps, _CHUNK)))


def _check_bus(both: Lockstep, rng: Random, some: Callable[[], Rows]) -> None:
    simulation, design = both.simulation, both.simulation.design
    with both.run("bus"):
        if simulation.identity() != (design.shape_id, design.parameter_id):
            raise ProtocolFault(f"the bus reports the IDs {' and '.join(simulation.identity())}, not this design's")
        for row in some()[:8]:
            both.compare(row, simulation.step_over_bus(row))
            both.step(row)
        simulation.clear_over_bus()
        both.model.reset()
        both.batch(some())
        programmable = simulation.is_programmable()
        if simulation.architecture and programmable != simulation.architecture.programmable:
            raise ProtocolFault("the bus is wrong about whether the core is programmable")
    if programmable:
        with both.run("reload"):
            for _ in range(_RELOADS):
                both.load(design.sibling(rng))
                both.batch(some())
                both.reset()
                both.batch(some())
