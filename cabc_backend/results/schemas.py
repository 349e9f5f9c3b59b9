"""The columns of the selection analyses' result tables, for KNIME's configure step and for the run itself.

Each field carries its description, which the node descriptions show.
"""

from collections.abc import Callable

import pyarrow as pa

from cabc_backend.outcomes.kinds import Kind, with_interval
from cabc_backend.runtime.fields import COUNT, FLAG, NUMBER, TEXT, column

Schemas = dict[str, pa.Schema]

PANEL, ALL_FEATURES, KNOWN = "panel", "all features", "known predictors"  # the values of the column "model"

_CHOSEN = column("chosen", FLAG, "Whether this is the panel's level. A fixed panel size need not match it.")
_N_CLUSTERS = column("n_clusters", COUNT, "The number of clusters kept.")


def schemas_of(analysis: str, kind: Kind) -> Schemas:
    """The tables of the command `analysis`, but for the reduced one, whose columns depend on the data.

    The predictions also begin with the samples' ids and, with more than two classes, end with each one's probability.
    """
    return _OWN[analysis](kind) | _shared(kind)


def level_metrics(kind: Kind) -> list[str]:
    """The metrics of cABC's level table."""
    return list(dict.fromkeys([kind.accuracy, kind.metric]))


def _means_and_sds(kind: Kind, over: str) -> list[pa.Field]:
    return [
        entry
        for name, label in kind.metrics.items()
        for entry in (
            column(name, NUMBER, f"Mean {label} over {over}."),
            column(f"{name}_sd", NUMBER, "Its standard deviation."),
        )
    ]


def _features(kind: Kind, *particular: pa.Field) -> pa.Schema:
    return pa.schema(
        [
            column("feature", TEXT, "An input column."),
            column("selected", FLAG, "Whether it is in the panel."),
            column("rank", COUNT, "Its place among the candidates, 1 being the best; missing for other columns."),
            column("status", TEXT, "'selected', 'not selected', or why the column was no candidate."),
            column("selection_frequency", NUMBER, "The share of selections on resampled rows that picked it."),
            *particular,
            column("q_value", NUMBER, "The expected share of false features among those with evidence as good."),
            *kind.effects,
            column("p_value", NUMBER, "Of its own test against the outcome, given what is known and adjusted for."),
            column("p_adjusted", NUMBER, "That p adjusted over all candidates, after Benjamini and Hochberg."),
            column("missing_share", NUMBER, "For a selected feature, the share of its values that are missing."),
            column("substitutes", TEXT, "For a selected feature, the most correlated ones outside the panel."),
            column("description", TEXT, "Its gene symbol or description, if the data came with one."),
        ]
    )


def _shared(kind: Kind) -> Schemas:
    models = f"'{PANEL}' for the whole selection procedure, '{ALL_FEATURES}', or '{KNOWN}' for those alone."
    score = with_interval("score", f"The held-out {kind.label}.")
    return {
        "validation": pa.schema([column("model", TEXT, models), *kind.validation]),
        **kind.curves,
        "sizes": pa.schema([column("n_features", COUNT, "How many of the ranking's best features are used."), *score]),
        "subgroups": pa.schema(
            [
                column("column", TEXT, "A site, a batch, or an annotation that follows the outcome."),
                column("level", TEXT, "One of its values."),
                column("n_samples", COUNT, "The number of samples that have it."),
                *score,
            ]
        ),
        "predictions": pa.schema(kind.predictions),
        "substitutes": pa.schema(
            [
                column("feature", TEXT, "A selected feature."),
                column("substitute", TEXT, "A feature outside the panel that could stand in for it."),
                column("correlation", NUMBER, "Their Pearson correlation."),
            ]
        ),
    }


def _of_repetitions(kind: Kind) -> Schemas:
    return {
        "performance": pa.schema(
            [
                _N_CLUSTERS,
                column("n_features", NUMBER, "Mean number of features over the repetitions."),
                column("n_features_sd", NUMBER, "Its standard deviation."),
                *_means_and_sds(kind, "the repetitions' test rows"),
                column("n_undefined", COUNT, f"Repetitions whose test rows gave no {kind.label}."),
                _CHOSEN,
            ]
        ),
        "repetitions": pa.schema(
            [
                column("repetition", COUNT, "The repetition, from 1."),
                _N_CLUSTERS,
                column("n_features", COUNT, "The number of features."),
                *[column(name, NUMBER, f"The {label} on its test rows.") for name, label in kind.metrics.items()],
                *[column(name, COUNT, description) for name, description in kind.counts.items()],
            ]
        ),
    }


def _rce_ife(kind: Kind) -> Schemas:
    features = _features(
        kind,
        column("survival", NUMBER, "The share of all levels of all repetitions that it survived."),
        column("survival_rank", COUNT, "Its place in the paper's ranking, by survival."),
        column("contribution_rank", COUNT, "Its place by what it adds to the others, if it survived long."),
        column("rra_score", NUMBER, "Robust rank aggregation over the repetitions: an order, not a p-value."),
    )
    sets = [
        column("cluster", TEXT, "A given group that has features in the data."),
        column("rank", COUNT, "Its place, 1 being the best."),
        column("selected", FLAG, "Whether it is among as many best groups as the panel's level keeps."),
        column("score", NUMBER, "The share of all levels of all repetitions that it survived."),
        column("n_features", COUNT, "The number of its features."),
        column("n_listed", COUNT, "The number of distinct members listed."),
    ]
    members = [
        column("cluster", TEXT, "A given group."),
        column("feature", TEXT, "One of its features, the best first."),
        column("selected", FLAG, "Whether the feature is in the panel."),
    ]
    return {"features": features, "clusters": pa.schema(sets), "members": pa.schema(members), **_of_repetitions(kind)}


def _cabc(kind: Kind) -> Schemas:
    figures, controls = [], []
    for name in level_metrics(kind):
        paper = "For the published hold-out, the median over draws of its rows, whose percentiles are far narrower."
        figures += with_interval(name, f"Held-out {kind.metrics[name]}. {paper}")
        controls += [
            column(
                f"unselected_{name}", NUMBER, f"Control: the {kind.metrics[name]} of the features outside this level."
            ),
            column(f"permuted_{name}", NUMBER, "Control: that of this level, trained on a shuffled outcome."),
        ]
    return {
        "features": _features(
            kind,
            column("depth", COUNT, "The deepest level that it reached; level 0 holds all candidates."),
            column("importance", NUMBER, "Its importance at that level."),
        ),
        "performance": pa.schema(
            [
                column("level", COUNT, "The level; 0 holds all candidates."),
                column("n_features", COUNT, "The number of features."),
                column("ks_p", NUMBER, "Kolmogorov-Smirnov p of their importances against a uniform distribution."),
                *figures,
                *sorted(controls, key=lambda field: field.name.startswith("permuted")),
                column("stop_rules", TEXT, "The stopping rules that hold at this level."),
                _CHOSEN,
            ]
        ),
        "importances": pa.schema(
            [
                column("level", COUNT, "The level."),
                column("feature", TEXT, "A feature of that level."),
                column("importance", NUMBER, "Its importance there."),
                column("abc_class", TEXT, "A, B or C; missing for a feature that is always kept."),
            ]
        ),
    }


def _cluster_scorer(kind: Kind) -> Schemas:
    return {
        "features": _features(kind, column("cluster", TEXT, "The best cluster that holds it.")),
        "clusters": pa.schema(
            [
                column("cluster", TEXT, "The cluster, or the given group."),
                column("rank", COUNT, "Its place, 1 being the best; missing for a group with no usable member."),
                column("selected", FLAG, "Whether it was kept."),
                column("score", NUMBER, "What clusters are ranked by. Optimistic, since they are chosen on it."),
                column("n_features", COUNT, "The number of its features that were scored."),
                column("n_listed", COUNT, "For a given group, the number of distinct members listed."),
                *_means_and_sds(kind, "the scoring splits"),
                column("mean_rank", NUMBER, "For a given group, its mean place over the repetitions."),
                column("rra_score", NUMBER, "Robust rank aggregation of those places: an order, not a p-value."),
            ]
        ),
        "members": pa.schema(
            [
                column("cluster", TEXT, "The cluster, or the given group."),
                column("feature", TEXT, "One of its features."),
                column("importance", NUMBER, "The feature's share of the importance inside the cluster."),
                column("selected", FLAG, "Whether the cluster was kept and the feature stayed in it."),
            ]
        ),
        **_of_repetitions(kind),
    }


_OWN: dict[str, Callable[[Kind], Schemas]] = {"rce-ife": _rce_ife, "select": _cabc, "score-clusters": _cluster_scorer}
