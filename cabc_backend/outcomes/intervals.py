"""95% intervals for held-out figures, from the number of subjects that they rest on.

The usual formulas hold for one fixed model, and take a factor on their variance for anything else.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri

SIGNIFICANCE = 0.05
_TAIL = SIGNIFICANCE / 2
Z = float(-ndtri(_TAIL))


class Estimate(NamedTuple):
    """A figure and its 95% interval; NaN where undefined."""

    value: float = np.nan
    low: float = np.nan
    high: float = np.nan

    def named(self, name: str) -> dict[str, float]:
        """The three numbers under the names that tables and summaries give them."""
        return {name: self.value, f"{name}_low": self.low, f"{name}_high": self.high}

    def within(self, lowest: float, highest: float) -> "Estimate":
        """This estimate, once it is seen to be possible. Anything else is a fault, and must not become a verdict."""
        if any(figure < lowest - 1e-9 or figure > highest + 1e-9 for figure in self):
            raise ArithmeticError(f"Internal error: {self} lies outside {lowest} to {highest}. Please report this.")
        return self


def effective_subjects(subjects: np.ndarray, weights: np.ndarray | None = None) -> float:
    """Kish's count of the subjects of some rows: less than their number if some weigh much more."""
    totals = np.bincount(subjects, weights).astype(np.float64)
    return float(totals.sum() ** 2 / (totals @ totals)) if totals.any() else 0.0


def proportion_interval(share: float, n_subjects: float, factor: float) -> Estimate:
    """The Clopper-Pearson interval."""
    if np.isnan(share) or not n_subjects:
        return Estimate(share)
    right, wrong = np.array([share, 1 - share]) * n_subjects / factor
    low = betaincinv(right, wrong + 1, _TAIL) if right > 0 else 0.0
    high = betaincinv(right + 1, wrong, 1 - _TAIL) if wrong > 0 else 1.0
    return Estimate(share, float(low), float(high)).within(0, 1)


def balanced_count(class_sizes: np.ndarray) -> float:
    """The number of subjects at which a plain proportion varies as much as a mean of these classes' shares."""
    return float(len(class_sizes) ** 2 / (1 / class_sizes).sum()) if class_sizes.all() else 0.0


def auc_variance(cases: np.ndarray, controls: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The two coefficients of Hanley and McNeil's variance, for a weighted mean of the AUCs of some levels."""
    shares = (weights / weights.sum()) ** 2 / (cases * controls)
    return np.array([shares.sum(), shares @ ((cases + controls) / 2 - 1)])


def auc_interval(auc: float, variance: np.ndarray, factor: float) -> Estimate:
    """A score interval with Hanley and McNeil's variance in its symmetric form (Newcombe 2006).

    It holds every true value that the estimate is close enough to, and so is not empty at an AUC of 1.
    """
    if np.isnan(auc):
        return Estimate()
    true = np.linspace(0, 1, 2001)
    spread = true * (1 - true) * (variance[0] + variance[1] * ((1 - true) / (2 - true) + true / (1 + true)))
    plausible = np.append(true[(auc - true) ** 2 <= Z**2 * factor * spread], auc)
    return Estimate(auc, float(plausible.min()), float(plausible.max())).within(0, 1)


def r2_interval(r2: float, n_subjects: float, factor: float) -> Estimate:
    """Fisher's interval for the root of R², continued below zero, where a model does worse than the mean."""
    if np.isnan(r2):
        return Estimate()
    centre = np.arctanh(np.sqrt(min(r2, 1 - 1e-12))) if r2 >= 0 else -np.sqrt(np.log1p(-r2))
    limits = centre + np.array([-Z, Z]) * np.sqrt(factor / max(n_subjects - 3, 1))
    low, high = np.where(limits >= 0, np.tanh(limits) ** 2, -np.expm1(limits**2))
    return Estimate(r2, float(low), max(r2, float(high))).within(-np.inf, 1)


def normal_interval(value: float, influence: np.ndarray, factor: float) -> Estimate:
    """The interval of a figure that errs by about the sum of its subjects' `influence`."""
    reach = Z * float(np.sqrt(factor * (influence @ influence)))
    return Estimate(value, value - reach, value + reach)
