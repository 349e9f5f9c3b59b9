"""Filling in and scaling values, with what the training rows say."""

from dataclasses import replace

import numpy as np

from cabc_backend.engine.slots import MOST_SLOTS
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import Pair
from cabc_backend.runtime.parallel import pause

_BLOCK_CELLS = 1 << 17


def blocks(n_features: int, n_rows: int) -> list[slice]:
    """Ranges of features whose values fit the processor's cache."""
    size = max(1, _BLOCK_CELLS // max(1, n_rows))
    return [slice(start, start + size) for start in range(0, n_features, size)]


def take(samples: Samples, features: np.ndarray, train: np.ndarray, test: np.ndarray) -> Samples:
    """These features of the training rows and then the test rows, with training medians for missing values."""
    rows = np.concatenate([train, test])
    values = np.empty((len(features), len(rows)), np.float32)
    for block in blocks(len(features), len(samples.y)):
        pause()
        part = np.take(samples.values[features[block]], rows, axis=1, out=values[block], mode="clip")
        missing = np.isnan(part)
        if missing.any():
            ordered = np.sort(part[:, : len(train)], axis=1)
            n_known = len(train) - missing[:, : len(train)].sum(axis=1, keepdims=True)
            middle = np.take_along_axis(ordered, np.hstack([(n_known - 1) // 2, n_known // 2]), axis=1)
            np.copyto(part, np.nan_to_num(middle.mean(axis=1, keepdims=True)), where=missing)
    return Samples(
        values, replace(samples.outcome, y=samples.y[rows]), samples.subjects[rows], samples.is_text[features]
    )


def completed(samples: Samples, features: np.ndarray, pair: Pair) -> tuple[Samples, Pair]:
    """`take` for sorted features, and where the pair's rows are in its result.

    A whole table with no gaps is not copied, which matters when it is wide. A tall one always is, so that
    the engine finds its quantiles on these rows.
    """
    values, (train, test) = samples.values, pair
    if len(features) == len(values) and len(samples.y) <= MOST_SLOTS and not np.isnan(values.min()):
        return samples, pair
    return take(samples, features, train, test), (np.arange(len(train)), np.arange(len(test)) + len(train))


def unit_vectors(values: np.ndarray) -> np.ndarray:
    """Each feature centred and scaled to length one, so that dot products are correlations; constants are 0."""
    result = np.empty(values.shape, np.float32)
    for block in blocks(*values.shape):
        centred = values[block] - values[block].mean(axis=1, keepdims=True, dtype=np.float64)
        lengths = np.linalg.norm(centred, axis=1, keepdims=True)
        result[block] = centred / np.where(lengths > 0, lengths, 1)
    return result
