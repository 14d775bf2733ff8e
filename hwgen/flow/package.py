"""The files that turn a core's Verilog into IP: testbench, FuseSoC core, Vivado script, data sheet and driver.

No free text from a design file goes into them. Names are checked identifiers or made harmless, and the rest is numbers.
"""

from random import Random
from typing import NamedTuple

import jinja2

from hwgen.core.beats import Beat, BeatFormat
from hwgen.core.bus_map import MEANINGS, BusMap
from hwgen.core.design import Architecture, Design
from hwgen.core.ports import Port, harmless, labels
from hwgen.core.seal import MARK
from hwgen.flow.sim.source import expected_pins

_TESTBENCH_STEPS = 50
_TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader("hwgen.flow"),
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    keep_trailing_newline=True,
)


class Slot(NamedTuple):
    label: str
    port: Port
    beat: int
    offset: int
    width: int


def _slots(ports: tuple[Port, ...], beats: BeatFormat) -> list[Slot]:
    places = zip(labels(ports), beats.values, beats.slot_offsets, beats.slot_widths, strict=True)
    return [Slot(label, port, k * beats.framed, offset, width) for k, (label, port, offset, width) in enumerate(places)]


def _vectors(design: Design, architecture: Architecture) -> tuple[list[Beat], list[Beat]]:
    steps = min(_TESTBENCH_STEPS, design.usual_steps(architecture))
    rows = [row for run in design.stimuli(Random(0), steps).values() for row in run[:steps]]
    inputs, outputs = design.input_format, design.output_format
    return (
        [beat for row in rows for beat in inputs.pack(row)],
        [beat for row in design.model().batch(rows) for beat in outputs.pack(row)],
    )


def companion_templates(name: str, bus: bool) -> dict[str, str]:
    """The template of each file, by the file's name."""
    files = {"_tb.v": "testbench.v", ".core": "fusesoc.core", "_ip.tcl": "vivado.tcl", "_ooc.xdc": "clock.xdc"}
    files |= {".md": "sheet.md"} | ({".h": "driver.h"} if bus else {})
    return {name + ending: f"{template}.j2" for ending, template in files.items()}


def companions(design: Design, name: str, architecture: Architecture, bus: bool, clock_mhz: float) -> dict[str, str]:
    """The text of each file, by its name."""
    image = design.image() if architecture.programmable else None
    stimuli, responses = _vectors(design, architecture)
    facts = {
        "mark": MARK,
        "harmless": harmless,
        "name": name,
        "design": design,
        "shape_id": design.shape_id,
        "parameter_id": design.parameter_id,
        "architecture": architecture,
        "pins": expected_pins(design, bus),
        "inputs": design.input_format,
        "outputs": design.output_format,
        "input_slots": _slots(design.inputs, design.input_format),
        "output_slots": _slots(design.outputs, design.output_format),
        "stimuli": stimuli,
        "responses": responses,
        "clock_mhz": clock_mhz,
        "bus": BusMap(design, architecture.programmable) if bus else None,
        "flags": MEANINGS,
        "image": image,
        "words": list(image.words()) if image and bus else [],
    }
    return {file: _TEMPLATES.get_template(own).render(facts) for file, own in companion_templates(name, bus).items()}
