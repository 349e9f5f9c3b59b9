"""Running independent tasks on threads or on a Dask cluster, with progress and cancelling."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, NamedTuple

from joblib import effective_n_jobs
from numba.core import event
from threadpoolctl import threadpool_limits

from cabc_backend.errors import Cancelled, InputError
from cabc_backend.progress import Progress, Status, no_progress

_POLL_SECONDS = 0.2
_CONNECT_SECONDS = 10
_COMPILING = "Compiling the engine for this computer (only on first use)"


class Task(NamedTuple):
    """The call `function(data, *args)`. It brings its own seed, so it gives the same result wherever it runs."""

    function: Callable[..., Any]
    args: tuple[Any, ...]


_Execute = Callable[[Sequence[Task], Callable[[float], None]], list[Any]]  # runs tasks, reporting the share done


class _Current(threading.local):
    stop: threading.Event | None = None
    done: list[float] | None = None
    number = 0


_current = _Current()


def pause() -> None:
    """Tasks call this between short pieces of work; it raises if their run was cancelled."""
    if _current.stop is not None and _current.stop.is_set():
        raise Cancelled


def reach(share: float) -> None:
    """A long task calls this to say what share of its work is done."""
    if _current.done is not None:
        _current.done[_current.number] = share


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
        before = self._fraction

        def report(done: float) -> None:
            self._fraction = max(self._fraction, min(1.0, before + share * done))
            elapsed = time.monotonic() - self._started
            left = elapsed / self._fraction - elapsed if self._fraction and elapsed > 1 else None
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
        with _cluster(data, scheduler) as execute:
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
    stop, done = threading.Event(), [0.0] * len(tasks)

    def perform(number: int) -> Any:
        _current.stop, _current.done, _current.number = stop, done, number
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
        stop.set()
        # Compiling cannot be interrupted. Its thread stops by itself afterwards, at its first pause.
        pool.shutdown(wait=not _compilations.running, cancel_futures=True)


@contextmanager
def _cluster(data: Any, address: str) -> Iterator[_Execute]:
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError("Running on a cluster needs Dask; install this package's 'dask' extra.") from error
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}; check the address and that 'dask scheduler' runs there."
        ) from error

    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_SECONDS)
        except TimeoutError as error:
            raise InputError(f"The Dask scheduler at {address} has no worker; run 'dask worker {address}'.") from error
        # As a task's result, unlike scattered data, it can be restored after the loss of any worker.
        shared = client.submit(_Parcel(data), pure=False)

        def execute(tasks: Sequence[Task], report: Callable[[float], None]) -> list[Any]:
            futures = [client.submit(_on_worker, shared, _Parcel(task), pure=False) for task in tasks]
            while (n_done := sum(future.done() for future in futures)) < len(futures):
                for future in futures:
                    if future.status == "error":
                        future.result()
                report(n_done / len(futures))
                time.sleep(_POLL_SECONDS / 4)
            return client.gather(futures)

        yield execute


class _Parcel:
    """Hides a tuple from Dask, which would search it for tasks and keys. Calling it gives the content."""

    def __init__(self, content: Any) -> None:
        self.content = content

    def __call__(self) -> Any:
        return self.content


def _on_worker(data: Any, parcel: _Parcel) -> Any:
    task = parcel()
    return task.function(data, *task.args)
