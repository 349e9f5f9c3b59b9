"""The arrays that every selection method works on."""

from typing import NamedTuple

import numpy as np

from cabc_backend.outcomes.covariates import Covariates
from cabc_backend.outcomes.outcome import Outcome


class Scale(NamedTuple):
    """How each feature was made to fit float32: its raw value is ``offset + value * 2 ** exponent``."""

    offset: np.ndarray
    exponent: np.ndarray


class Samples(NamedTuple):
    """Features, outcome and subjects.

    Attributes
    ----------
    values : float32, C-contiguous, of shape (n_features, n_rows)
        One row per feature; NaN where missing.
    subjects : int32 of shape (n_rows,)
        The subject of each row, from 0 without gaps. Without a subject column each row is its own
        subject, except that exact duplicates share one.
    is_text : bool of shape (n_features,)
        Whether a feature's values are codes of categories, whose order means nothing.
    scale
        None if the values are the raw ones.
    covariates
        What is adjusted for; None if nothing is.
    known
        The features that are in every model, and so in every panel.
    fills_low : bool of shape (n_features,)
        Whether a feature's gaps are filled with its lowest value, and not its median. None: no feature's are.
    """

    values: np.ndarray
    outcome: Outcome
    subjects: np.ndarray
    is_text: np.ndarray
    scale: Scale | None = None
    covariates: Covariates | None = None
    known: tuple[int, ...] = ()
    fills_low: np.ndarray | None = None

    def covariates_of(self, rows: np.ndarray) -> Covariates:
        return Covariates.none(len(rows)) if self.covariates is None else self.covariates.take(rows)

    def raw(self, features: np.ndarray | slice) -> np.ndarray:
        """These features as the table has them, to about seven digits, in float64."""
        values = self.values[features].astype(np.float64)
        if self.scale is not None:
            np.ldexp(values, self.scale.exponent[features, None], out=values)
            values += self.scale.offset[features, None]
        return values


def subjects_per_class(y: np.ndarray, subjects: np.ndarray, n_classes: int) -> np.ndarray:
    """How many subjects have a row of each class."""
    return np.bincount(np.unique(subjects.astype(np.int64) * n_classes + y) % n_classes, minlength=n_classes)
