"""`info`: what a design is."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from pydantic import JsonValue

from hwgen.api.kinds import resolve
from hwgen.api.options import wants_bus
from hwgen.core.design import Architecture, Design, Provenance
from hwgen.core.files import PathLike
from hwgen.core.ports import Port
from hwgen.core.progress import SILENT, Progress

if TYPE_CHECKING:
    from hwgen.flow.resources import Resources


@dataclass(frozen=True)
class Info:
    kind: str
    details: dict[str, JsonValue]
    shape_id: str
    parameter_id: str
    inputs: tuple[Port, ...]
    outputs: tuple[Port, ...]
    architectures: tuple[str, ...]
    architecture: Architecture
    """The one asked for, or the default."""
    resources: Resources | None
    provenance: Provenance


def info(
    design: Design | PathLike,
    *,
    arch: str | None = None,
    lanes: int | None = None,
    bus: str = "none",
    synth: str | None = None,
    progress: Progress = SILENT,
) -> Info:
    """Describe a design. With `synth`, an FPGA family, also synthesise its Verilog and count the resources."""
    d, _ = resolve(design)
    chosen, has_bus, resources = d.architecture(arch, lanes), wants_bus(bus), None
    if synth is not None:
        from hwgen.flow import evidence
        from hwgen.flow.families import RESOURCES
        from hwgen.flow.resources import TOP, find_family, synthesise
        from hwgen.flow.verilog import export

        find_family(synth)
        resources = synthesise(export(d, TOP, chosen, has_bus, progress), synth, progress)
        totals = {name: getattr(resources, name) for name in RESOURCES}
        evidence.record(d, "synth", f"{synth}, {chosen}{', with the bus' * has_bus}", **totals)
    return Info(
        d.kind,
        d.describe(),
        d.shape_id,
        d.parameter_id,
        d.inputs,
        d.outputs,
        d.architecture_names,
        chosen,
        resources,
        d.provenance,
    )
