"""`hwgen run`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

import hwgen
from hwgen.cli.common import (
    Delay,
    DesignFile,
    EpisodeColumn,
    Inputs,
    Json,
    Noise,
    Outputs,
    Overwrite,
    Port,
    Seed,
    Starts,
    Task,
    TimeColumn,
    Vary,
    joint_stem,
    progress,
    show,
)
from hwgen.core.files import BUILD


def run(
    design: DesignFile,
    rows: Annotated[list[Path] | None, Argument(metavar="[ROWS.csv]...", help="A column for each input.")] = None,
    task: Task = None,
    inputs: Inputs = None,
    outputs: Outputs = None,
    time_column: TimeColumn = None,
    episode_column: EpisodeColumn = None,
    port: Port = None,
    baud: Annotated[int | None, Option(help="For a board of your own. [default: 1000000, then 115200]")] = None,
    episodes: Annotated[int, Option(help="How many to run.")] = 1,
    starts: Starts = "random",
    noise: Noise = 0.0,
    delay: Delay = 0,
    vary: Vary = 0.0,
    seed: Seed = 0,
    output: Annotated[
        Path | None, Option("--output", "-o", help="A CSV file of every step. [default for rows: in build/]")
    ] = None,
    overwrite: Overwrite = False,
    json: Json = False,
) -> None:
    """Run a design in closed loop, or over the rows of a CSV file.

    It runs on the golden model or, with --port, on a board, whose every answer is compared with the model's.

    \b
      hwgen run build/pendulum.json --task pendulum --port virtual
      hwgen run build/pendulum.json sensors.csv -o actions.csv
    """
    if rows and not output:
        output = BUILD / f"{design.stem}-{joint_stem(rows)}.csv"
    with progress() as bars:
        r = hwgen.run(
            design,
            rows,
            task=task,
            inputs=inputs,
            outputs=outputs,
            time_column=time_column,
            episode_column=episode_column,
            noise=noise,
            delay=delay,
            vary=vary,
            port=port,
            baud=baud,
            episodes=episodes,
            starts=starts,
            seed=seed,
            output=output,
            overwrite=overwrite,
            progress=bars,
        )
    lines: list[tuple[str, object]] = [("Steps", f"{r.steps:,} on {port or 'the golden model'}, in {r.seconds:.1f} s")]
    if r.runs > 1:
        lines.append(("Runs", f"{r.runs:,}, each from reset"))
    if r.unused_columns:
        lines.append(("Not used", ", ".join(r.unused_columns)))
    lines += [("Warning", warning) for warning in r.warnings]
    if not r.flagged and not r.out_of_range:
        lines.append(("Checks", "no flag was raised, and no input was out of range"))
    if port:
        lines.append(("Mismatches", f"{r.mismatches}. {r.first_mismatch}" if r.mismatches else "none"))
    lines += [("Retries", r.retries)] * bool(r.retries)
    if r.fitness is not None:
        lines.append((r.score.capitalize(), f"{r.fitness:.3f}"))
    show(r, json, lines + [("Output", r.output)] * bool(r.output))
    if r.mismatches:
        raise Exit(1)
