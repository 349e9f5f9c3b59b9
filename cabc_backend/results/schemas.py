"""The columns of the selection analyses' result tables, for KNIME's configure step and for the run itself.

Each field carries its description, which the node descriptions show.
"""

import pyarrow as pa

from cabc_backend.outcomes.metric_names import METRICS
from cabc_backend.tables.fields import COUNT, FLAG, NUMBER, TEXT, column


def _means_and_sds(over: str) -> list[pa.Field]:
    return [
        entry
        for name, label in METRICS.items()
        for entry in (
            column(name, NUMBER, f"Mean {label} over {over}."),
            column(f"{name}_sd", NUMBER, "Its standard deviation."),
        )
    ]


def _with_interval(name: str, remark: str = "") -> list[pa.Field]:
    return [
        column(name, NUMBER, f"Held-out {METRICS[name]}."),
        column(f"{name}_low", NUMBER, f"Lower limit of its 95% interval.{remark}"),
        column(f"{name}_high", NUMBER, "Upper limit of its 95% interval."),
    ]


def _features(*particular: pa.Field) -> pa.Schema:
    return pa.schema(
        [
            column("feature", TEXT, "An input column."),
            column("selected", FLAG, "Whether it is in the panel."),
            column("rank", COUNT, "Its place among the candidates, 1 being the best; missing for other columns."),
            column("status", TEXT, "'selected', 'not selected', or why the column was no candidate."),
            column("selection_frequency", NUMBER, "The share of selections on resampled rows that picked it."),
            *particular,
            column("higher_in", TEXT, "For a selected feature, the class with the highest mean."),
            column("effect_size", NUMBER, "For a selected feature, Hedges' g of that class against the rest."),
            column("substitutes", TEXT, "For a selected feature, the most correlated ones outside the panel."),
            column("description", TEXT, "Its gene symbol or description, if the data came with one."),
        ]
    )


_PAPERS_INTERVAL = " For the published hold-out, percentiles over draws of its rows, which are far narrower."
_CHOSEN = column("chosen", FLAG, "Whether this is the panel's level. A fixed panel size need not match it.")
_N_CLUSTERS = column("n_clusters", COUNT, "The number of clusters kept.")

_CLUSTER_PERFORMANCE = pa.schema(
    [
        _N_CLUSTERS,
        column("n_features", NUMBER, "Mean number of features over the repetitions."),
        column("n_features_sd", NUMBER, "Its standard deviation."),
        *_means_and_sds("the repetitions' test rows"),
        column("n_undefined", COUNT, "Repetitions whose test rows lacked a class, and so gave no AUC."),
        _CHOSEN,
    ]
)

_REPETITIONS = pa.schema(
    [
        column("repetition", COUNT, "The repetition, from 1."),
        _N_CLUSTERS,
        column("n_features", COUNT, "The number of features."),
        *[column(name, NUMBER, f"The {label} on its test rows.") for name, label in METRICS.items()],
        *[
            column(
                f"{truth}_{sign}s",
                COUNT,
                f"{truth.title()} {sign}s; with more than two classes, summed over them.",
            )
            for sign in ("positive", "negative")
            for truth in ("true", "false")
        ],
    ]
)

_SHARED = {
    "validation": pa.schema(
        [
            column("model", TEXT, "'panel' for the whole selection procedure, or 'all features'."),
            column("class", TEXT, "Missing for the overall figures; otherwise this class against the rest."),
            column("n_subjects", COUNT, "The number of subjects tested."),
            *_with_interval("auc"),
            *_with_interval("balanced_accuracy"),
            *_with_interval("accuracy"),
            *[
                column(name, NUMBER, f"Held-out {METRICS[name]}.")
                for name in ("sensitivity", "specificity", "precision", "f_measure", "kappa")
            ],
            column("n_undefined", COUNT, "Folds whose test rows lacked a class, and so gave no AUC."),
        ]
    ),
    "roc": pa.schema(
        [
            column("model", TEXT, "'panel' or 'all features'."),
            column("class", TEXT, "The class that is told from the rest."),
            column("false_positive_rate", NUMBER, "One minus the specificity."),
            column("true_positive_rate", NUMBER, "The held-out sensitivity there, averaged over the folds."),
        ]
    ),
    "substitutes": pa.schema(
        [
            column("feature", TEXT, "A selected feature."),
            column("substitute", TEXT, "A feature outside the panel that could stand in for it."),
            column("correlation", NUMBER, "Their Pearson correlation."),
        ]
    ),
}

RCE_IFE = {
    "features": _features(
        column("survival", NUMBER, "The share of all levels of all repetitions that it survived."),
        column("rra_score", NUMBER, "Robust rank aggregation over the repetitions: an order, not a p-value."),
    ),
    "performance": _CLUSTER_PERFORMANCE,
    "repetitions": _REPETITIONS,
    **_SHARED,
}

CABC = {
    "features": _features(
        column("depth", COUNT, "The deepest level that it reached; level 0 holds all candidates."),
        column("importance", NUMBER, "Its importance at that level."),
    ),
    "performance": pa.schema(
        [
            column("level", COUNT, "The level; 0 holds all candidates."),
            column("n_features", COUNT, "The number of features."),
            column("ks_p", NUMBER, "Kolmogorov-Smirnov p of their importances against a uniform distribution."),
            *_with_interval("balanced_accuracy", _PAPERS_INTERVAL),
            *_with_interval("auc", _PAPERS_INTERVAL),
            column("unselected_balanced_accuracy", NUMBER, "Control: the features outside this level."),
            column("unselected_auc", NUMBER, "Its AUC."),
            column("permuted_balanced_accuracy", NUMBER, "Control: this level, trained on shuffled labels."),
            column("permuted_auc", NUMBER, "Its AUC."),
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
    **_SHARED,
}

CLUSTER_SCORER = {
    "features": _features(column("cluster", TEXT, "The best cluster that holds it.")),
    "performance": _CLUSTER_PERFORMANCE,
    "clusters": pa.schema(
        [
            column("cluster", TEXT, "The cluster, or the given group."),
            column("rank", COUNT, "Its place, 1 being the best; missing for a group with no usable member."),
            column("selected", FLAG, "Whether it was kept."),
            column("score", NUMBER, "The weighted mean of its metrics. Optimistic: clusters are chosen on it."),
            column("n_features", COUNT, "The number of its features that were scored."),
            column("n_listed", COUNT, "For a given group, the number of distinct members listed."),
            *_means_and_sds("the scoring splits"),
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
    "repetitions": _REPETITIONS,
    **_SHARED,
}
