"""A plant compiled to advance many episodes in one call.

Episodes are the columns, or lanes, of one float64 frame. Its rows are the state, then the action, the
observation, the reward and whether the episode has finished.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types
from numpy.lib.stride_tricks import as_strided

from hwgen.core import jit
from hwgen.tasks.plant import Floats, Plant

LANES = 64
_VECTOR = 8
ADVANCE = types.void(types.float64[:, ::1], types.int64, types.int64)


class Rows(NamedTuple):
    """Where each part of the frame starts. The state starts at 0."""

    action: int
    observation: int
    reward: int
    finished: int


class CompiledPlant(NamedTuple):
    rows: Rows
    advance: Callable[[Floats, int, int], None]
    """`advance(frame, lanes, -1)` steps and observes the first lanes; `advance(frame, 0, k)` observes lane k."""

    def frame(self) -> Floats:
        return aligned_zeros((self.rows.finished + 1, LANES), np.float64)


def aligned_zeros(shape: tuple[int, ...], dtype: Any) -> Any:
    """Starts on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    return raw[-raw.ctypes.data % 64 :][:size].view(dtype).reshape(shape)


@cache
def compile_plant(plant: Plant) -> CompiledPlant:
    step, observe = plant.step, plant.observe
    action = len(plant.states)
    observation = action + len(plant.actions)
    reward = observation + len(plant.observations)
    finished = reward + 1
    fingerprint = jit.prepare(step, observe)

    def advance(memory: Floats, lanes: int, fresh: int) -> None:
        _ = fingerprint
        # With the shape a constant, LLVM sees that rows cannot overlap and vectorises across lanes.
        frame = as_strided(memory, (finished + 1, LANES), (8 * LANES, 8))
        if fresh >= 0:
            observe(frame[:action, fresh], frame[observation:reward, fresh])
            return
        # A whole vector costs less than a scalar remainder, so fill it with copies of a live episode.
        padded = -(-lanes // _VECTOR) * _VECTOR
        for row in range(observation):
            for lane in range(lanes, padded):
                frame[row, lane] = frame[row, 0]
        for lane in range(min(padded, LANES)):
            frame[reward, lane], frame[finished, lane] = step(frame[:action, lane], frame[action:observation, lane])
        for lane in range(min(padded, LANES)):
            observe(frame[:action, lane], frame[observation:reward, lane])

    compiled = numba.njit(ADVANCE, cache=True, **jit.OPTIONS)(advance)
    return CompiledPlant(Rows(action, observation, reward, finished), compiled)
