"""What the reproductions share: their options, their tables, and runs that survive an interruption."""

import hashlib
import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from hwgen.core.files import write_atomically
from hwgen.core.progress import Progress
from hwgen.search.executors import run_jobs

Cell = str | int | float | None


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]
    note: str = ""


@dataclass(frozen=True)
class Options:
    full: bool
    repeats: int | None
    evaluations: int | None
    """A limit on each search, below the paper's."""
    seed: int
    folder: Path
    jobs: int
    cluster: str | None
    resume: bool
    progress: Progress


class Study(ABC):
    parts: tuple[str, ...]
    extras: ClassVar[dict[str, tuple[str, ...]]]
    """The files that a part gives besides PART.csv."""

    def __init__(self, options: Options) -> None:
        self.options = options
        self.plots: dict[str, bytes] = {}
        """The PNG files so far, by name."""

    @abstractmethod
    def estimate(self, parts: Sequence[str]) -> float:
        """Seconds on one core."""

    @abstractmethod
    def run(self, part: str) -> list[Table]: ...

    def gather(self, title: str, work: Callable[[Any], Any], jobs: Sequence[Any]) -> list[Any]:
        """Each result must be JSON. It is kept under the job's `repr`, where `--resume` finds it."""
        options, results = self.options, dict[int, Any]()
        files = [
            options.folder / "runs" / f"{hashlib.sha256(repr(job).encode()).hexdigest()[:16]}.json" for job in jobs
        ]
        for k, file in enumerate(files if options.resume else ()):
            with suppress(OSError, ValueError):
                results[k] = json.loads(file.read_bytes())
        waiting = [k for k in range(len(jobs)) if k not in results]
        with options.progress.stage(title, len(jobs)) as stage:
            for number, result in run_jobs(work, [jobs[k] for k in waiting], options.jobs, options.cluster):
                write_atomically(files[waiting[number]], (text := json.dumps(result)).encode())
                results[waiting[number]] = json.loads(text)
                stage.update(len(results))
        return [results[k] for k in range(len(jobs))]
