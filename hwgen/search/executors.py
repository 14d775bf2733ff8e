"""Many independent jobs, on local cores or on a Dask cluster."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from importlib.metadata import version
from typing import Any

from hwgen.core.errors import InputError, ToolError
from hwgen.search.processes import ForkedPool

CONNECT_SECONDS = 10


def run_jobs[T](
    work: Callable[[Any], T], jobs: Sequence[Any], processes: int, cluster: str | None
) -> Iterator[tuple[int, T]]:
    """Each job's number with its result, as they finish."""
    if cluster is not None:
        yield from _on_cluster(work, jobs, cluster)
    elif processes == 1 or len(jobs) < 2:
        yield from enumerate(map(work, jobs))
    else:
        with ForkedPool(lambda k: work(jobs[k]), min(processes, len(jobs))) as pool:
            yield from pool.as_finished((k,) for k in range(len(jobs)))


def _checked[T](work: Callable[[Any], T], job: Any, ours: str) -> T:
    if version("hwgen") != ours:
        raise ToolError(f"A worker has hwgen {version('hwgen')}, and not {ours}", "Install the same one everywhere.")
    return work(job)


def _on_cluster[T](work: Callable[[Any], T], jobs: Sequence[Any], address: str) -> Iterator[tuple[int, T]]:
    """Dask gives a lost worker's jobs to another, and they come out the same there."""
    try:
        from distributed import Client, KilledWorker, as_completed
    except ImportError:
        raise ToolError("--cluster needs Dask", "Install hwgen with its extra `cluster`.") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)
    except OSError, ValueError:
        raise InputError(
            f"No Dask scheduler answers at {address}", "Give its address, as in tcp://HOST:8786."
        ) from None
    with client:
        numbers = {client.submit(_checked, work, job, version("hwgen"), pure=False): k for k, job in enumerate(jobs)}
        try:
            for future, result in as_completed(numbers, loop=client.loop, with_results=True):
                yield numbers[future], future.result() if isinstance(result, BaseException) else result
        except (KilledWorker, OSError, CancelledError, ImportError) as error:
            raise ToolError(f"The cluster failed: {error}", "Check its workers, and go on with --resume.") from None
