"""Filling gaps with what the training rows say."""

import numpy as np

from cabc_backend.engine.ranks import mid_ranks
from cabc_backend.engine.slots import MOST_SLOTS
from cabc_backend.outcomes.samples import Samples, Scale
from cabc_backend.outcomes.splits import NO_ROWS
from cabc_backend.preprocess.vectors import blocks, medians_of_sorted, unit_vectors
from cabc_backend.runtime.parallel import pause

_DETECTION_CORRELATION, _DETECTION_Z = 0.3, 4.0  # the link must be both clear and beyond chance


def fill_values(samples: Samples, features: np.ndarray | slice, training: np.ndarray) -> np.ndarray:
    """What fills the gaps of some features, given their values in the training rows: the median, or the lowest."""
    ordered = np.sort(training, axis=1)
    fills = medians_of_sorted(ordered)
    if samples.fills_low is not None:
        fills = np.where(samples.fills_low[features], ordered[:, 0], fills)
    return np.nan_to_num(fills)


def take(samples: Samples, features: np.ndarray, train: np.ndarray, test: np.ndarray = NO_ROWS) -> Samples:
    """These features of the training rows and then the test rows, with their gaps filled."""
    rows = np.concatenate([train, test])
    values = np.empty((len(features), len(rows)), np.float32)
    for block in blocks(len(features), len(samples.subjects)):
        pause()
        part = np.take(samples.values[features[block]], rows, axis=1, out=values[block], mode="clip")
        missing = np.isnan(part)
        if missing.any():
            np.copyto(part, fill_values(samples, features[block], part[:, : len(train)])[:, None], where=missing)
    return Samples(
        values,
        samples.outcome.take(rows),
        samples.subjects[rows],
        samples.is_text[features],
        samples.scale and Scale(samples.scale.offset[features], samples.scale.exponent[features]),
        samples.covariates.take(rows) if samples.covariates else None,
        tuple(np.flatnonzero(np.isin(features, samples.known)).tolist()) if samples.known else (),
    )


def completed(samples: Samples, features: np.ndarray, rows: np.ndarray) -> tuple[Samples, np.ndarray]:
    """`take` for sorted features, and where the rows are in its result.

    A whole table with no gaps is not copied, which matters when it is wide. A tall one always is, so that
    the engine finds its quantiles on these rows.
    """
    values = samples.values
    if len(features) == len(values) and values.shape[1] <= MOST_SLOTS and not np.isnan(values.min()):
        return samples, rows
    return take(samples, features, rows), np.arange(len(rows))


def lie_below_detection(values: np.ndarray) -> bool:
    """Whether gaps go with low features, as they do when they are values too small to detect.

    `values` are raw ones of some features. The test is that of Spearman's correlation between a feature's share of
    gaps and its mean.
    """
    missing = np.isnan(values)
    if not missing.any():
        return False
    seen = ~missing.all(axis=1)
    shares = missing[seen].mean(axis=1)
    if len(np.unique(shares)) < 3:
        return False
    places = np.argsort(np.argsort(np.nanmean(values[seen] / values.shape[1], axis=1)))
    ranks = unit_vectors(mid_ranks(np.array([shares, places])))
    correlation = float(ranks[0] @ ranks[1])
    return correlation < -_DETECTION_CORRELATION and correlation * np.sqrt(len(shares)) < -_DETECTION_Z
