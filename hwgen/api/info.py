"""`info`: what a design is."""

from dataclasses import dataclass

from pydantic import JsonValue

from hwgen.api.kinds import PathLike, resolve
from hwgen.core.design import Architecture, Design, Provenance
from hwgen.core.ports import Port


@dataclass(frozen=True)
class Info:
    kind: str
    details: dict[str, JsonValue]
    shape_id: str
    parameter_id: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    architectures: tuple[Architecture, ...]
    provenance: Provenance


def info(design: Design | PathLike) -> Info:
    """Describe a design."""
    d, _ = resolve(design)
    return Info(d.kind, d.describe(), d.shape_id, d.parameter_id, d.inputs, d.outputs, d.architectures(), d.provenance)
