"""The measures of importance that recursive cABC can run on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cabc_backend.engine.batches import (
    ForestOptions,
    forest_permutation_importance,
)
from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.models.learners import EstimatorLearner, ForestLearner
from cabc_backend.models.tuning import tune
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import NO_ROWS, folds
from cabc_backend.preprocess.impute import completed
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.parallel import pause
from cabc_backend.selection.contribution import contributions
from cabc_backend.settings.methods import CABCMethod

ImportanceFunction = Callable[[np.ndarray, np.ndarray], Any]


@dataclass(frozen=True)
class Measure:
    """Importances of sets of features on `rows`.

    They rest on the held-out folds of repeated cross-validation: see `contributions`, or under the published
    protocol the fall in a whole tuned forest's balanced accuracy when a feature is shuffled. With `estimator`
    it is that classifier's fall instead, and with `function` whatever `function(X, y)` returns.
    """

    samples: Samples
    rows: np.ndarray
    settings: CABCMethod
    estimator: Any = None
    function: ImportanceFunction | None = None

    def __call__(self, features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        samples, (rows, _) = completed(self.samples, features, (self.rows, NO_ROWS))
        settings, columns = self.settings, np.arange(len(features))
        if self.function is not None:
            X = samples.values[:, rows].T.astype(np.float64)
            return _checked(self.function(X, samples.y[rows]), len(features))

        splits = Splits.of(folds(samples, rows, settings.folds, settings.repetitions, rng), rng)
        importance: np.ndarray
        if self.estimator is not None:
            fits = EstimatorLearner(self.estimator).fits(samples, splits, columns)
            importance = np.mean([fit.permutation_importance(settings.shuffles) for fit in fits], axis=0)
        elif not settings.options.ranks_by_contribution:
            options = ForestOptions(settings.n_trees)
            matrix = ForestLearner(options).prepare(samples)
            options = tune(samples, matrix, rows, Ragged.of([columns]), options, rng)
            importance = forest_permutation_importance(matrix, splits, columns, options, settings.shuffles, pause)
        else:
            importance = contributions(samples, rows, splits, settings.n_trees)
        return np.round(importance, 12)  # gains and losses that cancel must leave zero


def _checked(importance: Any, n_features: int) -> np.ndarray:
    importance = np.asarray(importance, np.float64)
    if importance.shape != (n_features,) or not np.isfinite(importance).all():
        raise InputError(
            f"The importance function returned an array of shape {importance.shape} for {n_features:,} "
            "features; make it return one finite number per column of X."
        )
    return importance
