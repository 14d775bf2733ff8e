"""`hwgen info`."""

from collections.abc import Iterator
from contextlib import nullcontext
from itertools import groupby
from typing import TYPE_CHECKING, Annotated

from typer import Option

import hwgen
from hwgen.cli.common import Arch, Bus, DesignFile, Json, Lanes, progress, show
from hwgen.core.progress import SILENT

if TYPE_CHECKING:
    from hwgen.core.ports import Port
    from hwgen.flow.resources import Element, Resources


def info(
    design: DesignFile,
    synth: Annotated[str | None, Option(help="Count resources for xc7, ice40, ecp5 or gowin.")] = None,
    arch: Arch = None,
    lanes: Lanes = None,
    bus: Bus = "none",
    json: Json = False,
) -> None:
    """Describe a design: ports, timing, origin and size.

    \b
      hwgen info build/pendulum.json --synth xc7 --bus axi-lite
    """
    with progress() if synth else nullcontext(SILENT) as bars:
        r = hwgen.info(design, arch=arch, lanes=lanes, bus=bus, synth=synth, progress=bars)
    rows = [
        ("Kind", r.kind),
    ]
    for name, value in r.details.items():
        lines = value if isinstance(value, list) else [value]
        rows += [("" if k else name.capitalize(), str(line)) for k, line in enumerate(lines)]
    rows += [*_ports("Inputs", r.inputs), *_ports("Outputs", r.outputs), ("Architectures", ", ".join(r.architectures))]
    rows += [
        ("Timing", f"{r.architecture}: latency {r.architecture.latency} cycles, a step every {r.architecture.interval}")
    ]
    rows += [("Identity", f"shape {r.shape_id}, parameters {r.parameter_id}")]
    rows += [("Made by", r.provenance.command)] * bool(r.provenance.command)
    for name, score in r.provenance.scores.items():
        rows.append((name.replace("_", " ").capitalize(), f"{score:.4g}" if isinstance(score, float) else f"{score:,}"))
    if r.resources:
        rows += [("", ""), (r.resources.family, "count     LUTs  registers    DSPs  block RAMs")]
        rows += [(f"  {name}", _usage(element.count, element)) for name, element in r.resources.elements.items()]
        rows += [("  total, flattened", _usage("", r.resources))]
    show(r, json, rows)


def _usage(count: int | str, used: Element | Resources) -> str:
    return f"{count:>5} {used.luts:8g} {used.registers:10g} {used.dsps:7g} {used.brams:11g}"


def _ports(label: str, ports: tuple[Port, ...]) -> Iterator[tuple[str, str]]:
    for meaning, alike in groupby(ports, lambda port: f"{port.format}, value = {port.formula}"):
        yield label, f"{' '.join(port.own_name + str(list(port.shape) or '') for port in alike)}: {meaning}"
        label = ""
