"""How much each feature matters to grown trees.

A row's score is the vote for its class or, in regression, minus its squared error.
"""

import numpy as np
from numba import uint64

from cabc_backend.engine.compile import by_kind, inlined, kernel, step
from cabc_backend.engine.predict import Forest, follow, goes_right, leaf_of
from cabc_backend.engine.slots import Matrix

_MOST_DONORS = 256  # of more test rows, evenly spaced ones lend their values, or time would grow with their square


@step
def add_impurity_falls(forest: Forest, importance: np.ndarray, totals: np.ndarray) -> None:
    """Add each tree's falls in impurity, which sum to one as in scikit-learn. `totals` is room for one per tree."""
    trees = forest.trees
    for tree in range(forest.n_trees):
        totals[tree] = 0
    for split in range(forest.n_splits):
        totals[trees.tree[split]] += trees.gain[split]
    for split in range(forest.n_splits):
        if trees.gain[split] > 0:
            importance[trees.feature[split]] += trees.gain[split] / totals[trees.tree[split]]


@step
def add_tree_drops(
    forest: Forest,
    matrix: Matrix,
    rows: np.ndarray,
    weights: np.ndarray,
    importance: np.ndarray,
    room: np.ndarray,
) -> None:
    """Add the fall in each tree's weighted score on `rows` when a feature is permuted among them.

    This is the exact mean over all permutations. A row whose value is swapped for a random other row's goes
    left at a split with the share of rows that do, so its expected score is a sum over a few paths.
    `room` has shape (n, 4), with n above the number of splits plus the depth of the trees.
    """
    trees, values, donors = forest.trees, matrix.values, rows[:: 1 + len(rows) // _MOST_DONORS]
    for split in range(forest.n_splits):
        n_right = 0
        for donor in range(len(donors)):
            n_right += goes_right(forest, values, split, donors[donor])
        room[split, 0] = 1 - n_right / len(donors)

    for tree in range(forest.n_trees):
        root = trees.links[tree]
        for place in range(len(rows)):
            row = rows[place]
            truth = matrix.y[row]
            intact = _leaf_score(truth, trees.shares, leaf_of(forest, values, root, row))
            split = root
            while split >= 0:
                feature = trees.feature[uint64(split)]
                earlier = root
                while trees.feature[uint64(earlier)] != feature:
                    earlier = follow(forest, earlier, goes_right(forest, values, earlier, row))
                if earlier == split:
                    permuted = _expected_score(forest, values, split, row, truth, room)
                    importance[feature] += weights[place] * (intact - permuted)
                split = follow(forest, split, goes_right(forest, values, split, row))


@inlined
def _expected_score(forest: Forest, values: np.ndarray, link: int, row: int, truth: float, room: np.ndarray) -> float:
    """The row's mean score below a split when the split's feature comes from a random row.

    Each path carries the interval of that feature's quantiles which leads along it.
    """
    feature = forest.trees.feature[uint64(link)]
    low, high, score, waiting = 0.0, 1.0, 0.0, 0
    while True:
        while link >= 0:
            if forest.trees.feature[uint64(link)] != feature:
                link = follow(forest, link, goes_right(forest, values, link, row))
                continue
            cut = room[uint64(link), 0]
            if low < cut < high:
                room[waiting, 1], room[waiting, 2], room[waiting, 3] = follow(forest, link, True), cut, high
                high, waiting = cut, waiting + 1
            link = follow(forest, link, cut <= low)
        score += (high - low) * _leaf_score(truth, forest.trees.shares, uint64(~link))
        if waiting == 0:
            return score
        waiting -= 1
        link, low, high = int(room[waiting, 1]), room[waiting, 2], room[waiting, 3]


@kernel
def forest_drop(
    forest: Forest,
    matrix: Matrix,
    rows: np.ndarray,
    weights: np.ndarray,
    votes: np.ndarray,
    donors: np.ndarray,
    users: np.ndarray,
    user_starts: np.ndarray,
    features: np.ndarray,
    importance: np.ndarray,
    changed: np.ndarray,
) -> None:
    """Set the fall in the whole forest's weighted score on `rows` when each of `features` is shuffled.

    `votes` are the forest's for these rows. In shuffle s, the row at place i takes its value from row
    `donors[s, i]`. The trees that use feature number f are `users[user_starts[f]:user_starts[f + 1]]`.
    `changed` is room of shape (n_shuffles, n_classes).
    """
    trees, values, (n_shuffles, n_classes) = forest.trees, matrix.values, changed.shape
    for number in range(len(features)):
        feature, lost = features[number], 0.0
        for place in range(len(rows)):
            row = rows[place]
            for shuffle in range(n_shuffles):
                for label in range(n_classes):
                    changed[shuffle, label] = votes[place, label]
            for user in range(user_starts[number], user_starts[number + 1]):
                first = trees.links[users[user]]
                while first >= 0 and trees.feature[first] != feature:
                    first = follow(forest, first, goes_right(forest, values, first, row))
                if first < 0:
                    continue
                before = leaf_of(forest, values, first, row)
                for shuffle in range(n_shuffles):
                    link = first
                    while link >= 0:
                        source = donors[shuffle, place] if trees.feature[uint64(link)] == feature else row
                        link = follow(forest, link, goes_right(forest, values, link, source))
                    for label in range(n_classes):
                        changed[shuffle, label] += trees.shares[~link, label] - trees.shares[before, label]
            shuffled = 0.0
            for shuffle in range(n_shuffles):
                shuffled += _forest_score(matrix.y[row], changed, shuffle, forest.n_trees)
            intact = _forest_score(matrix.y[row], votes, place, forest.n_trees)
            lost += weights[place] * (intact - shuffled / n_shuffles)
        importance[feature] = lost


def _is_winner(truth: int, votes: np.ndarray, row: int, n_trees: int) -> float:
    best = 0
    for label in range(1, votes.shape[1]):
        best = label if votes[row, label] > votes[row, best] else best
    return 1.0 if best == truth else 0.0


_forest_score = by_kind(_is_winner, lambda truth, votes, row, n_trees: -((votes[row, 0] / n_trees - truth) ** 2))
_leaf_score = by_kind(
    lambda truth, shares, leaf: shares[leaf, truth],
    lambda truth, shares, leaf: -((np.float64(shares[leaf, 0]) - truth) ** 2),
)
