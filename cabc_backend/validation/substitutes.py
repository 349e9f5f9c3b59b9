"""The features that could stand in for those of a panel."""

from typing import NamedTuple

import numpy as np

from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import NO_ROWS
from cabc_backend.preprocess.impute import take
from cabc_backend.preprocess.vectors import blocks, unit_vectors

SUBSTITUTE_CORRELATION = 0.8
MOST_SUBSTITUTES = 25
_MOST_DESCRIBED = 1000  # substitutes are sought for this many of a panel's best features


class Substitutes(NamedTuple):
    """Pairs of a selected feature and a stand-in, in the panel's order and then by falling correlation."""

    feature: np.ndarray
    substitute: np.ndarray
    correlation: np.ndarray


def substitutes(samples: Samples, panel: np.ndarray, outside: np.ndarray) -> Substitutes:
    """The features of `outside` that correlate strongly, in either direction, with a feature of the panel.

    What the covariates explain of both does not count.
    """
    rows, panel = np.arange(len(samples.subjects)), panel[:_MOST_DESCRIBED]
    covariates = samples.covariates_of(rows)
    selected = unit_vectors(covariates.remove(take(samples, panel, rows).values))
    best = Substitutes(NO_ROWS, NO_ROWS, np.empty(0))  # with places in the panel for features, until the end
    for block in blocks(len(outside), len(rows)):
        correlation = selected @ unit_vectors(covariates.remove(take(samples, outside[block], rows).values)).T
        place, other = np.nonzero(np.abs(correlation) >= SUBSTITUTE_CORRELATION)
        found = (place, outside[block][other], np.clip(correlation[place, other], -1, 1))
        place, other, correlation = map(np.concatenate, zip(best, found, strict=True))
        order = np.lexsort((-np.abs(correlation), place))
        order = order[np.arange(len(order)) - np.searchsorted(place[order], place[order]) < MOST_SUBSTITUTES]
        best = Substitutes(place[order], other[order], correlation[order])
    return best._replace(feature=panel[best.feature])
