"""The ask-and-tell loop that every search runs in."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from hwgen.core.progress import Progress
from hwgen.search.seeds import Stream, random_stream

Floats = NDArray[np.float64]
JUDGE_EVERY = 16
"""Generations between judgements of a noisy problem's favourites."""


class Optimizer(Protocol):
    """Maximises over genomes in the unit cube. All its randomness comes from the generator that it is handed."""

    population: int

    def ask(self, rng: np.random.Generator) -> Floats:
        """`population` genomes, one a row."""

    def tell(self, fitness: Floats) -> None:
        """The fitness of each genome last asked for."""

    def favourite(self) -> Floats:
        """The genome that it now expects to be best on average."""


class Problem(Protocol):
    score_cost: int
    """The evaluations that `score` takes for each genome."""
    judgement_cost: int
    """The evaluations that `judge` takes. Zero if `score` has no noise, so that nothing needs judging."""

    def score(self, genomes: Floats, rng: np.random.Generator) -> Floats: ...

    def judge(self, genome: Floats) -> float:
        """A steadier score, on cases that stay the same throughout the search."""


@dataclass(frozen=True)
class Champion:
    genome: Floats
    fitness: float


@dataclass(frozen=True)
class Result:
    champion: Champion
    generations: int
    evaluations: int
    interrupted: bool


def generations_within(evaluations: int, generation_cost: int, judgement_cost: int) -> int:
    """The last generation is judged, and every `JUDGE_EVERY`th before it."""
    rounds, rest = divmod(evaluations, JUDGE_EVERY * generation_cost + judgement_cost)
    return rounds * JUDGE_EVERY + max(rest - judgement_cost, 0) // generation_cost


def search(optimizer: Optimizer, problem: Problem, generations: int, seed: int, progress: Progress) -> Result:
    """Ctrl-C ends the search with the best so far, or is passed on if there is none yet.

    Each generation has its own random stream, so the optimiser and the champion are all the state there is.
    """
    champion: Champion | None = None
    done = evaluations = 0
    try:
        with progress.stage("Evolving", generations) as stage:
            while done < generations:
                rng = random_stream(seed, Stream.GENERATION, done)
                genomes = optimizer.ask(rng)
                fitness = problem.score(genomes, rng)
                optimizer.tell(fitness)
                evaluations += len(genomes) * problem.score_cost
                done += 1

                challenger = None
                if not problem.judgement_cost:
                    challenger = Champion(genomes[fitness.argmax()].copy(), float(fitness.max()))
                elif (generations - done) % JUDGE_EVERY == 0:
                    challenger = Champion(favourite := optimizer.favourite(), problem.judge(favourite))
                    evaluations += problem.judgement_cost
                if challenger and (champion is None or challenger.fitness > champion.fitness):
                    champion = challenger
                stage.update(done, f"best fitness {champion.fitness:.3f}" if champion else None)
    except KeyboardInterrupt:
        if champion is None:
            raise
    assert champion is not None
    return Result(champion, done, evaluations, interrupted=done < generations)
