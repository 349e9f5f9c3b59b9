"""Counting the pairs of rows that a score puts in the right order: the AUC, and the concordance of survival times."""

import numpy as np

from cabc_backend.engine.compile import inlined, kernel


def concordant_pairs(
    cells: np.ndarray, turns: np.ndarray, events: np.ndarray, risks: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Per row, the weight of the concordant pairs that it is in, and of all its comparable pairs.

    Two rows of one cell are comparable if the one with the earlier turn has an event. They are concordant if that
    one has the higher risk, and half so if the risks are equal. A pair weighs the product of its rows' weights.
    For an AUC, the cases have events at turn 0 and the controls have turn 1. All arrays have the shape (n_rows,).
    """
    by_risk = np.lexsort((risks, cells))
    is_new = np.ones(len(risks), np.int64)
    is_new[1:] = (np.diff(cells[by_risk]) != 0) | (np.diff(risks[by_risk]) != 0)
    ranks = np.empty(len(risks), np.int64)
    ranks[by_risk] = np.cumsum(is_new)
    order = np.lexsort((turns, cells))
    counts, room = np.zeros((2, len(risks))), np.zeros(len(risks) + 1)
    in_order = (cells[order].astype(np.int64), turns[order].astype(np.int64), events[order].astype(np.bool_))
    _count_pairs(*in_order, ranks[order], weights[order].astype(np.float64), counts, room)
    counts[:, order] = counts.copy()
    return counts[0], counts[1]


@kernel
def _count_pairs(
    cells: np.ndarray,
    turns: np.ndarray,
    events: np.ndarray,
    ranks: np.ndarray,
    weights: np.ndarray,
    counts: np.ndarray,
    tree: np.ndarray,
) -> None:
    """Walk each cell forwards, meeting earlier events, and backwards, meeting later rows.

    `tree` is a Fenwick tree of the weight met so far, by the rank of its risk within the cell.
    """
    start = 0
    while start < len(cells):
        stop, lowest = start, ranks[start]
        while stop < len(cells) and cells[stop] == cells[start]:
            stop, lowest = stop + 1, min(lowest, ranks[stop])
        for backwards in range(2):
            first, direction = (stop - 1, -1) if backwards else (start, 1)
            tree[: stop - start + 1] = 0
            entered, total = first, 0.0
            for number in range(stop - start):
                row = first + direction * number
                while turns[entered] != turns[row]:
                    if backwards or events[entered]:
                        _add(tree, ranks[entered] - lowest + 1, stop - start, weights[entered])
                        total += weights[entered]
                    entered += direction
                if events[row] or not backwards:
                    below = (_sum_to(tree, ranks[row] - lowest) + _sum_to(tree, ranks[row] - lowest + 1)) / 2
                    counts[0, row] += weights[row] * (below if backwards else total - below)
                    counts[1, row] += weights[row] * total
        start = stop


@inlined
def _add(tree: np.ndarray, place: int, size: int, weight: float) -> None:
    while place <= size:
        tree[place] += weight
        place += place & -place


@inlined
def _sum_to(tree: np.ndarray, place: int) -> float:
    total = 0.0
    while place > 0:
        total += tree[place]
        place -= place & -place
    return total
