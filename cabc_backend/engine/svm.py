"""Batches of linear support vector machines, for the same splits and groups as the forests.

The model is that of scikit-learn's LinearSVC with its defaults (squared hinge loss, C = 1, penalised
intercept, one class against the rest), on features standardised on the training rows. It is solved by
Newton's method with conjugate gradients (Keerthi & DeCoste 2005).
"""

from functools import partial
from typing import NamedTuple

import numpy as np

from cabc_backend.engine.compile import kernel, step
from cabc_backend.engine.jobs import Pause, Ragged, Splits, portions

_TOLERANCE = 1e-4  # of the gradient's norm, relative to that at zero
_MOST_STEPS = 200
_LARGEST = 1e30  # a test row may lie more standard deviations out than float32 can count

_summing_step = partial(step, fastmath={"reassoc", "contract"})


class _Room(NamedTuple):
    design: np.ndarray
    by_row: np.ndarray
    by_feature: np.ndarray
    stop: np.ndarray


def fit_svms(
    values: np.ndarray,
    y: np.ndarray,
    n_classes: int,
    splits: Splits,
    groups: Ragged,
    balanced: bool,
    pause: Pause,
    stop: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:
    """Fit an SVM per split and group. With `balanced`, each class weighs the same in the loss.

    One wide SVM can take long, so the solver gives up when `stop[0]` turns true; `pause` must then raise.

    Returns
    -------
    scores : float32 of shape (n_groups, n_test_rows, n_classes)
        Decision values, the test rows of all splits following each other.
    importance : of shape (len(groups.items),)
        Squared weights, summed over classes and splits.
    """
    n_rows, widths = int(splits.train.sizes().max()), groups.sizes() + 1
    room = _Room(np.empty(n_rows * widths.max(), np.float32), np.empty((6, n_rows)), np.empty((8, widths.max())), stop)
    scores = np.zeros((len(widths), len(splits.test.items), n_classes), np.float32)
    importance = np.zeros(len(groups.items))
    for train, test, offset in zip(splits.train.lists(), splits.test.lists(), splits.test.starts, strict=False):
        for first, last in portions(widths * n_rows * n_classes * 100):
            pause(offset / max(1, len(splits.test.items)))
            _fit_batch(values, y, train, test, groups, first, last, balanced, room, scores, offset, importance)
    pause(1.0)
    if n_classes == 2:
        scores[..., 0] = -scores[..., 1]
    return scores, importance


@kernel
def _fit_batch(
    values: np.ndarray,
    y: np.ndarray,
    train: np.ndarray,
    test: np.ndarray,
    groups: Ragged,
    first: int,
    last: int,
    balanced: bool,
    room: _Room,
    scores: np.ndarray,
    offset: int,
    importance: np.ndarray,
) -> None:
    n_rows, n_classes = len(train), scores.shape[2]
    design, sign, cost = room.design, room.by_row[0], room.by_row[1]
    weights, mean, scale = room.by_feature[0], room.by_feature[1], room.by_feature[2]
    for group in range(first, last):
        columns = groups.items[groups.starts[group] : groups.starts[group + 1]]
        width = len(columns)
        for feature in range(width):
            mean[feature], scale[feature] = _standardise(values[columns[feature]], train, design[feature * n_rows :])
        for place in range(n_rows):
            design[width * n_rows + place] = 1

        for label in range(int(n_classes == 2), n_classes):
            n_inside = 0
            for place in range(n_rows):
                n_inside += y[train[place]] == label
            for place in range(n_rows):
                inside = y[train[place]] == label
                sign[place] = 1 if inside else -1
                cost[place] = n_rows / (2 * (n_inside if inside else n_rows - n_inside)) if balanced else 1.0
            _solve(room, n_rows, width + 1)
            for feature in range(width):
                importance[groups.starts[group] + feature] += weights[feature] ** 2
            for place in range(len(test)):
                decision = weights[width]
                for feature in range(width):
                    value = values[columns[feature], test[place]]
                    decision += weights[feature] * (value - mean[feature]) * scale[feature]
                scores[group, offset + place, label] = min(max(decision, -_LARGEST), _LARGEST)


@step
def _standardise(values: np.ndarray, rows: np.ndarray, out: np.ndarray) -> tuple[float, float]:
    """Write the z-scores of `values[rows]`; return the mean and the inverse of the standard deviation."""
    total, squares = 0.0, 0.0
    for place in range(len(rows)):
        total += values[rows[place]]
    mean = total / len(rows)
    for place in range(len(rows)):
        squares += (values[rows[place]] - mean) ** 2
    scale = np.sqrt(len(rows) / squares) if squares > 0 else 0.0
    for place in range(len(rows)):
        out[place] = (values[rows[place]] - mean) * scale
    return mean, scale


@step
def _solve(room: _Room, n_rows: int, width: int) -> None:
    """Minimise |w|^2 / 2 + sum(cost * max(0, 1 - sign * output)^2), leaving w in `room.by_feature[0]`."""
    sign, cost, output = room.by_row[0], room.by_row[1], room.by_row[2]
    curvature, pull, shift = room.by_row[3], room.by_row[4], room.by_row[5]
    weights, residual, move = room.by_feature[0], room.by_feature[3], room.by_feature[4]
    direction, bent, gradient = room.by_feature[5], room.by_feature[6], room.by_feature[7]
    for feature in range(width):
        weights[feature] = 0
    for place in range(n_rows):
        output[place] = 0

    enough = -1.0
    for _ in range(_MOST_STEPS):
        for place in range(n_rows):
            curvature[place] = 2 * cost[place] * (sign[place] * output[place] < 1)
            pull[place] = curvature[place] * (output[place] - sign[place])
        _back(room.design, n_rows, width, pull, weights, gradient)
        norm = _dot(gradient, gradient, width)
        enough = norm * _TOLERANCE**2 if enough < 0 else enough
        if norm <= enough or room.stop[0]:
            return

        for feature in range(width):
            move[feature], residual[feature], direction[feature] = 0, -gradient[feature], -gradient[feature]
        left = norm
        for _ in range(_MOST_STEPS):
            _forward(room.design, n_rows, width, direction, pull)
            for place in range(n_rows):
                pull[place] *= curvature[place]
            _back(room.design, n_rows, width, pull, direction, bent)
            length, before = left / _dot(direction, bent, width), left
            for feature in range(width):
                move[feature] += length * direction[feature]
                residual[feature] -= length * bent[feature]
            left = _dot(residual, residual, width)
            if left <= 0.01 * norm or room.stop[0]:
                break
            for feature in range(width):
                direction[feature] = residual[feature] + left / before * direction[feature]

        # Halve the step until the objective falls enough (Armijo's rule).
        _forward(room.design, n_rows, width, move, shift)
        slope, along, square = (
            _dot(gradient, move, width),
            _dot(weights, move, width),
            _dot(move, move, width),
        )
        length = 1.0
        while length > 1e-9:
            change = length * along + length**2 * square / 2
            for place in range(n_rows):
                slack = 1 - sign[place] * output[place]
                change += cost[place] * (
                    max(0.0, slack - length * sign[place] * shift[place]) ** 2 - max(0.0, slack) ** 2
                )
            if change <= 0.01 * length * slope:
                break
            length /= 2
        for feature in range(width):
            weights[feature] += length * move[feature]
        for place in range(n_rows):
            output[place] += length * shift[place]


@_summing_step
def _dot(a: np.ndarray, b: np.ndarray, length: int) -> float:
    total = 0.0
    for place in range(length):
        total += a[place] * b[place]
    return total


@_summing_step
def _forward(design: np.ndarray, n_rows: int, width: int, by_feature: np.ndarray, out: np.ndarray) -> None:
    """out = X @ by_feature"""
    for place in range(n_rows):
        out[place] = 0
    for feature in range(width):
        column, factor = design[feature * n_rows :], by_feature[feature]
        for place in range(n_rows):
            out[place] += factor * column[place]


@_summing_step
def _back(design: np.ndarray, n_rows: int, width: int, by_row: np.ndarray, plus: np.ndarray, out: np.ndarray) -> None:
    """out = X.T @ by_row + plus"""
    for feature in range(width):
        out[feature] = _dot(design[feature * n_rows :], by_row, n_rows) + plus[feature]
