import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.ensemble import RandomForestRegressor
from sklearn.inspection import permutation_importance
from sklearn.metrics import r2_score
from sklearn.tree import DecisionTreeRegressor

from cabc_backend.engine import batches
from cabc_backend.engine.batches import ForestOptions
from cabc_backend.engine.slots import MOST_REGRESSION_SLOTS, build_regression_matrix
from tests import naive
from tests.engine.forests import (
    ONE_TREE,
    first_bootstrap,
    fit,
    go_on,
    measured,
    odd_regression_table,
    setting,
    splits_of,
    their_splits,
    votes,
)


def curved(n_rows, n_features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(n_rows, n_features)).astype(np.float32)
    return X, 50 + 3 * X[:, 0] + 2 * X[:, 1] ** 2 + rng.normal(size=n_rows)


@pytest.mark.parametrize("max_rows", [None, 300])
@pytest.mark.parametrize(("max_depth", "min_split"), [(2, 2), (99, 60)])  # in small nodes features tie
def test_the_tree_is_scikit_learns_on_the_same_bootstrap(max_depth, min_split, max_rows):
    X, y = curved(900, 6)
    X = (8 * X).round()  # few enough values for a slot each
    X[800:] += 0.25
    options = ONE_TREE._replace(max_depth=max_depth, min_split=min_split, max_rows=max_rows)
    theirs = DecisionTreeRegressor(max_depth=max_depth, min_samples_split=min_split, random_state=0)
    theirs.fit(X[:800], y[:800], first_bootstrap(y, 800, n_draws=max_rows))
    forest, sums = fit(X, y, 800, options)
    np.testing.assert_allclose(splits_of(forest), their_splits(theirs), atol=1e-6)
    np.testing.assert_allclose(sums[:, 0], theirs.predict(X[800:]), atol=1e-5)
    importance = measured(batches.impurity_importance, X, y, 800, options)
    np.testing.assert_allclose(importance, theirs.feature_importances_, atol=1e-5)


@pytest.mark.parametrize("seed", range(30))
@pytest.mark.parametrize("feature_power", [1.0, 0.5])
def test_every_cut_is_the_best_and_every_leaf_is_final(seed, feature_power):
    X, y = odd_regression_table(seed)
    matrix, min_split = setting(X, y, len(y))[0], [2, 3, 6][seed % 3]

    def check(tree, X, y, weights):
        falls = [naive.best_fall(naive.squared_error_fall, x, y, weights) for x in X.T]
        assert isinstance(tree, tuple) == (len(y) >= min_split and len(set(y)) > 1 and set(falls) != {None})
        if not isinstance(tree, tuple):
            assert matrix.centre + matrix.scale * tree[0] == pytest.approx(np.average(y, weights=weights), abs=1e-5)
            return
        column, threshold, *children = tree
        left = X[:, column] <= threshold
        best = max(fall for fall in falls if fall is not None) if feature_power == 1 else falls[column]
        assert naive.squared_error_fall(y, weights, left) == pytest.approx(best, rel=1e-4, abs=1e-9)
        assert threshold == pytest.approx((X[left, column].max() + X[~left, column].min()) / 2, abs=1e-6)
        check(children[0], X[left], y[left], weights[left])
        check(children[1], X[~left], y[~left], weights[~left])

    forest, _ = fit(X, y, len(y), ForestOptions(1, feature_power, min_split=min_split), seed)
    weights = first_bootstrap(y, len(y), seed)
    check(naive.trees_of(forest)[0], X[weights > 0], y[weights > 0], weights[weights > 0])


@pytest.mark.parametrize(("n_train", "share_of_zeros", "max_rows"), [(80, 0, None), (200, 0.8, None), (400, 0, 60)])
def test_forests_agree_with_scikit_learns_within_sampling_error(n_train, share_of_zeros, max_rows):
    X, y = curved(600, 10)
    X[np.quantile(X, share_of_zeros) > X] = X.min()
    theirs = RandomForestRegressor(400, max_features=3, min_samples_split=5, max_samples=max_rows, random_state=0)
    theirs.fit(X[:n_train], y[:n_train])
    options = ForestOptions(3000, min_split=5, max_rows=max_rows)
    their_error = np.std([tree.predict(X[n_train:]) for tree in theirs.estimators_], axis=0).mean() / np.sqrt(400)
    assert np.abs(votes(X, y, n_train, options)[:, 0] - theirs.predict(X[n_train:])).mean() < 1.2 * their_error
    importance = measured(batches.impurity_importance, X, y, n_train, options)
    np.testing.assert_allclose(importance, theirs.feature_importances_, atol=0.025)
    their_size = np.mean([tree.get_n_leaves() - 1 for tree in theirs.estimators_])
    assert fit(X, y, n_train, options)[0].n_splits / 3000 == pytest.approx(their_size, rel=0.03)


def test_tall_data_is_cut_at_quantiles_and_as_accurate():
    X, y = curved(6000, 4)
    theirs = RandomForestRegressor(25, max_features=2, min_samples_split=5, random_state=0).fit(X[:3000], y[:3000])
    ours = r2_score(y[3000:], votes(X, y, 3000, ForestOptions(25, min_split=5)))
    assert ours == pytest.approx(theirs.score(X[3000:], y[3000:]), abs=0.008)


@pytest.mark.parametrize("seed", range(20))
def test_slots_are_ordered_keep_ties_whole_and_are_finest_at_the_ends(seed):
    rng = np.random.default_rng(seed)
    n_rows = rng.integers(2, 3000)
    x = rng.normal(size=n_rows).astype(np.float32)
    values = np.array([x, x.round(1), x.round(), np.maximum(x, 1), x * (rng.random(n_rows) < 0.3), 0 * x])
    matrix = build_regression_matrix(values, x)
    for feature, slots, n_slots in zip(values, matrix.slots, matrix.n_slots, strict=True):
        distinct, first, inverse = np.unique(feature, return_index=True, return_inverse=True)
        np.testing.assert_array_equal(slots, slots[first][inverse])
        assert set(np.diff(slots[first].astype(int))) <= {0, 1}
        assert slots.max() + 1 == n_slots == min(len(distinct), MOST_REGRESSION_SLOTS)
    sizes = np.bincount(matrix.slots[0])
    assert sizes.max() <= n_rows / 54 + 2
    assert max(sizes[0], sizes[-1]) <= n_rows / 800 + 1


@pytest.mark.parametrize("seed", range(6))
def test_rows_outside_train_have_no_influence(seed):
    X, y = odd_regression_table(seed) if seed % 2 else curved(500, 5)
    n_train, rng = len(y) // 2, np.random.default_rng(seed)
    other_X, other_y = X.copy(), y.copy()
    other_X[n_train + 1 :] = rng.normal(size=X[n_train + 1 :].shape) ** 3
    other_y[n_train:] = 1e9 * rng.random(len(y) - n_train)
    (forest, sums), (other, other_sums) = (fit(*t, n_train, ForestOptions(20)) for t in [(X, y), (other_X, other_y)])
    assert splits_of(forest) == splits_of(other)
    assert sums[0] == other_sums[0]


@pytest.mark.parametrize(("shift", "factor"), [(1e12, 1), (0, 1e-40), (0, -1e40)])
def test_the_targets_unit_does_not_matter(shift, factor):
    X, y = curved(200, 5)
    options = ForestOptions(30, min_split=20)
    moved = (votes(X, shift + factor * y, 150, options) - shift) / factor
    assert np.abs(moved - votes(X, y, 150, options)).mean() < 0.02


def test_one_huge_target_does_not_blur_the_others():
    X, y = curved(600, 3)
    X[0], y[0] = -10, 1e9
    predicted = votes(X, y, 300, ForestOptions(30, 1.0))[:, 0]
    assert np.median(np.abs(predicted - y[300:])) < 1.3


def test_a_constant_target_is_predicted_and_no_feature_matters():
    X, y = curved(50, 3)[0], np.full(50, 7.5)
    np.testing.assert_array_equal(votes(X, y, 40, ForestOptions(5)), 7.5)
    np.testing.assert_array_equal(measured(batches.tree_permutation_importance, X, y, 40, ForestOptions(5)), 0)


@pytest.mark.parametrize("seed", range(12))
def test_per_tree_importance_is_the_mean_over_all_swaps(seed):
    X, y = odd_regression_table(seed)
    X, n_train, options = X[:, :5], max(4, len(y) - [12, 20][seed % 2]), ForestOptions(4, min_split=2 + seed % 4)
    trees = naive.trees_of(fit(X, y, n_train, options)[0])
    standard = (y[n_train:] - setting(X, y, n_train)[0].centre) / y[:n_train].std()
    expected = [naive.tree_drop(trees, X[n_train:], standard, column) for column in range(X.shape[1])]
    importance = measured(batches.tree_permutation_importance, X, y, n_train, options)
    np.testing.assert_allclose(importance, expected, atol=1e-5)


class GrownForest(RegressorMixin, BaseEstimator):
    def __init__(self, trees):
        self.trees = trees

    def fit(self, X, y):
        return self

    def predict(self, X):
        return naive.votes(self.trees, X)[:, 0]


def test_whole_forest_importance_is_scikit_learns_permutation_importance():
    X, y = curved(85, 4)
    options, (matrix, split) = ForestOptions(7), setting(X, y, 60)
    model, standard = GrownForest(naive.trees_of(fit(X, y, 60, options)[0])), (y - matrix.centre) / y[:60].std()
    theirs = permutation_importance(
        model, X[60:], standard[60:], scoring="neg_mean_squared_error", n_repeats=100, random_state=0
    )
    ours = batches.forest_permutation_importance(matrix, split, np.arange(4), options, 1000, go_on)
    assert theirs.importances_mean[:2].min() > 0.02
    assert np.all(np.abs(ours - theirs.importances_mean) <= 4 * theirs.importances_std / np.sqrt(100) + 1e-3)
