"""Walter, Bale and Tyrrell (2021), with their genetic algorithm and with hwgen's default search."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from random import Random
from time import perf_counter
from typing import Any, ClassVar

import numpy as np

from hwgen.aen.design import NetworkDesign
from hwgen.aen.network import Shape
from hwgen.aen.population import Encoding
from hwgen.aen.rollout import Rollout
from hwgen.aen.sample import lively_network
from hwgen.api.fit import Fit, Request
from hwgen.api.target import find_target
from hwgen.core.progress import SILENT
from hwgen.papers.study import Study, Table
from hwgen.reporting.walter import plot_progress, plot_widths
from hwgen.tasks.pendulum import PENDULUM
from hwgen.tasks.task import Floats

GA, OURS = "the paper's GA", "hwgen's default"
_TABLE_I = Request("pendulum", genes=20, population=64, evaluations=64 * 2048, starts="fixed")
_TABLE_II = Request("pendulum", genes=12, population=500, evaluations=500 * 200, starts="fixed")
_TABLE_III = {"8-bit": (0.83, 0.89, 0.91, 0.95, 0.98), "float": (0.95, 0.96, 0.97, 0.98, 0.98)}
_NOTE = "The pendulum is a reconstruction, so the paper's fitness is only roughly comparable."
_TYPICAL_STEPS = 3500
_BUILD_SECONDS = 40
Series = dict[tuple[Any, ...], Request]


def _search(request: Request) -> dict[str, Any]:
    fit = Fit(request)
    with fit.run(1, None, None, False, SILENT):
        if fit.interrupted or fit.state.best is None:
            raise KeyboardInterrupt("Go on with --resume.")
        return {"fitness": fit.state.best.fitness, "history": fit.state.history}


def _idle(state: Floats, action: Floats) -> tuple[float, bool]:
    return 0.0, False


def _blind(state: Floats, observation: Floats) -> None:
    for k in range(len(observation)):
        observation[k] = 60.0


@cache
def _step_seconds(bits: int, genes: int, floating: bool) -> float:
    """Of the kernel, for each of 64 networks, with a plant that does nothing."""
    encoding = Encoding(Shape(bits, 10, genes, 3, 2), floating)
    population, plant = (
        encoding.decode(np.random.default_rng(0).random((64, encoding.size))),
        replace(PENDULUM, step=_idle, observe=_blind),
    )
    with Rollout(encoding.shape, plant, 1, floating) as rollout:
        times = []
        for _ in range(3):
            began = perf_counter()
            steps = rollout(population, plant.starts(None, 1)).steps.sum()
            times.append((perf_counter() - began) / steps)
    return float(min(times))


class Walter(Study):
    parts = "widths", "progress", "table3", "ablation", "table5"
    extras: ClassVar = {"widths": ("widths.png",), "progress": ("progress.png",)}

    def _series(self, part: str) -> tuple[Series, int]:
        """The searches of a part, each by its row, and how often each is repeated."""
        full, series = self.options.full, Series()
        match part:
            case "widths":
                series = {
                    (bits,): replace(_TABLE_I, bits=bits) for bits in (range(4, 33) if full else (4, 8, 16, 24, 32))
                }
            case "progress":
                series = {(bits,): replace(_TABLE_I, bits=bits, evaluations=64 * 4000) for bits in (8, 32)}
            case "table3":
                series = {("8-bit",): _TABLE_II, ("float",): replace(_TABLE_II, bits=32, floating=True)}
            case "ablation":
                series = {
                    (t, m): replace(_TABLE_II, task=t, molecules=m) for t in ("pendulum", "pendulum-3") for m in (3, 0)
                }
        both = Series()
        for key, request in series.items():
            request = replace(request, evaluations=min(filter(None, (request.evaluations, self.options.evaluations))))
            both |= {(*key, GA): replace(request, optimizer="ga"), (*key, OURS): replace(request, population=None)}
        usual = (10 if full else 1) if part == "progress" else 50 if full else 3
        return both, self.options.repeats or usual

    def estimate(self, parts: Sequence[str]) -> float:
        seconds = float(_BUILD_SECONDS * ("table5" in parts))
        for series, repeats in map(self._series, parts):
            for r in series.values():
                Fit(r)  # Refuses a budget that is too small.
                # The default search mostly runs a few genes.
                step = 1.5 * _step_seconds(
                    8 if r.bits <= 8 else 32, (r.genes or 0) if r.optimizer == "ga" else 6, r.floating
                )
                seconds += repeats * (r.evaluations or 0) * _TYPICAL_STEPS * step * (2 if r.task != "pendulum" else 1)
        return seconds

    def run(self, part: str) -> list[Table]:
        if part == "table5":
            return [self._times()]
        (series, repeats), seed = self._series(part), self.options.seed
        jobs = [replace(request, seed=seed + k) for request in series.values() for k in range(repeats)]
        results = self.gather(f"Reproducing {part}", _search, jobs)
        runs = {key: results[k * repeats : (k + 1) * repeats] for k, key in enumerate(series)}
        scores = {key: [run["fitness"] for run in group] for key, group in runs.items()}
        rows = [
            (*key, repeats, series[key].evaluations, *np.percentile(x, (0, 25, 50, 75, 100)).tolist())
            for key, x in scores.items()
        ]
        columns = "search", "repeats", "episodes", "lowest", "25%", "median", "75%", "highest"
        if part == "widths":
            self.plots["widths.png"] = plot_widths(scores)
            note = "The paper's median is 0.71 at 4 bits, and below 0.75 from 23 bits up. "
            return [Table(part, "Figures 16 and 17: fitness by width", ("bits", *columns), tuple(rows), note + _NOTE)]
        if part == "progress":
            histories = {key: [run["history"] for run in group] for key, group in runs.items()}
            self.plots["progress.png"] = plot_progress(histories, jobs[0].evaluations or 0)
            return [Table(part, "Figure 18: 8 against 32 bits over time", ("bits", *columns), tuple(rows))]
        if part == "table3":
            rows += [
                (name, "as published", 50, _TABLE_II.evaluations, *figures) for name, figures in _TABLE_III.items()
            ]
            return [Table(part, "Table III: integers against floats", ("network", *columns), tuple(rows), _NOTE)]
        return [Table(part, "With and without molecules", ("task", "molecules", *columns), tuple(rows))]

    def _times(self) -> Table:
        def python(design: NetworkDesign) -> float:
            rows, model, began = design.stimuli(Random(0), 2000)["random"], design.model(), perf_counter()
            model.batch(rows)
            return 1e6 * (perf_counter() - began) / len(rows)

        narrow, wide = (NetworkDesign.of(lively_network(Shape(bits, 10, 20, 3, 2), Random(1))) for bits in (8, 32))
        built = find_target(narrow, "ulx3s-85f", None, "parallel").build(self.options.progress)
        rows = (
            (
                f"8-bit hardware at {built.clock_mhz:g} MHz",
                3,
                built.contents.architecture.interval / built.clock_mhz,
                None,
            ),
            ("8-bit software", 26, 1e6 * _step_seconds(8, 20, False), python(narrow)),
            ("wide integer software", 29, 1e6 * _step_seconds(32, 20, False), python(wide)),
            ("64-bit float software", 542, 1e6 * _step_seconds(32, 20, True), None),
        )
        note = "The hardware's time is its cycles at a clock that nextpnr says a ULX3S meets. Software is the"
        note += " kernel's time for each of 64 networks run together. Wide is 64 bits in the paper and 32 here."
        return Table(
            "table5", "Table V: microseconds a step", ("network", "paper", "hwgen", "golden model"), rows, note
        )
