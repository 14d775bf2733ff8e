"""A design's ports: their integer formats, and their scaling to the user's units."""

import math
import re
from collections.abc import Collection, Sequence
from typing import Annotated, Self

from pydantic import Field, PositiveInt, model_validator

from hwgen.core.errors import InputError
from hwgen.core.names import NAME, identifiers
from hwgen.core.record import Record

_UNSAFE = re.compile(r"[^\w .+()°%-]")


def wrap(value: int, width: int, signed: bool) -> int:
    """The low `width` bits of `value`, read as a two's complement or an unsigned number."""
    half = 1 << (width - 1) if signed else 0
    return (value + half) % (1 << width) - half


def harmless(text: str) -> str:
    """Without the characters that mean something in a comment or in Markdown."""
    return _UNSAFE.sub("?", text)


class Port(Record):
    """One named value, or an array of them. A raw code means `offset + scale * raw / 2**frac`."""

    name: Annotated[str, Field(pattern=NAME)]
    """Its identifier in Verilog and C."""
    title: Annotated[str, Field(min_length=1)] | None = Field(
        default=None, repr=False, exclude_if=lambda title: title is None
    )
    """The name of the user's column, argument or channel, where that is not the identifier."""
    width: Annotated[int, Field(ge=1, le=128)]
    signed: bool
    frac: Annotated[int, Field(ge=-256, le=256)] = 0
    shape: tuple[PositiveInt, ...] = ()
    scale: Annotated[float, Field(ge=1e-100, le=1e100)] = 1.0
    offset: float = 0.0
    integer: bool = False
    """The user's values are whole numbers, so decoding rounds."""
    flag: bool = False
    """A status output, such as overflow, which a policy leaves out."""
    range: tuple[float, float] | None = None
    """In the user's units: the values that the design was made for. Decoding keeps within them."""
    labels: tuple[str, ...] = ()
    """The class that each code from 0 stands for."""

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.range and self.range[0] > self.range[1]:
            raise ValueError("a range must have its lower end first")
        return self

    @property
    def own_name(self) -> str:
        """As the user wrote it."""
        return self.title or self.name

    def called(self, own_name: str) -> Self:
        """The same port, which also keeps the user's name for it."""
        return self.model_copy(update={"title": None if own_name == self.name else own_name})

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def lowest(self) -> int:
        return -(1 << (self.width - 1)) if self.signed else 0

    @property
    def highest(self) -> int:
        return self.lowest + (1 << self.width) - 1

    @property
    def unit(self) -> float:
        """One raw code in the user's units."""
        return math.ldexp(self.scale, -self.frac)

    @property
    def span(self) -> tuple[float, float]:
        """The range or, if none is recorded, all that the codes can mean."""
        return self.range or (self.decode(self.lowest), self.decode(self.highest))

    @property
    def format(self) -> str:
        """Such as `s3.4` (sign, 3 integer bits, 4 fractional) or `u0.8`."""
        return f"{'s' if self.signed else 'u'}{self.width - self.signed - self.frac}.{self.frac}"

    @property
    def formula(self) -> str:
        """The user's value in terms of the raw code."""
        if self.labels:
            return ", ".join(f"{code}: {harmless(label)}" for code, label in enumerate(self.labels))
        return (
            "code"
            + (f" * {self.unit:.9g}" if self.unit != 1 else "")
            + (f" + {self.offset:.9g}" if self.offset else "")
        )

    def covers(self, value: float) -> bool:
        """Whether a value is within the span, give or take its rounding."""
        low, high = self.span
        return low - self.unit / 2 <= value <= high + self.unit / 2

    def encode(self, value: float) -> int:
        """The nearest raw code, ties upward. Values past the format's range saturate."""
        if math.isnan(value):
            raise InputError(f"Input {self.own_name} is NaN", "Pass a number.")
        code = (float(value) - self.offset) * (1.0 / self.unit) + 0.5
        return math.floor(min(max(code, self.lowest), self.highest))

    def decode(self, raw: float) -> float:
        value = raw * self.unit + self.offset
        if self.range:
            value = min(max(value, self.range[0]), self.range[1])
        return math.floor(value + 0.5) if self.integer else value


def flatten(ports: Sequence[Port]) -> list[Port]:
    """The port of each value in a step's flat list. Arrays are in row-major order."""
    return [port for port in ports for _ in range(port.size)]


def labels(ports: Sequence[Port]) -> list[str]:
    """The identifier of each value in a step's flat list."""
    return [f"{port.name}[{k}]" if port.shape else port.name for port in ports for k in range(port.size)]


def own_labels(ports: Sequence[Port]) -> list[str]:
    """The same, with the user's own names."""
    return [f"{port.own_name}[{k}]" if port.shape else port.own_name for port in ports for k in range(port.size)]


def with_own_names(
    ports: Sequence[Port], names: Sequence[str], first: int = 0, reserved: Collection[str] = ()
) -> tuple[Port, ...]:
    """The ports, named after columns, arguments or channels. One that ASCII cannot spell is numbered, from `first`."""
    legal = identifiers(names, [f"column{first + k}" for k in range(len(names))], reserved)
    renamed = (port.model_copy(update={"name": name}) for port, name in zip(ports, legal, strict=True))
    return tuple(port.called(name) for port, name in zip(renamed, names, strict=True))


def aliases(ports: Sequence[Port]) -> dict[str, str]:
    """For each value's own name, its identifier, under which a file may have it too."""
    return dict(zip(own_labels(ports), labels(ports), strict=True))


def check_count(values: Sequence[float], count: int) -> None:
    if len(values) != count:
        raise InputError(f"A step was given {len(values)} values", f"Pass {count}, in the order of the inputs.")


def check_raw(values: Sequence[int], ports: Sequence[Port]) -> None:
    """Refuse raw codes that the flattened `ports` cannot carry."""
    check_count(values, len(ports))
    for value, port in zip(values, ports, strict=True):
        if not port.lowest <= value <= port.highest or value != int(value):
            raise InputError(
                f"Input {port.own_name} cannot hold the raw code {value}",
                f"Pass a whole number from {port.lowest} to {port.highest}, or use design.policy().",
            )
