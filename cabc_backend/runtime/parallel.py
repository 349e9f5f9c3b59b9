"""Running a job on threads or on a Dask cluster, with progress and cancelling.

`supervise` runs a job. Anywhere inside it, `spread` runs independent tasks side by side, and tasks may spread
work in turn. Outside a job, as on a Dask worker, tasks run one after the other and nothing cancels them.
"""

import threading
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache, partial
from typing import Any, TypeVar

import numpy as np
from joblib import effective_n_jobs
from numba.core import event
from threadpoolctl import ThreadpoolController

from cabc_backend.runtime.dask_cluster import Execute, connected
from cabc_backend.runtime.errors import Cancelled
from cabc_backend.runtime.progress import Progress, Status, no_progress

T = TypeVar("T")

_POLL_SECONDS = 0.2
_START_SECONDS = 1.5
_COMPILING = "Compiling the engine for this computer (only on first use)"


@dataclass
class _Meter:
    """How far a task is. Its present step takes it from `start` to `end`, and may consist of `parts`."""

    start: float = 0.0
    end: float = 0.0
    share: float = 0.0
    parts: Sequence["_Meter"] = ()

    def read(self) -> float:
        parts = self.parts
        share = sum(part.read() for part in parts) / len(parts) if parts else self.share
        return self.start + share * (self.end - self.start)


@dataclass
class _Job:
    """What the threads of one job share."""

    pool: ThreadPoolExecutor | None = None
    cluster: Execute | None = None
    stage: str = "Selecting"
    stop: np.ndarray = field(default_factory=lambda: np.zeros(1, np.bool_))
    failure: BaseException | None = None


class _Current(threading.local):
    """The job and the task that this thread is working on."""

    def __init__(self) -> None:
        self.job, self.meter, self.in_pool = _Job(), _Meter(), False


_current = _Current()


def pause(share: float = 0.0) -> None:
    """Tasks call this between short pieces of work; it raises if their job was cancelled.

    `share` is how much of the step announced by `advance` is done.
    """
    if _current.job.stop[0]:
        raise Cancelled
    _current.meter.share = max(_current.meter.share, share)


def advance(end: float, stage: str | None = None) -> None:
    """Say that the task's last step is done, and that the next one, perhaps a new `stage`, takes it to `end`."""
    meter = _current.meter
    meter.parts, meter.share = (), 0.0
    meter.start, meter.end = meter.end, max(end, meter.end)
    if stage is not None:
        _current.job.stage = stage
    pause()


def stop_flag() -> np.ndarray:
    """An array whose one element turns true on cancelling, for compiled code that cannot pause."""
    return _current.job.stop


def thread_count(n_jobs: int | None) -> int:
    """The number of threads that the n_jobs setting stands for."""
    return effective_n_jobs(n_jobs or -1)


def spread(function: Callable[..., T], data: Any, tasks: Iterable[tuple[Any, ...]]) -> list[T]:
    """``function(data, *task)`` for each task, in order. A cluster gets the large `data` only once.

    Each task brings its own seed, so it gives the same result wherever it runs.
    """
    job, tasks = _current.job, list(tasks)
    if job.cluster is not None:
        return job.cluster(function, data, tasks, pause)
    _current.meter.parts = meters = [_Meter() for _ in tasks]
    calls = [partial(_perform, job, meter, function, data, *task) for meter, task in zip(meters, tasks, strict=True)]
    if job.pool is None:
        return [call() for call in calls]
    futures = [job.pool.submit(call) for call in calls]
    if not _current.in_pool:
        return [future.result() for future in futures]
    # A thread of the pool must not wait for a task that no thread has begun, so it takes such tasks back.
    taken_back = {number: calls[number]() for number, future in enumerate(futures) if future.cancel()}
    return [taken_back[number] if number in taken_back else future.result() for number, future in enumerate(futures)]


def step(end: float, stage: str | None, work: Callable[[], T]) -> T:
    """Do `work`, which has steps of its own, as one step of this task: the one that takes it to `end`."""
    advance(end, stage)
    _current.meter.parts = [meter := _Meter()]
    return _perform(_current.job, meter, work)


def _perform(job: _Job, meter: _Meter, function: Callable[..., T], *args: Any) -> T:
    outer = _current.job, _current.meter
    _current.job, _current.meter = job, meter
    try:
        pause()
        result = function(*args)
    except BaseException as error:
        job.failure = job.failure or error
        job.stop[0] = True
        raise
    finally:
        _current.job, _current.meter = outer
    meter.parts, meter.start, meter.end = (), 1.0, 1.0
    return result


@cache
def _native_pools() -> ThreadpoolController:
    """Looked up once, as that walks through every loaded library, which takes seconds under Wine."""
    import scipy.linalg  # noqa: F401  (it brings a BLAS of its own)

    return ThreadpoolController()


def _join_pool() -> None:
    _current.in_pool = True


def supervise(
    work: Callable[[], T], n_threads: int, progress: Progress = no_progress, scheduler: str | None = None
) -> T:
    """Do `work` on another thread, and report on it from this one. Its tasks run on `scheduler`, if given."""
    job, meter = _Job(), _Meter()
    with ExitStack() as stack:
        # BLAS's own threads would compete with ours, and make sums depend on their number.
        stack.enter_context(_native_pools().limit(limits=1, user_api="blas"))
        if scheduler:
            job.cluster = stack.enter_context(connected(scheduler))
        elif n_threads > 1:
            job.pool = ThreadPoolExecutor(n_threads, "cabc", _join_pool)
        leader = ThreadPoolExecutor(1, "cabc")
        try:
            future = leader.submit(_perform, job, meter, work)
            _watch(future, job, meter, progress)
            if job.failure is not None:  # the first one, since it cancelled the other tasks
                raise job.failure
            return future.result()
        finally:
            job.stop[0] = True
            # Compiling cannot be interrupted. Its thread stops by itself afterwards, at its first pause.
            for pool in filter(None, (leader, job.pool)):
                pool.shutdown(wait=not _compilations.running)


def _watch(future: Future[Any], job: _Job, meter: _Meter, progress: Progress) -> None:
    """Report until the job ends. Time spent compiling or starting up says nothing about the time left."""
    fraction, at_start, worked, polled = 0.0, 0.0, 0.0, time.monotonic()
    while job.failure is None:
        finished, now = future.done(), time.monotonic()
        fraction = max(fraction, min(1.0, meter.read()))
        if _compilations.running and not finished:
            status = Status(fraction, _COMPILING)
        else:
            worked += now - polled
            at_start = fraction if worked < _START_SECONDS else at_start
            status = Status(fraction, job.stage, _seconds_left(worked - _START_SECONDS, at_start, fraction))
        polled = now
        if progress(status):
            raise Cancelled
        if finished:
            return
        wait([future], _POLL_SECONDS, FIRST_EXCEPTION)


def _seconds_left(seconds: float, before: float, fraction: float) -> float | None:
    """At the pace of the last `seconds`, which took the job from `before` to `fraction`."""
    if seconds < _START_SECONDS or fraction <= before:
        return None
    return seconds * (1 - fraction) / (fraction - before)


class _Compilations(event.Listener):
    """Counts numba's running compilations. Loading from its cache is none."""

    running = 0

    def on_start(self, started: event.Event) -> None:
        self.running += 1

    def on_end(self, ended: event.Event) -> None:
        self.running -= 1


_compilations = _Compilations()
event.register("numba:compile", _compilations)
