"""`build`: a bitstream for a board."""

from dataclasses import dataclass
from pathlib import Path

from hwgen.api.kinds import resolve
from hwgen.api.options import origins_of
from hwgen.api.target import Target, find_target
from hwgen.core.design import Design
from hwgen.core.files import BUILD, PathLike, as_path
from hwgen.core.outputs import Outputs, Sort
from hwgen.core.progress import SILENT, Progress
from hwgen.flow import vivado
from hwgen.flow.boards import Board
from hwgen.flow.families import FAMILIES, RESOURCES


@dataclass(frozen=True)
class Built:
    """Resources are the whole chip's, and `fmax_mhz` is the router's estimate.

    A Xilinx board also has a Vivado `project`. Without Vivado it has neither these figures nor a bitstream.
    """

    bitstream: Path | None
    project: Path | None
    board: str
    architecture: str
    lanes: int | None
    luts: int | None
    registers: int | None
    dsps: int | None
    brams: int | None
    fmax_mhz: float | None
    clock_mhz: float
    latency_cycles: int
    interval_cycles: int
    cached: bool


def build(
    design: Design | PathLike,
    board: PathLike | None = None,
    output: PathLike = BUILD,
    *,
    pins: PathLike | None = None,
    arch: str | None = None,
    lanes: int | None = None,
    overwrite: bool = False,
    progress: Progress = SILENT,
) -> Built:
    """Write a bitstream into the folder `output`. Raises `RejectedError` if nothing fits or timing is missed.

    Whatever `arch` and `lanes` leave open is chosen to give the fastest circuit that fits or, with `pins`, the
    smallest that keeps the rate.
    """
    given, (design, name) = design, resolve(design)
    files = Outputs(origins_of(design, given), [given, board, pins], overwrite)
    return build_target(find_target(design, board, pins, arch, lanes), as_path(output), name, files, progress)


def claim_build(files: Outputs, folder: Path, name: str, board: Board, pins: bool) -> tuple[Path, Path | None]:
    """The bitstream and, for a Xilinx board, the folder of its project."""
    stem = f"{name}-{board.name}-pins" if pins else f"{name}-{board.name}"
    files.claim(path := folder / (stem + FAMILIES[board.family].suffix), Sort.BITSTREAM)
    if board.family != "xc7":
        return path, None
    for source in vivado.SOURCES:
        files.require_replaceable(folder / stem / source, Sort.PROJECT)
    return path, folder / stem


def build_target(target: Target, folder: Path, name: str, files: Outputs, progress: Progress) -> Built:
    board = target.profile
    path, project = claim_build(files, folder, name, board, bool(target.plan))
    result = target.build(progress)
    if project:
        for source in vivado.SOURCES:
            files.write(project / source, Sort.PROJECT, (result.folder / source).read_bytes())
    if result.file:
        files.write(path, Sort.BITSTREAM, result.file.read_bytes())
    core = result.contents.architecture
    return Built(
        bitstream=path if result.file else None,
        project=project,
        board=board.name,
        architecture=core.name,
        lanes=core.lanes,
        **{resource: result.resources.get(resource) for resource in RESOURCES},
        fmax_mhz=result.fmax_mhz,
        clock_mhz=result.clock_mhz,
        latency_cycles=core.latency,
        interval_cycles=core.interval,
        cached=result.cached,
    )
