"""One step of RCE-IFE: group the features, score the groups, keep the best and thin them out.

RCE-IFE Loop repeats the step and Cluster Scorer takes it once. Its randomness depends on the seed and the
features but not on what came before, so that a chain of single steps gives the loop's survivors.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.models.learners import Learner, make_learner
from cabc_backend.outcomes import splits
from cabc_backend.outcomes.arithmetic import defined_mean
from cabc_backend.outcomes.class_metrics import Predictions
from cabc_backend.outcomes.metric_names import METRICS
from cabc_backend.outcomes.samples import Samples
from cabc_backend.preprocess.impute import take, unit_vectors
from cabc_backend.runtime.randomness import Purpose, Seed, stream
from cabc_backend.selection.clustering import cluster
from cabc_backend.selection.filters import order_by_test
from cabc_backend.settings.methods import StepSettings


@dataclass(frozen=True)
class Recipe:
    """The settings of a step, with what a caller may add to them.

    Attributes
    ----------
    groups
        Sorted lists of features that take the place of clusters. They may overlap or be empty.
    estimator
        A scikit-learn classifier that takes the place of the settings' learner.
    """

    settings: StepSettings
    groups: list[np.ndarray] | None = None
    estimator: Any = None

    @property
    def learner(self) -> Learner:
        return make_learner(self.settings.learner if self.estimator is None else self.estimator, self.settings.n_trees)

    @property
    def filters(self) -> bool:
        """Whether the filter applies. It would tear given groups apart, so only the published protocol lets it."""
        return self.settings.filter != "none" and (self.groups is None or self.settings.options.filters_feature_sets)

    def n_groups(self, n_clusters: int, n_features: int) -> int:
        """The most groups that a first step can have."""
        if self.groups is not None:
            return sum(len(group) > 0 for group in self.groups)
        return min(n_clusters, n_features, self.settings.filter_size if self.filters else n_features)


class Tested(NamedTuple):
    """Models of growing or shrinking feature sets on the test rows of one repetition.

    Attributes
    ----------
    n_features : of shape (n_levels,)
    metrics : of shape (n_levels, len(METRICS))
    confusion : of shape (n_levels, 4)
    """

    n_features: np.ndarray
    metrics: np.ndarray
    confusion: np.ndarray


class Stepper:
    """Takes steps on one set of training rows.

    Groups are sorted arrays of places in `features`, the features that passed the filter.
    """

    def __init__(self, samples: Samples, recipe: Recipe, train: np.ndarray, test: np.ndarray, seed: Seed) -> None:
        self.settings, self._learner, self._seed = recipe.settings, recipe.learner, seed
        self.train = train
        train = splits.undersample(samples, train, stream(seed, Purpose.BALANCE))
        self.features = np.arange(len(samples.values))
        if recipe.filters:
            self.features = np.sort(order_by_test(samples, train, self.settings.filter)[: self.settings.filter_size])
        self.given = None
        if recipe.groups is not None:
            listed = np.unique(np.concatenate(recipe.groups))
            passed = np.intersect1d(listed, self.features)
            self.features = passed if len(passed) else listed
            place_of = np.full(len(samples.values), -1)
            place_of[self.features] = np.arange(len(self.features))
            self.given = [places[places >= 0] for places in (place_of[group] for group in recipe.groups)]

        self._samples = take(samples, self.features, train, test)
        self._data = self._learner.prepare(self._samples)
        self._fitted, test = np.arange(len(train)), np.arange(len(test)) + len(train)
        rng, settings = stream(seed, Purpose.SCORES), self.settings
        pairs = splits.holdouts(self._samples, self._fitted, settings.scoring_test_share, settings.scoring_splits, rng)
        self._scoring = Splits.of(pairs, rng)
        self._whole = Splits.of([(self._fitted, test)], stream(seed, Purpose.MODEL))
        self._known: dict[bytes, list[float]] = {}

    @cached_property
    def _vectors(self) -> np.ndarray:
        return unit_vectors(self._samples.values[:, : len(self._fitted)])

    @cached_property
    def _test_ranks(self) -> np.ndarray:
        return np.argsort(order_by_test(self._samples, self._fitted))

    def cluster(self, survivors: np.ndarray, n_clusters: int) -> list[np.ndarray]:
        """Group the survivors by their correlation on the training rows."""
        rng = stream(self._seed, Purpose.CLUSTERS)
        parts = cluster(self._vectors[survivors], n_clusters, self.settings.clustering, rng)
        return [survivors[part] for part in parts]

    def score(self, groups: list[np.ndarray]) -> Predictions:
        """Each group's model on each scoring split. The scores are remembered for `rank`."""
        scores = self._learner.scores(self._data, self._scoring, Ragged.of(groups))
        predictions = Predictions(scores, self._samples.y, self._scoring.test)
        score = sum(
            weight * np.nan_to_num(defined_mean(predictions.overall(metric), axis=1))
            for metric, weight in self.settings.score_weights.items()
        )
        for group, *figures in zip(groups, np.round(score, 12), predictions.margin(), strict=True):
            self._known[group.tobytes()] = figures
        return predictions

    def rank(self, groups: list[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The groups' numbers from best to worst, and each group's score. Ties go to the larger margin."""
        if new := [group for group in groups if group.tobytes() not in self._known]:
            self.score(new)
        score, margin = np.array([self._known[group.tobytes()] for group in groups]).T
        return np.lexsort((-margin, -score)), score

    def weigh(self, groups: list[np.ndarray]) -> list[np.ndarray]:
        """The importance of each group's features in a model of that group alone, on all training rows."""
        joined = Ragged.of(groups)
        return joined.lists(self._learner.importances(self._data, self._whole, joined))

    def thin(self, group: np.ndarray, importance: np.ndarray, drop_fraction: float) -> np.ndarray:
        """The group without its least important features. Among equals, the t-test decides."""
        if len(group) <= self.settings.drop_above:
            return group
        n_dropped = min(len(group) - 1, int(np.ceil(drop_fraction * len(group) - 1e-9)))
        return np.sort(group[np.lexsort((-self._test_ranks[group], importance))[n_dropped:]])

    def test(self, feature_sets: list[np.ndarray]) -> Tested:
        """Fit a model on each set and measure it on the test rows."""
        sets = Ragged.of(feature_sets)
        predictions = Predictions(
            self._learner.scores(self._data, self._whole, sets), self._samples.y, self._whole.test
        )
        metrics = np.hstack([predictions.overall(metric) for metric in METRICS])
        return Tested(sets.sizes(), metrics, predictions.confusion()[:, 0])


def repetition_stepper(samples: Samples, recipe: Recipe, rows: np.ndarray, seed: Seed) -> Stepper:
    """A Stepper on a fresh split of `rows` into training and test rows."""
    [(train, test)] = splits.holdouts(samples, rows, recipe.settings.test_share, 1, stream(seed, Purpose.SPLITS))
    return Stepper(samples, recipe, train, test, seed)
