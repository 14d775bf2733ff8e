"""Compiles plain Python functions with Numba, behind a disk cache that is never stale.

Numba's own cache watches only the file of the outermost function, so it answers with old code after a
helper or a constant in another file is edited. Here the cache key covers everything that a function reaches.
"""

import hashlib
import inspect
import marshal
import pickle
from collections.abc import Callable, Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np
from numba import njit
from numba.extending import register_jitable

_LIBRARIES = ("numba", "numpy", "math", "cmath", "operator", "random")
_registered: set[FunctionType] = set()


def compile_cached(function: Callable[..., Any], signature: Any, **options: Any) -> Callable[..., Any]:
    """Compile a function, inlining the plain Python helpers that it calls. `options` are Numba's."""
    # Numba names both its cache files and its machine-code symbols after the function. Two closures of one
    # name would share them, and a call to one could run the other.
    key = _fingerprint(function, str(signature), **options)
    function.__name__ = function.__qualname__ = f"{function.__name__}_{key[:24]}"
    compiled: Callable[..., Any] = njit(signature, cache=True, nogil=True, error_model="numpy", **options)(function)
    return compiled


def _fingerprint(*roots: Any, **options: Any) -> str:
    """Hash all that the roots reach, and on the way tell Numba of each plain function."""
    digest = hashlib.sha256()
    seen: set[int] = set()

    def visit(value: Any) -> None:
        if isinstance(value, int | float | complex | str | bytes | np.ndarray | np.generic):
            digest.update(pickle.dumps(value))
        elif isinstance(value, tuple):
            for item in value:
                visit(item)
        elif id(value) not in seen and callable(value) and not _from_library(value):
            seen.add(id(value))
            if isinstance(value, FunctionType) and value not in _registered:
                _registered.add(value)
                register_jitable(forceinline=True, error_model="numpy", **options)(value)
            function = inspect.unwrap(value)
            if isinstance(function, FunctionType):
                digest.update(_source(function))
                visit((function.__defaults__, *_references(function)))

    visit(roots)
    return digest.hexdigest()


def _from_library(value: Any) -> bool:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None) or ""
    return name.partition(".")[0] in _LIBRARIES


def _source(function: FunctionType) -> bytes:
    """The code that is running, and its whole file for what Numba reaches through overloads."""
    file = Path(function.__code__.co_filename)
    # Version 2 is the last whose bytes do not depend on reference counts.
    return marshal.dumps(function.__code__, 2) + (file.read_bytes() if file.is_file() else b"")


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _references(function: FunctionType) -> Iterator[Any]:
    """The closure's values, the globals that the code names, and the attributes it may take of modules."""
    names = list(_names(function.__code__))
    values = [cell.cell_contents for cell in function.__closure__ or ()]
    values += [function.__globals__[name] for name in names if name in function.__globals__]
    opened = set()
    while values:
        value = values.pop()
        if not isinstance(value, ModuleType):
            yield value
        elif value not in opened and not _from_library(value):
            opened.add(value)
            values += [vars(value)[name] for name in names if name in vars(value)]
