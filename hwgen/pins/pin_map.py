"""A pin map, as the user writes it."""

import hashlib
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from hwgen.core.design import Design
from hwgen.core.record import Record
from hwgen.core.toml_file import read_toml
from hwgen.pins.sensors import AnySensor, Name, Pin

Range = tuple[float, float]
HOST = "host"


class Input(Record):
    """The design sees `offset + scale * signal`."""

    source: Annotated[str, Field(alias="from")]
    scale: Annotated[float, Field(ge=-1e30, le=1e30)] = 1.0
    offset: Annotated[float, Field(ge=-1e30, le=1e30)] = 0.0
    range: Range | None = None
    cutoff: Range | None = None


class _Output(Record):
    source: Annotated[str, Field(alias="from")]
    minus: str | None = None
    """A second port, subtracted from the first."""
    range: Range | None = None


class Motor(_Output):
    type: Literal["motor"]
    pwm: Pin
    direction: Pin | None = None
    """High when driven forward."""
    reverse: Pin | None = None
    """High when driven backward."""
    invert: bool = False
    frequency: Annotated[float, Field(ge=10, le=1e6)] = 20e3
    duty_limit: Annotated[float, Field(gt=0, le=1)] = 0.5


class Servo(_Output):
    type: Literal["servo"]
    pin: Pin
    pulse_us: tuple[Annotated[float, Field(gt=0)], Annotated[float, Field(gt=0)]] = (1000, 2000)
    """At the low and at the high end of the range."""
    frequency: Annotated[float, Field(ge=10, le=1000)] = 50


class Switch(_Output):
    type: Literal["digital"]
    pin: Pin


Output = Motor | Servo | Switch


class Arm(Record):
    pin: Pin
    kind: Literal["switch", "button"] = "switch"
    active: Literal["low", "high"] = "low"


class PinMap(Record):
    board: str
    rate: Annotated[float, Field(ge=0.1, le=1e5)]
    link_timeout: Annotated[float, Field(gt=0, le=10)] = 0.5
    arm: Arm | None = None
    sensors: Annotated[dict[Name, AnySensor], Field(max_length=64)] = Field(default_factory=dict)
    inputs: Annotated[dict[str, Input], Field(max_length=256)]
    outputs: Annotated[dict[Name, Annotated[Output, Field(discriminator="type")]], Field(min_length=1, max_length=64)]

    def identity(self, design: Design) -> str:
        """The circuit's constants also come from the ports' scaling, which a design's shape leaves out."""
        untitled = {"__all__": {"title"}}
        ports = design.model_dump_json(include={"inputs", "outputs"}, exclude={"inputs": untitled, "outputs": untitled})
        parts = self.model_dump_json(exclude={"board"}), ports
        return hashlib.sha256("".join(parts).encode()).hexdigest()[:16]


def read_pin_map(path: Path) -> PinMap:
    return read_toml(path, PinMap, "robots")
