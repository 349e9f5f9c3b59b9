"""Missing values: how many there are, and whether they follow the outcome."""

from collections.abc import Mapping, Sequence
from math import log

import numpy as np

from cabc_backend.outcomes.samples import Samples
from cabc_backend.tables.categories import MISSING_CATEGORY
from cabc_backend.tables.checks import LOG_FALSE_ALARM
from cabc_backend.tables.columns import blocks, by_first_appearance
from cabc_backend.tables.matrix import Tick
from cabc_backend.tables.names import counted, listed


def missing_code_warnings(codes: Mapping[str, int]) -> list[str]:
    """Name the numbers that were read as missing, and their columns."""
    return [
        f"Read {code} as a missing value in {listed([name for name in codes if codes[name] == code])}. "
        "If it is a measurement, name the column in include (Always use as candidates)."
        for code in sorted(set(codes.values()))
    ]


def missing_value_warnings(
    samples: Samples, names: Sequence[str], categories: Mapping[str, list[str]], tick: Tick
) -> list[str]:
    """Name the features whose gaps follow the outcome, and count the missing values."""
    values, subjects, y = samples.values, samples.subjects, by_first_appearance(samples.outcome.strata)
    n_classes = int(y.max()) + 1
    sizes = np.bincount(y)
    n_missing, g = np.zeros(len(values), np.int64), np.zeros(len(values))
    gap_codes = np.full(len(values), np.nan)
    for place in np.flatnonzero(samples.is_text).tolist():
        if MISSING_CATEGORY in (spelt := categories[names[place]]):
            gap_codes[place] = spelt.index(MISSING_CATEGORY)
    for part in blocks(*values.shape):
        tick()
        missing = np.isnan(values[part])
        if not np.isnan(gap_codes[part]).all():
            missing |= samples.raw(part) == gap_codes[part, None]
        if missing.any():
            counts = np.stack([missing[:, y == code].sum(axis=1) for code in range(n_classes)], axis=1)
            n_missing[part] = counts.sum(axis=1)
            g[part] = 2 * (_entropy(n_missing[part], len(y)) - _entropy(counts, sizes).sum(axis=1))
    gappy = np.flatnonzero(n_missing)
    if not len(gappy):
        return []
    # The G-test, on as many rows as there are subjects, with Chernoff's bound on the chi-squared tail.
    freedom = max(n_classes - 1, 1)
    ratio = np.maximum(1, g[gappy] * (subjects.max() + 1) / len(y) / freedom)
    log_p = freedom / 2 * (np.log(ratio) + 1 - ratio)
    following = gappy[log_p + log(len(gappy)) < LOG_FALSE_ALARM]
    warnings = []
    if len(following):
        worst = [names[i] for i in following[np.argsort(-g[following], kind="stable")]]
        warnings.append(
            f"Whether a value is missing depends on the outcome in {listed(worst, 10)}, so the gaps alone can "
            "predict it. Exclude such a column unless its gaps are real results."
        )
    if len(filled := gappy[~samples.is_text[gappy]]):
        warnings.append(
            f"{counted(int(n_missing[filled].sum()), 'missing value')} in {counted(len(filled), 'feature')} "
            f"({listed([names[i] for i in filled.tolist()], 3)}) will be filled in from the training rows."
        )
    return warnings


def _entropy(hits: np.ndarray, total: np.ndarray | int) -> np.ndarray:
    """The negative log-likelihood of `hits` among `total` at their own rate."""
    return -sum(n * np.log(np.maximum(n, 1) / total) for n in (hits, total - hits))  # type: ignore[return-value]
