"""The trade-off of fitness against the frozen core's size, with each point counted by Yosys."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path

from hwgen.aen.design import NetworkDesign
from hwgen.aen.frozen import frozen_pipeline
from hwgen.api.fit import Fit
from hwgen.core.outputs import Outputs
from hwgen.core.progress import Progress
from hwgen.core.table import csv_bytes
from hwgen.flow.resources import TOP, totals
from hwgen.flow.verilog import export
from hwgen.graph.cost import estimate_luts
from hwgen.reporting.front import plot_front
from hwgen.search.loop import Champion
from hwgen.search.pareto import undominated

MAX_POINTS = 6
TOLERANCE = 0.01
"""Without a target, the share of the best fitness that the chosen design may give up."""


@dataclass(frozen=True)
class Point:
    """Resources are those of the frozen core under `synth_xilinx`."""

    luts: int
    dsps: int
    brams: float
    holdout_fitness: float
    fitness: float
    chosen: bool
    path: Path | None = None


def _folder(path: Path) -> Path:
    return path.with_name(f"{path.stem}-front")


def claim_front(files: Outputs, path: Path | None) -> None:
    if path:
        files.claim_front(_folder(path), "*-luts.json")


def make_front(
    fit: Fit,
    score: Callable[[Champion], tuple[float, float]],
    path: Path | None,
    files: Outputs,
    jobs: int,
    progress: Progress,
) -> tuple[NetworkDesign, tuple[Point, ...]]:
    """The smallest design that is good enough, and the front. Unseen cases have no say in either."""
    designs = [fit.design(champion, score(champion)) for champion in fit.state.champions]

    def merit(design: NetworkDesign) -> float:
        return design.provenance.scores["fitness"]

    best = max(map(merit, designs))
    enough = min(best - TOLERANCE * abs(best) if fit.request.target is None else fit.request.target, best)
    estimates = {id(d): estimate_luts(frozen_pipeline(d.network, d.all_readouts).graph) for d in designs}
    front = undominated(designs, lambda d: (estimates[id(d)], -merit(d)))
    knee = next(k for k, design in enumerate(front) if merit(design) >= enough)
    finalists = [
        front[k] for k in sorted(range(len(front) - 1), key=lambda k: abs(k - knee))[: MAX_POINTS - 1]
    ] + front[-1:]

    def measure(design: NetworkDesign) -> tuple[NetworkDesign, Point]:
        used, scores = (
            totals(export(design, TOP, design.architecture("frozen"), False), "xc7"),
            design.provenance.scores,
        )
        return design, Point(
            round(used["luts"]), round(used["dsps"]), used["brams"], scores["holdout_fitness"], scores["fitness"], False
        )

    with progress.stage(f"Synthesising {len(finalists)} designs of the front"), ThreadPoolExecutor(jobs) as threads:
        measured = undominated(threads.map(measure, finalists), lambda pair: (pair[1].luts, -pair[1].fitness))
    chosen, points = next(design for design, point in measured if point.fitness >= enough), []
    for design, point in measured:
        file = path and _folder(path) / f"{point.luts}-luts.json"
        points.append(replace(point, chosen=design is chosen, path=file))
        if file:
            files.save(file, design)
    if path:
        columns = "luts", "dsps", "brams", "holdout_fitness", "fitness"
        rows = ([*(getattr(p, name) for name in columns), f"{p.luts}-luts.json"] for p in points)
        series = [(p.luts, p.holdout_fitness, p.fitness, p.chosen) for p in points]
        files.write_front(_folder(path), csv_bytes([*columns, "design"], rows), plot_front(series, fit.task.score_name))
    return chosen, tuple(points)
