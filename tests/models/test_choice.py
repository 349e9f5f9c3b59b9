import numpy as np
import pytest
from scipy.special import expit

from cabc_backend.models.calibration import Calibration
from cabc_backend.models.choice import FOREST, PLAIN_RIDGE, RIDGE, choose_kind, kinds_of
from cabc_backend.outcomes.continuous import Continuous
from tests.synthetic import planted, samples_of


def kind_for(X, y):
    rng = np.random.default_rng(0)
    return choose_kind(samples_of(X, y), np.arange(X.shape[1]), np.arange(len(X)), kinds_of("auto"), rng)


@pytest.mark.parametrize("seed", range(3))
def test_the_kind_of_model_follows_the_data(seed):
    rng = np.random.default_rng(seed)
    X, noise = rng.normal(size=(200, 5)), rng.normal(size=200)
    assert kind_for(X, X[:, :3].sum(axis=1) + noise > 0) == RIDGE
    assert kind_for(X, X[:, 0] * X[:, 1] + 0.3 * noise > 0) == FOREST
    assert kind_for(np.exp(X), Continuous(np.exp(X).sum(axis=1) + 0.1 * noise)) == PLAIN_RIDGE


def test_classes_that_any_model_separates_get_the_formula():
    assert [kind_for(*planted(120, 4, shift=6, seed=seed)) for seed in range(5)] == [RIDGE] * 5


def test_overconfident_scores_are_calibrated_to_the_true_probabilities():
    rng = np.random.default_rng(0)
    log_odds = rng.normal(-1, 1.5, 20_000)
    samples = samples_of(log_odds[:, None], rng.random(20_000) < expit(log_odds))
    scores = 3 * log_odds[None] + 2
    calibration = Calibration.fit(samples, np.arange(20_000), scores)
    np.testing.assert_allclose(calibration.outputs(scores)[:, 1], expit(log_odds), atol=0.02)
