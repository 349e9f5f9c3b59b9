"""A fitted forest as plain arrays: to save, to check on loading, and to predict new rows from."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np
from numba import int64, uint32, uint64

from cabc_backend.engine.compile import kernel
from cabc_backend.engine.jobs import Pause, portions
from cabc_backend.engine.predict import Forest
from cabc_backend.engine.slots import Matrix

_ROWS_AT_ONCE = 256


@dataclass(frozen=True, eq=False)
class StoredForest:
    """Trees of either kind, without their training rows. Making one from damaged arrays raises a ValueError.

    A link is the number of a split or, if negative, leads to `leaves[-1 - link]`.

    Attributes
    ----------
    roots : int32 of shape (n_trees,)
        The link at which each tree starts.
    feature, threshold : int32 and float32 of shape (n_splits,)
    children : int32 of shape (2 * n_splits,)
        For each split, the link for values up to its threshold and then that for greater ones. Links lead onward.
    leaves : float32 of shape (n_leaves, n_outputs)
        Class shares, or one number in regression. The prediction is `centre + scale * mean of the trees' leaves`.
    """

    n_features: int
    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray
    leaves: np.ndarray
    centre: float
    scale: float

    def __post_init__(self) -> None:
        n_splits, links = len(self.feature), np.concatenate([self.roots, self.children])
        _require(self.n_features > 0 and len(self.roots) > 0 and self.leaves.size > 0, "it is empty")
        _require(len(self.threshold) == n_splits and len(self.children) == 2 * n_splits, "its lists differ in length")
        _require(np.all((self.feature >= 0) & (self.feature < self.n_features)), "a split has an unknown feature")
        _require(np.all((links >= -len(self.leaves)) & (links < n_splits)), "a link leads nowhere")
        _require(np.all((self.children < 0) | (self.children > np.arange(2 * n_splits) // 2)), "a link leads back")
        _require(np.all(np.bincount(links[links >= 0], minlength=n_splits) == 1), "its splits do not form trees")

    @classmethod
    def of(cls, forest: Forest, matrix: Matrix) -> "StoredForest":
        """The forest that `fit_forest` grew on `matrix`. Its features are its columns, in the order given there."""
        trees, n_trees, n_splits = forest.trees, forest.n_trees, forest.n_splits
        return cls(
            n_features=len(forest.columns),
            roots=trees.links[:n_trees].copy(),
            feature=trees.feature[:n_splits].astype(np.int32),
            threshold=trees.threshold[:n_splits].copy(),
            children=trees.links[n_trees : n_trees + 2 * n_splits].copy(),
            leaves=trees.shares[: forest.n_shares].copy(),
            centre=matrix.centre,
            scale=matrix.scale,
        )

    @classmethod
    def from_dict(cls, saved: Any) -> "StoredForest":
        """The forest that `to_dict` described."""
        _require(isinstance(saved, Mapping), "it is not a set of named lists")
        return cls(
            n_features=_numbers(saved, "n_features", np.int32, 0).item(),
            roots=_numbers(saved, "roots", np.int32, 1),
            feature=_numbers(saved, "feature", np.int32, 1),
            threshold=_numbers(saved, "threshold", np.float32, 1),
            children=_numbers(saved, "children", np.int32, 1),
            leaves=_numbers(saved, "leaves", np.float32, 2),
            centre=_numbers(saved, "centre", np.float64, 0).item(),
            scale=_numbers(saved, "scale", np.float64, 0).item(),
        )

    def to_dict(self) -> dict[str, Any]:
        """The attributes as numbers and lists, ready for JSON."""
        return {field.name: _plain(np.asarray(getattr(self, field.name))) for field in fields(self)}

    def predict(self, values: np.ndarray, pause: Pause = lambda share: None) -> np.ndarray:
        """Class shares or predicted values, of shape (n_rows, n_outputs), for `values` of (n_features, n_rows)."""
        values = np.require(values, np.float32, ["C", "W"])
        if values.ndim != 2 or len(values) != self.n_features:
            raise ValueError(f"The forest needs values of shape ({self.n_features}, n_rows), not {values.shape}.")
        if np.isnan(values).any():
            raise ValueError("The forest cannot predict from missing values.")
        trees = _Arrays(self.roots, self.feature, self.threshold, self.children, self.leaves)
        sums, workspace = np.zeros((values.shape[1], self.leaves.shape[1])), np.empty((3, _ROWS_AT_ONCE), np.int32)
        for first, last in portions(np.full(len(sums), 50.0 * len(self.roots))):
            pause(first / max(1, len(sums)))
            _add_leaves(trees, values, first, last, workspace, sums)
        return self.centre + self.scale * (sums / len(self.roots))


class _Arrays(NamedTuple):
    roots: np.ndarray
    feature: np.ndarray
    threshold: np.ndarray
    children: np.ndarray
    leaves: np.ndarray


@kernel
def _add_leaves(
    trees: _Arrays, values: np.ndarray, first: int, last: int, workspace: np.ndarray, sums: np.ndarray
) -> None:
    """Add in float64 and tree by tree, so that a row's result does not depend on the rows beside it.

    Many rows go down a tree together, one level at a time, which leaves the processor no branch to mispredict.
    """
    walking, splits, reached = workspace[0], workspace[1], workspace[2]
    for start in range(first, last, _ROWS_AT_ONCE):
        n_rows = min(last - start, _ROWS_AT_ONCE)
        for root in trees.roots:
            for row in range(n_rows):
                walking[row], splits[row], reached[row] = row, root, root
            n_walking = n_rows if root >= 0 else 0
            while n_walking:
                n_left = uint64(0)
                for place in range(uint64(n_walking)):
                    row, split = uint32(walking[place]), uint32(splits[place])
                    value = values[uint32(trees.feature[split]), uint64(start) + row]
                    link = trees.children[uint64(2) * split + uint64(value > trees.threshold[split])]
                    walking[n_left], splits[n_left], reached[row] = row, link, link
                    n_left += uint64(link >= 0)
                n_walking = int64(n_left)
            for row in range(n_rows):
                for output in range(sums.shape[1]):
                    sums[start + row, output] += trees.leaves[-1 - reached[row], output]


def _require(condition: bool | np.bool_, fault: str) -> None:
    if not condition:
        raise ValueError(f"The stored forest is damaged: {fault}.")


def _numbers(saved: Mapping[str, Any], name: str, dtype: type, ndim: int) -> np.ndarray:
    """`saved[name]` as an array, if it has this many dimensions and only finite numbers that fit the type."""
    fault = f"'{name}' is missing or does not hold the right numbers"
    try:
        array = np.array(saved.get(name))
    except ValueError:  # lists of unequal lengths
        array = np.array(None)
    _require(array.ndim == ndim and array.dtype.kind in "if", fault)
    is_whole = dtype is np.int32
    largest = float(np.iinfo(np.int32).max if is_whole else np.finfo(dtype).max)
    _require(np.all(np.abs(array.astype(np.float64)) <= largest), fault)
    _require(not is_whole or np.all(array % 1 == 0), fault)
    return array.astype(dtype)


def _plain(array: np.ndarray) -> Any:
    """Python's numbers and lists; a float32 gets only the digits that it needs to be read back exactly."""
    if array.dtype != np.float32:
        return array.tolist()
    short = array.astype(str).astype(np.float64)
    is_exact = (np.abs(short) <= np.finfo(np.float32).max) & (short.astype(np.float32) == array)
    return np.where(is_exact, short, array).tolist()
