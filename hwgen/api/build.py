"""`build`: a bitstream for a board."""

from dataclasses import dataclass
from pathlib import Path

from hwgen.api.kinds import PathLike, resolve
from hwgen.core.design import Design
from hwgen.core.files import require_writable, write_atomically
from hwgen.core.progress import SILENT, Progress
from hwgen.flow import bitstream
from hwgen.flow.boards import load_board
from hwgen.flow.families import FAMILIES


@dataclass(frozen=True)
class Built:
    """Resources include the UART bridge. `fmax_mhz` is nextpnr's estimate."""

    bitstream: Path
    board: str
    architecture: str
    lanes: int | None
    luts: int
    registers: int
    dsps: int
    brams: int
    fmax_mhz: float
    clock_mhz: float
    latency_cycles: int
    interval_cycles: int
    cached: bool


def build(
    design: Design | PathLike,
    board: str,
    output: PathLike = "build",
    *,
    arch: str | None = None,
    lanes: int | None = None,
    progress: Progress = SILENT,
) -> Built:
    """Write a bitstream into the folder `output`. Raises `RejectedError` if nothing fits or timing is missed.

    Whatever `arch` and `lanes` leave open is chosen to give the fastest circuit that fits.
    """
    design, name = resolve(design)
    profile, named = load_board(board), design.architecture(arch, lanes)
    choices = [named] if lanes is not None else design.architectures(arch)
    path = Path(output) / f"{name}-{profile.name}{FAMILIES[profile.family].suffix}"
    require_writable(path)
    result = bitstream.build_fastest(design, choices, profile, progress)
    architecture = result.architecture
    write_atomically(path, result.file.read_bytes())
    return Built(
        bitstream=path,
        board=profile.name,
        architecture=architecture.name,
        lanes=architecture.lanes,
        **result.resources,
        fmax_mhz=result.fmax_mhz,
        clock_mhz=result.clock_mhz,
        latency_cycles=architecture.latency,
        interval_cycles=architecture.interval,
        cached=result.cached,
    )
