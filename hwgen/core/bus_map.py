"""The AXI4-Lite register map of a design. The RTL, the bench, the C header and the data sheet all read it."""

from enum import IntFlag
from typing import NamedTuple

from hwgen.core.design import Design


class Control(IntFlag):
    START = 1
    LAST = 2
    TAKE = 4
    COMMIT = 8
    CLEAR = 16


class Status(IntFlag):
    PENDING = 1
    DONE = 2
    LAST = 4
    COMMITTING = 8
    CLEARING = 16
    PROGRAMMABLE = 32


MEANINGS = {
    "CONTROL": {
        Control.START: "Offer INPUT to the core",
        Control.LAST: "With START, in a framed design: this beat ends the frame",
        Control.TAKE: "Drop the beat in OUTPUT, so that the core can go on",
        Control.COMMIT: "Copy the staged parameters into the core between two steps, and clear its run state",
        Control.CLEAR: "Clear the run state, and abandon a step that the bus started",
    },
    "STATUS": {
        Status.PENDING: "The core has not yet taken INPUT",
        Status.DONE: "OUTPUT holds a beat",
        Status.LAST: "That beat is the last of its step",
        Status.COMMITTING: "A commit is under way",
        Status.CLEARING: "A clear is under way",
        Status.PROGRAMMABLE: "This core can load parameters",
    },
}


class Block(NamedTuple):
    """Consecutive 32-bit registers. A value wider than one register has its lowest bits first."""

    name: str
    address: int
    words: int
    access: str
    meaning: str

    @property
    def addresses(self) -> range:
        return range(self.address, self.address + 4 * self.words, 4)


class BusMap:
    """Addresses are in bytes."""

    def __init__(self, design: Design, programmable: bool = True) -> None:
        image = design.image()
        inputs, outputs = (-(-f.width // 32) for f in (design.input_format, design.output_format))
        self.shape_id = Block("SHAPE_ID", 0x00, 2, "r", "Equal for designs that load into each other's cores")
        self.parameter_id = Block(
            "PARAMETER_ID", 0x08, 2, "rw" if image and programmable else "r", "Identifies the parameters"
        )
        self.control = Block("CONTROL", 0x10, 1, "w", "Commands; reads as 0")
        self.status = Block("STATUS", 0x14, 1, "r", "Flags")
        self.input = Block("INPUT", 0x20, inputs, "rw", "One input beat, packed like s_axis_tdata")
        self.output = Block("OUTPUT", 0x20 + 4 * inputs, outputs, "r", "One output beat, packed like m_axis_tdata")
        self.blocks = [self.shape_id, self.parameter_id, self.control, self.status, self.input, self.output]
        # Parameters fill the upper half of the address space, so that one address bit selects them.
        half = max((self.output.addresses[-1]).bit_length(), 2 + (image.address_width if image else 0), 11)
        self.address_width = half + 1
        self.parameters = 1 << half

    def parameter(self, address: int) -> int:
        """The bus address of a word of the parameter image."""
        return self.parameters + 4 * address
