"""The recommended protocol's importance: the share of the outcome that a feature explains beside the others.

Forward selection in a ridge model credits a feature less for each one like it that is already in, and needs few
samples to tell a weak feature from noise. Products join it where they are beyond chance, and forests look for any
other shape in what it leaves. Where they find none, the result does not depend on the seed.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from cabc_backend.engine.batches import ForestOptions, forest_votes, tree_permutation_importance
from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.engine.ranks import mid_ranks
from cabc_backend.engine.slots import build_regression_matrix
from cabc_backend.models.choice import FEWEST_FOREST_ROWS
from cabc_backend.models.interactions import chance_level, interacting_pairs, residuals_of
from cabc_backend.outcomes.covariates import Covariates
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import at_most, folds
from cabc_backend.preprocess.encode import Terms
from cabc_backend.preprocess.impute import take
from cabc_backend.preprocess.vectors import unit_vectors
from cabc_backend.runtime.parallel import pause
from cabc_backend.selection.filters import benjamini_hochberg
from cabc_backend.selection.forward import forward_gains, needed_terms

MOST_WEIGHED = 1000  # larger sets are only screened, by each feature's own test
# Shares of the best contribution. Under the first a feature is of no use; under the second it needs further evidence.
NEGLIGIBLE, DOUBTFUL = 0.03, 0.3
STRICT_RATE, LENIENT_RATE = 0.05, 0.25  # false discovery rates
_FEWEST_LEADERS, _MOST_LEADERS, _ROWS_PER_LEADER = 10, 200, 20  # more rows afford more tests of products
_FARTHEST = 3.0  # standard deviations; or one odd outcome would select whatever is odd in that row
_MOST_LEVERAGE = 5**-0.5  # of one row in a unit vector: a term that rests on under five rows counts less
_SHORTEST = 0.1  # what the covariates leave of a feature below this length is not blown up
_MOST_FOREST_ROWS, _MOST_FOREST_CELLS = 4000, 1_000_000
_FOREST = ForestOptions(20, feature_power=0.65, min_split=10)  # more features per node find more interactions
_FOREST_Z = 4.0  # cross-validated correlations vary about 1.4 times as much as plain ones
_MOST_FOREST_TARGETS = 3


class ForestEffort(NamedTuple):
    """The cross-validation of the forests. With trees or repeats set, they run however few the rows are."""

    n_trees: int | None = None
    repeats: int | None = None
    folds: int = 5

    def runs_on(self, n_rows: int) -> bool:
        return n_rows >= FEWEST_FOREST_ROWS or self.n_trees is not None or self.repeats is not None


class TermVectors(NamedTuple):
    """The terms of some features, as unit vectors.

    Attributes
    ----------
    vectors
        Halfway between values and ranks, so that a long tail counts but a single outlier does not rule.
    features, is_category
        Each term's feature, and whether it is a category of that.
    """

    vectors: np.ndarray
    ranks: np.ndarray
    features: np.ndarray
    is_category: np.ndarray

    @classmethod
    def of(cls, samples: Samples) -> "TermVectors":
        terms = Terms.of(samples.values, samples.is_text)
        values = terms.apply(samples.values)
        ranks = unit_vectors(mid_ranks(values))
        return cls(unit_vectors(unit_vectors(values) + ranks), ranks, terms.features, ~np.isnan(terms.categories))

    def competing(self, samples: Samples) -> "TermVectors":
        """Without the covariates, and without the known features.

        Many categories would add up by luck, so only those beyond chance stay, and a feature's best one if it is
        better than the best of so many usually is.
        """
        vectors, used = self.vectors, ~self.is_category
        if samples.covariates:
            vectors = unit_vectors(samples.covariates.remove(vectors), _SHORTEST)
        if not used.all():
            z_squared = ((vectors @ unit_vectors(samples.outcome.targets).T) ** 2).max(axis=1) * _n_free(samples)
            best = np.zeros(self.features.max() + 1, z_squared.dtype)
            np.maximum.at(best, self.features, z_squared)
            usual = 2 * np.log(np.bincount(self.features)[self.features] / 2)
            is_best = (z_squared == best[self.features]) & (z_squared >= usual)
            used |= is_best | (z_squared > chance_level(self.is_category.sum()) + 2)
        used &= ~np.isin(self.features, samples.known)
        terms = self._replace(vectors=np.clip(vectors, -_MOST_LEVERAGE, _MOST_LEVERAGE))
        return terms if used.all() else TermVectors(*(array[used] for array in terms))


def _unit_targets(targets: np.ndarray, covariates: Covariates) -> np.ndarray:
    """Without far values, and without the covariates.

    The two most extreme values on each side are pulled in first, since they can make the standard deviation.
    """
    n_rows = targets.shape[1]
    low, high = np.sort(targets, axis=1)[:, [min(2, n_rows - 1), max(-3, -n_rows)]].T[:, :, None]
    reach = np.where(high > low, high - low, np.inf)
    farthest = _FARTHEST / np.sqrt(n_rows)
    near = np.clip(unit_vectors(np.clip(targets, low - reach, high + reach)), -farthest, farthest)
    return unit_vectors(covariates.remove(near))


def _n_free(samples: Samples) -> int:
    """The number of independent observations that the covariates leave."""
    covariates = samples.covariates_of(np.arange(len(samples.subjects)))
    of_subjects = len(np.unique(samples.subjects)) - len(covariates.numbers)
    return min(of_subjects, len(samples.subjects) - covariates.n_parameters)


class Contribution:
    """Weighs any subset of some sorted `features` on `rows`. Known features get no weight."""

    def __init__(
        self, samples: Samples, rows: np.ndarray, features: np.ndarray, effort: ForestEffort, rng: np.random.Generator
    ) -> None:
        self.features, self._n_tests = features, len(samples.values)
        part = take(samples, features, rows)
        covariates = part.covariates_of(np.arange(len(rows)))
        self._n_free, self._targets = _n_free(part), _unit_targets(part.outcome.targets, covariates)

        vectors, ranks, owners, _ = TermVectors.of(part).competing(part)
        self._vectors, self._factors = vectors, np.repeat(owners[:, None], 2, axis=1)
        self._gains = forward_gains(vectors, self._targets, self._n_free)

        n_leaders = np.clip(len(rows) // _ROWS_PER_LEADER, _FEWEST_LEADERS, _MOST_LEADERS)
        leaders = np.argsort(-self._gains, kind="stable")[:n_leaders]
        residuals = residuals_of(self._targets, vectors[leaders])
        pairs = interacting_pairs(ranks, leaders, residuals, self._n_free / len(rows))
        if len(pairs):
            products = unit_vectors(covariates.remove(unit_vectors(ranks[pairs].prod(axis=1))), _SHORTEST)
            residuals = residuals_of(self._targets, np.vstack([vectors[leaders], products]))
            self._vectors = np.vstack([vectors, products])
            self._factors = np.vstack([self._factors, owners[pairs]])
            self._gains = forward_gains(self._vectors, self._targets, self._n_free)
        self._of_forests = _forest_gains(part, residuals, effort, rng)
        self._of_forests[list(part.known)] = 0

        # Sharper targets lean towards the terms that shaped them, so they serve to rank and never to test.
        self._ranking_targets = self._targets
        sharper = part.outcome.sharper_targets(self._vectors[self._gains > 0] * np.sqrt(len(rows)))
        if sharper is not None:
            self._ranking_targets = _unit_targets(sharper, covariates)
            self._gains = forward_gains(self._vectors, self._ranking_targets, self._n_free)

    def weigh(self, features: np.ndarray) -> np.ndarray:
        """The importance of each of `features` among them. A product's gain goes half to each factor."""
        places = np.searchsorted(self.features, features)
        terms, gains = self._terms_of(places), self._gains
        if len(terms) < len(gains):
            gains = forward_gains(self._vectors[terms], self._ranking_targets, self._n_free)
        return self._by_feature(terms, gains)[places]

    def weigh_against(self, rivals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The importance of all features when some further terms compete with them, and those terms' gains."""
        gains = forward_gains(np.vstack([self._vectors, rivals]), self._targets, self._n_free)
        own, others = np.split(gains, [len(self._vectors)])
        return self._by_feature(np.arange(len(own)), own), others

    def _by_feature(self, terms: np.ndarray, gains: np.ndarray) -> np.ndarray:
        return np.bincount(self._factors[terms].ravel(), np.repeat(gains / 2, 2), len(self.features)) + self._of_forests

    def needed(self, kept: np.ndarray, offered: np.ndarray) -> np.ndarray:
        """Those of the features `offered`, which include `kept`, that a model of `kept` alone clearly lacks."""
        terms = self._terms_of(np.searchsorted(self.features, offered))
        inside = np.flatnonzero(np.isin(terms, self._terms_of(np.searchsorted(self.features, kept))))
        added = terms[needed_terms(self._vectors[terms], self._targets, inside, self._n_free, self._n_tests)]
        places = np.union1d(self._factors[added], np.flatnonzero(self._of_forests))
        return np.setdiff1d(np.intersect1d(self.features[places], offered), kept)

    def pass_alone(self, features: np.ndarray) -> np.ndarray:
        """Which of `features` follow the outcome on their own. The rate is lenient once several are clear."""
        single = self._factors[:, 0] == self._factors[:, 1]
        shares = np.minimum((self._vectors[single] @ self._targets.T).astype(np.float64) ** 2, 1).max(axis=1)
        p_values = betainc(max(self._n_free - 2, 1) / 2, 0.5, 1 - shares) * len(self._targets)
        adjusted = benjamini_hochberg(p_values, max(self._n_tests, len(p_values)))
        passes = adjusted <= (LENIENT_RATE if (adjusted <= STRICT_RATE).sum() > 1 else STRICT_RATE)
        return np.isin(features, self.features[self._factors[single, 0][passes]])

    def _terms_of(self, places: np.ndarray) -> np.ndarray:
        inside = np.zeros(len(self.features), bool)
        inside[places] = True
        return np.flatnonzero(inside[self._factors].all(axis=1))


def _forest_gains(
    samples: Samples, residuals: np.ndarray, effort: ForestEffort, rng: np.random.Generator
) -> np.ndarray:
    """The share of the outcome that forests predict in the residuals, divided by permutation importance.

    It is zero unless their held-out predictions are clearly right, and for features that do not stand out.
    """
    gains, rows = np.zeros(len(samples.values)), np.arange(len(samples.subjects))
    if not effort.runs_on(len(rows)):
        return gains
    rows = at_most(samples, rows, min(_MOST_FOREST_ROWS, _MOST_FOREST_CELLS // len(gains)), rng)
    part, everything = take(samples, np.arange(len(gains)), rows), Ragged.of([np.arange(len(gains))])
    splits = Splits.of(folds(part, np.arange(len(rows)), effort.folds, effort.repeats or 1, rng), rng)
    min_split = max(_FOREST.min_split, len(rows) // 100)
    options = _FOREST._replace(n_trees=effort.n_trees or _FOREST.n_trees, min_split=min_split)
    _, sizes, directions = np.linalg.svd(residuals, full_matrices=False)
    for size, target in list(zip(sizes, directions[:, rows], strict=True))[:_MOST_FOREST_TARGETS]:
        matrix = build_regression_matrix(part.values, target, pause)
        predicted = forest_votes(matrix, splits, everything, options, pause)[0, :, 0]
        pair = unit_vectors(np.array([predicted, target[splits.test.items]]))
        correlation = float(pair[0] @ pair[1])
        if correlation * np.sqrt(len(np.unique(part.subjects))) > _FOREST_Z:
            falls = tree_permutation_importance(matrix, splits, everything, options, pause)
            # Noise falls about as far below zero as above.
            falls[falls < max(-2 * falls.min(), falls.max() / 10)] = 0
            gains += (size * correlation) ** 2 / len(residuals) * falls / (falls.sum() or 1)
    return gains
