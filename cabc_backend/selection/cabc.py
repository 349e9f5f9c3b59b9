"""Recursive computed ABC analysis of feature importances (Lötsch & Ultsch 2023)."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.special import stdtr

from cabc_backend.abc.sets import UNIFORM_ABOVE, abc_analysis, uniformity_p
from cabc_backend.models.held_out import held_out_scores
from cabc_backend.models.learners import Classifier, EstimatorLearner, ForestLearner, Learner, make_learner
from cabc_backend.models.tuning import TunedForestLearner
from cabc_backend.outcomes.class_performance import Performance
from cabc_backend.outcomes.intervals import SIGNIFICANCE
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import Pair, folds
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.parallel import advance, spread
from cabc_backend.runtime.randomness import Purpose, Seed, stream
from cabc_backend.selection.filters import order_by_test
from cabc_backend.selection.importances import ImportanceFunction, Measure
from cabc_backend.settings.methods import CABCMethod

ACCURACY, UNIFORM, SMALL, STUCK = (
    "accuracy would fall",
    "uniform importances",
    "small enough",
    "no longer shrinks",
)
_NEGLIGIBLE = 0.25  # of a level's mean importance


class Level(NamedTuple):
    """A set of features, their importances among themselves, and the rules 2 and 3 that hold for them.

    The next level is their set A or, if `trimmed`, all but the negligible ones.
    """

    features: np.ndarray
    importance: np.ndarray
    ks_p: float
    rules: tuple[str, ...]
    trimmed: bool


class Recursion(NamedTuple):
    """The levels, from all features down, and the ranking of which each level is a top."""

    levels: list[Level]
    ranking: np.ndarray


class CABCChoice(NamedTuple):
    """The recursion on all the rows given, and where it stops.

    Attributes
    ----------
    rules
        Per level, the stopping rules that hold.
    chosen
        The panel's level. With a fixed panel size, the last level that holds the whole panel.
    judges
        The folds that judge the levels: each one's rows, and the ranking made on its training rows.
    """

    ranking: np.ndarray
    n_selected: int
    levels: list[Level]
    rules: list[tuple[str, ...]]
    chosen: int
    judges: list[tuple[Pair, np.ndarray]]


@dataclass(frozen=True)
class RecursiveCABC:
    """The recursive cABC procedure. See `Measure` for `estimator` and `function`.

    Attributes
    ----------
    always_keep
        Features that are in every level.
    always_judge
        Run the judging folds even where the first stopping rule does not need them.
    """

    settings: CABCMethod
    always_keep: Sequence[int] = ()
    estimator: Any = None
    function: ImportanceFunction | None = None
    always_judge: bool = False

    @property
    def learner(self) -> Learner:
        return (
            make_learner("forest", self.settings.n_trees)
            if self.estimator is None
            else EstimatorLearner(self.estimator)
        )

    @property
    def level_model(self) -> Classifier:
        """The classifier that measures a level's performance."""
        if not self.settings.options.ranks_by_contribution and isinstance(self.learner, ForestLearner):
            return TunedForestLearner(self.learner.options)
        return self.learner.final()

    @property
    def _stops_on_accuracy(self) -> bool:
        return self.settings.stop_on_accuracy and self.settings.n_features_to_select is None

    def _judging_pairs(self, samples: Samples, rows: np.ndarray, seed: Seed) -> list[Pair]:
        if not (self._stops_on_accuracy or self.always_judge):
            return []
        return folds(samples, rows, self.settings.folds, 1, stream(seed, Purpose.JUDGING_FOLD))

    def select(self, samples: Samples, rows: np.ndarray, seed: Seed) -> CABCChoice:
        pairs = self._judging_pairs(samples, rows, seed)
        judging = [(train, (*seed, Purpose.JUDGING_FOLD, fold)) for fold, (train, _) in enumerate(pairs)]
        advance(0.95)
        own, *others = spread(self._recurse, samples, [(rows, seed), *judging])
        return self._conclude(
            samples, seed, own, [(pair, other.ranking) for pair, other in zip(pairs, others, strict=True)]
        )

    def _recurse(self, samples: Samples, rows: np.ndarray, seed: Seed) -> Recursion:
        n_features = len(samples.values)
        features, levels = np.arange(n_features), list[Level]()
        measure = Measure(samples, rows, self.settings, self.estimator, self.function)
        while True:
            advance(1 - 0.7 ** (len(levels) + 1))
            importance = measure(features, stream(seed, Purpose.LEVEL, len(levels)))
            level, following = self._weigh(features, importance, first=not levels)
            levels.append(level)
            if STUCK in level.rules:
                break
            features = features[following]

        # Deeper levels come first. Equal importances, such as zeros, keep the order of the level before.
        ranking = order_by_test(samples, rows)
        for level in levels:
            top, score = ranking[: len(level.features)], np.empty(n_features)
            score[level.features] = level.importance
            score[list(self.always_keep)] = np.inf
            top[:] = top[np.argsort(-score[top], kind="stable")]
        return Recursion(levels, ranking)

    def _weigh(self, features: np.ndarray, importance: np.ndarray, first: bool) -> tuple[Level, np.ndarray]:
        """The level, and which of its features make the next. Features that are always kept do not compete."""
        settings, free = self.settings, ~np.isin(features, self.always_keep)
        competing = importance[free]
        ks_p = uniformity_p(competing) if len(competing) > 2 else np.nan
        stays = abc_analysis(competing).in_a
        holding = {
            UNIFORM: settings.stop_on_uniformity and ks_p > UNIFORM_ABOVE,
            SMALL: settings.stop_on_size and len(competing) <= settings.small_enough,
            STUCK: stays.all() or not stays.any(),
        }
        trimmed = False
        if settings.options.trims_small_tables and first and not holding[STUCK] and any(holding.values()):
            # A table that is small to begin with would otherwise be delivered whole, noise and all.
            useful = competing >= _NEGLIGIBLE * np.maximum(competing, 0).mean()
            if not useful.all():
                stays, holding, trimmed = useful, {}, True
        following = ~free
        following[free] = stays
        rules = tuple(rule for rule in holding if holding[rule])
        return Level(features, importance, ks_p, rules, trimmed), following

    def _conclude(
        self, samples: Samples, seed: Seed, recursion: Recursion, judges: list[tuple[Pair, np.ndarray]]
    ) -> CABCChoice:
        (levels, ranking), fixed = recursion, self.settings.n_features_to_select
        sizes = np.array([len(level.features) for level in levels])
        rules = [level.rules for level in levels]
        if self._stops_on_accuracy and len(levels) > 1:
            scores = [
                held_out_scores(samples, self.level_model, pair, tops(judged, sizes), stream(seed, Purpose.MODEL, fold))
                for fold, (pair, judged) in enumerate(judges)
            ]
            for level in np.flatnonzero(_falls(Performance(samples, scores, [pair[1] for pair, _ in judges]))):
                rules[level - 1] = (ACCURACY, *rules[level - 1])
        if fixed is None:
            chosen = next(number for number, holding in enumerate(rules) if holding)
            return CABCChoice(ranking, int(sizes[chosen]), levels, rules, chosen, judges)
        size = min(max(fixed, len(self.always_keep)), len(ranking))
        return CABCChoice(ranking, size, levels, rules, int((sizes >= size).sum()) - 1, judges)

    def is_blind(self, choice: CABCChoice) -> bool:
        """Whether the importances of all features were exactly zero."""
        first = choice.levels[0]
        competing = first.importance[~np.isin(first.features, self.always_keep)]
        return len(competing) > 1 and not competing.any()

    def check(self, choice: CABCChoice) -> None:
        """Refuse to deliver a panel that rests on nothing."""
        if self.is_blind(choice):
            cure = "check the class column and the importance function"
            if not self.settings.options.ranks_by_contribution or self.estimator is not None:
                cure = "use the recommended protocol's forest, whose measure does not saturate on redundant features"
            raise InputError(
                f"All {len(choice.ranking) - len(self.always_keep):,} importances are exactly zero, "
                f"so no feature can be preferred; {cure}."
            )


def tops(ranking: np.ndarray, sizes: np.ndarray) -> list[np.ndarray]:
    """The best features at each size. Other rows give other levels, so folds are compared at equal sizes."""
    return [ranking[:size] for size in sizes]


def _falls(performance: Performance) -> np.ndarray:
    """Which levels are significantly less accurate than level 0, provided that it beats chance.

    A paired, one-sided t-test, its variance corrected for overlapping training rows (Nadeau & Bengio 2003).
    """
    accuracy = performance.predictions.overall("balanced_accuracy")
    losses = (accuracy[0] - accuracy)[:, ~np.isnan(accuracy[0])]
    n_folds = losses.shape[1]
    if n_folds < 2 or not performance.estimate(0, "auc").low > 0.5:
        return np.zeros(len(accuracy), bool)
    error = np.sqrt(losses.var(axis=1, ddof=1) * (1 / n_folds + 1 / (n_folds - 1)))
    return stdtr(n_folds - 1, -losses.mean(axis=1) / np.maximum(error, 1e-9)) < SIGNIFICANCE
