"""Held-out performance of feature sets over the folds of a validation, with intervals."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cabc_backend.engine.jobs import Ragged
from cabc_backend.outcomes import intervals
from cabc_backend.outcomes.arithmetic import defined_mean
from cabc_backend.outcomes.class_metrics import Predictions
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import subject_counts

ROC_GRID = np.linspace(0, 1, 101)


class Estimate(NamedTuple):
    """A figure and its 95% interval; NaN where undefined."""

    value: float
    low: float
    high: float


class Performance:
    """The figures of several models, each tested on the same folds.

    Figures are means over the folds, weighted by their size; scores are never pooled across folds.

    Parameters
    ----------
    scores
        Per fold, of shape (n_models, n_test_rows, n_classes).
    tests
        Per fold, its test rows.
    """

    def __init__(self, samples: Samples, scores: Sequence[np.ndarray], tests: Sequence[np.ndarray]) -> None:
        self.samples = samples
        self.predictions = Predictions(np.concatenate(scores, axis=1), samples.y, Ragged.of(tests))
        self._rows = self.predictions.tests.items
        self._inflation = intervals.CROSS_VALIDATION if len(tests) > 1 else intervals.ONE_TEST_SET

    def _labels(self, label: int | None) -> list[int]:
        return list(range(self.samples.n_classes)) if label is None else [label]

    def mean(self, model: int, metric: str, label: int | None = None) -> float:
        """A metric overall, or for one class against the rest."""
        sizes = self.predictions.sizes
        if label is None and metric in ("accuracy", "kappa"):
            return float(defined_mean(self.predictions.overall(metric)[model], 0, sizes))
        if metric == "balanced_accuracy":
            parts = [("sensitivity", label), ("specificity", label)]
            if label is None:
                parts = [("sensitivity", each) for each in self._labels(None)]
            return float(np.mean([self.mean(model, *part) for part in parts]))
        by_class = defined_mean(self.predictions.by_class(metric)[model], 0, sizes[:, None])
        if label is None and self.samples.n_classes > 2:
            return float(defined_mean(by_class, 0) if metric == "precision" else by_class.mean())
        return float(by_class[1 if label is None else label])

    def estimate(
        self, model: int, metric: str, label: int | None = None, upper_variance_factor: float = 1.0
    ) -> Estimate:
        """AUC, balanced accuracy or accuracy with its interval. The factor widens the upper limit alone."""
        value = self.mean(model, metric, label)
        low, high = self._interval(value, metric, label, self._inflation)
        if upper_variance_factor != 1:
            _, high = self._interval(value, metric, label, self._inflation * upper_variance_factor)
        return Estimate(value, low, high)

    def _interval(self, value: float, metric: str, label: int | None, inflation: float) -> tuple[float, float]:
        if metric == "accuracy":
            count = intervals.effective_subjects(self.samples, self._rows)
            return intervals.proportion_interval(value, count, inflation)
        inside, outside = np.array([self._class_sizes(each, metric) for each in self._labels(label)]).T
        if metric == "auc":
            return intervals.auc_interval(value, inside, outside, inflation)
        count = intervals.balanced_count(inside if label is None else np.append(inside, outside))
        return intervals.proportion_interval(value, count, inflation)

    def _class_sizes(self, label: int, metric: str) -> list[float]:
        """The subjects inside and outside a class; for the AUC, only those of folds that have both."""
        rows = self._rows
        if metric == "auc":
            rows = rows[~np.isnan(self.predictions.by_class("auc")[0, :, label])[self.predictions.tests.owners()]]
        inside = self.samples.y[rows] == label
        return [intervals.effective_subjects(self.samples, part) for part in (rows[inside], rows[~inside])]

    def n_subjects(self, label: int | None = None) -> int:
        """The number of subjects tested, overall or in one class."""
        if label is None:
            return len(np.unique(self.samples.subjects[self._rows]))
        return int(subject_counts(self.samples, self._rows)[label])

    def n_undefined(self, label: int | None = None) -> int:
        """The number of folds that lack an AUC."""
        return int(np.isnan(self.predictions.by_class("auc")[0][:, self._labels(label)]).any(axis=1).sum())

    def roc(self, model: int, label: int) -> np.ndarray:
        """The sensitivity for a class at each false positive rate of ROC_GRID, averaged over the folds."""
        tests = self.predictions.tests
        curves = np.full((len(tests.sizes()), len(ROC_GRID)), np.nan)
        folds = zip(
            tests.lists(self.predictions.scores[model, :, label]),
            tests.lists(self.predictions.truth == label),
            strict=True,
        )
        for curve, (scores, inside) in zip(curves, folds, strict=True):
            if inside.any() and not inside.all():
                step_of = np.unique(-scores, return_inverse=True)[1]
                false, true = (
                    np.append(0, np.bincount(step_of, side).cumsum() / side.sum()) for side in (~inside, inside)
                )
                curve[:] = np.interp(ROC_GRID + 1e-12, false, true)
        return defined_mean(curves, 0, tests.sizes()[:, None])
