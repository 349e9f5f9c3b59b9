import numpy as np
import pytest
from sklearn.linear_model import Ridge

from cabc_backend.models.ridge import PENALTY
from cabc_backend.models.wide_ridge import ridge_on_tops
from cabc_backend.preprocess.encode import Encoding
from tests.synthetic import planted, samples_of


@pytest.mark.parametrize(("n_features", "penalty"), [(12, PENALTY), (90, 20)], ids=["tall", "wide"])
def test_each_top_and_each_rest_is_a_ridge_regression_of_its_own(n_features, penalty):
    X, y = planted(60, n_features)
    samples, rng = samples_of(X, y), np.random.default_rng(0)
    train, test = np.arange(40), np.arange(40, 60)
    ranking, sizes = rng.permutation(n_features), np.array([2, 7, n_features])
    tops = ridge_on_tops(samples, ranking, sizes, (train, test), rng)

    def expected(features):
        values = samples.values[features]
        encoding, design = Encoding.normal_scores(values[:, train], np.zeros(len(features), bool))
        variance = y[train].var()
        model = Ridge(penalty / variance, fit_intercept=False).fit(design.T, (y[train] - y[train].mean()) / variance)
        return model.predict(encoding.apply(values[:, test]).T)

    for place, size in enumerate(sizes):
        np.testing.assert_allclose(tops.selected[place, 0], expected(ranking[:size]), atol=1e-3)
    for place, size in enumerate(sizes[:-1]):
        np.testing.assert_allclose(tops.unselected[place, 0], expected(ranking[size:]), atol=1e-3)
