"""`build`: a bitstream for a board."""

from dataclasses import dataclass
from pathlib import Path

from hwgen.api.kinds import PathLike, resolve
from hwgen.core.design import Design
from hwgen.core.files import require_writable, write_atomically
from hwgen.core.progress import SILENT, Progress
from hwgen.flow import bitstream
from hwgen.flow.boards import load_board


@dataclass(frozen=True)
class Built:
    """Resources include the UART bridge. `fmax_mhz` is nextpnr's estimate."""

    bitstream: Path
    board: str
    architecture: str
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
    progress: Progress = SILENT,
) -> Built:
    """Write a bitstream into the folder `output`. Raises `RejectedError` if it does not fit or misses timing."""
    design, name = resolve(design)
    profile, architecture = load_board(board), design.architecture(arch)
    path = Path(output) / f"{name}-{profile.name}{bitstream.FAMILIES[profile.family].suffix}"
    require_writable(path)
    result = bitstream.build(design, architecture.name, profile, progress)
    write_atomically(path, result.file.read_bytes())
    return Built(
        bitstream=path,
        board=profile.name,
        architecture=architecture.name,
        **result.resources,
        fmax_mhz=result.fmax_mhz,
        clock_mhz=result.clock_mhz,
        latency_cycles=architecture.latency,
        interval_cycles=architecture.interval,
        cached=result.cached,
    )
