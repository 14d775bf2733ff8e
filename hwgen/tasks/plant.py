"""A simulated system, written as plain functions."""

import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import as_strided

from hwgen.core import jit
from hwgen.core.errors import InputError, require_range
from hwgen.core.simd import WIDTH, column
from hwgen.core.user_code import blame, numba_fault
from hwgen.tasks.portable import portable
from hwgen.tasks.task import Advance, Channel, Floats, Rows, Task

MAX_STEPS, MAX_STATES, MAX_AGENTS = 10**8, 10_000, 64
_VECTOR = 8


def _observe_state(state: Floats, observation: Floats) -> None:
    for k in range(len(observation)):
        observation[k] = state[k]


@dataclass(frozen=True)
class Plant(Task):
    """Numba compiles `observe` and `step`, with the helpers that they call, and runs them on many episodes at once.

    An episode's fitness is the sum of its rewards divided by `steps`.
    """

    name: str
    states: tuple[str, ...]
    """A label for each value of the state, a vector of floats."""
    observations: tuple[Channel, ...]
    actions: tuple[Channel, ...]
    steps: int
    period: float
    """Seconds per step."""
    reset: Callable[[np.random.Generator | None], Sequence[float]]
    """Returns a first state: a random one, or the fixed one when given None. Ordinary Python."""
    observe: Callable[[Floats, Floats], None] = _observe_state
    """`observe(state, observation)` fills in every value of the observation. By default they are the first states."""
    step: Callable[[Floats, Floats], tuple[float, bool]] = None  # type: ignore[assignment]
    """`step(state, action)` advances the state in place and returns `(reward, finished)`."""
    constants: Mapping[str, float] = field(default_factory=dict)
    """What `--vary` varies. Their values follow the states in the state vector."""
    agents: int = 1

    def __post_init__(self) -> None:
        require_range("steps", self.steps, 1, MAX_STEPS)
        require_range("period", self.period, 1e-12, 1e9)
        require_range("agents", self.agents, 1, MAX_AGENTS)
        require_range("The number of states", len(self.states), 1, MAX_STATES)
        if not all(map(callable, (self.reset, self.observe, self.step))):
            raise InputError(f"The plant {self.name} lacks a function", "Give it `reset` and `step`.")
        for channels in (self.observations, self.actions):
            if not (isinstance(channels, Sequence) and channels and all(isinstance(c, Channel) for c in channels)):
                raise InputError(f"The plant {self.name} lacks channels", "Give lists of hwgen.Channel.")
            if len({channel.name for channel in channels}) < len(channels):
                raise InputError(f"Two channels of {self.name} have the same name", "Rename one.")

    @property
    def state_size(self) -> int:
        return len(self.states) + len(self.constants)

    def _fault(self, cause: str) -> InputError:
        return InputError(f"The plant {self.name} failed: {cause}", "Correct it.")

    def starts(self, rng: np.random.Generator | None, count: int) -> Floats:
        try:
            with redirect_stdout(sys.stderr):
                starts = [np.array(self.reset(rng), np.float64) for _ in range(count)]
        except Exception as error:
            raise self._fault(blame(error) + " (rng is None for the fixed start)" * (rng is None)) from None
        if odd := [start for start in starts if start.shape != (len(self.states),) or np.isnan(start).any()]:
            raise self._fault(f"reset returned {odd[0].tolist()}, not a number for each of {len(self.states)} states")
        return np.column_stack([starts, np.tile(list(self.constants.values()), (count, 1))])

    def stepper(self, rows: Rows) -> Advance:
        step, observe, size = jit.spliced(portable(self.step)), portable(self.observe), self.state_size
        action, observation, reward, finished, _ = rows

        @jit.checked
        def step_lane(memory: Floats, lane: int) -> bool:
            earned, done = step(column(memory, 0, size, lane), column(memory, action, observation, lane))
            tally = column(memory, reward, finished + 1, lane)
            tally[0] += earned
            tally[1] = bool(done)
            return bool(done)

        def advance(memory: Floats, lanes: int, fresh: int) -> int:
            # With the shape a constant, LLVM sees that rows cannot overlap and vectorises across lanes.
            frame = as_strided(memory, (finished + 1, WIDTH), (8 * WIDTH, 8))
            if fresh >= 0:
                frame[observation:reward, fresh] = np.nan  # So that a value left out is noticed.
                observe(column(memory, 0, size, fresh), column(memory, observation, reward, fresh))
                return 0
            # A whole vector costs less than a scalar remainder, so fill it with copies of a live episode.
            padded = -(-lanes // _VECTOR) * _VECTOR
            for row in range(observation):
                for lane in range(lanes, padded):
                    frame[row, lane] = frame[row, 0]
            ended = 0
            for lane in range(min(padded, WIDTH)):
                ended += step_lane(memory, lane)
            for lane in range(min(padded, WIDTH)):
                observe(column(memory, 0, size, lane), column(memory, observation, reward, lane))
            return ended

        return advance

    def explain(self, error: Exception | None, start: Floats, policy: Callable[[list[float]], Any]) -> InputError:
        return self._replay(start, policy) or super().explain(error, start, policy)

    def _replay(self, start: Floats, policy: Callable[[list[float]], Any]) -> InputError | None:
        """Runs an episode in plain Python, which knows its lines."""
        state, observation = start[: self.state_size].copy(), np.full(self.agents * len(self.observations), np.nan)
        step, observe, number = portable(self.step), portable(self.observe), 0
        try:
            with np.errstate(all="ignore"), redirect_stdout(sys.stderr):
                for number in range(self.steps):
                    observe(state, observation)
                    if not (fine := np.isfinite(observation)).all():
                        name = self.observations[fine.argmin() % len(self.observations)].name
                        return self._fault(f"at step {number} the observation {name} is not finite, or was never set")
                    reward, finished = step(state, np.array(policy(observation.tolist()), np.float64))
                    if np.isnan(state).any() or not np.isfinite(reward):
                        labels = [*self.states, *self.constants]
                        name = f"state {labels[np.isnan(state).argmax()]!r}" if np.isnan(state).any() else "reward"
                        return self._fault(f"at step {number} the {name} is not finite")
                    if finished:
                        break
        except Exception as raised:
            return self._fault(f"at step {number}, {blame(raised)}")
        return None

    def uncompilable(self, error: Exception) -> InputError:
        (where, reason), (start,) = numba_fault(error), self.starts(None, 1)
        if where is None:  # Such as a `step` that returns one value. Python says that better.
            rest = [min(max(0.0, channel.low), channel.high) for channel in self.actions] * self.agents
            if fault := self._replay(start, lambda _: rest):
                return fault
        cause = f"Numba cannot compile {where or f'the plant {self.name}'}: {reason}"
        return InputError(cause, "Keep to numbers, tuples, NumPy and `math` there.")
