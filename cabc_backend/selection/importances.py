"""The measures of importance that recursive cABC can run on."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cabc_backend.engine.batches import ForestOptions, forest_permutation_importance
from cabc_backend.engine.jobs import Splits
from cabc_backend.engine.slots import Matrix
from cabc_backend.models.estimator import EstimatorLearner
from cabc_backend.models.forest import ForestLearner
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import NO_ROWS, folds
from cabc_backend.preprocess.impute import completed
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.parallel import pause, spread
from cabc_backend.selection.contribution import DOUBTFUL, MOST_WEIGHED, NEGLIGIBLE, Contribution, ForestEffort
from cabc_backend.selection.filters import Association
from cabc_backend.settings.methods import CABCMethod
from cabc_backend.settings.protocols import PAPERS_TREES

ImportanceFunction = Callable[[np.ndarray, np.ndarray], Any]


@dataclass
class Measure:
    """Weighs ever smaller, sorted sets of features on `rows`."""

    samples: Samples
    rows: np.ndarray
    settings: CABCMethod

    def weigh(self, features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        raise NotImplementedError

    def last_step(self, features: np.ndarray, importance: np.ndarray, in_a: np.ndarray) -> np.ndarray:
        """Which of the features last weighed stay, where their set A would be small enough for the panel."""
        return in_a

    def needed(self, kept: np.ndarray, features: np.ndarray) -> np.ndarray:
        """Those of the features last weighed that `kept` clearly lacks, if the measure can tell."""
        return NO_ROWS


@dataclass
class ByContribution(Measure):
    """See `Contribution`. Too large a set is weighed by the share of the outcome that each feature explains alone."""

    association: Association
    _contribution: Contribution | None = None

    def weigh(self, features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        if len(features) > MOST_WEIGHED:
            return np.nan_to_num(self.association.share[features])
        if self._contribution is None:
            effort = ForestEffort(self.settings.n_trees, self.settings.repetitions, self.settings.folds)
            self._contribution = Contribution(self.samples, self.rows, features, effort, rng)
        return self._contribution.weigh(features)

    def last_step(self, features: np.ndarray, importance: np.ndarray, in_a: np.ndarray) -> np.ndarray:
        """Set A is a share of a set, and so too small where many features matter, and too large where few do.

        Each feature's own test tells the two cases apart.
        """
        if self._contribution is None:
            return in_a
        shares = importance / importance.max()
        stays = (self._contribution.pass_alone(features) & (shares >= NEGLIGIBLE)) | (in_a & (shares >= DOUBTFUL))
        stays[np.argsort(-np.where(stays, shares, 0), kind="stable")[self.settings.small_enough :]] = False
        return stays

    def needed(self, kept: np.ndarray, features: np.ndarray) -> np.ndarray:
        return NO_ROWS if self._contribution is None else self._contribution.needed(kept, features)


@dataclass
class ByShuffling(Measure):
    """The fall in held-out accuracy when a feature is shuffled: of the paper's tuned forest, or of `estimator`."""

    estimator: Any = None

    def weigh(self, features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        samples, rows = completed(self.samples, features, self.rows)
        settings, columns = self.settings, np.arange(len(features))
        repeats = settings.repetitions or settings.options.cabc_repetitions
        splits = Splits.of(folds(samples, rows, settings.folds, repeats, rng), rng)
        if self.estimator is not None:
            return EstimatorLearner(self.estimator).permutation_importance(samples, splits, columns, settings.shuffles)
        learner = ForestLearner(ForestOptions(settings.n_trees or PAPERS_TREES))
        data = learner.prepare(samples, rows)
        options = learner.tuned(samples, data, rows, rng).options_for(data[0])
        return np.mean(spread(_falls, data, [(split, options, settings.shuffles) for split in splits.each()]), axis=0)


def _falls(data: list[Matrix], split: Splits, options: ForestOptions, n_shuffles: int) -> np.ndarray:
    columns = np.arange(len(data[0].values))
    by_target = [forest_permutation_importance(each, split, columns, options, n_shuffles, pause) for each in data]
    return np.mean(by_target, axis=0)


@dataclass
class ByFunction(Measure):
    """Whatever ``function(X, y)`` returns. y holds the class codes, or else the standardised residuals."""

    function: ImportanceFunction

    def weigh(self, features: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        samples, rows = completed(self.samples, features, self.rows)
        outcome, values = samples.outcome.take(rows), samples.values[:, rows].astype(np.float64)
        y = outcome.class_codes
        if y is None:
            y = outcome.targets[0] / (outcome.targets[0].std() or 1)
        importance = np.asarray(self.function(values.T, y), np.float64)
        if importance.shape != features.shape or not np.isfinite(importance).all():
            raise InputError(
                f"The importance function returned an array of shape {importance.shape} for {len(features):,} "
                "features; make it return one finite number per column of X."
            )
        return importance
