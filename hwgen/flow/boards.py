"""Board profiles."""

import importlib
import os
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt

from hwgen.core.errors import InputError
from hwgen.core.record import Record
from hwgen.core.toml_file import read_toml

_PLATFORM_CLASSES = {"ice40": "SiliconBlue", "ecp5": "Lattice", "gowin": "Gowin", "xc7": "Xilinx"}


class Board(Record):
    name: str
    title: str
    platform: Annotated[str, Field(pattern=r"^amaranth_boards\.[a-z]\w*:\w+Platform$")]
    """Only from amaranth-boards, so that a profile cannot run other code."""
    family: Literal["ecp5", "ice40", "gowin", "xc7"]
    luts: PositiveInt
    dsps: NonNegativeInt
    brams: NonNegativeInt
    pll_mhz: Annotated[float, Field(ge=16, le=275)] | None = None
    """A faster clock to use if the design meets it: on an ECP5, or an iCE40 whose oscillator is on a PLL's pad."""
    baud: Annotated[int, Field(ge=1200, le=12_000_000)] = 115200
    rx: str | None = None
    tx: str | None = None
    """The link's pins, for a platform without a UART."""
    programmer: Annotated[str, Field(pattern=r"^\w[\w.-]*$")] | None = None
    """openFPGALoader's name for the board."""
    usb: Annotated[str, Field(pattern=r"^[0-9a-fA-F]{4}:[0-9a-fA-F]{4}$")] | None = None
    """The vendor and product IDs of its serial port."""
    flash_only: bool = False
    """It cannot be programmed without overwriting its flash chip."""

    def wrong(self, cause: str) -> InputError:
        return InputError(f"The profile of {self.name} is wrong: {cause}", "Correct it; see docs/boards.md.")

    def make_platform(self) -> Any:
        from amaranth import vendor

        module, _, name = self.platform.partition(":")
        try:
            platform = getattr(importlib.import_module(module), name)()
        except ImportError, AttributeError, TypeError, ValueError:
            raise self.wrong(f"amaranth-boards has no usable {self.platform}") from None
        if not isinstance(platform, getattr(vendor, f"{_PLATFORM_CLASSES[self.family]}Platform")):
            raise self.wrong(f"{name} is not of the family {self.family}")
        if (platform.default_clk, 0) not in platform.resources:
            raise self.wrong(f"{name} has no oscillator on a pin")
        if not (self.rx and self.tx) and ("uart", 0) not in platform.resources:
            raise self.wrong(f"{name} has no UART, and `rx` and `tx` do not name pins for one")
        if self.pll_mhz and self.family not in ("ice40", "ecp5"):
            raise self.wrong(f"hwgen has no PLL for {self.family}")
        return platform

    @property
    def oscillator_hertz(self) -> float:
        return float(self.make_platform().default_clk_frequency)

    def divisor(self, hertz: float) -> int:
        """The clock cycles in a UART bit."""
        divisor = round(hertz / self.baud)
        if divisor < 8 or abs(hertz / divisor / self.baud - 1) > 0.02:
            raise self.wrong(f"a clock of {hertz / 1e6:g} MHz cannot make {self.baud} baud")
        return divisor


def _profiles() -> dict[str, Path]:
    folder = Path(importlib.import_module("hwgen.boards").__path__[0])
    return {file.stem: file for file in sorted(folder.glob("*.toml"))}


def list_boards() -> list[Board]:
    """The profiles that come with hwgen."""
    return [load_board(name) for name in _profiles()]


def load_board(board: str | os.PathLike[str], beside: Path = Path()) -> Board:
    """One of ours by name, or a user's own by its path, which starts from the folder `beside`."""
    path = _profiles().get(os.fspath(board).lower(), beside / board)
    if not path.is_file() and path.suffix.lower() != ".toml":
        remedy = f"Choose from: {', '.join(_profiles())}; or give the path of a profile."
        raise InputError(f"There is no board {os.fspath(board)!r}", remedy)
    return read_toml(path, Board, "boards", name=path.stem)
