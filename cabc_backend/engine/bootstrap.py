"""Random numbers, and the bootstrap samples that trees start from."""

import numpy as np
from numba import uint64

from cabc_backend.engine.compile import inlined, step
from cabc_backend.engine.workspace import Scratch

PLAIN, BALANCED, ALL_ROWS = range(3)
MOST_CLASSES = 1 << 12


@inlined
def scramble(seed: int, counter: int) -> int:
    """Number `counter` of the SplitMix64 stream that starts at `seed`."""
    z = uint64(seed) + (uint64(counter) + uint64(1)) * uint64(0x9E3779B97F4A7C15)
    z = (z ^ (z >> uint64(30))) * uint64(0xBF58476D1CE4E5B9)
    z = (z ^ (z >> uint64(27))) * uint64(0x94D049BB133111EB)
    return z ^ (z >> uint64(31))


@inlined
def draw(seed: int, counter: int, limit: int) -> int:
    """A random whole number below `limit`."""
    return ((scramble(seed, counter) >> uint64(32)) * uint64(limit)) >> uint64(32)


@inlined
def pack(row: int, label: int, weight: int) -> int:
    """An in-bag row, its class and how often it was drawn, in one word."""
    return uint64(row) | uint64(label) << uint64(32) | uint64(weight) << uint64(44)


@inlined
def row_of(entry: int) -> int:
    return entry & uint64(0xFFFFFFFF)


@inlined
def class_of(entry: int) -> int:
    return (entry >> uint64(32)) & uint64(MOST_CLASSES - 1)


@inlined
def weight_of(entry: int) -> int:
    return entry >> uint64(44)


@step
def draw_bags(y: np.ndarray, rows: np.ndarray, n_trees: int, sampling: int, seed: int, scratch: Scratch) -> None:
    """Put a bootstrap of `rows`, which are sorted by class, in `scratch.entries` for each tree.

    A BALANCED bootstrap draws as many rows from each class as the smallest one has.
    """
    counts, entries, n_rows = scratch.counts, scratch.entries, len(rows)
    smallest, start = n_rows, 0
    for place in range(1, n_rows + 1):
        if place == n_rows or y[rows[place]] != y[rows[start]]:
            smallest, start = min(smallest, place - start), place

    used = uint64(0)
    for tree in range(n_trees):
        if sampling == PLAIN:
            for place in range(n_rows):
                counts[draw(seed, tree * n_rows + place, n_rows)] += 1
        elif sampling == BALANCED:
            start = 0
            for stop in range(1, n_rows + 1):
                if stop == n_rows or y[rows[stop]] != y[rows[start]]:
                    for place in range(start, start + smallest):
                        counts[uint64(start) + draw(seed, tree * n_rows + place, stop - start)] += 1
                    start = stop
        for place in range(n_rows):
            weight = counts[place] + (sampling == ALL_ROWS)
            entries[used] = pack(rows[place], y[uint64(rows[place])], weight)
            used += uint64(weight > 0)
            counts[place] = 0
        scratch.bag_stops[tree] = used
