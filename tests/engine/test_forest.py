import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.tree import DecisionTreeClassifier

from cabc_backend.engine import batches, jobs, swaps
from cabc_backend.engine.batches import ForestOptions
from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.engine.slots import MOST_SLOTS, build_matrix, build_regression_matrix
from tests import naive
from tests.engine.forests import (
    ONE_TREE,
    first_bootstrap,
    fit,
    go_on,
    measured,
    odd_table,
    setting,
    splits_of,
    their_splits,
    votes,
)
from tests.synthetic import planted


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize(("max_depth", "min_split"), [(3, 2), (99, 60)])  # in small nodes features tie
def test_the_tree_is_scikit_learns_on_the_same_bootstrap(n_classes, max_depth, min_split):
    X, y = planted(600, 6, shift=1, n_classes=n_classes)
    X, options = X.astype(np.float32), ONE_TREE._replace(max_depth=max_depth, min_split=min_split)
    forest, _ = fit(X, y, 500, options)
    theirs = DecisionTreeClassifier(max_depth=max_depth, min_samples_split=min_split, random_state=0)
    theirs.fit(X[:500], y[:500], first_bootstrap(y, 500))
    np.testing.assert_allclose(splits_of(forest), their_splits(theirs), atol=1e-6)
    np.testing.assert_allclose(naive.votes(naive.trees_of(forest), X[500:]), theirs.predict_proba(X[500:]), atol=1e-6)
    importance = measured(batches.impurity_importance, X, y, 500, options)
    np.testing.assert_allclose(importance, theirs.feature_importances_, atol=1e-5)


@pytest.mark.parametrize("max_rows", [None, 90, 5000])
def test_a_full_tree_on_one_feature_predicts_as_scikit_learns(max_rows):
    X, y = planted(900, 1, 1, n_classes=3)
    X = X.round(2).astype(np.float32)
    X[700:] += 0.001  # off the midpoints, which the two round differently
    weights = first_bootstrap(y, 700, n_draws=min(700, max_rows or 700))
    theirs = DecisionTreeClassifier().fit(X[:700], y[:700], weights).predict_proba(X[700:])
    np.testing.assert_allclose(votes(X, y, 700, ONE_TREE._replace(max_rows=max_rows)), theirs, atol=1e-6)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("feature_power", [1.0, 0.5])
def test_every_cut_is_the_best_and_every_leaf_is_final(seed, feature_power):
    X, y = odd_table(seed)
    min_split = [2, 2, 3, 6][seed % 4]

    def check(tree, X, y, weights):
        falls = [naive.best_fall(naive.gini_fall, x, y, weights) for x in X.T]
        assert isinstance(tree, tuple) == (len(y) >= min_split and len(set(y)) > 1 and set(falls) != {None})
        if not isinstance(tree, tuple):
            np.testing.assert_allclose(tree, np.bincount(y, weights, len(tree)) / weights.sum(), atol=1e-6)
            return
        column, threshold, *children = tree
        left = X[:, column] <= threshold
        best = max(fall for fall in falls if fall is not None) if feature_power == 1 else falls[column]
        assert naive.gini_fall(y, weights, left) == pytest.approx(best, abs=1e-4)
        assert threshold == pytest.approx((X[left, column].max() + X[~left, column].min()) / 2, abs=1e-6)
        check(children[0], X[left], y[left], weights[left])
        check(children[1], X[~left], y[~left], weights[~left])

    forest, _ = fit(X, y, len(y), ForestOptions(1, feature_power, min_split=min_split), seed)
    weights = first_bootstrap(y, len(y), seed)
    check(naive.trees_of(forest)[0], X[weights > 0], y[weights > 0], weights[weights > 0])


@pytest.mark.parametrize("seed", range(20))
def test_votes_are_those_of_the_stored_trees(seed):
    X, y = odd_table(seed)
    n_train = len(y) * 3 // 5
    options = ForestOptions([2, 25][seed % 2], sampling=["plain", "balanced"][seed % 3 == 0])
    forest, _ = fit(X, y, n_train, options, seed)
    expected = naive.votes(naive.trees_of(forest), X[n_train:])
    np.testing.assert_allclose(votes(X, y, n_train, options, seed), expected, atol=1e-5)


@pytest.mark.parametrize(("n_classes", "share_of_zeros"), [(2, 0), (3, 0), (2, 0.85)])
def test_forests_agree_with_scikit_learns_within_sampling_error(n_classes, share_of_zeros):
    X, y = planted(400, 12, shift=1, n_classes=n_classes)
    X[np.quantile(X, share_of_zeros) > X] = X.min()
    theirs = RandomForestClassifier(600, random_state=0).fit(X[:80], y[:80])
    options = ForestOptions(6000)
    # A share of 600 trees has a standard error of at most 0.02, and so a mean absolute error of 0.016.
    assert np.abs(votes(X, y, 80, options) - theirs.predict_proba(X[80:])).mean() < 0.02
    importance = measured(batches.impurity_importance, X, y, 80, options)
    np.testing.assert_allclose(importance, theirs.feature_importances_, atol=0.012)
    forest, _ = fit(X, y, 80, options)
    their_size = np.mean([tree.get_n_leaves() - 1 for tree in theirs.estimators_])
    assert forest.n_splits / 6000 == pytest.approx(their_size, rel=0.03)


def test_tall_data_is_cut_at_quantiles_and_as_accurate():
    X, y = planted(9000, 4, shift=1)
    assert build_matrix(X.T, y, 2).n_slots.max() == MOST_SLOTS
    theirs = RandomForestClassifier(25, random_state=0).fit(X[:5000], y[:5000]).score(X[5000:], y[5000:])
    ours = np.mean(votes(X, y, 5000, ForestOptions(25)).argmax(axis=1) == y[5000:])
    assert ours == pytest.approx(theirs, abs=0.012)


@pytest.mark.parametrize("seed", range(10))
def test_the_labels_of_test_rows_have_no_influence(seed):
    X, y = odd_table(seed) if seed % 2 else planted(seed=seed)
    n_train, other = len(y) // 2, y.copy()
    other[n_train:] = np.random.default_rng(seed).permutation(y[n_train:])
    np.testing.assert_array_equal(votes(X, y, n_train, ForestOptions()), votes(X, other, n_train, ForestOptions()))


def test_balanced_bootstraps_give_a_rare_class_half_the_votes():
    X, y = np.zeros((101, 1)), (np.arange(101) < 10).astype(int)
    assert votes(X, y, 100, ForestOptions(sampling="balanced"))[0, 1] == 0.5
    assert votes(X, y, 100, ForestOptions(2000))[0, 1] == pytest.approx(0.1, abs=0.005)


@pytest.mark.parametrize(("max_rows", "n_splits"), [(1, 2), (6, 5), (8, 5)])
def test_a_capped_balanced_bootstrap_draws_equally_from_each_class(max_rows, n_splits):
    X, y = np.random.default_rng(0).normal(size=(901, 1)), np.digitize(np.arange(901), [30, 200])
    options = ForestOptions(300, sampling="balanced", max_rows=max_rows)
    np.testing.assert_allclose(votes(0 * X, y, 900, options), 1 / 3, atol=1e-5)
    assert 0.7 * n_splits < fit(X, y, 900, options)[0].n_splits / 300 <= n_splits


@pytest.mark.parametrize("measure", [batches.forest_votes, batches.tree_permutation_importance])
@pytest.mark.parametrize("regression", [False, True])
def test_a_forest_does_not_depend_on_its_batch_or_on_how_calls_are_cut(measure, regression, monkeypatch):
    X, y = planted(700, 9)
    rng = np.random.default_rng(0)
    splits = Splits.of([np.split(rng.permutation(700), [n]) for n in (530, 600, 560)], rng)
    matrix = build_regression_matrix(X.T, y + X[:, 0]) if regression else build_matrix(X.T, y, 2)
    groups = [np.array([0, 5]), np.arange(9), np.array([3])]
    options = ForestOptions(70)
    together = measure(matrix, splits, Ragged.of(groups), options, go_on)
    monkeypatch.setattr(jobs, "_CYCLES_PER_CALL", 1)
    pauses = []
    apart = [measure(matrix, splits, Ragged.of([group]), options, pauses.append) for group in groups]
    np.testing.assert_array_equal(together, np.concatenate(apart))
    assert len(pauses) > 9
    if measure is batches.forest_votes:
        one_by_one = [measure(matrix, split, Ragged.of(groups), options, go_on) for split in splits.each()]
        np.testing.assert_array_equal(together, np.concatenate(one_by_one, axis=1))


@pytest.mark.parametrize("seed", range(12))
def test_per_tree_importance_is_the_mean_over_all_swaps(seed):
    X, y = odd_table(seed)
    X, n_train, options = X[:, :5], max(4, len(y) - 12), ForestOptions(6)
    trees = naive.trees_of(fit(X, y, n_train, options)[0])
    expected = [naive.tree_drop(trees, X[n_train:], y[n_train:], column) for column in range(X.shape[1])]
    importance = measured(batches.tree_permutation_importance, X, y, n_train, options)
    np.testing.assert_allclose(importance, expected, atol=1e-6)


@pytest.mark.parametrize("share_of_zeros", [0, 0.97])  # zeros make deep, one-sided trees
def test_per_tree_importance_does_not_depend_on_the_blocks_of_rows(share_of_zeros, monkeypatch):
    X, y = planted(1600, 40)
    X[np.quantile(X, share_of_zeros) > X] = X.min()
    whole = measured(batches.tree_permutation_importance, X, y, 500, ForestOptions(4))
    for most_rows in (1, 8):
        monkeypatch.setattr(swaps, "_MOST_ROWS", most_rows)
        np.testing.assert_array_equal(measured(batches.tree_permutation_importance, X, y, 500, ForestOptions(4)), whole)


class GrownForest(ClassifierMixin, BaseEstimator):
    def __init__(self, trees):
        self.trees = trees

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return naive.votes(self.trees, X).argmax(axis=1)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_whole_forest_importance_is_scikit_learns_permutation_importance(n_classes):
    X, y = planted(85, 5, 2, shift=2, n_classes=n_classes)
    X, options = X.astype(np.float32), ForestOptions(7)
    model = GrownForest(naive.trees_of(fit(X, y, 60, options)[0])).fit(X, y)
    theirs = permutation_importance(model, X[60:], y[60:], scoring="balanced_accuracy", n_repeats=100, random_state=0)
    ours = batches.forest_permutation_importance(*setting(X, y, 60), np.arange(5), options, 1000, go_on)
    assert theirs.importances_mean[:2].min() > 0.08
    assert np.all(np.abs(ours - theirs.importances_mean) <= 4 * theirs.importances_std / np.sqrt(100) + 1e-3)
