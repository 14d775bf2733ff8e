"""The user's source, which a design points to and does not hold.

A design keeps each file's path, the numbers of its lines and their checksum. A variable that stands for an expression
is stored as its operation and its place on the line, such as `(mul 2)`, and gets its text back from the file.
"""

import ast
import hashlib
import linecache
import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from hwgen.core.user_code import MAX_BYTES
from hwgen.wordlength.program import Program, Variable

Line = tuple[str, int, str]
"""Its file's name, its number and its text."""
CONSTANTS = "constants of "
_LONGEST_LINE, _LONGEST_LABEL = 200, 40


class SourceFile(NamedTuple):
    path: str
    """From the folder in which the design was made."""
    lines: tuple[int, ...]
    checksum: str


def label_of(node: ast.AST) -> str:
    """The name of the variable that holds an expression's value."""
    text = ast.unparse(node)
    return text if len(text) <= _LONGEST_LABEL else f"{text[: _LONGEST_LABEL - 3]}..."


def _lines(file: str, numbers: Iterable[int]) -> list[Line]:
    return [(Path(file).name, number, linecache.getline(file, number).rstrip()[:_LONGEST_LINE]) for number in numbers]


def _checksum(lines: Iterable[Line]) -> str:
    return hashlib.sha256("\n".join(text for _, _, text in lines).encode(errors="replace")).hexdigest()[:16]


def _labels(file: str, numbers: Collection[int]) -> dict[int, list[str]]:
    """Those of the expressions that begin on each of these lines."""
    found = defaultdict[int, list[str]](list)
    with suppress(SyntaxError, ValueError, RecursionError):
        for node in ast.walk(ast.parse("".join(linecache.getlines(file)))):
            if isinstance(node, ast.expr | ast.AugAssign) and node.lineno in numbers:
                found[node.lineno].append(label_of(node))
    return found


class SourceText:
    """Some lines of some files, as they are now."""

    def __init__(self, places: Iterable[tuple[str, int]]) -> None:
        self._numbers = defaultdict[str, list[int]](list)
        for file, number in sorted(set(places)):
            self._numbers[file].append(number)
        self.lines = [line for file, numbers in self._numbers.items() for line in _lines(file, numbers)]
        self._labels = {
            (Path(file).name, number): labels
            for file, numbers in self._numbers.items()
            for number, labels in _labels(file, set(numbers)).items()
        }

    def files(self) -> tuple[SourceFile, ...]:
        return tuple(
            SourceFile(os.path.relpath(file), tuple(numbers), _checksum(_lines(file, numbers)))
            for file, numbers in self._numbers.items()
        )

    def conceal(self, program: Program, quotations: Collection[str]) -> Program:
        """The program without those names of variables that are among the `quotations` of the source."""
        operations = {statement.target: statement.op for statement in reversed(program.statements)}
        variables = []
        for number, variable in enumerate(program.variables):
            text = variable.name.removeprefix(CONSTANTS)
            is_number = variable.role == "constant" and not variable.shape
            if text in quotations and not text.isidentifier() and not is_number:
                labels = self._labels.get((variable.file, variable.line), [])
                place = labels.index(text) + 1 if text in labels else 0
                variable = variable._replace(name=f"({operations.get(number, 'constants')} {place})")
            variables.append(variable)
        return Program(variables=tuple(variables), statements=program.statements)

    def reveal(self, variable: Variable) -> str:
        """The name that a variable had before `conceal`."""
        labels = self._labels.get((variable.file, variable.line), [])
        match = re.fullmatch(r"\((\w+) (\d{1,9})\)", variable.name)
        if not match or not 1 <= int(match[2]) <= len(labels):
            return variable.name
        label = labels[int(match[2]) - 1]
        return CONSTANTS + label if match[1] == "constants" else label


def find_source(files: Sequence[SourceFile], folders: Sequence[Path]) -> SourceText:
    """Those of the files that lie in one of the folders, with their lines unchanged. They are read, and never run."""
    places: list[tuple[str, int]] = []
    for wanted in files:
        for path in (folder / part for folder in folders for part in (wanted.path, Path(wanted.path).name)):
            if _holds(file := os.path.abspath(path), wanted):  # noqa: PTH100  A notebook's cell has no real path.
                places += [(file, number) for number in wanted.lines]
                break
    return SourceText(places)


def _holds(file: str, wanted: SourceFile) -> bool:
    path = Path(file)
    with suppress(OSError, ValueError):
        if path.suffix == ".py" and (file in linecache.cache or (path.is_file() and path.stat().st_size <= MAX_BYTES)):
            linecache.checkcache(file)
            return _checksum(_lines(file, wanted.lines)) == wanted.checksum
    return False
