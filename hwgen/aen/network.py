"""The frozen parameters from which the golden model, the kernel and the RTL all derive."""

from dataclasses import dataclass, field
from typing import Annotated, Self

from pydantic import Field, model_validator

from hwgen.aen.activation import Activation, Sigmoid, full_scale
from hwgen.core.errors import InputError, require_range
from hwgen.core.record import Record

MIN_BITS, MAX_BITS = 4, 32
MAX_SOURCES = 256
MAX_MOLECULES = 256
MAX_OUTPUTS = 256


@dataclass(frozen=True)
class Shape:
    """What a circuit is built for. Everything else about a network can be loaded at run time."""

    bits: int
    inputs: int
    genes: int
    molecules: int
    outputs: int
    activation: Activation = field(default_factory=Sigmoid)

    def __post_init__(self) -> None:
        require_range("bits", self.bits, MIN_BITS, MAX_BITS)
        require_range("inputs", self.inputs, 1, MAX_SOURCES - 1)
        require_range("genes", self.genes, 1, MAX_SOURCES - self.inputs)
        require_range("molecules", self.molecules, 0, MAX_MOLECULES)
        require_range("outputs", self.outputs, 1, MAX_OUTPUTS)
        try:
            self.activation.check(self.bits)
        except ValueError as error:
            raise InputError(f"At {self.bits} bits, {error}", "Make the activation for this width.") from None

    @property
    def top(self) -> int:
        return full_scale(self.bits)

    @property
    def sources(self) -> int:
        """Inputs, then genes."""
        return self.inputs + self.genes

    @property
    def processors(self) -> int:
        """Genes, then molecules."""
        return self.genes + self.molecules


class Input(Record):
    identifier: int


class Output(Input):
    proximity: int


class Gene(Output):
    slope: int
    offset: int
    weights: tuple[int, ...]
    """One for each input, then one for each gene, connected or not."""


class Molecule(Gene):
    output_proximity: int


class Network(Record):
    """Identifiers and proximities are from 0 to P. Slopes, offsets and weights are any `bits`-bit code."""

    bits: int
    activation: Activation = Field(default_factory=Sigmoid)
    inputs: Annotated[tuple[Input, ...], Field(max_length=MAX_SOURCES)]
    genes: Annotated[tuple[Gene, ...], Field(max_length=MAX_SOURCES)]
    molecules: Annotated[tuple[Molecule, ...], Field(max_length=MAX_MOLECULES)]
    outputs: Annotated[tuple[Output, ...], Field(max_length=MAX_OUTPUTS)]

    @property
    def shape(self) -> Shape:
        sizes = len(self.inputs), len(self.genes), len(self.molecules), len(self.outputs)
        return Shape(self.bits, *sizes, self.activation)

    @model_validator(mode="after")
    def _check_values(self) -> Self:
        shape = self.shape
        for group in ("inputs", "genes", "molecules", "outputs"):
            for k, element in enumerate(getattr(self, group)):
                for name, value in element:
                    if name == "weights" and len(value) != shape.sources:
                        raise ValueError(f"{group}.{k} has {len(value)} weights for {shape.sources} sources")
                    lowest = -shape.top - 1 if name in ("slope", "offset", "weights") else 0
                    values = value if name == "weights" else (value,)
                    if not lowest <= min(values) <= max(values) <= shape.top:
                        raise ValueError(f"{group}.{k}.{name} must be from {lowest} to {shape.top}")
        return self

    def connections(self, element: Output) -> list[int]:
        """The sources whose identifiers lie within an element's proximity."""
        sources = (*self.inputs, *self.genes)
        return [k for k, s in enumerate(sources) if abs(s.identifier - element.identifier) <= element.proximity]
