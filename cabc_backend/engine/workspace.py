"""The memory in which forests grow. It is allocated once for a batch and reused for each of its forests."""

from typing import NamedTuple

import numpy as np

from cabc_backend.engine.lanes import LANES
from cabc_backend.engine.slots import Matrix

TASKS = 48 * LANES  # (node, feature) pairs that are searched between two rounds of splitting
LANE_FEATURES = 1024  # forests on up to this many features can be evaluated on 16 rows at a time


class Trees(NamedTuple):
    """Trees as flat arrays, their splits numbered in one sequence in which parents precede children.

    Attributes
    ----------
    links : int32
        Where each node leads: to split s >= 0, or to the leaf `shares[~link]`. The roots come first; the
        children of split s are `links[n_trees + 2 * s]`, for values up to the threshold, and the next.
    feature, threshold, gain
        Per split: its feature as a place in the forest's columns, and the fall in weighted Gini impurity
        or twice that in squared error.
    tree : uint32
        Per split, the tree that it belongs to.
    shares : float32 of shape (n, n_classes)
        Class shares of leaves. The first n_classes rows serve all pure leaves. In regression there is one
        column, the leaf's mean of `Matrix.y`.
    """

    links: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    gain: np.ndarray
    tree: np.ndarray
    shares: np.ndarray


class Scratch(NamedTuple):
    """What growing needs beside the trees.

    Attributes
    ----------
    entries : uint64 of shape (3 * n_trees * n_rows,)
        In-bag rows, packed by `bootstrap.pack`. The first third holds the bootstraps and stays as it is, so that
        many forests can share them; nodes move between the other two as they split.
    bag_stops : uint32 of shape (n_trees,)
        Where each tree's bootstrap ends in `entries`; it starts where the previous one ends.
    queue : uint32 of shape (n, 6)
        The nodes that wait for a split; `search` names the columns.
    deck : uint32 of shape (n_columns,)
        The features in shuffled order.
    table, cells : int32 of shape (n_classes * n_slots, LANES), and the same memory in one dimension
        Weight per class and slot, for one (node, feature) pair in each lane. All zero between searches.
        In regression it is float32, and holds the weights and then the weighted sums of the target.
    lefts, squares : float32 of shape (n_slots, LANES)
    scores, cuts, drawn : of shape (n, LANES)
        Per (node, feature) pair: the best gain, the last slot left of that cut, and the feature.
    counts, marks : int32 per training row, and a bit for each in uint64
        How often a row was drawn, and whether it was. All zero between bootstraps.
    classes : int32 of shape (2, n_classes)
    """

    entries: np.ndarray
    bag_stops: np.ndarray
    queue: np.ndarray
    deck: np.ndarray
    table: np.ndarray
    cells: np.ndarray
    lefts: np.ndarray
    squares: np.ndarray
    scores: np.ndarray
    cuts: np.ndarray
    drawn: np.ndarray
    counts: np.ndarray
    marks: np.ndarray
    classes: np.ndarray


def vectors(count: int, dtype: type) -> np.ndarray:
    """An uninitialised array of shape (count, LANES) whose rows do not straddle cache lines."""
    spare: np.ndarray = np.empty((count + 1) * LANES, dtype)
    start = -spare.ctypes.data % 64 // spare.itemsize
    return spare[start : start + count * LANES].reshape(count, LANES)


def allocate(matrix: Matrix, n_trees: int, n_rows: int, bag_size: int, n_columns: int) -> tuple[Trees, Scratch]:
    """Room for `n_trees` trees on at most this many training rows, rows in a bootstrap, and columns."""
    n_classes, n_slots = matrix.n_classes, int(matrix.n_slots.max())
    most_splits = n_trees * bag_size  # a tree has fewer splits than rows
    most_leaves = most_splits if matrix.is_regression else most_splits // 2  # a mixed leaf takes two rows
    shares = np.empty((n_classes + most_leaves, n_classes), np.float32)
    shares[:n_classes] = np.eye(n_classes)
    trees = Trees(
        links=np.empty(2 * most_splits, np.int32),
        feature=np.empty(most_splits, np.uint32),
        threshold=np.empty(most_splits, np.float32),
        gain=np.empty(most_splits, np.float32),
        tree=np.empty(most_splits, np.uint32),
        shares=shares,
    )
    table = vectors((n_slots | 1) * max(2, n_classes), matrix.y.dtype.type)  # odd heights spread over the cache
    table[:] = 0
    task_rows = max(TASKS, n_columns) // LANES + 1
    scratch = Scratch(
        entries=np.empty(3 * most_splits, np.uint64),
        bag_stops=np.empty(n_trees, np.uint32),
        queue=np.empty((2 * most_splits + 1, 6), np.uint32),  # a node may queue twice
        deck=np.empty(n_columns, np.uint32),
        table=table,
        cells=table.reshape(-1),
        lefts=vectors(n_slots, np.float32),
        squares=vectors(n_slots, np.float32),
        scores=vectors(task_rows, np.float32),
        cuts=vectors(task_rows, np.int32),
        drawn=vectors(task_rows, np.uint32),
        counts=np.zeros(n_rows, np.int32),
        marks=np.zeros(n_rows // 64 + 1, np.uint64),
        classes=np.zeros((2, n_classes), np.int32),
    )
    return trees, scratch
