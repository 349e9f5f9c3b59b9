import json

import numpy as np
import pytest

from cabc_backend.engine.batches import ForestOptions, fit_forest
from cabc_backend.engine.stored import StoredForest
from tests import naive
from tests.engine.forests import go_on, odd_regression_table, odd_table, setting, votes

# One tree: feature 1 up to 0.5 gives 10; above it, feature 0 decides between 12 and 14.
SAVED = {
    "n_features": 2,
    "roots": [0],
    "feature": [1, 0],
    "threshold": [0.5, -0.1],
    "children": [-1, 1, -2, -3],
    "leaves": [[0.0], [1.0], [2.0]],
    "centre": 10.0,
    "scale": 2.0,
}


def stored(X, y, n_train, options, columns):
    matrix, split = setting(X, y, n_train)
    forest, _ = fit_forest(matrix, split, columns, options, go_on)
    return StoredForest.of(forest, matrix), matrix.centre + matrix.scale * naive.votes(naive.trees_of(forest), X)


def test_a_saved_forest_is_read_and_written_as_documented():
    forest = StoredForest.from_dict(SAVED)
    assert forest.predict([[9, -0.1, 0], [0.5, 0.6, 0.6]]).tolist() == [[10], [12], [14]]
    assert forest.predict(np.empty((2, 0))).shape == (0, 1)
    assert forest.to_dict() == SAVED


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("table", [odd_table, odd_regression_table])
def test_a_forest_predicts_the_same_after_json(table, seed):
    X, y = table(seed)
    n_train, columns = len(y) * 2 // 3, np.arange(X.shape[1])[::-2]
    forest, expected = stored(X, y, n_train, ForestOptions([2, 25][seed % 2]), columns)
    loaded = StoredForest.from_dict(json.loads(json.dumps(forest.to_dict(), allow_nan=False)))
    predicted = loaded.predict(X.T[columns])
    np.testing.assert_array_equal(predicted, forest.predict(X.T[columns]))
    np.testing.assert_allclose(predicted, expected, atol=1e-12)
    batch = votes(X[:, columns], y, n_train, ForestOptions([2, 25][seed % 2]))
    np.testing.assert_allclose(predicted[n_train:], batch, atol=1e-5)


def test_every_threshold_is_read_back_exactly():
    extremes = [np.finfo(np.float32).max, np.finfo(np.float32).smallest_subnormal, 7.038531e-26, 1 / 3]
    for threshold in np.float32(extremes).tolist():
        saved = StoredForest.from_dict(SAVED | {"threshold": [threshold, 0]}).to_dict()
        assert StoredForest.from_dict(saved).threshold[0] == threshold


@pytest.mark.parametrize(
    "damage",
    [
        {"roots": []},
        {"roots": [2]},
        {"roots": [0, 0]},
        {"roots": [2**32]},
        {"roots": [10**30]},
        {"roots": None},
        {"feature": [2, 0]},
        {"feature": [-1, 0]},
        {"feature": [0.5, 0]},
        {"feature": ["1", "0"]},
        {"threshold": [0.5]},
        {"threshold": [float("nan"), 0]},
        {"threshold": [1e39, 0]},
        {"children": [-1, 1, -2]},
        {"children": [-1, 1, -2, -4]},
        {"children": [-1, 1, 0, -3]},
        {"children": [-1, -2, 1, -3]},
        {"leaves": [[0], [1, 2], [2]]},
        {"leaves": [[], [], []]},
        {"leaves": [0, 1, 2]},
        {"n_features": [2]},
        {"scale": float("inf")},
    ],
    ids=str,
)
def test_a_damaged_forest_is_refused(damage):
    with pytest.raises(ValueError, match="stored forest is damaged"):
        StoredForest.from_dict(SAVED | damage)


@pytest.mark.parametrize(("values", "cause"), [([[1.0]], "shape"), ([1, 2], "shape"), ([[1], [np.nan]], "missing")])
def test_values_that_do_not_fit_are_refused(values, cause):
    with pytest.raises(ValueError, match=cause):
        StoredForest.from_dict(SAVED).predict(values)
