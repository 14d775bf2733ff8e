"""The plot of one episode."""

import numpy as np

from hwgen.reporting.figures import new_figure, png
from hwgen.tasks.episode import Episode
from hwgen.tasks.plant import Plant

OPENING_SECONDS = 5.0


def plot_episode(plant: Plant, episode: Episode, title: str) -> bytes:
    """Each state and the actions over time: the opening on the left, the whole episode on the right."""
    time = plant.period * np.arange(1, len(episode.states) + 1)
    figure = new_figure(11, 1.5 * len(plant.states) + 2)
    rows = figure.subplots(len(plant.states) + 1, 2, sharex="col", sharey="row", width_ratios=(2, 3))
    for k, (label, axes) in enumerate(zip(plant.states, rows, strict=False)):
        values = episode.states[:, k].copy()
        if label.endswith("(rad)"):
            # Centred on zero, with a break where the angle wraps.
            values = (values + np.pi) % (2 * np.pi) - np.pi
            values[np.abs(np.diff(values, prepend=values[0])) > np.pi] = np.nan
        for axis in axes:
            axis.plot(time, values, linewidth=1)
        axes[0].set_ylabel(label.replace(" (", "\n("))
    for axis in rows[-1]:
        axis.plot(
            time, episode.actions, ".", markersize=2, alpha=0.6, label=[channel.name for channel in plant.actions]
        )
        axis.set_xlabel("time (s)")
    rows[-1][0].set(ylabel="actions", xlim=(0, min(OPENING_SECONDS, time[-1])))
    rows[-1][1].set_xlim(0, time[-1])
    rows[-1][1].legend(loc="center left", bbox_to_anchor=(1, 0.5), markerscale=5, handletextpad=0, frameon=False)
    figure.align_ylabels()
    figure.suptitle(f"{title}: fitness {episode.fitness:.3f}")
    return png(figure)
