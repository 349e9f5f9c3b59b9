"""A tree's permutation importance, as the exact mean over all permutations.

A row whose value of one feature is swapped for a random other row's goes left at a split on that feature with the
share of rows that do. So its expected score is a sum over a few leaves, each weighted by the interval of the
feature's quantiles that leads there.

A block of rows goes down a tree together, as a list that each split partitions without a branch. When a row first
meets a feature, a copy with that feature swapped joins the list, and goes both ways at the feature's splits. An
entry of the list is one word. Its low half is its slot, `copy * block + place in the block`, where copy 0 is the
intact row. Its high half is the node that it entered at the last split on its swapped feature.
"""

from typing import NamedTuple

import numpy as np
from numba import int64, uint64

from cabc_backend.engine.compile import by_kind, inlined, keep_rolled, step
from cabc_backend.engine.predict import Forest, follow, goes_right
from cabc_backend.engine.slots import Matrix

_MOST_DONORS = 256  # of more test rows, evenly spaced ones lend their values, or time would grow with their square
_MOST_ROWS = 1024
_MOST_ENTRIES = 1 << 22


class Swaps(NamedTuple):
    """The memory for this. Nodes are places in `Trees.links`.

    Attributes
    ----------
    node, earlier : uint32 per split
        Its own node, and the node entered at the nearest split above it on the same feature. If there is none,
        its own left child stands in.
    intervals : of shape (n_nodes, 2)
        The quantiles of its parent's feature that lead to a node.
    entries : uint64
        The list being partitioned, in as many places as there are slots, and then the lists that wait.
    waiting : int64 of shape (n, 2)
        For each list that waits, the link that it is to follow and its start in `entries`.
    scores, features : per slot
        The expected score, and the swapped feature.
    n_copies : uint32 per row of a block, whose size is a power of two
    """

    node: np.ndarray
    earlier: np.ndarray
    intervals: np.ndarray
    entries: np.ndarray
    waiting: np.ndarray
    scores: np.ndarray
    features: np.ndarray
    n_copies: np.ndarray


def allocate_swaps(n_trees: int, bag_size: int, n_columns: int, n_tested: int) -> Swaps:
    """Room for `n_trees` trees on at most this many in-bag rows, columns and test rows."""
    n_copies = 1 + min(n_columns, bag_size)
    per_row = 2 * n_copies + min(bag_size, n_copies * _MOST_DONORS)  # a copy forks where the donors differ
    n_rows = min(n_tested, _MOST_ROWS, _MOST_ENTRIES // per_row)
    block = 1 << max(0, n_rows - 1).bit_length()
    return Swaps(
        node=np.empty(n_trees * bag_size, np.uint32),
        earlier=np.empty(n_trees * bag_size, np.uint32),
        intervals=np.empty((2 * n_trees * bag_size, 2)),
        entries=np.empty(block * per_row + 1, np.uint64),
        waiting=np.empty((bag_size, 2), np.int64),
        scores=np.empty(block * n_copies),
        features=np.empty(block * n_copies, np.uint32),
        n_copies=np.empty(block, np.uint32),
    )


@step
def add_tree_drops(
    forest: Forest, matrix: Matrix, rows: np.ndarray, weights: np.ndarray, importance: np.ndarray, swaps: Swaps
) -> None:
    """Add the fall in each tree's weighted score on `rows` when a feature is permuted among them.

    A row's score is the vote for its class or, in regression, minus its squared error.
    """
    _find_intervals(forest, matrix.values, rows[:: 1 + len(rows) // _MOST_DONORS], swaps)
    block = len(swaps.n_copies)
    for tree in range(forest.n_trees):
        for first in range(0, len(rows), block):
            _score_block(forest, matrix, tree, rows[first : first + block], swaps)
            for place in range(uint64(min(block, len(rows) - first))):
                weight, intact = weights[uint64(first) + place], swaps.scores[place]
                for copy in range(uint64(1), uint64(swaps.n_copies[place])):
                    keep_rolled()
                    slot = copy * uint64(block) + place
                    importance[swaps.features[slot]] += weight * (intact - swaps.scores[slot])


@inlined
def _find_intervals(forest: Forest, values: np.ndarray, donors: np.ndarray, swaps: Swaps) -> None:
    trees, n_trees, intervals = forest.trees, forest.n_trees, swaps.intervals
    for node in range(n_trees + 2 * forest.n_splits):
        if trees.links[node] >= 0:
            swaps.node[trees.links[node]] = node
    for tree in range(n_trees):
        intervals[tree, 0], intervals[tree, 1] = 0, 1
    for split in range(forest.n_splits):
        n_right = 0
        for donor in range(len(donors)):
            n_right += goes_right(forest, values, split, donors[donor])
        cut, left, above = 1 - n_right / len(donors), n_trees + 2 * split, int64(swaps.node[split])
        while above >= n_trees and trees.feature[uint64(above - n_trees) // uint64(2)] != trees.feature[split]:
            above = int64(swaps.node[uint64(above - n_trees) // uint64(2)])
        low, high = intervals[above, 0], intervals[above, 1]
        intervals[left, 0], intervals[left, 1] = low, min(high, cut)
        intervals[left + 1, 0], intervals[left + 1, 1] = max(low, cut), high
        swaps.earlier[split] = above if above >= n_trees else left


@inlined
def _score_block(forest: Forest, matrix: Matrix, tree: int, rows: np.ndarray, swaps: Swaps) -> None:
    """Fill in the scores, features and number of copies of each row."""
    entries, intervals, place_mask = swaps.entries, swaps.intervals, uint64(len(swaps.n_copies) - 1)
    for place in range(len(rows)):
        entries[place], swaps.scores[place], swaps.n_copies[place] = _entry(tree, place), 0, 1
    link, start, stop = int64(forest.trees.links[tree]), uint64(0), uint64(len(rows))
    n_waiting, top = 0, uint64(len(swaps.scores))
    while True:
        while link >= 0 and start < stop:
            if swaps.earlier[uint64(link)] == forest.n_trees + 2 * link:
                stop = _add_copies(forest, link, start, stop, swaps)
            swaps.waiting[n_waiting, 0], swaps.waiting[n_waiting, 1] = follow(forest, link, True), top
            stop, top = _partition(forest, matrix.values, rows, link, start, stop, top, swaps)
            link, start, n_waiting = int64(follow(forest, link, False)), uint64(0), n_waiting + 1
        for place in range(start, stop):
            keep_rolled()
            node, slot = _node_of(entries[place]), _slot_of(entries[place])
            score = _leaf_score(matrix.y[rows[slot & place_mask]], forest.trees.shares, uint64(~link))
            swaps.scores[slot] += (intervals[node, 1] - intervals[node, 0]) * score
        if n_waiting == 0:
            return
        n_waiting -= 1
        link, start, stop = swaps.waiting[n_waiting, 0], uint64(swaps.waiting[n_waiting, 1]), top
        top = start


@inlined
def _add_copies(forest: Forest, split: int, start: int, stop: int, swaps: Swaps) -> int:
    """Append a copy of each intact row, which all come first, with the split's feature swapped; return the new end."""
    entries, block, end = swaps.entries, uint64(len(swaps.n_copies)), stop
    for number in range(start, stop):
        place = _slot_of(entries[number])
        if place >= block:
            break
        slot = swaps.n_copies[place] * block + place
        swaps.n_copies[place] += 1
        swaps.scores[slot], swaps.features[slot] = 0, forest.trees.feature[uint64(split)]
        entries[end], end = _entry(swaps.earlier[uint64(split)], slot), end + uint64(1)
    return end


@inlined
def _partition(
    forest: Forest, values: np.ndarray, rows: np.ndarray, split: int, start: int, stop: int, top: int, swaps: Swaps
) -> tuple[int, int]:
    """Move the entries that go left to the front, and those that go right to `top`; return where each side ends."""
    entries, intervals, place_mask = swaps.entries, swaps.intervals, uint64(len(swaps.n_copies) - 1)
    column = values[forest.columns[forest.trees.feature[uint64(split)]]]
    threshold, earlier = forest.trees.threshold[uint64(split)], swaps.earlier[uint64(split)]
    left = uint64(forest.n_trees + 2 * split)
    right = left + uint64(1)
    some_go_left, some_go_right = intervals[left, 0] < intervals[left, 1], intervals[right, 0] < intervals[right, 1]
    front = uint64(0)
    for place in range(start, stop):
        keep_rolled()
        entry = entries[place]
        is_swapped, is_right = _node_of(entry) == earlier, column[rows[entry & place_mask]] > threshold
        entries[front] = _entry(left, _slot_of(entry)) if is_swapped else entry
        entries[top] = _entry(right, _slot_of(entry)) if is_swapped else entry
        front += uint64(some_go_left if is_swapped else not is_right)
        top += uint64(some_go_right if is_swapped else is_right)
    return front, top


@inlined
def _entry(node: int, slot: int) -> int:
    return uint64(node) << uint64(32) | uint64(slot)


@inlined
def _node_of(entry: int) -> int:
    return entry >> uint64(32)


@inlined
def _slot_of(entry: int) -> int:
    return entry & uint64(0xFFFFFFFF)


_leaf_score = by_kind(
    lambda truth, shares, leaf: shares[leaf, uint64(truth)],
    lambda truth, shares, leaf: -((np.float64(shares[leaf, 0]) - truth) ** 2),
)
