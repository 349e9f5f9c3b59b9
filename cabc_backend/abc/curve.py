"""The ABC curve and its three points (Ultsch and Lötsch 2015)."""

from bisect import bisect_left
from itertools import pairwise
from math import sqrt
from typing import NamedTuple

import numpy as np

ROUNDING = 1e-9  # figures this close count as equal, so that the unit of the values decides nothing

_REACH = 3  # how many items to either side of the polygon's nearest corner the curve is searched
_STEPS = 40  # at which each piece of the cubic is tried
_HALVINGS = 16  # of the two steps around the best one

_ALONG = np.arange(2 * _REACH * _STEPS) / _STEPS
_POWERS = _ALONG[:_STEPS] ** np.arange(4)[:, None]

Cubic = tuple[float, float, float, float]  # the coefficients of a piece, by rising power of the way along it


class Point(NamedTuple):
    """A point of the curve: a share of the items, and the share of the total that they hold."""

    x: float
    y: float


class Curve:
    """The monotone cubic (PCHIP) through (i / n, share of the total held by the i largest values).

    A piece of this cubic depends on three values only, so it is evaluated just where a point can lie. A
    selection finds thousands of short curves, for which plain floats are quicker than small arrays.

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
        self._held.cumsum(out=self._held)
        self._total: float = self._held.item(-1)

    def share(self, count: int) -> float:
        """The share of the total that the `count` largest values hold."""
        return self._held.item(count) / self._total

    def height(self, place: float) -> float:
        """The curve at x = place / n."""
        piece = min(int(place), self.n - 1)
        return self._point(piece, self._cubics(piece, piece + 1)[0], place - piece).y

    def count_reaching(self, share: float) -> int:
        """The fewest values that hold `share` of the total."""
        return self.n if share >= 1 else int(self._held.searchsorted(share * self._total * (1 - 1e-12)))

    def gini(self) -> float:
        """Twice the area between the diagonal and the polygon through the curve's corners."""
        return max(0.0, (2 * float(self._held.sum()) / self._total - 1) / self.n - 1)

    def nearest(self, x: float) -> Point:
        """The point nearest (x, 1)."""
        n, held, total = self.n, self._held.item, self._total

        def moves_away(count: int) -> bool:
            here = (count / n - x) ** 2 + (1 - held(count) / total) ** 2
            return ((count + 1) / n - x) ** 2 + (1 - held(count + 1) / total) ** 2 >= here

        corner = bisect_left(range(n), True, key=moves_away)  # the distance is convex along the corners
        first, last = max(corner - _REACH, 0), min(corner + _REACH, n)
        cubics = self._cubics(first, last)

        # Between the corners it is not, so all steps are tried before closing in.
        heights = np.dot(cubics, _POWERS).ravel()
        across = x * n - first
        best = int(np.hypot(_ALONG[: len(heights)] - across, (1 - heights) * n).argmin())
        low, high = max(best - 1, 0) / _STEPS, (best + 1) / _STEPS
        for _ in range(_HALVINGS):
            along = (low + high) / 2
            a, b, c, d = cubics[int(along)]
            t = along % 1
            if along - across < n * n * (1 - a - t * (b + t * (c + t * d))) * (b + t * (2 * c + 3 * t * d)):
                low = along  # the distance still falls
            else:
                high = along
        piece = min(int(high), len(cubics) - 1)
        return self._point(first + piece, cubics[piece], high - piece)

    def break_even(self) -> Point:
        """The last point with a slope of at least 1.

        It is sought where the values fall below their mean. Further right the cubic can be that steep only
        in the ripple that it has before a sudden drop, which says nothing about the values.
        """
        mean = self._total / self.n * self._rising.item(-1)
        corner = self.n - int(self._rising.searchsorted(mean * (1 - ROUNDING)))
        first, last = max(corner - 1, 0), min(corner + 1, self.n)
        cubics = self._cubics(first, last)
        for piece in reversed(range(first, last)):
            _, b, c, d = cubic = cubics[piece - first]
            if (along := _last_not_negative(3 * d, 2 * c, b - (1 - ROUNDING) / self.n)) is not None:
                return self._point(piece, cubic, along)
        return self._point(first, cubics[0], 0.0)

    def _point(self, piece: int, cubic: Cubic, along: float) -> Point:
        a, b, c, d = cubic
        return Point((piece + along) / self.n, min(1.0, a + along * (b + along * (c + along * d))))

    def _cubics(self, first: int, last: int) -> list[Cubic]:
        """The pieces between two corners."""
        n, largest, total = self.n, self._rising.item(-1), self._total
        if n == 1:
            return [(0.0, 1.0, 0.0, 0.0)]
        start, stop = max(first - 1, 0), min(last + 1, n)
        steps = [value / largest / total for value in reversed(self._rising[n - stop : n - start].tolist())]
        # The rise per piece at a corner is the harmonic mean of its two sides, extrapolated at the curve's ends.
        tangents = [
            max(0.0, 1.5 * steps[0] - 0.5 * steps[1]),
            *[2 * left * right / (left + right) if right else 0.0 for left, right in pairwise(steps)],
            max(0.0, 1.5 * steps[-1] - 0.5 * steps[-2]),
        ]
        cubics = []
        for at, held in enumerate(self._held[first:last].tolist(), first - start):
            step, left, right = steps[at], tangents[at], tangents[at + 1]
            cubics.append((held / total, left, 3 * step - 2 * left - right, left + right - 2 * step))
        return cubics


def _last_not_negative(a: float, b: float, c: float) -> float | None:
    """The last t in [0, 1] at which a t² + b t + c is not negative, if there is one."""
    if a + b + c >= 0:
        return 1.0
    discriminant = b * b - 4 * a * c
    if discriminant < 0 or (a == 0 and b >= 0):
        return None
    # The root at which it falls, in the form that subtracts no near-equal numbers.
    root = 2 * c / (sqrt(discriminant) - b) if b < 0 else (-b - sqrt(discriminant)) / (2 * a)
    return root if 0 <= root <= 1 + ROUNDING else None
