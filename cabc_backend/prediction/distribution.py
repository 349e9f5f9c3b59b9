"""A feature's values in training, and how new ones compare with them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import bdtrc

_LEVELS = np.linspace(0, 1, 21)
FEWEST_MEASURED = 10  # a range of fewer values says little
_MOST_CODES = 10  # a feature with so few values is a grade or a genotype


@dataclass(frozen=True)
class Distribution:
    """The quantiles of a feature's values, at every 5%.

    Attributes
    ----------
    has_zeros
        Whether a raw value was 0. It then means "not found", which it does on every scale, and is not judged.
    measured, n_measured
        The minimum, quartiles and maximum of the values that are judged, and their number.
    """

    quantiles: list[float]
    n_distinct: int
    has_zeros: bool
    measured: list[float]
    n_measured: int

    def __post_init__(self) -> None:
        if len(self.quantiles) != len(_LEVELS) or len(self.measured) != 5:
            raise ValueError("a feature has too few or too many quantiles")

    @classmethod
    def of(cls, values: np.ndarray, are_zeros: np.ndarray | bool = False) -> "Distribution":
        """From a feature's normalised values, some of which `are_zeros` in the table. It is not constant."""
        known, measured = values[~np.isnan(values)], values[~(np.isnan(values) | are_zeros)]
        return cls(
            _quantiles(known, _LEVELS),
            len(np.unique(known)),
            len(measured) < len(known),
            _quantiles(measured, _LEVELS[::5]),
            len(measured),
        )

    @property
    def is_coded(self) -> bool:
        return self.n_distinct <= _MOST_CODES

    def judged(self, raw: np.ndarray, values: np.ndarray) -> np.ndarray:
        """The values, with NaN for those that say nothing about the scale."""
        if self.n_measured < FEWEST_MEASURED and self.has_zeros:
            return np.full(len(values), np.nan)
        return np.where(raw == 0, np.nan, values) if self.has_zeros else values

    def is_outside(self, judged: np.ndarray) -> np.ndarray:
        return (judged < self.measured[0]) | (judged > self.measured[-1])

    def is_far(self, judged: np.ndarray) -> np.ndarray:
        """Whether each value lies further out than a sample from the same population plausibly would."""
        return (judged < self._limits[0]) | (judged > self._limits[1])

    @cached_property
    def _limits(self) -> tuple[float, float]:
        """The range and as much again on either side. For a long upper tail, that is on the scale of logarithms."""
        low, _, median, _, high = self.measured
        with np.errstate(over="ignore"):
            if low > 0 and not self.is_coded and median - low < high - median:
                ratio = np.float64(high) / low
                return float(low / ratio), float(high * ratio)
        reach = self.quantiles[-1] - self.quantiles[0]
        return low - reach, high + reach

    def chance_outside(self, n_outside: int, n_judged: int) -> float:
        """The chance of as many values outside the range, if they came from the training population.

        The range of n values leaves out 2 / (n + 1) of it on average, and seldom over three times that.
        """
        return float(bdtrc(n_outside - 1, n_judged, min(0.9, 6 / (self.n_measured + 1))))

    def matched(self, values: np.ndarray) -> np.ndarray:
        """Each value replaced by training's quantile at its rank among `values`. Gaps stay."""
        ordered = np.sort(values[~np.isnan(values)])
        below, up_to = ordered.searchsorted(values, "left"), ordered.searchsorted(values, "right")
        ranks = (below + up_to) / max(2 * len(ordered), 1)
        return np.where(np.isnan(values), np.nan, np.interp(ranks, _LEVELS, self.quantiles))


def _quantiles(values: np.ndarray, levels: np.ndarray) -> list[float]:
    return (2 * np.quantile(values / 2, levels)).tolist()  # the difference of two halves cannot overflow
