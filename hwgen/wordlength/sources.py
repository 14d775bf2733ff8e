"""Reads training data from a file, a generator function or a mapping."""

import inspect
import re
import zipfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from hwgen.core.errors import InputError
from hwgen.core.recording import NONE, Markers, read_recording
from hwgen.core.table import Sheet, is_table
from hwgen.core.user_code import blame, import_callable, is_python, signature_of
from hwgen.search.seeds import Stream, random_stream
from hwgen.wordlength.whole_inputs import FINE_STEPS

MAX_VALUES = 1 << 27
_USUAL_VALUES, _LEAST, _USUAL = 400_000, 100, 4000
Columns = dict[str, Any]
"""For each input, an array by execution, by call, and then with the input's own shape."""


class Source(NamedTuple):
    columns: Columns
    unused: tuple[str, ...] = ()
    """The columns or arrays that name no argument."""
    runs: list[slice] | None = None
    """Of a table, whose rows are consecutive calls."""


def _checked(values: Any, name: str, place: str) -> Any:
    try:
        array = np.asarray(values)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "biuf":
        lengths = [np.shape(np.asarray(item, object)) for item in values] if isinstance(values, list | tuple) else []
        odd = next(
            (
                f": {name}[{k}] has the shape {s}, and {name}[0] {lengths[0]}"
                for k, s in enumerate(lengths)
                if s != lengths[0]
            ),
            "",
        )
        raise InputError(
            f"In {place}, {name} is ragged or not real numbers{odd}", "Pad it to one shape, and pass the size too."
        )
    require_room(array.size)
    for where in np.argwhere(~(np.abs(array.astype(float)) < 2.0**60).reshape(array.shape or 1))[:1]:
        raise InputError(
            f"In {place}, {name}{where.tolist() if array.ndim else ''} is {np.atleast_1d(array)[tuple(where)]}",
            "Correct or remove it.",
        )
    return array.astype(float if array.dtype.kind == "f" else np.int64)


def _require(names: Sequence[str], found: Any, place: str) -> None:
    for name in names:
        if name not in found:
            raise InputError(
                f"{place} lacks the argument {name}; it has {', '.join(found) or 'nothing'}",
                "Add it, or give it a --range.",
            )


def _from_npz(path: Path, names: Sequence[str], optional: Sequence[str]) -> Source:
    name, columns = "", {}
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > 8 * MAX_VALUES:
                raise InputError(f"{path} unpacks to more than {8 * MAX_VALUES >> 20} MiB", "Use fewer executions.")
        with np.load(path, allow_pickle=False) as file:
            _require(names, file.files, str(path))
            for name in (name for name in dict.fromkeys((*names, *optional)) if name in file):
                columns[name] = file[name]
            return Source(columns, tuple(name for name in file.files if name not in columns))
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        if "allow_pickle" in str(error):
            raise InputError(
                f"In {path}, {name} is ragged or holds Python objects, which are never unpickled",
                "Pad it to one shape.",
            ) from None
        raise InputError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}",
            "Pass a CSV file, or one from numpy.savez.",
        ) from None


def _from_csv(path: Path, names: Sequence[str], optional: Sequence[str], stateful: bool) -> Source:
    """An array has the columns `x[0]`, `x[1]`... or `a[0,0]`, `a[0,1]`..."""
    sheet = Sheet(path, names or optional)
    scalars, layouts = sheet.places(optional), {}
    for name in optional:
        elements, shape = sheet.array_columns(name, optional)
        if elements and name in scalars:
            raise InputError(f"{path} has a column {name}, and also {elements[0]}", "Rename one, or remove it.")
        if elements:
            layouts[name] = elements, shape
        elif name in names or name in scalars:
            layouts[name] = [name], ()
    if not layouts:
        raise InputError(f"{path} has no column for any of {', '.join(optional)}", "Name them in a header row.")
    wanted = [column for elements, _ in layouts.values() for column in elements]
    log = read_recording([sheet], wanted, Markers() if stateful else Markers(NONE, NONE))
    columns = {}
    for name, (elements, shape) in layouts.items():
        values = np.array([log.numbers(column) for column in elements]).T.reshape(-1, *shape)
        plain = all(re.fullmatch(r"[-+]?\d{1,18}", cell) for column in elements for cell in log.texts(column))
        columns[name] = values.astype(np.int64) if plain and np.ptp(values) >= FINE_STEPS else values
    return Source(columns, log.unused, log.runs)


def _generated(
    make: Callable[..., Any], names: Sequence[str], order: Sequence[str], count: int | None, seed: int
) -> Columns:
    """`make(rng)` returns one execution's arguments, or yields those of one after another."""
    rng, rows, label = (
        random_stream(seed, Stream.CASES),
        list[dict[str, Any]](),
        getattr(make, "__name__", "the generator"),
    )
    arguments, source = [rng][: len(signature_of(make).parameters)], None
    while count is None or len(rows) < 3 * count:
        try:
            source = source or (
                make(*arguments) if inspect.isgeneratorfunction(make) else iter(lambda: [make(*arguments)], None)
            )
            given = next(source) if inspect.isgeneratorfunction(make) else next(source)[0]
        except StopIteration:
            break
        except Exception as error:
            raise InputError(f"{label} failed: {blame(error)}", "Correct it.") from None
        row = (
            given
            if isinstance(given, Mapping)
            else dict(zip(order, given if isinstance(given, tuple) else [given], strict=False))
        )
        _require(names, row, place := f"execution {len(rows)} of {label}")
        rows.append({name: _checked(row[name], name, place) for name in order if name in row})
        for name, first in rows[0].items():
            if np.shape(rows[-1].get(name, ())) != first.shape:
                raise InputError(
                    f"In {place}, {name} has the shape {np.shape(rows[-1].get(name, ()))}, not {first.shape}",
                    "Pad it to one shape, and pass the size too.",
                )
        count = count or usual_executions(sum(value.size for value in rows[0].values()))
        require_room(3 * count * sum(value.size for value in rows[0].values()))
    return {name: np.array([row[name] for row in rows]) for name in (rows[0] if rows else names)}


def usual_executions(values: int) -> int:
    """In each set, for executions of so many input values."""
    return min(max(_USUAL_VALUES // max(values, 1), _LEAST), _USUAL)


def require_room(values: int) -> None:
    if values > MAX_VALUES:
        raise InputError(
            f"The data would have {values:,} values, above the limit of {MAX_VALUES:,}", "Use fewer --executions."
        )


def read_source(
    source: Any,
    place: str,
    names: Sequence[str],
    order: Sequence[str],
    stateful: bool,
    executions: int | None,
    seed: int,
) -> Source:
    """`names` must be there, and the rest of `order` may be. Messages call the source `place`.

    An input that the source gives as integers stays an array of integers.
    """
    if isinstance(source, Mapping):
        _require(names, source, place)
        unused = tuple(str(name) for name in source if name not in order)
        found = Source({name: source[name] for name in order if name in source}, unused)
    elif callable(source) or is_python(place):
        found = Source(
            _generated(source if callable(source) else import_callable(place), names, order, executions, seed)
        )
    elif is_table(place):
        found = _from_csv(Path(source), names, order, stateful)
    else:
        found = _from_npz(Path(source), names, order)
    return found._replace(columns={name: np.atleast_1d(_checked(x, name, place)) for name, x in found.columns.items()})
