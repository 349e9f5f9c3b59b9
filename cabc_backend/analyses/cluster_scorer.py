"""Cluster Scorer and ``cabc score-clusters``."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from cabc_backend.analyses.analysis import Analysis, MethodResult
from cabc_backend.analyses.cluster_tables import describe_step, given_groups, means_and_sds, performance_tables
from cabc_backend.analyses.selection_run import run_selection
from cabc_backend.results.columns import table_of
from cabc_backend.results.result import SelectionResult
from cabc_backend.results.schemas import Schemas
from cabc_backend.selection.cluster_scorer import ClusterScorer, ScorerChoice
from cabc_backend.settings.analyses import ClusterScorerSettings
from cabc_backend.settings.methods import ClusterScorerMethod
from cabc_backend.tables.dataset import Dataset
from cabc_backend.tables.design import Design
from cabc_backend.tables.feature_sets import Groups
from cabc_backend.validation.figures import Validation


def run_cluster_scorer(
    table: pa.Table, settings: ClusterScorerSettings, *, groups: pa.Table | None = None, **options: Any
) -> SelectionResult:
    """Score clusters or given groups, keep the best, and validate that. The arguments are `run_rce_ife`'s."""
    return run_selection(table, settings, partial(ScorerAnalysis, settings=settings, groups=groups), **options)


class ScorerAnalysis(Analysis[ScorerChoice]):
    """The arguments are those of `RCEIFEAnalysis`."""

    name = "score-clusters"
    variance_factor = 2.0  # the panel of a single step can be much better or worse than those of the folds
    settings: ClusterScorerMethod
    procedure: ClusterScorer

    def __init__(
        self,
        dataset: Dataset,
        design: Design,
        settings: ClusterScorerMethod,
        groups: pa.Table | None = None,
        estimator: Any = None,
    ) -> None:
        super().__init__(dataset, design, settings)
        self.given = None if groups is None else given_groups(groups, dataset.names, design.samples.known)
        self.warnings += [] if self.given is None else self.given.warnings
        self.procedure = ClusterScorer(settings, self.given and self.given.members, estimator)

    def in_folds(self) -> ClusterScorer:
        return replace(self.procedure, panel_only=True)

    def describe(self, choice: ScorerChoice, validation: Validation | None) -> MethodResult:
        settings, procedure, given, names = self.settings, self.procedure, self.given, self.dataset.names
        samples = self.prepared.for_selection
        n_scored, n_kept = len(choice.clusters.numbers), settings.n_clusters_to_keep
        warnings = []
        if given is None and settings.n_clusters > procedure.n_groups(settings.n_clusters, samples):
            warnings.append(
                f"There are fewer features than the {settings.n_clusters:,} clusters asked for, "
                f"so there are {n_scored:,}."
            )
        if n_kept > n_scored:
            warnings.append(f"There are {n_scored:,} clusters, fewer than the {n_kept:,} to keep; all are kept.")
        method = (
            f"Groups of features were scored ({settings.protocol} protocol). "
            f"{describe_step(procedure, samples, settings.drop_fraction)} "
            f"The best {min(n_kept, n_scored):,} of {n_scored:,} groups form the panel."
        )
        if procedure.repetitions:
            method += (
                f" In {procedure.repetitions:,} repetitions, groups were ranked without {settings.test_share:.0%} "
                "of the samples, on which the best ones were then tested together."
            )
        tables = _cluster_tables(self.schemas, choice, names, given, n_kept)
        best_cluster = np.full(len(names), None)
        for place in reversed(range(n_scored)):
            best_cluster[choice.clusters.members[place]] = tables["clusters"]["cluster"][place].as_py()
        tested = [evaluation.tested for evaluation in choice.evaluations]
        chosen = min(n_kept, choice.levels[-1])
        return MethodResult(
            features={"cluster": best_cluster},
            tables=performance_tables(self.schemas, samples.outcome.kind, choice.levels, chosen, tested) | tables,
            resampled=[evaluation.panel for evaluation in choice.evaluations],
            method=method,
            ranking="the scores of the groups",
            warnings=warnings,
        )


def _cluster_tables(
    schemas: Schemas, choice: ScorerChoice, names: Sequence[str], given: Groups | None, n_kept: int
) -> dict[str, pa.Table]:
    """The clusters from best to worst, then given groups without a usable member; and their members."""
    clusters, schema = choice.clusters, schemas["clusters"]
    ranks, sizes = np.arange(1, len(clusters.numbers) + 1), [len(members) for members in clusters.members]
    if given is None:
        labels = [f"cluster {rank}" for rank in ranks]
    else:
        labels = [given.names[number] for number in clusters.numbers]
    scored = {
        "cluster": labels,
        "rank": ranks,
        "selected": ranks <= n_kept,
        "score": clusters.scores,
        "n_features": sizes,
        "n_listed": [given and given.n_listed[number] for number in clusters.numbers],
        **means_and_sds(clusters.metrics),
        "mean_rank": choice.mean_rank,
        "rra_score": choice.rra_score,
    }
    parts = [table_of(schema, scored)]
    if given is not None:
        empty = np.setdiff1d(np.arange(len(given.names)), clusters.numbers)
        unscored = dict.fromkeys(schema.names, [None] * len(empty)) | {
            "cluster": [given.names[number] for number in empty],
            "selected": [False] * len(empty),
            "n_features": [0] * len(empty),
            "n_listed": [given.n_listed[number] for number in empty],
        }
        parts.append(table_of(schema, unscored))

    owner, importance = np.repeat(ranks - 1, sizes), np.concatenate(clusters.importances)
    members = {
        "cluster": pa.array(labels).take(owner),
        "feature": pa.array(names).take(np.concatenate(clusters.members)),
        "importance": importance,
        "selected": np.concatenate(clusters.kept),
    }
    return {
        "clusters": pa.concat_tables(parts).combine_chunks(),
        "members": table_of(schemas["members"], members).take(np.lexsort((-importance, owner))),
    }
