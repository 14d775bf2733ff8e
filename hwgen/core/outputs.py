"""The one rule for whether a verb may replace a file.

It may replace only an unedited earlier output of the same sort and, under a name that the user did not choose, only
one that came from the same task or source file. `overwrite` lifts both conditions. Its own inputs it never replaces.

Designs, reports and exports carry a seal. Others have no room for one, and are listed in a ledger in their folder.
"""

import hashlib
import json
import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from enum import StrEnum
from pathlib import Path
from typing import NamedTuple

from hwgen.core import design_file
from hwgen.core.design import Design
from hwgen.core.errors import InputError
from hwgen.core.files import (
    BUILD,
    DefaultPath,
    PathLike,
    append_line,
    remove_drafts,
    require_writable,
    unused_name,
    write_atomically,
)
from hwgen.core.seal import read_seal, sealed
from hwgen.core.user_code import split_spec

LEDGER = ".made-by-hwgen"
_LARGEST_SEALED = 1 << 30


class Sort(StrEnum):
    DESIGN = "design"
    REPORT = "report"
    EXPORT = "core"
    """A core's Verilog."""
    COMPANION = "support file"
    """What goes beside it: a testbench, a data sheet, a script or a driver."""
    PROJECT = "Vivado project"
    BITSTREAM = "bitstream"
    TRACE = "trace"
    STEPS = "table of steps"
    RESULTS = "table of results"
    PLOT = "plot"


_SEALED = Sort.REPORT, Sort.EXPORT, Sort.COMPANION, Sort.PROJECT
"""A design is sealed too, by `design_file`."""


class _Earlier(NamedTuple):
    """What is known of a file that hwgen wrote."""

    sort: str
    edited: bool = False
    origins: tuple[str, ...] = ()
    """Empty if they are not known."""


def origin_of(sources: Iterable[PathLike], kind: str = "") -> str:
    """One text for a task or its files, however their paths were typed. Each `kind` of design is a task of its own."""
    parts = []
    for source in sources:
        file, name = split_spec(os.fspath(source))
        place = os.path.relpath(Path(file).resolve())
        parts.append(place if name in ("", Path(file).stem) else f"{place}:{name}")
    files = " and ".join(parts)
    return f"{files} ({kind})" if kind else files


def _files_among(inputs: Iterable[object]) -> Iterator[str]:
    for item in inputs:
        if isinstance(item, list | tuple):
            yield from _files_among(item)
        elif isinstance(item, str | os.PathLike):
            yield split_spec(os.fspath(item))[0]


class Outputs:
    """Everything that one call of a verb writes. It claims each file before the work, and writes it after."""

    def __init__(self, origins: Iterable[str], inputs: Iterable[object], overwrite: bool) -> None:
        """`origins` name what the results come from. Of `inputs`, paths, `FILE.py:NAME` and lists of those count."""
        self._origins = tuple(filter(None, origins))
        self._inputs = list(_files_among(inputs))
        self._overwrite = overwrite

    def claim(self, path: Path, sort: Sort) -> None:
        """Fail now, and not after minutes of work, if `path` may not or cannot be written."""
        self.require_replaceable(path, sort)
        require_writable(path)
        remove_drafts(path)

    def claim_front(self, folder: Path, designs: str) -> None:
        """A folder of designs, whose names depend on the result and match a pattern, with a table and a plot."""
        for path in folder.glob(designs):
            self.require_replaceable(path, Sort.DESIGN)
        self.claim(folder / "front.csv", Sort.RESULTS)
        self.claim(folder / "front.png", Sort.PLOT)

    def write_front(self, folder: Path, table: bytes, plot: bytes) -> None:
        self.write(folder / "front.csv", Sort.RESULTS, table)
        self.write(folder / "front.png", Sort.PLOT, plot)

    def save(self, path: Path, design: Design) -> None:
        self.write(path, Sort.DESIGN, design.to_bytes())

    def write(self, path: Path, sort: Sort, content: bytes) -> None:
        if sort in _SEALED:
            content = sealed(content, sort)
        try:
            self.require_replaceable(path, sort)
        except InputError as refusal:  # It has changed since it was claimed. Neither it nor the result may be lost.
            self._write(beside := unused_name(path, "new"), sort, content)
            raise InputError(refusal.cause, f"The result is in {beside} instead.") from None
        self._write(path, sort, content)

    def _write(self, path: Path, sort: Sort, content: bytes) -> None:
        write_atomically(path, content)
        # A design holds its own origin. That of other sealed files matters only where default names lead.
        in_build = path.resolve().is_relative_to(BUILD.resolve())
        if sort != Sort.DESIGN and (sort not in _SEALED or in_build):
            entry = json.dumps([hashlib.sha256(content).hexdigest(), sort, self._origins])
            if entry not in _ledger_lines(path)[-100:]:
                append_line(path.resolve().with_name(LEDGER), entry)

    def require_replaceable(self, path: Path, sort: Sort) -> None:
        if not path.is_file():
            return
        if any(Path(file).exists() and path.samefile(file) for file in self._read_files(path)):
            raise InputError(f"The {sort} would replace {path}, which this command reads", "Choose another name.")
        if not self._overwrite and (objection := self._objection(path, sort)):
            raise InputError(f"{path} {objection}", "Choose another name with -o, or add --overwrite to replace it.")

    def _read_files(self, path: Path) -> Iterator[str]:
        """The inputs, and the Python files that they brought in."""
        yield from self._inputs
        if path.resolve().suffix == ".py":
            files = (getattr(module, "__file__", None) for module in list(sys.modules.values()))
            yield from (file for file in files if isinstance(file, str))

    def _objection(self, path: Path, sort: Sort) -> str | None:
        status = path.stat()
        if not status.st_mode & stat.S_IWUSR:
            return "is read-only"
        if not status.st_size:
            return None
        earlier = _recognise(path)
        if earlier is None:
            return f"exists, and is not a {sort} as hwgen wrote it"
        if earlier.sort != sort:
            return f"is a {earlier.sort}, and would be replaced by a {sort}"
        if earlier.edited:
            return "has been edited since hwgen wrote it"
        if isinstance(path, DefaultPath) and earlier.origins and not set(earlier.origins) & set(self._origins):
            return f"is the result of {earlier.origins[0]}, and not of {self._origins[0]}"
        return None


def _ledger_lines(path: Path) -> list[str]:
    ledger = path.resolve().with_name(LEDGER)
    return ledger.read_text(errors="replace").splitlines() if ledger.is_file() else []


def _recognise(path: Path) -> _Earlier | None:
    with path.open("rb") as file:
        checksum = hashlib.file_digest(file, "sha256").hexdigest()
    listed = []
    for line in _ledger_lines(path):
        if checksum in line:
            with suppress(ValueError, TypeError):  # A damaged line vouches for nothing.
                _, sort, origins = json.loads(line)
                listed.append(_Earlier(sort, origins=tuple(origins)))
    if listed:
        return listed[-1]._replace(origins=tuple(origin for entry in listed for origin in entry.origins))
    if path.stat().st_size > _LARGEST_SEALED:
        return None
    content = path.read_bytes()
    with suppress(InputError):
        kind, sources = design_file.kind_and_sources(path)
        origins = (origin_of(sources, kind),) if sources else ()
        return _Earlier(Sort.DESIGN, not design_file.is_unedited(content), origins)
    seal = read_seal(content)
    return seal and _Earlier(seal.sort, not seal.intact)
