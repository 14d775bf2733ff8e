"""A network in a report: its graph, an episode, and which genes were suppressed when."""

from collections.abc import Sequence
from random import Random
from typing import Any

import numpy as np

from hwgen.aen.design import NetworkDesign
from hwgen.aen.model import Model
from hwgen.core.ports import Port
from hwgen.reporting.figures import label_of, new_figure
from hwgen.reporting.sections import Section, picture
from hwgen.tasks.episode import Episode
from hwgen.tasks.task import Task

_FRAMES, _MOST_EDGES, _RANDOM_STEPS = 1500, 400, 200
_SLOWEST_STEP = 0.1
"""Seconds. The film of a slower task runs faster than life."""


def _graph(design: NetworkDesign) -> Section:
    network, first = design.network, len(design.inputs)
    genes, ports = (
        len(network.genes),
        [label_of(port) for port, r in zip(design.outputs, design.all_readouts, strict=True) for _ in range(r.size)],
    )
    turn = np.pi / 2 - 2 * np.pi * np.arange(genes) / genes

    def column(x: float, count: int) -> Any:
        return np.c_[np.full(count, x), np.linspace(1.2, -1.2, count + 2)[1:-1]]

    sources, outputs = np.r_[column(-2, first), np.c_[np.cos(turn), np.sin(turn)]], column(2.2, len(ports))
    molecules = np.c_[np.linspace(-1.2, 1.2, len(network.molecules) + 2)[1:-1], np.full(len(network.molecules), -1.45)]
    listeners = zip((*network.genes, *network.molecules), np.r_[sources[first:], molecules], strict=True)
    edges = [
        (e.weights[k] * (-1 if e.slope < 0 else 1), k, end)
        for e, end in listeners
        for k in network.connections(e)
        if e.weights[k]
    ]
    axis = (figure := new_figure(9, 5.5)).subplots()

    def arrow(start: Any, end: Any, **style: Any) -> None:
        axis.annotate("", end, start, arrowprops={"arrowstyle": "-|>", "shrinkA": 11, "shrinkB": 11, **style}, zorder=1)

    for weight, k, end in sorted(edges, key=lambda edge: abs(edge[0]))[-_MOST_EDGES:]:
        share = abs(weight) / (network.shape.top + 1)
        arrow(
            sources[k],
            end,
            color="C0" if weight > 0 else "C3",
            lw=0.4 + 1.6 * share,
            alpha=0.25 + 0.6 * share,
            connectionstyle="arc3,rad=0.08",
        )
    for output, end in zip(network.outputs, outputs, strict=True):
        for rank, k in enumerate([k for k in network.connections(output) if k >= first][:3]):
            arrow(sources[k], end, color="black", linestyle=":" if rank else "-")
    names = (
        [label_of(port) for port in design.inputs]
        + [f"g{k}" for k in range(genes)]
        + [f"m{k}" for k in range(len(molecules))]
        + ports
    )
    colours = ["#e3e8ee"] * first + ["#cfe8cf"] * genes + ["#f6dfb5"] * len(molecules) + ["#e3e8ee"] * len(ports)
    for name, colour, (x, y) in zip(names, colours, np.r_[sources, molecules, outputs], strict=True):
        axis.text(
            x,
            y,
            name[:14],
            ha="center",
            va="center",
            size=9 if genes <= 40 else 5,
            bbox={"boxstyle": "round", "fc": colour, "ec": "grey"},
        )
    axis.set(xlim=(-2.4, 2.6), ylim=(-1.65, 1.3))
    axis.set_axis_off()
    note = (
        "Inputs, genes (g), molecules (m) and outputs. Blue excites and red inhibits. An output takes the gene on its "
    )
    note += "solid line or, while that is suppressed, one on a dotted line. A gene's weight on itself is not drawn."
    return picture(
        "Network",
        figure,
        note + f" These are the {_MOST_EDGES} strongest of {len(edges)} weights." * (len(edges) > _MOST_EDGES),
    )


def _activity(design: NetworkDesign, rows: Sequence[Sequence[int]], source: str) -> Section:
    model, levels = Model(design.network), []
    for row in rows:
        model.step(row)
        levels.append(np.where(model.active, model.state, np.nan))
    axis = (figure := new_figure(9, 3.2)).subplots()
    image = axis.imshow(
        np.transpose(levels),
        aspect="auto",
        interpolation="nearest",
        cmap="Blues",
        vmin=0,
        vmax=design.network.shape.top,
    )
    axis.set(xlabel="step", ylabel="gene", facecolor="#d9480f")
    axis.locator_params(integer=True)
    figure.colorbar(image, label="output")
    share = np.isnan(levels).mean()
    said = f"Orange marks a suppressed gene: {share:.1%} of all." if share else "No gene was ever suppressed."
    return picture("Suppression", figure, f"The genes' outputs {source}. {said}")


def network_sections(design: NetworkDesign, task: Task | None, episode: Episode | None) -> list[Section]:
    if task is None or episode is None:
        rows = design.stimuli(Random(0), _RANDOM_STEPS)["random"]
        return [_graph(design), _activity(design, rows, "on random inputs; name a --task to see an episode")]
    stride, names = (
        -(-len(episode.actions) // _FRAMES),
        [*task.states] or [channel.name for channel in task.observations],
    )
    values = np.c_[
        episode.states if task.states else episode.observations[:, : len(names)],
        episode.actions[:, : len(task.actions)],
    ]
    angles = [k for k, name in enumerate(names) if name.endswith("(rad)")]
    values[:, angles] = (values[:, angles] + np.pi) % (2 * np.pi) - np.pi
    film = {
        "names": names + [channel.name for channel in task.actions],
        "frames": np.round(values[::stride], 4).tolist(),
        "seconds": stride * min(design.period or 0.03, _SLOWEST_STEP),
        "stride": stride,
        "carts": task.agents * task.name.startswith("pendulum"),
    }
    rows = [list(map(Port.encode, design.inputs, row, strict=True)) for row in episode.observations.tolist()]
    note = f"The golden model on {task.name}, from an unseen start: {task.score_name} {episode.fitness:.4g}."
    return [_graph(design), Section("Episode", "film", film, note), _activity(design, rows, "during that episode")]
