"""Whether a table's values are on the scale of the training table.

Any mix of outcomes keeps within the training range, so the rules go by that range and not by means or spreads.
"""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cabc_backend.outcomes.arithmetic import defined_mean
from cabc_backend.prediction.distribution import Distribution
from cabc_backend.tables.names import listed

FEWEST_ROWS = 5  # that say something about a column, and not only about themselves
_NARROWEST = 1 / 20  # of training's interquartile range, for the whole range of a column
_SHIFTED, _BY_CHANCE = 0.25, 1e-4  # the share of a column's values outside the range, and its p
_OF_COHORT, _OF_FEW = np.log2(1.5), np.log2(8)  # the smallest change of magnitude that is taken for another scale


class Comparison(NamedTuple):
    """One feature in a new table.

    Attributes
    ----------
    present
        Its values that say something about the scale.
    outside, far : bool of shape (n_rows,)
        Which of its values lie outside the training range, and which far outside.
    """

    trained: Distribution
    present: np.ndarray
    outside: np.ndarray
    far: np.ndarray

    @classmethod
    def of(cls, trained: Distribution, judged: np.ndarray) -> "Comparison":
        return cls(trained, judged[~np.isnan(judged)], trained.is_outside(judged), trained.is_far(judged))

    @property
    def is_far(self) -> bool:
        """Whether most values lie far outside."""
        return bool(2 * self.far.sum() > len(self.present))

    @property
    def is_shifted(self) -> bool:
        """Whether many more values lie outside than chance would put there, or all crowd into a corner of the range."""
        present, n_outside = self.present, int(self.outside.sum())
        if (
            n_outside >= _SHIFTED * len(present) > 0
            and self.trained.chance_outside(n_outside, len(present)) < _BY_CHANCE
        ):
            return True
        # Logarithms can lie within the range of raw values.
        if len(np.unique(present[:1000])) < 2 * FEWEST_ROWS:
            return False
        low, high, (_, first, _, third, _) = present.min(), present.max(), self.trained.measured
        n_covered = sum(low <= quantile <= high for quantile in self.trained.quantiles)
        return bool(n_covered < 2 and high / 2 - low / 2 < _NARROWEST * (third / 2 - first / 2))

    def example(self) -> str:
        """Its values and those of training, in words."""
        low, *_, high = self.trained.measured
        here = f"{self.present.min():.4g}" + (f" to {self.present.max():.4g}" if len(self.present) > 1 else "")
        return f"{here} here and {low:.4g} to {high:.4g} in training"


def magnitudes(distributions: Mapping[str, Distribution], judged: Mapping[str, np.ndarray]) -> np.ndarray:
    """For each row, the mean log2 of its values' sizes over those usual in training. NaN without two to go by.

    A change of scale that each feature's range could hide moves all of them at once.
    """
    usual = np.array([np.abs(distributions[name].measured[1:4]).max() for name in judged])
    sizes = np.abs(np.array(list(judged.values())))
    logs = np.log2(np.where(sizes > 0, sizes, np.nan)) - np.log2(np.where(usual > 0, usual, np.nan))[:, None]
    return np.where((~np.isnan(logs)).sum(axis=0) > 1, defined_mean(logs, axis=0), np.nan)


def other_scale(comparisons: Mapping[str, Comparison], magnitude: Comparison | None) -> str | None:
    """If the table is on another scale, the start of a sentence that says so."""
    judged = {name: each for name, each in comparisons.items() if len(each.present)}
    far = [name for name, each in judged.items() if each.is_far]
    culprits = [name for name in far if len(judged[name].present) >= FEWEST_ROWS]
    for names in (far, [name for name, each in judged.items() if each.is_shifted]):
        if 2 * len(names) > max(len(judged), 2):
            culprits += names
    if culprits:
        evidence = f"{culprits[0]!r} has {judged[culprits[0]].example()}"
    elif magnitude is not None and (change := _change_of(magnitude)):
        culprits, evidence = list(judged), f"they are about {2.0 ** np.clip(change, -1000, 1000):.2g} times as large"
    else:
        return None
    return (
        f"The values of {listed(list(dict.fromkeys(culprits)))} are not on the scale of the training table "
        f"({evidence}), as with other units, logarithms or another platform"
    )


def _change_of(magnitude: Comparison) -> float:
    """By how much the rows' magnitudes have changed, or 0 if they may well not have."""
    if 2 * magnitude.outside.sum() <= len(magnitude.present):
        return 0.0
    change = float(np.median(magnitude.present) - magnitude.trained.measured[2])
    if len(magnitude.present) >= FEWEST_ROWS and (magnitude.is_far or magnitude.is_shifted):
        return change if abs(change) > _OF_COHORT else 0.0
    return change if magnitude.is_far and abs(change) > _OF_FEW else 0.0
