"""Running tasks on a Dask cluster."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import cabc_backend
from cabc_backend.runtime.errors import InputError

_PATIENCE_SECONDS = 10
_POLL_SECONDS = 0.05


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

    def await_worker() -> None:
        try:
            client.wait_for_workers(1, timeout=_PATIENCE_SECONDS)
        except TimeoutError as error:
            raise InputError(f"The Dask scheduler at {address} has no worker; run 'dask worker {address}'.") from error

    sent: dict[int, tuple[Any, Any]] = {}  # by id; holding the data keeps its id from being used again

    def execute(
        function: Callable[..., Any], data: Any, tasks: Sequence[tuple[Any, ...]], report: Callable[[float], None]
    ) -> list[Any]:
        if id(data) not in sent:
            # As a task's result, unlike scattered data, it can be restored after the loss of any worker.
            sent[id(data)] = data, client.submit(_Parcel(data), pure=False)
        futures = [client.submit(_perform, sent[id(data)][1], _Parcel((function, task)), pure=False) for task in tasks]
        while (n_done := sum(future.done() for future in futures)) < len(futures):
            for future in futures:
                if future.status in ("error", "cancelled"):
                    future.result()
            report(n_done / len(futures))
            await_worker()
            time.sleep(_POLL_SECONDS)
        return client.gather(futures)

    with client:
        try:
            await_worker()
            _check_versions(client)
            yield execute
        except KilledWorker as error:
            raise InputError(f"The Dask workers at {address} keep dying; give them more memory.") from error
        except Exception as error:
            if client.status == "running" and not isinstance(error, OSError):
                raise
            raise InputError(f"The connection to the Dask scheduler at {address} was lost; run again.") from error


def _check_versions(client: Any) -> None:
    def version() -> str:  # a local function travels by value, so it also runs where this package is missing
        try:
            return __import__("cabc_backend").__version__
        except ImportError:
            return "none"

    for worker, found in client.run(version).items():
        if found != cabc_backend.__version__:
            raise InputError(
                f"The Dask worker {worker} needs version {cabc_backend.__version__} of this package and has {found}; "
                "install it there."
            )


class _Parcel:
    """Hides a tuple from Dask, which would search it for tasks and keys. Calling it gives the content."""

    def __init__(self, content: Any) -> None:
        self.content = content

    def __call__(self) -> Any:
        return self.content


def _perform(data: Any, parcel: _Parcel) -> Any:
    function, task = parcel()
    return function(data, *task)
