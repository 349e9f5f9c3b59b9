"""A time to an event, perhaps censored, as the outcome."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cabc_backend.engine.concordance import concordant_pairs
from cabc_backend.engine.jobs import Ragged
from cabc_backend.outcomes.arithmetic import defined_mean, ratio
from cabc_backend.outcomes.continuous import ResidualPredictions
from cabc_backend.outcomes.intervals import Estimate, Z
from cabc_backend.outcomes.kinds import SURVIVAL
from cabc_backend.outcomes.outcome import Outcome
from cabc_backend.outcomes.performance import HeldOut
from cabc_backend.outcomes.regression import fit_regression
from cabc_backend.outcomes.survival_performance import SurvivalPerformance
from cabc_backend.outcomes.survival_times import RiskSets

_HAZARD_PENALTY = 1e-3  # keeps a hazard ratio finite where one group has no event
_NOTABLE_Z = 1.5
_MOST_TIMES = 200  # of a stored baseline hazard


@dataclass(frozen=True)
class SurvivalReadout:
    """The risk, whether it is above the training rows' median, and the probability of no event up to `horizon`.

    `hazards` is the cumulative hazard of a score of 0 at each of `times`.
    """

    horizon: float
    median_risk: float
    times: list[float]
    hazards: list[float]

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        hazard = [0.0, *self.hazards][np.searchsorted(self.times, self.horizon, "right")]
        risk = scores[0]
        return np.column_stack([risk, risk > self.median_risk, np.exp(-hazard * np.exp(np.minimum(risk, 300)))])

    def summary(self) -> dict[str, Any]:
        return {}

    def columns(self, outputs: np.ndarray) -> dict[str, Any]:
        return {
            "score": outputs[:, 0],
            "risk_group": np.where(outputs[:, 1], "high", "low").tolist(),
            "survival": outputs[:, 2],
        }


class SurvivalPredictions(ResidualPredictions):
    """Predicted martingale residuals serve as risks."""

    def __init__(self, scores: np.ndarray, outcome: "Survival", tests: Ragged) -> None:
        super().__init__(scores, outcome.targets, tests)
        self._turns, self._event = outcome.risk_sets.turns[tests.items], outcome.event[tests.items]

    def overall(self, metric: str) -> np.ndarray:
        n_models, n_splits = len(self.scores), len(self.tests.sizes())
        cells = (np.arange(n_models, dtype=np.int64)[:, None] * n_splits + self.tests.owners()).ravel()
        turns, event = np.tile(self._turns, n_models), np.tile(self._event, n_models)
        pairs = concordant_pairs(cells, turns, event, self.scores.ravel(), np.ones(len(cells)))
        return ratio(*(np.bincount(cells, count, n_models * n_splits) for count in pairs)).reshape(n_models, n_splits)


@dataclass(frozen=True, eq=False)
class Survival(Outcome):
    """Each row's `time`, and whether it ended with an `event`. Survival is predicted for the time `horizon`."""

    kind = SURVIVAL

    time: np.ndarray
    event: np.ndarray
    horizon: float

    @cached_property
    def risk_sets(self) -> RiskSets:
        return RiskSets(self.time, self.event)

    @cached_property
    def strata(self) -> np.ndarray:
        return self.event.astype(np.int32)

    @property
    def observed(self) -> np.ndarray:
        return self.risk_sets.turns

    def sharper_targets(self, terms: np.ndarray) -> np.ndarray:
        """The working response of a Cox ridge regression on the terms, with the same weight for every row.

        The null model's residuals have a long tail of survivors, which grows with the spread of the risks. Here the
        risks that the terms explain enter as they are, and only what is left goes through the residuals.
        """
        offset = 0.0 if self.offset is None else self.offset
        risks = fit_regression(self, terms, float(max(self.event.sum(), 1)), offset)[0] @ terms
        return self.event.mean() * risks + self.residuals_at(offset + risks)

    def essential_strata(self) -> dict[int, str]:
        return {1: "the event"}

    def most_folds(self, subjects_per_stratum: np.ndarray) -> int:
        return int(min(subjects_per_stratum[1:].sum(), subjects_per_stratum.sum() // 3))

    def residuals_at(self, scores: np.ndarray) -> np.ndarray:
        return self.event - self.curvature(scores)

    def curvature(self, scores: np.ndarray) -> np.ndarray:
        return self.risk_sets.expected_events(scores[0])[None]

    def information(self, design: np.ndarray, scores: np.ndarray) -> np.ndarray:
        return self.risk_sets.information(design[0], scores[0])[None]

    def explained(self, centred: np.ndarray, known: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | int]:
        """A long survivor's residual varies most, so a feature that rests on a few of them would look significant.

        Where one does, its variance is taken to be at least that of Cox's score test.
        """
        explained, between = super().explained(centred, known)
        n_rows, total = len(self.time), np.einsum("ij,ij->i", centred, centred)
        notable = np.flatnonzero(explained * n_rows > _NOTABLE_Z**2 * total)
        scores = np.zeros(n_rows) if self.offset is None else self.offset[0]
        plain = total[notable] * self.targets.var()
        explained[notable] *= plain / np.maximum(plain, self.risk_sets.own_information(centred[notable], scores))
        return explained, between

    def hazard_ratio(self, values: np.ndarray, variance_factor: float) -> Estimate:
        """Per unit of `values`, from a Cox model of them alone, with Wald's interval."""
        if not self.event.any() or not np.ptp(values):
            return Estimate()
        weight = fit_regression(self, values[None], _HAZARD_PENALTY)[0][0, 0]
        information = self.risk_sets.information(values[None], weight * values)[0, 0] + _HAZARD_PENALTY
        reach = Z * np.sqrt(variance_factor / information)
        return Estimate(*np.exp(np.minimum([weight, weight - reach, weight + reach], 300)).tolist())

    def effects(self, values: np.ndarray, n_subjects: int, are_logarithms: np.ndarray) -> dict[str, np.ndarray]:
        figures = np.empty((4, len(values)))
        for column, feature in zip(figures.T, values - defined_mean(values, 1)[:, None], strict=True):
            rows = np.flatnonzero(~np.isnan(feature))
            own, feature = self.take(rows), feature[rows]
            pairs = concordant_pairs(np.zeros(len(rows)), own.risk_sets.turns, own.event, feature, np.ones(len(rows)))
            concordance = ratio(pairs[0].sum(), pairs[1].sum())
            column[:3] = own.hazard_ratio(feature / (feature.std() or 1), len(self.time) / n_subjects)
            column[3] = np.maximum(concordance, 1 - concordance)
        return dict(zip(("effect_size", "effect_size_low", "effect_size_high", "own_score"), figures, strict=True))

    def predictions(self, scores: np.ndarray, tests: Ragged) -> SurvivalPredictions:
        return SurvivalPredictions(scores, self, tests)

    def readout(self, scores: np.ndarray) -> SurvivalReadout:
        sets, hazards = self.risk_sets, self.risk_sets.baseline_hazard(np.clip(scores[0], -300, 300))
        steps = np.flatnonzero(sets.n_events)
        times = np.union1d(sets.times[steps[:: 1 + len(steps) // _MOST_TIMES]], [self.horizon, sets.times[-1]])
        at_times = np.append(0, hazards)[sets.times.searchsorted(times, "right")]
        return SurvivalReadout(self.horizon, float(np.median(scores)), times.tolist(), at_times.tolist())

    def performance(self, held_out: HeldOut, outputs: np.ndarray) -> SurvivalPerformance:
        return SurvivalPerformance(held_out, outputs, self)

    def summary(self) -> dict[str, Any]:
        return {"n_events": int(self.event.sum()), "horizon": self.horizon}

    def describe(self) -> str:
        n_events, n_censored = self.event.sum(), (~self.event).sum()
        return f"{n_events:,} events and {n_censored:,} censored, with times up to {self.time.max():.5g}"

    def columns(self) -> dict[str, Any]:
        return {"observed": self.time, "event": self.event}
