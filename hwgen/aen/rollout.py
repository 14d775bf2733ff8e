"""Scores populations of networks on a task, on several cores."""

from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import ExitStack
from typing import Any, NamedTuple, Self

import numba
import numpy as np
from numpy.typing import NDArray

from hwgen.aen.interface import Interface
from hwgen.aen.kernel import Episodes, Lanes, Wiring, compile_kernel
from hwgen.aen.kernel_network import FLOATING, NARROW, NARROW_BITS, WIDE, Constants, allocate, constants
from hwgen.aen.network import Shape
from hwgen.aen.population import Encoding, Population
from hwgen.aen.pruning import prune
from hwgen.core.errors import HwgenError
from hwgen.core.runner import Policy
from hwgen.core.simd import WIDTH, aligned_rows
from hwgen.search.processes import ForkedPool
from hwgen.tasks.compiled import compile_task, open_session
from hwgen.tasks.episode import Team
from hwgen.tasks.task import Floats, Task

_TRACED_STEPS = 4000


class Outcome(NamedTuple):
    """By network and start."""

    fitness: Floats
    steps: NDArray[np.int64]


class Rollout:
    """Every episode is computed on its own, so the outcome is the same for any number of jobs.

    A compiled task runs on threads, and one that steps in Python in processes.
    """

    def __init__(self, shape: Shape, task: Task, jobs: int = 1, floating: bool = False) -> None:
        self._shape, self._task, self._advance = shape, task, compile_task(task)
        self._form = FLOATING if floating else NARROW if shape.bits <= NARROW_BITS else WIDE
        self._interface = Interface.of(task, shape.bits)
        inputs, outputs, readouts = self._interface[:3]
        self._wiring = Wiring(
            task.rows,
            task.agents,
            input_offsets=np.array([port.offset for port in inputs]),
            input_gains=np.array([1.0 / port.unit for port in inputs]),
            output_offsets=np.array([port.offset for port in outputs]),
            output_units=np.array([port.unit for port in outputs]),
            output_rounds=np.array([port.integer for port in outputs]),
            output_ranges=np.array([port.span for port in outputs]),
            readout_sizes=np.array([readout.size for readout in readouts]),
            readout_choices=np.array([readout.kind == "choice" for readout in readouts]),
        )
        self._stack = ExitStack()
        self._sessions = [open_session(task) for _ in range(1 if task.interpreted else jobs)]
        for session in self._sessions:
            self._stack.callback(session.close)
        self._constants = constants(shape, floating)
        self._allocated: dict[tuple[int, int], tuple[Constants, list[Lanes]]] = {}
        encoding = Encoding(shape, floating)
        nothing = encoding.decode(np.zeros((1, encoding.size))), self._episodes(np.zeros((1, 1)), 1, 1)
        types = map(numba.typeof, (self._constants, self._wiring, self._memory(shape)[1][0], *nothing))
        self._kernel = compile_kernel(self._form, *types)
        self._pool = self._stack.enter_context(ForkedPool(self._alone, jobs)) if task.interpreted and jobs > 1 else None
        self._threads = self._stack.enter_context(ThreadPoolExecutor(len(self._sessions)))

    def _memory(self, shape: Shape) -> tuple[Constants, list[Lanes]]:
        if (size := (shape.genes, shape.molecules)) not in self._allocated:
            lanes = [
                Lanes(
                    *allocate(shape, self._form, self._task.agents),
                    s.frame,
                    aligned_rows(1, np.int64)[0],
                    aligned_rows(1, np.int64)[0],
                    aligned_rows(1, np.float64),
                )
                for s in self._sessions
            ]
            self._allocated[size] = self._constants._replace(genes=shape.genes, molecules=shape.molecules), lanes
        return self._allocated[size]

    def _episodes(self, starts: Floats, count: int, length: int, traced: int = 0) -> Episodes:
        results = np.zeros(count), np.zeros(count, np.int64), np.zeros(1, np.bool_)
        return Episodes(np.ascontiguousarray(starts), length, *results, np.zeros((traced, self._shape.inputs)))

    def _alone(self, shape: Shape, population: Population, starts: Floats, length: int) -> tuple[Any, Any]:
        """In a process of the pool, which has no threads."""
        episodes, (shared, (lanes,)) = (
            self._episodes(starts, len(population.weights) * len(starts), length),
            self._memory(shape),
        )
        self._kernel(shared, self._wiring, lanes, population, episodes, (0, 1), self._advance)
        self._sessions[0].check()
        return episodes.rewards, episodes.steps

    def _threaded(self, shape: Shape, population: Population, episodes: Episodes) -> tuple[Any, Any]:
        shared, lanes = self._memory(shape)
        # A thread with less than a vector of episodes would leave its network's lanes empty, but not its task's.
        threads, runs = min(len(lanes), -(-len(episodes.rewards) // (WIDTH // 2))), []
        try:
            for k in range(threads):
                arguments = shared, self._wiring, lanes[k], population, episodes, (k, threads), self._advance
                runs.append(self._threads.submit(self._kernel, *arguments))
            for run in runs:
                run.result()
        finally:
            episodes.stop[0] = True
            wait(runs)
        for session in self._sessions:
            session.check()
        return episodes.rewards, episodes.steps

    def _run(self, population: Population, starts: Floats, length: int) -> tuple[Any, Any]:
        shape, population = prune(self._shape, population)
        count = len(population.weights)
        if self._pool is None:
            return self._threaded(shape, population, self._episodes(starts, count * len(starts), length))
        if count == 1:
            shares = [(population, part) for part in np.array_split(starts, self._pool.jobs) if len(part)]
        else:
            parts = np.array_split(np.arange(count), min(self._pool.jobs, count))
            shares = [(Population(*(array[part] for array in population)), starts) for part in parts]
        rewards, steps = zip(*self._pool.map([(shape, *share, length) for share in shares]), strict=True)
        return np.concatenate(rewards), np.concatenate(steps)

    def __call__(self, population: Population, starts: Floats, length: int | None = None) -> Outcome:
        """Run every network from every start, for the whole episode or only its first `length` steps."""
        grid, length = (len(population.weights), len(starts)), length or self._task.steps
        try:
            rewards, steps = self._run(population, starts, length)
        except HwgenError:
            raise
        except Exception as error:
            raise self._explain(error, population, starts, self._find_raising(population, starts, length)) from None
        if not (finite := np.isfinite(rewards)).all():
            raise self._explain(None, population, starts, int(finite.argmin()))
        return Outcome(self._task.fitness(rewards.reshape(grid), starts), steps.reshape(grid))

    def _find_raising(self, population: Population, starts: Floats, length: int) -> int:
        for episode in range(len(population.weights) * len(starts)):
            network, start = divmod(episode, len(starts))
            try:
                self._run(Population(*(array[[network]] for array in population)), starts[[start]], length)
            except Exception:
                return episode
        return 0

    def _explain(self, error: Exception | None, population: Population, starts: Floats, episode: int) -> HwgenError:
        design = self._interface.design(population.network(self._shape, episode // len(starts)))
        policy = Team([Policy(design, design.model()) for _ in range(self._task.agents)])
        return self._task.explain(error, starts[episode % len(starts)], policy)

    def inputs(self, population: Population, start: Floats) -> Floats:
        """What one network sees in the first steps of an episode, on the scale where P is 1."""
        length = min(self._task.steps, _TRACED_STEPS) if not self._task.interpreted else self._task.steps
        episodes = self._episodes(start[None], 1, length, length)
        _, (steps,) = self._threaded(*prune(self._shape, population), episodes)
        return episodes.trace[:steps] / self._shape.top

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()
