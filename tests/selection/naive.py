"""Both published methods, written as their papers describe them. Nothing here comes from the code that it checks.

What is left to chance comes from the caller: `draw` gives the splits and starts, and `forest` grows the forests.
"""

import math
from itertools import pairwise, product

import numpy as np
from scipy import stats


def k_means(vectors, starts):
    centres, labels = vectors[starts], None
    for _ in range(10):
        nearest = np.linalg.norm(vectors[:, None] - centres, axis=2).argmin(axis=1)
        if labels is not None and (nearest == labels).all():
            break
        labels = nearest
        centres = np.array([vectors[labels == label].mean(axis=0) for label in np.unique(labels)])
    return [np.flatnonzero(labels == label) for label in np.unique(labels)]


def eliminate(X, y, draw, forest, cluster_counts, filter_size):
    """One repetition of RCE-IFE: the survivors of each level, and their accuracy on the test rows."""
    p = stats.ttest_ind(X[draw.train][y[draw.train] == 0], X[draw.train][y[draw.train] == 1]).pvalue
    survivors, levels = np.sort(np.argsort(p)[:filter_size]), []

    def merit(group):
        accuracies, leads = [], []
        for train, test, seed in draw.scoring:
            votes = forest.votes(X[train][:, group], y[train], X[test][:, group], seed)
            accuracies.append(np.mean(votes.argmax(axis=1) == y[test]))
            leads += [row[label] - row[1 - label] for row, label in zip(votes.astype(float), y[test], strict=True)]
        return round(np.mean(accuracies), 9), np.mean(leads)

    for n_made, n_kept in pairwise(cluster_counts):
        groups = [[feature] for feature in survivors]
        if n_made < len(survivors):
            vectors = stats.zscore(X[draw.train][:, survivors]).T
            groups = [survivors[part] for part in k_means(vectors, draw.starts(len(survivors), n_made))]
        kept = []
        for group in sorted(groups, key=merit, reverse=True)[:n_kept]:
            importance = forest.importance(X[draw.train][:, group], y[draw.train], draw.seed)
            worst_first = sorted(range(len(group)), key=lambda place: (importance[place], -p[group[place]]))
            n_dropped = math.ceil(len(group) / 10) if len(group) > 5 else 0
            kept += [group[place] for place in worst_first[n_dropped:]]
        survivors = np.sort(kept)
        votes = forest.votes(X[draw.train][:, survivors], y[draw.train], X[draw.test][:, survivors], draw.seed)
        levels.append((survivors, np.mean(votes.argmax(axis=1) == y[draw.test])))
    return levels


def balanced_accuracy(y, votes):
    return np.mean([np.mean(votes[y == label].argmax(axis=1) == label) for label in np.unique(y)])


def permutation_importance(X, y, draw, forest):
    """One level of cABC: tune the forest, then shuffle each feature in each test fold."""

    def accuracy(options):
        scores = [
            balanced_accuracy(y[test], forest.votes(X[train], y[train], X[test], seed, *options))
            for train, test, seed in draw.tuning
        ]
        return round(np.mean(scores), 9)

    options = max(product((0.5, 0.25, 0.7), (None, 4, 2)), key=accuracy)
    falls = []
    for train, test, seed in draw.folds:

        def score(table, train=train, test=test, seed=seed):
            return balanced_accuracy(y[test], forest.votes(X[train], y[train], table, seed, *options))

        def shuffled(column, donors, test=test):
            table = X[test]
            table[:, column] = X[donors, column]
            return score(table)

        shuffles = draw.shuffles(test, seed)
        falls.append(
            [score(X[test]) - np.mean([shuffled(column, s) for s in shuffles]) for column in range(X.shape[1])]
        )
    return np.round(np.mean(falls, axis=0), 12)


def recursive_cabc(X, y, draws, forest, set_a):
    """The features of each level with their importances, down to the first level whose importances are uniform."""
    features, levels = np.arange(X.shape[1]), []
    for draw in draws:
        importance = permutation_importance(X[:, features], y, draw, forest)
        levels.append((features, importance))
        in_a = set_a(importance)
        if in_a.all() or not in_a.any():
            break
        if (
            len(features) > 2
            and stats.kstest(importance, "uniform", (importance.min(), np.ptp(importance))).pvalue > 0.05
        ):
            break
        features = features[in_a]
    return levels
