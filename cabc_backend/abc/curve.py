"""The ABC curve and its three points (Ultsch and Lötsch 2015)."""

from bisect import bisect_left
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

ROUNDING = 1e-9  # figures this close count as equal, so that the unit of the values decides nothing

_REACH = 3  # how many items to either side of the polygon's nearest corner the curve is searched
_STEPS = np.linspace(0, 1, 241)


class Point(NamedTuple):
    """A point of the curve: a share of the items, and the share of the total that they hold."""

    x: float
    y: float


class Curve:
    """The monotone cubic (PCHIP) through (i / n, share of the total held by the i largest values).

    A piece of this cubic depends on three values only, so it is evaluated just where a point can lie.

    Parameters
    ----------
    rising : array of shape (n,)
        Positive values in rising order; at least one.
    """

    def __init__(self, rising: np.ndarray) -> None:
        self.n = len(rising)
        self._rising = rising
        # In units of the largest value, so that the sum cannot overflow.
        self._held = np.zeros(self.n + 1)
        np.divide(rising[::-1], rising[-1], out=self._held[1:])
        np.cumsum(self._held, out=self._held)
        self._total = float(self._held[-1])

    def share(self, count: int) -> float:
        """The share of the total that the `count` largest values hold."""
        return float(self._held[count]) / self._total

    def height(self, place: float) -> float:
        """The curve at x = place / n."""
        piece = min(int(place), self.n - 1)
        return sum(term * (place - piece) ** power for power, term in enumerate(self._cubic(piece)))

    def count_reaching(self, share: float) -> int:
        """The fewest values that hold `share` of the total."""
        return self.n if share >= 1 else int(self._held.searchsorted(share * self._total * (1 - 1e-12)))

    def gini(self) -> float:
        """Twice the area between the diagonal and the polygon through the curve's corners."""
        return max(0.0, (2 * float(self._held.sum()) / self._total - 1) / self.n - 1)

    def nearest(self, x: float) -> Point:
        """The point nearest (x, 1)."""

        def distance(count: int) -> float:
            return (count / self.n - x) ** 2 + (1 - self.share(count)) ** 2

        # The distance is convex along the corners.
        corner = bisect_left(range(self.n), True, key=lambda count: distance(count + 1) >= distance(count))
        return self._find(corner - _REACH, corner + _REACH, lambda xs, ys, _: np.hypot(xs - x, 1 - ys).argmin())

    def break_even(self) -> Point:
        """The last point with a slope of at least 1.

        It is sought where the values fall below their mean. Further right the cubic can be that steep only
        in the ripple that it has before a sudden drop, which says nothing about the values.
        """
        mean = self._total / self.n * self._rising[-1]
        corner = self.n - int(self._rising.searchsorted(mean * (1 - ROUNDING)))
        return self._find(
            corner - 1,
            corner + 1,
            lambda _, __, slopes: np.flatnonzero(slopes >= 1 - ROUNDING).max(initial=0),
        )

    def _step(self, piece: int) -> float:
        """The rise of the curve over one piece."""
        return float(self._rising[-1 - piece] / self._rising[-1]) / self._total

    def _tangent(self, corner: int) -> float:
        """The rise per piece at a corner: the harmonic mean of its two sides, extrapolated at the ends."""
        if self.n == 1:
            return 1.0
        if corner in (0, self.n):
            outer, inner = (0, 1) if corner == 0 else (self.n - 1, self.n - 2)
            return max(0.0, 1.5 * self._step(outer) - 0.5 * self._step(inner))
        left, right = self._step(corner - 1), self._step(corner)
        return 2 * left * right / (left + right) if right else 0.0

    def _cubic(self, piece: int) -> tuple[float, float, float, float]:
        """The coefficients of one piece, by rising power of the way along it."""
        step, left, right = self._step(piece), self._tangent(piece), self._tangent(piece + 1)
        return self.share(piece), left, 3 * step - 2 * left - right, left + right - 2 * step

    def _find(self, first: int, last: int, pick: Callable[..., np.integer]) -> Point:
        """Close in on the point between two corners that `pick` chooses from arrays of x, y and slope."""
        first, last = max(first, 0), min(last, self.n)
        coefficients = np.array([self._cubic(piece) for piece in range(first, last)]).T
        low, high = 0.0, float(last - first)
        for _ in range(3):
            along = low + (high - low) * _STEPS
            pieces = np.minimum(along.astype(np.intp), last - first - 1)
            t = along - pieces
            a, b, c, d = coefficients.take(pieces, axis=1)
            xs, ys = (first + along) / self.n, a + t * (b + t * (c + t * d))
            best = int(pick(xs, ys, (b + t * (2 * c + 3 * t * d)) * self.n))
            low, high = along[max(best - 1, 0)], along[min(best + 1, len(along) - 1)]
        return Point(float(xs[best]), min(1.0, float(ys[best])))
