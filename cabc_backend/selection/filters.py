"""Testing one feature at a time against the outcome, given the covariates."""

from typing import NamedTuple

import numpy as np
from scipy.special import fdtrc

from cabc_backend.outcomes.arithmetic import ratio
from cabc_backend.outcomes.covariates import Covariates
from cabc_backend.outcomes.outcome import Outcome
from cabc_backend.outcomes.samples import Samples
from cabc_backend.preprocess.encode import Terms
from cabc_backend.preprocess.vectors import blocks
from cabc_backend.runtime.parallel import pause, spread

_TASK_CELLS = 1 << 23
_NEGLIGIBLE = 1e-10  # the share of a feature's sum of squares that float32 can leave behind


class Association(NamedTuple):
    """Per feature, the share of its variance that the outcome explains, and the F-test's degrees of freedom.

    The share is NaN for a feature that cannot be tested. A text feature has that of its best category.
    """

    share: np.ndarray
    between: np.ndarray
    within: np.ndarray

    @property
    def n_tested(self) -> int:
        return int(np.count_nonzero(~np.isnan(self.share)))

    def p_values(self) -> np.ndarray:
        return fdtrc(self.between, self.within, self._statistic())

    def order(self) -> np.ndarray:
        """All features by rising p; those that cannot be tested come last."""
        testable = ~np.isnan(self.share)
        if not testable.any() or np.ptp(self.within[testable]) == np.ptp(self.between[testable]) == 0:
            return np.argsort(-self.share, kind="stable")
        return np.lexsort((-self._statistic(), self.p_values()))

    def _statistic(self) -> np.ndarray:
        return ratio(self.share * self.within, (1 - self.share) * self.between)


def benjamini_hochberg(p_values: np.ndarray, n_tests: int) -> np.ndarray:
    """Adjusted p-values. NaN stays, and tests that are not given count as having a p of 1."""
    order = np.argsort(p_values)[: np.count_nonzero(~np.isnan(p_values))]
    adjusted = np.full(len(p_values), np.nan)
    adjusted[order] = np.minimum.accumulate((p_values[order] * n_tests / np.arange(1, len(order) + 1))[::-1])[::-1]
    return np.minimum(adjusted, 1)


def associate(
    samples: Samples, rows: np.ndarray, test: str = "t-test", donors: np.ndarray | None = None
) -> Association:
    """Test all features on `rows`, using the values that are there. Known features cannot be tested.

    For classes, "t-test" is Student's, which is one-way ANOVA when there are more than two, and "levene" is the same
    test on the absolute deviations from the class means. Otherwise it is the test of a partial correlation with the
    outcome's residuals. With `donors`, the values come from those rows, which needs no shuffled copy of them.
    """
    n_features, size = len(samples.values), max(1, _TASK_CELLS // len(rows))
    donors = rows if donors is None else donors
    tasks = [(rows, donors, slice(start, start + size), test) for start in range(0, n_features, size)]
    parts = [_associate(samples, *tasks[0])] if len(tasks) == 1 else spread(_associate, samples, tasks)
    share, between, within = np.hstack(parts)
    share[(between < 1) | (within < 1)] = np.nan
    share[list(samples.known)] = np.nan
    return Association(share, between, within)


def _associate(samples: Samples, rows: np.ndarray, donors: np.ndarray, features: slice, test: str) -> np.ndarray:
    outcome, covariates = samples.outcome.take(rows), samples.covariates_of(rows)
    values, is_text = samples.values[features], samples.is_text[features]
    figures = np.empty((3, len(values)))
    for block in blocks(len(values), len(rows)):
        pause()
        part = values[block].take(donors, axis=1)
        if samples.fills_low is not None:
            lowest = np.fmin.reduce(part, axis=1, keepdims=True)
            np.copyto(part, lowest, where=np.isnan(part) & samples.fills_low[features][block, None])
        if is_text[block].any():
            terms = Terms.of(part, is_text[block])
            of_terms = _test(terms.apply(part), outcome, covariates, test)
            weakest_first = np.argsort(np.nan_to_num(of_terms[0]), kind="stable")
            figures[:, block][:, terms.features[weakest_first]] = of_terms[:, weakest_first]
        else:
            figures[:, block] = _test(part, outcome, covariates, test)
    return figures


def _test(values: np.ndarray, outcome: Outcome, covariates: Covariates, test: str) -> np.ndarray:
    """The fields of an `Association`, as rows. The `values` are overwritten."""
    missing = np.isnan(values)
    known = ~missing if missing.any() else None
    if known is None:
        n_known = np.full(len(values), values.shape[1])
        values -= values[:, :1].copy()  # so that a constant becomes exactly zero
    else:
        n_known = known.sum(axis=1)
        values -= np.fmin.reduce(values, axis=1, keepdims=True)
        np.copyto(values, 0, where=missing)
    if test == "levene":
        member = np.eye(outcome.strata.max() + 1, dtype=np.float32)[outcome.strata]
        counts = member.sum(axis=0) if known is None else known @ member
        values = np.abs(values - (values @ member / np.maximum(counts, 1)) @ member.T)
        np.copyto(values, 0, where=missing)
    values -= (values @ np.ones(values.shape[1], np.float32) / np.maximum(n_known, 1).astype(np.float32))[:, None]
    if known is not None:
        values *= known
    total = np.einsum("ij,ij->i", values, values)
    if covariates:
        values = covariates.remove(values)
        left = np.einsum("ij,ij->i", values, values)
        total = np.where(left > _NEGLIGIBLE * total, left, np.nan)
    explained, between = outcome.explained(values, known)
    share = np.minimum(ratio(explained, np.where(total > 0, total, np.nan)), 1)
    return np.array(np.broadcast_arrays(share, between, n_known - between - covariates.n_parameters), np.float64)
