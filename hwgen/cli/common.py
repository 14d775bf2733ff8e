"""Options and output that the verbs share."""

import dataclasses
import json
import re
import sys
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Any

import typer

from hwgen.core.errors import InputError
from hwgen.core.names import normalised
from hwgen.core.progress import Progress

DesignFile = Annotated[Path, typer.Argument(metavar="DESIGN", help="A design file.")]
Folder = Annotated[Path | None, typer.Option("--output", "-o", help="The folder to write into. [default: build]")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace a file that hwgen would otherwise leave alone.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Jobs = Annotated[int | None, typer.Option(help="Cores to use; the result does not depend on it. [default: all cores]")]
Evaluations = Annotated[int | None, typer.Option(help="The most episodes to run.")]
Arch = Annotated[
    str | None,
    typer.Option(
        help="Networks: parallel, folded, frozen. Datapaths: programmable, frozen. Algorithms: pipeline, datapath."
    ),
]
Lanes = Annotated[int | None, typer.Option(help="The number of MACs, with --arch folded.")]
Bus = Annotated[str, typer.Option(help="none, or axi-lite to load parameters and step from a processor.")]
Combinational = Annotated[bool, typer.Option("--combinational", help="An approximator with only the ports x and y.")]
BOARD_HELP = "A name from `hwgen build --list-boards`, or a profile's path."
Board = Annotated[str | None, typer.Option(help=BOARD_HELP)]
Pins = Annotated[Path | None, typer.Option(help="A pin map, for a board that runs without a host.")]
Port = Annotated[str | None, typer.Option(help="A board's serial port, or virtual for a simulated board.")]
Persist = Annotated[bool, typer.Option("--persist", help="Overwrite the board's flash chip, to survive power loss.")]
Task = Annotated[
    list[str] | None,
    typer.Option(help="The task to control; repeat it for a log's files. [default: the built-in one it was made for]"),
]
Starts = Annotated[str, typer.Option(help="random, or fixed for the task's single start.")]
Inputs = Annotated[str | None, typer.Option(help="A CSV file's input columns, with commas between.")]
Outputs = Annotated[str | None, typer.Option(help="Its columns of wanted outputs.")]
TimeColumn = Annotated[
    str | None, typer.Option(help="A log's time, which gives its period and its gaps; or none. [default: by its name]")
]
EpisodeColumn = Annotated[
    str | None, typer.Option(help="A column that changes with each run of a log; or none. [default: by its name]")
]
Noise = Annotated[float, typer.Option(help="Sensor noise: a standard deviation, as a share of each range.")]
Delay = Annotated[int, typer.Option(help="Sensors are up to so many steps late.")]
Vary = Annotated[float, typer.Option(help="A plant's constants vary by up to this share.")]
Resume = Annotated[bool, typer.Option("--resume", help="Go on from where the same command stopped.")]
Cluster = Annotated[str | None, typer.Option(help="A Dask scheduler's address, in place of local cores.")]
INTERRUPTED = 130


def stem_of(task: str) -> str:
    """A name for the outputs of a task, a file or a function."""
    return re.sub(r"(?i)\.(py|csv|tsv|txt)$", "", re.split(r"[:/]", task)[-1])


def joint_stem(files: Sequence[str | Path]) -> str:
    """The same for several files."""
    stems = [stem_of(str(file)) for file in files]
    return "-".join(stems) if len(stems) <= 3 else f"{stems[0]}-and-{len(stems) - 1}-more"


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.repr}
    return str(value) if isinstance(value, Path) else value.model_dump(mode="json")


def show(result: Any, as_json: bool, rows: Iterable[tuple[str, object]], **extra: object) -> None:
    """The result as JSON, without the fields that its `repr` leaves out, or else `rows` in two columns."""
    if as_json:
        print(
            json.dumps((result if isinstance(result, dict) else _plain(result)) | extra, default=_plain, indent=2),
            flush=True,
        )
        return
    table = list(rows)
    width = max(len(label) for label, _ in table)
    for label, value in table:
        # Text from a design file must not reach the terminal as control codes.
        print("".join(c if c.isprintable() else "?" for c in f"{label:{width}}  {value}"), flush=True)


def progress() -> AbstractContextManager[Progress]:
    """Bars for a long verb. Quick ones never pay for importing them."""
    from hwgen.cli.bars import bars

    return bars()


def confirm(question: str) -> bool:
    """No, unless someone at a terminal says yes."""
    from hwgen.cli.bars import paused

    if not sys.stdin.isatty():
        return False
    with paused():
        print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
        return sys.stdin.readline().strip().lower() in ("y", "yes")


def pairs(texts: Iterable[str] | None) -> dict[str, str]:
    """From options of the form NAME=VALUE."""
    for text in texts or ():
        if "=" not in text:
            raise InputError(f"{text!r} lacks a name or a value", "Write it as NAME=VALUE.")
    return {normalised(name): value.strip() for name, _, value in (text.partition("=") for text in texts or ())}
