"""Reads training data from a file, a generator function or a mapping."""

import inspect
import zipfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from hwgen.core.errors import InputError
from hwgen.core.table import TABLES, read_table
from hwgen.core.user_code import blame, import_callable, signature_of
from hwgen.search.seeds import Stream, random_stream

MAX_VALUES = 1 << 27
_USUAL_VALUES, _LEAST, _USUAL = 400_000, 100, 4000
Columns = dict[str, Any]
"""For each input, an array by execution, by call, and then with the input's own shape."""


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
    return array.astype(float)


def _require(names: Sequence[str], found: Any, place: str) -> None:
    for name in names:
        if name not in found:
            raise InputError(
                f"{place} lacks the argument {name}; it has {', '.join(found) or 'nothing'}",
                "Add it, or give it a --range.",
            )


def _from_npz(path: Path, names: Sequence[str], optional: Sequence[str]) -> Columns:
    name, columns = "", {}
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(entry.file_size for entry in archive.infolist()) > 8 * MAX_VALUES:
                raise InputError(f"{path} unpacks to more than {8 * MAX_VALUES >> 20} MiB", "Use fewer executions.")
        with np.load(path, allow_pickle=False) as file:
            _require(names, file.files, str(path))
            for name in (name for name in dict.fromkeys((*names, *optional)) if name in file):
                columns[name] = file[name]
            return columns
    except (OSError, ValueError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        if "allow_pickle" in str(error):
            raise InputError(
                f"In {path}, {name} is ragged or holds Python objects, which are never unpickled",
                "Pad it to one shape.",
            ) from None
        raise InputError(
            f"Cannot read {path}: {getattr(error, 'strerror', None) or error}", "Pass a file from numpy.savez."
        ) from None


def _from_csv(path: Path, names: Sequence[str]) -> Columns:
    """An array has the columns `x[0]`, `x[1]`... or `a[0,0]`, `a[0,1]`..."""
    table = read_table(path, names, arrays=True)
    columns = {}
    for name in names:
        places = {key: index for key, (owner, index) in table.elements.items() if owner == name}
        shape = tuple(np.max(list(places.values()), axis=0) + 1) if places else ()
        if places and np.prod(shape) != len(places):
            raise InputError(f"{path} lacks some elements of {name}", "Give each a column, counting from 0.")
        ordered = sorted(places, key=places.__getitem__) or [name]
        columns[name] = np.array([table.numbers(key) for key in ordered]).T.reshape(-1, *shape)
    return columns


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


def read_columns(
    source: Any, place: str, names: Sequence[str], order: Sequence[str], executions: int | None, seed: int
) -> Columns:
    """`names` must be there, and the rest of `order` may be. Messages call the source `place`."""
    if callable(source) or (not isinstance(source, Mapping) and (".py:" in place or place.endswith(".py"))):
        columns = _generated(source if callable(source) else import_callable(place), names, order, executions, seed)
    elif isinstance(source, Mapping):
        _require(names, source, place)
        columns = {name: source[name] for name in order if name in source}
    else:
        columns = (
            _from_csv(Path(source), names or order)
            if place.lower().endswith(TABLES)
            else _from_npz(Path(source), names, order)
        )
    return {name: np.atleast_1d(_checked(values, name, place)) for name, values in columns.items()}
