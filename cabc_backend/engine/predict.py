"""Sending rows down grown trees."""

from typing import NamedTuple

import numpy as np
from numba import float32, uint64

from cabc_backend.engine.compile import inlined, step
from cabc_backend.engine.lanes import LANES, load, spread, store, where
from cabc_backend.engine.workspace import Trees


class Forest(NamedTuple):
    """Grown trees and the matrix columns that their features stand for."""

    trees: Trees
    columns: np.ndarray
    n_trees: int
    n_splits: int
    n_shares: int


@inlined
def follow(forest: Forest, split: int, goes_right: bool) -> int:
    """The link on one side of a split."""
    return forest.trees.links[uint64(forest.n_trees + 2 * split + goes_right)]


@inlined
def goes_right(forest: Forest, values: np.ndarray, split: int, row: int) -> bool:
    column = forest.columns[forest.trees.feature[uint64(split)]]
    return values[column, uint64(row)] > forest.trees.threshold[uint64(split)]


@inlined
def leaf_of(forest: Forest, values: np.ndarray, link: int, row: int) -> int:
    """The row of `trees.shares` that a sample reaches from this link."""
    while link >= 0:
        link = follow(forest, link, goes_right(forest, values, link, row))
    return uint64(~link)


@step
def add_votes(forest: Forest, values: np.ndarray, rows: np.ndarray, votes: np.ndarray, room: np.ndarray) -> None:
    """Add each tree's class shares or predicted value for `rows` to `votes`, of shape (n_rows, n_classes).

    Small forests are evaluated at every split, 16 rows at a time, where `room` has the vectors for it.
    """
    needed = len(forest.columns) + forest.n_shares + forest.n_splits + 1
    n_passes = max(1, votes.shape[1] - 1)
    if needed <= len(room) and len(forest.columns) <= forest.n_splits <= 600 * forest.n_trees // n_passes:
        _add_votes_in_lanes(forest, values, rows, votes, room)
        return
    for tree in range(forest.n_trees):
        for place in range(len(rows)):
            leaf = leaf_of(forest, values, forest.trees.links[tree], rows[place])
            for label in range(votes.shape[1]):
                votes[place, label] += forest.trees.shares[leaf, label]


@inlined
def _add_votes_in_lanes(
    forest: Forest, values: np.ndarray, rows: np.ndarray, votes: np.ndarray, room: np.ndarray
) -> None:
    # `room` holds the rows' values by feature, then the vote of each link: leaves below `zero`, splits above.
    trees, n_columns = forest.trees, len(forest.columns)
    zero = n_columns + forest.n_shares
    result = zero + forest.n_splits
    has_rest = votes.shape[1] > 1  # the first class gets what the others leave
    for first in range(0, len(rows), LANES):
        width = min(LANES, len(rows) - first)
        for feature in range(n_columns):
            for lane in range(width):
                room[feature, lane] = values[forest.columns[feature], rows[uint64(first + lane)]]
        if has_rest:
            for lane in range(width):
                votes[first + lane, 0] += forest.n_trees
        for label in range(1 if has_rest else 0, votes.shape[1]):
            for leaf in range(forest.n_shares):
                store(room, zero + ~leaf, spread(trees.shares[leaf, label]))
            for split in range(forest.n_splits - 1, -1, -1):
                right = load(room, trees.feature[uint64(split)]) > spread(trees.threshold[uint64(split)])
                low, high = (
                    load(room, zero + follow(forest, split, False)),
                    load(room, zero + follow(forest, split, True)),
                )
                store(room, zero + split, where(right, high, low))
            total = spread(float32(0))
            for tree in range(forest.n_trees):
                total = total + load(room, zero + trees.links[tree])
            store(room, result, total)
            for lane in range(width):
                votes[first + lane, label] += room[result, lane]
                if has_rest:
                    votes[first + lane, 0] -= room[result, lane]
