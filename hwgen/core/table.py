"""Columns of a CSV file, as spreadsheets and people really save one."""

import csv
import io
import math
import os
import re
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, product
from pathlib import Path

from hwgen.core import summary_rows
from hwgen.core.columns import elements_of, find_columns
from hwgen.core.errors import InputError
from hwgen.core.files import read_limited
from hwgen.core.names import UNDECODED, words_of

TABLES = ".csv", ".tsv", ".txt"
MAX_BYTES = 256 << 20
_HEADER_WITHIN = 100
"""Lines, to leave room for a title or a logger's preamble."""
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}(\1\d{3})*((?!\1)[.,]\d*)?")
_NUMERAL = re.compile(r"[-+\N{MINUS SIGN}]?[\d.,]+([eE][-+]?\d+)?")
_PLAIN = str.maketrans({"\N{MINUS SIGN}": "-", "\N{NO-BREAK SPACE}": None, "\N{NARROW NO-BREAK SPACE}": None})
_FORMULA_STARTS = tuple("=+-@\t\r")
_TRUTHS = {"true": 1.0, "false": 0.0}


def is_table(name: object) -> bool:
    return isinstance(name, str | os.PathLike) and os.fsdecode(name).lower().endswith(TABLES)


@dataclass(frozen=True)
class Table:
    path: Path
    lines: list[int]
    """Where each row is in the file, counted from 1."""
    columns: dict[str, list[str]]
    """Under the names that were asked for."""
    decimal_comma: bool | None
    """None if nothing in the file tells."""
    unused: tuple[str, ...] = ()
    """The names of the other columns."""
    spare: Mapping[str, list[str]] = field(default_factory=dict)
    """The cells of those among them that the reader was asked to keep."""

    def with_column(self, name: str) -> Table:
        """A table of one column, which may be a spare one."""
        if name in self.columns:
            return self
        cells = self.spare[name]
        own = _decimal_comma(cells) if "," in "".join(cells) else False
        return Table(self.path, self.lines, {name: cells}, self.decimal_comma if own is None else own)

    def fault(self, name: str, row: int, problem: str, remedy: str) -> InputError:
        return InputError(f"{self.path}, row {self.lines[row]}, column {name}: {problem}", remedy)

    def texts(self, name: str) -> list[str]:
        cells = [cell.strip() for cell in self.columns[name]]
        if "" in cells:
            raise self.fault(name, cells.index(""), "the cell is empty", "Fill it in, or remove the row.")
        return [cell[1:] if cell[0] == "'" and cell.startswith(_FORMULA_STARTS, 1) else cell for cell in cells]

    def numbers(self, name: str) -> list[float]:
        return [self._number(name, row, cell) for row, cell in enumerate(self.texts(name))]

    def _number(self, name: str, row: int, cell: str) -> float:
        text = cell if cell.isascii() else cell.translate(_PLAIN)
        if "," in text or (self.decimal_comma and "." in text):
            grouping = "." if self.decimal_comma else ","
            if grouping in text and (self.decimal_comma is None or not _GROUPED.fullmatch(text)):
                raise self.fault(name, row, f"{cell!r} could mean two numbers", "Write it with a decimal point only.")
            text = text.replace(grouping, "").replace(",", ".")
        try:
            value = math.nan if "_" in text else float(text)
        except ValueError:
            value = _TRUTHS.get(text.casefold(), math.nan)
        if not math.isfinite(value):
            raise self.fault(name, row, f"{cell[:40]!r} is not a number", "Correct it, or remove the row.")
        return value


def _decimal_comma(cells: Iterable[str]) -> bool | None:
    """From the first number that can be read in only one way. 1,234 and 1.234 cannot."""
    for cell in cells:
        if match := re.fullmatch(r"[+-]?[\d.,]*?([.,])\d+([eE][+-]?\d+)?", text := cell.strip().translate(_PLAIN)):
            if not (grouped := _GROUPED.fullmatch(text)) or grouped[3]:
                return match[1] == ","
            if grouped[2]:
                return grouped[1] == "."
    return None


def _find_header(lines: list[str], names: Sequence[str], aliases: Mapping[str, str]) -> tuple[int, str, list[str]]:
    """The line, the separator and the cells of the first row that has the most of the names, or of their elements."""
    sought = [{words_of(name), words_of(aliases.get(name, name))} for name in names]
    best, header = (-1, 0), (0, ",", list[str]())
    for number, line in enumerate(lines[:_HEADER_WITHIN]):
        for separator in sorted(",;\t|", key=line.count, reverse=True):
            cells = _rejoined(next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            present = {words_of(text) for cell in cells for text in (cell, re.sub(r"(\[[\d, ]+\]|_\d+)+ *$", "", cell))}
            found = sum(bool(forms & present) for forms in sought)
            if (found, len(cells)) > best:
                best, header = (found, len(cells)), (number, separator, cells)
            # One cell alone may be a title that happens to have the words of a name.
            if found == len(names) and len(cells) > 1:
                return header
    return header


def _rejoined(cells: list[str]) -> list[str]:
    """A header written without quotes splits a name such as `a[0,1]` at its comma."""
    names: list[str] = []
    for cell in cells:
        if names and re.search(r"\[[\d, ]+$", names[-1]) and re.fullmatch(r"\d+\]? *", cell):
            names[-1] += f",{cell}"
        else:
            names.append(cell)
    return names


def _all_columns(path: Path, lines: list[str], count: int) -> tuple[int, str, list[str]]:
    """Of a table whose rows are `count` numbers: like `_find_header`. Columns without a header are numbered."""
    filled = [k for k, line in enumerate(lines[:_HEADER_WITHIN]) if line.strip(" ,;\t|\n")]

    def split(number: int, separator: str) -> list[str]:
        cells = next(csv.reader([lines[number].rstrip(separator + "\n")], delimiter=separator), [])
        return [cell.strip() for cell in cells]

    for (place, number), separator in product(enumerate(filled), ";\t|,"):
        if len(cells := split(number, separator)) == count and all(map(_NUMERAL.fullmatch, cells)):
            above = filled[:place]
            while above and any(map(_NUMERAL.fullmatch, split(above[-1], separator))):
                number = above.pop()  # A row with a faulty cell, which must not pass for a title.
            if above and len(set(header := split(above[-1], separator))) == count and header[0]:
                return above[-1], separator, header
            return number - 1, separator, [str(k + 1) for k in range(count)]
    raise InputError(f"{path} does not have just {count} columns of numbers", "Name them with --inputs and --outputs.")


class Sheet:
    """A file whose header has been found. Without names, it must be a table of just so many columns of numbers.

    An alias is a second name under which a column is accepted.
    """

    def __init__(self, path: Path, names: Sequence[str] | int, aliases: Mapping[str, str] | None = None) -> None:
        text = read_limited(path, MAX_BYTES).decode("utf-8-sig", errors="replace")
        if "\0" in text:
            raise InputError(f"{path} is not UTF-8 text", "Save it as CSV, in UTF-8.")
        self.path, self._aliases = path, aliases or {}
        self._lines = io.StringIO(text, newline=None).readlines()
        with self._parsing():
            if isinstance(names, int):
                self._start, self._separator, self.header = _all_columns(path, self._lines, names)
            else:
                self._start, self._separator, self.header = _find_header(self._lines, names, self._aliases)

    @contextmanager
    def _parsing(self) -> Iterator[None]:
        try:
            yield
        except csv.Error as error:
            raise InputError(f"{self.path} is not a CSV file: {error}", "Save it as CSV, in UTF-8.") from None

    def places(self, names: Sequence[str]) -> dict[str, int]:
        """Of those names that it has."""
        aliases = {name: self._aliases[name] for name in names if name in self._aliases}
        return find_columns(self.path, self.header, names, aliases)

    def require(self, names: Sequence[str]) -> dict[str, int]:
        """The place of every name."""
        places = self.places(names)
        if missing := [name for name in names if name not in places]:
            seen = ", ".join(cell.strip() for cell in self.header)[:200] or "nothing"
            cause = f"{self.path} has no column {missing[0]}; its header seems to hold {seen}"
            raise InputError(cause, "Save it in UTF-8." if UNDECODED in seen else "Name the columns in a header row.")
        return places

    def array_columns(self, name: str, others: Sequence[str]) -> tuple[list[str], tuple[int, ...]]:
        """The columns of an array, in row-major order, and its shape. There are none if it has no such array."""
        indices = elements_of(name, self.header, others)
        if not indices:
            return [], ()
        shape = tuple(max(axis) + 1 for axis in zip(*indices.values(), strict=False))
        if (
            not math.prod(shape)
            == len(indices)
            == len({index for index in indices.values() if len(index) == len(shape)})
        ):
            raise InputError(f"{self.path} lacks some elements of {name}", "Give each one column, counting from 0.")
        return sorted(indices, key=indices.__getitem__), shape

    def read(self, names: Sequence[str], keep: Callable[[str], bool] = lambda name: False) -> Table:
        """The columns of these names. `keep` picks spare ones among the others."""
        if twice := [name for name, count in Counter(names).items() if count > 1]:
            raise InputError(f"The column {twice[0]} is named twice", "Name each one once.")
        places = self.require(names)
        used = set(places.values())
        unused = {place: cell.strip() for place, cell in enumerate(self.header) if place not in used}
        spare = {name: place for place, name in unused.items() if keep(name)}
        with self._parsing():
            lines, cells = self._body({0, *used, *spare.values()}, unused)
        columns = {name: cells[places[name]] for name in names}
        commas = any("," in "".join(column) for column in columns.values())
        decimal_comma = _decimal_comma(chain.from_iterable(zip(*columns.values(), strict=True))) if commas else False
        others = tuple(filter(None, unused.values()))
        return Table(self.path, lines, columns, decimal_comma, others, {name: cells[k] for name, k in spare.items()})

    def _rows(self) -> Iterator[tuple[int, list[str]]]:
        """Each with its line. Empty rows, remarks and repeats of the header are passed over."""
        width = len(self.header)
        reader = csv.reader(self._lines[self._start + 1 :], delimiter=self._separator, skipinitialspace=True)
        for row in reader:
            if not "".join(row).strip() or row == self.header or (row[0].startswith("#") and not any(row[1:])):
                continue
            line = self._start + 1 + reader.line_num
            if len(row) > width and "".join(row[width:]).strip():
                cause = f"{self.path}, row {line} has more cells than the header"
                raise InputError(cause, "Use a decimal point, or put quotes around a cell with a comma.")
            yield line, row + [""] * (width - len(row))

    def _body(self, kept: set[int], unused: Mapping[int, str]) -> tuple[list[int], dict[int, list[str]]]:
        """The rows' lines, and the cells of the `kept` columns, without the rows that only sum up the others."""
        lines, labels = list[int](), list[str]()
        cells: dict[int, list[str]] = {place: [] for place in kept}
        tail = deque[list[str]](maxlen=2 * summary_rows.TAIL)
        for line, row in self._rows():
            lines.append(line)
            labels.append(row[0].strip() or summary_rows.label_of(row))
            tail.append(row)
            for place, column in cells.items():
                column.append(row[place])
        if not lines:
            raise InputError(f"{self.path} has no rows below its header", "Add some.")
        for _ in range(summary_rows.summaries_at_end(labels)):
            lines.pop()
            tail.pop()
            for column in cells.values():
                column.pop()
        for place in unused:
            column = cells[0] if place == 0 else [row[place] for row in tail]
            if (odd := summary_rows.odd_cell(column, always_filled=place == 0)) is not None:
                cause = f"{self.path}, row {lines[odd - len(column)]} has {column[odd].strip()[:40]!r} in column"
                cause += f" {unused[place] or place + 1}, where the other rows have numbers"
                raise InputError(cause, "Remove the row if it sums up others; otherwise correct the cell.")
        return lines, cells


def read_table(path: Path, wanted: Sequence[str] | int) -> Table:
    """The columns of these names, or all of a table that has so many."""
    sheet = Sheet(path, wanted)
    return sheet.read(sheet.header if isinstance(wanted, int) else wanted)


def csv_bytes(header: Sequence[str], rows: Iterable[Sequence[float | str]]) -> bytes:
    """A text that a spreadsheet would run as a formula gets an apostrophe. A signed number is no formula."""

    def inert(cell: float | str) -> float | str:
        if isinstance(cell, str) and cell.startswith(_FORMULA_STARTS) and not _NUMERAL.fullmatch(cell):
            return f"'{cell}"
        return cell

    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(map(inert, row) for row in (header, *rows))
    return text.getvalue().encode(errors="replace")
