"""The engine's random forests: of the classes, or else one regression forest for each of the outcome's targets."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy.special import logit

from cabc_backend.engine.batches import ForestOptions, fit_forest, forest_votes, impurity_importance
from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.engine.slots import Matrix, build_matrix, build_regression_matrix
from cabc_backend.engine.stored import StoredForest
from cabc_backend.outcomes.arithmetic import defined_mean
from cabc_backend.outcomes.class_metrics import told_apart
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import NO_ROWS, folds
from cabc_backend.runtime.parallel import pause

REGRESSION_MIN_SPLIT = 6  # smaller nodes are not split, as is usual for regression
_VOTE_MARGIN = 0.02  # keeps the log odds of a unanimous vote finite

# The cABC paper tunes its forests but gives no grid; this one is ours. The untuned forest comes first, and wins ties.
_FEATURE_POWERS = (0.5, 0.25, 0.7)
_DEPTHS = (ForestOptions().max_depth, 4, 2)
_TUNING_FOLDS = 5


@dataclass(frozen=True, eq=False)
class ForestModel:
    """One forest of classes, whose scores are the log odds of its votes, or a regression forest per score."""

    forests: list[StoredForest]

    def predict(self, values: np.ndarray) -> np.ndarray:
        outputs = np.vstack([forest.predict(values, pause).T for forest in self.forests])
        if len(outputs) == len(self.forests):
            return outputs
        return logit(_VOTE_MARGIN + (1 - 2 * _VOTE_MARGIN) * outputs[told_apart(len(outputs))])


@dataclass(frozen=True)
class ForestLearner:
    """With `tunes`, `fit` first picks the features per node and the depth."""

    options: ForestOptions
    tunes: bool = False

    def prepare(self, samples: Samples, train: np.ndarray | None = None) -> list[Matrix]:
        """Rows outside `train` have no influence on forests that are not trained on them."""
        outcome = samples.outcome
        if outcome.forest_classes is not None:
            return [build_matrix(samples.values, outcome.forest_classes, max(2, outcome.n_scores), pause)]
        return [build_regression_matrix(samples.values, target, pause, train) for target in outcome.targets]

    def options_for(self, matrix: Matrix) -> ForestOptions:
        if matrix.is_regression:
            return self.options._replace(min_split=max(self.options.min_split, REGRESSION_MIN_SPLIT))
        return self.options

    def scores(self, data: list[Matrix], splits: Splits, groups: Ragged) -> np.ndarray:
        votes = [forest_votes(each, splits, groups, self.options_for(each), pause) for each in data]
        return np.concatenate(votes, axis=2)

    def importances(self, data: list[Matrix], splits: Splits, groups: Ragged) -> np.ndarray:
        by_target = [impurity_importance(each, splits, groups, self.options_for(each), pause) for each in data]
        return np.mean(by_target, axis=0)

    def tuned(
        self, samples: Samples, data: list[Matrix], rows: np.ndarray, rng: np.random.Generator
    ) -> "ForestLearner":
        """The learner of the grid that does best in cross-validation on `rows`."""
        splits = Splits.of(folds(samples, rows, _TUNING_FOLDS, 1, rng), rng)
        grid = [
            ForestLearner(self.options._replace(feature_power=power, max_depth=depth))
            for power, depth in product(_FEATURE_POWERS, _DEPTHS)
        ]
        everything = Ragged.of([np.arange(len(samples.values))])
        scores = np.concatenate([learner.scores(data, splits, everything) for learner in grid])
        accuracy = samples.outcome.predictions(scores, splits.test).overall(samples.outcome.kind.accuracy)
        return grid[np.nan_to_num(defined_mean(accuracy, axis=1)).argmax()]

    def fit(self, samples: Samples, rng: np.random.Generator) -> ForestModel:
        data, rows = self.prepare(samples), np.arange(len(samples.subjects))
        learner = self.tuned(samples, data, rows, rng) if self.tunes else self
        split, columns = Splits.of([(rows, NO_ROWS)], rng), np.arange(len(samples.values))
        grown = (fit_forest(matrix, split, columns, learner.options_for(matrix), pause)[0] for matrix in data)
        return ForestModel([StoredForest.of(forest, matrix) for forest, matrix in zip(grown, data, strict=True)])
