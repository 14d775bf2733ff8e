"""`hwgen codesign`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

import hwgen
from hwgen.cli.common import (
    INTERRUPTED,
    Cluster,
    Inputs,
    Jobs,
    Json,
    Outputs,
    Overwrite,
    Resume,
    Seed,
    progress,
    show,
    stem_of,
)
from hwgen.core.files import BUILD

_PROBLEMS = "sigmoid-mul, sigmoid-shift, sigmoid-bits, sextic, fibonacci, maximum, FILE.py:NAME or FILE.csv."


def codesign(
    problem: Annotated[str, Argument(help=_PROBLEMS)],
    output: Annotated[Path | None, Option("--output", "-o", help="The folder. [default: build/PROBLEM]")] = None,
    ranges: Annotated[list[str] | None, Option("--range", metavar="X=LOW:HIGH", help="For each argument.")] = None,
    inputs: Inputs = None,
    outputs: Outputs = None,
    config: Annotated[Path | None, Option(help="A TOML file of modules and limits.")] = None,
    word: Annotated[int | None, Option(help="The bits of a word, up to 32. [default: 16]")] = None,
    frac: Annotated[int | None, Option(help="Its fractional bits. [default: what the values leave]")] = None,
    branches: Annotated[bool | None, Option(help="Allow branches and loops.")] = None,
    max_error: Annotated[str | None, Option(help="Such as 2ulp, 1% or 0.01. [default: 1%, or 0 for integers]")] = None,
    optimizer: Annotated[str, Option(help="anneal, or nsga2 for the paper's.")] = "anneal",
    objectives: Annotated[str, Option(help="Any of these.")] = "error,time,area,power",
    evaluations: Annotated[int, Option(help="The most candidates to try.")] = 10_000_000,
    population: Annotated[int, Option(help="Of NSGA-II.")] = 50,
    crossover_rate: Annotated[float, Option(help="For nsga2.")] = 0.1,
    mutation_rate: Annotated[float, Option(help="For nsga2.")] = 0.7,
    masks: Annotated[bool, Option(help="For nsga2: the paper's module masks.")] = True,
    seed: Seed = 0,
    repeats: Annotated[int, Option(help="Run so many seeds, and keep the best front.")] = 1,
    jobs: Jobs = None,
    cluster: Cluster = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Evolve a datapath together with its microprogram.

    It writes the Pareto front of error, time, area and power. The status is 1 if no design meets the error bound.

    \b
      hwgen codesign sigmoid-mul
      hwgen codesign curve.py:f --range x=0:2 --max-error 1%
    """
    options: dict[str, Any] = {k: v for k, v in locals().items() if k not in ("problem", "output", "ranges", "json")}
    from hwgen.core.formats import parse_ranges

    with progress() as bars:
        r = hwgen.codesign(
            problem, output or BUILD / stem_of(problem), ranges=parse_ranges(ranges or ()), progress=bars, **options
        )
    cases = "every input" if r.exhaustive else "inputs that the search never saw"
    rows: list[tuple[str, object]] = [
        (
            "Solved" if r.solved else "NOT SOLVED",
            f"error {r.front[0].max_error:.4g} on {cases}, against a bound of {r.tolerance:.4g}",
        ),
        (
            "Search",
            f"{r.evaluations:,} candidates, {r.seconds:.1f} s" + " (interrupted; --resume goes on)" * r.interrupted,
        ),
        ("Best", r.best),
        ("Front", "max error  cycles  LUTs (estimate)  power (estimate)"),
        *(
            ("", f"{c.max_error:9.4g}  {c.cycles:6}  {c.estimated_luts:15}  {c.estimated_power:16}  {c.path}")
            for c in r.front
        ),
        ("Plot", r.plot),
    ]
    if len(r.solved_after) > 1:
        rows.insert(2, ("Repeats", f"{sum(map(bool, r.solved_after))} of {len(r.solved_after)} found a solution"))
    show(r, json, rows)
    if r.interrupted or not r.solved:
        raise Exit(INTERRUPTED if r.interrupted else 1)
