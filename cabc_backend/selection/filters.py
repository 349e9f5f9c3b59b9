"""Ordering features by a test of one feature at a time."""

import numpy as np
from scipy.special import fdtrc

from cabc_backend.outcomes.arithmetic import ratio
from cabc_backend.outcomes.samples import Samples
from cabc_backend.preprocess.impute import blocks
from cabc_backend.runtime.parallel import pause


def order_by_test(samples: Samples, rows: np.ndarray, test: str = "t-test") -> np.ndarray:
    """All features by rising p on `rows`, using the values that are there; untestable features come last.

    "t-test" is Student's, which is one-way ANOVA when there are more than two classes. "levene" is the same
    test on the absolute deviations from the class means.
    """
    n_features = len(samples.values)
    member = np.eye(samples.n_classes)[samples.y[rows]]
    statistic, between, within = np.empty((3, n_features))
    for block in blocks(n_features, len(rows)):
        pause()
        values = samples.values[block].take(rows, axis=1).astype(np.float64)
        known = ~np.isnan(values)
        complete = known.all()
        counts = member.sum(axis=0, keepdims=True) if complete else known @ member
        if not complete:
            values[~known] = 0
        if test == "levene":
            values = np.abs(values - (values @ member / np.maximum(counts, 1)) @ member.T) * known
        n_known = counts.sum(axis=1)
        values -= (values.sum(axis=1) / np.maximum(n_known, 1))[:, None]
        if not complete:
            values *= known
        total = np.einsum("ij,ij->i", values, values)
        explained = ((values @ member) ** 2 / np.maximum(counts, 1)).sum(axis=1)
        between[block] = np.count_nonzero(counts, axis=1) - 1
        within[block] = n_known - between[block] - 1
        statistic[block] = ratio(explained * within[block], np.maximum(total - explained, 0) * between[block])
    statistic[(between < 1) | (within < 1)] = np.nan
    if np.ptp(within) == np.ptp(between) == 0:
        return np.argsort(-statistic, kind="stable")
    return np.lexsort((-statistic, fdtrc(between, within, statistic)))
