"""How much each feature matters to grown trees."""

import numpy as np
from numba import uint64

from cabc_backend.engine.compile import by_kind, kernel, step
from cabc_backend.engine.predict import Forest, follow, goes_right, leaf_of
from cabc_backend.engine.slots import Matrix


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

    A row's score is 1 if its class wins or, in regression, minus its squared error.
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
