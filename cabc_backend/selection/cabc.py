"""Recursive computed ABC analysis of feature importances (Lötsch & Ultsch 2023)."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr

from cabc_backend.abc.sets import UNIFORM_ABOVE, abc_analysis, uniformity_p
from cabc_backend.engine.batches import ForestOptions
from cabc_backend.engine.jobs import Ragged
from cabc_backend.models.choice import FOREST, learner_of
from cabc_backend.models.estimator import EstimatorLearner
from cabc_backend.models.forest import ForestLearner
from cabc_backend.models.learner import Learner, held_out_scores
from cabc_backend.outcomes.intervals import SIGNIFICANCE
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import Pair, folds
from cabc_backend.preprocess.impute import take
from cabc_backend.runtime.parallel import advance, spread, step
from cabc_backend.runtime.randomness import Purpose, Seed, stream
from cabc_backend.selection.filters import Association, associate
from cabc_backend.selection.importances import ByContribution, ByFunction, ByShuffling, ImportanceFunction, Measure
from cabc_backend.settings.methods import CABCMethod
from cabc_backend.settings.protocols import PAPERS_TREES

ACCURACY, UNIFORM, SMALL, STUCK = "accuracy would fall", "uniform importances", "small enough", "no longer shrinks"
_NEGLIGIBLE = 0.25  # of a level's mean importance


class Level(NamedTuple):
    """A set of features, their importances among themselves, and the stopping rules that hold for them.

    The next level is their set A or, if `trimmed`, all but the negligible ones; and any that those clearly lack.
    """

    features: np.ndarray
    importance: np.ndarray
    ks_p: float
    rules: tuple[str, ...]
    trimmed: bool


class CABCChoice(NamedTuple):
    """The levels from all features down, the ranking of which each is a top, and where the recursion stops.

    Attributes
    ----------
    chosen
        The panel's level. With a fixed panel size, the last level that holds the whole panel.
    is_blind
        Whether the importances of all features were exactly zero.
    judged
        The rankings of the folds that judged the levels' accuracy, if any did.
    """

    ranking: np.ndarray
    n_selected: int
    levels: list[Level]
    chosen: int
    is_blind: bool
    judged: Sequence[np.ndarray]


@dataclass(frozen=True)
class RecursiveCABC:
    """The recursive cABC procedure. A scikit-learn `estimator` or a `function` takes the place of its own measure."""

    settings: CABCMethod
    estimator: Any = None
    function: ImportanceFunction | None = None

    @property
    def by_contribution(self) -> bool:
        return self.settings.ranks_by_contribution and self.estimator is None and self.function is None

    @property
    def level_learner(self) -> Learner | None:
        """What measures a level's performance; None for the kind of model that is delivered."""
        if self.estimator is not None:
            return EstimatorLearner(self.estimator)
        if self.settings.ranks_by_contribution:
            return None
        return ForestLearner(ForestOptions(self.settings.n_trees or PAPERS_TREES), tunes=True)

    @property
    def _stops_on_accuracy(self) -> bool:
        return self.settings.stop_on_accuracy and self.settings.n_features_to_select is None

    def select(self, samples: Samples, rows: np.ndarray, seed: Seed) -> CABCChoice:
        if samples.covariates and (self.estimator is not None or self.function is not None):
            samples, rows = _without_covariates(samples, rows), np.arange(len(rows))
        judges = self._stops_on_accuracy and not self.by_contribution
        levels, ranking = step(0.2 if judges else 1.0, None, lambda: self._recurse(samples, rows, seed))
        sizes = np.array([len(level.features) for level in levels])
        judged: Sequence[np.ndarray] = ()
        if judges and len(levels) > 1:
            advance(1.0)
            falls, judged = self._judge_levels(samples, rows, seed, sizes)
            for number in np.flatnonzero(falls) - 1:
                levels[number] = levels[number]._replace(rules=(ACCURACY, *levels[number].rules))
        competing = np.delete(levels[0].importance, list(samples.known))
        is_blind = len(competing) > 1 and not competing.any()
        if (fixed := self.settings.n_features_to_select) is None:
            chosen = next(number for number, level in enumerate(levels) if level.rules)
            size = int(sizes[chosen])
        else:
            size = min(max(fixed, len(samples.known)), len(ranking))
            chosen = int((sizes >= size).sum()) - 1
        return CABCChoice(ranking, size, levels, chosen, is_blind, judged)

    def _measure(self, samples: Samples, rows: np.ndarray, association: Association) -> Measure:
        if self.by_contribution:
            return ByContribution(samples, rows, self.settings, association)
        if self.function is not None:
            return ByFunction(samples, rows, self.settings, self.function)
        return ByShuffling(samples, rows, self.settings, self.estimator)

    def _recurse(self, samples: Samples, rows: np.ndarray, seed: Seed) -> tuple[list[Level], np.ndarray]:
        advance(0.1)
        features, levels, association = np.arange(len(samples.values)), list[Level](), associate(samples, rows)
        measure = self._measure(samples, rows, association)
        while True:
            advance(1 - 0.7 ** (len(levels) + 1))
            # Gains and losses that cancel must leave zero.
            importance = np.round(measure.weigh(features, stream(seed, Purpose.LEVEL, len(levels))), 12)
            level, following = self._cut(measure, features, importance, first=not levels)
            levels.append(level)
            if len(following) == len(features):
                break
            features = following
        # Deeper levels come first. Equal importances, such as zeros, keep the order of the level before.
        ranking, score = association.order(), np.empty(len(samples.values))
        for level, deeper in zip(levels, [*levels[1:], levels[-1]], strict=True):
            top = ranking[: len(level.features)]
            score[level.features] = level.importance
            score[list(samples.known)] = np.inf
            top[:] = top[np.lexsort((-score[top], ~np.isin(top, deeper.features)))]
        return levels, ranking

    def _cut(
        self, measure: Measure, features: np.ndarray, importance: np.ndarray, first: bool
    ) -> tuple[Level, np.ndarray]:
        """The level, and the features of the next: the same ones if there is none. Known features do not compete."""
        settings, free = self.settings, ~np.isin(features, measure.samples.known)
        competing = importance[free]
        ks_p = uniformity_p(competing) if len(competing) > 2 else np.nan
        stays = abc_analysis(competing).in_a
        is_stuck = stays.all() or not stays.any()
        if not is_stuck and settings.stop_on_size and stays.sum() <= settings.small_enough < len(competing):
            stays = measure.last_step(features[free], competing, stays)
        holding = {
            ACCURACY: False,
            UNIFORM: settings.stop_on_uniformity and ks_p > UNIFORM_ABOVE,
            SMALL: settings.stop_on_size and len(competing) <= settings.small_enough,
            STUCK: is_stuck,
        }
        # A table that is small to begin with would otherwise be delivered whole, noise and all.
        trimmed = settings.options.trims_small_tables and first and not is_stuck and any(holding.values())
        useful = competing >= _NEGLIGIBLE * np.maximum(competing, 0).mean() if trimmed else stays
        trimmed = trimmed and not useful.all()
        following = features if is_stuck else np.union1d(features[~free], features[free][useful if trimmed else stays])
        if self._stops_on_accuracy and not is_stuck:
            following = np.union1d(following, measure.needed(following, features))
            holding[ACCURACY] = len(following) == len(features)
        rules = tuple(rule for rule in holding if holding[rule])
        return Level(features, importance, ks_p, () if trimmed and not holding[ACCURACY] else rules, trimmed), following

    def _judge_levels(
        self, samples: Samples, rows: np.ndarray, seed: Seed, sizes: np.ndarray
    ) -> tuple[np.ndarray, Sequence[np.ndarray]]:
        """Which levels are significantly less accurate than level 0, if that beats chance; and the folds' rankings.

        Other rows give other levels, so each judging fold tests the top of its own ranking at each level's size.
        """
        judge, kind = self, samples.outcome.kind
        if self.estimator is not None and self.settings.ranks_by_contribution and self.settings.repetitions is None:
            # An estimator's fits are slow, and the folds average out each other's noise.
            judge = replace(self, settings=replace(self.settings, repetitions=1))
        pairs = folds(samples, rows, self.settings.folds, 1, stream(seed, Purpose.JUDGING_FOLD))
        tasks = [(pair, sizes, (*seed, Purpose.JUDGING_FOLD, fold)) for fold, pair in enumerate(pairs)]
        rankings, by_fold = zip(*spread(judge._judge_fold, samples, tasks), strict=True)
        scores = np.concatenate(by_fold, axis=2).transpose(0, 2, 1)
        predictions = samples.outcome.predictions(scores, Ragged.of([test for _, test in pairs]))
        accuracy = predictions.overall(kind.accuracy)
        beats_chance = _above_zero(predictions.overall(kind.metric)[:1] - kind.chance)
        return _above_zero(accuracy[0] - accuracy) & beats_chance, rankings

    def _judge_fold(self, samples: Samples, pair: Pair, sizes: np.ndarray, seed: Seed) -> tuple[np.ndarray, np.ndarray]:
        """The training rows' ranking, and the test rows' scores under its tops."""
        _, ranking = self._recurse(samples, pair[0], seed)
        learner, rng = self.level_learner or learner_of(FOREST, len(pair[0])), stream(seed, Purpose.MODEL)
        return ranking, np.array([held_out_scores(samples, learner, ranking[:size], pair, rng) for size in sizes])


def _without_covariates(samples: Samples, rows: np.ndarray) -> Samples:
    """These rows, less what the covariates explain of each feature, for a measure that knows nothing of them."""
    features = np.arange(len(samples.values))
    part, competing = take(samples, features, rows), np.setdiff1d(features, samples.known)
    part.values[competing] = samples.covariates_of(rows).remove(part.values[competing])
    return part


def _above_zero(by_fold: np.ndarray) -> np.ndarray:
    """A one-sided t-test of each row, its variance corrected for overlapping training rows (Nadeau & Bengio 2003)."""
    by_fold = by_fold[:, ~np.isnan(by_fold).any(axis=0)]
    n_folds = by_fold.shape[1]
    if n_folds < 2:
        return np.zeros(len(by_fold), bool)
    error = np.sqrt(by_fold.var(axis=1, ddof=1) * (1 / n_folds + 1 / (n_folds - 1)))
    return stdtr(n_folds - 1, -by_fold.mean(axis=1) / np.maximum(error, 1e-9)) < SIGNIFICANCE
