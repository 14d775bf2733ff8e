"""The plot of fitness against size."""

from collections.abc import Mapping, Sequence
from typing import Any

from hwgen.reporting.figures import new_figure, png
from hwgen.search.pareto import undominated


def plot_front(points: Sequence[tuple[int, float, float, bool]], score: str) -> bytes:
    """Each point has its LUTs, its unseen and its seen score, and whether it was chosen."""
    luts, unseen, seen, chosen = zip(*points, strict=True)
    axis = (figure := new_figure(7, 4.2)).subplots()
    axis.plot(luts, unseen, "o-", label="on unseen cases")
    axis.plot(luts, seen, ".--", color="grey", label="on the search's own")
    axis.plot(luts[k := chosen.index(True)], unseen[k], "o", markersize=14, fillstyle="none", label="chosen")
    axis.set(xlabel="LUTs of the frozen core (synth_xilinx)", ylabel=score, xlim=(0, None))
    axis.legend(loc="lower right")
    return png(figure)


def plot_machines(points: Sequence[tuple[float, int, int, bool]], title: str) -> bytes:
    """Each point has its largest error, its cycles, its estimated LUTs, and whether it meets the bound."""
    left, right = (figure := new_figure(10, 4.2)).subplots(1, 2, sharex=True)
    for solved, style, label in ((False, {"color": "grey", "marker": "x"}, "misses the bound"), (True, {}, "meets it")):
        if group := [point[:3] for point in points if point[3] == solved]:
            errors, cycles, luts = zip(*group, strict=True)
            left.scatter(luts, errors, label=label, **style)
            right.scatter(luts, cycles, **style)
    left.set(xlabel="estimated LUTs", ylabel="largest error", xlim=(0, None))
    right.set(xlabel="estimated LUTs", ylabel="cycles", ylim=(0, None))
    left.legend()
    figure.suptitle(title, parse_math=False)
    return png(figure)


def plot_solutions(points: Mapping[str, Sequence[Sequence[float]]]) -> bytes:
    """Each search's solutions, as estimated LUTs and cycles. A line joins those that none of its own dominates."""
    axis = (figure := new_figure(7, 4.5)).subplots()
    for k, (name, own) in enumerate(points.items()):
        best = undominated(own, tuple)
        axis.plot([a[0] for a in own], [a[1] for a in own], ".", color=f"C{k}", alpha=0.3)
        axis.step([a[0] for a in best], [a[1] for a in best], "o-", where="post", label=name + " (none)" * (not own))
    axis.set(xlabel="estimated LUTs", ylabel="cycles", xlim=(0, None), ylim=(0, None), title="Experiment 1: solutions")
    axis.legend()
    return png(figure)


def plot_approximators(rows: Sequence[Sequence[Any]], title: str) -> bytes:
    """Each row has its method, its largest and its mean error, its LUTs and its delay."""
    axes = (figure := new_figure(11, 4.5)).subplots(1, 2, sharex=True)
    for axis, column, label in zip(axes, (3, 4), ("LUTs", "estimated delay (ns)"), strict=True):
        for k, method in enumerate(dict.fromkeys(row[0] for row in rows)):
            errors, values = zip(*((row[1], row[column]) for row in rows if row[0] == method), strict=True)
            style = {"color": "black", "marker": "o"} if method == "search" else {"marker": "s^vDP*X<>"[k % 9]}
            axis.plot(errors, values, linestyle="", label="hwgen's search" if method == "search" else method, **style)
        axis.set(xlabel="largest error (ulps)", ylabel=label, xscale="log", ylim=(0, None))
        axis.xaxis.set_major_formatter("{x:g}")
    figure.legend(*axes[0].get_legend_handles_labels(), loc="outside right center", frameon=False)
    figure.suptitle(title, parse_math=False)
    return png(figure)


def plot_sweeps(rows: Sequence[Sequence[Any]]) -> bytes:
    """Each row has a method, a parameter, its value, and then generations, evaluations and bits."""
    figure, names = new_figure(12, 8), dict.fromkeys((row[0], row[1]) for row in rows)
    for axis, name in zip(figure.subplots(3, 3).flat, names, strict=False):
        values, generations, _, bits, *_ = zip(*(row[2:] for row in rows if tuple(row[:2]) == name), strict=True)
        for own, series, label, colour in (
            (axis, bits, "bits", "C0"),
            (axis.twinx(), generations, "generations", "C1"),
        ):
            own.plot(values, series, "o-", color=colour)
            own.set_ylabel(label, color=colour)
        axis.set_xlabel(": ".join(name))
    return png(figure)
