"""Random streams that depend on the seed and on a unit of work's position, and on nothing else."""

from enum import IntEnum

import numpy as np

Seed = tuple[int, ...]  # the user's seed, then the path to a unit of work


class Purpose(IntEnum):
    """The steps of a path. Stored seeds give other results if these numbers change."""

    REPETITION = 1
    OUTER_FOLD = 2
    PERMUTATION = 3
    JUDGING_FOLD = 4
    SPLITS = 5
    BALANCE = 6
    CLUSTERS = 7
    SCORES = 8
    MODEL = 9
    LEVEL = 10
    ORDER = 11
    OUTER_REPEAT = 12
    DECOYS = 13


def stream(seed: Seed, *path: int) -> np.random.Generator:
    """The generator at `path` below `seed`."""
    return np.random.default_rng(np.random.SeedSequence(seed[0], spawn_key=tuple(map(int, (*seed[1:], *path)))))
