"""Recursive cluster elimination with intra-cluster feature elimination (Kuzudisli et al. 2025)."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cabc_backend.outcomes.samples import Samples
from cabc_backend.runtime.parallel import advance, spread
from cabc_backend.runtime.randomness import Purpose, Seed, stream
from cabc_backend.selection.aggregation import robust_rank_scores
from cabc_backend.selection.contribution import DOUBTFUL, Contribution, ForestEffort
from cabc_backend.selection.filters import associate
from cabc_backend.selection.step import Recipe, Stepper, Tested, known_first, repetition_stepper
from cabc_backend.settings.methods import RCEIFEMethod

SHORTLIST = 150  # the longest survivors, which the ranking by contribution puts in a new order
_FEWEST_REORDERED = 5
_ROUND, MOST_REPETITIONS = 6, 30
_STEADY = 0.8  # the share of their features that the panels of two rounds must have in common


class Repetition(NamedTuple):
    """One elimination. Each level's survivors are a top of `order`, and there are `sizes` of them.

    `set_depths` is the number of levels that each given set survived.
    """

    order: np.ndarray
    sizes: np.ndarray
    tested: Tested | None
    set_depths: np.ndarray


class RCEIFEChoice(NamedTuple):
    """The consensus of the repetitions.

    Attributes
    ----------
    levels : of shape (n_levels,)
        The number of clusters kept at each level.
    chosen
        The place in `levels` of the panel's level.
    by_survival
        The paper's ranking.
    survival, rra_score : of shape (n_features,)
    n_reordered
        How many features, after the known ones, stand in their order of contribution.
    """

    ranking: np.ndarray
    n_selected: int
    levels: np.ndarray
    chosen: int
    by_survival: np.ndarray
    survival: np.ndarray
    rra_score: np.ndarray
    repetitions: Sequence[Repetition]
    n_reordered: int = 0


@dataclass(frozen=True)
class RCEIFE(Recipe):
    """The RCE-IFE procedure. With `tests_levels`, each repetition measures its levels on the rows that it held out."""

    settings: RCEIFEMethod
    tests_levels: bool = True

    @property
    def reorders(self) -> bool:
        """Whether survivors are ordered by what each adds. That would tear given sets apart."""
        if self.settings.ranking != "auto":
            return self.settings.ranking == "contribution"
        return self.settings.options.ranking == "contribution" and self.feature_sets is None

    def schedule(self, samples: Samples) -> list[int]:
        """The cluster counts, starting no higher than there are features or given sets."""
        counts = self.settings.cluster_counts
        first = self.n_groups(counts[0], samples)
        later = [count for count in counts if count < first]
        if first <= self.settings.panel_clusters or not later:
            later.insert(0, first)
        return [first, *later]

    def select(self, samples: Samples, rows: np.ndarray, seed: Seed) -> RCEIFEChoice:
        """Without a number of repetitions, rounds of them are added until one hardly changes the panel."""
        fixed = self.settings.repetitions or self.settings.options.repetitions
        by_test = associate(samples, rows).order()
        repetitions, panel = list[Repetition](), set[int]()
        for end in [fixed] if fixed else range(_ROUND, MOST_REPETITIONS + 1, _ROUND):
            advance(0.97 if fixed else 1 - 0.55 ** (end / _ROUND))
            tasks = [(rows, (*seed, Purpose.REPETITION, number)) for number in range(len(repetitions), end)]
            repetitions += spread(self._repeat, samples, tasks)
            choice = self._consensus(samples, by_test, repetitions)
            if self.reorders:
                choice = self._reordered(samples, rows, choice, by_test, seed)
            before, panel = panel, set(choice.ranking[: choice.n_selected].tolist())
            if len(before & panel) >= _STEADY * max(len(before), len(panel)):
                break
        return choice

    def _repeat(self, samples: Samples, rows: np.ndarray, seed: Seed) -> Repetition:
        stepper = repetition_stepper(samples, self, rows, seed)
        order, survivors, set_depths = eliminate(stepper, self.schedule(samples), self.settings.drop_fraction)
        tested = stepper.test(survivors) if self.tests_levels else None
        sizes = np.array([len(level) for level in survivors])
        return Repetition(stepper.features[order[: sizes[0]]], sizes, tested, set_depths)

    def _consensus(self, samples: Samples, by_test: np.ndarray, repetitions: Sequence[Repetition]) -> RCEIFEChoice:
        n_features, n_known = len(samples.values), len(samples.known)
        levels = np.array(self.schedule(samples)[1:])
        chosen = int(np.abs(levels - self.settings.panel_clusters).argmin())
        survival = np.zeros(n_features)
        for order, sizes, *_ in repetitions:
            survival[order] += (np.arange(len(order))[:, None] < sizes).sum(axis=1)
        survival /= len(repetitions) * len(levels)
        rra_score = robust_rank_scores([repetition.order for repetition in repetitions], n_features)
        ranking = known_first(samples, by_test[np.lexsort((rra_score[by_test], -survival[by_test]))])
        median = math.ceil(np.median([repetition.sizes[chosen] for repetition in repetitions]))
        size = min(max(self.settings.n_features_to_select or n_known + median, n_known), n_features)
        return RCEIFEChoice(ranking, size, levels, chosen, ranking, survival, rra_score, repetitions)

    def _reordered(
        self, samples: Samples, rows: np.ndarray, choice: RCEIFEChoice, by_test: np.ndarray, seed: Seed
    ) -> RCEIFEChoice:
        """Order the longest survivors by contribution: weigh them, then the better half again, and so on.

        The elimination sees few rows of a tall table, so the best of the test on all rows are weighed too.
        """
        n_known = len(samples.known)
        size, survivors = choice.n_selected - n_known, choice.ranking[n_known:]
        shortlist = survivors[: min(max(SHORTLIST, 2 * size), max(np.count_nonzero(choice.survival), 1))]
        offered = by_test[:SHORTLIST] if self.feature_sets is None else shortlist
        features = np.setdiff1d(np.union1d(shortlist, offered), samples.known)
        contribution = Contribution(samples, rows, features, ForestEffort(), stream(seed, Purpose.ORDER))
        order, count = survivors[np.isin(survivors, features)], len(features)
        while count == len(features) or count > _FEWEST_REORDERED:
            order[:count] = order[np.argsort(-contribution.weigh(order[:count]), kind="stable")]
            count //= 2
        if self.settings.n_features_to_select is None:
            gains = contribution.weigh(order)
            is_worthwhile = contribution.pass_alone(order) | (gains >= DOUBTFUL * gains.max())
            size = max(1, int(is_worthwhile[:size].sum()))
            needed = contribution.needed(order[:size], features)
            order[size:] = order[size:][np.argsort(~np.isin(order[size:], needed), kind="stable")]
            size += len(needed)
        ranking = np.concatenate([choice.ranking[:n_known], order, survivors[~np.isin(survivors, features)]])
        return choice._replace(ranking=ranking, n_selected=n_known + size, n_reordered=len(order))


class Elimination(NamedTuple):
    """A stepper's features best first, each level's survivors, and how many levels each given set survived."""

    order: np.ndarray
    survivors: list[np.ndarray]
    set_depths: np.ndarray


def eliminate(stepper: Stepper, schedule: Sequence[int], drop_fraction: float) -> Elimination:
    """Run the levels.

    Features that survive equally long are ordered by their last cluster's rank and their importance in it.
    """
    survivors = np.arange(len(stepper.features))
    depth, place, weight = np.zeros((3, len(survivors)))
    sets = stepper.given or []
    set_numbers, set_depths = np.flatnonzero([len(members) for members in sets]), np.zeros(len(sets), np.int64)
    levels, kept = [], [sets[number] for number in set_numbers]
    for level, (n_clusters, n_kept) in enumerate(pairwise(schedule), start=1):
        advance(sum(schedule[:level]) / sum(schedule))
        groups = kept if sets else stepper.cluster(survivors, n_clusters)
        winners = stepper.best_first(groups, n_kept)[:n_kept]
        best = [groups[number] for number in winners]
        importances = stepper.weigh(best)
        kept = [stepper.thin(*pair, drop_fraction) for pair in zip(best, importances, strict=True)]
        for number in reversed(range(len(best))):
            place[best[number]], weight[best[number]] = number, importances[number]
        survivors = np.unique(np.concatenate(kept))
        depth[survivors] = level
        levels.append(survivors)
        if sets:
            set_numbers = set_numbers[winners]
            set_depths[set_numbers] = level
    return Elimination(np.lexsort((-weight, place, -depth)), levels, set_depths)
