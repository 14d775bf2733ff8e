"""`hwgen reproduce`."""

import sys
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

import hwgen
from hwgen.cli.common import Cluster, Folder, Jobs, Json, Overwrite, Resume, Seed, progress, show
from hwgen.core.files import BUILD

if TYPE_CHECKING:
    from hwgen.papers.study import Table


def _text(cell: float | str | None) -> str:
    if isinstance(cell, float):
        return f"{cell:.0f}" if 1e3 <= abs(cell) < 1e8 else f"{cell:.4g}"
    return "" if cell is None else str(cell)


def _duration(seconds: float) -> str:
    return (
        f"{seconds / 3600:.1f} hours"
        if seconds > 5400
        else f"{seconds / 60:.0f} minutes"
        if seconds > 90
        else f"{seconds:.0f} s"
    )


def _print(table: Table) -> None:
    cells = [list(map(_text, row)) for row in table.rows]
    widths = [max(map(len, column)) for column in zip(table.columns, *cells, strict=True)]
    lines = ("  ".join(map(str.ljust, row, widths, strict=True)).rstrip() for row in (table.columns, *cells))
    print(table.title, *lines, *filter(None, [table.note]), "", sep="\n")


def reproduce(
    paper: Annotated[str, Argument(help="walter, minarik or rosa.")],
    full: Annotated[bool, Option("--full/--quick", help="All the paper's settings and repeats, or a few.")] = False,
    only: Annotated[list[str] | None, Option(metavar="PART", help="Run only this part. Repeatable.")] = None,
    repeats: Annotated[int | None, Option(help="Run each search so many times.")] = None,
    evaluations: Annotated[int | None, Option(help="Cut each search's budget to this.")] = None,
    estimate: Annotated[bool, Option("--estimate", help="Only estimate the time.")] = False,
    output: Folder = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    cluster: Cluster = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Repeat a paper's experiments, with its method and with ours.

    \b
      hwgen reproduce walter --quick
      hwgen reproduce walter --full --only table3
    """

    def announce(seconds: float) -> None:
        print(f"This takes about {_duration(seconds)} on this machine.", file=sys.stderr)

    with progress() as bars:
        r = hwgen.reproduce(
            paper,
            output or BUILD,
            full=full,
            only=only or (),
            repeats=repeats,
            evaluations=evaluations,
            estimate_only=estimate,
            seed=seed,
            jobs=jobs,
            cluster=cluster,
            resume=resume,
            announce=announce,
            overwrite=overwrite,
            progress=bars,
        )
    for table in () if json else r.tables:
        _print(table)
    rows = [("Estimate", _duration(r.estimated_seconds))]
    rows += [("Took", _duration(r.seconds)), ("Tables", str(r.folder))] * (not estimate)
    show(r, json, rows + [("Plot", str(plot)) for plot in r.plots])
