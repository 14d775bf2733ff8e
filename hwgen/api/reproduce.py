"""`reproduce`: a paper's experiments, with its method and with ours."""

import pkgutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter

from hwgen.core.errors import require_choice, require_range
from hwgen.core.files import BUILD, PathLike
from hwgen.core.outputs import Outputs, Sort
from hwgen.core.progress import SILENT, Progress
from hwgen.core.table import csv_bytes
from hwgen.papers.study import Options, Study, Table
from hwgen.search.processes import check_jobs
from hwgen.search.seeds import check_seed

PAPERS = {name: f"hwgen.papers.{name}:{name.title()}" for name in ("walter", "minarik", "rosa")}


@dataclass(frozen=True)
class Reproduced:
    paper: str
    tables: tuple[Table, ...]
    """Each says how many repeats were run."""
    plots: tuple[Path, ...]
    folder: Path
    estimated_seconds: float
    seconds: float


def reproduce(
    paper: str,
    output: PathLike = BUILD,
    *,
    full: bool = False,
    only: Sequence[str] = (),
    repeats: int | None = None,
    evaluations: int | None = None,
    estimate_only: bool = False,
    seed: int = 0,
    jobs: int | None = None,
    cluster: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    announce: Callable[[float], None] | None = None,
    progress: Progress = SILENT,
) -> Reproduced:
    """Write each table and figure into `output/PAPER`. `announce` first gets the estimated seconds on local cores.

    Unless `full`, there are fewer repeats and settings than the paper has, each with its whole budget.
    """
    require_choice("paper", paper, PAPERS)
    require_range("repeats", 1 if repeats is None else repeats, 1, 10_000)
    require_range("evaluations", 1 if evaluations is None else evaluations, 1, 10**15)
    check_seed(seed)
    folder, began = Path(output) / paper, perf_counter()
    options = Options(full, repeats, evaluations, seed, folder, check_jobs(jobs), cluster, resume, progress)
    study: Study = pkgutil.resolve_name(PAPERS[paper])(options)
    for part in only:
        require_choice("part", part, study.parts)
    parts, tables = [part for part in study.parts if part in only or not only], list[Table]()
    files = Outputs([paper], [], overwrite)
    for part in () if estimate_only else parts:
        for name in (f"{part}.csv", *study.extras.get(part, ())):
            files.claim(folder / name, Sort.PLOT if name.endswith(".png") else Sort.RESULTS)
    with progress.stage("Estimating the time"):
        estimate = round(study.estimate(parts) / options.jobs, 1)
    if announce:
        announce(estimate)
    for part in () if estimate_only else parts:
        for table in study.run(part):
            rows = (["" if cell is None else cell for cell in row] for row in table.rows)
            files.write(folder / f"{table.name}.csv", Sort.RESULTS, csv_bytes(table.columns, rows))
            tables.append(table)
        for name in study.extras.get(part, ()):
            if name in study.plots:
                files.write(folder / name, Sort.PLOT, study.plots[name])
    plots = tuple(folder / name for name in study.plots)
    return Reproduced(paper, tuple(tables), plots, folder, estimate, round(perf_counter() - began, 1))
