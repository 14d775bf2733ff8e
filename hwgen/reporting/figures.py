"""What all plots share."""

import io
from typing import TYPE_CHECKING

from hwgen.core.ports import Port

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def new_figure(width: float, height: float) -> Figure:
    from matplotlib.figure import Figure

    return Figure(figsize=(width, height), layout="constrained")


def png(figure: Figure) -> bytes:
    for axis in (axis for axis in figure.axes if not axis.images):
        axis.grid(alpha=0.3)
    figure.savefig(image := io.BytesIO(), format="png", dpi=100)
    return image.getvalue()


def label_of(port: Port) -> str:
    """Its own name, if the plots' font has the letters, which it does for Latin, Greek and Cyrillic."""
    name = port.own_name if max(port.own_name) <= "\N{CYRILLIC SMALL LETTER EL WITH DESCENDER}" else port.name
    return name.replace("$", r"\$")
