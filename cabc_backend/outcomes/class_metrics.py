"""Classification metrics of many models on many test splits at once. An undefined metric is NaN."""

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from cabc_backend.engine.concordance import concordant_pairs
from cabc_backend.engine.jobs import Ragged
from cabc_backend.outcomes.arithmetic import defined_mean, ratio
from cabc_backend.outcomes.kinds import CLASSES


class ClassPredictions:
    """Held-out class scores and the metrics that follow from them.

    Parameters
    ----------
    scores : of shape (n_models, n_test_rows, n_classes)
    y : of shape (n_rows,)
    tests
        The test rows of each split, in the order of `scores`.
    guess : of shape (n_models, n_test_rows)
        The predicted classes. None: those with the highest score.
    """

    def __init__(self, scores: np.ndarray, y: np.ndarray, tests: Ragged, guess: np.ndarray | None = None) -> None:
        self.scores, self.tests, self.truth = scores, tests, y[tests.items]
        n_models, _, self.n_classes = scores.shape
        self.sizes = tests.sizes()
        self._cells = np.arange(n_models, dtype=np.int64)[:, None] * len(self.sizes) + tests.owners()
        guess = scores.argmax(axis=2) if guess is None else guess
        self.hits = self._count(guess, guess == self.truth)
        self.guessed = self._count(guess)
        self.actual = self._count(self.truth)

    def _count(self, labels: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
        shape = (len(self.scores), len(self.sizes), self.n_classes)
        cells = (self._cells * self.n_classes + labels).ravel()
        return np.bincount(cells, None if weights is None else weights.ravel(), np.prod(shape)).reshape(shape)

    def by_class(self, metric: str) -> np.ndarray:
        """A metric of each class against the rest, of shape (n_models, n_splits, n_classes)."""
        size = self.sizes[:, None]
        rejected = size - self.actual - self.guessed + self.hits
        match metric:
            case "auc":
                return self._auc
            case "accuracy":
                return ratio(self.hits + rejected, size)
            case "balanced_accuracy":
                return (self.by_class("sensitivity") + self.by_class("specificity")) / 2
            case "sensitivity":
                return ratio(self.hits, self.actual)
            case "specificity":
                return ratio(rejected, size - self.actual)
            case "precision":
                return ratio(self.hits, self.guessed)
            case "negative_predictive_value":
                return ratio(rejected, size - self.guessed)
            case "true_positives":
                return self.hits
            case "false_positives":
                return self.guessed - self.hits
            case "true_negatives":
                return rejected
            case "false_negatives":
                return self.actual - self.hits
            case "f_measure":
                return ratio(2 * self.hits, self.actual + self.guessed)
            case "kappa":
                by_chance = ratio(self.actual * self.guessed + (size - self.actual) * (size - self.guessed), size)
                return ratio(self.hits + rejected - by_chance, size - by_chance)
        raise KeyError(metric)

    def overall(self, metric: str) -> np.ndarray:
        """A metric of shape (n_models, n_splits): that of the positive class, or the mean over more classes."""
        if metric == "accuracy":
            return ratio(self.hits.sum(axis=2), self.sizes)
        if metric == "kappa":
            by_chance = ratio((self.actual * self.guessed).sum(axis=2), self.sizes)
            return ratio(self.hits.sum(axis=2) - by_chance, self.sizes - by_chance)
        if metric == "balanced_accuracy":
            return self.by_class("sensitivity").mean(axis=2)
        values = self.by_class(metric)
        if metric in CLASSES.counts:
            return values[..., told_apart(self.n_classes)].sum(axis=2)
        if self.n_classes == 2:
            return values[..., 1]
        return defined_mean(values, axis=2) if metric == "precision" else values.mean(axis=2)

    def merit(self, weights: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
        """Per model, the weighted mean of some metrics, and the mean lead of the true class's score, capped at 1."""
        means = [weight * np.nan_to_num(defined_mean(self.overall(name), axis=1)) for name, weight in weights.items()]
        true = self.scores[:, np.arange(len(self.truth)), self.truth].astype(np.float64)
        lead = np.clip(true - (self.scores.sum(axis=2) - true) / (self.n_classes - 1), -1, 1)
        return np.sum(means, axis=0), ratio(lead.sum(axis=1), len(self.truth))

    @cached_property
    def _auc(self) -> np.ndarray:
        auc, cells = np.empty(self.actual.shape), self._cells.ravel()
        for label in range(self.n_classes):
            inside = np.tile(self.truth == label, len(self.scores))
            counts = concordant_pairs(cells, ~inside, inside, self.scores[..., label].ravel(), np.ones(len(cells)))
            wins, pairs = (np.bincount(cells, count, auc[..., 0].size) for count in counts)
            auc[..., label] = ratio(wins, pairs).reshape(auc.shape[:2])
        return auc


def told_apart(n_classes: int) -> list[int]:
    """The classes that are each compared with the rest. Of two, the positive one says all."""
    return [1] if n_classes == 2 else list(range(n_classes))
