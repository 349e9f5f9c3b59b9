"""The entries of a selection's summary: the top level of run.json, and KNIME's flow variables."""

import pyarrow as pa

from cabc_backend.outcomes.kinds import KINDS, with_interval
from cabc_backend.runtime.fields import COUNT, FLAG, NUMBER, TEXT, column

TEXTS, COUNTS = pa.list_(TEXT), pa.list_(COUNT)


def _held_out(name: str, label: str) -> list[pa.Field]:
    return [
        *with_interval(name, f"The held-out {label} of the whole selection procedure."),
        column(f"baseline_{name}", NUMBER, f"The held-out {label} with all features."),
    ]


_LABELS = {"time_auc": "time-dependent AUC", "brier": "Brier score", "auc": "AUC"}

# A summary has those for its own kind of outcome only.
OF_KINDS = {
    "classes": [
        column("classes", TEXTS, "The classes."),
        column("class_counts", COUNTS, "The number of rows of each."),
        column("positive_class", TEXT, "With two classes, the positive one."),
        column("cutoff", NUMBER, "With two classes, the probability above which the model says positive."),
    ],
    "continuous": [],
    "survival": [
        column("n_events", COUNT, "With survival, the number of events."),
        column("horizon", NUMBER, "The time that predicted survival refers to."),
    ],
}
for _kind in KINDS.values():
    OF_KINDS[_kind.name] += [
        field for name in _kind.headline for field in _held_out(name, _LABELS.get(name) or _kind.metrics[name])
    ]

SHARED = [
    column("panel", TEXTS, "The selected features, best first."),
    column("n_selected", COUNT, "Their number."),
    column("outcome", TEXT, "'classes', 'continuous' or 'survival'."),
    column("metric", TEXT, "What the score is: 'auc', 'r2' or 'c_index'."),
    *_held_out("score", "score"),
    column("null_score", NUMBER, "With a null model, its score: that of the known predictors, or chance."),
    *with_interval("added_value", "With a null model, the score minus the null model's."),
    column("better_than_chance", FLAG, "Whether the validation showed that the selection beats the null model."),
    column("permutation_p", NUMBER, "The p of the permutation test."),
    column("stability", NUMBER, "Nogueira's index: 1 if resampled rows always give the same panel."),
    column("expected_false", NUMBER, "How many of the panel's features are expected to be luck."),
    column("enough_features", COUNT, "The smallest top of the ranking that does about as well as the best."),
    column("verdict", TEXT, "The result in a paragraph."),
    column("validation_scheme", TEXT, "How the held-out figures were obtained."),
    column("method", TEXT, "The procedure with its actual settings, for a methods section."),
    column("ranking", TEXT, "What put the features in their order."),
    column("normalisation", TEXT, "How the values were normalised, if they were."),
    column("adjusted_for", TEXTS, "What was adjusted for."),
    column("model", TEXT, "The kind of the delivered model."),
    column("n_samples", COUNT, "The number of rows used."),
    column("n_subjects", COUNT, "The number of subjects among them."),
    column("n_candidates", COUNT, "The number of features to choose from."),
]

SUMMARY = [*SHARED, *(field for fields in OF_KINDS.values() for field in fields)]
