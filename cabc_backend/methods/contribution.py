"""The recommended protocol's importance: what forests need a feature for, plus what it adds to the others.

Permutation importance finds thresholds and interactions, but near-copies all score alike, and a panel of
them predicts little better than one. Forward selection in a ridge model credits a feature less
for each one like it that is already in.
"""

import numpy as np

from cabc_backend.forest.batches import ForestOptions, tree_permutation_importance
from cabc_backend.forest.jobs import Ragged, Splits
from cabc_backend.methods.learners import ForestLearner
from cabc_backend.methods.preparation import take, unit_vectors
from cabc_backend.methods.samples import Samples
from cabc_backend.methods.splits import NO_ROWS, folds
from cabc_backend.parallel import pause

FINE_FEATURES = 1000  # larger sets are only screened, by permutation importance alone
_FINE_FEATURE_POWER = 0.65  # more features per node than the usual square root finds more interactions
_BINS = 8  # with all their cuts to choose from, continuous features crowd binary ones out of the trees
_RIDGE = 3.0  # times a feature's variance: a near-copy keeps part of its credit, for it averages out noise
_FORWARD_STEPS = 50
_FULL_SAY = 0.5  # a ridge model that gains less has less say, or its chance gains would count as signal
_FOLDS, _REPEATS, _FEWEST_REORDERED = 5, 4, 5


def contributions(samples: Samples, rows: np.ndarray, splits: Splits, n_trees: int) -> np.ndarray:
    """The importance of each feature of complete `samples` on `rows`, of which `splits` are folds."""
    options = ForestOptions(n_trees, sampling="balanced")
    if len(samples.values) > FINE_FEATURES:
        return _falls(samples, splits, options)
    values = samples.values[:, rows]
    quantiles, n_distinct = _quantiles(values)
    coarse, as_it_is = np.zeros_like(samples.values), samples.is_text | (n_distinct <= _BINS)
    coarse[:, rows] = np.where(as_it_is[:, None], values, np.floor(quantiles * _BINS))
    falls = _falls(samples._replace(values=coarse), splits, options._replace(feature_power=_FINE_FEATURE_POWER))
    # Halfway between values and ranks, so that a long tail counts but a single outlier does not rule.
    gains = forward_gains(unit_vectors(unit_vectors(values) + unit_vectors(quantiles)), samples.y[rows])
    falls = np.maximum(np.round(falls, 12), 0)
    return (falls / (falls.sum() or 1) + gains / max(gains.sum(), _FULL_SAY)) / 2


def order_by_contribution(
    samples: Samples, rows: np.ndarray, features: np.ndarray, n_trees: int, rng: np.random.Generator
) -> np.ndarray:
    """`features` from best to worst: weigh them, then the better half again, and so on."""
    order, size = features.copy(), len(features)
    while True:
        part, inside = take(samples, order[:size], rows, NO_ROWS), np.arange(len(rows))
        splits = Splits.of(folds(part, inside, _FOLDS, _REPEATS, rng), rng)
        order[:size] = order[np.argsort(-contributions(part, inside, splits, n_trees), kind="stable")]
        size //= 2
        if size <= _FEWEST_REORDERED:
            return order


def forward_gains(vectors: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Add features one at a time to a ridge regression of the classes; return the fall in loss that each brought.

    `vectors` are the features, centred and of length one. The first gain is that feature's squared
    correlation with the classes. Features not reached within the steps get 0.
    """
    classes = unit_vectors((y == np.unique(y)[:, None]).astype(np.float32))
    covariance = (vectors @ classes.T).astype(np.float64)  # with what the chosen features leave unexplained
    variance = np.full(len(vectors), 1 + _RIDGE)
    gains, waiting = np.zeros(len(vectors)), np.ones(len(vectors), bool)
    factor = np.zeros((min(_FORWARD_STEPS, len(vectors)), len(vectors)))  # rows of a pivoted Cholesky factor
    for row in factor:
        pause()
        offers = np.where(waiting, (covariance**2).sum(axis=1) / variance, -1)
        best = offers.argmax()
        gains[best], waiting[best] = offers[best] * (1 + _RIDGE) / len(classes), False
        row[:] = (vectors @ vectors[best] - factor[:, best] @ factor) / np.sqrt(variance[best])
        covariance -= np.outer(row, covariance[best] / np.sqrt(variance[best]))
        variance -= row**2
    return gains


def _falls(samples: Samples, splits: Splits, options: ForestOptions) -> np.ndarray:
    matrix, everything = ForestLearner(options).prepare(samples), Ragged.of([np.arange(len(samples.values))])
    return tree_permutation_importance(matrix, splits, everything, options, pause)


def _quantiles(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each value's mid-rank within its feature, from 0 to 1, and each feature's number of distinct values."""
    ranks, ordered = np.empty_like(values), np.sort(values, axis=1)
    for rank, feature, rising in zip(ranks, values, ordered, strict=True):
        pause()
        rank[:] = rising.searchsorted(feature) + rising.searchsorted(feature, "right")
    return ranks / (2 * values.shape[1]), 1 + np.count_nonzero(np.diff(ordered), axis=1)
