"""Errors that a user can act on. Each names its cause and its remedy in one line."""

from collections.abc import Collection
from typing import ClassVar


class HwgenError(Exception):
    """Base of every error that the command line shows without a traceback."""

    exit_status: ClassVar[int] = 2

    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause, remedy)
        self.cause = cause
        self.remedy = remedy

    def __str__(self) -> str:
        return " ".join(f"{self.cause.rstrip('.')}. {self.remedy}".splitlines())


class InputError(HwgenError):
    """An argument or a file is wrong."""


class ToolError(HwgenError):
    """An outside program is missing or has failed."""


class RejectedError(HwgenError):
    """The request was sound and the answer is no: the design does not fit, or misses timing."""

    exit_status = 1


def require_range(name: str, value: float, low: float, high: float) -> None:
    """Refuse a setting outside `low..high`, NaN included."""
    if not low <= value <= high:
        raise InputError(f"{name} is {value}, which is out of range", f"Use a value from {low} to {high}.")


def require_choice(what: str, value: str, choices: Collection[str]) -> None:
    if value not in choices:
        raise InputError(f"There is no {what} {value!r}", f"Choose from: {', '.join(choices)}.")
