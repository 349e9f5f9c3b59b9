"""The measures of importance that recursive cABC can run on. Each sees one set of complete training rows."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cabc_backend.errors import InputError
from cabc_backend.forest.batches import (
    ForestOptions,
    forest_permutation_importance,
    tree_permutation_importance,
)
from cabc_backend.forest.jobs import Ragged, Splits
from cabc_backend.methods.learners import EstimatorLearner, ForestLearner
from cabc_backend.methods.samples import Samples
from cabc_backend.methods.splits import folds
from cabc_backend.methods.tuning import tune
from cabc_backend.parallel import pause
from cabc_backend.settings.methods import CABCMethod

ImportanceFunction = Callable[[np.ndarray, np.ndarray], Any]


@dataclass(frozen=True)
class Measure:
    """Importances of subsets of the features of `samples`.

    By default this is permutation importance on the held-out folds of repeated cross-validation: the fall
    in each tree's balanced accuracy, or under the published protocol in that of a whole tuned forest. With
    `estimator` it is that classifier's fall instead, and with `function` whatever `function(X, y)` returns.
    """

    samples: Samples
    settings: CABCMethod
    estimator: Any = None
    function: ImportanceFunction | None = None

    def __call__(self, features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        samples, settings = self.samples, self.settings
        if len(features) < len(samples.values):
            samples = samples._replace(values=samples.values[features])
        if self.function is not None:
            return _checked(
                self.function(samples.values.T.astype(np.float64), samples.y.copy()), len(features)
            )

        rows, columns = np.arange(len(samples.y)), np.arange(len(features))
        splits = Splits.of(folds(samples, rows, settings.folds, settings.repetitions, rng), rng)
        if self.estimator is not None:
            fits = EstimatorLearner(self.estimator).fits(samples, splits, columns)
            return np.mean([fit.permutation_importance(settings.shuffles) for fit in fits], axis=0)

        options, group = ForestOptions(settings.n_trees), Ragged.of([columns])
        matrix = ForestLearner(options).prepare(samples)
        if settings.protocol == "published":
            options = tune(samples, matrix, rows, group, options, rng)
            importance = forest_permutation_importance(
                matrix, splits, columns, options, settings.shuffles, pause
            )
        else:
            importance = tree_permutation_importance(
                matrix, splits, group, options._replace(sampling="balanced"), pause
            )
        return np.round(importance, 12)  # gains and losses that cancel must leave zero


def _checked(importance: Any, n_features: int) -> np.ndarray:
    importance = np.asarray(importance, np.float64)
    if importance.shape != (n_features,) or not np.isfinite(importance).all():
        raise InputError(
            f"The importance function returned an array of shape {importance.shape} for {n_features:,} "
            "features; make it return one finite number per column of X."
        )
    return importance
