"""The definition of computed ABC analysis, slow and obvious: the whole curve on a dense grid."""

from collections import Counter

import numpy as np
from scipy.interpolate import PchipInterpolator


def points(values, per_item=2000):
    """The x of the Juran, break-even and B|C points."""
    falling = np.array(sorted((value for value in values if value > 0), reverse=True))
    n = len(falling)
    curve = PchipInterpolator(np.arange(n + 1) / n, np.append(0, np.cumsum(falling)) / falling.sum())
    x = np.arange(n * per_item + 1) / (n * per_item)
    y = curve(x)
    juran = x[np.argmin(x**2 + (1 - y) ** 2)]
    # The search ends with the first value below the mean.
    searched = x * n <= np.sum(falling >= falling.mean() * (1 - 1e-9)) + 1
    break_even = x[searched & (curve(x, 1) >= 1 - 1e-9)][-1]
    return juran, break_even, x[np.argmin((x - max(juran, break_even)) ** 2 + (1 - y) ** 2)]


def labels(values):
    falling = sorted((value for value in values if value > 0), reverse=True)
    juran, break_even, bc = points(values)
    n_a, n_ab = (int(1 + (len(falling) - 1) * x + 1e-9) for x in (min(juran, break_even), bc))
    votes = {value: Counter() for value in falling}
    for place, value in enumerate(falling):
        votes[value]["A" if place < n_a else "B" if place < n_ab else "C"] += 1
    classes = {value: max("ABC", key=votes[value].__getitem__) for value in votes} | {falling[0]: "A"}
    return [None if np.isnan(value) else classes.get(value, "C") for value in values]


def gini(values):
    values = np.asarray(values)
    return np.abs(values[:, None] - values).mean() / (2 * values.mean())
