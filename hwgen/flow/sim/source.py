"""Finds the core in a Verilog file, and checks that its ports suit the design."""

import json
import tempfile
from pathlib import Path
from typing import NamedTuple

from amaranth.lib.wiring import Out

from hwgen.core.design import Design
from hwgen.core.errors import InputError
from hwgen.core.progress import Progress
from hwgen.flow.sim.harness import Harness, Pin
from hwgen.flow.tools import ToolFailure, yosys
from hwgen.gateware.ip import ip_signature


class Source(NamedTuple):
    """A self-contained file of HDL."""

    content: bytes
    system_verilog: bool = False

    @property
    def name(self) -> str:
        return "design.sv" if self.system_verilog else "design.v"

    def read_in_yosys(self, folder: Path) -> str:
        """Write the file, and return the Yosys command that reads it."""
        (folder / self.name).write_bytes(self.content)
        return f"read_verilog -noblackbox {'-sv ' * self.system_verilog}{self.name}"


def expected_pins(design: Design, bus: bool) -> tuple[Pin, ...]:
    members = ip_signature(design, bus).members
    return tuple(Pin(name, member.shape, member.flow == Out) for name, member in members.items())


def own_harness(design: Design, module: str, bus: bool) -> Harness:
    return Harness(module, tuple(pin for pin in expected_pins(design, bus) if pin.name != "aclk"))


def find_harness(design: Design, source: Source, label: str, top: str | None, progress: Progress) -> Harness:
    """The core is the outermost module with the stream ports. Its other inputs are held at 0."""
    with tempfile.TemporaryDirectory(prefix="hwgen-") as scratch:
        folder = Path(scratch)
        script = [
            source.read_in_yosys(folder),
            "proc -noopt -norom",
            "delete t:$*",
            "write_json design.json",
        ]
        try:
            yosys(script, folder, progress)
        except ToolFailure as failure:
            cause = f"Cannot read {label}: {failure.line.replace(source.name, Path(label).name)}"
            raise InputError(cause, "Pass one self-contained, synthesisable Verilog file.") from None
        modules = json.loads((folder / "design.json").read_bytes())["modules"]

    cores = {name for name, module in modules.items() if {"s_axis_tdata", "m_axis_tdata"} <= module["ports"].keys()}
    inner = {cell["type"] for name in cores for cell in modules[name]["cells"].values()}
    candidates = sorted(cores & {top} if top else cores - inner)
    if not candidates:
        cause = f"{label} has no module {f'{top} ' if top else ''}with the ports s_axis_tdata and m_axis_tdata"
        raise InputError(cause, "Pass a file with the ports that `hwgen verilog` writes.")
    if len(candidates) > 1:
        raise InputError(f"{label} holds several cores: {', '.join(candidates)}", "Choose one with --top.")

    ports = modules[candidates[0]]["ports"]
    pins = {name: Pin(name, len(port["bits"]), port["direction"] != "input") for name, port in ports.items()}
    for pin in expected_pins(design, bus="s_axi_awaddr" in pins):
        if pins.get(pin.name) != pin:
            direction = "output" if pin.output else "input"
            cause = f"Module {candidates[0]} in {label} has no {pin.width}-bit {direction} {pin.name}"
            raise InputError(cause, "Pass the Verilog of this design, or of one with the same ports.")
    return Harness(candidates[0], tuple(pin for pin in pins.values() if pin.name != "aclk"))
