"""A task with noisy sensors, late readings and uncertain constants."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hwgen.core.bits import scramble
from hwgen.core.errors import InputError, require_range
from hwgen.core.spaces import Spaces
from hwgen.tasks.plant import Plant
from hwgen.tasks.task import Advance, Floats, Rows, Session, Task

MAX_DELAY = 100
_FOUR_UNIFORMS = 65536 / 3**0.5
"""The standard deviation of the sum of four 16-bit numbers."""


def _bell(counter: float) -> float:
    """Nearly normal."""
    bits = scramble(counter)
    total = (bits & 0xFFFF) + (bits >> 16 & 0xFFFF) + (bits >> 32 & 0xFFFF) + (bits >> 48 & 0xFFFF)
    return float(total - 2 * 0xFFFF) * (1 / _FOUR_UNIFORMS)


class Disturbed(Task):
    """`noise` is a standard deviation, as a share of each sensor's range. Each episode has its own delay, of up to
    `delay` steps, and its own constants, within the share `vary`. If `fixed`, only those are random.
    """

    def __init__(self, task: Task, noise: float, delay: int, vary: float, fixed: bool = False) -> None:
        require_range("noise", noise, 0, 1)
        require_range("delay", delay, 0, MAX_DELAY)
        require_range("vary", vary, 0, 0.9)
        self._constants = len(task.constants) if isinstance(task, Plant) else 0
        if vary and not self._constants:
            raise InputError(
                f"The task {task.name} has no constants to vary", "Give a plant `constants`, or leave out --vary."
            )
        self._task, self._noise, self._delay, self._vary, self._fixed = task, noise, delay, vary, fixed
        self.name, self.states, self.steps, self.period = task.name, task.states, task.steps, task.period
        self.observations, self.actions, self.agents = task.observations, task.actions, task.agents
        self.runs = task.runs

    @property
    def score_name(self) -> str:
        return self._task.score_name

    @property
    def interpreted(self) -> bool:
        return self._task.interpreted

    @property
    def spaces(self) -> Spaces | None:
        return self._task.spaces

    @property
    def goal(self) -> float | None:
        return self._task.goal

    @property
    def state_size(self) -> int:
        """Then come the noise's counter, the delay, and the readings of the last steps."""
        return self._task.state_size + 2 + self._delay * self.agents * len(self.observations)

    def _extend(self, starts: Floats, rng: np.random.Generator | None) -> Floats:
        rng, count = rng or np.random.default_rng(0), len(starts)
        starts = np.pad(starts, [(0, 0), (0, self._task.state_size - starts.shape[1])])
        starts[:, starts.shape[1] - self._constants :] *= 1 + rng.uniform(-1, 1, (count, self._constants)) * self._vary
        return np.column_stack([starts, rng.integers(1 << 52, size=count), rng.integers(self._delay + 1, size=count)])

    def starts(self, rng: np.random.Generator | None, count: int) -> Floats:
        return self._extend(self._task.starts(None if self._fixed else rng, count), rng)

    def unseen(self, rng: np.random.Generator, count: int) -> Floats:
        return self._extend(self._task.unseen(rng, count), rng)

    def fitness(self, rewards: Any, starts: Floats) -> Any:
        return self._task.fitness(rewards, starts)

    def stepper(self, rows: Rows) -> Advance:
        inner, longest, noisy = self._task.stepper(rows), self._delay, bool(self._noise)
        counter, observation = self._task.state_size, rows.observation
        spreads = np.array([self._noise * (channel.high - channel.low) for channel in self.observations] * self.agents)

        def advance(frame: Floats, lanes: int, fresh: int) -> int:
            ended = inner(frame, lanes, fresh)
            first, end = (fresh, fresh + 1) if fresh >= 0 else (0, lanes)
            for k in range(len(spreads)):
                for lane in range(first, end):
                    value = reading = frame[observation + k, lane]
                    for age in range(longest):
                        row = counter + 2 + k * longest + age
                        value, frame[row, lane] = value if fresh >= 0 else frame[row, lane], value
                        reading = value if frame[counter + 1, lane] > age else reading
                    if noisy:
                        frame[counter, lane] += 1
                        reading += spreads[k] * _bell(frame[counter, lane])
                    frame[observation + k, lane] = reading
            return ended

        return advance

    def open(self, frame: Floats, rows: Rows) -> Session:
        return self._task.open(frame, rows)

    def explain(self, error: Exception | None, start: Floats, policy: Callable[[list[float]], Any]) -> InputError:
        return self._task.explain(error, start, policy)

    def uncompilable(self, error: Exception) -> Exception:
        return self._task.uncompilable(error)
