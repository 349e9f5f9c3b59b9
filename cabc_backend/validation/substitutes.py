"""What a reader wants to know about each selected feature: its direction, its size, and its stand-ins."""

from typing import NamedTuple

import numpy as np

from cabc_backend.outcomes.arithmetic import defined_mean, ratio
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import NO_ROWS
from cabc_backend.preprocess.impute import blocks, take, unit_vectors
from cabc_backend.runtime.parallel import pause

SUBSTITUTE_CORRELATION = 0.8
MOST_SUBSTITUTES = 25
_MOST_DESCRIBED = 1000  # substitutes are sought for this many of a panel's best features


class Substitutes(NamedTuple):
    """Pairs of a selected feature and a stand-in, in the panel's order and then by falling correlation."""

    feature: np.ndarray
    substitute: np.ndarray
    correlation: np.ndarray


def effects(samples: Samples, features: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Per feature, the class with the highest mean, and Hedges' g of that class against the other rows."""
    highest, size = np.empty(len(features), np.int64), np.empty(len(features))
    for block in blocks(len(features), len(samples.y)):
        pause()
        highest[block], size[block] = _effects(samples, samples.values[features[block]].astype(np.float64))
    return highest, size


def _effects(samples: Samples, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    means = np.array([defined_mean(values[:, samples.y == label], axis=1) for label in range(samples.n_classes)])
    highest = np.nan_to_num(means, nan=-np.inf).argmax(axis=0)
    sides = [np.where((samples.y == highest[:, None]) == inside, values, np.nan) for inside in (True, False)]
    centres = [defined_mean(side, axis=1) for side in sides]
    squares = np.add.reduce(
        [np.nansum((side - centre[:, None]) ** 2, axis=1) for side, centre in zip(sides, centres, strict=True)]
    )
    freedom = (~np.isnan(values)).sum(axis=1) - 2
    size = ratio(centres[0] - centres[1], np.sqrt(ratio(squares, freedom))) * (1 - 3 / (4 * freedom - 1))
    return highest, np.where(np.isfinite(size), size, np.nan)


def substitutes(samples: Samples, panel: np.ndarray, outside: np.ndarray) -> Substitutes:
    """The features of `outside` that correlate strongly, in either direction, with a feature of the panel."""
    rows, panel = np.arange(len(samples.y)), panel[:_MOST_DESCRIBED]
    selected = unit_vectors(take(samples, panel, rows, NO_ROWS).values)
    best = Substitutes(NO_ROWS, NO_ROWS, np.empty(0))  # with places in the panel for features, until the end
    for block in blocks(len(outside), len(rows)):
        correlation = selected @ unit_vectors(take(samples, outside[block], rows, NO_ROWS).values).T
        place, other = np.nonzero(np.abs(correlation) >= SUBSTITUTE_CORRELATION)
        found = (place, outside[block][other], np.clip(correlation[place, other], -1, 1))
        place, other, correlation = map(np.concatenate, zip(best, found, strict=True))
        order = np.lexsort((-np.abs(correlation), place))
        order = order[np.arange(len(order)) - np.searchsorted(place[order], place[order]) < MOST_SUBSTITUTES]
        best = Substitutes(place[order], other[order], correlation[order])
    return best._replace(feature=panel[best.feature])
