"""The engine's face: many forests over one matrix, one for each pair of a row split and a column group.

A forest does not depend on the other groups in its batch, nor on how the batch is cut into calls. The groups
of a split share its bootstraps, which saves drawing them and makes their scores easier to compare.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from cabc_backend.engine.bootstrap import ALL_ROWS, BALANCED, PLAIN, draw_bags, scramble
from cabc_backend.engine.compile import kernel
from cabc_backend.engine.grow import grow
from cabc_backend.engine.importance import add_impurity_falls, add_tree_drops, forest_drop
from cabc_backend.engine.jobs import Pause, Ragged, Splits, portions
from cabc_backend.engine.predict import Forest, add_votes
from cabc_backend.engine.slots import Matrix
from cabc_backend.engine.workspace import LANE_FEATURES, Scratch, Trees, allocate, vectors

_VOTES, _IMPURITY, _TREE_DROPS = range(3)
_ROWS_AT_ONCE = 1 << 15  # trees grow side by side while their rows fit the processor's cache


class ForestOptions(NamedTuple):
    """The forests to grow. The defaults are those of scikit-learn's RandomForestClassifier.

    Attributes
    ----------
    feature_power
        Each node tries floor(n_columns ** feature_power) features.
    sampling
        "plain" bootstraps, "balanced" ones with equally many rows of each class, or "all rows".
    """

    n_trees: int = 100
    feature_power: float = 0.5
    max_depth: int = 2**31
    sampling: str = "plain"


class _Plan(NamedTuple):
    tries: np.ndarray
    max_depth: int
    sampling: int
    trees_at_once: int
    measure: int


class _Output(NamedTuple):
    votes: np.ndarray
    importance: np.ndarray
    weights: np.ndarray
    lanes: np.ndarray
    numbers: np.ndarray


def forest_votes(matrix: Matrix, splits: Splits, groups: Ragged, options: ForestOptions, pause: Pause) -> np.ndarray:
    """Fit a forest per split and group, and return its class shares for the split's test rows.

    Returns
    -------
    float32 of shape (n_groups, n_test_rows, n_classes), the test rows of all splits following each other
    """
    return _run(matrix, splits, groups, options, _VOTES, pause)[0].votes / np.float32(options.n_trees)


def impurity_importance(
    matrix: Matrix, splits: Splits, groups: Ragged, options: ForestOptions, pause: Pause
) -> np.ndarray:
    """The Gini importance of each entry of `groups.items` within its group, averaged over trees and splits."""
    importance = _run(matrix, splits, groups, options, _IMPURITY, pause)[0].importance
    return importance / (options.n_trees * len(splits.seeds))


def tree_permutation_importance(
    matrix: Matrix, splits: Splits, groups: Ragged, options: ForestOptions, pause: Pause
) -> np.ndarray:
    """The mean fall in a single tree's balanced accuracy on test rows when a feature is permuted."""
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
    """The mean fall in the whole forest's balanced accuracy on test rows when a feature is shuffled."""
    total = np.zeros(len(columns))
    changed = np.empty((n_shuffles, matrix.n_classes), np.float32)
    for number, split in enumerate(splits.each()):
        done = number / len(splits.seeds)
        forest, votes = fit_forest(matrix, split, columns, options, lambda share, done=done: pause(done))  # type: ignore[misc]
        rows = split.test.items
        donors = np.random.default_rng(split.seeds[0]).permuted(np.tile(rows, (n_shuffles, 1)), axis=1)
        donors = np.ascontiguousarray(donors)
        used = slice(forest.n_splits)
        pairs = np.unique(forest.trees.feature[used].astype(np.int64) * forest.n_trees + forest.trees.tree[used])
        features, starts = np.unique(pairs // forest.n_trees, return_index=True)
        users, starts = pairs % forest.n_trees, np.append(starts, len(pairs))
        weights, importance = _class_weights(matrix, split), np.zeros(len(columns))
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
    """One stored forest, and the sum of its trees' votes for the split's test rows."""
    group = Ragged.of([columns])
    output, trees, sizes = _run(matrix, split, group, options, _VOTES, pause, keep_trees=True)
    return Forest(trees, group.items, options.n_trees, *sizes), output.votes[0]


def _class_weights(matrix: Matrix, splits: Splits) -> np.ndarray:
    """Weights of the test rows under which accuracy is balanced accuracy, split by split."""
    split_of = splits.test.owners()
    cell = split_of * matrix.n_classes + matrix.y[splits.test.items]
    counts = np.bincount(cell, minlength=len(splits.seeds) * matrix.n_classes)
    n_present = np.count_nonzero(counts.reshape(-1, matrix.n_classes), axis=1)
    return 1 / (counts[cell] * n_present[split_of])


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
    n_trees, widest, n_slots = options.n_trees, int(widths.max()), int(matrix.n_slots.max())
    at_once = n_trees if keep_trees else min(n_trees, max(1, _ROWS_AT_ONCE // (1 << (n_rows - 1).bit_length())))
    plan = _Plan(
        tries=np.maximum(1, (widths**options.feature_power + 1e-9).astype(np.int64)),
        max_depth=options.max_depth,
        sampling={"plain": PLAIN, "balanced": BALANCED, "all rows": ALL_ROWS}[options.sampling],
        trees_at_once=at_once,
        measure=measure,
    )
    trees, scratch = allocate(at_once, n_rows, widest, n_slots, matrix.n_classes)
    voting = measure == _VOTES
    output = _Output(
        votes=np.zeros((len(widths), voting * len(splits.test.items), matrix.n_classes), np.float32),
        importance=np.zeros(0 if voting else len(groups.items)),
        weights=_class_weights(matrix, splits) if measure == _TREE_DROPS else np.empty(0),
        lanes=vectors(voting * (LANE_FEATURES + _ROWS_AT_ONCE), np.float32),
        numbers=np.empty((0 if voting else at_once * n_rows, 4)),
    )
    by_class = np.lexsort((matrix.y[splits.train.items], splits.train.owners()))
    splits = splits._replace(train=Ragged(splits.train.items[by_class], splits.train.starts))
    tree_costs = (plan.tries + 2) * n_rows * (3 * n_rows.bit_length() + n_slots * matrix.n_classes // 16)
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
            draw_bags(matrix.y, train, n_trees, plan.sampling, scramble(splits.seeds[split], 2 * tree), scratch)
            seed = scramble(splits.seeds[split], 2 * tree + 1)
            for group in range(first_group, last_group):
                members = slice(groups.starts[group], groups.starts[group + 1])
                columns = groups.items[members]
                n_splits, n_shares = grow(
                    matrix, columns, n_trees, plan.tries[group], plan.max_depth, seed, trees, scratch
                )
                forest = Forest(trees, columns, n_trees, n_splits, n_shares)
                if plan.measure == _VOTES:
                    add_votes(forest, matrix.values, test, output.votes[group][tested], output.lanes)
                elif plan.measure == _IMPURITY:
                    add_impurity_falls(forest, output.importance[members], output.numbers[:, 0])
                else:
                    add_tree_drops(
                        forest,
                        matrix,
                        test,
                        output.weights[tested],
                        output.importance[members],
                        output.numbers,
                    )
    return n_splits, n_shares
