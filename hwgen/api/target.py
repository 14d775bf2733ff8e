"""Where a design is to go: the board and the pin map that several verbs take."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from hwgen.core.design import Architecture, Design
from hwgen.core.errors import InputError
from hwgen.core.files import PathLike
from hwgen.core.progress import Progress
from hwgen.flow import evidence
from hwgen.flow.boards import Board, load_board
from hwgen.pins.pin_map import read_pin_map
from hwgen.pins.plan import Plan

if TYPE_CHECKING:
    from hwgen.flow.bitstream import Bitstream
    from hwgen.flow.board_logic import Contents


@dataclass(frozen=True)
class Target:
    design: Design
    board: Board | None
    plan: Plan | None
    arch: str | None = None
    lanes: int | None = None

    @property
    def profile(self) -> Board:
        if self.board is None:
            raise InputError("No board is named", "Add --board; `hwgen build --list-boards` lists them.")
        return self.board

    @property
    def choices(self) -> Sequence[Architecture]:
        """All that `arch` and `lanes` leave open."""
        if self.lanes is None:
            return self.design.architectures(self.arch)
        return [self.design.architecture(self.arch, self.lanes)]

    def build(self, progress: Progress) -> Bitstream:
        from hwgen.flow.bitstream import build_fastest

        built = build_fastest(self.design, self.choices, self.profile, self.plan, progress)
        if built.resources:
            subject = f"{self.profile.name}, {built.contents.architecture}{', with pins' * bool(self.plan)}"
            evidence.record(
                self.design, "build", subject, **built.resources, clock_mhz=built.clock_mhz, fmax_mhz=built.fmax_mhz
            )
        return built

    def unbuilt(self) -> Contents:
        """For a board that is only simulated. With pins it has the core that `build` chooses."""
        from hwgen.flow.board_logic import Contents

        core = self.plan.smallest_core(self.choices) if self.plan else self.design.architecture(self.arch, self.lanes)
        return Contents(self.design, core, self.plan)


def find_target(
    design: Design, board: PathLike | None, pins: PathLike | None, arch: str | None = None, lanes: int | None = None
) -> Target:
    """A pin map names its board, so `board` may then be left out."""
    design.architecture(arch, lanes)
    profile = None if board is None else load_board(board)
    if pins is None:
        return Target(design, profile, None, arch, lanes)
    from hwgen.flow.board_top import check_wires

    pin_map = read_pin_map(Path(pins))
    own = load_board(pin_map.board, Path(pins).parent)
    if profile and profile.platform != own.platform:
        raise InputError(f"{pins} is for the board {own.name}, not {profile.name}", "Leave out --board, or edit it.")
    plan = Plan(pin_map, design, own.oscillator_hertz)
    check_wires(profile or own, plan.wires)
    return Target(design, profile or own, plan, arch, lanes)
