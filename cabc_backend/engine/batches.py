"""The engine's face: many forests over one matrix, one for each pair of a row split and a column group.

A forest does not depend on the other groups in its batch, nor on how the batch is cut into calls. The groups
of a split share its bootstraps, which saves drawing them and makes their scores easier to compare.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cabc_backend.engine.bootstrap import draw_bags, scramble
from cabc_backend.engine.compile import kernel
from cabc_backend.engine.grow import grow
from cabc_backend.engine.importance import add_impurity_falls, forest_drop
from cabc_backend.engine.jobs import Pause, Ragged, Splits, portions
from cabc_backend.engine.predict import Forest, add_votes
from cabc_backend.engine.slots import Matrix
from cabc_backend.engine.swaps import Swaps, add_tree_drops, allocate_swaps
from cabc_backend.engine.workspace import LANE_FEATURES, Scratch, Trees, allocate, vectors

_VOTES, _IMPURITY, _TREE_DROPS = range(3)
_ROWS_AT_ONCE = 1 << 15  # trees grow side by side while their rows fit the processor's cache
_NO_SWAPS = allocate_swaps(0, 0, 0, 0)


class ForestOptions(NamedTuple):
    """The forests to grow. The defaults are those of scikit-learn's RandomForestClassifier.

    Attributes
    ----------
    feature_power
        Each node tries floor(n_columns ** feature_power) features, in regression too.
    sampling
        "plain" bootstraps, or "balanced" ones with as many rows of each class as the smallest has.
        In regression they are the same.
    min_split
        Nodes with fewer distinct rows are not split, as with scikit-learn's `min_samples_split`.
    max_rows
        The most draws in a bootstrap. A balanced one has at least one for each class.
    """

    n_trees: int = 100
    feature_power: float = 0.5
    max_depth: int = 2**31
    sampling: str = "plain"
    min_split: int = 2
    max_rows: int | None = None


class _Plan(NamedTuple):
    """`tries` is per group. Per split, `edges` bound the strata of its rows, and each gives `n_draws` to a tree."""

    tries: np.ndarray
    max_depth: int
    min_split: int
    edges: np.ndarray
    n_draws: np.ndarray
    trees_at_once: int
    measure: int


class _Output(NamedTuple):
    votes: np.ndarray
    importance: np.ndarray
    weights: np.ndarray
    lanes: np.ndarray
    totals: np.ndarray
    swaps: Swaps


def forest_votes(matrix: Matrix, splits: Splits, groups: Ragged, options: ForestOptions, pause: Pause) -> np.ndarray:
    """Fit a forest per split and group, and return its class shares or predicted values for the split's test rows.

    Returns
    -------
    Of shape (n_groups, n_test_rows, n_classes), the test rows of all splits following each other. Class shares
    are float32; in regression there is one column of float64.
    """
    means = _run(matrix, splits, groups, options, _VOTES, pause)[0].votes / np.float32(options.n_trees)
    return matrix.centre + matrix.scale * means.astype(np.float64) if matrix.is_regression else means


def impurity_importance(
    matrix: Matrix, splits: Splits, groups: Ragged, options: ForestOptions, pause: Pause
) -> np.ndarray:
    """Each entry of `groups.items`' share in its group's fall in impurity, averaged over trees and splits."""
    importance = _run(matrix, splits, groups, options, _IMPURITY, pause)[0].importance
    return importance / (options.n_trees * len(splits.seeds))


def tree_permutation_importance(
    matrix: Matrix, splits: Splits, groups: Ragged, options: ForestOptions, pause: Pause
) -> np.ndarray:
    """The mean fall in a single tree's balanced accuracy on test rows when a feature is permuted.

    In regression it is the rise in the tree's mean squared error, as a share of the target's variance.
    """
    importance = _run(matrix, splits, groups, options, _TREE_DROPS, pause)[0].importance
    return importance / (options.n_trees * len(splits.seeds))


def forest_permutation_importance(
    matrix: Matrix,
    splits: Splits,
    columns: np.ndarray,
    options: ForestOptions,
    n_shuffles: int,
    pause: Pause,
) -> np.ndarray:
    """The mean fall in the whole forest's balanced accuracy on test rows when a feature is shuffled.

    In regression it is the rise in the forest's mean squared error, as a share of the target's variance.
    """
    total = np.zeros(len(columns))
    changed = np.empty((n_shuffles, matrix.n_classes), np.float32)
    for number, split in enumerate(splits.each()):
        done = number / len(splits.seeds)
        forest, votes = _fit_one(matrix, split, columns, options, lambda share, done=done: pause(done))  # type: ignore[misc]
        rows = split.test.items
        donors = np.random.default_rng(split.seeds[0]).permuted(np.tile(rows, (n_shuffles, 1)), axis=1)
        donors = np.ascontiguousarray(donors)
        used = slice(forest.n_splits)
        pairs = np.unique(forest.trees.feature[used].astype(np.int64) * forest.n_trees + forest.trees.tree[used])
        features, starts = np.unique(pairs // forest.n_trees, return_index=True)
        users, starts = pairs % forest.n_trees, np.append(starts, len(pairs))
        weights, importance = _test_weights(matrix, split), np.zeros(len(columns))
        for first, last in portions(np.diff(starts) * donors.size * 10):
            pause(done)
            forest_drop(
                forest, matrix, rows, weights, votes, donors,
                users, starts[first:], features[first:last], importance, changed,
            )  # fmt: skip
        total += importance
    return total / len(splits.seeds)


def fit_forest(
    matrix: Matrix, split: Splits, columns: np.ndarray, options: ForestOptions, pause: Pause
) -> tuple[Forest, np.ndarray]:
    """One forest, and the sum of its trees' class shares or predicted values for the split's test rows."""
    forest, votes = _fit_one(matrix, split, columns, options, pause)
    if matrix.is_regression:
        return forest, options.n_trees * matrix.centre + matrix.scale * votes.astype(np.float64)
    return forest, votes


def _fit_one(
    matrix: Matrix, split: Splits, columns: np.ndarray, options: ForestOptions, pause: Pause
) -> tuple[Forest, np.ndarray]:
    """As `fit_forest`, with votes on the scale of `matrix.y`."""
    group = Ragged.of([columns])
    output, trees, sizes = _run(matrix, split, group, options, _VOTES, pause, keep_trees=True)
    return Forest(trees, group.items, options.n_trees, *sizes), output.votes[0]


def _test_weights(matrix: Matrix, splits: Splits) -> np.ndarray:
    """Weights of the test rows that sum to one in each split, and equally over its classes."""
    if matrix.is_regression:
        return 1 / splits.test.sizes()[splits.test.owners()]
    cells, counts = _class_counts(matrix, splits.test)
    return 1 / (counts.ravel()[cells] * np.count_nonzero(counts, axis=1)[cells // matrix.n_classes])


def _class_counts(matrix: Matrix, rows: Ragged) -> tuple[np.ndarray, np.ndarray]:
    """Each row's cell in a table of splits by classes, and that table's counts."""
    cells = rows.owners() * matrix.n_classes + matrix.y[rows.items]
    counts = np.bincount(cells, minlength=(len(rows.starts) - 1) * matrix.n_classes)
    return cells, counts.reshape(-1, matrix.n_classes)


def _bootstraps(matrix: Matrix, train: Ragged, options: ForestOptions) -> tuple[Ragged, np.ndarray, np.ndarray]:
    """The training rows in order of class, the edges of each split's strata, and the draws from each stratum."""
    if options.sampling not in ("plain", "balanced"):
        raise ValueError(f"Unknown sampling {options.sampling!r}.")
    sizes = train.sizes()[:, np.newaxis]
    if not matrix.is_regression:
        cells, counts = _class_counts(matrix, train)
        by_class = np.argsort(cells.astype(np.min_scalar_type(counts.size)), kind="stable")  # a radix sort if small
        train = Ragged(train.items[by_class], train.starts)
        sizes = counts if options.sampling == "balanced" else sizes
    edges = np.zeros((len(sizes), sizes.shape[1] + 1), np.int64)
    edges[:, 1:] = sizes.cumsum(axis=1)
    n_draws = np.where(sizes > 0, sizes, edges[:, -1:]).min(axis=1)
    if options.max_rows is not None:
        n_draws = np.minimum(n_draws, np.maximum(1, options.max_rows // (sizes > 0).sum(axis=1)))
    return train, edges, n_draws


def _run(
    matrix: Matrix,
    splits: Splits,
    groups: Ragged,
    options: ForestOptions,
    measure: int,
    pause: Pause,
    keep_trees: bool = False,
) -> tuple[_Output, Trees, tuple[int, int]]:
    n_rows, widths = int(splits.train.sizes().max()), groups.sizes()
    n_tested, widest = int(splits.test.sizes().max()), int(widths.max())
    bag_size = n_rows if options.max_rows is None else min(n_rows, max(int(options.max_rows), matrix.n_classes))
    n_trees, n_slots = options.n_trees, int(matrix.n_slots.max())
    at_once = n_trees if keep_trees else min(n_trees, max(1, _ROWS_AT_ONCE // (1 << (bag_size - 1).bit_length())))
    train, edges, n_draws = _bootstraps(matrix, splits.train, options)
    splits = splits._replace(train=train)
    plan = _Plan(
        tries=np.maximum(1, (widths**options.feature_power + 1e-9).astype(np.int64)),
        max_depth=int(options.max_depth),
        min_split=max(2, int(options.min_split)),
        edges=edges,
        n_draws=n_draws,
        trees_at_once=at_once,
        measure=measure,
    )
    trees, scratch = allocate(matrix, at_once, n_rows, bag_size, widest)
    voting = measure == _VOTES
    output = _Output(
        votes=np.zeros((len(widths), voting * len(splits.test.items), matrix.n_classes), np.float32),
        importance=np.zeros(0 if voting else len(groups.items)),
        weights=_test_weights(matrix, splits) if measure == _TREE_DROPS else np.empty(0),
        lanes=vectors(voting * (LANE_FEATURES + _ROWS_AT_ONCE), np.float32),
        totals=np.empty(at_once),
        swaps=allocate_swaps(at_once, bag_size, widest, n_tested) if measure == _TREE_DROPS else _NO_SWAPS,
    )
    depth = bag_size.bit_length()
    tree_costs = (plan.tries + 2) * bag_size * (3 * depth + n_slots * matrix.n_classes // 16)
    tree_costs += n_tested * depth * (3 * depth if measure == _TREE_DROPS else 3)
    parts = list(_parts(tree_costs, len(splits.seeds), n_trees, at_once))
    for number, part in enumerate(parts):
        pause(number / len(parts))
        sizes = _fit_batch(matrix, splits, groups, plan, part, trees, scratch, output)
    return output, trees, sizes


def _parts(tree_costs: np.ndarray, n_splits: int, n_trees: int, at_once: int) -> Iterator[Sequence[int]]:
    """Ranges of splits, groups and trees that each make a short compiled call."""
    for first_group, last_group in portions(tree_costs * n_trees):
        cost = tree_costs[first_group:last_group].sum()
        for first_split, last_split in portions(np.full(n_splits, cost * n_trees)):
            for first, last in portions(np.full(-(-n_trees // at_once), cost * at_once)):
                yield (
                    first_split,
                    last_split,
                    first_group,
                    last_group,
                    first * at_once,
                    min(last * at_once, n_trees),
                )


@kernel
def _fit_batch(
    matrix: Matrix,
    splits: Splits,
    groups: Ragged,
    plan: _Plan,
    part: Sequence[int],
    trees: Trees,
    scratch: Scratch,
    output: _Output,
) -> tuple[int, int]:
    """Grow and measure some of the batch's trees; return the sizes of the last ones, which stay in `trees`."""
    first_split, last_split, first_group, last_group, first_tree, last_tree = part
    n_splits, n_shares = 0, 0
    for split in range(first_split, last_split):
        train = splits.train.items[splits.train.starts[split] : splits.train.starts[split + 1]]
        tested = slice(splits.test.starts[split], splits.test.starts[split + 1])
        test = splits.test.items[tested]
        for tree in range(first_tree, last_tree, plan.trees_at_once):
            n_trees = min(plan.trees_at_once, last_tree - tree)
            seed = scramble(splits.seeds[split], 2 * tree)
            draw_bags(matrix.y, train, plan.edges[split], plan.n_draws[split], n_trees, seed, scratch)
            seed = scramble(splits.seeds[split], 2 * tree + 1)
            for group in range(first_group, last_group):
                members = slice(groups.starts[group], groups.starts[group + 1])
                columns = groups.items[members]
                n_splits, n_shares = grow(
                    matrix, columns, n_trees, plan.tries[group], plan.max_depth, plan.min_split, seed, trees, scratch
                )
                forest = Forest(trees, columns, n_trees, n_splits, n_shares)
                if plan.measure == _VOTES:
                    add_votes(forest, matrix.values, test, output.votes[group][tested], output.lanes)
                elif plan.measure == _IMPURITY:
                    add_impurity_falls(forest, output.importance[members], output.totals)
                else:
                    add_tree_drops(
                        forest, matrix, test, output.weights[tested], output.importance[members], output.swaps
                    )
    return n_splits, n_shares
