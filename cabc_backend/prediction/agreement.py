"""How well a locked model's predictions agree with what happened: calibration slope, intercept and plot."""

from collections.abc import Iterator
from functools import singledispatch
from typing import Any

import numpy as np
from scipy.special import logit

from cabc_backend.outcomes.class_metrics import told_apart
from cabc_backend.outcomes.classes import Classes
from cabc_backend.outcomes.intervals import Estimate, Z, effective_subjects, normal_interval, proportion_interval
from cabc_backend.outcomes.outcome import Outcome
from cabc_backend.outcomes.performance import Record
from cabc_backend.outcomes.regression import fit_regression
from cabc_backend.outcomes.survival import Survival, SurvivalReadout

_MOST_GROUPS, _SUBJECTS_PER_GROUP = 10, 20
_PENALTY = 1e-6  # per standard deviation of the scores; it keeps the arithmetic finite
_SURE = 1e-12


@singledispatch
def agreement(outcome: Outcome, outputs: np.ndarray, subjects: np.ndarray, readout: Any) -> dict[str, list[Record]]:
    """The rows of "calibration_line" and, unless the outcome's own performance has them, of "calibration".

    This is for a measured value, whose intercept is the mean error.
    """
    predicted, observed = outputs[:, 0], outcome.observed
    line = _slope(outcome, predicted, subjects).named("slope")
    line |= _mean(observed - predicted, subjects).named("intercept")
    points = [
        {"predicted": predicted[rows].mean(), **_mean(observed[rows], subjects[rows]).named("observed")}
        for rows in _groups(predicted, subjects)
    ]
    return {"calibration_line": [line], "calibration": points}


@agreement.register
def _(outcome: Classes, outputs: np.ndarray, subjects: np.ndarray, readout: Any) -> dict[str, list[Record]]:
    """The intercept is that of a logistic regression in which the predicted log odds have a slope of 1."""
    lines = []
    for label in told_apart(len(outcome.labels)):
        line: Record = {"class": outcome.labels[label]}
        inside, scores = outcome.y == label, logit(np.clip(outputs[:, label], _SURE, 1 - _SURE))
        if inside.any() and not inside.all():
            own = Classes(inside.astype(np.int32), ["rest", "class"])
            intercept = fit_regression(own, np.empty((0, len(scores))), 0.0, scores[None])[1][0]
            shifted = scores[None] + intercept
            influence = own.residuals_at(shifted)[0] / own.curvature(shifted).sum()
            line |= _interval(intercept, influence, subjects).named("intercept")
            # Where the scores separate the classes, the likeliest slope is infinite.
            if scores[inside].min() < scores[~inside].max() and scores[~inside].min() < scores[inside].max():
                line |= _slope(own, scores, subjects).named("slope")
        lines.append(line)
    return {"calibration_line": lines}


@agreement.register
def _(
    outcome: Survival, outputs: np.ndarray, subjects: np.ndarray, readout: SurvivalReadout
) -> dict[str, list[Record]]:
    """The intercept is the log of observed over expected events, up to the last time of training (Crowson 2016)."""
    line: Record = {}
    risk = outputs[:, 0]
    events = outcome.event & (outcome.time <= readout.times[-1])
    hazards = np.append(0, readout.hazards)[np.searchsorted(readout.times, outcome.time, "right")]
    expected = hazards * np.exp(np.minimum(risk, 300))
    if events.any() and expected.any():
        excess = events.sum() / expected.sum()
        influence = (events - excess * expected) / events.sum()
        line |= _interval(np.log(excess), influence, subjects).named("intercept")
    if outcome.event.sum() > 1:
        line |= _slope(outcome, risk, subjects).named("slope")
    points = [
        {"predicted": outputs[rows, 2].mean(), **_survival(outcome.take(rows), subjects[rows]).named("observed")}
        for rows in _groups(outputs[:, 2], subjects)
    ]
    return {"calibration_line": [line], "calibration": points}


def _slope(outcome: Outcome, scores: np.ndarray, subjects: np.ndarray) -> Estimate:
    """Of a regression of the outcome on the scores, with the sandwich variance over subjects."""
    if len(scores) < 3 or not np.ptp(scores):
        return Estimate()
    standard = (scores - scores.mean()) / scores.std()
    (weights,), (intercept,) = fit_regression(outcome, standard[None], _PENALTY)
    fitted = (weights[0] * standard + intercept)[None]
    centred = standard - np.average(standard, weights=outcome.curvature(fitted)[0] + _SURE)
    information = outcome.information(centred[None, None], fitted)[0, 0, 0] + _PENALTY
    influence = centred * outcome.residuals_at(fitted)[0] / information
    return _interval(weights[0] / scores.std(), influence / scores.std(), subjects)


def _mean(values: np.ndarray, subjects: np.ndarray) -> Estimate:
    return _interval(values.mean(), (values - values.mean()) / len(values), subjects)


def _interval(value: float, influence: np.ndarray, subjects: np.ndarray) -> Estimate:
    """Given each row's influence. The factor is the variance of Student's t, for the doubt that few subjects leave."""
    n_subjects = len(np.unique(subjects))
    if n_subjects < 5:
        return Estimate(float(value))
    return normal_interval(float(value), np.bincount(subjects, influence), n_subjects / (n_subjects - 4))


def _survival(outcome: Survival, subjects: np.ndarray) -> Estimate:
    """Kaplan and Meier's estimate at the horizon, with Greenwood's variance on the log-log scale."""
    sets = outcome.risk_sets
    share = sets.value_at(sets.survival(), outcome.horizon, 1.0)
    if share > 0 and outcome.time.max() < outcome.horizon:
        return Estimate()
    if share in (0, 1):
        known = outcome.event | (outcome.time >= outcome.horizon)
        return proportion_interval(share, effective_subjects(subjects[known]), 1.0)
    events, at_risk = (counts[sets.times <= outcome.horizon] for counts in (sets.n_events, sets.at_risk()))
    variance = (events / at_risk / (at_risk - events)).sum() * len(subjects) / effective_subjects(subjects)
    reach = np.exp(Z * np.sqrt(variance) / -np.log(share))
    return Estimate(share, float(share**reach), float(share ** (1 / reach)))


def _groups(predicted: np.ndarray, subjects: np.ndarray) -> Iterator[np.ndarray]:
    n_groups = int(np.clip(len(np.unique(subjects)) // _SUBJECTS_PER_GROUP, 2, _MOST_GROUPS))
    return (rows for rows in np.array_split(np.argsort(predicted, kind="stable"), n_groups) if len(rows))
