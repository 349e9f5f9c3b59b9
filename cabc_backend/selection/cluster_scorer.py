"""Cluster Scorer's procedure: one step on all rows, and the grouping-scoring-modelling (G-S-M) evaluation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cabc_backend.outcomes.arithmetic import defined_mean
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import NO_ROWS
from cabc_backend.runtime.parallel import advance, spread
from cabc_backend.runtime.randomness import Purpose, Seed
from cabc_backend.selection.aggregation import robust_rank_scores
from cabc_backend.selection.filters import associate
from cabc_backend.selection.step import Recipe, Stepper, Tested, known_first, repetition_stepper
from cabc_backend.settings.methods import ClusterScorerMethod

TOP_GROUPS = 10  # the evaluation models the best 1, 2, ... this many groups together


class ScoredClusters(NamedTuple):
    """Clusters from best to worst. Given groups with no feature are left out.

    Attributes
    ----------
    numbers
        Each one's place among the given groups.
    members, importances, kept
        Per cluster: its features, their shares of its importance, and whether each is in the panel.
    metrics
        Each of the outcome's metrics, of shape (n_clusters, n_scoring_splits).
    """

    numbers: np.ndarray
    scores: np.ndarray
    members: list[np.ndarray]
    importances: list[np.ndarray]
    kept: list[np.ndarray]
    metrics: dict[str, np.ndarray]


class Evaluation(NamedTuple):
    """One G-S-M repetition: the groups' numbers best first, its panel, and its models' performance."""

    numbers: np.ndarray
    panel: np.ndarray
    tested: Tested


class ScorerChoice(NamedTuple):
    """The scored clusters and their evaluation. `mean_rank` and `rra_score` are per scored cluster."""

    ranking: np.ndarray
    n_selected: int
    clusters: ScoredClusters
    levels: np.ndarray
    evaluations: Sequence[Evaluation]
    mean_rank: np.ndarray
    rra_score: np.ndarray


@dataclass(frozen=True)
class ClusterScorer(Recipe):
    """The Cluster Scorer procedure. With `panel_only`, there is no evaluation, and only the best groups are listed."""

    settings: ClusterScorerMethod
    panel_only: bool = False

    @property
    def repetitions(self) -> int:
        given = self.settings.repetitions
        return 0 if self.panel_only else self.settings.options.evaluations if given is None else given

    def levels(self, samples: Samples) -> np.ndarray:
        """The numbers of best groups that the evaluation models; the number kept is among them."""
        most = self.n_groups(self.settings.n_clusters, samples)
        return np.unique(np.minimum([*range(1, TOP_GROUPS + 1), self.settings.n_clusters_to_keep], most))

    def select(self, samples: Samples, rows: np.ndarray, seed: Seed) -> ScorerChoice:
        advance(1 / (1 + self.repetitions))
        clusters = self._score(samples, rows, seed)
        advance(1.0)
        tasks = [(rows, (*seed, Purpose.REPETITION, number)) for number in range(self.repetitions)]
        return self._conclude(samples, rows, clusters, spread(self._evaluate, samples, tasks))

    def _groups(self, stepper: Stepper) -> tuple[np.ndarray, list[np.ndarray]]:
        """The groups that have features, and their numbers."""
        groups = stepper.given or stepper.cluster(np.arange(len(stepper.features)), self.settings.n_clusters)
        return np.flatnonzero([len(group) for group in groups]), [group for group in groups if len(group)]

    def _score(self, samples: Samples, rows: np.ndarray, seed: Seed) -> ScoredClusters:
        stepper, n_kept = Stepper(samples, self, rows, NO_ROWS, seed), self.settings.n_clusters_to_keep
        numbers, groups = self._groups(stepper)
        if self.panel_only:
            best = stepper.best_first(groups, n_kept)[: max(TOP_GROUPS, n_kept)]
            numbers, groups = numbers[best], [groups[number] for number in best]
        predictions = stepper.score(groups)
        order, scores = stepper.rank(groups)
        numbers, scores, groups = numbers[order], scores[order], [groups[number] for number in order]
        importances = stepper.weigh(groups)
        kept = [
            np.isin(group, stepper.thin(group, importance, self.settings.drop_fraction)) & (rank < n_kept)
            for rank, (group, importance) in enumerate(zip(groups, importances, strict=True))
        ]
        wanted = () if self.panel_only else samples.outcome.kind.metrics
        metrics = {name: predictions.overall(name)[order] for name in wanted}
        shares = [importance / (np.abs(importance).sum() or 1) for importance in importances]
        members = [stepper.features[group] for group in groups]
        return ScoredClusters(numbers, scores, members, shares, kept, metrics)

    def _evaluate(self, samples: Samples, rows: np.ndarray, seed: Seed) -> Evaluation:
        stepper = repetition_stepper(samples, self, rows, seed)
        numbers, groups = self._groups(stepper)
        levels = self.levels(samples)
        order = stepper.best_first(groups, levels[-1])
        best = [groups[number] for number in order[: levels[-1]]]
        weighed = zip(best, stepper.weigh(best), strict=True)
        best = [stepper.thin(group, importance, self.settings.drop_fraction) for group, importance in weighed]
        panel = np.unique(np.concatenate(best[: self.settings.n_clusters_to_keep]))
        tested = stepper.test([np.unique(np.concatenate(best[:level])) for level in levels])
        return Evaluation(numbers[order], stepper.features[panel], tested)

    def _conclude(
        self, samples: Samples, rows: np.ndarray, clusters: ScoredClusters, evaluations: Sequence[Evaluation]
    ) -> ScorerChoice:
        members, kept = np.concatenate(clusters.members), np.concatenate(clusters.kept)
        ranks = np.repeat(np.arange(len(clusters.members)), [len(group) for group in clusters.members])
        listed = members[np.lexsort((-np.concatenate(clusters.importances), ranks, ~kept))]
        listed = np.concatenate([listed, associate(samples, rows).order()])
        ranking = known_first(samples, listed[np.sort(np.unique(listed, return_index=True)[1])])

        mean_rank = rra_score = np.full(len(clusters.numbers), np.nan)
        if self.feature_sets is not None and evaluations:
            places = np.full((len(evaluations), len(self.feature_sets)), np.nan)
            for row, evaluation in zip(places, evaluations, strict=True):
                row[evaluation.numbers] = np.arange(1, len(evaluation.numbers) + 1)
            mean_rank = defined_mean(places, axis=0)[clusters.numbers]
            rankings = [evaluation.numbers for evaluation in evaluations]
            rra_score = robust_rank_scores(rankings, len(self.feature_sets))[clusters.numbers]
        n_selected, levels = len(np.union1d(members[kept], samples.known)), self.levels(samples)
        return ScorerChoice(ranking, n_selected, clusters, levels, evaluations, mean_rank, rra_score)
