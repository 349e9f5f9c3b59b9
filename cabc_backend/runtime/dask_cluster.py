"""Running tasks on a Dask cluster."""

import asyncio
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress
from typing import Any

import numpy as np

import cabc_backend
from cabc_backend.runtime.errors import InputError

_PATIENCE_SECONDS = 10
_POLL_SECONDS = 0.05
_CLOSING_SECONDS = 1
_BYTES_PER_SECOND = 5e7  # a scheduler may be silent while it passes the data on, at no less than this rate


# Takes the arguments of `parallel.spread`, and a function to call with the share of the tasks that is done.
Execute = Callable[[Callable[..., Any], Any, Sequence[tuple[Any, ...]], Callable[[float], None]], list[Any]]


@contextmanager
def connected(address: str) -> Iterator[Execute]:
    """Connect to a cluster, and give a function that runs tasks there."""
    try:
        from distributed import Client, KilledWorker
    except ImportError as error:
        raise InputError("Running on a cluster needs Dask; install this package's 'dask' extra.") from error
    try:
        client = Client(address, timeout=_PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address}; check the address and that 'dask scheduler' runs there."
        ) from error

    cluster = _Cluster(client, address)
    try:
        cluster.check_versions()
        yield cluster.execute
    except InputError:
        raise
    except KilledWorker as error:
        raise InputError(f"The Dask workers at {address} keep dying; give them more memory.") from error
    except Exception as error:
        if client.status == "running" and not isinstance(error, OSError):
            raise
        raise InputError(f"The connection to the Dask scheduler at {address} was lost; run again.") from error
    finally:
        with suppress(TimeoutError):
            client.close(timeout=_CLOSING_SECONDS)


class _Cluster:
    """A client that never waits blindly: Dask's own calls would wait for ever on a scheduler that has frozen."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._sent: dict[int, tuple[Any, Any, int]] = {}  # by id; holding the data keeps its id from being used again
        self._stalled_since: float | None = None
        self._ask_for_status()

    def check_versions(self) -> None:
        """Wait for a worker, and refuse a cluster on which this package is missing or of another version."""

        def version() -> str:  # a local function travels by value, so it also runs where this package is missing
            try:
                return __import__("cabc_backend").__version__
            except ImportError:
                return "none"

        found = {f"scheduler at {self._address}": self._call(self._client.run_on_scheduler, version)}
        self._call(self._client.wait_for_workers, 1)
        answers, deadline = self._begin(self._client.run, version), time.monotonic() + _PATIENCE_SECONDS
        while not answers.done():
            self._watch()
            if self._asked > deadline:  # the scheduler has answered all along
                raise InputError(f"A Dask worker of the scheduler at {self._address} does not answer; restart it.")
        found |= {f"worker {worker}": answer for worker, answer in answers.result().items()}
        for process, theirs in found.items():
            if theirs != cabc_backend.__version__:
                raise InputError(
                    f"The Dask {process} needs version {cabc_backend.__version__} of this package and has {theirs}; "
                    "install it there."
                )

    def execute(
        self,
        function: Callable[..., Any],
        data: Any,
        tasks: Sequence[tuple[Any, ...]],
        report: Callable[[float], None],
    ) -> list[Any]:
        if id(data) not in self._sent:
            # As a task's result, unlike scattered data, it can be restored after the loss of any worker.
            parcel = _Parcel(data)
            self._sent[id(data)] = data, self._client.submit(parcel, pure=False), parcel.n_bytes()
        remote = self._sent[id(data)][1]
        futures = [self._client.submit(_perform, remote, _Parcel((function, task)), pure=False) for task in tasks]
        n_seen = -1
        while (n_done := sum(future.done() for future in futures)) < len(futures):
            if failed := [future for future in futures if future.status in ("error", "cancelled")]:
                self._call(self._client.gather, failed)
            if n_done != n_seen:
                n_seen, self._stalled_since = n_done, None
            report(n_done / len(futures))
            self._watch()
        return self._call(self._client.gather, futures)

    def _begin(self, method: Callable[..., Any], *args: Any) -> Future[Any]:
        """Call one of the client's methods on its event loop, where they do not block."""

        async def call() -> Any:
            return await method(*args)

        return asyncio.run_coroutine_threadsafe(call(), self._client.loop.asyncio_loop)

    def _call(self, method: Callable[..., Any], *args: Any) -> Any:
        answer = self._begin(method, *args)
        while not wait([answer], _POLL_SECONDS).done:
            self._watch()
        return answer.result()

    def _ask_for_status(self) -> None:
        self._asked, self._status = time.monotonic(), self._begin(lambda: self._client.scheduler.identity())

    def _watch(self) -> None:
        """Wait a moment, and raise if the cluster has been unable to work for too long."""
        time.sleep(_POLL_SECONDS)
        if self._status.done():
            self._check_workers(list(self._status.result()["workers"].values()))
            self._ask_for_status()
            return
        on_the_way = sum(n_bytes for _, remote, n_bytes in self._sent.values() if not remote.done())
        if time.monotonic() - self._asked > _PATIENCE_SECONDS + on_the_way / _BYTES_PER_SECOND:
            raise InputError(f"The Dask scheduler at {self._address} has stopped answering; restart it and run again.")

    def _check_workers(self, workers: list[dict[str, Any]]) -> None:
        running = [worker for worker in workers if worker["status"] == "running"]
        any_paused = any(worker["status"] == "paused" for worker in workers)
        any_busy = any(worker["metrics"].get("task_counts", {}).get("executing") for worker in running)
        if any_busy or (running and not any_paused):  # a paused worker can hold tasks back from idle ones
            self._stalled_since = None
        elif self._stalled_since is None:
            self._stalled_since = time.monotonic()
        elif time.monotonic() - self._stalled_since > _PATIENCE_SECONDS:
            if any_paused:
                raise InputError(
                    f"A Dask worker at {self._address} has paused because its memory is nearly full; "
                    "start it with a higher --memory-limit or fewer --nthreads."
                )
            raise InputError(f"The Dask scheduler at {self._address} has no worker; run 'dask worker {self._address}'.")


class _Parcel:
    """Content that only a worker unpacks, by calling this. Its arrays are not copied.

    Dask would search a tuple for tasks and keys, and the scheduler would fall silent while it imports the libraries
    that the content needs.
    """

    def __init__(self, content: Any) -> None:
        import cloudpickle

        buffers: list[pickle.PickleBuffer] = []
        self._pickled = cloudpickle.dumps(content, protocol=5, buffer_callback=buffers.append)
        self._arrays = [np.frombuffer(buffer.raw(), np.uint8) for buffer in buffers]

    def n_bytes(self) -> int:
        return len(self._pickled) + sum(map(len, self._arrays))

    def __call__(self) -> Any:
        try:
            return pickle.loads(self._pickled, buffers=self._arrays)
        except ImportError as error:
            raise InputError(f"A Dask worker cannot import what it needs ({error}); install it there.") from error


def _perform(data: Any, parcel: _Parcel) -> Any:
    function, task = parcel()
    return function(data, *task)
