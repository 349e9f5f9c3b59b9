"""Summaries of many selections or rankings of the same items."""

from collections.abc import Sequence

import numpy as np
from scipy.special import betainc

from cabc_backend.preprocess.vectors import blocks
from cabc_backend.runtime.parallel import pause


def robust_rank_scores(rankings: Sequence[np.ndarray], n_items: int) -> np.ndarray:
    """Robust rank aggregation (Kolde et al. 2012) of lists of items, best first; small is good.

    A list may be partial: an item that it lacks has the last rank. The score would be a p-value for
    independent lists. Ours share most of their rows, so it is only an order.
    """
    listed = np.zeros(n_items, bool)
    for ranking in rankings:
        listed[ranking] = True
    items, row_of, n_lists = np.flatnonzero(listed), np.cumsum(listed) - 1, len(rankings)
    places = np.full((len(items), n_lists), n_items, np.int32)
    for column, ranking in zip(places.T, rankings, strict=True):
        column[row_of[ranking]] = np.arange(1, len(ranking) + 1)
    scores, nth = np.ones(n_items), np.arange(1, n_lists + 1)
    for block in blocks(*places.shape):
        pause()
        scores[items[block]] = betainc(nth, n_lists - nth + 1, np.sort(places[block]) / n_items).min(axis=1)
    return np.minimum(1, scores * n_lists)


def selection_frequency(panels: Sequence[np.ndarray], n_items: int) -> np.ndarray:
    """The share of the panels that hold each item; NaN without panels."""
    if not panels:
        return np.full(n_items, np.nan)
    return np.bincount(np.concatenate(panels), minlength=n_items) / len(panels)


def stability(panels: Sequence[np.ndarray], n_items: int, ignored: Sequence[int] = ()) -> float:
    """The index of Nogueira, Sechidis & Brown (2018): 1 for equal panels, about 0 for random ones."""
    frequency = np.delete(selection_frequency(panels, n_items), list(ignored))
    share = frequency.mean()
    if len(panels) < 2 or share in (0, 1):
        return np.nan
    variance = (frequency * (1 - frequency)).mean() * len(panels) / (len(panels) - 1)
    return float(1 - variance / (share * (1 - share)))
