"""How the output elements' values become a design's output ports."""

from collections.abc import Iterator, Sequence
from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from hwgen.core.record import Record


class Readout(Record):
    """One port, from the next `size` output elements. A silent network gives code 0 in every kind.

    A `level` is one element's value, a `difference` the first less the second, and a `choice` the position of the
    largest, the earliest among equals.
    """

    kind: Literal["level", "difference", "choice"] = "level"
    size: Annotated[int, Field(ge=1, le=256)] = 1

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if not {"level": self.size == 1, "difference": self.size == 2, "choice": self.size >= 2}[self.kind]:
            raise ValueError(f"a {self.kind} cannot have {self.size} elements")
        return self

    def __call__(self, values: Sequence[int]) -> int:
        if self.kind == "choice":
            return values.index(max(values))
        return values[0] - sum(values[1:])

    def format(self, bits: int) -> tuple[int, bool]:
        """The port's width, and whether it is signed."""
        return (self.latency, False) if self.kind == "choice" else (bits, True)

    @property
    def latency(self) -> int:
        """In the programmable circuits: a cycle for a subtraction, or for each round of comparisons."""
        return (self.size - 1).bit_length()


def grouped[T](readouts: Sequence[Readout], values: Sequence[T]) -> Iterator[tuple[Readout, Sequence[T]]]:
    """Each readout with its share of the output elements' `values`."""
    for readout in readouts:
        yield readout, values[: readout.size]
        values = values[readout.size :]
