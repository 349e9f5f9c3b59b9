import numpy as np
import pytest
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier
from sklearn.inspection import permutation_importance
from sklearn.tree import DecisionTreeClassifier

from cabc_backend.engine import batches, jobs
from cabc_backend.engine.batches import ForestOptions
from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.engine.slots import MOST_SLOTS, build_matrix
from tests import naive
from tests.synthetic import planted

ONE_PLAIN_TREE = ForestOptions(n_trees=1, feature_power=1.0, sampling="all rows")


def go_on(share):
    pass


def setting(X, y, n_train, seed=0):
    rows = np.arange(len(y))
    split = Splits.of([(rows[:n_train], rows[n_train:])], np.random.default_rng(seed))
    return build_matrix(X.T, y, y.max() + 1), split


def fit(X, y, n_train, options, seed=0):
    return batches.fit_forest(*setting(X, y, n_train, seed), np.arange(X.shape[1]), options, go_on)


def votes(X, y, n_train, options, seed=0):
    return batches.forest_votes(*setting(X, y, n_train, seed), Ragged.of([np.arange(X.shape[1])]), options, go_on)[0]


def odd_table(seed):
    """Ties, zeros, constant columns, equal rows of different classes, and from 2 to 5 classes."""
    rng = np.random.default_rng(seed)
    n_rows, n_features, n_classes = rng.integers(8, 70), rng.integers(1, 25), rng.integers(2, 6)
    X = rng.normal(size=(n_rows, n_features)).round(rng.integers(0, 3))
    X *= rng.random(X.shape) < rng.choice([0, 0.1, 0.5, 1, 1], n_features)
    return X.astype(np.float32), rng.permutation(np.arange(n_rows) % n_classes)


@pytest.mark.parametrize("n_classes", [2, 4])
def test_the_tree_is_scikit_learns_where_nothing_is_random(n_classes):
    X, y = planted(600, 6, shift=1, n_classes=n_classes)
    X = X.astype(np.float32)
    # Deeper down, features tie and the choice among them is random.
    forest, _ = fit(X, y, 500, ONE_PLAIN_TREE._replace(max_depth=3))
    theirs = DecisionTreeClassifier(max_depth=3, random_state=0).fit(X[:500], y[:500])
    inner = theirs.tree_.feature >= 0
    ours = sorted(zip(forest.trees.feature[: forest.n_splits], forest.trees.threshold, strict=False))
    np.testing.assert_allclose(
        ours, sorted(zip(theirs.tree_.feature[inner], theirs.tree_.threshold[inner], strict=True)), atol=1e-6
    )
    np.testing.assert_allclose(naive.votes(naive.trees_of(forest), X[500:]), theirs.predict_proba(X[500:]), atol=1e-6)
    importance = batches.impurity_importance(
        *setting(X, y, 500), Ragged.of([np.arange(6)]), ONE_PLAIN_TREE._replace(max_depth=3), go_on
    )
    np.testing.assert_allclose(importance, theirs.feature_importances_, atol=1e-5)


def test_a_full_tree_on_one_feature_predicts_as_scikit_learns():
    X, y = planted(900, 1, 1, n_classes=3)
    X = X.round(2).astype(np.float32)
    X[700:] += 0.001  # off the midpoints, which the two round differently
    theirs = DecisionTreeClassifier().fit(X[:700], y[:700]).predict_proba(X[700:])
    np.testing.assert_allclose(votes(X, y, 700, ONE_PLAIN_TREE), theirs, atol=1e-6)


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("feature_power", [1.0, 0.5])
def test_every_cut_is_the_best_and_every_leaf_is_final(seed, feature_power):
    X, y = odd_table(seed)

    def check(tree, X, y):
        falls = [naive.best_gini_fall(x, y, np.ones(len(y))) for x in X.T]
        if not isinstance(tree, tuple):
            assert len(set(y)) == 1 or set(falls) == {None}
            np.testing.assert_allclose(tree, np.bincount(y, minlength=len(tree)) / len(y), atol=1e-6)
            return
        column, threshold, *children = tree
        left = X[:, column] <= threshold
        best = max(fall for fall in falls if fall is not None) if feature_power == 1 else falls[column]
        assert naive.gini_fall(y, np.ones(len(y)), left) == pytest.approx(best, abs=1e-4)
        assert threshold == pytest.approx((X[left, column].max() + X[~left, column].min()) / 2, abs=1e-6)
        check(children[0], X[left], y[left])
        check(children[1], X[~left], y[~left])

    forest, _ = fit(X, y, len(y), ONE_PLAIN_TREE._replace(feature_power=feature_power), seed)
    check(naive.trees_of(forest)[0], X, y)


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
    importance = batches.impurity_importance(*setting(X, y, 80), Ragged.of([np.arange(12)]), options, go_on)
    np.testing.assert_allclose(importance, theirs.feature_importances_, atol=0.012)
    forest, _ = fit(X, y, 80, options)
    their_splits = np.mean([tree.get_n_leaves() - 1 for tree in theirs.estimators_])
    assert forest.n_splits / 6000 == pytest.approx(their_splits, rel=0.03)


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


@pytest.mark.parametrize("measure", [batches.forest_votes, batches.tree_permutation_importance])
def test_a_forest_does_not_depend_on_its_batch_or_on_how_calls_are_cut(measure, monkeypatch):
    X, y = planted(700, 9)
    rng = np.random.default_rng(0)
    splits = Splits.of([np.split(rng.permutation(700), [n]) for n in (530, 600, 560)], rng)
    matrix, groups = build_matrix(X.T, y, 2), [np.array([0, 5]), np.arange(9), np.array([3])]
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
    group = Ragged.of([np.arange(X.shape[1])])
    importance = batches.tree_permutation_importance(*setting(X, y, n_train), group, options, go_on)
    np.testing.assert_allclose(importance, expected, atol=1e-6)


class StoredForest(ClassifierMixin, BaseEstimator):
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
    model = StoredForest(naive.trees_of(fit(X, y, 60, options)[0])).fit(X, y)
    theirs = permutation_importance(model, X[60:], y[60:], scoring="balanced_accuracy", n_repeats=100, random_state=0)
    ours = batches.forest_permutation_importance(*setting(X, y, 60), np.arange(5), options, 1000, go_on)
    assert theirs.importances_mean[:2].min() > 0.08
    assert np.all(np.abs(ours - theirs.importances_mean) <= 4 * theirs.importances_std / np.sqrt(100) + 1e-3)
