"""The ranks of many features at once, and maps from values to scores that stand for ranks."""

import numpy as np

from cabc_backend.engine.compile import kernel


def mid_ranks(values: np.ndarray) -> np.ndarray:
    """Each value's rank within its row of `values`, from 0 to 1, as float32. Equal values share their mean rank."""
    ranks, values = np.empty(values.shape, np.float32), np.require(values, np.float32, ["C", "W"])
    _assign_ranks(values, np.argsort(values, axis=1), ranks)
    return ranks


@kernel
def _assign_ranks(values: np.ndarray, order: np.ndarray, ranks: np.ndarray) -> None:
    n_features, n_rows = values.shape
    for feature in range(n_features):
        rising, start = order[feature], 0
        while start < n_rows:
            stop = start + 1
            while stop < n_rows and values[feature, rising[stop]] == values[feature, rising[start]]:
                stop += 1
            for place in range(start, stop):
                ranks[feature, rising[place]] = (start + stop) / (2 * n_rows)
            start = stop


def interpolate(values: np.ndarray, knots: np.ndarray, heights: np.ndarray) -> np.ndarray:
    """`numpy.interp` for each row of `values`, with that row of `knots` and `heights`. Equal knots have one height."""
    result = np.empty(values.shape)
    knots, heights = (np.require(array, np.float64, ["C", "W"]) for array in (knots, heights))
    _add_ramps(np.require(values, np.float32, ["C", "W"]), knots, heights, result)
    return result


@kernel
def _add_ramps(values: np.ndarray, knots: np.ndarray, heights: np.ndarray, result: np.ndarray) -> None:
    """As a sum of ramps, the map needs no search and no branch."""
    for feature in range(len(values)):
        result[feature] = heights[feature, 0]
        for knot in range(1, knots.shape[1]):
            low, high = knots[feature, knot - 1], knots[feature, knot]
            if high > low:
                slope = (heights[feature, knot] - heights[feature, knot - 1]) / (high - low)
                for row in range(values.shape[1]):
                    result[feature, row] += slope * (min(max(values[feature, row], low), high) - low)
