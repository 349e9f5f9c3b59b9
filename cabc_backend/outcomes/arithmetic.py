"""Means and quotients in which an undefined figure is NaN."""

import numpy as np


def ratio(numerator: np.ndarray, denominator: np.ndarray | float) -> np.ndarray:
    """The quotient, NaN for 0 / 0."""
    with np.errstate(invalid="ignore", divide="ignore"):
        return numerator / denominator


def defined_mean(values: np.ndarray, axis: int, weights: np.ndarray | float = 1.0) -> np.ndarray:
    """The mean of the values that are not NaN; NaN if there are none."""
    known = ~np.isnan(values)
    return ratio((np.where(known, values, 0) * weights).sum(axis), (known * weights).sum(axis))


def defined_sd(values: np.ndarray, axis: int) -> np.ndarray:
    """The standard deviation of the values that are not NaN; NaN if there are fewer than two."""
    squares = (values - np.expand_dims(defined_mean(values, axis), axis)) ** 2
    return np.sqrt(ratio(np.nansum(squares, axis), np.maximum(0, (~np.isnan(values)).sum(axis) - 1)))
