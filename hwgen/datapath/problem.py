"""What a machine is to be evolved for: cases, the largest machine allowed, and limits."""

from dataclasses import dataclass
from typing import Annotated, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from hwgen.core.ports import Port
from hwgen.core.record import Record
from hwgen.graph.function import Function

Codes = NDArray[np.int64]
Count = Annotated[int, Field(ge=0, le=30)]


class Cases(NamedTuple):
    """A row for each."""

    inputs: Codes
    outputs: Codes


class Limits(Record):
    """What a TOML file can set."""

    word: Annotated[int, Field(ge=2, le=32)] = 16
    frac: Annotated[int, Field(ge=0, le=31)] | None = None
    registers: Annotated[int, Field(ge=2, le=31)] = 4
    modules: dict[str, Count] = Field(
        default_factory=lambda: {"multiplier": 2, "alu": 2, "shifter": 2, "comparator": 1}
    )
    """How many of each kind. An input and an output module come with them."""
    without: tuple[str, ...] = ("low", "high", "set", "at", "mov")
    """Operations that the search does not use."""
    instructions: Annotated[int, Field(ge=2, le=100)] = 10
    microinstructions: Annotated[int, Field(ge=1, le=8)] | None = None
    """In one instruction: by default 3, or 1 with the paper's optimizer."""
    time_limit: Annotated[int, Field(ge=2, le=1_000_000)] = 300
    branches: bool = False
    functions: tuple[str, ...] = ()
    """Approximators' design files, each of which becomes a module."""

    def changed(self, **changes: Any) -> Limits:
        return Limits.model_validate(self.model_dump() | changes)


@dataclass(frozen=True)
class Problem:
    name: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    limits: Limits
    train: Cases
    check: Cases
    """A candidate that meets the tolerance on `train` must meet it on these too."""
    test: Cases | None
    """For the reported errors, and never shown to the search. None if `check` has every input."""
    tolerance: int
    """The largest error, in codes."""
    bitwise: bool = False
    """Every port is one bit, and the gates work on all cases at once."""
    functions: tuple[Function, ...] = ()
