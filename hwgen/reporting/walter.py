"""The figures of Walter, Bale and Tyrrell (2021), with two searches in each."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from hwgen.reporting.figures import new_figure, png

BALANCED = 0.75


def plot_widths(scores: Mapping[tuple[Any, ...], Sequence[float]]) -> bytes:
    """`scores` are by width and search."""
    axis, searches = (figure := new_figure(10, 4.5)).subplots(), dict.fromkeys(search for _, search in scores)
    for k, search in enumerate(searches):
        own = {bits + 0.3 * k - 0.15: values for (bits, name), values in scores.items() if name == search}
        for place, values in own.items():
            axis.plot([place] * len(values), values, ".", color=f"C{k}", alpha=0.35)
        axis.plot(
            list(own), [np.median(values) for values in own.values()], "o-", color=f"C{k}", label=f"{search}, median"
        )
    axis.axhline(BALANCED, color="grey", linestyle="--", label="balanced")
    axis.set(xlabel="bits", ylabel="fitness from the fixed start", xticks=sorted({bits for bits, _ in scores}))
    figure.legend(loc="outside upper center", ncols=3, frameon=False)
    return png(figure)


def plot_progress(histories: Mapping[tuple[Any, ...], Sequence[Sequence[Sequence[float]]]], episodes: int) -> bytes:
    """Each history lists the episodes after which a search's best fitness rose, with the new one."""
    axis, times = (figure := new_figure(10, 4.5)).subplots(), np.linspace(0, episodes, 500)
    for k, ((bits, search), group) in enumerate(histories.items()):
        curves = [
            np.r_[np.nan, best][np.searchsorted(when, times, "right")]
            for when, best in (np.transpose(h) for h in group)
        ]
        axis.plot(
            times,
            np.median(curves, axis=0),
            "-" if bits == 8 else ":",
            color=f"C{k % 2}",
            label=f"{search}, {bits} bits",
        )
    axis.axhline(BALANCED, color="grey", linestyle="--", label="balanced")
    axis.set(
        xlabel="episodes (64 to one of the paper's generations)",
        ylabel="best fitness so far, median",
        xlim=(0, episodes),
    )
    axis.legend(loc="lower right")
    return png(figure)
