"""A separable natural evolution strategy."""

import numpy as np

from hwgen.search.loop import Floats


class EvolutionStrategy:
    """Moves a Gaussian, with one spread for each number, towards its best samples."""

    def __init__(self, mean: Floats, spread: Floats, population: int) -> None:
        self.population = population
        self._mean, self._spread = mean, spread
        self._noise = np.empty((0, len(mean)))
        merit = np.maximum(np.log(0.3 * population + 1) - np.log(np.arange(1, population + 1)), 0)
        self._weights = merit / merit.sum()
        self._spread_rate = (3 + np.log(len(mean))) / (10 * np.sqrt(len(mean)))

    def ask(self, rng: np.random.Generator) -> Floats:
        half = rng.standard_normal((-(-self.population // 2), len(self._mean)))
        self._noise = np.concatenate([half, -half])[: self.population]
        return self._mean + self._spread * self._noise

    def tell(self, fitness: Floats) -> None:
        noise = self._noise[np.argsort(-fitness, kind="stable")]
        self._mean = np.clip(self._mean + self._spread * (self._weights @ noise), 0, 1)
        self._spread = self._spread * np.exp(self._spread_rate * ((self._weights - 1 / self.population) @ noise**2))

    def favourite(self) -> Floats:
        return self._mean
