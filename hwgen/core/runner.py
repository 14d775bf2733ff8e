"""One interface over everything that computes a design: its golden model, a simulator, a board."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hwgen.core.ports import check_count, flatten

if TYPE_CHECKING:
    from hwgen.core.design import Design


class Runner(ABC):
    """Steps a design on raw integers."""

    @abstractmethod
    def reset(self) -> None:
        """Clear the run state and keep the parameters."""

    @abstractmethod
    def load(self, design: Design) -> None:
        """Take the parameters of a design of the same shape, and clear the run state."""

    @abstractmethod
    def step(self, inputs: Sequence[int]) -> list[int]:
        """One flat list of input codes in, one of output codes out."""

    def batch(self, rows: Sequence[Sequence[int]]) -> list[list[int]]:
        """Consecutive steps."""
        return [self.step(row) for row in rows]


class Policy:
    """A runner in the user's units, without the status flags."""

    def __init__(self, design: Design, runner: Runner) -> None:
        self._runner = runner
        self._inputs = flatten(design.inputs)
        self._outputs = flatten(design.outputs)

    def reset(self) -> None:
        self._runner.reset()

    def __call__(self, observation: Sequence[float]) -> list[float]:
        check_count(observation, len(self._inputs))
        raw = self._runner.step([p.encode(x) for p, x in zip(self._inputs, observation, strict=True)])
        return [port.decode(code) for port, code in zip(self._outputs, raw, strict=True) if not port.flag]


class SpacePolicy(Policy):
    """Takes an environment's observation, and returns its action."""

    def __init__(self, design: Design, runner: Runner) -> None:
        super().__init__(design, runner)
        assert design.spaces is not None
        self._spaces = design.spaces

    def __call__(self, observation: Any) -> Any:
        return self._spaces.action.action(super().__call__(self._spaces.observation.inputs(observation)))
