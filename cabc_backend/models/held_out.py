"""Fitting on training rows and scoring the rows left out."""

from collections.abc import Sequence

import numpy as np

from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.models.learners import Classifier
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import Pair
from cabc_backend.preprocess.impute import completed


def held_out_scores(
    samples: Samples,
    learner: Classifier,
    pair: Pair,
    feature_sets: Sequence[np.ndarray],
    rng: np.random.Generator,
) -> np.ndarray:
    """Fit on the pair's training rows with each set; scores of shape (n_sets, n_test_rows, n_classes).

    An empty set scores every class the same.
    """
    scores = np.zeros((len(feature_sets), len(pair[1]), samples.n_classes), np.float32)
    if filled := [number for number, features in enumerate(feature_sets) if len(features)]:
        used = np.unique(np.concatenate(feature_sets))
        if 2 * len(used) > len(samples.values):
            used = np.arange(len(samples.values))  # which needs no copy
        groups = Ragged.of([np.searchsorted(used, np.sort(feature_sets[number])) for number in filled])
        samples, pair = completed(samples, used, pair)
        scores[filled] = learner.scores(learner.prepare(samples), Splits.of([pair], rng), groups)
    return scores
