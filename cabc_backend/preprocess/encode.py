"""Features as the terms of a linear model: an indicator per category, and numbers on a scale that tames outliers."""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr

from cabc_backend.engine.ranks import interpolate

_NORMAL_SCORES = np.linspace(-2.5, 2.5, 11)
_QUANTILES = np.concatenate([[0], ndtr(_NORMAL_SCORES[1:-1]), [1]])


@dataclass(frozen=True, eq=False)
class Terms:
    """Each term's feature and, for text, the code of its category; NaN for a number. Numbers come first."""

    features: np.ndarray
    categories: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, is_text: np.ndarray) -> "Terms":
        """The terms for the categories that occur in `values`, of shape (n_features, n_rows)."""
        ordered = np.sort(values[is_text], axis=1)
        text, place = np.nonzero(np.diff(ordered, axis=1, prepend=-np.inf))
        features = np.concatenate([np.flatnonzero(~is_text), np.flatnonzero(is_text)[text]])
        return cls(features, np.concatenate([np.full((~is_text).sum(), np.nan, np.float32), ordered[text, place]]))

    def apply(self, values: np.ndarray) -> np.ndarray:
        """The terms' values, of shape (n_terms, n_rows). A category that has no term is none of the others."""
        is_indicator = ~np.isnan(self.categories)
        if not is_indicator.any():
            return values
        terms = values[self.features]
        terms[is_indicator] = terms[is_indicator] == self.categories[is_indicator, None]
        return terms


@dataclass(frozen=True, eq=False)
class Encoding:
    """Terms, each mapped by straight lines between its `knots` to the `heights` there, and flat beyond them.

    Both have the shape (n_terms, n_knots). In the training rows, each encoded term has a mean of zero.
    """

    terms: Terms
    knots: np.ndarray
    heights: np.ndarray

    @classmethod
    def normal_scores(cls, values: np.ndarray, is_text: np.ndarray) -> tuple["Encoding", np.ndarray]:
        """Map the quantiles of the training `values` to those of a normal distribution; also give the result."""
        terms = Terms.of(values, is_text)
        values = terms.apply(values)
        knots = np.sort(values, axis=1)[:, np.round(_QUANTILES * (values.shape[1] - 1)).astype(np.int64)]
        heights = np.tile(_NORMAL_SCORES.astype(np.float32), (len(knots), 1))
        tied = np.flatnonzero((np.diff(knots, axis=1) == 0).any(axis=1))
        same = knots[tied, :, None] == knots[tied, None, :]
        heights[tied] = same @ _NORMAL_SCORES / same.sum(axis=2)
        return cls(terms, knots, heights)._centred(values)

    @classmethod
    def standard_scores(cls, values: np.ndarray, is_text: np.ndarray) -> tuple["Encoding", np.ndarray]:
        """The same for z-scores, which go on for half the training range to either side of it."""
        terms = Terms.of(values, is_text)
        values = terms.apply(values)
        low, high = values.min(axis=1, keepdims=True), values.max(axis=1, keepdims=True)
        knots = np.hstack([low - (high - low) / 2, high + (high - low) / 2])
        spread = values.std(axis=1, keepdims=True, dtype=np.float64)
        return cls(terms, knots, (knots - low) / np.where(spread > 0, spread, np.inf))._centred(values)

    def _centred(self, values: np.ndarray) -> tuple["Encoding", np.ndarray]:
        encoded = self._interpolate(values)
        means = encoded.mean(axis=1, keepdims=True)
        return Encoding(self.terms, self.knots, self.heights - means), encoded - means

    def apply(self, values: np.ndarray) -> np.ndarray:
        """The encoded terms of `values`, of shape (n_features, n_rows)."""
        return self._interpolate(self.terms.apply(values))

    def _interpolate(self, values: np.ndarray) -> np.ndarray:
        return interpolate(values, self.knots, self.heights)
