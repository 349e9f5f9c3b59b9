"""Computed ABC analysis, its test of uniformity, and its recursion on set A (Lötsch and Ultsch 2023)."""

import math
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cabc_backend.abc.curve import ROUNDING, Curve, Point
from cabc_backend.runtime.errors import InputError

A, B, C, MISSING = range(4)
LABELS = np.array(["A", "B", "C", None], dtype=object)
UNIFORM_ABOVE = 0.05


@dataclass(frozen=True, eq=False)
class ABCAnalysis:
    """The three sets of some values, and the figures behind them.

    Attributes
    ----------
    codes : int8 of shape (n,)
        0, 1 or 2 for A, B or C, and 3 for a missing value, in input order.
    counts
        The sizes of A, B and C. C includes zeros and negative values.
    n_positive
        The number of values on the curve.
    offset
        What was subtracted from the values first; 0 unless they were shifted.
    shares
        The shares of the positive total that A, B and C hold.
    ab_limit, bc_limit
        The smallest value in A, and in A and B together, on the input's scale.
    juran, break_even, bc_point
        The curve's point nearest (0, 1), its last with a slope of at least 1, and the one for the B|C limit.
    gini
        The Gini index of the positive values. Like limits and points, it is None if there are none.
    """

    codes: np.ndarray = field(repr=False)
    counts: tuple[int, int, int]
    n_positive: int = 0
    offset: float = 0.0
    shares: tuple[float, float, float] = (0.0, 0.0, 0.0)
    ab_limit: float | None = None
    bc_limit: float | None = None
    juran: Point | None = None
    break_even: Point | None = None
    bc_point: Point | None = None
    gini: float | None = None

    @cached_property
    def labels(self) -> np.ndarray:
        """One of "A", "B" and "C" for each value, in input order; None for a missing one."""
        return LABELS[self.codes]

    @property
    def in_a(self) -> np.ndarray:
        """Whether each value is in set A."""
        return self.codes == A


def abc_analysis(values: Any, *, shift: bool = False, fixed_limits: tuple[float, float] | None = None) -> ABCAnalysis:
    """Split values into the important few (A), the middle (B) and the trivial many (C).

    Equal values share a class, and the largest value is A. Zeros and negative values are C.

    Parameters
    ----------
    values : array-like of shape (n,)
        Finite numbers; None or NaN where missing.
    shift
        Subtract the smallest value first, unless all are equal.
    fixed_limits
        Shares of the total, such as (0.8, 0.95), in place of computed limits. A set ends with the value
        that reaches its share.

    Examples
    --------
    >>> abc_analysis([1, 10, 5, 10, None, 1, 5]).labels.tolist()
    ['C', 'A', 'B', 'A', None, 'C', 'B']
    """
    if fixed_limits is not None and not 0 < fixed_limits[0] <= fixed_limits[1] <= 1:
        raise InputError(f"fixed_limits is {fixed_limits}; give two rising shares, as in (0.8, 0.95).")
    return analyse_sorted(*_read(values), shift=shift, fixed_limits=fixed_limits)


def analyse_sorted(
    numbers: np.ndarray, known: np.ndarray, *, shift: bool, fixed_limits: tuple[float, float] | None
) -> ABCAnalysis:
    """`abc_analysis` of checked `numbers`, given those that are `known` in rising order."""
    offset = float(known[0]) if shift and len(known) and known[0] < known[-1] else 0.0
    positive = known[known.searchsorted(offset, side="right") :]
    codes = np.full(len(numbers), C, dtype=np.int8)
    if len(known) < len(numbers):
        codes[np.isnan(numbers)] = MISSING
    if not len(positive):
        return ABCAnalysis(codes, (0, 0, len(known)))

    curve = Curve(positive / 2 - offset / 2 if offset else positive)  # halves cannot overflow
    juran, break_even = curve.nearest(0), curve.break_even()
    left, right = sorted((juran, break_even))
    bc_point = curve.nearest(right.x)
    if fixed_limits is None:
        ends = [math.floor(1 + (curve.n - 1) * point.x + ROUNDING) for point in (left, bc_point)]
    else:
        ends = [curve.count_reaching(share) for share in fixed_limits]
    n_a, n_ab = _keep_ties_together(positive, *ends)
    ab_limit, bc_limit = float(positive[-n_a]), float(positive[-n_ab])
    codes -= numbers >= ab_limit
    codes -= numbers >= bc_limit
    return ABCAnalysis(
        codes,
        counts=(n_a, n_ab - n_a, len(known) - n_ab),
        n_positive=curve.n,
        offset=offset,
        shares=(curve.share(n_a), curve.share(n_ab) - curve.share(n_a), 1 - curve.share(n_ab)),
        ab_limit=ab_limit,
        bc_limit=bc_limit,
        juran=juran,
        break_even=break_even,
        bc_point=bc_point,
        gini=curve.gini(),
    )


def _read(values: Any) -> tuple[np.ndarray, np.ndarray]:
    """The values as floats, and those that are not missing in rising order."""
    try:
        if np.ma.isMaskedArray(values):
            values = np.ma.filled(values.astype(np.float64), np.nan)
        elif hasattr(values, "isna"):  # pandas, whose NA is no float
            values = values.to_numpy(dtype=np.float64, na_value=np.nan)
        numbers = np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"ABC analysis needs a list or an array of numbers ({error}).") from error
    if numbers.ndim != 1:
        raise InputError(f"The values have the shape {numbers.shape}; pass one column of numbers.")
    rising = np.sort(numbers)
    known = rising[: rising.searchsorted(np.nan)]
    if len(known) and (math.isinf(known[0]) or math.isinf(known[-1])):
        raise InputError(f"The value at index {np.isinf(numbers).argmax()} is infinite; remove it or make it missing.")
    return numbers, known


def _keep_ties_together(rising: np.ndarray, n_a: int, n_ab: int) -> tuple[int, int]:
    """Move each run of equal values on a limit to the class that holds most of it, in a draw the better."""
    n = len(rising)
    ends = []
    for limit, end in ((A, n_a), (B, n_ab)):
        start = n - int(rising.searchsorted(rising[-end], side="right"))
        stop = n - int(rising.searchsorted(rising[-end], side="left"))
        held = [min(stop, high) - max(start, low) for low, high in ((0, n_a), (n_a, n_ab), (n_ab, n))]
        ends.append(stop if start == 0 or held.index(max(held)) <= limit else start)
    return ends[0], ends[1]


def uniformity_p(values: Any) -> float:
    """The two-sided Kolmogorov-Smirnov p of values against the uniform distribution on [min, max].

    Missing values are left out. Equal values, or fewer than two, give 1: nothing stands out among them.
    """
    _, known = _read(values)
    n = len(known)
    if n < 2 or known[0] == known[-1]:
        return 1.0
    halves = known / 2 - known[0] / 2
    excess = halves / halves[-1] - np.arange(n) / n
    return _kolmogorov_p(n, float(max(excess.max(), 1 / n - excess.min())))


def _kolmogorov_p(n: int, distance: float) -> float:
    """`scipy.stats.kstwo.sf` without scipy.stats, whose import outlasts a small job."""
    if distance >= 0.5 or n * distance**2 > 4 or n > 140:
        from scipy.special import kolmogorov, smirnov

        one_sided = float(smirnov(n, distance))
        if distance >= 0.5 or n * distance**2 > 4:
            return min(1.0, 2 * one_sided)  # this far out, the two tails do not overlap
        # The tails overlap as they do in the limit. That is right to 0.0004, and to 0.000001 around p = 0.05.
        return float(kolmogorov(math.sqrt(-math.log(one_sided) / 2)))
    # Durbin's matrix formula, since for few values the above can be off by 0.02.
    k = math.ceil(n * distance)
    size, h = 2 * k - 1, k - n * distance
    lags = np.subtract.outer(np.arange(size), np.arange(size)) + 1
    matrix = (lags >= 0).astype(np.float64)
    powers = h ** np.arange(1, size + 1)
    matrix[:, 0] -= powers
    matrix[-1] -= powers[::-1]
    matrix[-1, 0] += max(0.0, 2 * h - 1) ** size
    matrix /= np.cumprod(np.maximum(np.arange(size + 1.0), 1))[np.maximum(lags, 0)]
    return 1 - float(np.linalg.matrix_power(matrix, n)[k - 1, k - 1]) * (math.factorial(n) / n**n)


class Level(NamedTuple):
    """One analysis of a recursion.

    Attributes
    ----------
    members
        The positions of the values that it analysed.
    ks_p
        The uniformity p of its set A; None if that is empty.
    stop_rules
        The rules that hold for its set A. Only the last level has any.
    """

    members: np.ndarray
    analysis: ABCAnalysis
    ks_p: float | None = None
    stop_rules: tuple[str, ...] = ()


def recursive_abc(
    values: Any, *, stop_on_uniformity: bool = True, small_enough: int = 9, **options: Any
) -> list[Level]:
    """Analyse the values, then their set A, and so on until set A is uniform, small or no longer shrinks.

    `small_enough=0` switches the size rule off. `options` are those of `abc_analysis`.
    """
    numbers, _ = _read(values)
    members = np.flatnonzero(~np.isnan(numbers))
    levels: list[Level] = []
    while not levels or not levels[-1].stop_rules:
        analysis = abc_analysis(numbers[members], **options)
        kept = members[analysis.in_a]
        if not len(kept):
            return [*levels, Level(members, analysis, None, ("no positive value",))]
        ks_p = uniformity_p(numbers[kept])
        rules = {
            "uniform": stop_on_uniformity and ks_p > UNIFORM_ABOVE,
            "small enough": len(kept) <= small_enough,
            "no longer shrinks": np.ptp(numbers[kept]) == 0 or len(kept) == len(members),
        }
        levels.append(Level(members, analysis, ks_p, tuple(rule for rule, holds in rules.items() if holds)))
        members = kept
    return levels
