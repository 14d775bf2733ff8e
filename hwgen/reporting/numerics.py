"""An approximator and a fixed-point algorithm in a report."""

from collections import defaultdict
from pathlib import Path

import numpy as np

from hwgen.approximator.design import ApproxDesign
from hwgen.core.user_code import split_spec
from hwgen.reporting.figures import label_of, new_figure
from hwgen.reporting.sections import Section, picture
from hwgen.wordlength.design import QuantizedDesign
from hwgen.wordlength.source_text import find_source

_POINTS = 512


def approximator_sections(design: ApproxDesign) -> list[Section]:
    (x,), (y,) = design.inputs, design.outputs
    codes = np.unique(np.linspace(x.lowest, x.highest, _POINTS).astype(int))
    if design.samples:
        codes, exact = np.transpose(design.samples)
    outputs = np.array(design.model().batch([[int(code)] for code in codes]))[:, 0] * y.unit
    curve, error = (figure := new_figure(9, 5)).subplots(2, 1, sharex=True, height_ratios=(3, 2))
    if design.error_band:
        firsts, lows, highs = np.transpose([*design.error_band, (x.highest + 1, *design.error_band[-1][1:])])
        error.fill_between((firsts - 0.5) * x.unit, lows, highs, step="post", alpha=0.3, linewidth=0)
    if design.samples:
        curve.plot(codes * x.unit, exact, color="grey", linewidth=3, alpha=0.5, label="the real function")
        error.plot(codes * x.unit, (outputs - exact) / y.unit, ".", markersize=3)
    curve.step(codes * x.unit, outputs, where="mid", linewidth=1, label="the circuit")
    curve.set(ylabel=f"{label_of(y)} ({y.format})")
    curve.legend()
    error.set(xlabel=f"{label_of(x)} ({x.format})", ylabel="error (ulps)")
    if largest := design.provenance.scores.get("max_error_ulps"):
        for level in (-largest, largest):
            error.axhline(level, color="C3", linewidth=0.8)
    note = f"The curve is at {len(codes)} of the {1 << x.width:,} inputs. The red lines are the largest error over all."
    if design.error_band:
        note += " The band holds the error of every input."
    return [picture("Curve and error", figure, note)]


def _folders(design: QuantizedDesign, path: Path | None) -> list[Path]:
    """Where the design may have been made, and where its function's file was said to be."""
    folders = [Path(), *(path.absolute().parents if path else ())]
    named = [Path(split_spec(source)[0]).parent for source in design.provenance.sources]
    return folders + [folder / own for own in named for folder in folders]


def algorithm_sections(design: QuantizedDesign, path: Path | None) -> list[Section]:
    """The source is read where it lies, unless the design holds it. Without it, the lines have only their formats."""
    found = find_source(() if design.source else design.source_files, _folders(design, path))
    texts = {(file, number): text for file, number, text in design.source or found.lines}
    formats = defaultdict[str, list[tuple[str, str, str]]](list)
    for row in design.table(found.reveal):
        formats[row.place].append((row.format, row.name, f"{row.low:.4g} to {row.high:.4g}"))
    places = sorted(texts.keys() | {(variable.file, variable.line) for variable in design.program.variables})
    lines = [(file, number, texts.get((file, number), ""), formats[f"{file}:{number}"]) for file, number in places]
    note = "Every operation has a variable of its own. Point at one for its range."
    if missing := sorted({file for file, number in places if (file, number) not in texts}):
        note += (
            f" The text of {' and '.join(missing)} is not shown: the file has changed since the conversion, or it is"
        )
        note += " neither where it was nor beside the design."
    return [Section("Source and formats", "source", lines, note)]
