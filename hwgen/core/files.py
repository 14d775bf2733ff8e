"""Reading and writing users' files without ever leaving one half-written."""

import hashlib
import os
import secrets
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hwgen.core.errors import InputError

PathLike = str | os.PathLike[str]
_FATAL = [number for number in signal.Signals if number.name in ("SIGTERM", "SIGHUP", "SIGQUIT")]


class DefaultPath(Path):
    """A path that hwgen chose, and not the user. Paths made from it are default paths too."""


BUILD = DefaultPath("build")


def as_path(path: PathLike) -> Path:
    """Unlike `Path(path)`, this leaves a default path what it is."""
    return path if isinstance(path, Path) else Path(path)


def read_limited(path: Path, limit: int) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(limit + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}", "Check the path.") from None
    if len(content) > limit:
        raise InputError(f"{path} is larger than the limit of {limit >> 20} MiB", "Check the path.")
    return content


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"Cannot write {path}: it is a folder or a device", "Give the path of a file.")
        path.parent.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        reason = "a part of the path is a file" if isinstance(error, FileExistsError) else error.strerror
        raise InputError(
            f"Cannot write {path}: {reason}", "Choose a folder that you can write to, with space left."
        ) from None


def require_writable(path: Path) -> None:
    """Fail now, not after minutes of work, if `path` cannot be written."""
    with _writing(path):
        tempfile.TemporaryFile(dir=path.parent).close()


def _draft_prefix(target: Path) -> str:
    return f".hwgen-{hashlib.sha256(os.fsencode(target.name)).hexdigest()[:8]}-"


def remove_drafts(path: Path) -> None:
    """Those that a power cut or SIGKILL left of earlier saves of `path`."""
    target = path.resolve()
    with _writing(path):
        for draft in target.parent.glob(f"{_draft_prefix(target)}*.tmp"):
            draft.unlink(missing_ok=True)


@contextmanager
def _removed_in_the_end(draft: Path) -> Iterator[None]:
    """Also when a signal ends the process, which skips `finally`. Only the main thread can catch one."""

    def end(number: int, _: object) -> None:
        draft.unlink(missing_ok=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    can_catch = threading.current_thread() is threading.main_thread()
    caught = [number for number in _FATAL if can_catch and signal.getsignal(number) == signal.SIG_DFL]
    for number in caught:
        signal.signal(number, end)
    try:
        yield
    finally:
        draft.unlink(missing_ok=True)
        for number in caught:
            signal.signal(number, signal.SIG_DFL)


def write_atomically(path: Path, content: bytes) -> None:
    """Whatever happens, `path` holds either its old content or all of the new."""
    with _writing(path):
        target = path.resolve()
        draft = target.with_name(f"{_draft_prefix(target)}{secrets.token_hex(6)}.tmp")
        with _removed_in_the_end(draft):
            with draft.open("xb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)


def append_line(path: Path, line: str) -> None:
    """In one write, so that the lines of commands that run at once do not mix."""
    with _writing(path), path.open("ab", buffering=0) as file:
        file.write(f"{line}\n".encode())


def unused_name(path: Path, label: str) -> Path:
    """`path` if nothing is there, and otherwise such as `NAME-label-1.json`."""
    candidate, number = path, 0
    while candidate.exists():
        number += 1
        candidate = path.with_stem(f"{path.stem}-{label}-{number}")
    return candidate
