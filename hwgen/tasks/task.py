"""What every kind of task offers to the search, and to anything else that runs a controller on it.

Episodes are the columns, or lanes, of one float64 frame. One compiled function advances all of them.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from hwgen.core.errors import InputError
from hwgen.core.spaces import Spaces

Floats = NDArray[np.float64]
Advance = Callable[[Floats, int, int], int]
"""`advance(frame, lanes, -1)` steps and observes the first lanes, and returns nonzero if any finished.

`advance(frame, 0, k)` begins an episode in lane k, whose start is in the first rows, and observes it.
"""
RESTART = 2.0
"""In a lane's `finished` row: the episode goes on with another recording, so the controller's state is cleared."""


@dataclass(frozen=True)
class Channel:
    """A sensor or an actuator, with its range in the task's units."""

    name: str
    low: float
    high: float
    integer: bool = False
    choice: bool = False
    """An action that is one of the whole numbers from `low` to `high`, which have no order."""
    centred: bool = False
    """An observation whose codes are to be two-sided, although its range is not."""
    labels: tuple[str, ...] = ()
    """A name for each value of a choice."""

    def __post_init__(self) -> None:
        if not isinstance(self.name, str) or not self.name.strip():
            raise InputError(f"{self.name!r} cannot name a channel", "Give it a name, in any script.")
        if not (-1e90 < self.low < self.high < 1e90 and self.high - self.low > 1e-80):
            raise InputError(
                f"The range of {self.name} is {self.low} to {self.high}", "Give two finite ends, low first."
            )


class Rows(NamedTuple):
    """Where each part of the frame starts. The state starts at 0. Each agent's values follow the one before's."""

    action: int
    observation: int
    reward: int
    finished: int
    context: int
    """An address, for a task whose compiled code reads data or calls back."""


class Session:
    """One thread's frame, with whatever its context points to."""

    def __init__(self, frame: Floats) -> None:
        self.frame = frame

    def check(self) -> None:
        """Raise what went wrong where compiled code could not."""

    def close(self) -> None:
        """Release what the frame's episodes used."""


class Task(ABC):
    name: str
    states: tuple[str, ...]
    """Labels for the first rows of the state, which an episode records."""
    observations: tuple[Channel, ...]
    actions: tuple[Channel, ...]
    """These two are those of one agent."""
    steps: int
    """The most in an episode."""
    period: float | None
    agents: int = 1
    """Each runs its own copy of the controller."""
    runs: int = 1
    """The recordings in a log."""

    @property
    def score_name(self) -> str:
        return "fitness"

    @property
    def interpreted(self) -> bool:
        """Whether it steps in Python: slowly, and in one thread of a process at a time."""
        return False

    @property
    def spaces(self) -> Spaces | None:
        return None

    @property
    def goal(self) -> float | None:
        """A score at which the task counts as solved."""
        return None

    @property
    def odd(self) -> tuple[bool, ...] | None:
        """A guess at which observations change sign when the world is mirrored."""
        return None

    @property
    @abstractmethod
    def state_size(self) -> int: ...

    @property
    def rows(self) -> Rows:
        observation = self.state_size + self.agents * len(self.actions)
        reward = observation + self.agents * len(self.observations)
        return Rows(self.state_size, observation, reward, reward + 1, reward + 2)

    @abstractmethod
    def starts(self, rng: np.random.Generator | None, count: int) -> Floats:
        """One start a row: random ones, or the fixed one when given None."""

    def unseen(self, rng: np.random.Generator, count: int) -> Floats:
        """Starts that no search uses, given a generator that none uses."""
        return self.starts(rng, count)

    def fitness(self, rewards: Any, starts: Floats) -> Any:
        """From the sum of each episode's rewards."""
        return rewards / self.steps

    @abstractmethod
    def stepper(self, rows: Rows) -> Advance:
        """A function for Numba to compile."""

    def open(self, frame: Floats, rows: Rows) -> Session:
        return Session(frame)

    def explain(self, error: Exception | None, start: Floats, policy: Callable[[list[float]], Any]) -> InputError:
        """Why an episode raised `error` or, with none, met a NaN. `policy` acts as it did there."""
        cause = f"{type(error).__name__}: {error}" if error else "it gave a value that is not finite"
        return InputError(f"The task {self.name} failed: {cause}", "Correct it.")

    def uncompilable(self, error: Exception) -> Exception:
        """What to raise if Numba refuses the stepper."""
        return error
