"""The matrix and target that forests grow on, with each feature's values reduced to a few ordered slots."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numba import int64

from cabc_backend.engine.compile import inlined, keep_rolled, kernel
from cabc_backend.engine.jobs import Pause

MOST_SLOTS = 1024
MOST_REGRESSION_SLOTS = 64
_HALVINGS = 4  # of the slots' size toward either end of a feature's range
_BLOCK_CELLS = 1 << 16
_ROW_BITS = 29  # the low bits that are zero when a float32 is widened to float64
_ROW_MASK = (1 << _ROW_BITS) - 1


class Matrix(NamedTuple):
    """Values, their slots, and the target: classes, or numbers for regression.

    A tree only considers cuts between slots. Neighbouring values of one class share a slot, which changes no
    tree: the Gini criterion never prefers a cut inside such a run (Fayyad & Irani 1992), in any subset of the
    rows. So the labels of rows that a forest is not trained on have no influence on it. A feature with more
    than MOST_SLOTS runs is cut at that many quantiles instead. In regression, slots are always quantiles.

    Attributes
    ----------
    values : float32 of shape (n_features, n_rows)
    slots : uint16 of shape (n_features, n_rows)
    n_slots : uint16 of shape (n_features,)
    y : of shape (n_rows,)
        Class codes as int32, or (target - centre) / scale as float32.
    n_classes : int
        1 in regression.
    """

    values: np.ndarray
    slots: np.ndarray
    n_slots: np.ndarray
    y: np.ndarray
    n_classes: int
    centre: float = 0.0
    scale: float = 1.0

    @property
    def is_regression(self) -> bool:
        return self.y.dtype == np.float32


def build_matrix(values: np.ndarray, y: np.ndarray, n_classes: int, pause: Pause = lambda share: None) -> Matrix:
    """Prepare finite `values` of shape (n_features, n_rows) and class codes `y` for growing forests."""
    values = np.require(values, np.float32, ["C", "W"])
    y = np.require(y, np.int32, ["C", "W"])
    slots, n_slots = np.empty(values.shape, np.uint16), np.empty(len(values), np.uint16)
    for part, keys in _sorted_blocks(values, pause):
        _assign_slots(keys, y, slots[part], n_slots[part])
    return Matrix(values, slots, n_slots, y, int(n_classes))


def build_regression_matrix(
    values: np.ndarray, target: np.ndarray, pause: Pause = lambda share: None, train: np.ndarray | None = None
) -> Matrix:
    """Prepare finite `values` of shape (n_features, n_rows) and a finite `target` for growing regression forests.

    Only the rows `train`, by default all, decide the slots and the target's centre and scale.
    """
    values = np.require(values, np.float32, ["C", "W"])
    target = np.asarray(target, np.float64)
    is_train = np.zeros(len(target), np.uint8)
    is_train[slice(None) if train is None else train] = 1
    known = target[is_train == 1]
    # Around the median, float32 still tells the usual targets apart when a few are huge.
    centre = float(np.partition(known, len(known) // 2)[len(known) // 2])
    scale = float(np.std(known - centre)) or 1.0
    slots, n_slots = np.empty(values.shape, np.uint16), np.empty(len(values), np.uint16)
    for part, keys in _sorted_blocks(values, pause):
        _assign_quantile_slots(keys, is_train, len(known), slots[part], n_slots[part])
    return Matrix(values, slots, n_slots, ((target - centre) / scale).astype(np.float32), 1, centre, scale)


def _sorted_blocks(values: np.ndarray, pause: Pause) -> Iterator[tuple[slice, np.ndarray]]:
    """Blocks of features, and their sorted keys: int64 with a value in the high bits and its row in the low ones."""
    n_features, n_rows = values.shape
    block, rows = max(1, _BLOCK_CELLS // n_rows), np.arange(n_rows, dtype=np.int64)
    for start in range(0, n_features, block):
        pause(0.0)
        part = slice(start, start + block)
        # Sorting values that carry their row is twice as fast as argsort. Adding 0 turns -0 into 0.
        keys = np.add(values[part], 0.0, dtype=np.float64).view(np.int64)
        keys |= rows
        keys.view(np.float64).sort(axis=1)
        yield part, keys


@kernel
def _assign_slots(keys: np.ndarray, y: np.ndarray, slots: np.ndarray, n_slots: np.ndarray) -> None:
    n_features, n_rows = keys.shape
    for feature in range(n_features):
        key = keys[feature]
        for by_quantile in range(2):
            slot, start, previous = -1, 0, -1
            while start < n_rows:
                # One distinct value at a time; its label is -1 if its rows differ in class.
                value, label, stop = key[start] >> _ROW_BITS, y[key[start] & _ROW_MASK], start + 1
                while stop < n_rows and key[stop] >> _ROW_BITS == value:
                    label = label if y[key[stop] & _ROW_MASK] == label else -1
                    stop += 1
                if by_quantile:
                    label = (start + stop - 1) * MOST_SLOTS // (2 * n_rows)
                slot += (label < 0) | (label != previous)
                for place in range(start, stop):
                    keep_rolled()
                    slots[feature, key[place] & _ROW_MASK] = slot
                start, previous = stop, label
            if slot < MOST_SLOTS:
                break
        n_slots[feature] = slot + 1


@kernel
def _assign_quantile_slots(
    keys: np.ndarray, is_train: np.ndarray, n_train: int, slots: np.ndarray, n_slots: np.ndarray
) -> None:
    """Fill each slot with an equal share of the training rows that are left, keeping equal values together.

    So a large tie, such as the zeros of a sparse feature, takes one slot and leaves the others to the rest.
    Slots shrink toward both ends, where values lie far apart, and values get a slot each as soon as there are
    enough slots for that.
    """
    n_features, n_rows = keys.shape
    smallest = n_train / (MOST_REGRESSION_SLOTS << _HALVINGS)
    for feature in range(n_features):
        key, values_left, start = keys[feature], 0, 0
        while start < n_rows:
            start, count = _tie(key, start, is_train)
            values_left += count > 0
        slot, filled, rows_left, start = 0, 0, n_train, 0
        while start < n_rows:
            stop, count = _tie(key, start, is_train)
            slots_left = MOST_REGRESSION_SLOTS - slot
            size = filled + count / 2
            is_full = size * max(2, slots_left - _HALVINGS) > rows_left or size > max(smallest, n_train - rows_left)
            if count > 0 and filled > 0 and slots_left > 1 and (is_full or values_left < slots_left):
                slot, filled, rows_left = slot + 1, 0, rows_left - filled
            for place in range(start, stop):
                keep_rolled()
                slots[feature, key[place] & _ROW_MASK] = slot
            start, filled, values_left = stop, filled + count, values_left - (count > 0)
        n_slots[feature] = slot + 1


@inlined
def _tie(key: np.ndarray, start: int, is_train: np.ndarray) -> tuple[int, int]:
    """Where the value at `start` ends, and how many training rows have it."""
    stop, count = start + 1, int64(is_train[key[start] & _ROW_MASK])
    while stop < len(key) and key[stop] >> _ROW_BITS == key[start] >> _ROW_BITS:
        stop, count = stop + 1, count + is_train[key[stop] & _ROW_MASK]
    return stop, count
