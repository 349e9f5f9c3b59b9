"""The labelled matrix that forests grow on, with each feature's values reduced to a few ordered slots."""

from typing import NamedTuple

import numpy as np

from cabc_backend.forest.compile import kernel
from cabc_backend.forest.jobs import Pause

MOST_SLOTS = 1024
_BLOCK_CELLS = 1 << 18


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
    block = max(1, _BLOCK_CELLS // len(y))
    for start in range(0, len(values), block):
        pause(0.0)
        part = slice(start, start + block)
        _assign_slots(values[part], np.argsort(values[part], axis=1), y, slots[part], n_slots[part])
    return Matrix(values, slots, n_slots, y, int(n_classes))


@kernel
def _assign_slots(values: np.ndarray, order: np.ndarray, y: np.ndarray, slots: np.ndarray, n_slots: np.ndarray) -> None:
    n_features, n_rows = values.shape
    for feature in range(n_features):
        for by_quantile in range(2):
            slot, start, previous = -1, 0, -1
            while start < n_rows:
                # One distinct value at a time; its label is -1 if its rows differ in class.
                value, label, stop = (
                    values[feature, order[feature, start]],
                    y[order[feature, start]],
                    start + 1,
                )
                while stop < n_rows and values[feature, order[feature, stop]] == value:
                    label = label if y[order[feature, stop]] == label else -1
                    stop += 1
                if by_quantile:
                    label = (start + stop - 1) * MOST_SLOTS // (2 * n_rows)
                slot += (label < 0) | (label != previous)
                for place in range(start, stop):
                    slots[feature, order[feature, place]] = slot
                start, previous = stop, label
            if slot < MOST_SLOTS:
                break
        n_slots[feature] = slot + 1
