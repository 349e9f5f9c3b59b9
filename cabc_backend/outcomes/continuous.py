"""A measured value as the outcome."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cabc_backend.engine.jobs import Ragged
from cabc_backend.outcomes.arithmetic import defined_mean, ratio
from cabc_backend.outcomes.intervals import Estimate, Z, effective_subjects, normal_interval, r2_interval
from cabc_backend.outcomes.kinds import CONTINUOUS
from cabc_backend.outcomes.outcome import Outcome
from cabc_backend.outcomes.performance import HeldOut, Performance, Record, Terms

_MOST_STRATA, _ROWS_PER_STRATUM = 5, 10


class ResidualPredictions:
    """Predictions of a null model's residuals, of shape (n_models, n_test_rows, 1), on many test splits."""

    def __init__(self, scores: np.ndarray, residuals: np.ndarray, tests: Ragged) -> None:
        self.scores, self.tests, self._observed = scores[..., 0], tests, residuals[0, tests.items]

    def merit(self, weights: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
        """The correlation with the residuals, which unlike R² does not punish a small forest for its noise."""
        scores = self.scores - self.scores.mean(axis=1, keepdims=True)
        observed = self._observed - self._observed.mean()
        correlation = np.nan_to_num(ratio(scores @ observed, np.linalg.norm(scores, axis=1) * np.linalg.norm(observed)))
        return correlation, correlation

    def overall(self, metric: str) -> np.ndarray:
        errors = self.scores - self._observed
        if metric == "mae":
            return self._means(np.abs(errors))
        if metric == "rmse":
            return np.sqrt(self._means(errors**2))
        return 1 - ratio(self._means(errors**2), np.mean(self._observed**2))

    def _means(self, values: np.ndarray) -> np.ndarray:
        sizes = self.tests.sizes()
        return ratio(np.array([np.bincount(self.tests.owners(), row, len(sizes)) for row in values]), sizes)


@dataclass(frozen=True)
class ContinuousReadout:
    """The score is the predicted value."""

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        return scores.T

    def summary(self) -> dict[str, Any]:
        return {}

    def columns(self, outputs: np.ndarray) -> dict[str, Any]:
        return {"score": outputs[:, 0]}


class ContinuousPerformance(Performance):
    """With covariates, errors and variance are those that the covariates leave: R² is then a partial one."""

    def __init__(self, held_out: HeldOut, outputs: np.ndarray, y: np.ndarray) -> None:
        super().__init__(held_out, outputs)
        observed, covariates = y[held_out.rows], held_out.covariates.take(held_out.rows)
        self._errors = observed - outputs[:, 0]
        self._deviations, adjusted = covariates.remove(np.array([observed, self._errors]))
        if held_out.covariates:
            self._errors = adjusted

    @cached_property
    def terms(self) -> Terms:
        return Terms((self._deviations**2 - self._errors**2)[None], self._deviations[None] ** 2)

    def _interval(self, factor: float) -> Estimate:
        """Fisher's interval holds for normal outcomes. A few far values carry most of the variance, and count less."""
        kurtosis = float(ratio(np.mean(self._deviations**4), np.mean(self._deviations**2) ** 2))
        n_subjects = effective_subjects(self._subjects)
        if self.held_out.sides == 2:  # a comparison within the subject takes no subject's degree of freedom away
            n_subjects -= self.held_out.covariates.take(self.held_out.rows).n_parameters
        return r2_interval(self.score, n_subjects / np.sqrt(max(1.0, kurtosis / 3)), factor)

    def _mean_error(self, power: int) -> Estimate:
        terms = Terms(np.abs(self._errors[None]) ** power, np.ones((1, len(self._errors))))
        mean = normal_interval(float(terms.means()[0]), terms.influence(self._subjects), self.held_out.variance_factor)
        return Estimate(*(max(figure, 0.0) ** (1 / power) for figure in mean))

    def figures(self) -> list[Record]:
        errors = self._mean_error(2).named("rmse") | self._mean_error(1).named("mae")
        return [{"n_subjects": self.held_out.n_subjects, **self.estimate().named("r2"), **errors}]


@dataclass(frozen=True, eq=False)
class Continuous(Outcome):
    """Each row's value `y`, as float64."""

    kind = CONTINUOUS
    longest_step = np.inf

    y: np.ndarray

    @cached_property
    def strata(self) -> np.ndarray:
        n_strata = np.clip(len(self.y) // _ROWS_PER_STRATUM, 1, _MOST_STRATA)
        return np.argsort(np.argsort(self.y, kind="stable")) * n_strata // len(self.y)

    @property
    def observed(self) -> np.ndarray:
        return self.y

    def most_folds(self, subjects_per_stratum: np.ndarray) -> int:
        return int(subjects_per_stratum.sum()) // 2

    def residuals_at(self, scores: np.ndarray) -> np.ndarray:
        return self.y - scores

    def curvature(self, scores: np.ndarray) -> np.ndarray:
        return np.ones_like(scores)

    def comparable(self, scores: np.ndarray) -> np.ndarray:
        return scores

    def effects(self, values: np.ndarray, n_subjects: int, are_logarithms: np.ndarray) -> dict[str, np.ndarray]:
        x, y = (side - defined_mean(side, 1)[:, None] for side in (values, np.where(np.isnan(values), np.nan, self.y)))
        r = np.clip(ratio(np.nansum(x * y, axis=1), np.sqrt(np.nansum(x**2, axis=1) * np.nansum(y**2, axis=1))), -1, 1)
        reach = Z / np.sqrt(np.maximum((~np.isnan(values)).mean(axis=1) * n_subjects - 3, 1))
        low, high = (np.tanh(np.arctanh(r * (1 - 1e-12)) + side) for side in (-reach, reach))
        return {"effect_size": r, "effect_size_low": low, "effect_size_high": high, "own_score": r**2}

    def predictions(self, scores: np.ndarray, tests: Ragged) -> ResidualPredictions:
        return ResidualPredictions(scores, self.targets, tests)

    def readout(self, scores: np.ndarray) -> ContinuousReadout:
        return ContinuousReadout()

    def performance(self, held_out: HeldOut, outputs: np.ndarray) -> ContinuousPerformance:
        return ContinuousPerformance(held_out, outputs, self.y)

    def summary(self) -> dict[str, Any]:
        return {}

    def describe(self) -> str:
        return f"values from {self.y.min():.4g} to {self.y.max():.4g}, with a median of {np.median(self.y):.4g}"

    def columns(self) -> dict[str, Any]:
        return {"observed": self.y}
