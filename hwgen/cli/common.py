"""Options and output that the verbs share."""

import dataclasses
import json
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated, Any

import typer

from hwgen.core.progress import Progress

DesignFile = Annotated[Path, typer.Argument(metavar="DESIGN", help="A design file.")]
Folder = Annotated[Path, typer.Option("--output", "-o", help="The folder to write into.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of text.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]
Jobs = Annotated[int | None, typer.Option(help="Threads; the result does not depend on it. [default: all cores]")]
Evaluations = Annotated[int | None, typer.Option(help="The most episodes to run.")]
Arch = Annotated[str | None, typer.Option(help="The architecture. Networks have parallel, folded and frozen.")]
Lanes = Annotated[int | None, typer.Option(help="The number of MACs, with --arch folded.")]
Bus = Annotated[str, typer.Option(help="none, or axi-lite to load parameters and step from a processor.")]
Board = Annotated[str, typer.Option(help="The board: ulx3s-85f, icebreaker or icestick.")]
BUILD = Path("build")
INTERRUPTED = 130


def _plain(value: Any) -> Any:
    if dataclasses.is_dataclass(value):
        return {f.name: getattr(value, f.name) for f in dataclasses.fields(value) if f.repr}
    return str(value) if isinstance(value, Path) else value.model_dump(mode="json")


def show(result: Any, as_json: bool, rows: Iterable[tuple[str, object]], **extra: object) -> None:
    """The result as JSON, without the fields that its `repr` leaves out, or else `rows` in two columns."""
    if as_json:
        print(json.dumps(_plain(result) | extra, default=_plain, indent=2))
        return
    table = list(rows)
    width = max(len(label) for label, _ in table)
    for label, value in table:
        # Text from a design file must not reach the terminal as control codes.
        print("".join(c if c.isprintable() else "?" for c in f"{label:{width}}  {value}"))


def progress() -> AbstractContextManager[Progress]:
    """Bars for a long verb. Quick ones never pay for importing them."""
    from hwgen.cli.bars import bars

    return bars()
