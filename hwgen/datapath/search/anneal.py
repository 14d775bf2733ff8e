"""The default search for a program that works: simulated annealing, from a program that only copies its input."""

from typing import Any, NamedTuple

import numpy as np

from hwgen.core.bits import below, popcount, uniform
from hwgen.datapath.search.decode import Decoded, decode_order
from hwgen.datapath.search.edits import drop_dead_rows, edit, length_of
from hwgen.datapath.search.errors import measure
from hwgen.datapath.search.execute import Bench, execute, prepare
from hwgen.datapath.search.genome import CONSTANT, Spec, copy_span, row_size, slot_at
from hwgen.datapath.search.lanes import signed


class Chain(NamedTuple):
    head: int
    tail: int
    """The rows that read the inputs and give the outputs."""
    offset: bool
    """The tail begins by adding a constant, which is fitted in closed form."""
    tolerance: int
    temperature: float
    price: float
    """Of each row. Like the temperature, it is on the logarithm of the loss."""
    learns: bool
    """A case of the wider check that fails joins the training cases."""
    genomes: Any
    """The current one, a candidate, and the best."""
    rng: Any
    stop: Any
    """Another thread sets `stop[0]` when the result is no longer needed."""


def _loss(s: Spec, c: Chain, b: Bench) -> tuple[float, int, int]:
    """With the offset that gives the least largest error, and that error."""
    lanes, total, low, high = b.lanes[0], 0, 1 << 62, -(1 << 62)
    if s.bitwise:
        wrong = popcount((b.outputs[0, 0] ^ b.wanted[0, 0]) & (1 << s.word) - 1)
        return float(wrong), 0, int(wrong > 0)
    squares = shares = 0
    for k in range(s.outputs):
        given, wanted = b.outputs[k], b.wanted[k]
        for lane in range(lanes):
            error = min(max(given[lane] - wanted[lane], -(1 << 24)), 1 << 24)
            total, squares, low, high = total + error, squares + error * error, min(low, error), max(high, error)
            if not c.tolerance:
                # Where only exact answers count, their sizes may differ widely, and each should weigh the same.
                size = np.float32(abs(given[lane]) + abs(wanted[lane]) + 1)
                shares += int(4096 * np.float32(abs(error)) / size) + 256 * (error != 0)
    shift = (low + high) >> 1 if c.offset else 0
    spread = squares / (lanes * s.outputs) - (total / lanes) ** 2 * c.offset
    return (spread if c.tolerance else (shares / (4096 * lanes)) ** 2), shift, max(high - shift, shift - low)


def _learn(s: Spec, train: Bench, check: Bench, rng: Any, given: int) -> None:
    """The check's worst case takes a free lane, or that of one that was learnt before."""
    worst = lane = 0
    for k in range(s.outputs):
        for case in range(check.lanes[0]):
            error = abs(check.outputs[k, case] - check.wanted[k, case])
            if error > worst:
                worst, lane = error, case
    room = train.inputs.shape[1]
    place = train.lanes[0] if train.lanes[0] < room else given + below(rng, room - given)
    train.lanes[0] = max(train.lanes[0], place + 1)
    for k in range(len(train.inputs)):
        train.inputs[k, place] = check.inputs[k, lane]
    for k in range(s.outputs):
        train.wanted[k, place] = check.wanted[k, lane]


def anneal(s: Spec, c: Chain, d: Decoded, train: Bench, check: Bench, evaluations: int) -> tuple[int, float]:
    """The evaluations that it took, and the best genome's loss: -1 if that meets the tolerance on `check`."""
    current, candidate, best = c.genomes[0], c.genomes[1], c.genomes[2]
    length = extent = length_of(s, current)
    energy = least = checked = np.inf
    given, floor = train.lanes[0], 0.25 * c.tolerance**2 if c.tolerance else 2.0 if s.bitwise else 0.002
    decode_order(s, current, d)
    for count in range(1, evaluations + 1):
        if c.stop[0]:
            break
        copy_span(current, 0, candidate, 0, extent * row_size(s))
        rows = length
        if energy < np.inf:
            rows = edit(s, c.rng, candidate, rows, c.head, c.tail)
            while not below(c.rng, 3):
                rows = edit(s, c.rng, candidate, rows, c.head, c.tail)
        extent = max(rows, length)
        prepare(s, candidate, d)
        if execute(s, candidate, d, train)[1] and energy < np.inf:
            continue
        loss, shift, error = _loss(s, c, train)
        if c.offset:
            at = slot_at(s, rows - c.tail, s.alu) + CONSTANT
            candidate[at] = signed(candidate[at] - shift, 64 - s.word)
        if loss < least:
            least = loss
            copy_span(candidate, 0, best, 0, len(best))
        if error <= c.tolerance and (c.learns or loss < checked):
            prepare(s, candidate, d)
            if not execute(s, candidate, d, check)[1] and measure(s, check)[0] <= c.tolerance:
                copy_span(candidate, 0, best, 0, len(best))
                return count, -1.0
            checked = loss
            if c.learns:
                _learn(s, train, check, c.rng, given)
                energy = np.inf
                continue
        new = np.log(loss + floor) + c.price * rows
        if new <= energy - c.temperature * np.log(uniform(c.rng)):
            length = rows if below(c.rng, 8) else drop_dead_rows(s, candidate, d, rows, c.head, c.tail)
            current, candidate, energy = candidate, current, new - c.price * (rows - length)
    return evaluations, least
