"""The classifiers behind the methods. Each fits one model per pair of a row split and a group of features."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Protocol

import numpy as np

from cabc_backend.engine.batches import ForestOptions, forest_votes, impurity_importance
from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.engine.slots import Matrix, build_matrix
from cabc_backend.engine.svm import fit_svms
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import folds
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.parallel import pause, stop_flag

FINAL_TREES = 500  # a model that is fitted once can afford to be less noisy


class Classifier(Protocol):
    """What measuring performance needs from a classifier."""

    def prepare(self, samples: Samples) -> Any:
        """Complete samples in the form that the other methods take as `data`."""

    def scores(self, data: Any, splits: Splits, groups: Ragged) -> np.ndarray:
        """Class scores of the test rows, of shape (n_groups, n_test_rows, n_classes)."""


class Learner(Classifier, Protocol):
    """A classifier that can also weigh features."""

    def importances(self, data: Any, splits: Splits, groups: Ragged) -> np.ndarray:
        """The importance of each entry of `groups.items` within its group, from the training rows."""

    def final(self) -> "Learner":
        """This learner as the model whose performance is reported: all classes weigh the same."""


@dataclass(frozen=True)
class ForestLearner:
    """The engine's random forests."""

    options: ForestOptions

    def prepare(self, samples: Samples) -> Matrix:
        return build_matrix(samples.values, samples.y, samples.n_classes, pause)

    def scores(self, data: Matrix, splits: Splits, groups: Ragged) -> np.ndarray:
        return forest_votes(data, splits, groups, self.options, pause)

    def importances(self, data: Matrix, splits: Splits, groups: Ragged) -> np.ndarray:
        return impurity_importance(data, splits, groups, self.options, pause)

    def final(self) -> "ForestLearner":
        n_trees = max(self.options.n_trees, min(FINAL_TREES, 5 * self.options.n_trees))
        return ForestLearner(self.options._replace(n_trees=n_trees, sampling="balanced"))


@dataclass(frozen=True)
class SVMLearner:
    """The engine's linear SVMs."""

    balanced: bool = False

    def prepare(self, samples: Samples) -> Samples:
        return samples

    def scores(self, data: Samples, splits: Splits, groups: Ragged) -> np.ndarray:
        return fit_svms(data.values, data.y, data.n_classes, splits, groups, self.balanced, pause, stop_flag())[0]

    def importances(self, data: Samples, splits: Splits, groups: Ragged) -> np.ndarray:
        return fit_svms(data.values, data.y, data.n_classes, splits, groups, self.balanced, pause, stop_flag())[1]

    def final(self) -> "SVMLearner":
        return replace(self, balanced=True)


@dataclass(frozen=True)
class EstimatorLearner:
    """Any scikit-learn classifier, on features standardised on its training rows."""

    estimator: Any

    def __post_init__(self) -> None:
        if not (hasattr(self.estimator, "fit") and hasattr(self.estimator, "predict")):
            raise InputError(f"{self.estimator!r} is no scikit-learn classifier; give one, or leave the default.")

    def prepare(self, samples: Samples) -> Samples:
        return samples

    def scores(self, data: Samples, splits: Splits, groups: Ragged) -> np.ndarray:
        by_group = []
        for columns in groups.lists():
            by_split = [_class_scores(fit, data.n_classes) for fit in self.fits(data, splits, columns)]
            by_group.append(np.concatenate(by_split))
        return np.array(by_group, np.float32)

    def importances(self, data: Samples, splits: Splits, groups: Ragged) -> np.ndarray:
        return np.concatenate([self._importance(data, splits, columns) for columns in groups.lists()])

    def _importance(self, data: Samples, splits: Splits, columns: np.ndarray) -> np.ndarray:
        """The estimator's own, or else permutation importance on folds of the training rows."""
        own = [_own_importance(fit.model) for fit in self.fits(data, splits, columns)]
        if all(np.shape(importance) == columns.shape for importance in own):
            return np.mean(own, axis=0)
        rng = np.random.default_rng(splits.seeds)
        inner = Splits.of([pair for train in splits.train.lists() for pair in folds(data, train, 3, 1, rng)], rng)
        return np.mean([fit.permutation_importance(n_shuffles=5) for fit in self.fits(data, inner, columns)], axis=0)

    def final(self) -> "EstimatorLearner":
        return self

    def fits(self, data: Samples, splits: Splits, columns: np.ndarray) -> Iterator["Fit"]:
        """A fitted copy of the estimator for each split. A random_state that is unset takes the split's seed."""
        from sklearn.base import clone  # slow to import, and not needed by nodes or commands
        from sklearn.preprocessing import StandardScaler

        table = data.values[columns].T.astype(np.float64)
        for train, test, seed in zip(splits.train.lists(), splits.test.lists(), splits.seeds, strict=True):
            pause()
            model, state = clone(self.estimator), int(seed) % 2**31
            unset = [key for key, value in model.get_params().items() if key.endswith("random_state") and value is None]
            scaled = StandardScaler().fit(table[train]).transform(table)
            model.set_params(**dict.fromkeys(unset, state)).fit(scaled[train], data.y[train])
            yield Fit(model, scaled[test], data.y[test], state)


@dataclass(frozen=True)
class Fit:
    """A fitted scikit-learn classifier and its test rows."""

    model: Any
    X: np.ndarray
    y: np.ndarray
    seed: int

    def permutation_importance(self, n_shuffles: int) -> np.ndarray:
        """The fall in balanced accuracy on the test rows when each feature is shuffled."""
        from sklearn.inspection import permutation_importance

        if len(self.y) == 0:
            return np.zeros(self.X.shape[1])
        weights = 1 / np.bincount(self.y)[self.y]
        options = {"scoring": "accuracy", "sample_weight": weights, "n_repeats": n_shuffles, "random_state": self.seed}
        return permutation_importance(self.model, self.X, self.y, **options).importances_mean


def _class_scores(fit: Fit, n_classes: int) -> np.ndarray:
    model, scores = fit.model, np.full((len(fit.y), n_classes), -np.finfo(np.float16).max, np.float32)
    if len(fit.y) == 0:
        return scores
    if hasattr(model, "predict_proba"):
        known = model.predict_proba(fit.X)
    elif hasattr(model, "decision_function"):
        known = model.decision_function(fit.X)
        known = np.column_stack([-known, known]) if known.ndim == 1 else known
    else:
        known = model.predict(fit.X)[:, None] == model.classes_
    scores[:, model.classes_] = known
    return scores


def _own_importance(model: Any) -> Any:
    if hasattr(model, "coef_"):
        return (np.atleast_2d(model.coef_) ** 2).sum(axis=0)
    return getattr(model, "feature_importances_", None)


def make_learner(kind: Any, n_trees: int) -> Learner:
    """The learner for "forest", "svm" or a scikit-learn classifier."""
    if not isinstance(kind, str):
        return EstimatorLearner(kind)
    if kind == "svm":
        return SVMLearner()
    return ForestLearner(ForestOptions(n_trees))
