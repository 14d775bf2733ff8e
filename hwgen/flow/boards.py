"""Board profiles."""

import importlib
import importlib.resources
import tomllib
from typing import Annotated, Any, Literal

from pydantic import Field, NonNegativeInt, PositiveInt, ValidationError

from hwgen.core.errors import InputError, require_choice
from hwgen.core.record import Record, first_problem


class Board(Record):
    name: str
    title: str
    platform: Annotated[str, Field(pattern=r"^amaranth_boards\.\w+:\w+Platform$")]
    """Only from amaranth-boards, so that a profile cannot run other code."""
    family: Literal["ecp5", "ice40"]
    baud: PositiveInt
    luts: PositiveInt
    dsps: NonNegativeInt
    brams: NonNegativeInt
    pll_mhz: Annotated[float, Field(ge=16, le=275)] | None = None
    """For an iCE40 whose oscillator is on a PLL's pad: a faster clock to use if the design meets it."""

    def make_platform(self) -> Any:
        module, _, name = self.platform.partition(":")
        try:
            return getattr(importlib.import_module(module), name)()
        except (ImportError, AttributeError):
            raise InputError(
                f"amaranth-boards has no {self.platform}", f"Correct the profile of {self.name}."
            ) from None


def load_board(name: str) -> Board:
    files = importlib.resources.files("hwgen.boards").iterdir()
    profiles = {file.name.removesuffix(".toml"): file for file in files if file.name.endswith(".toml")}
    require_choice("board", name, sorted(profiles))
    try:
        return Board.model_validate({**tomllib.loads(profiles[name].read_text("utf-8-sig")), "name": name})
    except ValueError as error:
        cause = first_problem(error) if isinstance(error, ValidationError) else error
        raise InputError(f"The profile of {name} is wrong: {cause}", f"Correct {profiles[name]}.") from None
