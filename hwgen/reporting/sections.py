"""The parts of a report's page that every kind of design can use."""

import base64
from typing import TYPE_CHECKING, Any, NamedTuple

from hwgen.core.design import Design
from hwgen.reporting.figures import new_figure, png

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_SCORES = {
    "aen": "best fitness",
    "datapath": "least training loss",
    "approx": "fewest LUTs (estimate)",
    "quantized": "fewest fractional bits",
}


class Section(NamedTuple):
    """`form` names the template's macro that shows `content`."""

    title: str
    form: str
    content: Any
    note: str = ""


def picture(title: str, figure: Figure, note: str = "") -> Section:
    return Section(title, "picture", base64.b64encode(png(figure)).decode(), note)


def progress_sections(design: Design) -> list[Section]:
    if not design.provenance.history:
        return []
    evaluations, scores = zip(*design.provenance.history, strict=True)
    axis = (figure := new_figure(9, 3)).subplots()
    axis.step(evaluations, scores, ".-", where="post")
    axis.set(xlabel="evaluations", ylabel=_SCORES.get(design.kind, "score"), xlim=(0, None))
    if design.kind == "datapath":
        axis.set_yscale("symlog", linthresh=0.1)
        axis.set_ylim(0, 2 * max(scores) + 0.1)
    return [picture("Search progress", figure)]
