"""From a model's scores to probabilities, values or risks that hold in new samples."""

from dataclasses import dataclass

import numpy as np

from cabc_backend.outcomes.outcome import Readout
from cabc_backend.outcomes.regression import fit_regression
from cabc_backend.outcomes.samples import Samples

_PENALTY = 0.1  # per standard deviation of the scores; it only keeps a perfect separation finite
_FLATTEST = 0.01  # a model that is no better than chance still puts its rows in order, and never in reverse


@dataclass(frozen=True, eq=False)
class Calibration:
    """A line for each of a model's scores, and the readout of the result."""

    slopes: np.ndarray
    intercepts: np.ndarray
    readout: Readout

    @classmethod
    def fit(cls, samples: Samples, rows: np.ndarray, scores: np.ndarray, keep_slope: bool = False) -> "Calibration":
        """Learn from `scores` of shape (n_scores, len(rows)), which the rows had no part in. Rows may repeat.

        The slope is the one among rows that are alike in the covariates. With `keep_slope` it is 1.
        """
        outcome, slopes = samples.outcome.take(rows), np.ones(len(scores))
        if not keep_slope:
            covariates = samples.covariates_of(rows)
            design = covariates.remove(scores)
            spread = np.where(design.std(axis=1) > 0, design.std(axis=1), 1.0)
            offset = outcome.offset if covariates and outcome.offset is not None else 0.0
            penalty = _PENALTY * len(rows) / len(np.unique(rows))
            weights = fit_regression(outcome, (design / spread[:, None])[:, None], penalty, offset)[0]
            slopes = np.maximum(weights[:, 0] / spread, _FLATTEST)
        scaled = slopes[:, None] * scores
        intercepts = fit_regression(outcome, np.empty((0, len(rows))), 0.0, scaled)[1]
        return cls(slopes, intercepts, outcome.readout(scaled + intercepts[:, None]))

    def apply(self, scores: np.ndarray) -> np.ndarray:
        """The calibrated scores."""
        return self.slopes[:, None] * scores + self.intercepts[:, None]

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        """The readout's outputs for a model's scores."""
        return self.readout.outputs(self.apply(scores))
