"""Short ways to grow a forest on a table's first rows. Whole numbers in `y` are classes; floats are a target."""

import numpy as np

from cabc_backend.engine import batches
from cabc_backend.engine.batches import ForestOptions
from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.engine.slots import build_matrix, build_regression_matrix
from tests import naive

ONE_TREE = ForestOptions(n_trees=1, feature_power=1.0)


def go_on(share):
    pass


def setting(X, y, n_train, seed=0):
    rows = np.arange(len(y))
    split = Splits.of([(rows[:n_train], rows[n_train:])], np.random.default_rng(seed))
    if y.dtype.kind == "f":
        return build_regression_matrix(X.T, y, train=rows[:n_train]), split
    return build_matrix(X.T, y, y.max() + 1), split


def fit(X, y, n_train, options, seed=0):
    return batches.fit_forest(*setting(X, y, n_train, seed), np.arange(X.shape[1]), options, go_on)


def measured(measure, X, y, n_train, options, seed=0):
    return measure(*setting(X, y, n_train, seed), Ragged.of([np.arange(X.shape[1])]), options, go_on)


def votes(X, y, n_train, options, seed=0):
    return measured(batches.forest_votes, X, y, n_train, options, seed)[0]


def first_bootstrap(y, n_train, seed=0, n_draws=None):
    """How often the first tree draws each training row. The engine draws from classes' rows in order of class."""
    _, split = setting(np.zeros((len(y), 1)), y, n_train, seed)
    order = np.arange(n_train) if y.dtype.kind == "f" else np.argsort(y[:n_train], kind="stable")
    return np.bincount(order[naive.draws(int(split.seeds[0]), n_train, n_draws or n_train)], minlength=n_train)


def splits_of(forest):
    return sorted(zip(forest.trees.feature[: forest.n_splits], forest.trees.threshold, strict=False))


def their_splits(model):
    inner = model.tree_.feature >= 0
    return sorted(zip(model.tree_.feature[inner], model.tree_.threshold[inner], strict=True))


def odd_table(seed):
    """Ties, zeros, constant columns, equal rows of different classes, and from 2 to 5 classes."""
    rng = np.random.default_rng(seed)
    n_rows, n_features, n_classes = rng.integers(8, 70), rng.integers(1, 25), rng.integers(2, 6)
    X = rng.normal(size=(n_rows, n_features)).round(rng.integers(0, 3))
    X *= rng.random(X.shape) < rng.choice([0, 0.1, 0.5, 1, 1], n_features)
    return X.astype(np.float32), rng.permutation(np.arange(n_rows) % n_classes)


def odd_regression_table(seed):
    """The same tables, cut to as many rows as there are slots, with a target that has ties for every other seed."""
    X, y = odd_table(seed)
    return X[:64], (y + seed % 2 * np.random.default_rng(seed).lognormal(size=len(y)))[:64]
