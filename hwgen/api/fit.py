"""One search for a network, from its options to its champions."""

import dataclasses
import hashlib
import os
import shlex
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from time import perf_counter

from hwgen.aen import rounds
from hwgen.aen.activation import Activation, Approximated, Sigmoid
from hwgen.aen.design import NetworkDesign
from hwgen.aen.interface import Interface
from hwgen.aen.network import Shape
from hwgen.aen.population import Encoding
from hwgen.aen.problem import ControlProblem
from hwgen.aen.rollout import Rollout
from hwgen.aen.shrink import ShrinkPlan
from hwgen.aen.subspaces import Symmetry
from hwgen.api.board_rollout import board_rollout
from hwgen.api.kinds import load_function
from hwgen.api.options import TaskLike
from hwgen.api.tasks import Columns, LogOptions, find_task, task_names
from hwgen.core.columns import column_names
from hwgen.core.design import Design, Provenance, thinned
from hwgen.core.errors import InputError, require_choice, require_range
from hwgen.core.files import PathLike
from hwgen.core.names import name_from
from hwgen.core.outputs import Outputs, origin_of
from hwgen.core.progress import Progress
from hwgen.core.record import Record
from hwgen.search.checkpoint import SAVE_SECONDS, Checkpoint
from hwgen.search.loop import Champion, Plan, Search, State
from hwgen.search.seeds import Stream, check_seed, random_stream
from hwgen.search.settings import Settings
from hwgen.tasks.compiled import compile_task
from hwgen.tasks.disturbed import Disturbed
from hwgen.tasks.log import WARM_UP, WINDOW, Log
from hwgen.tasks.task import Floats, Task

HOLDOUT_STARTS = 100
USUAL_GENES = 12
_FIRST_SHARE = 0.7
"""Of the evaluations, before shrinking."""


@dataclass(frozen=True)
class Request:
    """Every option that the resulting design depends on."""

    task: TaskLike
    inputs: Columns = None
    outputs: Columns = None
    classify: bool = False
    time_column: str | None = None
    episode_column: str | None = None
    period: float | None = None
    bits: int = 8
    genes: int | None = None
    molecules: int = 3
    optimizer: str = "cma"
    population: int | None = None
    generations: int | None = None
    evaluations: int | None = None
    crossover_rate: float | None = None
    mutation_rate: float | None = None
    target: float | None = None
    minimize_area: bool = False
    starts: str = "random"
    noise: float = 0.0
    delay: int = 0
    vary: float = 0.0
    seed: int = 0
    activation: Activation | Design | PathLike | None = None
    floating: bool = field(default=False, metadata={"option": False})
    """The paper's baseline, which has no design."""

    @property
    def command(self) -> str:
        words = ["hwgen", "evolve", *task_names(self.task)]
        for option in dataclasses.fields(self)[1:]:
            value, stated = getattr(self, option.name), option.name in ("bits", "molecules", "optimizer", "seed")
            if option.metadata.get("option", not isinstance(value, Record)) and (stated or value != option.default):
                text = ",".join(column_names(value)) if option.name in ("inputs", "outputs") else str(value)
                words += [f"--{option.name.replace('_', '-')}", *[text] * (value is not True)]
        return shlex.join(words)

    def files(self, overwrite: bool) -> Outputs:
        """What decides whether its results may replace a file."""
        sources = task_names(self.task)
        return Outputs([origin_of(sources, NetworkDesign.kind)], [*sources, self.activation], overwrite)


class Fit:
    """Making one checks the request, and does no long work."""

    def __init__(self, request: Request) -> None:
        self.request = r = request
        require_choice("kind of start", r.starts, ("fixed", "random"))
        check_seed(r.seed)
        plain = find_task(r.task, LogOptions(*(getattr(r, option) for option in LogOptions._fields)))
        self.log, disturbed = plain if isinstance(plain, Log) else None, bool(r.noise or r.delay or r.vary)

        def disturb(task: Task) -> Task:
            return Disturbed(task, r.noise, r.delay, r.vary, r.starts == "fixed") if disturbed else task

        self.task = disturb(plain)
        self._taught = disturb(self.log.teacher()) if self.log else self.task
        self._noisy = disturbed or (self.log.windowed if self.log else r.starts == "random")
        self._interface = interface = Interface.of(plain, r.bits)
        self._symmetry = Symmetry(plain.odd, interface.partners) if plain.odd else None
        genes = max(USUAL_GENES, interface.elements + 4) if r.genes is None else r.genes
        activation = r.activation or Sigmoid()
        if isinstance(activation, str | os.PathLike | Design):
            activation = Approximated(function=load_function(activation))
        shape = Shape(r.bits, len(interface.inputs), genes, r.molecules, interface.elements, activation)
        self.encoding = Encoding(shape, r.floating)
        if r.target is not None and self.log:
            raise InputError("--target is for a task with episodes", "Limit a search on a log with --evaluations.")
        if r.minimize_area and r.optimizer != "cma":
            raise InputError("--minimize-area needs the default optimizer", "Leave out --optimizer.")
        require_range("target", r.target or 0, -1e300, 1e300)
        # A search for a small core should not stop at the first network that is good enough.
        self._stop_at = None if r.minimize_area else self.task.goal if r.target is None else r.target
        usual = rounds.usual_effort(
            self.task, self._noisy, min(self.log.seen, 2 * (WINDOW + WARM_UP)) if self.log else plain.steps
        )
        usual = usual._replace(evaluations=int(usual.evaluations / (_FIRST_SHARE if r.minimize_area else 1)))
        rates = r.crossover_rate, r.mutation_rate
        self.settings = Settings.resolve(
            r.optimizer, r.population, r.generations, r.evaluations, *rates, self.encoding.size, usual
        )
        self.state, self.seconds, self.interrupted = State(), 0.0, False

    @property
    def identity(self) -> str:
        """Of the search: all but the task's code."""
        data = hashlib.sha256(self.log.fingerprint()).hexdigest() if self.log else ""
        interface = self._interface_in_checkpoints()
        return repr((self.request.command, self.settings, self.encoding.shape, interface, self.task.steps, data))

    def _interface_in_checkpoints(self) -> Interface:
        """Checkpoint format 1 has the channels' own names or, of a log, no period and their ASCII letters only."""
        interface, ports = self._interface, []
        for k, port in enumerate([*interface.inputs, *interface.outputs]):
            name = name_from(port.own_name, f"column{k}") if self.log else port.own_name
            ports.append(port.model_copy(update={"name": name}))
        inputs, outputs = tuple(ports[: len(interface.inputs)]), tuple(ports[len(interface.inputs) :])
        return interface._replace(inputs=inputs, outputs=outputs, period=None if self.log else interface.period)

    def _plan(self, problem: ControlProblem, rollout: Rollout) -> Plan:
        def inputs_of(genome: Floats) -> Floats:
            problem.evaluations += 1
            return rollout.inputs(self.encoding.decode(genome[None]), problem.trials[0])

        settings, shrink = self.settings, self.request.minimize_area
        if settings.optimizer != "cma":
            return rounds.classic_plan(self.encoding, settings)
        episodic = rounds.INTERPRETED if self.task.interpreted else rounds.RANDOM if self._noisy else rounds.FIXED
        first = replace(settings, evaluations=int(_FIRST_SHARE * settings.evaluations)) if shrink else settings
        plan = rounds.DefaultPlan(
            self.encoding, first, rounds.LOG if self.log else episodic, inputs_of, not shrink, self._symmetry
        )
        return ShrinkPlan(plan, self.encoding, settings, problem, inputs_of) if shrink else plan

    @contextmanager
    def run(
        self, jobs: int, port: str | None, output: Path | None, resume: bool, progress: Progress
    ) -> Iterator[Callable[[Champion], tuple[float, float]]]:
        """Search, and then give a function from a champion to its scores on seen and on unseen cases.

        There is a checkpoint beside `output` until the block ends, and after it if the search was cut short.
        """
        r, shape, encoding = self.request, self.encoding.shape, self.encoding
        if port is not None and self.log and any(channel.choice for channel in self.task.actions):
            raise InputError("A board gives only a class, and the search needs each one's level", "Leave out --port.")
        with ExitStack() as stack:
            with progress.stage("Preparing the search kernel"):
                rollout = stack.enter_context(Rollout(shape, self._taught, jobs, r.floating))
            board = (
                None
                if port is None
                else stack.enter_context(board_rollout(port, self._interface, shape, self.task, progress))
            )
            trials = (
                self._taught.starts(random_stream(r.seed, Stream.TRIALS), self.settings.trials) if self._noisy else None
            )
            problem = ControlProblem(encoding, self._taught, board or rollout, trials, self._stop_at)
            checkpoint = output and Checkpoint(output, self.identity, compile_task(self._taught).__name__)
            search = Search(
                problem,
                r.seed,
                self._resume(checkpoint, problem) if checkpoint and resume else State(),
                checkpoint.keep if checkpoint else lambda _: None,
                self._taught.score_name,
            )
            began = perf_counter()
            try:
                search.run(self._plan(problem, rollout), self.settings.evaluations, self._stop_at, "Evolving", progress)
            except BaseException as error:
                if checkpoint:
                    checkpoint.save(search.state)
                if not isinstance(error, KeyboardInterrupt) or search.state.best is None:
                    raise
                self.interrupted = True
            self.state, self.seconds = search.state, round(perf_counter() - began, 3)
            if board and self.state.best and not self.interrupted:
                board.load(encoding.decode(self.state.best.genome[None]).network(shape, 0))
            scorer = stack.enter_context(Rollout(shape, self.task, jobs, r.floating)) if self.log else rollout
            unseen = self.task.unseen(random_stream(r.seed, Stream.HOLDOUT), HOLDOUT_STARTS)

            def score(champion: Champion) -> tuple[float, float]:
                network = encoding.decode(champion.genome[None])
                seen = scorer(network, self.task.starts(None, 1)).fitness.mean() if self.log else champion.fitness
                return float(seen), float(scorer(network, unseen).fitness.mean())

            if checkpoint and self.seconds > SAVE_SECONDS:
                checkpoint.save(self.state)
            yield score
            if checkpoint and not self.interrupted:
                checkpoint.remove()

    def _resume(self, checkpoint: Checkpoint, problem: ControlProblem) -> State:
        """After a task is edited, what its champions scored before no longer counts."""
        state = checkpoint.load()
        if not checkpoint.edited:
            return state
        again = [problem.judge(old.genome, -float("inf"))._replace(stage=old.stage) for old in state.champions]
        return replace(
            state, finished=tuple(again[: len(state.finished)]), leader=again[-1] if state.leader else None, history=()
        )

    def design(self, champion: Champion, scores: tuple[float, float]) -> NetworkDesign:
        r, spent = self.request, {"evaluations": self.state.evaluations, "steps": self.state.steps}
        provenance = Provenance(
            command=r.command + "  # interrupted" * self.interrupted,
            seed=r.seed,
            task=self.task.name,
            sources=tuple(task_names(r.task)),
            scores={"holdout_fitness": scores[1], "fitness": scores[0], **spent},
            history=thinned(self.state.history),
        )
        return self._interface.design(
            self.encoding.decode(champion.genome[None]).network(self.encoding.shape, 0), provenance
        )
