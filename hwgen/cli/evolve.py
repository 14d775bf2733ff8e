"""`hwgen evolve`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, BadParameter, Exit, Option

import hwgen
from hwgen.cli.common import (
    INTERRUPTED,
    Cluster,
    Delay,
    EpisodeColumn,
    Evaluations,
    Inputs,
    Jobs,
    Json,
    Noise,
    Outputs,
    Overwrite,
    Resume,
    Seed,
    Starts,
    TimeColumn,
    Vary,
    joint_stem,
    progress,
    show,
)
from hwgen.core.files import BUILD

if TYPE_CHECKING:
    from hwgen.api.evolve import Evolved
    from hwgen.api.sweep import Swept

_NOT_FOR_THE_SEARCH = "task", "output", "repeats", "sweep", "cluster", "port", "json"


def evolve(
    task: Annotated[
        list[str], Argument(help="pendulum, pendulum-3, pendulum-5, gym:ENV_ID, FILE.py:NAME, or CSV files.")
    ],
    output: Annotated[Path | None, Option("--output", "-o", help="The design file. [default: build/TASK.json]")] = None,
    inputs: Inputs = None,
    outputs: Outputs = None,
    classify: Annotated[bool, Option("--classify", help="A CSV file's numeric outputs are classes.")] = False,
    time_column: TimeColumn = None,
    episode_column: EpisodeColumn = None,
    period: Annotated[float | None, Option(help="The seconds between a log's rows. [default: from its time]")] = None,
    bits: Annotated[int, Option(help="The width of every value, from 4 to 32.")] = 8,
    genes: Annotated[int | None, Option(help="The number of genes. [default: 12, or more for many outputs]")] = None,
    molecules: Annotated[int, Option(help="The number of epigenetic molecules; 0 is allowed.")] = 3,
    activation: Annotated[Path | None, Option(help="An approximator, to use in place of the sigmoid table.")] = None,
    optimizer: Annotated[str, Option(help="cma, es (one separable strategy) or ga (the paper's).")] = "cma",
    population: Annotated[int | None, Option(help="Candidates in a generation.")] = None,
    generations: Annotated[int | None, Option(help="A budget of so many generations' episodes.")] = None,
    evaluations: Evaluations = None,
    crossover_rate: Annotated[float | None, Option(help="For ga. [default: 0.5]")] = None,
    mutation_rate: Annotated[float | None, Option(help="For ga. [default: 0.05]")] = None,
    target: Annotated[
        float | None, Option(help="Stop at this score. [default: an environment's own threshold]")
    ] = None,
    minimize_area: Annotated[bool, Option("--minimize-area", help="Trade fitness for a small frozen core.")] = False,
    starts: Starts = "random",
    noise: Noise = 0.0,
    delay: Delay = 0,
    vary: Vary = 0.0,
    seed: Seed = 0,
    jobs: Jobs = None,
    port: Annotated[str | None, Option(help="Score every candidate on the board at this port, or virtual.")] = None,
    resume: Resume = False,
    repeats: Annotated[int | None, Option(help="Run so many seeds, and keep the best design.")] = None,
    sweep: Annotated[
        list[str] | None, Option(metavar="NAME=A,B", help="Run each value of a setting. Repeatable.")
    ] = None,
    cluster: Cluster = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Evolve an epigenetic network for a task.

    Ctrl-C keeps the best design so far, and --resume goes on from there.

    \b
      hwgen evolve pendulum --bits 6 --genes 8 -o small.json
      hwgen evolve gym:CartPole-v1
      hwgen evolve monday.csv tuesday.csv --inputs speed,load --outputs temperature
      hwgen evolve pendulum --repeats 10 --sweep bits=4,8,16
    """
    options: dict[str, Any] = {name: value for name, value in locals().items() if name not in _NOT_FOR_THE_SEARCH}
    output = output or BUILD / f"{joint_stem(task)}.json"
    if repeats is None and not sweep and not cluster:
        with progress() as bars:
            evolved = hwgen.evolve(task, output=output, port=port, progress=bars, **options)
        return _show_one(evolved, json)
    if port:
        raise BadParameter("a board runs one search at a time.", param_hint="--port")
    if not all("=" in axis for axis in sweep or ()):
        raise BadParameter("write it as in bits=4,8,16.", param_hint="--sweep")
    over = {name: values.split(",") for name, _, values in (axis.partition("=") for axis in sweep or ())}
    with progress() as bars:
        swept = hwgen.sweep(
            task,
            over=over,
            repeats=1 if repeats is None else repeats,
            output=output,
            cluster=cluster,
            progress=bars,
            **options,
        )
    return _show_many(swept, json)


def _show_one(r: Evolved, json: bool) -> None:
    rows: list[tuple[str, object]] = [
        (r.score.capitalize(), f"{r.holdout_fitness:.3f} on unseen cases, {r.fitness:.3f} on the search's own"),
        ("Search", f"{r.evaluations:,} episodes, {r.steps:,} steps, {r.seconds:.1f} s"),
        ("Design", f"{r.path} (interrupted: the best so far; --resume goes on)" if r.interrupted else r.path),
    ]
    if r.runs:
        pace = f"a row every {r.period:g} s" if r.period else "no time column"
        rows.insert(1, ("Log", f"{r.runs:,} {'run' if r.runs == 1 else 'runs'}, {pace}"))
    for k, p in enumerate(r.front):
        size = f"{p.luts:5} LUTs, {p.dsps} DSPs, {p.brams:g} block RAMs"
        rows.append(("" if k else "Front", f"{size}: {p.holdout_fitness:.3f}  {p.path}{' (chosen)' * p.chosen}"))
    show(r, json, rows, design=r.path)
    if r.interrupted:
        raise Exit(INTERRUPTED)


def _show_many(r: Swept, json: bool) -> None:
    rows: list[tuple[str, object]] = [("Unseen cases", "  lowest    median   highest  seeds")]
    for s in r.summaries:
        label = " ".join(f"{name}={value}" for name, value in s.settings.items())
        rows.append((label, f"{s.lowest:8.3f}  {s.median:8.3f}  {s.highest:8.3f}  {s.repeats:5}"))
    best = f"{r.path}: {r.holdout_fitness:.3f} on unseen cases, {r.fitness:.3f} on its search's own"
    show(r, json, [*rows, ("Best", best), ("All runs", r.table)], design=r.path)
