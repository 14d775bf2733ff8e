"""What all plots share."""

import io
from pathlib import Path
from typing import TYPE_CHECKING

from hwgen.core.files import write_atomically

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


def save(figure: Figure, path: Path) -> None:
    write_atomically(path, png(figure))
