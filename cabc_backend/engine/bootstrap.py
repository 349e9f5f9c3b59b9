"""Random numbers, and the bootstrap samples that trees start from."""

import numpy as np
from numba import uint64
from numba.cpython.unsafe.numbers import trailing_zeros

from cabc_backend.engine.compile import by_kind, inlined, step
from cabc_backend.engine.workspace import Scratch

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


_class_of_row = by_kind(lambda y, row: y[row], lambda y, row: 0)


@step
def draw_bags(
    y: np.ndarray, rows: np.ndarray, edges: np.ndarray, n_draws: int, n_trees: int, seed: int, scratch: Scratch
) -> None:
    """Put a bootstrap of `rows` in `scratch.entries` for each tree, in the order of `rows`.

    It has `n_draws` from each stratum `rows[edges[i]:edges[i + 1]]` that is not empty. A bit marks each drawn
    row, so that few draws from many rows are found again quickly.
    """
    counts, marks, entries, n_rows = scratch.counts, scratch.marks, scratch.entries, len(rows)
    used = uint64(0)
    for tree in range(n_trees):
        for stratum in range(len(edges) - 1):
            start, size = edges[stratum], edges[stratum + 1] - edges[stratum]
            for counter in range(start, start + min(n_draws, size)):
                place = uint64(start) + draw(seed, tree * n_rows + counter, size)
                counts[place] += 1
                marks[place // uint64(64)] |= uint64(1) << place % uint64(64)
        for word in range(uint64((n_rows + 63) // 64)):
            bits, marks[word] = marks[word], 0
            while bits:
                place = word * uint64(64) + trailing_zeros(bits)
                entries[used] = pack(rows[place], _class_of_row(y, rows[place]), counts[place])
                counts[place] = 0
                used, bits = used + uint64(1), bits & (bits - uint64(1))
        scratch.bag_stops[tree] = used
