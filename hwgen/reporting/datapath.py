"""A datapath in a report: its block diagram, its listing and its front."""

from pathlib import Path

from hwgen.core.errors import InputError
from hwgen.core.table import read_table
from hwgen.datapath.design import DatapathDesign
from hwgen.datapath.machine import Register, Result
from hwgen.reporting.figures import new_figure
from hwgen.reporting.sections import Section, picture

_MOST_LINES = 2000


def _diagram(design: DatapathDesign) -> Section:
    machine, uses = design.machine, [use for micro in design.program for use in micro.uses]
    axis, count = (figure := new_figure(9, 4)).subplots(), len(machine.modules)
    modules = [((k + 0.5) / count, 0.35) for k in range(count)]
    registers = [((k + 0.5) / len(machine.registers), 0.88) for k in range(len(machine.registers))]
    wires = {
        (registers[s.number], modules[u.module], "C0", 0.06)
        for u in uses
        for s in u.operands
        if isinstance(s, Register)
    }
    wires |= {
        (modules[s.module], modules[u.module], "black", 0.45) for u in uses for s in u.operands if isinstance(s, Result)
    }
    wires |= {
        (modules[u.module], registers[target], "C1", 0.06) for u in uses for target in u.targets if target is not None
    }
    texts = [f"r{k}\n{width} bits" for k, width in enumerate(machine.registers)]
    for k, (name, module) in enumerate(machine.modules.items()):
        texts.append("\n".join([name, *sorted({module.operations[u.op].name for u in uses if u.module == k})]))
    boxes = {
        place: axis.text(
            *place,
            text,
            ha="center",
            va="center",
            size=9 if count <= 12 else 6,
            bbox={"boxstyle": "square,pad=0.5", "fc": "#e3e8ee" if place[1] > 0.5 else "#cfe8cf"},
        )
        for place, text in zip(registers + modules, texts, strict=True)
    }
    for start, end, colour, bend in sorted(wires):
        style = {"arrowstyle": "-|>", "color": colour, "connectionstyle": f"arc3,rad={bend}"}
        axis.annotate(
            "",
            end,
            start,
            arrowprops=style | {"patchA": boxes[start].get_bbox_patch(), "patchB": boxes[end].get_bbox_patch()},
        )
    axis.set(ylim=(-0.15, 1))
    axis.set_axis_off()
    note = "Registers are above, and modules below. Blue reads a register, orange writes one, and black "
    return picture(
        "Block diagram", figure, note + "chains two modules in one microinstruction. Constants are left out."
    )


def _front(design: DatapathDesign, path: Path) -> list[Section]:
    """Only if it lists this very design, whose parameter ID is in its file's name."""
    try:
        table = read_table(path, ["max_error", "cycles", "estimated_luts", "design"])
        errors, cycles, luts = (table.numbers(name) for name in list(table.columns)[:3])
        own = [name.endswith(f"-{design.parameter_id[:8]}.json") for name in table.texts("design")].index(True)
    except InputError, ValueError:
        return []
    figure = new_figure(9, 3.2)
    for axis, values, label in zip(figure.subplots(1, 2), (errors, cycles), ("largest error", "cycles"), strict=True):
        axis.plot(luts, values, "o")
        axis.plot(luts[own], values[own], "o", markersize=14, fillstyle="none")
        axis.set(xlabel="estimated LUTs", ylabel=label, xlim=(0, None), ylim=(0, None))
    return [picture("Pareto front", figure, "The machines that the same search kept. This one is ringed.")]


def datapath_sections(design: DatapathDesign, path: Path | None) -> list[Section]:
    rest = len(design.listing) - _MOST_LINES
    listing = Section("Listing", "code", design.listing[:_MOST_LINES], f"{rest:,} more lines follow." * (rest > 0))
    return [_diagram(design), listing, *(_front(design, path.with_name("front.csv")) if path else ())]
