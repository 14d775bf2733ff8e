"""How long work tells its caller where it is."""

from collections.abc import Iterator
from contextlib import contextmanager


class Stage:
    """One running piece of work."""

    def update(self, done: float | None = None, note: str | None = None) -> None:
        """Report the amount done so far, a short status, or both."""


class Progress:
    """Reports nothing. The command line passes a subclass that draws bars."""

    @contextmanager
    def stage(self, title: str, total: float | None = None) -> Iterator[Stage]:
        yield Stage()


SILENT = Progress()
