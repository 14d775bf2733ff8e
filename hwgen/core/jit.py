"""Compiles plain Python functions with Numba, behind a disk cache that is never stale.

Numba's own cache watches only the file of the outermost function, so it answers with old code after a
helper or a constant in another file is edited. Here the cache key covers everything that a function reaches.
"""

import hashlib
import inspect
import pickle
import threading
from collections.abc import Callable, Iterable, Iterator
from enum import Enum, EnumType
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any
from weakref import WeakSet

import numpy as np
from numba import njit, typeof
from numba.core.types.function_type import CompileResultWAP
from numba.extending import overload

from hwgen.core.collector import collector_paused
from hwgen.core.helper_compiler import HelperCompiler
from hwgen.core.references import by_reference

_LIBRARIES = ("numba", "numpy", "math", "cmath", "operator", "random")
_known: set[Callable[..., Any]] = set()
_spliced: WeakSet[Callable[..., Any]] = WeakSet()
_checked: WeakSet[Callable[..., Any]] = WeakSet()
_outlined: WeakSet[Callable[..., Any]] = WeakSet()
_compiled: dict[str, Callable[..., Any]] = {}
_entries: dict[Callable[..., Any], Callable[..., Any]] = {}
_compiling = threading.Lock()


@collector_paused()
def compile_cached(function: Callable[..., Any], signature: Any, **options: Any) -> Callable[..., Any]:
    """Compile a function, inlining the plain Python helpers that it calls. `options` are Numba's."""
    digest, seen = hashlib.sha256(f"{signature}{options}".encode()), {function}
    waiting, helpers = [function], list[FunctionType]()
    while waiting:
        current = waiting.pop()
        plain = inspect.unwrap(current)
        reached = list(_flatten([plain.__defaults__, *_references(plain)]))
        digest.update(_source(plain))
        for item in reached:
            digest.update(item if isinstance(item, bytes) else inspect.unwrap(item).__qualname__.encode())
        if current is not function and isinstance(current, FunctionType) and current not in _known:
            helpers.append(current)
        for item in reached:
            if callable(item) and item not in seen:
                seen.add(item)
                waiting.append(item)

    if (key := digest.hexdigest()[:24]) not in _compiled:
        for helper in helpers:
            inline = "always" if helper in _spliced else "never"
            settings = {
                "forceinline": helper not in _outlined,
                "boundscheck": helper in _checked,
                "error_model": "numpy",
                "pipeline_class": HelperCompiler,
            }
            overload(known(helper), settings | options, strict=False, inline=inline)(_implementation(helper))
        # Numba names both its cache files and its machine-code symbols after the function. Two closures of
        # one name would share them, and a call to one could run the other.
        function.__name__ = function.__qualname__ = f"{function.__name__}_{key}"
        options |= {"cache": True, "nogil": True, "error_model": "numpy"}
        compiled = njit(**options)(function)
        # The name says it all. Numba would add a pickle of the closure, which differs from one process to the next.
        compiled._cache._index_key = lambda signature, codegen: codegen.magic_tuple()
        try:
            compiled.compile(signature)
        except EOFError, pickle.UnpicklingError:  # Its cache is damaged.
            compiled._cache.flush()
            compiled.compile(signature)
        compiled.disable_compile()
        _compiled[key] = compiled
    return _compiled[key]


def _implementation(helper: Callable[..., Any]) -> Callable[..., Any]:
    """A helper may name other code for Numba, as its `compiled_form`."""
    return lambda *arguments, **keywords: getattr(helper, "compiled_form", helper)


def run_compiled(function: Callable[..., Any], *arguments: Any) -> Any:
    """Of a function that allocates nothing. The arguments' types must be the same at every call."""

    def entry(given: Any) -> Any:
        return function(*by_reference(given))

    with _compiling:
        if function not in _entries:
            _entries[function] = compile_cached(entry, (typeof(arguments),), _nrt=False)
    return _entries[function](arguments)


def known[F: Callable[..., Any]](function: F) -> F:
    """Mark a function that Numba has an implementation of.

    Numba keeps that for the life of the process, with its constants compiled in, so users' functions come as copies.
    """
    _known.add(function)
    return function


def spliced[F: Callable[..., Any]](function: F) -> F:
    """Have Numba itself inline a helper. LLVM would merge its returns of tuples in a way that does not vectorise."""
    _spliced.add(function)
    return function


def outlined[F: Callable[..., Any]](function: F) -> F:
    """Have a large helper called, and not copied into each of its callers."""
    _outlined.add(function)
    return function


def c_address(compiled: Any) -> int:
    """Of a result of `compile_cached`, for compiled code to call as a C function."""
    return int(CompileResultWAP(compiled.overloads[compiled.signatures[0]]).__wrapper_address__())


def checked[F: Callable[..., Any]](function: F) -> F:
    """Have an index out of bounds in a helper raise. LLVM drops the checks that it can prove."""
    _checked.add(function)
    return function


def _flatten(values: Iterable[Any]) -> Iterator[Any]:
    """Functions that are not a library's; and as bytes, constants and the names of the rest."""
    for value in values:
        if isinstance(value, int | float | complex | str | bytes | np.ndarray | np.generic):
            yield pickle.dumps(value)
        elif isinstance(value, tuple):
            yield repr(getattr(value, "_fields", len(value))).encode()
            yield from _flatten(value)
        elif isinstance(value, EnumType):
            yield from _flatten(value.__members__.items())
        elif isinstance(value, Enum):
            yield from _flatten([value.name, value.value])
        elif isinstance(value, type) and issubclass(value, tuple):
            fields, defaults = getattr(value, "_fields", ()), getattr(value, "_field_defaults", {})
            yield from _flatten([value.__name__, fields, *defaults.items()])
        elif callable(value) and not from_library(value) and isinstance(inspect.unwrap(value), FunctionType):
            yield value
        elif callable(value) or value is None or isinstance(value, np.dtype | slice | range):
            yield str(getattr(value, "__name__", None if callable(value) else value)).encode()


def from_library(value: Any) -> bool:
    name = value.__name__ if isinstance(value, ModuleType) else getattr(value, "__module__", None) or ""
    return name.partition(".")[0] in _LIBRARIES


def _source(function: FunctionType) -> bytes:
    """The code that is running, and its whole file for what Numba reaches through overloads.

    The module counts too, because loading a cached kernel imports the modules of its helpers by name.
    """
    file = Path(function.__code__.co_filename)
    running = f"{function.__globals__.get('__name__')} {_described(function.__code__)}"
    return running.encode() + (file.read_bytes() if file.is_file() else b"")


def _described(constant: Any) -> str:
    """Code or one of its constants, as text that is the same in every process."""
    if isinstance(constant, frozenset):
        return repr(sorted(map(_described, constant)))
    if not isinstance(constant, CodeType):
        return repr(constant)
    code = constant
    names = code.co_names, code.co_varnames, code.co_freevars, code.co_cellvars
    constants = [_described(inner) for inner in code.co_consts]
    return repr((code.co_code, code.co_exceptiontable, code.co_argcount, names, constants))


def names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from names_in(constant)


def _references(function: FunctionType) -> Iterator[Any]:
    """The closure's values, the globals that the code names, and the attributes it may take of modules."""
    names = list(names_in(function.__code__))
    values = [cell.cell_contents for cell in function.__closure__ or ()]
    values += [function.__globals__[name] for name in names if name in function.__globals__]
    opened = set()
    while values:
        value = values.pop()
        if not isinstance(value, ModuleType):
            yield value
        elif value not in opened and not from_library(value):
            opened.add(value)
            values += [vars(value)[name] for name in names if name in vars(value)]
