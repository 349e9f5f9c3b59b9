"""The recommended protocol's importance: what a feature adds to the others, or what forests need it for.

Permutation importance finds signals of any shape, but near-copies all score alike, and a panel of them predicts
little better than one. Forward selection in a ridge model credits a feature less for each one like it that is
already in, and needs fewer samples to tell a weak feature from noise.
"""

import numpy as np

from cabc_backend.engine.batches import ForestOptions, tree_permutation_importance
from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.models.learners import ForestLearner
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import NO_ROWS, folds
from cabc_backend.preprocess.impute import take
from cabc_backend.runtime.parallel import pause
from cabc_backend.selection.forward import forward_gains

FINE_FEATURES = 1000  # larger sets are only screened, by permutation importance alone
_FINE_FEATURE_POWER = 0.65  # more features per node than the usual square root finds more interactions
_BINS = 8  # with all their cuts to choose from, continuous features crowd binary ones out of the trees
_FOREST_SAY = 0.5  # the forests' shares are the noisier, so they count only where they are far ahead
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
    gains = forward_gains(values, quantiles, samples.y[rows])
    falls = np.maximum(np.round(falls, 12), 0)
    return np.maximum(_FOREST_SAY * falls / (falls.sum() or 1), gains / max(gains.sum(), _FULL_SAY))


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
