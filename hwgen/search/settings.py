"""The user's choice of optimiser and budget, checked and completed."""

from dataclasses import dataclass
from typing import Self

from hwgen.core.errors import InputError, require_choice, require_range
from hwgen.search.genetic import GeneticAlgorithm
from hwgen.search.loop import Floats, Optimizer, generations_within
from hwgen.search.strategy import EvolutionStrategy

MAX_GENOME_VALUES = 100_000_000
"""In one generation: 800 MB."""
_DEFAULTS = {"es": (256, 3000, 4), "ga": (500, 200, 1)}
"""Evaluations in a generation, generations, and repeats on a noisy problem."""
_TRIALS = 128


@dataclass(frozen=True)
class Settings:
    optimizer: str
    population: int
    generations: int
    evaluations: int | None
    repeats: int
    """The cases on which each candidate is scored."""
    trials: int
    """The cases on which a noisy problem judges a favourite."""
    rates: dict[str, float]

    @classmethod
    def resolve(
        cls,
        optimizer: str,
        population: int | None,
        generations: int | None,
        evaluations: int | None,
        crossover_rate: float | None,
        mutation_rate: float | None,
        size: int,
        noisy: bool,
    ) -> Self:
        """`generations` and `evaluations` are both upper limits. `size` is the length of a genome."""
        require_choice("optimizer", optimizer, _DEFAULTS)
        rates = {}
        for name, rate, default in (
            ("crossover-rate", crossover_rate, 0.5),
            ("mutation-rate", mutation_rate, 0.05),
        ):
            if optimizer == "ga":
                rates[name] = default if rate is None else rate
                require_range(name, rates[name], 0, 1)
            elif rate is not None:
                raise InputError(f"The optimizer {optimizer} has no {name}", "Add --optimizer ga, or leave it out.")

        episodes, usual_generations, repeats = _DEFAULTS[optimizer]
        repeats, trials = (repeats, _TRIALS) if noisy else (1, 0)
        usual_population = episodes // repeats
        if evaluations is not None:
            require_range("evaluations", evaluations, 10, 10**12)
            trials = min(trials, max(evaluations // 64, 1))
            usual_population = min(usual_population, max(evaluations // (16 * repeats), 2))
        population = usual_population if population is None else population
        require_range("population", population, 2, MAX_GENOME_VALUES // size)
        if generations is not None:
            require_range("generations", generations, 1, 10**9)
        if evaluations is not None:
            if not (affordable := generations_within(evaluations, population * repeats, trials)):
                needed = population * repeats + trials
                cause = f"One generation takes {needed} evaluations, more than the {evaluations} allowed"
                raise InputError(cause, "Allow more evaluations, or use a smaller population.")
            generations = min(generations or affordable, affordable)
        return cls(optimizer, population, generations or usual_generations, evaluations, repeats, trials, rates)

    def make_optimizer(self, mean: Floats, spread: Floats) -> Optimizer:
        """The strategy starts from `mean` and `spread`. The genetic algorithm starts from uniform genomes."""
        if self.optimizer == "ga":
            return GeneticAlgorithm(len(mean), self.population, *self.rates.values())
        return EvolutionStrategy(mean, spread, self.population, self.generations)

    def options(self) -> dict[str, object]:
        """The command-line options that give these settings."""
        budget = {"generations": self.generations} | ({"evaluations": self.evaluations} if self.evaluations else {})
        return {"optimizer": self.optimizer, "population": self.population, **budget, **self.rates}
