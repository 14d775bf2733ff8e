"""The batch kernel: networks and their plants stepped together, one episode to a vector lane.

When an episode ends, the next one takes over its lane. When none is waiting, the last lane moves into the
gap, so that the work shrinks with the number of live episodes.
"""

# Numba's vectors exist only inside compiled code, so they are typed as Any.
from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from numba import types

from hwgen.aen.population import Codes, Population
from hwgen.core import jit
from hwgen.core.simd import WIDTH, cast, dot_halves, floor, gather, load, store, where
from hwgen.tasks.compiled import ADVANCE, LANES, Rows
from hwgen.tasks.plant import Floats


class Constants(NamedTuple):
    """What all the networks and episodes of a run share."""

    inputs: int
    genes: int
    molecules: int
    outputs: int
    top: int
    narrow: bool
    """Values fit 16 bits and powers 32, so that one instruction takes two sources."""
    shift: int
    fraction_bits: int
    guard_bits: int
    reach: int
    narrow_bases: Codes
    bases: Any
    gradients: Any
    input_offsets: Floats
    input_gains: Floats
    output_offsets: Floats
    output_units: Floats
    output_rounds: Any
    rows: Rows
    steps: int


class Lanes(NamedTuple):
    """One thread's live episodes. Network arrays are indexed by block, then item, then lane in the block."""

    weights: Codes
    """Zero where there is no connection. Two to a word if narrow."""
    offsets: Codes
    slopes: Codes
    identifiers: Codes
    output_proximities: Codes
    taps: Codes
    """For each output and gene: all ones if they are connected."""
    state: Codes
    sources: Codes
    """This and the next three are scratch space for one block."""
    pairs: Codes
    results: Codes
    suppressed: Codes
    frame: Floats
    episode: Any
    began: Any
    score: Floats


class Episodes(NamedTuple):
    """Episode k runs network `k // len(starts)` from start `k % len(starts)`."""

    starts: Floats
    fitness: Floats
    steps: Any
    stop: Any
    """Another thread sets `stop[0]` to abandon the run."""


def _express_narrow(c: Constants, lanes: Lanes, block: int, first: int, end: int) -> None:
    words = lanes.pairs.shape[0]
    for k in range(words):
        store(lanes.pairs, (k,), load(lanes.sources, (2 * k,)) & 0xFFFF | load(lanes.sources, (2 * k + 1,)) << 16)
    for element in range(first, end):
        total = load(lanes.offsets, (block, element)) * c.top
        for k in range(words):
            total = total + dot_halves(load(lanes.weights, (block, element * words + k)), load(lanes.pairs, (k,)))
        power = total * load(lanes.slopes, (block, element))
        store(lanes.results, (element,), min(max(power >> c.shift, -c.reach), c.reach - 1) + c.reach)
    for element in range(first, end):
        position = load(lanes.results, (element,))
        base = gather(c.narrow_bases, position >> c.fraction_bits)
        store(lanes.results, (element,), (base + (position & (1 << c.fraction_bits) - 1)) >> c.fraction_bits)


def _express_wide(c: Constants, lanes: Lanes, block: int, first: int, end: int) -> None:
    """A power has up to 103 bits. It is built in three limbs, and only its part above `c.shift` is kept."""
    words = c.inputs + c.genes
    limb = min(c.shift // 2, 28)
    mask = (1 << limb) - 1
    for element in range(first, end):
        term = cast(load(lanes.offsets, (block, element)), np.int64) * c.top
        low, high = term & mask, term >> limb
        for k in range(words):
            term = cast(load(lanes.weights, (block, element * words + k)), np.int64) * load(lanes.sources, (k,))
            low, high = low + (term & mask), high + (term >> limb)
        high = high + (low >> limb)
        slope = cast(load(lanes.slopes, (block, element)), np.int64)
        carry = (slope * (high & mask) + (slope * (low & mask) >> limb)) >> limb
        shifted = (slope * (high >> limb) + carry) >> (c.shift - 2 * limb)
        position = min(max(shifted, -c.reach), c.reach - 1) + c.reach
        segment, fraction = position >> c.fraction_bits, position & (1 << c.fraction_bits) - 1
        value = gather(c.bases, segment) + gather(c.gradients, segment) * fraction
        store(lanes.results, (element,), value >> (c.fraction_bits + c.guard_bits))


def _express(c: Constants, lanes: Lanes, block: int, first: int, end: int) -> None:
    """The outputs of a range of genes or molecules, from `lanes.sources` into `lanes.results`."""
    if c.narrow:
        _express_narrow(c, lanes, block, first, end)
    else:
        _express_wide(c, lanes, block, first, end)


def _sense(c: Constants, lanes: Lanes, block: int) -> None:
    for k in range(c.inputs):
        observed = load(lanes.frame, (c.rows.observation + k, block * WIDTH))
        code = (observed - c.input_offsets[k]) * c.input_gains[k] + 0.5
        store(lanes.sources, (k,), floor(min(max(code, -c.top - 1), c.top)))
    for gene in range(c.genes):
        store(lanes.sources, (c.inputs + gene,), load(lanes.state, (block, gene)))


def _suppress(c: Constants, lanes: Lanes, block: int) -> None:
    for gene in range(c.genes):
        identifier, suppressed = load(lanes.identifiers, (block, gene)), cast(0, np.int32)
        for molecule in range(c.molecules):
            centre = load(lanes.results, (c.genes + molecule,))
            distance = max(identifier - centre, centre - identifier)
            suppressed = suppressed | (distance <= load(lanes.output_proximities, (block, molecule)))
        store(lanes.suppressed, (gene,), suppressed)
        store(lanes.sources, (c.inputs + gene,), where(suppressed, 0, load(lanes.state, (block, gene))))


def _act(c: Constants, lanes: Lanes, block: int) -> None:
    for gene in range(c.genes):
        kept, new = load(lanes.state, (block, gene)), load(lanes.results, (gene,))
        store(lanes.state, (block, gene), where(load(lanes.suppressed, (gene,)), kept, new))
    for k in range(c.outputs):
        code = cast(0, np.int32)
        for gene in range(c.genes - 1, -1, -1):
            heard = where(load(lanes.suppressed, (gene,)), 0, load(lanes.taps, (block, k * c.genes + gene)))
            code = where(heard, load(lanes.results, (gene,)), code)
        action = cast(code, np.float64) * c.output_units[k] + c.output_offsets[k]
        store(lanes.frame, (c.rows.action + k, block * WIDTH), floor(action + 0.5) if c.output_rounds[k] else action)


def _step_networks(c: Constants, lanes: Lanes, block: int) -> None:
    _sense(c, lanes, block)
    _express(c, lanes, block, c.genes, c.genes + c.molecules)
    _suppress(c, lanes, block)
    _express(c, lanes, block, 0, c.genes)
    _act(c, lanes, block)


def _connected(c: Constants, population: Population, network: int, listener: int, source: int) -> Any:
    distance = population.identifiers[network, source] - population.identifiers[network, c.inputs + listener]
    return abs(distance) <= population.proximities[network, listener]


def _load_network(c: Constants, lanes: Lanes, lane: int, population: Population, network: int) -> None:
    block, slot = lane // WIDTH, lane % WIDTH
    processors, sources = c.genes + c.molecules, c.inputs + c.genes
    words = lanes.weights.shape[1] // processors
    for element in range(processors):
        lanes.offsets[block, element, slot] = population.offsets[network, element]
        lanes.slopes[block, element, slot] = population.slopes[network, element]
        for k in range(sources):
            weight = population.weights[network, element, k] * _connected(c, population, network, element, k)
            if not c.narrow:
                lanes.weights[block, element * words + k, slot] = weight
            elif k & 1:
                lanes.weights[block, element * words + (k >> 1), slot] |= weight << 16
            else:
                lanes.weights[block, element * words + (k >> 1), slot] = weight & 0xFFFF
    for molecule in range(c.molecules):
        lanes.output_proximities[block, molecule, slot] = population.output_proximities[network, molecule]
    for gene in range(c.genes):
        lanes.identifiers[block, gene, slot] = population.identifiers[network, c.inputs + gene]
        lanes.state[block, gene, slot] = 0
        for k in range(c.outputs):
            tapped = _connected(c, population, network, processors + k, c.inputs + gene)
            lanes.taps[block, k * c.genes + gene, slot] = -1 if tapped else 0


def _move_items(array: Codes, source: int, target: int) -> None:
    for item in range(array.shape[1]):
        array[target // WIDTH, item, target % WIDTH] = array[source // WIDTH, item, source % WIDTH]


def _move_lane(lanes: Lanes, source: int, target: int) -> None:
    networks = lanes.weights, lanes.offsets, lanes.slopes, lanes.identifiers, lanes.output_proximities
    for array in (*networks, lanes.taps, lanes.state):
        _move_items(array, source, target)
    for row in range(lanes.frame.shape[0]):
        lanes.frame[row, target] = lanes.frame[row, source]
    lanes.episode[target], lanes.began[target] = lanes.episode[source], lanes.began[source]
    lanes.score[target] = lanes.score[source]


def _run(
    c: Constants, lanes: Lanes, population: Population, episodes: Episodes, first: int, stride: int, advance: Any
) -> None:
    """Run episodes `first`, `first + stride` and so on."""
    starts, waiting, live, now = episodes.starts, first, 0, 0
    while not episodes.stop[0]:
        while live < LANES and waiting < episodes.fitness.shape[0]:
            _load_network(c, lanes, live, population, waiting // starts.shape[0])
            for row in range(starts.shape[1]):
                lanes.frame[row, live] = starts[waiting % starts.shape[0], row]
            advance(lanes.frame, 0, live)
            lanes.episode[live], lanes.began[live], lanes.score[live] = waiting, now, 0.0
            live, waiting = live + 1, waiting + stride
        if live == 0:
            return
        for block in range(-(-live // WIDTH)):
            _step_networks(c, lanes, block)
        advance(lanes.frame, live, -1)
        now += 1
        for lane in range(0, live, WIDTH):
            store(lanes.score, (lane,), load(lanes.score, (lane,)) + load(lanes.frame, (c.rows.reward, lane)))
        ended = 0
        for lane in range(live):
            ended += _has_ended(c, lanes, lane, now)
        for lane in range(live - 1 if ended else -1, -1, -1):
            if _has_ended(c, lanes, lane, now):
                episodes.fitness[lanes.episode[lane]] = lanes.score[lane] / c.steps
                episodes.steps[lanes.episode[lane]] = now - lanes.began[lane]
                live -= 1
                _move_lane(lanes, live, lane)


def _has_ended(c: Constants, lanes: Lanes, lane: int, now: int) -> Any:
    return (lanes.frame[c.rows.finished, lane] != 0.0) | (now - lanes.began[lane] >= c.steps)


@cache
def compile_kernel(*argument_types: Any) -> Callable[..., None]:
    """One compilation serves every shape, width and plant."""
    fingerprint = jit.prepare(_run)

    def run(c: Any, lanes: Any, population: Any, episodes: Any, first: int, stride: int, advance: Any) -> None:
        _ = fingerprint
        _run(c, lanes, population, episodes, first, stride, advance)

    signature = types.void(*argument_types, types.int64, types.int64, types.FunctionType(ADVANCE))
    kernel: Callable[..., None] = numba.njit(signature, cache=True, **jit.OPTIONS)(run)
    return kernel
