"""`hwgen info`."""

from collections.abc import Iterator
from itertools import groupby
from typing import TYPE_CHECKING

import hwgen
from hwgen.cli.common import DesignFile, Json, show

if TYPE_CHECKING:
    from hwgen.core.ports import Port


def info(design: DesignFile, json: Json = False) -> None:
    """Describe a design: ports, timing and origin."""
    r = hwgen.info(design)
    rows = [("Kind", r.kind), *((name.capitalize(), str(value)) for name, value in r.details.items())]
    rows += [*_ports("Inputs", r.inputs), *_ports("Outputs", r.outputs)]
    rows += [
        ("Architecture", f"{a.name}: latency {a.latency} cycles, a step every {a.interval}") for a in r.architectures
    ]
    rows += [("Identity", f"shape {r.shape_id}, parameters {r.parameter_id}")]
    rows += [("Made by", r.provenance.command)] * bool(r.provenance.command)
    rows += [
        (name.replace("_", " ").capitalize(), f"{x:.4g}" if isinstance(x, float) else f"{x:,}")
        for name, x in r.provenance.scores.items()
    ]
    show(r, json, rows)


def _ports(label: str, ports: tuple["Port", ...]) -> Iterator[tuple[str, str]]:
    for meaning, alike in groupby(ports, lambda port: f"{port.format}, value = {port.formula}"):
        yield label, f"{' '.join(port.name + str(list(port.shape) or '') for port in alike)}: {meaning}"
        label = ""
