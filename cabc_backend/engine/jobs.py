"""How a batch of fits is described: splits of the rows, and groups of columns."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

_CYCLES_PER_CALL = 3e8  # about a tenth of a second

# Called between compiled calls with the share of the batch that is done. It may raise to stop the work.
Pause = Callable[[float], None]


class Ragged(NamedTuple):
    """Lists of row or column numbers, end to end: list i is `items[starts[i]:starts[i + 1]]`."""

    items: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, lists: Sequence[np.ndarray]) -> "Ragged":
        return cls(np.concatenate(lists).astype(np.uint32), np.cumsum([0, *map(len, lists)], dtype=np.int64))

    def sizes(self) -> np.ndarray:
        return self.starts[1:] - self.starts[:-1]

    def owners(self) -> np.ndarray:
        """The list that each item belongs to."""
        return np.repeat(np.arange(len(self.starts) - 1), self.sizes())

    def lists(self, items: np.ndarray | None = None) -> list[np.ndarray]:
        """The lists, or another array of the length of `items` cut in the same places."""
        items, starts = self.items if items is None else items, self.starts.tolist()
        return [items[start:stop] for start, stop in pairwise(starts)]


class Splits(NamedTuple):
    """Training rows, test rows and a uint64 seed for each split."""

    train: Ragged
    test: Ragged
    seeds: np.ndarray

    @classmethod
    def of(cls, pairs: Sequence[tuple[np.ndarray, np.ndarray]], rng: np.random.Generator) -> "Splits":
        """From (training rows, test rows) pairs."""
        train, test = zip(*pairs, strict=True)
        return cls(Ragged.of(train), Ragged.of(test), rng.integers(2**63, size=len(pairs), dtype=np.uint64))

    def each(self) -> Iterator["Splits"]:
        """The splits one at a time."""
        for number, (train, test) in enumerate(zip(self.train.lists(), self.test.lists(), strict=True)):
            yield Splits(Ragged.of([train]), Ragged.of([test]), self.seeds[number : number + 1])


def portions(costs: np.ndarray) -> list[tuple[int, int]]:
    """Cut jobs with these estimated costs, in processor cycles, into ranges that each make a short call."""
    if costs.sum() <= _CYCLES_PER_CALL:
        return [(0, len(costs))]
    call = np.cumsum(costs, dtype=np.float64) // _CYCLES_PER_CALL
    edges = [0, *(np.flatnonzero(np.diff(call)) + 1).tolist(), len(costs)]
    return list(pairwise(edges))
