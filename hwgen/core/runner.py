"""One interface over everything that computes a design: its golden model, a simulator, a board."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from hwgen.core.ports import check_count, flatten, own_labels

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
    """A runner in the user's units. A call returns the outputs, and leaves its status in two attributes."""

    def __init__(self, design: Design, runner: Runner) -> None:
        self._runner = runner
        self._inputs = flatten(design.inputs)
        self._outputs = flatten(design.outputs)
        self._labels = own_labels(design.inputs)
        self._forget()

    def _forget(self) -> None:
        self._observation: Sequence[float] = ()
        self._codes = [0] * len(self._outputs)

    @property
    def flags(self) -> dict[str, bool]:
        """Whether the last step raised each of the design's status flags, such as `overflow` and `timeout`."""
        return {port.name: bool(code) for port, code in zip(self._outputs, self._codes, strict=True) if port.flag}

    @property
    def out_of_range(self) -> list[str]:
        """The inputs of the last step that lay outside the ranges that the design was made for."""
        given = zip(self._labels, self._inputs, self._observation, strict=False)
        return [label for label, port, value in given if not port.covers(value)]

    def reset(self) -> None:
        self._runner.reset()
        self._forget()

    def __call__(self, observation: Sequence[float]) -> list[float]:
        check_count(observation, len(self._inputs))
        self._observation = tuple(observation)
        self._codes = self._runner.step([p.encode(x) for p, x in zip(self._inputs, observation, strict=True)])
        return [port.decode(code) for port, code in zip(self._outputs, self._codes, strict=True) if not port.flag]


class SpacePolicy(Policy):
    """Takes an environment's observation, and returns its action."""

    def __init__(self, design: Design, runner: Runner) -> None:
        super().__init__(design, runner)
        assert design.spaces is not None
        self._spaces = design.spaces

    def __call__(self, observation: Any) -> Any:
        return self._spaces.action.action(super().__call__(self._spaces.observation.inputs(observation)))
