"""Whether a table's values are on the scale of the training table."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from cabc_backend.prediction.distribution import Distribution
from cabc_backend.tables.names import listed

_FEWEST_ROWS = 5  # that say something about a column, and not only about themselves
_NARROWEST = 1 / 20  # of training's interquartile range, for the whole range of a column
_SHIFTED, _BY_CHANCE = 0.25, 1e-4  # the share of a column's values outside the range, and its p


class Comparison(NamedTuple):
    """One feature in a new table.

    Attributes
    ----------
    judged, outside, far : bool of shape (n_rows,)
        Which values say something about the scale, which lie outside the training range, and which far outside.
    is_shifted
        Whether many more lie outside than chance would put there.
    is_alien
        Whether the column can hardly be the measurement that the model was trained on.
    example
        Its values and those of training, in words.
    """

    judged: np.ndarray
    outside: np.ndarray
    far: np.ndarray
    is_shifted: bool
    is_alien: bool
    example: str


def compare(distribution: Distribution, raw: np.ndarray, values: np.ndarray) -> Comparison:
    """Compare a feature's values, given before and after the normalisation, with those of training."""
    judged = distribution.judged(raw, values)
    outside, far, present = distribution.is_outside(judged), distribution.is_far(judged), judged[~np.isnan(judged)]
    if not len(present):
        return Comparison(~np.isnan(judged), outside, far, False, False, "")
    (low, first, _, third, high), n_outside = distribution.measured, int(outside.sum())
    is_shifted = n_outside >= _SHIFTED * len(present) and (
        distribution.chance_outside(n_outside, len(present)) < _BY_CHANCE
    )
    # Logarithms can lie within the range of raw values, but then crowd into a corner of it.
    is_crowded = (
        len(np.unique(present)) >= 2 * _FEWEST_ROWS
        and present.max() / 2 - present.min() / 2 < _NARROWEST * (third / 2 - first / 2)
        and not first <= present[0] <= third
    )
    is_alien = is_crowded or (len(present) >= _FEWEST_ROWS and far.sum() > len(present) / 2)
    here = f"{present.min():.4g}" + (f" to {present.max():.4g}" if len(present) > 1 else "")
    example = f"{here} here and {low:.4g} to {high:.4g} in training"
    return Comparison(~np.isnan(judged), outside, far, bool(is_shifted), bool(is_alien), example)


def other_scale(comparisons: Mapping[str, Comparison]) -> str | None:
    """If the table is on another scale, the start of a sentence that says so.

    It is if one column is alien or most are shifted; or, which shows even in one row, if most values lie far outside.
    """
    judged = {name: each for name, each in comparisons.items() if each.judged.any()}
    shifted = [name for name, each in judged.items() if each.is_shifted]
    far = [name for name, each in judged.items() if 2 * each.far.sum() > each.judged.sum()]
    culprits = [name for name, each in judged.items() if each.is_alien]
    for names in (shifted, far):
        if 2 * len(names) > max(len(judged), 2):
            culprits += names
    if not culprits:
        return None
    return (
        f"The values of {listed(list(dict.fromkeys(culprits)))} are not on the scale of the training table "
        f"({culprits[0]!r} has {judged[culprits[0]].example}), as with other units, logarithms or another platform"
    )
