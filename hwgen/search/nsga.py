"""NSGA-II's sorting and selection (Deb et al., 2002), for compiled searches. Every objective is minimised.

Each loop over candidates has no branch, so that it vectorises. At these sizes that beats sorting.
"""

from typing import Any, NamedTuple

import numpy as np

from hwgen.core import jit
from hwgen.core.bits import below
from hwgen.core.simd import WIDTH


class Pool(NamedTuple):
    """Parents and children together."""

    objectives: Any
    """By objective, then by candidate."""
    ranks: Any
    crowding: Any
    order: Any
    """After `select`: the survivors, and then the others."""
    dominates: Any
    beaten: Any
    members: Any
    values: Any
    places: Any
    newest: Any
    padded: Any
    """The objectives again. Like `dominates`, `beaten` and `places`, its rows are whole vectors long."""


def make_pool(objectives: int, size: int) -> Pool:
    padded = -(-size // WIDTH) * WIDTH
    return Pool(
        objectives=np.zeros((objectives, size), np.float32),
        ranks=np.zeros(size, np.int32),
        crowding=np.zeros(size, np.float32),
        order=np.arange(size, dtype=np.int32),
        dominates=np.zeros((size, padded), np.uint8),
        beaten=np.zeros(padded, np.int32),
        members=np.zeros(size, np.int32),
        values=np.zeros(size, np.float32),
        places=np.zeros(padded, np.int32),
        newest=np.zeros(size, np.int32),
        padded=np.zeros((objectives, padded), np.float32),
    )


def _compare(pool: Pool) -> None:
    """Who dominates whom, and by how many each is dominated. A twin of a newer candidate counts as beaten by all."""
    size, places, beaten = len(pool.ranks), pool.places, pool.beaten
    for k in range(size):
        beaten[k] = 0
        places[pool.order[k]] = k
    for number in range(len(pool.objectives)):
        for k in range(size):
            pool.padded[number, k] = pool.objectives[number, k]
    for i in range(size):
        row, place = pool.dominates[i], places[i]
        row[:] = 0
        for number in range(len(pool.padded)):
            objective = pool.padded[number]  # Iterating over the rows would hide that each is contiguous.
            own = objective[i]
            for j in range(len(row)):
                row[j] |= np.uint8(own < objective[j]) | np.uint8(own > objective[j]) << np.uint8(1)
        latest = np.int32(0)
        for j in range(len(row)):
            latest = max(latest, places[j] if row[j] == 0 else np.int32(0))
        if latest > place:
            beaten[i] += size
            row[:] = 0
            continue
        for j in range(len(row)):
            row[j] = row[j] == 1
            beaten[j] += row[j]


def _sort(pool: Pool, count: int) -> None:
    """`places` gets the first `count` of `members`, by their `values` and then by their position."""
    values = pool.values
    for i in range(count):
        own, place = values[i], np.int32(0)
        for j in range(count):
            place = np.int32(place + ((values[j] < own) | (values[j] == own) & (np.int32(j) < np.int32(i))))
        pool.places[place] = pool.members[i]


def _crowd(pool: Pool, count: int) -> None:
    for k in range(count):
        pool.crowding[pool.members[k]] = 0
    for number in range(len(pool.objectives)):
        objective = pool.objectives[number]
        for k in range(count):
            pool.values[k] = objective[pool.members[k]]
        _sort(pool, count)
        first, last = pool.places[0], pool.places[count - 1]
        span = objective[last] - objective[first]
        if span:
            pool.crowding[first] = pool.crowding[last] = np.inf
            for k in range(1, count - 1):
                pool.crowding[pool.places[k]] += (objective[pool.places[k + 1]] - objective[pool.places[k - 1]]) / span


@jit.outlined
def select(pool: Pool, survivors: int) -> None:
    """Rank fronts until there are enough survivors. Those in no such front get the rank -1.

    Of candidates with equal scores only the newest is ranked, and its twins make a last front. Otherwise copies of the
    best would fill the population, and nothing could drift.
    """
    size, placed, rank = len(pool.ranks), 0, 0
    _compare(pool)
    for k in range(size):
        pool.ranks[k], pool.newest[k] = -1, pool.order[size - 1 - k]
    while placed < survivors:
        count = 0
        for k in pool.newest:
            if pool.beaten[k] == 0:
                pool.members[count], pool.ranks[k], pool.beaten[k] = k, rank, -1
                count += 1
        if not count:  # Only twins are left.
            for k in range(size):
                pool.beaten[k] = min(pool.beaten[k], 0)
            continue
        _crowd(pool, count)
        for k in range(count):
            pool.values[k], row = -pool.crowding[pool.members[k]], pool.dominates[pool.members[k]]
            for j in range(size):
                pool.beaten[j] -= row[j]
        _sort(pool, count)
        for k in range(count):
            pool.order[placed + k] = pool.places[k]
        placed, rank = placed + count, rank + 1
    for k in range(size):
        if pool.ranks[k] < 0:
            pool.order[placed] = k
            placed += 1


def tournament(pool: Pool, survivors: int, rng: Any) -> int:
    """The better of two survivors. They are in order, by front and then by crowding."""
    return int(pool.order[min(below(rng, survivors), below(rng, survivors))])
