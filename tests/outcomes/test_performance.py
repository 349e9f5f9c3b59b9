"""Held-out figures, intervals, effects and regressions against outside libraries and slow twins."""

import numpy as np
import pytest
from scipy import optimize, stats
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge

from cabc_backend.engine.concordance import concordant_pairs
from cabc_backend.engine.ranks import interpolate, mid_ranks
from cabc_backend.outcomes import intervals
from cabc_backend.outcomes.class_performance import ROC_GRID
from cabc_backend.outcomes.classes import Classes
from cabc_backend.outcomes.continuous import Continuous
from cabc_backend.outcomes.covariates import Covariates
from cabc_backend.outcomes.performance import HeldOut
from cabc_backend.outcomes.regression import fit_regression
from cabc_backend.outcomes.survival import Survival
from tests.synthetic import planted


def performance_of(outcome, scores, tests=None, covariates=None, subjects=None):
    rows = np.arange(len(scores))
    covariates = covariates or Covariates.none(len(rows))
    held_out = HeldOut.of(tests or [rows], rows if subjects is None else subjects, covariates)
    outcome, scores = outcome.given(covariates, rows), np.asarray(scores, float)[None]
    return outcome.performance(held_out, outcome.readout(scores).outputs(scores))


def two(y):
    return Classes(np.asarray(y, np.int32), ["a", "b"])


def levels(codes):
    return Covariates(np.asarray(codes), np.empty((0, len(codes))))


@pytest.mark.parametrize("seed", range(10))
def test_concordant_pairs_are_those_of_one_pair_at_a_time(seed):
    rng = np.random.default_rng(seed)
    (cells, turns, risks), events, weights = rng.integers(4, size=(3, 40)), rng.random(40) < 0.6, rng.random(40)
    expected = np.zeros((2, 40))
    for first, second in np.ndindex(40, 40):
        if cells[first] == cells[second] and events[first] and turns[first] < turns[second]:
            right = (np.sign(risks[first] - risks[second]) + 1) / 2
            expected[:, [first, second]] += weights[first] * weights[second] * np.array([[right], [1]])
    np.testing.assert_allclose(concordant_pairs(cells, turns, events, risks, weights), expected, atol=1e-12)


def test_ranks_and_interpolation_are_scipys_and_numpys():
    values = np.random.default_rng(0).normal(size=(5, 50)).round(1).astype(np.float32)
    np.testing.assert_allclose(mid_ranks(values), (stats.rankdata(values, axis=1) - 0.5) / 50, rtol=1e-6)
    knots, heights = np.array([-1, 0, 0, 1.5]), np.array([-2, 1, 1, 4.0])
    found = interpolate(values, np.tile(knots, (5, 1)), np.tile(heights, (5, 1)))
    np.testing.assert_allclose(found, np.interp(values, knots, heights), atol=1e-12)


def test_a_fold_without_a_class_is_missing_and_counted_and_scores_are_not_pooled():
    scores = [-2, -1, 1, 2, 3, 3]  # pooled, the AUC would be 0.375
    overall = performance_of(two([0, 1, 0, 1, 0, 0]), scores, np.split(np.arange(6), 3)).figures()[0]
    assert (overall["auc"], overall["n_undefined"]) == (1, 1)


def test_class_figures_are_scikit_learns():
    X, y = planted(200, 1, 1)
    scores = (X[:, 0] - 0.75).round(1) + 0.01
    performance = performance_of(two(y), scores)
    overall, guess = performance.figures()[0], scores > 0
    assert overall["auc"] == pytest.approx(metrics.roc_auc_score(y, scores))
    assert overall["precision"] == pytest.approx(metrics.precision_score(y, guess))
    assert overall["negative_predictive_value"] == pytest.approx(metrics.precision_score(y, guess, pos_label=0))
    assert overall["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(y, guess))
    assert metrics.auc(ROC_GRID, performance.roc(1)) == pytest.approx(overall["auc"], abs=0.005)
    curves = performance.curves()
    assert [cell["n_samples"] for cell in curves["confusion"]] == metrics.confusion_matrix(y, guess).ravel().tolist()
    [even] = [point for point in curves["decision_curve"] if point["threshold"] == 0.5]
    assert even["net_benefit"] == pytest.approx(((guess & (y == 1)).sum() - (guess & (y == 0)).sum()) / 200)


@pytest.mark.parametrize("kind", ["levels", "numbers"])
def test_a_score_that_only_knows_a_confounder_is_at_chance(kind):
    rng = np.random.default_rng(0)
    z = rng.integers(2, size=4000) * 2.0 - 1 if kind == "levels" else rng.normal(size=4000)
    covariates = levels((z > 0).astype(int)) if kind == "levels" else Covariates(np.zeros(4000, int), z[None])
    scores, time = z + 0.1 * rng.normal(size=4000), rng.exponential(np.exp(-z))
    for outcome in (two(1.5 * z + rng.logistic(size=4000) > 0), Survival(time, time < 2, 1.0)):
        assert performance_of(outcome, scores).score > 0.65
        assert performance_of(outcome, scores, covariates=covariates).score == pytest.approx(0.5, abs=0.04)
    measured = Continuous(z + rng.normal(size=4000))
    assert performance_of(measured, scores, covariates=covariates).score == pytest.approx(0, abs=0.02)


def test_pairs_are_compared_within_their_subject_and_count_once():
    rng, subjects = np.random.default_rng(0), np.arange(400) // 2
    scores = 50 * rng.normal(size=200)[subjects] / 10 + rng.normal(size=400) + np.arange(400) % 2
    paired = performance_of(two(np.arange(400) % 2), scores, covariates=levels(subjects), subjects=subjects)
    expected = stats.binomtest(int((scores[1::2] > scores[::2]).sum()), 200)
    assert paired.estimate() == pytest.approx((expected.statistic, *expected.proportion_ci(method="wilson")), abs=1e-3)
    influence = paired.terms.influence(subjects)
    assert influence @ influence == pytest.approx(expected.statistic * (1 - expected.statistic) / 200)


def test_proportion_intervals_are_clopper_pearsons():
    for right, n in [(14, 14), (0, 9), (30, 47)]:
        expected = stats.binomtest(right, n).proportion_ci()
        assert intervals.proportion_interval(right / n, n, 1)[1:] == pytest.approx(tuple(expected))


def test_an_impossible_figure_is_an_internal_error():
    with pytest.raises(ArithmeticError, match="Internal error"):
        intervals.auc_interval(12.44, np.array([0.01, 0.1]), 1)


def draw(kind, rng, n):
    """An outcome, a good score and a weaker one."""
    x, other = rng.normal(size=(2, n))
    time, end = rng.exponential(np.exp(-x)), rng.exponential(2, n)
    outcomes = {
        "classes": two(1.5 * x + rng.logistic(size=n) > 0.5),
        "continuous": Continuous(x + rng.normal(size=n)),
        "survival": Survival(np.minimum(time, end), time < end, 0.5),
    }
    return outcomes[kind], x, (x + other) / 2


@pytest.mark.parametrize("kind", ["classes", "continuous", "survival"])
def test_the_intervals_of_fixed_models_cover_the_truth(kind):
    rng = np.random.default_rng(0)
    outcome, *scores = draw(kind, rng, 50_000)
    good, weak = (performance_of(outcome, each).score for each in scores)
    covered = np.zeros(2)
    for _ in range(300):
        outcome, *scores = draw(kind, rng, 100)
        one, other = (performance_of(outcome, each) for each in scores)
        (_, low, high), lead = one.estimate(), one.lead_over(other)
        covered += [low <= good <= high, lead.low <= good - weak <= lead.high]
    assert ((covered / 300 >= 0.91) & (covered / 300 <= 0.99)).all()


def test_continuous_figures_are_scikit_learns():
    outcome, scores, _ = draw("continuous", np.random.default_rng(0), 80)
    [row] = performance_of(outcome, scores).figures()
    assert row["r2"] == pytest.approx(metrics.r2_score(outcome.y, scores))
    assert row["rmse"] == pytest.approx(metrics.root_mean_squared_error(outcome.y, scores))
    assert row["mae"] == pytest.approx(metrics.mean_absolute_error(outcome.y, scores))


def test_regressions_are_scikit_learns_and_coxs():
    rng = np.random.default_rng(0)
    X, y = planted(90, 4, 2, n_classes=3)
    weights, intercepts = fit_regression(Classes(y, list("abc")), X.T, 10.0)
    logistic = LogisticRegression(C=0.1, tol=1e-10).fit(X, y == 2)
    np.testing.assert_allclose([*weights[2], intercepts[2]], [*logistic.coef_[0], *logistic.intercept_], atol=1e-4)
    measured = 1000 + X[:, 0] + rng.normal(size=90)
    np.testing.assert_allclose(
        fit_regression(Continuous(measured), X.T, 10.0)[0][0], Ridge(10).fit(X, measured).coef_, atol=1e-4
    )
    time, event = rng.exponential(np.exp(-X[:, 0])).round(1), rng.random(90) < 0.7

    def loss(w):
        scores = X @ w
        return (
            sum(np.log(np.exp(scores[time >= time[row]]).sum()) - scores[row] for row in np.flatnonzero(event)) + w @ w
        )

    found = fit_regression(Survival(time, event, 1.0), X.T, 2.0)[0][0]
    np.testing.assert_allclose(found, optimize.minimize(loss, np.zeros(4)).x, atol=1e-4)


def test_effects_are_hedges_g_the_fold_change_and_the_auc():
    X, y = planted(40, 2, 2)
    X[:, 1] = 20 - X[:, 1]
    effects = two(y).effects(X.T, 40, np.array([True, False]))
    t = stats.ttest_ind(X[y == 1], X[y == 0]).statistic
    assert effects["higher_in"].tolist() == effects["sets_apart"].tolist() == ["b", "a"]
    assert effects["effect_size"] == pytest.approx(np.abs(t) * np.sqrt(2 / 20) * (1 - 3 / 151))
    cases, controls = X[y == 1].mean(axis=0), X[y == 0].mean(axis=0)
    assert effects["fold_change"] == pytest.approx([2 ** (cases[0] - controls[0]), controls[1] / cases[1]])
    assert effects["own_score"] == pytest.approx(
        [metrics.roc_auc_score(y, X[:, 0]), metrics.roc_auc_score(y, -X[:, 1])]
    )


def test_a_feature_that_is_very_low_in_one_class_sets_that_class_apart():
    X, y = planted(90, 1, 0, n_classes=3)
    effects = Classes(y, list("abc")).effects((X[:, 0] - 5 * (y == 2))[None], 90, np.array([False]))
    assert effects["sets_apart"][0] == "c"
    assert effects["effect_size_high"][0] < -3
