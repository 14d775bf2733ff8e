"""The paper's search: NSGA-II over error, time, area and power."""

from typing import Any, NamedTuple

import numpy as np

from hwgen.core import jit
from hwgen.core.bits import below, uniform
from hwgen.datapath.search.decode import Decoded, costs, decode_order, fingerprint
from hwgen.datapath.search.edits import edit, length_of, merge
from hwgen.datapath.search.errors import measure
from hwgen.datapath.search.execute import Bench, execute, prepare
from hwgen.datapath.search.genome import Spec, are_equal, copy_span
from hwgen.datapath.search.variation import cross, mutate, mutate_hardware, random_genome
from hwgen.search.nsga import Pool, select, tournament

OBJECTIVES = "error", "time", "area", "power"
_UNFIT = 1e20
_REMEMBERED = 1 << 15
Scores = tuple[int, float, float, int, float, float, bool]
"""The largest and the mean error, the functionality fitness, cycles, area, power, and whether time ran out."""


class Run(NamedTuple):
    genomes: Any
    """Twice the population, and last the solution."""
    chosen: Any
    """The numbers of the objectives in use."""
    crossover: float
    mutation: float
    tolerance: int
    stops: bool
    """At the first solution."""
    progress: Any
    """The evaluations so far; those at the first solution, or 0; and the best fitness that was checked."""
    rng: Any
    remembered: Any
    scores: Any
    """The fingerprints of recent lean genomes, and the score of each."""


@jit.outlined
def _score_decoded(s: Spec, genome: Any, d: Decoded, b: Bench) -> Scores:
    cycles, late = execute(s, genome, d, b)
    worst, mean, fitness = measure(s, b)
    area, power = costs(s, genome, d)
    return worst, mean, fitness, cycles, area, power, late


def score(s: Spec, genome: Any, d: Decoded, b: Bench) -> Scores:
    decode_order(s, genome, d)
    prepare(s, genome, d)
    return _score_decoded(s, genome, d, b)


def score_once(s: Spec, r: Run, genome: Any, d: Decoded, b: Bench) -> Scores:
    """Most children of a lean population are machines that it has met before, which need not be run again."""
    if not s.lean:
        return score(s, genome, d, b)
    decode_order(s, genome, d)
    prepare(s, genome, d)
    digest = fingerprint(s, genome, d)
    place = digest >> 8 & _REMEMBERED - 1
    known = r.scores[place]
    if r.remembered[place] != digest:
        r.remembered[place] = digest
        known[0], known[1], known[2], known[3], known[4], known[5], known[6] = _score_decoded(s, genome, d, b)
    return int(known[0]), known[1], known[2], int(known[3]), known[4], known[5], known[6] != 0


@jit.outlined
def _assess(s: Spec, r: Run, pool: Pool, d: Decoded, train: Bench, check: Bench, k: int) -> None:
    worst, mean, fitness, cycles, area, power, late = score_once(s, r, r.genomes[k], d, train)
    # Every design that meets the tolerance must beat every one that does not. In the paper's search those that do not
    # are compared by error alone, as NSGA-II treats a constraint: else a constant output, at no cost, takes over.
    unfit = not s.lean and (worst > r.tolerance or late)
    error = (worst + mean / (mean + 1) if not late else 1e30) if s.lean else (100 - fitness) * (1e9 if unfit else 1)
    scores = (float(error), _UNFIT, _UNFIT, _UNFIT) if unfit else (float(error), float(cycles), area, power)
    for place in range(len(r.chosen)):
        pool.objectives[place, k] = scores[r.chosen[place]]
    r.progress[0] += 1
    if worst <= r.tolerance and not r.progress[1] and not late and fitness != r.progress[2]:
        r.progress[2] = fitness
        if not execute(s, r.genomes[k], d, check)[1] and measure(s, check)[0] <= r.tolerance:
            r.progress[1] = r.progress[0]
            copy_span(r.genomes[k], 0, r.genomes[-1], 0, r.genomes.shape[1])


def _refine(s: Spec, rng: Any, child: Any, d: Decoded) -> None:
    choice = below(rng, 8)
    if choice < 3:
        for _ in range(1 + below(rng, 2)):
            decode_order(s, child, d)
            prepare(s, child, d)
            merge(s, rng, child, d)
    elif choice == 3:
        mutate_hardware(s, rng, child)
    elif choice < 6 and length_of(s, child) > 1:
        edit(s, rng, child, length_of(s, child), 0, 1)
    else:
        mutate(s, rng, child)


def generations(s: Spec, r: Run, pool: Pool, d: Decoded, train: Bench, check: Bench, count: int, fresh: int) -> None:
    """If `fresh` is 1, the first generation is the genomes as they are; if 2, it is random. It is twice the size."""
    size, length = len(pool.ranks) // 2, r.genomes.shape[1]
    for k in range(2 * size * (fresh > 0)):
        if fresh == 2:
            random_genome(s, r.rng, r.genomes[k])
        _assess(s, r, pool, d, train, check, k)
    if fresh:
        select(pool, size)
    for _ in range(count):
        if r.stops and r.progress[1]:
            return
        for k in range(size, 2 * size):
            child, parent = r.genomes[pool.order[k]], tournament(pool, size, r.rng)
            copy_span(r.genomes[parent], 0, child, 0, length)
            crosses, mutates = uniform(r.rng) < r.crossover, uniform(r.rng) < r.mutation
            if crosses:
                cross(s, r.rng, child, r.genomes[tournament(pool, size, r.rng)])
            if mutates and s.lean:
                _refine(s, r.rng, child, d)
            elif mutates:
                mutate(s, r.rng, child)
            changed = not are_equal(child, r.genomes[parent]) if s.lean else crosses or mutates
            if changed:
                _assess(s, r, pool, d, train, check, pool.order[k])
            else:
                r.progress[0] += 1
                for number in range(len(pool.objectives)):
                    pool.objectives[number, pool.order[k]] = pool.objectives[number, parent]
        select(pool, size)


def make_run(
    genomes: Any, objectives: tuple[str, ...], rates: tuple[float, float], tolerance: int, stops: bool, seed: int
) -> Run:
    chosen = np.array([OBJECTIVES.index(name) for name in objectives])
    memory = np.zeros(_REMEMBERED, np.int64), np.zeros((_REMEMBERED, 8))
    return Run(genomes, chosen, *rates, tolerance, stops, np.array([0.0, 0.0, -1.0]), np.array([seed]), *memory)
