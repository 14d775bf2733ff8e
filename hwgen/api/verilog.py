"""`verilog`: a design as a folder of IP."""

from dataclasses import dataclass
from pathlib import Path

from hwgen.api.kinds import resolve
from hwgen.api.options import origins_of, wants_bus
from hwgen.core.design import Architecture, Design
from hwgen.core.errors import InputError, require_range
from hwgen.core.files import BUILD, PathLike, as_path
from hwgen.core.names import check_name, name_from
from hwgen.core.outputs import Outputs, Sort
from hwgen.core.progress import SILENT, Progress
from hwgen.flow.combinational import export_combinational
from hwgen.flow.package import companion_templates, companions
from hwgen.flow.verilog import export

_COMBINATIONAL = Architecture("combinational", 0, 1)


@dataclass(frozen=True)
class Exported:
    verilog: Path
    files: tuple[Path, ...]
    """All that were written, the Verilog first."""
    module: str
    architecture: str
    lanes: int | None
    latency_cycles: int
    interval_cycles: int


def claim_export(files: Outputs, folder: Path, name: str, bus: bool, combinational: bool = False) -> dict[Path, Sort]:
    sorts = {folder / f"{name}.v": Sort.EXPORT}
    if not combinational:
        sorts |= {folder / file: Sort.COMPANION for file in companion_templates(name, bus)}
    for path, sort in sorts.items():
        files.claim(path, sort)
    return sorts


def verilog(
    design: Design | PathLike,
    output: PathLike = BUILD,
    *,
    name: str | None = None,
    arch: str | None = None,
    lanes: int | None = None,
    bus: str = "none",
    clock_mhz: float = 100,
    combinational: bool = False,
    embed_data: bool = False,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> Exported:
    """Write `output/NAME.v`, with the top module `NAME`, and its companions. NAME defaults to the design file's.

    An approximator can be `combinational`, with the ports `x` and `y` only, and then has no companions.
    With `embed_data`, the testbench uses any training inputs that the design holds.
    """
    given, (design, default_name) = design, resolve(design)
    folder = as_path(output) if name is None else Path(output)
    name = name_from(default_name) if name is None else name
    check_name(name)
    require_range("clock", clock_mhz, 0.001, 2000)
    architecture, has_bus = design.architecture(arch, lanes), wants_bus(bus)
    if combinational and has_bus:
        raise InputError("A combinational circuit has no bus", "Leave out --bus.")
    files = Outputs(origins_of(design, given), [given], overwrite)
    sorts = claim_export(files, folder, name, has_bus, combinational)
    with progress.stage("Writing Verilog"):
        if combinational:
            texts, architecture = {f"{name}.v": export_combinational(design, name, progress)}, _COMBINATIONAL
        else:
            texts = {f"{name}.v": export(design, name, architecture, has_bus, progress)}
            texts |= companions(design if embed_data else design.without_data(), name, architecture, has_bus, clock_mhz)
    for path, sort in sorts.items():
        files.write(path, sort, texts[path.name].encode())
    paths = tuple(sorts)
    return Exported(
        paths[0], paths, name, architecture.name, architecture.lanes, architecture.latency, architecture.interval
    )
