"""Telling raw counts from other whole numbers, and from the clinical columns beside them."""

import numpy as np

from cabc_backend.engine.ranks import mid_ranks
from cabc_backend.preprocess.normalise import Read
from cabc_backend.preprocess.vectors import blocks, unit_vectors

_FEWEST_COUNTS, _MANY_COUNTS = 20, 200
_MOST_EXAMINED, _MOST_CELLS = 2000, 200_000
_UNEVEN = 0.2  # the totals' coefficient of variation
_SHARED, _NOT_SHARED = 0.3, 0.1  # a typical feature's correlation with the others
_OFTEN_WHOLE = 0.25  # rounding to one decimal makes a tenth of the values whole
_SAME_DEPTH = 1e-3  # totals that differ by less were rarefied or scaled


def evenly_spaced(features: np.ndarray, n_rows: int) -> np.ndarray:
    """As many of the features as it takes to judge them all."""
    most = int(np.clip(_MOST_CELLS // n_rows, 2 * _FEWEST_COUNTS, _MOST_EXAMINED))
    return features[:: -(-len(features) // most) or 1]


def are_whole(values: np.ndarray) -> np.ndarray:
    """Whether each feature has only whole numbers from 0."""
    return ~((values < 0) | (np.floor(values) < values)).any(axis=1)


def look_like_counts(read: Read, features: np.ndarray, n_rows: int) -> bool:
    """Whether most of these features are counts of reads, cells or words."""
    if len(features) < _FEWEST_COUNTS:
        return False
    examined = evenly_spaced(features, n_rows)
    are_many = len(features) >= _MANY_COUNTS
    some = read(examined[:: 1 + len(examined) // 50])  # spares most tables the rest
    if are_whole(some).mean() < 0.5 and not (are_many and _are_estimates(some)):
        return False
    values = read(examined)
    lowest, highest = np.fmin.reduce(values, axis=1), np.fmax.reduce(values, axis=1)
    fits = (lowest >= 0) & (highest < 2**53) & (are_many | are_whole(values))
    if fits.mean() < 0.8 or fits.sum() < min(_FEWEST_COUNTS, len(examined)):
        return False
    return _vary_as_counts(values[fits]) and _come_from_one_total(values[fits], are_many)


def _are_estimates(values: np.ndarray) -> bool:
    """Whether many of the small values, which no rounding made so, are whole.

    RSEM and Salmon share out only the reads that fit several genes.
    """
    small = values[(values > 0) & (values < 100)]
    return bool((np.floor(small) == small).sum() > _OFTEN_WHOLE * len(small))


def _vary_as_counts(values: np.ndarray) -> bool:
    """Counts vary about as much as their mean, or more.

    They share neither a ceiling nor a floor above zero, as genotypes, scales, pixels and clipped intensities do.
    """
    highest, lowest = np.nanmax(values, axis=1), np.nanmin(values, axis=1)
    is_dispersed = np.mean(np.nanvar(values, axis=1) >= 0.6 * np.nanmean(values, axis=1)) >= 0.85
    by_chance = max(2, 0.05 * len(values))
    has_ceiling = (highest == highest.max()).sum() > by_chance
    has_floor = (lowest == max(lowest.min(), 2)).sum() > 4 * by_chance
    return bool(is_dispersed and not has_ceiling and not has_floor)


def _come_from_one_total(values: np.ndarray, are_many: bool) -> bool:
    """Counts rise and fall together with the depth, or else differ widely in size.

    But the uneven totals of a few unrelated columns, such as an income and a number of visits, are no depth.
    """
    logs = unit_vectors(np.log1p(np.nan_to_num(values)))
    shared = np.median((logs * unit_vectors(logs.sum(axis=0) - logs)).sum(axis=1))
    means, totals = np.nanmean(values, axis=1), np.nansum(values, axis=0)
    if totals.std() > _UNEVEN * totals.mean():
        return bool(are_many or shared > _NOT_SHARED)
    return bool(shared > _SHARED or np.quantile(means, 0.95) > 10 * np.quantile(means, 0.05))


def amounts_among(read: Read, features: np.ndarray, n_rows: int, are_counts: bool) -> np.ndarray:
    """Those of the features that have no negative value.

    Among counts, a few columns with fractions are measurements of another kind. Many are estimated counts.
    """
    is_amount, is_whole = np.empty((2, len(features)), bool)
    for block in blocks(len(features), n_rows):
        values = read(features[block])
        is_amount[block], is_whole[block] = ~(values < 0).any(axis=1), are_whole(values)
    are_estimated = (is_amount & ~is_whole).sum() > max(2 * _FEWEST_COUNTS, 0.02 * len(features))
    return features[is_whole if are_counts and not are_estimated else is_amount]


def row_totals(read: Read, features: np.ndarray, n_rows: int) -> np.ndarray:
    totals = np.zeros(n_rows)
    for block in blocks(len(features), n_rows):
        totals += np.nansum(read(features[block]), axis=0)
    return totals


def log_depths(read: Read, features: np.ndarray, n_rows: int) -> np.ndarray:
    """The logarithm of each row's total; all zero if the totals differ only by rounding."""
    totals = row_totals(read, features, n_rows)
    return np.log1p(totals) if totals.std() > _SAME_DEPTH * totals.mean() else np.zeros(n_rows)


def following_depth(read: Read, features: np.ndarray, n_rows: int) -> np.ndarray:
    """The features without those that cannot be counts from the same run, such as an age or a flag.

    A count grows in proportion to its row's total: on relative scales, with a slope of 1. One huge library can hide
    that, so a feature is also a count if it follows the totals' order and varies half as much as they do.
    And a count that is 1 in a quarter of the rows is also 2 in some.
    """
    totals = row_totals(read, features, n_rows)
    depth, order = totals / (totals.mean() or 1) - 1, unit_vectors(mid_ranks(totals[None]))[0]
    follows = np.empty(len(features), bool)
    for block in blocks(len(features), n_rows):
        values = read(features[block])
        means = np.nanmean(values, axis=1)
        relative = np.nan_to_num(values / np.where(means > 0, means, 1)[:, None] - 1)
        spread = relative.std(axis=1)
        highest_slope = relative @ depth + 5 * spread * np.linalg.norm(depth)
        is_flat = (spread < 1) & (highest_slope < 0.7 * (depth @ depth))
        doubtful = is_flat.copy()
        doubtful[is_flat] = np.nanstd(np.log1p(values[is_flat]), axis=1) > np.log1p(totals).std() / 2
        is_flat[doubtful] = unit_vectors(mid_ranks(relative[doubtful])) @ order < 3 / np.sqrt(n_rows)
        is_flag = (np.nanmax(values, axis=1) == 1) & (means >= 0.25)
        follows[block] = ~is_flat & ~is_flag
    return features[follows]
