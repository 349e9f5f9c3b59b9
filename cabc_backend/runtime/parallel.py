"""Running independent tasks on threads or on a Dask cluster, with progress and cancelling."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
from joblib import effective_n_jobs
from numba.core import event
from threadpoolctl import threadpool_limits

from cabc_backend.runtime.dask_cluster import connected
from cabc_backend.runtime.errors import Cancelled
from cabc_backend.runtime.progress import Progress, Status, no_progress

_POLL_SECONDS = 0.2
_COMPILING = "Compiling the engine for this computer (only on first use)"


class Task(NamedTuple):
    """The call `function(data, *args)`. It brings its own seed, so it gives the same result wherever it runs."""

    function: Callable[..., Any]
    args: tuple[Any, ...]


_Execute = Callable[[Sequence[Task], Callable[[float], None]], list[Any]]  # runs tasks, reporting the share done


class _Current(threading.local):
    """The task that this thread is running. Outside a task, nothing cancels and nobody watches."""

    def __init__(self) -> None:
        self.stop = np.zeros(1, np.bool_)
        self.done, self.number, self.span = [0.0], 0, (0.0, 0.0)


_current = _Current()


def pause(share: float = 0.0) -> None:
    """Tasks call this between short pieces of work; it raises if their run was cancelled.

    `share` is how much of the work announced by `advance` is done.
    """
    if _current.stop[0]:
        raise Cancelled
    start, end = _current.span
    _current.done[_current.number] = max(_current.done[_current.number], start + share * (end - start))


def advance(end: float) -> None:
    """Say that the task's work announced so far is done, and that what follows takes it to the share `end`."""
    _current.span = (_current.span[1], end)
    pause()


def stop_flag() -> np.ndarray:
    """An array whose one element turns true on cancelling, for compiled code that cannot pause."""
    return _current.stop


def thread_count(n_jobs: int | None) -> int:
    """The number of threads that the n_jobs setting stands for."""
    return effective_n_jobs(n_jobs or -1)


class Runner:
    """Runs the tasks of one analysis. Get one from `running`."""

    def __init__(self, execute: _Execute, progress: Progress) -> None:
        self._execute, self._progress = execute, progress
        self._started, self._fraction, self._polled = time.monotonic(), 0.0, 0.0

    def run(self, tasks: Sequence[Task], stage: str, share: float) -> list[Any]:
        """The tasks' results in order. They make up `share` of the whole analysis."""
        before, began = self._fraction, time.monotonic()
        pace = (began - self._started) / before if before else np.inf

        def report(done: float) -> None:
            self._fraction = max(self._fraction, min(1.0, before + share * done))
            elapsed = time.monotonic() - self._started
            left = elapsed / self._fraction - elapsed if self._fraction and elapsed > 1 else None
            if left is not None and not done and time.monotonic() - began > 1 + 2 * share * pace:
                left = None  # this stage takes far longer than its share says
            status = Status(self._fraction, stage, left)
            if _compilations.running:
                self._started += time.monotonic() - max(self._polled, self._started)
                status = Status(self._fraction, _COMPILING)
            self._polled = time.monotonic()
            if self._progress(status):
                raise Cancelled

        report(0.0)
        results = self._execute(tasks, report) if tasks else []
        report(1.0)
        return results


@contextmanager
def running(
    data: Any, n_jobs: int | None, progress: Progress = no_progress, scheduler: str | None = None
) -> Iterator[Runner]:
    """A Runner whose tasks get `data`: on local threads, or on the Dask cluster at the address `scheduler`."""
    if scheduler:
        with connected(data, scheduler) as execute:
            yield Runner(execute, progress)
        return
    # BLAS's own threads would compete with ours, and make sums depend on their number.
    with threadpool_limits(1, user_api="blas"):
        yield Runner(lambda tasks, report: _on_threads(data, tasks, thread_count(n_jobs), report), progress)


class _Compilations(event.Listener):
    """Counts numba's running compilations. Loading from its cache is none."""

    running = 0

    def on_start(self, started: event.Event) -> None:
        self.running += 1

    def on_end(self, ended: event.Event) -> None:
        self.running -= 1


_compilations = _Compilations()
event.register("numba:compile", _compilations)


def _on_threads(data: Any, tasks: Sequence[Task], n_threads: int, report: Callable[[float], None]) -> list[Any]:
    stop, done = np.zeros(1, np.bool_), [0.0] * len(tasks)

    def perform(number: int) -> Any:
        _current.stop, _current.done, _current.number, _current.span = stop, done, number, (0.0, 0.0)
        result = tasks[number].function(data, *tasks[number].args)
        done[number] = 1.0
        return result

    pool = ThreadPoolExecutor(n_threads, thread_name_prefix="cabc")
    try:
        futures = [pool.submit(perform, number) for number in range(len(tasks))]
        waiting = set(futures)
        while waiting:
            finished, waiting = wait(waiting, _POLL_SECONDS, FIRST_EXCEPTION)
            for future in finished:
                future.result()
            report(sum(done) / len(done))
        return [future.result() for future in futures]
    finally:
        stop[0] = True
        # Compiling cannot be interrupted. Its thread stops by itself afterwards, at its first pause.
        pool.shutdown(wait=not _compilations.running, cancel_futures=True)
