"""Slow, obvious twins of the engine. Nothing here comes from the code that it checks."""

import numpy as np


def gini_fall(y, weights, left):
    """The fall in weighted Gini impurity when the rows in the mask `left` are split off."""

    def impurity(mask):
        counts = np.bincount(y[mask], weights[mask])
        return counts.sum() - (counts**2).sum() / counts.sum()

    return impurity(np.ones(len(y), bool)) - impurity(left) - impurity(~left)


def best_fall(fall, x, y, weights):
    """The best `fall` over all cuts of one feature; None if it is constant."""
    return max((fall(y, weights, x <= value) for value in np.unique(x)[:-1]), default=None)


def squared_error_fall(y, weights, left):
    """The fall in weighted squared error when the rows in the mask `left` are split off."""

    def error(mask):
        return weights[mask] @ (y[mask] - np.average(y[mask], weights=weights[mask])) ** 2

    return error(np.ones(len(y), bool)) - error(left) - error(~left)


def splitmix(seed, counter):
    z = (seed + (counter + 1) * 0x9E3779B97F4A7C15) % 2**64
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
    z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
    return z ^ z >> 31


def draws(seed, n_rows, n_draws):
    """The places that a split with this seed draws for its first tree."""
    return [(splitmix(splitmix(seed, 0), counter) >> 32) * n_rows >> 32 for counter in range(n_draws)]


def nested(forest, link):
    """A stored tree as nested (column, threshold, left, right) tuples, with class shares at the leaves."""
    trees = forest.trees
    if link < 0:
        return trees.shares[~link].astype(float)
    children = trees.links[forest.n_trees + 2 * link :][:2]
    return (
        forest.columns[trees.feature[link]],
        trees.threshold[link],
        *(nested(forest, c) for c in children),
    )


def trees_of(forest):
    return [nested(forest, link) for link in forest.trees.links[: forest.n_trees]]


def walk(tree, row):
    while isinstance(tree, tuple):
        tree = tree[2] if row[tree[0]] <= tree[1] else tree[3]
    return tree


def votes(trees, X):
    return np.array([np.mean([walk(tree, row) for tree in trees], axis=0) for row in X])


def balanced_mean(values, y):
    return np.mean([values[y == label].mean() for label in np.unique(y)])


def tree_drop(trees, X, y, column):
    """The mean fall in a tree's score when the column's value comes from each row in turn.

    The score is balanced accuracy or, if `y` holds floats, minus the mean squared error.
    """

    def score(table):
        if y.dtype.kind == "f":
            return -np.mean([(votes([tree], table)[:, 0] - y) ** 2 for tree in trees])
        return balanced_mean(votes(trees, table)[np.arange(len(y)), y], y)

    swapped = []
    for value in X[:, column]:
        table = X.copy()
        table[:, column] = value
        swapped.append(score(table))
    return score(X) - np.mean(swapped)
