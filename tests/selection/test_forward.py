import numpy as np
import pytest
from scipy.stats import rankdata
from sklearn.linear_model import Ridge

from cabc_backend.models.interactions import interacting_pairs
from cabc_backend.outcomes.continuous import Continuous
from cabc_backend.outcomes.survival import Survival
from cabc_backend.preprocess.vectors import unit_vectors
from cabc_backend.selection import forward
from cabc_backend.selection.contribution import Contribution, ForestEffort
from cabc_backend.selection.filters import associate
from cabc_backend.selection.forward import NOVELTY, forward_gains
from tests.synthetic import planted, samples_of


def gains_of(X, y):
    features = np.arange(X.shape[1])
    return Contribution(samples_of(X, y), np.arange(len(X)), features, ForestEffort(), np.random.default_rng(0)).weigh(
        features
    )


def test_the_gains_are_the_falls_in_a_ridge_regressions_loss():
    X, y = planted(50, 8, n_classes=3)
    vectors, classes = unit_vectors((X + 2 * X[:, :1]).T), unit_vectors(np.eye(3)[y].T).T

    def loss(columns, penalty):
        if not columns:
            return 3
        model = Ridge(penalty, fit_intercept=False).fit(vectors[columns].T, classes)
        return ((model.predict(vectors[columns].T) - classes) ** 2).sum() + penalty * (model.coef_**2).sum()

    def offer(column, penalty):
        novelty = min([1, *((1 - (vectors[column] @ vectors[other]) ** 2) / NOVELTY for other in chosen)])
        return novelty * (loss(chosen, penalty) - loss([*chosen, column], penalty))

    chosen, expected = [], np.zeros(8)
    penalty, unexplained, growths = forward.FIRST_PENALTY, 1.0, set()
    for _ in range(8):
        fall, best = max((offer(column, penalty), column) for column in range(8) if column not in chosen)
        expected[best] = fall * (1 + penalty) / 3
        chosen.append(best)
        is_clear = 100 * expected[best] / unexplained > forward.CLEAR_Z_SQUARED
        penalty += forward.GROWTH_IF_CLEAR if is_clear else forward.GROWTH_IF_NOT
        unexplained -= fall / 3
        growths.add(is_clear)
    assert growths == {True, False}
    np.testing.assert_allclose(forward_gains(vectors, classes.T, 100), expected, atol=1e-5)


@pytest.mark.parametrize("seed", range(5))
def test_a_weaker_new_feature_goes_before_a_copy_of_the_best(seed):
    rng = np.random.default_rng(seed)
    y = np.arange(400) % 2
    strong, weak = rng.normal(size=(2, 400)) + np.outer([1.5, 1.2], y)
    X = np.column_stack([weak, strong[:, None] + 0.1 * rng.normal(size=(400, 5))])
    assert 0 in np.argsort(-gains_of(X, y))[:2]


@pytest.mark.parametrize("seed", range(5))
def test_a_feature_that_only_changes_anothers_effect_is_found_among_many(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(200, 500))
    y = X[:, 7] * (X[:, 40] + 0.6) + rng.normal(0, 0.5, 200) > 0
    assert set(np.argsort(-gains_of(X, y))[:2]) == {7, 40}


@pytest.mark.parametrize("n_classes", [2, 3])
def test_the_pairs_are_those_of_one_test_at_a_time(n_classes):
    rng = np.random.default_rng(0)
    ranks, leaders = unit_vectors(rng.uniform(size=(30, 300))), np.array([4, 1, 9])
    signal = ranks[4] * ranks[20] + ranks[1] * ranks[9] + ranks[9] ** 2
    residuals = unit_vectors(np.array([signal, -signal, rng.normal(size=300)]))[:n_classes]
    bar, expected = 2 * np.log(4 * 30 * n_classes), set()
    for other in range(30):
        for leader in {*leaders, other}:
            product = ranks[leader] * ranks[other]
            terms = (product - product.mean() * (leader == other)) * residuals
            if (terms.sum(axis=1) ** 2 > bar * (terms**2).sum(axis=1)).any():
                expected.add(tuple(sorted((leader, other))))
    assert expected >= {(4, 20), (1, 9), (9, 9)}
    assert sorted(tuple(sorted(pair)) for pair in interacting_pairs(ranks, leaders, residuals, 1)) == sorted(expected)


@pytest.mark.parametrize("zeros", [0, 0.9])
def test_noise_rarely_gives_a_pair(zeros):
    rng, found = np.random.default_rng(0), 0
    for _ in range(100):
        X = rng.normal(size=(100, 80)) * (rng.random((100, 80)) >= zeros)
        classes = unit_vectors(np.eye(2)[np.arange(80) % 2].T)
        found += len(interacting_pairs(unit_vectors(rankdata(X, axis=1)), np.arange(10), classes[:1], 1)) > 0
    assert found <= 15


def test_constants_and_exact_copies_get_finite_gains():
    y = np.arange(40) % 2
    gains = gains_of(np.column_stack([y, y, np.ones(40)]), y)
    assert gains[0] == pytest.approx(1)
    assert gains[1:] == pytest.approx(0, abs=1e-5)


def test_one_mistyped_outcome_does_not_decide_the_ranking():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(100, 200))
    y = X[:, 3] + X[:, 9] + rng.normal(0, 0.7, 100)
    y[17] = 1e5
    assert set(np.argsort(-gains_of(X, Continuous(y)))[:2]) == {3, 9}


def test_a_value_that_only_the_longest_survivors_have_is_neither_significant_nor_needed():
    rng = np.random.default_rng(0)
    time = np.arange(1.0, 401)
    event = (rng.random(400) < 0.1) | ((time > 370) & (time < 398))
    X = np.column_stack([rng.normal(size=(400, 20)), time > 398])
    samples, rows, features = samples_of(X, Survival(time, event, 200.0)), np.arange(400), np.arange(21)
    assert associate(samples, rows).p_values()[20] > 0.001
    assert 20 not in Contribution(samples, rows, features, ForestEffort(), rng).needed(features[:1], features)
