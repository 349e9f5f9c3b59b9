"""Forests that are tuned anew for each feature set, as in the cABC paper. The paper gives no grid; this one is ours."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from cabc_backend.engine.batches import ForestOptions, forest_votes
from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.engine.slots import Matrix
from cabc_backend.models.learners import ForestLearner
from cabc_backend.outcomes.arithmetic import defined_mean
from cabc_backend.outcomes.class_metrics import Predictions
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import folds
from cabc_backend.runtime.parallel import pause

_FEATURE_POWERS = (0.5, 0.25, 0.7)  # the untuned forest comes first, and wins ties
_DEPTHS = (ForestOptions().max_depth, 4, 2)
_FOLDS = 5


def tune(
    samples: Samples,
    matrix: Matrix,
    rows: np.ndarray,
    group: Ragged,
    options: ForestOptions,
    rng: np.random.Generator,
) -> ForestOptions:
    """The features per node and the depth with the best cross-validated balanced accuracy on `rows`."""
    splits = Splits.of(folds(samples, rows, _FOLDS, 1, rng), rng)
    grid = [
        options._replace(feature_power=power, max_depth=depth) for power, depth in product(_FEATURE_POWERS, _DEPTHS)
    ]
    scores = np.concatenate([forest_votes(matrix, splits, group, candidate, pause) for candidate in grid])
    accuracy = defined_mean(Predictions(scores, samples.y, splits.test).overall("balanced_accuracy"), axis=1)
    return grid[np.nan_to_num(accuracy).argmax()]


@dataclass(frozen=True)
class TunedForestLearner:
    """Forests tuned on the training rows of each split, for each group."""

    options: ForestOptions

    def prepare(self, samples: Samples) -> tuple[Samples, Matrix]:
        return samples, ForestLearner(self.options).prepare(samples)

    def scores(self, data: tuple[Samples, Matrix], splits: Splits, groups: Ragged) -> np.ndarray:
        by_group = []
        for group in (Ragged.of([columns]) for columns in groups.lists()):
            by_split = []
            for split in splits.each():
                options = tune(*data, split.train.items, group, self.options, np.random.default_rng(split.seeds))
                by_split.append(forest_votes(data[1], split, group, options, pause))
            by_group.append(np.concatenate(by_split, axis=1))
        return np.concatenate(by_group)
