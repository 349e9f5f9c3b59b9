"""Summaries of many selections or rankings of the same items."""

from collections.abc import Sequence

import numpy as np
from scipy.special import betainc


def robust_rank_scores(rankings: Sequence[np.ndarray], n_items: int) -> np.ndarray:
    """Robust rank aggregation (Kolde et al. 2012) of lists of items, best first; small is good.

    A list may be partial: an item that it lacks has the last rank. The score would be a p-value for
    independent lists. Ours share most of their rows, so it is only an order.
    """
    items = np.concatenate(rankings)
    ranks = np.concatenate([np.arange(1, len(ranking) + 1) for ranking in rankings]) / n_items
    order = np.lexsort((ranks, items))
    items, ranks = items[order], ranks[order]
    nth = np.arange(len(items)) - np.searchsorted(items, items) + 1
    smallest = np.ones(n_items)
    np.minimum.at(smallest, items, betainc(nth, len(rankings) - nth + 1, ranks))
    return np.minimum(1, smallest * len(rankings))


def selection_frequency(panels: Sequence[np.ndarray], n_items: int) -> np.ndarray:
    """The share of the panels that hold each item; NaN without panels."""
    if not panels:
        return np.full(n_items, np.nan)
    return np.bincount(np.concatenate(panels), minlength=n_items) / len(panels)


def stability(panels: Sequence[np.ndarray], n_items: int) -> float:
    """The index of Nogueira, Sechidis & Brown (2018): 1 for equal panels, about 0 for random ones."""
    frequency = selection_frequency(panels, n_items)
    share = frequency.mean()
    if len(panels) < 2 or share == 1:
        return np.nan
    variance = (frequency * (1 - frequency)).mean() * len(panels) / (len(panels) - 1)
    return float(1 - variance / (share * (1 - share)))
