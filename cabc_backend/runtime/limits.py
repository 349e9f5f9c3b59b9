"""The largest inputs that are accepted. Every check needs only a shape, so a refusal is quick."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

import psutil

from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.methods import MOST_FEATURES

MOST_COLUMNS = MOST_FEATURES + 1000  # room for ids, labels and notes beside the features
MOST_SAMPLES = 1_000_000
MOST_CELLS = 2_000_000_000
MOST_CLASSES = 100
MOST_ITEMS = 200_000_000

MATRIX_BYTES, THREAD_BYTES = 4, 6  # per cell: the float32 matrix, and each worker thread's ranks and copies

_CGROUPS, _OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def check_table(n_rows: int, n_columns: int) -> None:
    """Refuse a table of samples in rows that is past a limit or cannot be analysed in the free memory."""
    if n_columns > MOST_COLUMNS:
        raise InputError(
            f"The table has {n_columns:,} columns and the limit is {MOST_FEATURES:,} features; "
            "remove some first, such as those that vary least."
        )
    if n_rows > MOST_SAMPLES:
        raise InputError(
            f"The table has {n_rows:,} rows and the limit is {MOST_SAMPLES:,} samples; "
            "use a sample of the rows, or transpose the table if its rows are features."
        )
    shape = f"{n_rows:,} rows and {n_columns:,} columns"
    if n_rows * n_columns > MOST_CELLS:
        raise InputError(f"The table has {shape} and the limit is {MOST_CELLS:,} cells; use fewer of either.")
    check_memory(n_rows * n_columns * (MATRIX_BYTES + THREAD_BYTES), f"A table of {shape}")


def check_items(n: int) -> None:
    """Refuse more items than ABC analysis accepts."""
    if n > MOST_ITEMS:
        raise InputError(f"There are {n:,} items and the limit is {MOST_ITEMS:,}; sum them by item or use fewer.")


def check_memory(n_bytes: float, what: str) -> None:
    """Refuse a job that needs more memory than is free. `what` begins the message: "A table of ..."."""
    free = free_memory()
    if n_bytes > free:
        raise InputError(
            f"{what[:1].upper()}{what[1:]} needs about {n_bytes / 1e9:,.1f} GB of memory and "
            f"{free / 1e9:,.1f} GB are free; make the job smaller or use a machine with more memory."
        )


def affordable_threads(n_threads: int, n_cells: int) -> int:
    """As many of `n_threads` as can work on `n_cells` in half the free memory, and at least one."""
    return max(1, min(n_threads, free_memory() // (2 * THREAD_BYTES * n_cells)))


def free_memory() -> int:
    """The bytes that this process can still take, within the limits of its container, service or batch job."""
    return max(0, min([psutil.virtual_memory().available, *_free_in_cgroups()]))


def _free_in_cgroups() -> Iterator[int]:
    """What is left of each memory limit on this process's control group and on the groups above it."""
    try:
        memberships = _OWN_CGROUPS.read_text(errors="surrogateescape").splitlines()
    except OSError:  # not Linux
        return
    for membership in memberships:
        _, controllers, path = membership.split(":", 2)
        if not controllers:  # cgroup v2
            root, limit, usage, prefix = _CGROUPS, "memory.max", "memory.current", ""
        elif "memory" in controllers.split(","):
            root, limit, usage, prefix = _CGROUPS / "memory", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_"
        else:
            continue
        own = PurePosixPath(path.lstrip("/"))
        for folder in (root / group for group in (own, *own.parents)):
            try:
                unused = int((folder / limit).read_text()) - int((folder / usage).read_text())
                statistics = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
            except (OSError, ValueError):  # the limit is "max", or a container shows only its own group, as the root
                continue
            # Cached files count as used, but give way.
            yield unused + sum(int(statistics.get(prefix + kind, 0)) for kind in ("active_file", "inactive_file"))
