"""Growing the trees of a forest side by side, so that there are always enough nodes to fill the lanes."""

import numpy as np
from numba import float32, int64, uint64

from cabc_backend.engine.bootstrap import class_of, draw, row_of, scramble, weight_of
from cabc_backend.engine.compile import by_kind, inlined, keep_rolled, step
from cabc_backend.engine.lanes import LANES
from cabc_backend.engine.search import DEPTH, FORCED, NODE, START, STOP, TREE, search
from cabc_backend.engine.slots import Matrix
from cabc_backend.engine.workspace import TASKS, Scratch, Trees


@step
def grow(
    matrix: Matrix,
    columns: np.ndarray,
    n_trees: int,
    tries: int,
    max_depth: int,
    min_split: int,
    seed: int,
    trees: Trees,
    scratch: Scratch,
) -> tuple[int, int]:
    """Grow a tree on each bootstrap in `scratch`; return the number of splits and of rows in `trees.shares`."""
    y, queue, entries, scores = matrix.y, scratch.queue, scratch.entries, scratch.scores
    for feature in range(len(columns)):
        scratch.deck[feature] = feature
    head, tail, n_splits, n_shares, start = 0, 0, 0, matrix.n_classes, uint64(0)
    for tree in range(n_trees):
        stop = uint64(scratch.bag_stops[tree])
        _enqueue(queue, tail, uint64(tree), start, stop, uint64(tree), uint64(0))
        tail, n_shares = _open(y, uint64(tree), start, stop, min_split, tail, n_shares, trees, entries)
        start = stop

    third = uint64(len(entries) // 3)
    while head < tail:
        last = min(tail, head + max(1, TASKS // tries))
        search(matrix, columns, head, last, tries, seed, scratch)
        for waiting in range(uint64(head), uint64(last)):
            first_task = (waiting - uint64(head)) * uint64(tries)
            best, gain = first_task, float32(-np.inf)
            for task in range(first_task, first_task + uint64(tries)):
                keep_rolled()
                score = scores[task // uint64(LANES), task % uint64(LANES)]
                best, gain = task if score > gain else best, max(gain, score)
            node, start, stop = (
                uint64(queue[waiting, NODE]),
                uint64(queue[waiting, START]),
                uint64(queue[waiting, STOP]),
            )
            tree, depth = uint64(queue[waiting, TREE]), uint64(queue[waiting, DEPTH])

            is_final = depth >= uint64(max_depth) or (gain <= 0 and _is_pure(y, entries, start, stop))
            if gain < 0 or is_final:
                # As in scikit-learn, a node whose drawn features are all constant draws on until one is not.
                feature = -1
                if not is_final:
                    feature = _varying_feature(matrix, columns, start, stop, scramble(~seed, waiting), scratch)
                if feature >= 0:
                    _enqueue(queue, tail, node, start, stop, tree, depth)
                    queue[tail, FORCED] = feature + 1
                    tail += 1
                else:
                    _fill_leaf(y, entries, start, stop, trees.shares, n_shares)
                    trees.links[node] = ~n_shares
                    n_shares += 1
                continue

            chosen = scratch.drawn[best // uint64(LANES), best % uint64(LANES)]
            cut = scratch.cuts[best // uint64(LANES), best % uint64(LANES)]
            target = start + third if start < third + third else start - third
            middle, threshold = _partition(matrix, columns[chosen], cut, entries, start, stop, target)
            split = uint64(n_splits)
            trees.links[node], trees.feature[split], trees.threshold[split] = n_splits, chosen, threshold
            trees.gain[split], trees.tree[split] = gain, tree
            child, deeper, end = uint64(n_trees + 2 * n_splits), depth + uint64(1), target + stop - start
            _enqueue(queue, tail, child, target, middle, tree, deeper)
            tail, n_shares = _open(y, child, target, middle, min_split, tail, n_shares, trees, entries)
            _enqueue(queue, tail, child + uint64(1), middle, end, tree, deeper)
            tail, n_shares = _open(y, child + uint64(1), middle, end, min_split, tail, n_shares, trees, entries)
            n_splits += 1
        head = last
    return n_splits, n_shares


@inlined
def _enqueue(queue: np.ndarray, tail: int, node: int, start: int, stop: int, tree: int, depth: int) -> None:
    """Write a node to the queue's tail. It only stays there if the tail then moves on."""
    place = uint64(tail)
    queue[place, NODE], queue[place, START], queue[place, STOP] = node, start, stop
    queue[place, TREE], queue[place, DEPTH], queue[place, FORCED] = tree, depth, 0


def _open_class_node(
    y: np.ndarray, node: int, start: int, stop: int, min_split: int, tail: int, n_shares: int, trees: Trees,
    entries: np.ndarray,
) -> tuple[int, int]:  # fmt: skip
    """Make the node at the queue's tail a leaf, or keep it there; return the new `tail` and `n_shares`.

    It is made a pure leaf in any case, which costs less than a branch that cannot be predicted. A node's entries
    are always in rising or falling order of class, so its ends tell whether it is pure.
    """
    label = class_of(entries[start])
    is_mixed = label != class_of(entries[stop - uint64(1)])
    trees.links[node] = ~int64(label)
    if min_split > 2 and is_mixed and stop - start < uint64(min_split):
        _fill_class_leaf(entries, start, stop, trees.shares, n_shares)
        trees.links[node] = ~n_shares
        return tail, n_shares + 1
    return tail + is_mixed, n_shares


def _open_regression_node(
    y: np.ndarray, node: int, start: int, stop: int, min_split: int, tail: int, n_shares: int, trees: Trees,
    entries: np.ndarray,
) -> tuple[int, int]:  # fmt: skip
    if stop - start >= uint64(min_split):
        return tail + 1, n_shares
    _fill_leaf(y, entries, start, stop, trees.shares, n_shares)
    trees.links[node] = ~n_shares
    return tail, n_shares + 1


def _has_one_target(y: np.ndarray, entries: np.ndarray, start: int, stop: int) -> bool:
    place = start
    while place < stop and y[row_of(entries[place])] == y[row_of(entries[start])]:
        place += uint64(1)
    return place == stop


_open = by_kind(_open_class_node, _open_regression_node)
_is_pure = by_kind(lambda y, entries, start, stop: False, _has_one_target)  # a pure class node never waits


@inlined
def _partition(
    matrix: Matrix, column: int, cut: int, entries: np.ndarray, start: int, stop: int, target: int
) -> tuple[int, float]:
    """Copy a node's entries to `target`, left ones first; return where they end, and the threshold."""
    left, right = target, target + stop - start - uint64(1)
    below, above = float32(-np.inf), float32(np.inf)
    for place in range(start, stop):
        keep_rolled()
        entry = entries[place]
        value, goes_left = matrix.values[column, row_of(entry)], matrix.slots[column, row_of(entry)] <= cut
        entries[left] = entries[right] = entry
        left, right = left + uint64(goes_left), right - uint64(1) + uint64(goes_left)
        below = max(below, value - _FAR[uint64(goes_left) ^ uint64(1)])
        above = min(above, value + _FAR[uint64(goes_left)])
    midpoint = below / float32(2) + above / float32(2)
    return left, midpoint if midpoint < above else below


_FAR = np.array([0, np.inf], np.float32)  # moves the other side's values out of the way without a branch


@step
def _varying_feature(matrix: Matrix, columns: np.ndarray, start: int, stop: int, seed: int, scratch: Scratch) -> int:
    """A random one of the features that are not constant in the node, or -1."""
    deck, entries = scratch.deck, scratch.entries
    for place in range(uint64(len(columns))):
        other = place + draw(seed, place, uint64(len(columns)) - place)
        deck[place], deck[other] = deck[other], deck[place]
        column = columns[deck[place]]
        first = matrix.slots[column, row_of(entries[start])]
        for entry in range(start, stop):
            if matrix.slots[column, row_of(entries[entry])] != first:
                return int64(deck[place])
    return -1


@step
def _fill_class_leaf(entries: np.ndarray, start: int, stop: int, shares: np.ndarray, leaf: int) -> None:
    total = 0.0
    for label in range(shares.shape[1]):
        shares[leaf, label] = 0
    for place in range(start, stop):
        keep_rolled()
        shares[leaf, class_of(entries[place])] += weight_of(entries[place])
        total += weight_of(entries[place])
    for label in range(shares.shape[1]):
        shares[leaf, label] /= total


def _fill_regression_leaf(
    y: np.ndarray, entries: np.ndarray, start: int, stop: int, shares: np.ndarray, leaf: int
) -> None:
    total, weight = 0.0, 0.0
    for place in range(start, stop):
        keep_rolled()
        total += np.float64(weight_of(entries[place])) * y[row_of(entries[place])]
        weight += weight_of(entries[place])
    shares[uint64(leaf), 0] = total / weight


_fill_leaf = by_kind(
    lambda y, entries, start, stop, shares, leaf: _fill_class_leaf(entries, start, stop, shares, leaf),
    _fill_regression_leaf,
)
