"""`verilog`: a design as one Verilog file."""

from dataclasses import dataclass
from pathlib import Path

from hwgen.api.kinds import PathLike, resolve
from hwgen.core.design import Design
from hwgen.core.errors import InputError
from hwgen.core.files import require_writable, write_atomically
from hwgen.core.progress import SILENT, Progress
from hwgen.flow.names import check_name
from hwgen.flow.verilog import export


@dataclass(frozen=True)
class Exported:
    verilog: Path
    module: str
    architecture: str
    latency_cycles: int
    interval_cycles: int


def wants_bus(bus: str) -> bool:
    if bus not in ("none", "axi-lite"):
        raise InputError(f"There is no bus {bus!r}", "Choose from: none, axi-lite.")
    return bus == "axi-lite"


def verilog(
    design: Design | PathLike,
    output: PathLike = "build",
    *,
    name: str | None = None,
    arch: str | None = None,
    bus: str = "none",
    progress: Progress = SILENT,
) -> Exported:
    """Write `output/NAME.v`, with the top module `NAME`. The name defaults to the design file's."""
    design, default_name = resolve(design)
    name = default_name if name is None else name
    check_name(name)
    architecture, has_bus, path = design.architecture(arch), wants_bus(bus), Path(output) / f"{name}.v"
    require_writable(path)
    with progress.stage("Writing Verilog"):
        write_atomically(path, export(design, name, architecture.name, has_bus, progress).encode())
    return Exported(path, name, architecture.name, architecture.latency, architecture.interval)
