"""The labelled matrix that forests grow on, with each feature's values reduced to a few ordered slots."""

from typing import NamedTuple

import numpy as np

from cabc_backend.engine.compile import keep_rolled, kernel
from cabc_backend.engine.jobs import Pause

MOST_SLOTS = 1024
_BLOCK_CELLS = 1 << 16
_ROW_BITS = 29  # the low bits that are zero when a float32 is widened to float64


class Matrix(NamedTuple):
    """Values, classes and slots.

    A tree only considers cuts between slots. Neighbouring values of one class share a slot, which changes no
    tree: the Gini criterion never prefers a cut inside such a run (Fayyad & Irani 1992), in any subset of the
    rows. So the labels of rows that a forest is not trained on have no influence on it. A feature with more
    than MOST_SLOTS runs is cut at that many quantiles instead.

    Attributes
    ----------
    values : float32 of shape (n_features, n_rows)
    slots : uint16 of shape (n_features, n_rows)
    n_slots : uint16 of shape (n_features,)
    y : int32 of shape (n_rows,)
    n_classes : int
    """

    values: np.ndarray
    slots: np.ndarray
    n_slots: np.ndarray
    y: np.ndarray
    n_classes: int


def build_matrix(values: np.ndarray, y: np.ndarray, n_classes: int, pause: Pause = lambda share: None) -> Matrix:
    """Prepare finite `values` of shape (n_features, n_rows) and class codes `y` for growing forests."""
    values = np.require(values, np.float32, ["C", "W"])
    y = np.require(y, np.int32, ["C", "W"])
    slots, n_slots = np.empty(values.shape, np.uint16), np.empty(len(values), np.uint16)
    block, rows = max(1, _BLOCK_CELLS // len(y)), np.arange(len(y), dtype=np.int64)
    for start in range(0, len(values), block):
        pause(0.0)
        part = slice(start, start + block)
        # Sorting values that carry their row is twice as fast as argsort. Adding 0 turns -0 into 0.
        keys = np.add(values[part], 0.0, dtype=np.float64).view(np.int64)
        keys |= rows
        keys.view(np.float64).sort(axis=1)
        _assign_slots(keys, y, slots[part], n_slots[part])
    return Matrix(values, slots, n_slots, y, int(n_classes))


@kernel
def _assign_slots(keys: np.ndarray, y: np.ndarray, slots: np.ndarray, n_slots: np.ndarray) -> None:
    (n_features, n_rows), row_mask = keys.shape, (1 << _ROW_BITS) - 1
    for feature in range(n_features):
        key = keys[feature]
        for by_quantile in range(2):
            slot, start, previous = -1, 0, -1
            while start < n_rows:
                # One distinct value at a time; its label is -1 if its rows differ in class.
                value, label, stop = key[start] >> _ROW_BITS, y[key[start] & row_mask], start + 1
                while stop < n_rows and key[stop] >> _ROW_BITS == value:
                    label = label if y[key[stop] & row_mask] == label else -1
                    stop += 1
                if by_quantile:
                    label = (start + stop - 1) * MOST_SLOTS // (2 * n_rows)
                slot += (label < 0) | (label != previous)
                for place in range(start, stop):
                    keep_rolled()
                    slots[feature, key[place] & row_mask] = slot
                start, previous = stop, label
            if slot < MOST_SLOTS:
                break
        n_slots[feature] = slot + 1
