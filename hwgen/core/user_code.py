"""Importing what a user names as `FILE.py:NAME`. Only a command line or a caller can ask for this."""

import hashlib
import importlib
import inspect
import os
import re
import sys
import sysconfig
import traceback
from annotationlib import Format
from collections.abc import Callable, Iterator
from contextlib import contextmanager, redirect_stdout
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

from hwgen.core.errors import HwgenError, InputError
from hwgen.core.files import read_limited

MAX_BYTES = 16 << 20
_OURS = str(Path(__file__).parents[1])
_LIBRARIES = tuple(sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib"))
_neighbours: set[str] = set()
"""The names of the user's modules that files have imported."""
_folders: set[str] = set()
"""Those that were added to `sys.path`."""


def is_users(file: str) -> bool:
    """Whether it belongs to neither hwgen nor an installed library."""
    return not file.startswith("<") and not os.path.abspath(file).startswith((_OURS + os.sep, *_LIBRARIES))  # noqa: PTH100


def blame(error: BaseException) -> str:
    """The exception, after the innermost of the user's own lines."""
    frames = traceback.extract_tb(error.__traceback__)
    own = [f for f in frames if is_users(f.filename)]
    place = f"{own[-1].filename}, line {own[-1].lineno}: " if own else ""
    if isinstance(error, SyntaxError):
        return f"{error.filename}, line {error.lineno}: {error.msg}"
    return place + (error.cause if isinstance(error, HwgenError) else f"{type(error).__name__}: {error}")


def numba_fault(error: Exception) -> tuple[str | None, str]:
    """The user's line, and the reason. Numba nests each call's error in its caller's, so the first is the fault."""
    text = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    place = next((match for match in re.finditer(r'File "(.+?)", line (\d+)', text) if is_users(match[1])), None)
    own = text[: place.start() if place else None].rpartition("Failed in nopython mode pipeline")[2]
    lines = [line.strip() for line in own.splitlines() if line.strip() and not line.startswith(" (step:")]
    reason = " ".join(lines[:2]).partition(" There are ")[0].replace(">>> ", "")[:300].rstrip(".")
    return f"{place[1]}, line {place[2]}" if place else None, reason


def signature_of(function: Callable[..., Any]) -> inspect.Signature:
    """Its annotations are text, since they may name things that only a type checker imports."""
    return inspect.signature(function, annotation_format=Format.STRING)


def is_python(spec: str) -> bool:
    """Whether it has the form `FILE.py` or `FILE.py:NAME`."""
    return ".py:" in spec or spec.endswith(".py")


def split_spec(spec: str) -> tuple[str, str]:
    """The file and the name, which may be empty."""
    if ".py:" not in spec:
        return spec, ""
    file, _, name = spec.rpartition(":")
    return file, name


def spec_of(subject: Any) -> str:
    """What a verb was given, as a user would type it. A function becomes `FILE.py:NAME`."""
    if isinstance(subject, str | os.PathLike):
        return os.fspath(subject)
    if callable(subject) and isinstance(function := inspect.unwrap(subject), FunctionType):
        return f"{os.path.relpath(function.__code__.co_filename)}:{function.__name__}"
    return str(getattr(subject, "name", getattr(subject, "__name__", type(subject).__name__)))


@contextmanager
def _fresh_neighbours(folder: Path) -> Iterator[None]:
    """Imports in this block read the user's modules anew, and prefer this folder to those of earlier files."""
    while _neighbours:
        sys.modules.pop(_neighbours.pop(), None)
    if str(folder) not in sys.path:
        _folders.add(str(folder))
    # Libraries come first, so that a file of the user's cannot hide one.
    others = [entry for entry in sys.path if entry not in _folders]
    sys.path[:] = others + sorted(_folders, key=lambda entry: entry != str(folder))
    importlib.invalidate_caches()
    before, setting = set(sys.modules), sys.dont_write_bytecode
    sys.dont_write_bytecode = True  # Bytecode counts as current after an edit within the same second.
    try:
        yield
    finally:
        sys.dont_write_bytecode = setting
        for name in sys.modules.keys() - before:
            file = getattr(sys.modules[name], "__file__", None)
            if file and is_users(file) and Path(file).resolve().is_relative_to(folder):
                _neighbours.add(name)


def import_file(path: Path) -> ModuleType:
    """From its source as it is now, never from cached bytecode. Its neighbours can be imported by name."""
    source, location = read_limited(path, MAX_BYTES), path.resolve()
    if b"\0" in source:
        raise InputError(f"{path} is not Python source in UTF-8", "Save it as plain text, in UTF-8.")
    module = ModuleType(f"hwgen_user_{hashlib.sha256(bytes(location) + source).hexdigest()[:12]}")
    module.__file__ = str(location)
    sys.modules[module.__name__] = module
    try:
        # Standard output is for the command's own result.
        with _fresh_neighbours(location.parent), redirect_stdout(sys.stderr):
            exec(compile(source, location, "exec"), vars(module))
    except (Exception, SystemExit) as error:
        raise InputError(blame(error), error.remedy if isinstance(error, HwgenError) else "Correct it.") from None
    return module


def import_callable(spec: str, plain: bool = False) -> Callable[..., Any]:
    """Without `:NAME`, the only function that the file itself defines. A `plain` one is made by `def`."""
    file, name = split_spec(spec)
    if Path(file).suffix.lower() not in (".py", "") or ":" in Path(file).name:
        remedy = "Write what it computes as a function in a Python file, and name that as FILE.py:NAME."
        raise InputError(f"{file} is not a Python file", remedy)
    module = import_file(Path(file))

    def suits(value: Any) -> bool:
        if not callable(value) or isinstance(value, type):
            return False
        return not plain or isinstance(inspect.unwrap(value), FunctionType)

    members = vars(module)
    own = [
        key for key, value in members.items() if suits(value) and getattr(value, "__module__", "") == module.__name__
    ]
    if not name and len(own) == 1:
        name = own[0]
    if suits(members.get(name)):
        return members[name]  # type: ignore[no-any-return]
    if name.partition(".")[0] in members:
        remedy = "Write a function outside any class, with what the object remembers as arguments, and name that."
        raise InputError(f"{file}:{name} is a class, an object or a method, and not a plain function", remedy)
    cause = f"{file} has no function named {name}" if name else f"{file} has no single function"
    if not own:
        raise InputError(cause, "Define one there with def, outside any class.")
    raise InputError(cause, f"Name one of: {', '.join(f'{file}:{key}' for key in own)}.")


def import_named[T](spec: str, kind: type[T]) -> T:
    """Without `:NAME`, the file's only object of this kind."""
    file, name = split_spec(spec)
    found = {key: value for key, value in vars(import_file(Path(file))).items() if isinstance(value, kind)}
    if name in found or (not name and len(found) == 1):
        return found[name or next(iter(found))]
    remedy = f"Name one of: {', '.join(f'{file}:{key}' for key in found)}." if found else "Define one there."
    raise InputError(f"{file} has no {f'{kind.__name__} named {name}' if name else f'single {kind.__name__}'}", remedy)
