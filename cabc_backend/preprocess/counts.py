"""Telling raw counts from other whole numbers, and from the clinical columns beside them."""

import numpy as np

from cabc_backend.outcomes.samples import Samples
from cabc_backend.preprocess.vectors import blocks

_FEWEST_COUNTS = 20
_MOST_EXAMINED, _MOST_CELLS = 2000, 200_000


def evenly_spaced(features: np.ndarray, n_rows: int) -> np.ndarray:
    """As many of the features as it takes to judge them all."""
    most = int(np.clip(_MOST_CELLS // n_rows, 2 * _FEWEST_COUNTS, _MOST_EXAMINED))
    return features[:: -(-len(features) // most) or 1]


def are_whole(values: np.ndarray) -> np.ndarray:
    """Whether each feature has only whole numbers from 0."""
    return ~((values < 0) | (np.floor(values) < values)).any(axis=1)


def look_like_counts(samples: Samples, features: np.ndarray) -> bool:
    """Whether most of these features are counts of reads, cells or words.

    Counts vary at least as much as their mean, and have neither a ceiling nor a floor above zero, as genotypes,
    scales, pixels and clipped intensities do. They also differ in size, from feature to feature or from row to row.
    """
    if len(features) < _FEWEST_COUNTS:
        return False
    examined = evenly_spaced(features, len(samples.subjects))
    if are_whole(samples.raw(examined[:: 1 + len(examined) // 50])).mean() < 0.5:  # spares most tables the rest
        return False
    values = samples.raw(examined)
    whole = are_whole(values) & (np.fmax.reduce(values, axis=1) < 2**53)
    if whole.mean() < 0.8 or whole.sum() < min(_FEWEST_COUNTS, len(examined)):
        return False
    values = values[whole]
    means, highest, lowest = np.nanmean(values, axis=1), np.nanmax(values, axis=1), np.nanmin(values, axis=1)
    totals = np.nansum(values, axis=0)
    is_dispersed = np.mean(np.nanvar(values, axis=1) >= 0.6 * means) >= 0.85
    most_shared = max(2, 0.05 * len(values))
    is_bounded = (highest == highest.max()).sum() > most_shared or (
        lowest == max(lowest.min(), 2)
    ).sum() > 4 * most_shared
    differ = np.quantile(means, 0.95) > 10 * np.quantile(means, 0.05) or totals.std() > 0.2 * totals.mean()
    return bool(is_dispersed and not is_bounded and differ)


def amounts_among(samples: Samples, features: np.ndarray, whole_only: bool) -> np.ndarray:
    """Those of the features that have no negative value and, if that is asked for, no fraction."""
    fits = np.empty(len(features), bool)
    for block in blocks(len(features), len(samples.subjects)):
        values = samples.raw(features[block])
        fits[block] = are_whole(values) if whole_only else ~(values < 0).any(axis=1)
    return features[fits]


def row_totals(samples: Samples, features: np.ndarray) -> np.ndarray:
    totals = np.zeros(len(samples.subjects))
    for block in blocks(len(features), len(totals)):
        totals += np.nansum(samples.raw(features[block]), axis=0)
    return totals


def following_depth(samples: Samples, features: np.ndarray) -> np.ndarray:
    """The features without those that cannot be counts from the same run, such as an age or a flag.

    A count grows in proportion to its row's total: on relative scales, with a slope of 1. And a count that is 1 in a
    quarter of the rows is also 2 in some.
    """
    depth = row_totals(samples, features)
    depth = depth / (depth.mean() or 1) - 1
    follows = np.empty(len(features), bool)
    for block in blocks(len(features), len(depth)):
        values = samples.raw(features[block])
        means = np.nanmean(values, axis=1)
        relative = np.nan_to_num(values / np.where(means > 0, means, 1)[:, None] - 1)
        spread = relative.std(axis=1)
        is_flat = (spread < 1) & (relative @ depth + 5 * spread * np.linalg.norm(depth) < 0.7 * (depth @ depth))
        follows[block] = ~is_flat & ~((np.nanmax(values, axis=1) == 1) & (means >= 0.25))
    return features[follows]
