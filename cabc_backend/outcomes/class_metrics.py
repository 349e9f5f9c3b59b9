"""Classification metrics of many models on many test splits at once. An undefined metric is NaN."""

from functools import cached_property

import numpy as np

from cabc_backend.engine.jobs import Ragged
from cabc_backend.outcomes.arithmetic import defined_mean, ratio


class Predictions:
    """Held-out class scores and the metrics that follow from them.

    Parameters
    ----------
    scores : of shape (n_models, n_test_rows, n_classes)
        The predicted class has the highest score.
    y : of shape (n_rows,)
    tests
        The test rows of each split, in the order of `scores`.
    """

    def __init__(self, scores: np.ndarray, y: np.ndarray, tests: Ragged) -> None:
        self.scores, self.tests, self.truth = scores, tests, y[tests.items]
        n_models, _, self.n_classes = scores.shape
        self.sizes = tests.sizes()
        self._cells = np.arange(n_models, dtype=np.int64)[:, None] * len(self.sizes) + tests.owners()
        guess = scores.argmax(axis=2)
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
        if self.n_classes == 2:
            return values[..., 1]
        return defined_mean(values, axis=2) if metric == "precision" else values.mean(axis=2)

    def confusion(self) -> np.ndarray:
        """True and false positives, then true and false negatives, of shape (n_models, n_splits, 4)."""
        missed = self.actual - self.hits
        counts = [self.hits, self.guessed - self.hits, self.sizes[:, None] - self.guessed - missed, missed]
        return np.stack(counts, axis=-1)[:, :, int(self.n_classes == 2) :].sum(axis=2)

    def margin(self) -> np.ndarray:
        """Per model, the mean lead of the true class's score over the others' mean, capped at 1."""
        true = self.scores[:, np.arange(len(self.truth)), self.truth].astype(np.float64)
        lead = np.clip(true - (self.scores.sum(axis=2) - true) / (self.n_classes - 1), -1, 1)
        return ratio(lead.sum(axis=1), len(self.truth))

    @cached_property
    def _auc(self) -> np.ndarray:
        # One sort serves all models and splits: a key is the cell, then the score's bits in the floats' order.
        wins = np.zeros(self.actual.shape)
        for label in range(self.n_classes):
            bits = (self.scores[..., label].astype(np.float32) + np.float32(0)).view(np.int32).astype(np.int64)
            keys, inside = (self._cells << 32) + np.where(bits < 0, ~bits, bits + 2**31), self.truth == label
            rest, own = np.sort(keys[:, ~inside], axis=None), keys[:, inside].ravel()
            below = (np.searchsorted(rest, own) + np.searchsorted(rest, own, "right")) / 2
            below -= np.searchsorted(rest, own >> 32 << 32)
            wins[..., label] = np.bincount(own >> 32, below, wins[..., 0].size).reshape(wins.shape[:2])
        return ratio(wins, self.actual * (self.sizes[:, None] - self.actual))
