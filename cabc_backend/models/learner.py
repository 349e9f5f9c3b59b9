"""What the methods and the validation need of a learner. Samples come without gaps."""

from typing import Any, Protocol

import numpy as np

from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import Pair
from cabc_backend.preprocess.impute import take


class Model(Protocol):
    """A fitted model."""

    def predict(self, values: np.ndarray) -> np.ndarray:
        """Scores of shape (n_scores, n_rows) for `values` of shape (n_features, n_rows). An average row gets 0."""


class Learner(Protocol):
    """Fits one model."""

    def fit(self, samples: Samples, rng: np.random.Generator) -> Model:
        """A model of all rows and features of `samples`."""


class BatchLearner(Protocol):
    """Fits a model for each pair of a row split and a group of features, and keeps none."""

    def prepare(self, samples: Samples) -> Any:
        """The samples in the form that the other methods take as `data`."""

    def scores(self, data: Any, splits: Splits, groups: Ragged) -> np.ndarray:
        """For `Outcome.predictions`, of shape (n_groups, n_test_rows, n_outputs)."""

    def importances(self, data: Any, splits: Splits, groups: Ragged) -> np.ndarray:
        """The importance of each entry of `groups.items` within its group, from the training rows."""


def held_out_scores(
    samples: Samples, learner: Learner, features: np.ndarray, pair: Pair, rng: np.random.Generator
) -> np.ndarray:
    """Fit on the pair's training rows, and score its test rows. Without features all scores are 0."""
    if not len(features):
        return np.zeros((samples.outcome.n_scores, len(pair[1])))
    training, test_values = split_off(take(samples, np.sort(features), *pair), len(pair[0]))
    return learner.fit(training, rng).predict(test_values)


def split_off(samples: Samples, n_train: int) -> tuple[Samples, np.ndarray]:
    """The first rows as samples, and the values of the others. Nothing large is copied."""
    rows = np.arange(n_train)
    training = samples._replace(
        values=samples.values[:, :n_train],
        outcome=samples.outcome.take(rows),
        subjects=samples.subjects[rows],
        covariates=samples.covariates.take(rows) if samples.covariates else None,
    )
    return training, samples.values[:, n_train:]
