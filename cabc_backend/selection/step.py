"""One step of RCE-IFE: group the features, score the groups, keep the best and thin them out.

RCE-IFE Loop repeats the step and Cluster Scorer takes it once. Its randomness depends on the seed and the
features but not on what came before, so that a chain of single steps gives the loop's survivors.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cabc_backend.engine.batches import ForestOptions
from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.models.estimator import EstimatorLearner
from cabc_backend.models.forest import ForestLearner
from cabc_backend.models.learner import BatchLearner
from cabc_backend.models.svm import SVMLearner
from cabc_backend.outcomes import splits
from cabc_backend.outcomes.outcome import Predictions
from cabc_backend.outcomes.samples import Samples
from cabc_backend.preprocess.impute import take
from cabc_backend.preprocess.vectors import unit_vectors
from cabc_backend.runtime.randomness import Purpose, Seed, stream
from cabc_backend.selection.clustering import cluster
from cabc_backend.selection.filters import associate
from cabc_backend.settings.methods import StepSettings

HEAT_SPLITS = 2
_FINALISTS_PER_PLACE, _FINALIST_SHARE = 3, 0.15


@dataclass(frozen=True)
class Recipe:
    """The settings of a step, with what a caller may add to them.

    Attributes
    ----------
    feature_sets
        Sorted lists of features that take the place of clusters. They may overlap or be empty, and hold no known one.
    estimator
        A scikit-learn estimator that takes the place of the settings' learner.
    """

    settings: StepSettings
    feature_sets: list[np.ndarray] | None = None
    estimator: Any = None

    def learner_for(self, samples: Samples) -> BatchLearner:
        if self.estimator is not None:
            return EstimatorLearner(self.estimator)
        if self.settings.learner == "svm":
            return SVMLearner()
        effort = self.settings.effort
        min_split = 2 * samples.outcome.n_scores if effort.prunes_by_classes else 2
        return ForestLearner(ForestOptions(effort.n_trees, min_split=min_split))

    @property
    def filters(self) -> bool:
        """Whether the filter applies."""
        return self.settings.filter != "none" and (
            self.feature_sets is None or self.settings.options.filters_feature_sets
        )

    def n_groups(self, n_clusters: int, samples: Samples) -> int:
        """The most groups that a first step can have."""
        if self.feature_sets is not None:
            return sum(len(members) > 0 for members in self.feature_sets)
        n_features = len(samples.values) - len(samples.known)
        return min(n_clusters, n_features, self.settings.filter_size if self.filters else n_features)


class Tested(NamedTuple):
    """Models of growing or shrinking sets of features on the test rows of one repetition.

    `figures` has each of the outcome's metrics and counts. All arrays have the shape (n_levels,).
    """

    n_features: np.ndarray
    figures: dict[str, np.ndarray]


class Stepper:
    """Takes steps on one set of training rows.

    Groups are sorted arrays of places in `features`, the features that passed the filter.
    """

    def __init__(self, samples: Samples, recipe: Recipe, train: np.ndarray, test: np.ndarray, seed: Seed) -> None:
        self.settings, self._learner, self._seed = recipe.settings, recipe.learner_for(samples), seed
        self.train = train
        effort, rng = self.settings.effort, stream(seed, Purpose.BALANCE)
        train = splits.undersample(samples, train, rng)
        self.features, self.given = _starting_features(samples, recipe, train)

        train, test = (splits.at_most(samples, rows, effort.most_rows, rng) for rows in (train, test))
        part = take(samples, self.features, train, test)
        if part.covariates:
            part = part._replace(values=part.covariates.remove(part.values))
        self._samples, self._data = part, self._learner.prepare(part)
        self._fitted, test = np.arange(len(train)), np.arange(len(test)) + len(train)

        rng = stream(seed, Purpose.SCORES)
        pairs = splits.holdouts(part, self._fitted, self.settings.scoring_test_share, effort.scoring_splits, rng)
        self._scoring, self._heats = Splits.of(pairs, rng), Splits.of(pairs[:HEAT_SPLITS], rng)
        self._whole = Splits.of([(self._fitted, test)], stream(seed, Purpose.MODEL))
        self._merits: dict[bytes, tuple[float, float]] = {}
        self._importances: dict[bytes, np.ndarray] = {}

    @cached_property
    def _vectors(self) -> np.ndarray:
        return unit_vectors(self._samples.values[:, : len(self._fitted)])

    @cached_property
    def _test_ranks(self) -> np.ndarray:
        return np.argsort(associate(self._samples, self._fitted).order())

    def cluster(self, survivors: np.ndarray, n_clusters: int) -> list[np.ndarray]:
        """Group the survivors by their correlation on the training rows."""
        rng = stream(self._seed, Purpose.CLUSTERS)
        parts = cluster(self._vectors[survivors], n_clusters, self.settings.clustering, rng)
        return [survivors[part] for part in parts]

    def _predict(self, groups: list[np.ndarray], on: Splits) -> Predictions:
        return self._samples.outcome.predictions(self._learner.scores(self._data, on, Ragged.of(groups)), on.test)

    def score(self, groups: list[np.ndarray]) -> Predictions:
        """Each group's model on each scoring split. The scores are remembered for `rank`."""
        predictions = self._predict(groups, self._scoring)
        score, tie_break = predictions.merit(self.settings.score_weights)
        merits = zip(np.round(score, 12).tolist(), tie_break.tolist(), strict=True)
        self._merits.update(zip((group.tobytes() for group in groups), merits, strict=True))
        return predictions

    def rank(self, groups: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The groups' numbers from best to worst, and each group's score."""
        if new := [group for group in groups if group.tobytes() not in self._merits]:
            self.score(new)
        score, tie_break = np.array([self._merits[group.tobytes()] for group in groups]).T
        return np.lexsort((-tie_break, -score)), score

    def best_first(self, groups: list[np.ndarray], n_wanted: int) -> np.ndarray:
        """The groups' numbers from best to worst, with most care for the best `n_wanted`.

        Where effort follows the data, groups that are hopeless after two splits get no more.
        """
        n_finalists = max(_FINALISTS_PER_PLACE * n_wanted, int(_FINALIST_SHARE * len(groups)))
        if not self.settings.effort.drops_hopeless or len(groups) < 2 * n_finalists:
            return self.rank(groups)[0]
        order = np.argsort(-self._predict(groups, self._heats).merit(self.settings.score_weights)[1], kind="stable")
        order[:n_finalists] = order[self.rank([groups[number] for number in order[:n_finalists]])[0]]
        return order

    def weigh(self, groups: list[np.ndarray]) -> list[np.ndarray]:
        """The importance of each group's features in a model of that group alone, on all training rows."""
        if new := [group for group in groups if group.tobytes() not in self._importances]:
            joined = Ragged.of(new)
            importances = joined.lists(self._learner.importances(self._data, self._whole, joined))
            self._importances.update(zip((group.tobytes() for group in new), importances, strict=True))
        return [self._importances[group.tobytes()] for group in groups]

    def thin(self, group: np.ndarray, importance: np.ndarray, drop_fraction: float) -> np.ndarray:
        """The group without its least important features. Among equals, the t-test decides."""
        if len(group) <= self.settings.drop_above:
            return group
        n_dropped = min(len(group) - 1, math.ceil(drop_fraction * len(group) - 1e-9))
        return np.sort(group[np.lexsort((-self._test_ranks[group], importance))[n_dropped:]])

    def test(self, groups: list[np.ndarray]) -> Tested:
        """Fit a model on each group and measure it on the test rows."""
        predictions, kind = self._predict(groups, self._whole), self._samples.outcome.kind
        figures = {name: predictions.overall(name)[:, 0] for name in (*kind.metrics, *kind.counts)}
        return Tested(np.array([len(group) for group in groups]), figures)


def _starting_features(
    samples: Samples, recipe: Recipe, train: np.ndarray
) -> tuple[np.ndarray, list[np.ndarray] | None]:
    """The features that pass the filter, and the given sets as places among them."""
    settings, features = recipe.settings, np.delete(np.arange(len(samples.values)), list(samples.known))
    if recipe.filters and settings.filter_size < len(features):
        order = associate(samples, train, settings.filter).order()
        features = np.sort(order[~np.isin(order, samples.known)][: settings.filter_size])
    if recipe.feature_sets is None:
        return features, None
    listed = np.unique(np.concatenate(recipe.feature_sets))
    passed = np.intersect1d(listed, features)
    features = passed if len(passed) else listed
    place_of = np.full(len(samples.values), -1)
    place_of[features] = np.arange(len(features))
    return features, [places[places >= 0] for places in (place_of[members] for members in recipe.feature_sets)]


def repetition_stepper(samples: Samples, recipe: Recipe, rows: np.ndarray, seed: Seed) -> Stepper:
    """A Stepper on a fresh split of `rows` into training and test rows."""
    [(train, test)] = splits.holdouts(samples, rows, recipe.settings.test_share, 1, stream(seed, Purpose.SPLITS))
    return Stepper(samples, recipe, train, test, seed)


def known_first(samples: Samples, ranking: np.ndarray) -> np.ndarray:
    """The ranking, led by the known features."""
    return np.concatenate([np.array(samples.known, np.int64), ranking[~np.isin(ranking, samples.known)]])
