"""Local processes that share whatever their parent had when they began, compiled code included."""

import multiprocessing
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from typing import Any, Self

from hwgen.core.errors import InputError, require_range

MAX_JOBS = 1024
_work: list[Callable[..., Any]] = []


def check_jobs(jobs: int | None) -> int:
    """By default, one for each core that this process may use."""
    if jobs is None:
        return os.process_cpu_count() or 1
    require_range("jobs", jobs, 1, MAX_JOBS)
    return jobs


def _begin(work: Callable[..., Any]) -> None:
    def end_with_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_DFL)
    sys.stdout = sys.stderr = open(2, "w", closefd=False)  # noqa: SIM115  Another thread may have held their locks.
    threading.Thread(target=end_with_parent, daemon=True).start()
    _work[:] = [work]


def _call(arguments: tuple[Any, ...]) -> Any:
    return _work[0](*arguments)


class ForkedPool[T]:
    """Only arguments and results are pickled, so `work` can be any closure."""

    def __init__(self, work: Callable[..., T], jobs: int) -> None:
        self.jobs, before = jobs, set(multiprocessing.active_children())
        self._executor = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), _begin, (work,))
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            self._executor.submit(int).result()
        self._processes = set(multiprocessing.active_children()) - before

    def as_finished(self, calls: Iterable[tuple[Any, ...]]) -> Iterator[tuple[int, T]]:
        try:
            numbers = {self._executor.submit(_call, arguments): k for k, arguments in enumerate(calls)}
            for future in as_completed(numbers):
                yield numbers[future], future.result()
        except BrokenProcessPool:
            raise InputError("A process of the search died", "Check the task's code, and the free memory.") from None

    def map(self, calls: Iterable[tuple[Any, ...]]) -> list[T]:
        return [result for _, result in sorted(self.as_finished(calls), key=lambda pair: pair[0])]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for process in self._processes:
            process.terminate()
        self._executor.shutdown(cancel_futures=True)
