"""The arrays that every selection method works on."""

from typing import NamedTuple

import numpy as np


class Samples(NamedTuple):
    """Labelled samples.

    Attributes
    ----------
    values : float32, C-contiguous, of shape (n_features, n_rows)
        One row per feature, at most 1 in magnitude; NaN where missing.
    y : int32 of shape (n_rows,)
        The class of each row, from 0. With two classes, 1 is the positive one.
    subjects : int32 of shape (n_rows,)
        The subject of each row, from 0 without gaps. Without a subject column each row is its own
        subject, except that exact duplicates share one.
    n_classes : int
    is_text : bool of shape (n_features,)
        Whether a feature's values are codes of categories, whose order means nothing.
    """

    values: np.ndarray
    y: np.ndarray
    subjects: np.ndarray
    n_classes: int
    is_text: np.ndarray


def subjects_per_class(y: np.ndarray, subjects: np.ndarray, n_classes: int) -> np.ndarray:
    """How many subjects have a row of each class."""
    return np.bincount(np.unique(subjects.astype(np.int64) * n_classes + y) % n_classes, minlength=n_classes)
