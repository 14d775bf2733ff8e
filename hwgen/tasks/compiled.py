"""A plant compiled to advance many episodes in one call.

Episodes are the columns, or lanes, of one float64 frame. Its rows are the state, then the action, the
observation, the reward so far and whether the episode has finished.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numba import types
from numpy.lib.stride_tricks import as_strided

from hwgen.core import jit
from hwgen.core.simd import WIDTH, aligned_rows
from hwgen.tasks.plant import Floats, Plant

_VECTOR = 8
ADVANCE = types.int64(types.float64[:, ::1], types.int64, types.int64)


class Rows(NamedTuple):
    """Where each part of the frame starts. The state starts at 0."""

    action: int
    observation: int
    reward: int
    finished: int


class CompiledPlant(NamedTuple):
    rows: Rows
    advance: Callable[[Floats, int, int], int]
    """`advance(frame, lanes, -1)` steps and observes the first lanes, and returns nonzero if any finished.

    `advance(frame, 0, k)` only observes lane k.
    """

    def frame(self) -> Floats:
        return aligned_rows(self.rows.finished + 1, np.float64)


def compile_plant(plant: Plant) -> CompiledPlant:
    step, observe = plant.step, plant.observe
    action = len(plant.states)
    observation = action + len(plant.actions)
    reward = observation + len(plant.observations)
    finished = reward + 1

    def advance(memory: Floats, lanes: int, fresh: int) -> int:
        # With the shape a constant, LLVM sees that rows cannot overlap and vectorises across lanes.
        frame = as_strided(memory, (finished + 1, WIDTH), (8 * WIDTH, 8))
        if fresh >= 0:
            observe(frame[:action, fresh], frame[observation:reward, fresh])
            return 0
        # A whole vector costs less than a scalar remainder, so fill it with copies of a live episode.
        padded = -(-lanes // _VECTOR) * _VECTOR
        for row in range(observation):
            for lane in range(lanes, padded):
                frame[row, lane] = frame[row, 0]
        ended = 0
        for lane in range(min(padded, WIDTH)):
            earned, done = step(frame[:action, lane], frame[action:observation, lane])
            frame[reward, lane] += earned
            frame[finished, lane] = done
            ended += done
        for lane in range(min(padded, WIDTH)):
            observe(frame[:action, lane], frame[observation:reward, lane])
        return ended

    return CompiledPlant(Rows(action, observation, reward, finished), jit.compile_cached(advance, ADVANCE))
