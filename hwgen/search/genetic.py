"""The genetic algorithm of Walter, Bale and Tyrrell (2021)."""

import numpy as np

from hwgen.search.loop import Floats


class GeneticAlgorithm:
    """The best eighth survives unchanged. Each other child has two parents, drawn in proportion to rank.

    With probability `crossover_rate` it takes each number from either parent, and otherwise copies the first.
    Then each number is replaced by a random one with probability `mutation_rate`.
    """

    def __init__(self, size: int, population: int, crossover_rate: float, mutation_rate: float) -> None:
        self.population = population
        self._crossover_rate, self._mutation_rate = crossover_rate, mutation_rate
        self._genomes = np.empty((0, size))
        self._ranking = np.empty(0, np.intp)

    def ask(self, rng: np.random.Generator) -> Floats:
        size = self._genomes.shape[1]
        if not len(self._ranking):
            self._genomes = rng.random((self.population, size))
            return self._genomes
        elite = self._ranking[: max(self.population // 8, 1)]
        count = self.population - len(elite)
        merit = np.arange(self.population, 0, -1)
        first, second = rng.choice(self._ranking, (2, count), p=merit / merit.sum())
        genomes: Floats = self._genomes[np.concatenate([elite, first])]
        children = genomes[len(elite) :]
        crossed = np.flatnonzero(rng.random(count) < self._crossover_rate)
        from_second = rng.integers(2, size=(len(crossed), size), dtype=np.bool_)
        children[crossed] = np.where(from_second, self._genomes[second[crossed]], children[crossed])
        mutated = rng.random((count, size), np.float32) < self._mutation_rate
        children[mutated] = rng.random(np.count_nonzero(mutated))
        self._genomes = genomes
        return genomes

    def tell(self, fitness: Floats) -> None:
        self._ranking = np.argsort(-fitness, kind="stable")

    def favourite(self) -> Floats:
        return np.array(self._genomes[self._ranking[0]])
