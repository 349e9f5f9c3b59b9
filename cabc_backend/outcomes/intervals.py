"""95% intervals for held-out figures, from the number of subjects that they rest on.

The usual formulas hold for one fixed model. In cross-validation every subject both tests and trains, so two
similar subjects help or mislead each other twice, and selection strengthens that: the variance about doubles.
Repeating the splits adds no subjects and so narrows nothing.
"""

import numpy as np
from scipy.special import betaincinv, ndtri

from cabc_backend.outcomes.samples import Samples

CROSS_VALIDATION = 2.25  # the factor on the variance; benchmarks/calibration.py checks it
ONE_TEST_SET = 1.0
# A further factor for the upper limit. The panel of a single step is partly luck, and often beats the folds' mean.
SINGLE_STEP = 2.5
SIGNIFICANCE = 0.05
_TAIL = SIGNIFICANCE / 2


def effective_subjects(samples: Samples, rows: np.ndarray) -> float:
    """Kish's count of the subjects in `rows`: less than their number if some have many more rows."""
    weights = np.bincount(samples.subjects[rows])
    return float(len(rows) ** 2 / (weights @ weights)) if len(rows) else 0.0


def proportion_interval(share: float, n_subjects: float, inflation: float) -> tuple[float, float]:
    """The Clopper-Pearson interval."""
    if np.isnan(share) or not n_subjects:
        return np.nan, np.nan
    right, wrong = np.array([share, 1 - share]) * n_subjects / inflation
    low = betaincinv(right, wrong + 1, _TAIL) if right > 0 else 0.0
    return float(low), float(betaincinv(right + 1, wrong, 1 - _TAIL) if wrong > 0 else 1.0)


def balanced_count(class_sizes: np.ndarray) -> float:
    """The number of subjects at which a plain proportion varies as much as a mean of these classes' shares."""
    return float(len(class_sizes) ** 2 / (1 / class_sizes).sum()) if class_sizes.all() else 0.0


def auc_interval(auc: float, inside: np.ndarray, outside: np.ndarray, inflation: float) -> tuple[float, float]:
    """A score interval with Hanley and McNeil's variance in its symmetric form (Newcombe 2006).

    It holds every true value that the estimate is close enough to, and so is not empty at an AUC of 1.
    `auc` is the mean over classes with `inside` subjects each, told from `outside` others.
    """
    if np.isnan(auc) or not (inside.all() and outside.all()):
        return np.nan, np.nan
    true = np.linspace(0, 1, 2001)[:, None]
    shape = (1 - true) / (2 - true) + true / (1 + true)
    variance = true * (1 - true) * (1 + ((inside + outside) / 2 - 1) * shape) / (inside * outside)
    variance = variance.mean(axis=1) / max(1, len(inside) - 1)  # K classes give K - 1 independent contrasts
    plausible = [auc, *true[(auc - true[:, 0]) ** 2 <= ndtri(_TAIL) ** 2 * inflation * variance, 0]]
    return float(min(plausible)), float(max(plausible))
