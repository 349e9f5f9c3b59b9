"""The statistics of survival against their definitions, and against scikit-survival where it is installed."""

import numpy as np
import pytest

from cabc_backend.outcomes.covariates import Covariates
from cabc_backend.outcomes.performance import HeldOut
from cabc_backend.outcomes.regression import fit_regression
from cabc_backend.outcomes.survival import Survival
from tests.outcomes.test_performance import performance_of

HORIZON = 0.6


@pytest.fixture(params=range(3))
def drawn(request):
    """An outcome with tied times and times of 0, its features, and tied risks."""
    rng = np.random.default_rng(request.param)
    X = rng.normal(size=(120, 3))
    time, end = rng.exponential(np.exp(-X[:, 0])), rng.exponential(2, 120)
    return Survival(np.minimum(time, end).round(1), time < end, HORIZON), X, X[:, 0].round(1)


def product_limit(time, ends, leaves_first, at):
    """The share that has not ended by `at`. At one time, those who `leaves_first` are no longer at risk."""
    steps = np.unique(time[ends & (time <= at)])
    return np.prod(
        [1 - (ends & (time == t)).sum() / ((time >= t) & ~(leaves_first & (time == t))).sum() for t in steps]
    )


def breslow(outcome, risk, at):
    ended = outcome.time[outcome.event & (outcome.time <= at)]
    return sum(1 / np.exp(risk[outcome.time >= t]).sum() for t in ended)


def test_figures_are_those_of_one_pair_at_a_time(drawn):
    outcome, _, risk = drawn
    time, event = outcome.time, outcome.event
    right = (np.sign(risk[:, None] - risk) + 1) / 2
    comparable = event[:, None] & ((time[:, None] < time) | ((time[:, None] == time) & ~event))
    uncensored = np.array([product_limit(time, ~event, event, min(t, HORIZON)) for t in time])
    case, control = (event & (time <= HORIZON)) / uncensored, (time > HORIZON) / uncensored
    survival = np.exp(-breslow(outcome, risk, HORIZON) * np.exp(risk))
    [found] = performance_of(outcome, risk).figures()
    assert found["c_index"] == pytest.approx(right[comparable].mean())
    assert found["time_auc"] == pytest.approx(case @ right @ control / case.sum() / control.sum())
    assert found["brier"] == pytest.approx(np.mean(case * survival**2 + control * (1 - survival) ** 2))


def test_the_curves_are_kaplan_and_meiers(drawn):
    outcome, _, risk = drawn
    points = performance_of(outcome, risk).curves()["kaplan_meier"]
    assert {point["risk_group"] for point in points} == {"low", "high"}
    for point in points:
        group = (risk > np.median(risk)) == (point["risk_group"] == "high")
        time, event = outcome.time[group], outcome.event[group]
        assert point["survival"] == pytest.approx(product_limit(time, event, False, point["time"]))
        assert point["n_at_risk"] == (time >= point["time"]).sum()


def test_a_hazard_ratio_has_walds_interval_at_the_top_of_the_likelihood(drawn):
    outcome, X, _ = drawn

    def likelihood(weight):
        risk = weight * X[:, 0]
        return sum(
            risk[i] - np.log(np.exp(risk[outcome.time >= outcome.time[i]]).sum()) for i in outcome.event.nonzero()[0]
        )

    weight, low, high = np.log(outcome.hazard_ratio(X[:, 0], 1.0))
    before, top, after = (likelihood(weight + step) for step in (-0.01, 0, 0.01))
    assert top > max(before, after)
    reach = 1.96 / np.sqrt((2 * top - before - after) / 0.01**2)
    assert (low, high) == pytest.approx((weight - reach, weight + reach), abs=1e-3)


def test_figures_and_models_are_scikit_survivals(drawn):
    metrics = pytest.importorskip("sksurv.metrics")
    from sksurv.linear_model import CoxPHSurvivalAnalysis
    from sksurv.nonparametric import kaplan_meier_estimator

    outcome, X, _ = drawn
    y = np.rec.fromarrays([outcome.event, outcome.time])
    cox = CoxPHSurvivalAnalysis(alpha=2.0).fit(X, y)
    np.testing.assert_allclose(fit_regression(outcome, X.T, 2.0)[0][0], cox.coef_, atol=1e-5)
    risk, survival = cox.predict(X), [curve(HORIZON) for curve in cox.predict_survival_function(X)]
    np.testing.assert_allclose(outcome.risk_sets.baseline_hazard(risk), cox.cum_baseline_hazard_.y)
    np.testing.assert_allclose(outcome.readout(risk[None]).outputs(risk[None])[:, 2], survival)
    np.testing.assert_allclose(outcome.risk_sets.survival(), kaplan_meier_estimator(outcome.event, outcome.time)[1])

    [found] = performance_of(outcome, risk).figures()
    high = (risk > np.median(risk))[:, None]
    assert found["c_index"] == pytest.approx(metrics.concordance_index_censored(outcome.event, outcome.time, risk)[0])
    assert found["time_auc"] == pytest.approx(metrics.cumulative_dynamic_auc(y, y, risk, HORIZON)[1])
    assert found["brier"] == pytest.approx(metrics.brier_score(y, y, survival, HORIZON)[1][0])
    assert found["hazard_ratio"] == pytest.approx(np.exp(CoxPHSurvivalAnalysis().fit(high, y).coef_[0]), rel=1e-3)


def test_two_repeats_that_disagree_still_give_two_halves():
    rng, rows = np.random.default_rng(0), np.arange(200)
    outcome, risks = Survival(rng.exponential(size=200), rng.random(200) < 0.7, HORIZON), rng.normal(size=(1, 400))
    held_out = HeldOut.of([rows, rows], rows, Covariates.none(200))
    outputs = outcome.readout(risks[:, :200]).outputs(risks)
    points = outcome.performance(held_out, outputs).curves()["kaplan_meier"]
    assert max(point["n_at_risk"] for point in points if point["risk_group"] == "high") == pytest.approx(100, abs=10)


@pytest.mark.parametrize("seed", range(3))
def test_sharper_targets_follow_the_true_risk_better_than_the_null_models_residuals(seed):
    rng = np.random.default_rng(seed)
    terms = rng.normal(size=(6, 500))
    risk = 0.6 * terms.sum(axis=0)
    time, end = rng.exponential(np.exp(-risk)), rng.exponential(2, 500)
    outcome = Survival(np.minimum(time, end), time < end, HORIZON)
    plain, sharper = np.corrcoef([risk, outcome.targets[0], outcome.sharper_targets(terms)[0]])[0, 1:]
    assert sharper > plain + 0.01
    assert outcome.sharper_targets(terms[:0]) == pytest.approx(outcome.targets)


def test_each_terms_own_information_is_on_the_diagonal(drawn):
    outcome, X, risk = drawn
    sets = outcome.risk_sets
    assert sets.own_information(X.T, risk) == pytest.approx(np.diag(sets.information(X.T, risk)))
