"""Rows that are copies of each other."""

from math import log

import numpy as np

from cabc_backend.tables.checks import LOG_FALSE_ALARM
from cabc_backend.tables.columns import blocks, by_first_appearance, is_new
from cabc_backend.tables.matrix import Tick
from cabc_backend.tables.names import counted

_FIRST_FEATURES = 8


def twin_rows(values: np.ndarray, tick: Tick) -> np.ndarray:
    """A code per row, shared by rows that are equal in every feature where chance cannot explain it."""
    n_rows = values.shape[1]
    digests = np.zeros(n_rows, np.uint64)
    rng = np.random.default_rng(0)
    # A mix of a few features nearly always tells all rows apart.
    mix = np.zeros(n_rows)
    for feature in values[:_FIRST_FEATURES]:
        mix = mix * np.pi + np.nan_to_num(feature)
    if len(np.unique(mix)) == n_rows:
        return np.arange(n_rows, dtype=np.int32)
    for part in blocks(*values.shape):
        tick()
        block = np.nan_to_num(values[part] + np.float32(0), nan=2)  # one spelling each of zero and of missing
        weights = rng.integers(2**63, size=(len(block), 1), dtype=np.uint64) | np.uint64(1)
        digests += (block.view(np.uint32) * weights).sum(axis=0, dtype=np.uint64)
        if len(np.unique(digests)) == n_rows:
            return np.arange(n_rows, dtype=np.int32)

    twins = by_first_appearance(digests)
    _, first, sizes = np.unique(twins, return_index=True, return_counts=True)
    # A few coarse features agree by chance. The chance that another row has a row's values is taken as the
    # product of their shares among the distinct rows. A majority value, such as a zero, is no evidence.
    log_chance = np.zeros(len(first))
    for part in blocks(*values.shape):
        tick()
        block = np.nan_to_num(values[part][:, first], nan=2)
        order = np.argsort(block, axis=1)
        runs = is_new(np.take_along_axis(block, order, axis=1)).cumsum() - 1
        shares = np.bincount(runs) / len(first)
        log_chance += np.bincount(order.ravel(), np.where(shares < 0.5, np.log(shares), 0)[runs])
        unlikely = log_chance + 2 * log(n_rows) < 2 * LOG_FALSE_ALARM  # squared: features are correlated
        if unlikely[sizes > 1].all():
            break
    return by_first_appearance(np.where(unlikely[twins], twins, n_rows + np.arange(n_rows)))


def twin_warning(twins: np.ndarray, subjects: np.ndarray, rows: np.ndarray, advice: str) -> list[str]:
    """Name the equal rows that belong to different subjects."""
    original = np.unique(twins, return_index=True)[1][twins]
    copies = np.flatnonzero(subjects != subjects[original])
    if not len(copies):
        return []
    pairs = ", ".join(f"{rows[original[i]] + 1} and {rows[i] + 1}" for i in copies[:3])
    if len(copies) > 3:
        pairs += ", ..."
    return [
        f"Found {counted(len(copies), 'duplicate row')}, equal to an earlier one in every feature "
        f"(rows {pairs}). {advice}"
    ]
