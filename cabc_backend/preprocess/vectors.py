"""Features as vectors, a block at a time."""

import numpy as np

_BLOCK_CELLS = 1 << 17


def blocks(n_features: int, n_rows: int) -> list[slice]:
    """Ranges of features whose values fit the processor's cache."""
    size = max(1, _BLOCK_CELLS // max(1, n_rows))
    return [slice(start, start + size) for start in range(0, n_features, size)]


def unit_vectors(values: np.ndarray, shortest: float = 0.0) -> np.ndarray:
    """Each feature centred and scaled to length one, so that dot products are correlations; constants are 0.

    A feature shorter than `shortest` is stretched only as far as one of that length.
    """
    result = np.empty(values.shape, np.float32)
    for block in blocks(*values.shape):
        centred = values[block] - values[block].mean(axis=1, keepdims=True, dtype=np.float64)
        lengths = np.maximum(np.sqrt(np.einsum("ij,ij->i", centred, centred)), shortest)
        result[block] = centred / np.where(lengths > 0, lengths, 1)[:, None]
    return result


def medians_of_sorted(ordered: np.ndarray) -> np.ndarray:
    """The median of each sorted row without its NaN, which come last; NaN if it has nothing else."""
    n_known = (~np.isnan(ordered)).sum(axis=1, keepdims=True)
    return np.take_along_axis(ordered, np.hstack([(n_known - 1) // 2, n_known // 2]), axis=1).mean(axis=1)
