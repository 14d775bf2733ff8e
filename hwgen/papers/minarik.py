"""Minarik and Sekanina (2017), with their linear GP and with hwgen's default search."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar, NamedTuple

import numpy as np

from hwgen.api.codesign import search_once
from hwgen.approximator.published import published_errors, table_6
from hwgen.core.ports import labels
from hwgen.datapath import model
from hwgen.datapath.built_in import PROBLEMS
from hwgen.datapath.formula import formulas
from hwgen.datapath.problem import Cases
from hwgen.datapath.search.campaign import Campaign, Method
from hwgen.datapath.search.space import NEAREST_OF
from hwgen.papers.study import Cell, Study, Table
from hwgen.reporting.front import plot_solutions

MASKS, NO_MASKS, NEAREST, OURS = "the paper's", "the paper's, no masks", "the paper's, nearest of 6", "hwgen's default"
_METHODS = {
    MASKS: Method("nsga2"),
    NO_MASKS: Method("nsga2", masks=False),
    NEAREST: Method("nsga2", nearest=True),
    OURS: Method(),
}
_SERIES = {
    "table2": [(problem, name) for problem in ("sigmoid-mul", "sextic") for name in (MASKS, NO_MASKS, OURS)],
    "segments": [("sigmoid-shift", name) for name in (NEAREST, MASKS, OURS)],
    "table7": [("second-bit", name) for name in (MASKS, NO_MASKS, OURS)] + [("sigmoid-bits", OURS)],
}
_PUBLISHED: dict[str, list[tuple[Cell, ...]]] = {
    "table2": [
        ("sigmoid-mul", "as published", 100, 19.0, None, 7_520_000),
        ("sigmoid-mul", "as published, no masks", None, 0.0, None, None),
        ("sextic", "as published, no masks", None, None, None, 990_000),
        ("sextic", "as published: GPP M1,2", None, None, None, 5_310_000),
        ("sextic", "as published: Koza's GP", None, None, None, 1_440_000),
        ("sextic", "as published: GPP M8,8", None, None, None, 540_000),
    ],
    "segments": [("sigmoid-shift", "as published, nearest of several", 200, 2.5, None, None)],
    "table7": [],
}
_TITLES = {"table2": "Table 2: computational effort", "segments": "Experiment 2", "table7": "Experiment 3"}
_CANDIDATES_A_SECOND, _DEFAULT_SECONDS, _CONFIDENCE = 450_000, 2.0, 0.99


class Job(NamedTuple):
    problem: str
    method: Method


def koza_effort(solved_after: Sequence[int | None]) -> int | None:
    """The fewest evaluations, over independent runs of any one length, that succeed with a probability of 99%."""
    lengths = sorted(filter(None, solved_after))
    shares = ((k + 1) / len(solved_after) for k in range(len(lengths)))
    runs = (1 if share >= _CONFIDENCE else math.ceil(math.log(1 - _CONFIDENCE, 1 - share)) for share in shares)
    return min((count * length for count, length in zip(runs, lengths, strict=True)), default=None)


def segments(codes: Sequence[int]) -> list[tuple[str, str]]:
    """The fewest lines, with slopes in 32nds, whose floors are these codes of 6 fractional bits."""
    found, first, slopes = [], 0, np.arange(-16, 17)[:, None]
    while first < len(codes):
        rests = 32 * np.array(codes[first:]) - slopes * np.arange(first, len(codes))
        highest = np.maximum.accumulate(rests, axis=1)
        lengths = (highest - np.minimum.accumulate(rests, axis=1) < 32).sum(axis=1)
        best = max(range(len(slopes)), key=lambda k: (lengths[k], -int(slopes[k, 0]).bit_count()))
        end, offset = first + int(lengths[best]), highest[best, lengths[best] - 1] / 2048
        found.append((f"y = {slopes[best, 0] / 32:g}x + {offset:.6g}", f"{first / 64:g} <= x < {end / 64:g}"))
        first = end
    return found


def _search(job: Job) -> dict[str, Any]:
    problem = PROBLEMS["sigmoid-bits" if job.problem == "second-bit" else job.problem]()
    if job.problem == "second-bit":
        cases = Cases(problem.train.inputs, problem.train.outputs[:, 4:5])
        problem = replace(problem, outputs=problem.outputs[4:5], train=cases, check=cases)
    outcome = search_once((problem, job.method, 1, None, False))
    solutions = [found for found in outcome.front if found.checked[0] <= problem.tolerance]
    result: dict[str, Any] = {
        "solved_after": outcome.solved_after,
        "points": [(f.score.area, f.score.cycles) for f in solutions],
    }
    if solutions and problem.bitwise:
        machine, program, *_ = min(solutions, key=lambda found: found.score.area)
        result["rows"] = [
            [line] for line in formulas(machine, program, labels(problem.inputs), labels(problem.outputs))
        ]
    elif solutions and job.problem == "sigmoid-shift":
        machine, program, *_ = solutions[0]
        given = [model.run(machine, program, [x], NEAREST_OF if job.method.nearest else 1).outputs for x in range(256)]
        nearest = np.abs(given - problem.check.outputs).argmin(axis=1)
        result["rows"] = segments([outputs[k] for outputs, k in zip(given, nearest, strict=True)])
    return result


class Minarik(Study):
    parts = "table2", "segments", "table7", "table6"
    extras: ClassVar = {
        "table2": ("figure5.png",),
        "segments": ("table4.csv",),
        "table7": ("equations.csv",),
        "table6": ("errors.csv",),
    }

    def _jobs(self, problem: str, name: str) -> list[Job]:
        options, method = self.options, _METHODS[name]
        usual = (200 if problem == "sigmoid-shift" else 100) if options.full else 20 if name == OURS else 2
        # Only Figure 5 needs the paper's search to go on after its first solution.
        stops = name != OURS and problem != "sigmoid-mul"
        method = replace(method, evaluations=min(options.evaluations or math.inf, method.evaluations), stops=stops)  # type: ignore[arg-type]
        return [Job(problem, replace(method, seed=options.seed + k)) for k in range(options.repeats or usual)]

    def estimate(self, parts: Sequence[str]) -> float:
        methods = [job.method for part in parts for row in _SERIES.get(part, ()) for job in self._jobs(*row)]
        return sum(
            m.evaluations / _CANDIDATES_A_SECOND if m.optimizer == "nsga2" else _DEFAULT_SECONDS for m in methods
        )

    def run(self, part: str) -> list[Table]:
        if part == "table6":
            columns, note = ("design", "mean %", "published", "max %", "published"), "Of hwgen's generators."
            return [
                Table("errors", "The literature's errors over [-8, 8)", columns, tuple(published_errors()), note),
                Table(part, "Table 6: errors over [0, 4), floored to 6 bits", columns, tuple(table_6()), note),
            ]
        jobs = {row: self._jobs(*row) for row in _SERIES[part]}
        for (problem, _), (first, *_) in jobs.items():  # Forked processes then share the kernels.
            Campaign(PROBLEMS.get(problem, PROBLEMS["sigmoid-bits"])(), first.method, 1, {}, lambda *_: None).compile()
        results = iter(self.gather(f"Reproducing {part}", _search, [job for group in jobs.values() for job in group]))
        runs = {row: [next(results) for _ in group] for row, group in jobs.items()}
        rows: list[tuple[Cell, ...]] = []
        for row, group in runs.items():
            after = [run["solved_after"] for run in group]
            solved = sorted(filter(None, after))
            median = solved[len(solved) // 2] if solved else None
            rows.append((*row, len(group), 100 * len(solved) / len(group), median, koza_effort(after)))
        headings = "problem", "search", "runs", "solved %", "median evaluations", "Koza effort"
        note = f"Each run has at most {next(iter(jobs.values()))[0].method.evaluations:,} evaluations."
        tables = [Table(part, _TITLES[part], headings, (*rows, *_PUBLISHED[part]), note)]
        if part == "table2":
            points = {
                name: [point for run in group for point in run["points"]]
                for (problem, name), group in runs.items()
                if problem == "sigmoid-mul"
            }
            self.plots["figure5.png"] = plot_solutions(points)
            return tables
        found = tuple(
            (name, *line)
            for (problem, name), group in runs.items()
            if problem != "sigmoid-bits"
            for line in min((run["rows"] for run in group if "rows" in run), key=lambda x: len(str(x)), default=())
        )
        if part == "segments":
            title = "Tables 4 and 5: the segments of each search's simplest solution"
            return [*tables, Table("table4", title, ("search", "function", "interval"), found)]
        paper = "as published", "y4 = or(or(and(x3, x1), x4), and(x3, x2), nor(~x3, ~x0))"
        return [*tables, Table("equations", "Table 7: the second bit", ("search", "equation"), (*found, paper))]
