"""Ridge regressions on many nested sets of features, of any size, for the price of one pass over them.

Each is the first Newton step of a `RidgeLearner`, which is least squares on the null model's residuals. Sums of
products add up along the ranking, so that they serve every top of it, and every rest.
"""

from collections.abc import Callable, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cabc_backend.models.ridge import KNOWN_PENALTY, PENALTY
from cabc_backend.outcomes.covariates import Covariates
from cabc_backend.outcomes.regression import null_scores
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import Pair, at_most
from cabc_backend.preprocess.encode import Encoding
from cabc_backend.preprocess.impute import take
from cabc_backend.runtime.parallel import pause

MOST_EQUATIONS = 1500  # a table with more features than this, and more rows, trains on this many rows
_PENALTY_PER_EQUATION = 0.5  # with about as many features as rows, a panel's penalty would let the model fit the noise
_BLOCK_CELLS = 1 << 19


class TopScores(NamedTuple):
    """Scores of test rows, each of shape (n_sizes, n_scores, n_test_rows).

    They are of the ranking's tops, of the features outside them, and of the tops trained on a shuffled outcome.
    """

    selected: np.ndarray
    unselected: np.ndarray
    permuted: np.ndarray


# Takes a range of the ranking, as places in the list of edges, and targets; gives the scores of the test rows.
_Solve = Callable[[int, int, np.ndarray], np.ndarray]


def ridge_on_tops(
    samples: Samples, ranking: np.ndarray, sizes: np.ndarray, pair: Pair, rng: np.random.Generator
) -> TopScores:
    """Train on the pair's first rows and score its second. `sizes` rise, and the last is that of all features."""
    train, test = pair
    by_features = len(ranking) <= min(len(train), MOST_EQUATIONS)
    if not by_features:
        train = at_most(samples, train, MOST_EQUATIONS, rng)
    outcome, covariates = samples.outcome.take(train), samples.covariates_of(train)
    targets = covariates.remove(outcome.targets)
    curvature = max(float(outcome.curvature(null_scores(outcome, Covariates.none(len(train)))).mean()), 1e-6)
    penalty = max(PENALTY, _PENALTY_PER_EQUATION * min(len(ranking), len(train)))
    parts = (_designs(samples, ranking[start:stop], (train, test), penalty) for start, stop in pairwise([0, *sizes]))
    solve = (_by_features if by_features else _by_rows)(parts, penalty / curvature)
    both = np.vstack([targets, targets[:, rng.permutation(len(train))]]) / curvature
    selected, permuted = np.split(np.array([solve(0, end + 1, both) for end in range(len(sizes))]), 2, axis=1)
    rests = [solve(end + 1, len(sizes), targets / curvature) for end in range(len(sizes))]
    return TopScores(selected, np.array(rests), permuted)


def _designs(
    samples: Samples, features: np.ndarray, pair: Pair, penalty: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The encoded training and test rows, a block of features at a time."""
    n_train, covariates = len(pair[0]), samples.covariates_of(pair[0])
    size, features = max(256, _BLOCK_CELLS // len(samples.subjects)), np.sort(features)
    for start in range(0, len(features), size):
        part = take(samples, features[start : start + size], *pair)
        encoding, training = Encoding.normal_scores(part.values[:, :n_train], part.is_text)
        tested = encoding.apply(part.values[:, n_train:])
        for design in (training, tested):
            design[np.isin(encoding.terms.features, part.known)] *= np.sqrt(penalty / KNOWN_PENALTY)
        yield (covariates.remove(training) if covariates else training).astype(np.float32), tested.astype(np.float32)


def _by_features(parts: Iterator[Iterator[tuple[np.ndarray, np.ndarray]]], penalty: float) -> _Solve:
    ranges = [list(part) for part in parts]
    edges = np.cumsum([0, *(sum(len(training) for training, _ in blocks) for blocks in ranges)])
    training, tested = (np.vstack([block[side] for blocks in ranges for block in blocks]) for side in (0, 1))
    products = (training @ training.T).astype(np.float64)

    def solve(first: int, last: int, targets: np.ndarray) -> np.ndarray:
        terms = slice(edges[first], edges[last])
        weights = _solved(products[terms, terms], penalty, training[terms] @ targets.T.astype(np.float32))
        return weights.T.astype(np.float32) @ tested[terms]

    return solve


def _by_rows(parts: Iterator[Iterator[tuple[np.ndarray, np.ndarray]]], penalty: float) -> _Solve:
    among, across = [0.0], [0.0]  # sums of products up to each edge: among the training rows, and with the test rows
    for part in parts:
        among.append(among[-1])
        across.append(across[-1])
        for training, tested in part:
            among[-1] = among[-1] + (training.T @ training).astype(np.float64)
            across[-1] = across[-1] + (training.T @ tested).astype(np.float64)

    def solve(first: int, last: int, targets: np.ndarray) -> np.ndarray:
        row_weights = _solved(np.subtract(among[last], among[first]), penalty, targets.T)
        return row_weights.T @ np.subtract(across[last], across[first])

    return solve


def _solved(products: np.ndarray, penalty: float, right: np.ndarray) -> np.ndarray:
    pause()
    return np.linalg.solve(products + penalty * np.eye(len(products)), right)
