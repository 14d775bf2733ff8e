"""The batch kernel: networks and their plants stepped together, one episode to a vector lane.

When an episode ends, the next one takes over its lane at once.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numba import types

from hwgen.aen.kernel_network import (
    Constants,
    Form,
    Networks,
    Scratch,
    clear_state,
    load_network,
    step_networks,
)
from hwgen.aen.population import Population
from hwgen.core import jit
from hwgen.core.simd import WIDTH, cast, floor, floor_to_int32, load, store, where
from hwgen.tasks.compiled import ADVANCE
from hwgen.tasks.task import RESTART, Floats, Rows


class Wiring(NamedTuple):
    """The ports' scaling between the plant's frame and the networks' codes."""

    rows: Rows
    agents: int
    input_offsets: Floats
    input_gains: Floats
    output_offsets: Floats
    output_units: Floats
    output_rounds: Any
    output_ranges: Floats
    readout_sizes: Any
    """The output elements that each action takes."""
    readout_choices: Any


class Lanes(NamedTuple):
    """One thread's live episodes."""

    networks: Networks
    scratch: Scratch
    frame: Floats
    episode: Any
    began: Any
    checksum: Floats
    """Of all that each episode has observed, to show a NaN."""


class Episodes(NamedTuple):
    """Episode k runs network `k // len(starts)` from start `k % len(starts)`."""

    starts: Floats
    length: int
    rewards: Floats
    """The sum of each episode's, or NaN if it met a value that is not finite."""
    steps: Any
    stop: Any
    """Another thread sets `stop[0]` to abandon the run."""
    trace: Floats
    """Gets the input codes of the first lane, for as many steps as it has rows."""


def _sense(c: Constants, w: Wiring, lanes: Lanes, agent: int) -> None:
    checksum = load(lanes.checksum, 0)
    for k in range(c.inputs):
        value = load(lanes.frame, w.rows.observation + agent * c.inputs + k)
        scaled = value
        if w.input_offsets[k] != 0:
            scaled = scaled - w.input_offsets[k]
        if w.input_gains[k] != 1:
            scaled = scaled * w.input_gains[k]
        if c.rounding:
            store(lanes.scratch.sources, k, max(floor_to_int32(min(scaled + c.rounding, c.top)), -c.top - 1))
        else:
            store(lanes.scratch.sources, k, min(max(scaled, -c.top - 1), c.top))
        checksum = checksum + value
    store(lanes.checksum, 0, checksum)


def _act(w: Wiring, lanes: Lanes, agent: int) -> None:
    first, actions = 0, len(w.output_units)
    for k in range(actions):
        code = best = cast(load(lanes.scratch.outputs, first), np.float64)
        if w.readout_choices[k]:
            code = cast(0, np.float64)
        for element in range(1, w.readout_sizes[k]):
            level = cast(load(lanes.scratch.outputs, first + element), np.float64)
            code = where(level <= best, code, cast(element, np.float64)) if w.readout_choices[k] else code - level
            best = max(best, level)
        first += w.readout_sizes[k]
        action = code * w.output_units[k] + w.output_offsets[k]
        action = min(max(action, w.output_ranges[k, 0]), w.output_ranges[k, 1])
        store(lanes.frame, w.rows.action + agent * actions + k, floor(action + 0.5) if w.output_rounds[k] else action)


def _move_column(array: Any, source: int, target: int) -> None:
    for row in range(array.shape[0]):
        array[row, target] = array[row, source]


def _move_lane(lanes: Lanes, source: int, target: int) -> None:
    n = lanes.networks
    for values in (n.identifiers, n.output_proximities, n.taps, n.state):
        _move_column(values, source, target)
    _move_column(n.weights, source, target)
    _move_column(n.slopes, source, target)
    _move_column(n.biases, source, target)
    _move_column(lanes.frame, source, target)
    _move_column(lanes.checksum, source, target)
    lanes.episode[target], lanes.began[target] = lanes.episode[source], lanes.began[source]


def _retire(w: Wiring, lanes: Lanes, episodes: Episodes, live: int, now: int) -> int:
    """Record the episodes that have ended, and close their gaps so that the plant steps only live lanes."""
    for lane in range(live - 1, -1, -1):
        if lanes.frame[w.rows.finished, lane] == RESTART:
            lanes.frame[w.rows.finished, lane] = 0.0
            clear_state(lanes.networks, lane)
        if lanes.frame[w.rows.finished, lane] or now - lanes.began[lane] == episodes.length:
            sound = np.isfinite(lanes.checksum[0, lane])
            for row in range(w.rows.action):
                sound &= not np.isnan(lanes.frame[row, lane])
            episodes.rewards[lanes.episode[lane]] = lanes.frame[w.rows.reward, lane] if sound else np.nan
            episodes.steps[lanes.episode[lane]] = now - lanes.began[lane]
            live -= 1
            if lane < live:
                _move_lane(lanes, live, lane)
    return live


def _run(
    c: Constants,
    w: Wiring,
    lanes: Lanes,
    population: Population,
    episodes: Episodes,
    share: tuple[int, int],
    advance: Any,
    express: Any,
    place: Any,
) -> None:
    """`share` is this thread's first episode, and the stride to its next."""
    (waiting, stride), starts = share, episodes.starts
    live = now = 0
    while not episodes.stop[0]:
        while live < WIDTH and waiting < len(episodes.rewards):
            load_network(c, lanes.networks, live, population, waiting // len(starts), place)
            for row in range(starts.shape[1]):
                lanes.frame[row, live] = starts[waiting % len(starts), row]
            lanes.frame[w.rows.reward, live] = lanes.checksum[0, live] = 0.0
            advance(lanes.frame, 0, live)
            lanes.episode[live], lanes.began[live] = waiting, now
            live, waiting = live + 1, waiting + stride
        if live == 0:
            return
        oldest = now
        for lane in range(live):
            oldest = min(oldest, lanes.began[lane])
        while now < oldest + episodes.length:
            for agent in range(w.agents):
                _sense(c, w, lanes, agent)
                if now < len(episodes.trace):
                    for k in range(c.inputs):
                        episodes.trace[now, k] = lanes.scratch.sources[k, 0]
                step_networks(c, lanes.networks, lanes.scratch, express, agent * c.genes)
                _act(w, lanes, agent)
            now += 1
            if advance(lanes.frame, live, -1):
                break
        live = _retire(w, lanes, episodes, live, now)


@cache
def compile_kernel(form: Form, *argument_types: Any) -> Callable[..., None]:
    """One compilation for each form serves every shape, width and task."""
    express, place = form

    def run(c: Any, w: Any, lanes: Any, population: Any, episodes: Any, share: Any, advance: Any) -> None:
        _run(c, w, lanes, population, episodes, share, advance, express, place)

    signature = types.void(*argument_types, types.UniTuple(types.int64, 2), types.FunctionType(ADVANCE))
    # The kernel allocates nothing, so it needs no reference counts.
    return jit.compile_cached(run, signature, _nrt=False)
