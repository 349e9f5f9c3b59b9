"""Recursive cluster elimination with intra-cluster feature elimination (Kuzudisli et al. 2025)."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from cabc_backend.outcomes.samples import Samples
from cabc_backend.runtime.parallel import advance, spread
from cabc_backend.runtime.randomness import Purpose, Seed, stream
from cabc_backend.selection.aggregation import robust_rank_scores
from cabc_backend.selection.contribution import order_by_contribution
from cabc_backend.selection.filters import order_by_test
from cabc_backend.selection.step import Recipe, Stepper, Tested, repetition_stepper
from cabc_backend.settings.methods import RCEIFEMethod

SHORTLIST = 150  # the longest survivors, which the recommended protocol puts in a new order
_REORDERED_REPETITIONS = 20


class Repetition(NamedTuple):
    """One elimination on the rows `train`. Each level's survivors are a top of `order`."""

    train: np.ndarray
    order: np.ndarray
    tested: Tested


class RCEIFEChoice(NamedTuple):
    """The consensus of the repetitions.

    Attributes
    ----------
    levels : of shape (n_levels,)
        The number of clusters kept at each level.
    chosen
        The place in `levels` of the panel's level.
    survival, rra_score : of shape (n_features,)
    """

    ranking: np.ndarray
    n_selected: int
    levels: np.ndarray
    chosen: int
    survival: np.ndarray
    rra_score: np.ndarray
    repetitions: Sequence[Repetition]


@dataclass(frozen=True)
class RCEIFE(Recipe):
    """The RCE-IFE procedure."""

    settings: RCEIFEMethod

    @property
    def reorders(self) -> bool:
        """Whether survivors are ordered by what each adds. That would tear given groups apart."""
        return self.settings.options.ranks_by_contribution and self.groups is None

    def schedule(self, n_features: int) -> list[int]:
        """The cluster counts, starting no higher than there are features or given groups."""
        counts = self.settings.cluster_counts
        first = self.n_groups(counts[0], n_features)
        later = [count for count in counts if count < first]
        if first <= self.settings.panel_clusters or not later:
            later.insert(0, first)
        return [first, *later]

    def select(self, samples: Samples, rows: np.ndarray, seed: Seed) -> RCEIFEChoice:
        advance(0.97)
        tasks = [(rows, (*seed, Purpose.REPETITION, number)) for number in range(self.settings.repetitions)]
        return self._conclude(samples, rows, seed, spread(self._repeat, samples, tasks))

    def _repeat(self, samples: Samples, rows: np.ndarray, seed: Seed) -> Repetition:
        stepper = repetition_stepper(samples, self, rows, seed)
        order, survivors = eliminate(stepper, self.schedule(len(samples.values)), self.settings.drop_fraction)
        return Repetition(stepper.train, stepper.features[order[: len(survivors[0])]], stepper.test(survivors))

    def _conclude(self, samples: Samples, rows: np.ndarray, seed: Seed, outcomes: Sequence[Repetition]) -> RCEIFEChoice:
        n_features = len(samples.values)
        levels = np.array(self.schedule(n_features)[1:])
        chosen = int(np.abs(levels - self.settings.panel_clusters).argmin())
        survival = np.zeros(n_features)
        for _, order, tested in outcomes:
            survival[order] += (np.arange(len(order))[:, None] < tested.n_features).sum(axis=1)
        survival /= len(outcomes) * len(levels)
        rra_score = robust_rank_scores([outcome.order for outcome in outcomes], n_features)
        by_test = order_by_test(samples, rows)
        ranking = by_test[np.lexsort((rra_score[by_test], -survival[by_test]))]

        median = np.median([outcome.tested.n_features[chosen] for outcome in outcomes])
        size = min(self.settings.n_features_to_select or int(np.ceil(median)), n_features)
        if self.reorders:
            best = self._reorder(samples, rows, ranking[: np.count_nonzero(survival)], size, seed)
            ranking[: len(best)] = best
        return RCEIFEChoice(ranking, size, levels, chosen, survival, rra_score, outcomes)

    def _reorder(self, samples: Samples, rows: np.ndarray, survivors: np.ndarray, size: int, seed: Seed) -> np.ndarray:
        shortlist, rng = survivors[: max(SHORTLIST, 2 * size)], stream(seed, Purpose.ORDER)
        return order_by_contribution(samples, rows, shortlist, self.settings.n_trees, rng)

    def single_panels(self, samples: Samples, choice: RCEIFEChoice) -> list[np.ndarray]:
        """The panels that single repetitions would deliver, for the selection frequency."""
        if not self.reorders:
            return [order[: tested.n_features[choice.chosen]] for _, order, tested in choice.repetitions]
        size, seed = choice.n_selected, self.settings.random_state
        tasks = [
            (train, order, size, (seed, Purpose.REPETITION, number))
            for number, (train, order, _) in enumerate(choice.repetitions[:_REORDERED_REPETITIONS])
        ]
        return [order[:size] for order in spread(self._reorder, samples, tasks)]


def eliminate(stepper: Stepper, schedule: Sequence[int], drop_fraction: float) -> tuple[np.ndarray, list[np.ndarray]]:
    """Run the levels; return the stepper's features best first, and each level's survivors.

    Features that survive equally long are ordered by their last cluster's rank and their importance in it.
    """
    survivors = np.arange(len(stepper.features))
    depth, place, weight = np.zeros((3, len(survivors)))
    levels, given = [], stepper.given
    for level, (n_clusters, n_kept) in enumerate(pairwise(schedule), start=1):
        advance(sum(schedule[:level]) / sum(schedule))
        groups = stepper.cluster(survivors, n_clusters) if given is None else [group for group in given if len(group)]
        best = [groups[number] for number in stepper.rank(groups)[0][:n_kept]]
        importances = stepper.weigh(best)
        kept = [stepper.thin(*pair, drop_fraction) for pair in zip(best, importances, strict=True)]
        for number in reversed(range(len(best))):
            place[best[number]], weight[best[number]] = number, importances[number]
        survivors = np.unique(np.concatenate(kept))
        depth[survivors] = level
        levels.append(survivors)
        given = None if given is None else kept
    return np.lexsort((-weight, place, -depth)), levels
