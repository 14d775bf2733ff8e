"""Rosa, Delbem, Toledo and Bonato (2016), with their three searches and with hwgen's default."""

from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hwgen.api.quantize import quantize
from hwgen.examples import ekf_slam, inversion, particle_filter
from hwgen.papers.study import Cell, Study, Table
from hwgen.reporting.front import plot_sweeps
from hwgen.search.seeds import Stream, random_stream
from hwgen.wordlength import paper_searches
from hwgen.wordlength.conversion import Conversion
from hwgen.wordlength.data import gather
from hwgen.wordlength.judge import Goal
from hwgen.wordlength.paper_searches import EoSettings, MocgaSettings
from hwgen.wordlength.semantics import Modes


class Polynomial(NamedTuple):
    """Table 6 has no formulas, so these are reconstructions."""

    function: Callable[..., float]
    inputs: dict[str, tuple[float, float]]
    true: tuple[float, float]
    formal: tuple[float, float]
    published: tuple[float, float]
    """These two are the paper's columns "[20]" and "Proposed"."""

    def proven_range(self) -> tuple[float, float]:
        result = quantize(self.function, ranges=self.inputs, max_error="0.001%", metric="absolute", method="coarse")
        assert result.proven
        return result.design.ranges[result.design.program.having("output")[0]]


def _poly(x: float) -> float:
    return (((-0.055 * x + 0.2168) * x - 0.4645) * x + 0.9956) * x + 0.0001


def _spline(u: float) -> float:
    return -(u**3) / 6


def _rand(x: float, y: float, z: float) -> float:
    return (x - 1) * (x + 2) * (y + 1) * (y - 2) * z**2


def _mitchell(x: float, y: float, z: float) -> float:
    s = y**2 + z**2
    return 4 * (x**4 + s**2) + 17 * x**2 * s - 20 * (x**2 + s) + 17


def _rat(x: float, y: float) -> float:
    return 4 * x**2 - 2.1 * x**4 + x**6 / 3 + x * y - 4 * y**2 + 4 * y**4


_CUBE = dict.fromkeys("xyz", (-2.0, 2.0))
POLYNOMIALS = {
    "poly": Polynomial(_poly, {"x": (0, 1)}, (0.0001, 0.693), (0, 0.6932), (0, 0.6933)),
    "B-spline 3": Polynomial(_spline, {"u": (0, 1)}, (-1 / 6, 0), (-0.1667, 0), (-0.1667, 0)),
    "rand": Polynomial(_rand, _CUBE, (-36, 64), (-192, 128), (-64, 128)),
    "mitchell": Polynomial(_mitchell, _CUBE, (-8, 641), (-719, 641), (-32, 641)),
    "rat": Polynomial(_rat, dict.fromkeys("xy", (-100, 100)), (-1.0316, 3.335e11), (-6.1e8, 3.34e11), (-4, 3.34e11)),
}


class Case(NamedTuple):
    function: Any
    generator: Callable[..., Any]
    quick: dict[str, int]
    full: dict[str, int]
    """These two are the generator's sizes."""
    settings: dict[str, dict[str, float]]
    published: dict[str, tuple[int, float, int, int]]
    """By method: variables, hit rate, error calculations and bits."""


CASES = {
    "EKF-SLAM": Case(
        ekf_slam.slam,
        ekf_slam.journey,
        {"fewest": 2, "most": 3, "steps": 8},
        {"fewest": 10, "most": 20, "steps": 50},
        {"eo": {"allele_exp": 1.3}, "mocga": {"population": 19}},
        {"fo": (107, 98.2, 963, 1641), "eo": (107, 97.1, 573, 1576), "mocga": (107, 97.8, 54, 1581)},
    ),
    "particle filter": Case(
        particle_filter.localise,
        particle_filter.journey,
        {"count": 16, "steps": 6},
        {"count": 100, "steps": 30},
        {},
        {"fo": (43, 98.2, 808, 986), "eo": (43, 97.1, 550, 944), "mocga": (43, 97.2, 54, 950)},
    ),
    "inversion": Case(
        inversion.invert,
        inversion.matrix,
        {"smallest": 8, "largest": 12},
        {"smallest": 100, "largest": 150},
        {"mocga": {"population": 17}},
        {"fo": (10, 99.3, 331, 110), "eo": (10, 98.8, 285, 106), "mocga": (10, 99.1, 31, 108)},
    ),
}
_SWEEPS: dict[str, dict[str, tuple[float, float]]] = {
    "eo": {
        "allele_exp": (1, 2),
        "severity": (0, 20),
        "mutation_rate": (0, 0.02),
        "population_exp": (1, 2),
        "stop_variation": (0, 1),
        "threshold": (0.05, 0.25),
        "gap": (0.1, 1),
    },
    "mocga": {"poisson": (0.5, 2), "population": (5, 35)},
}
_METHODS, _EXECUTIONS = ("fo", "eo", "mocga", "sensitivity"), 100
_SECONDS = {"table5": (680, 60_000), "table6": (3, 3), "sweeps": (30, 600)}
"""For one repeat, quick and full."""


class Job(NamedTuple):
    case: str
    method: str
    full: bool
    seed: int
    evaluations: int | None
    setting: tuple[tuple[str, float], ...] = ()


def _convert(job: Job) -> list[float]:
    case = CASES[job.case]
    r = quantize(
        case.function,
        inputs=partial(case.generator, **(case.full if job.full else case.quick)),
        method=job.method,
        setting=case.settings.get(job.method),
        executions=_EXECUTIONS,
        evaluations=job.evaluations,
        seed=job.seed,
        jobs=1,
    )
    return [
        sum(not row.format.endswith(".0") for row in r.variables),
        100 * r.hit_rate,
        r.evaluations,
        r.fractional_bits,
    ]


@lru_cache(maxsize=1)
def _inversion() -> Conversion:
    """Under the paper's own rule, which looks only at the mean error."""
    data = gather(inversion.invert, inversion.matrix, {}, {}, _EXECUTIONS, 0)
    return Conversion(inversion.invert, data, {}, {}, {}, Modes(), Goal(0.01, hit_rate=0), 1)


def _sweep(job: Job) -> list[float]:
    conversion, settings = (
        _inversion(),
        (EoSettings if job.method == "eo" else MocgaSettings).model_validate(dict(job.setting)),
    )
    conversion.judge.budget = job.evaluations or np.inf
    bits = conversion.search(job.method, "bits", settings, job.seed)
    judge = conversion.judge
    return [
        conversion.generations,
        judge.evaluations,
        int(bits.sum()),
        100 * float(judge.errors(judge.formats(bits), conversion.training).mean()),
    ]


class Rosa(Study):
    parts = "table5", "table6", "sweeps"
    extras: ClassVar = {"sweeps": ("sweeps.png", "sizing.csv")}

    @property
    def _repeats(self) -> int:
        return self.options.repeats or (100 if self.options.full else 1)

    def estimate(self, parts: Sequence[str]) -> float:
        return sum(_SECONDS[part][self.options.full] * (1 if part == "table6" else self._repeats) for part in parts)

    def _means(self, title: str, work: Callable[[Job], list[float]], jobs: Sequence[Job]) -> list[list[float]]:
        _inversion().judge.each(_inversion().judge.most)  # Forked processes then share the kernels.
        repeated = [job._replace(seed=self.options.seed + k) for job in jobs for k in range(self._repeats)]
        return list(
            np.reshape(self.gather(title, work, repeated), (len(jobs), self._repeats, -1)).mean(axis=1).tolist()
        )

    def run(self, part: str) -> list[Table]:
        options, rows = self.options, list[tuple[Cell, ...]]()
        if part == "table6":
            rows = [(name, *p.true, *p.formal, *p.published, *p.proven_range()) for name, p in POLYNOMIALS.items()]
            columns = tuple(f"{who} {end}" for who in ("true", "[20]", "paper", "hwgen") for end in ("low", "high"))
            return [Table(part, "Table 6: ranges", ("function", *columns), tuple(rows), "hwgen's are proven.")]
        if part == "sweeps":
            return self._sweeps()
        jobs = [Job(case, method, options.full, 0, options.evaluations) for case in CASES for method in _METHODS]
        for job, means in zip(jobs, self._means("Reproducing table5", _convert, jobs), strict=True):
            rows.append((job.case, job.method, *means, *CASES[job.case].published.get(job.method, (None,) * 4)))
        columns = "variables", "hit rate %", "evaluations", "bits"
        sizes = "; ".join(f"{name}: {case.full if options.full else case.quick}" for name, case in CASES.items())
        note = f"Means of {self._repeats}, with {_EXECUTIONS} executions a set, under hwgen's rule. Sizes: {sizes}."
        headings = "algorithm", "method", *columns, *(f"paper's {column}" for column in columns)
        return [Table(part, "Table 5: the searches compared", headings, tuple(rows), note)]

    def _sweeps(self) -> list[Table]:
        jobs = [
            Job(
                "inversion",
                method,
                False,
                0,
                self.options.evaluations,
                ((name, round(value, 4 * (name != "population"))),),
            )
            for method, spans in _SWEEPS.items()
            for name, span in spans.items()
            for value in np.linspace(*span, 11 if self.options.full else 3).tolist()
        ]
        means = self._means("Reproducing sweeps", _sweep, jobs)
        rows: Any = tuple((job.method, *job.setting[0], *own) for job, own in zip(jobs, means, strict=True))
        self.plots["sweeps.png"] = plot_sweeps(rows)
        judge = _inversion().judge
        judge.budget, top = np.inf, int(np.max(paper_searches.coarse(judge)))  # type: ignore[arg-type]
        size = paper_searches.estimate_population(judge, top, 0.5, random_stream(self.options.seed, Stream.TRIALS))
        sizing = ((size, 16, *paper_searches.convergence_times(4, 0.231), 12, 19),)
        columns = "method", "parameter", "value", "generations", "evaluations", "bits", "error %"
        note = f"Means of {self._repeats}, on matrices of 8 to 12 rows, under the paper's rule of acceptance."
        headings = (
            "population",
            "paper's",
            "OneMax generations",
            "BinInt generations",
            "paper's OneMax",
            "paper's BinInt",
        )
        return [
            Table("sweeps", "Section 6: one parameter at a time, on the inversion", columns, rows, note),
            Table("sizing", "Equations 10 and 11, with the paper's selection intensity", headings, sizing),
        ]
