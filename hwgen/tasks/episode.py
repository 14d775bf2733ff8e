"""One episode of a plant under any controller, on the same compiled plant that the search uses."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from hwgen.tasks.compiled import compile_plant
from hwgen.tasks.plant import Floats, Plant


@dataclass(frozen=True)
class Episode:
    """One row a step: the action, and the state that it led to."""

    fitness: float
    states: Floats
    actions: Floats


def run_episode(plant: Plant, policy: Callable[[Sequence[float]], Sequence[float]], start: Floats) -> Episode:
    compiled = compile_plant(plant)
    rows, frame = compiled.rows, compiled.frame()
    lane = frame[:, 0]
    lane[: rows.action] = start
    compiled.advance(frame, 0, 0)
    history: list[Floats] = []
    while len(history) < plant.steps and not lane[rows.finished]:
        lane[rows.action : rows.observation] = policy(lane[rows.observation : rows.reward].tolist())
        compiled.advance(frame, 1, -1)
        history.append(lane[: rows.observation].copy())
    table = np.array(history)
    return Episode(float(lane[rows.reward]) / plant.steps, table[:, : rows.action], table[:, rows.action :])
