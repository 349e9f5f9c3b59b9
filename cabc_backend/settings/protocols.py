"""What each value of the setting `protocol` stands for. The methods read these options, never the name."""

from typing import NamedTuple

PAPERS_TREES = 100


class Effort(NamedTuple):
    """The work in one step of grouping and scoring.

    Attributes
    ----------
    most_rows
        Of a table with more training rows, each repetition takes a random sample of this many.
    drops_hopeless
        Where few of many groups are wanted, those that do badly on two splits get no more.
    prunes_by_classes
        With more than two classes, a node is split only if it has two rows per class. The splits below cost the most.
    """

    n_trees: int
    scoring_splits: int
    most_rows: int | None = None
    drops_hopeless: bool = False
    prunes_by_classes: bool = False


class Options(NamedTuple):
    """The places where the recommended procedure departs from the papers, and what unset settings mean.

    Attributes
    ----------
    ranking, model, cabc_validation
        The value of the settings `ranking`, `model` and cABC's `validation`, where they are automatic.
    guesses_preprocessing
        Counts, values under the detection limit, batches and pairs are recognised and accounted for.
    filters_feature_sets
        The filter also applies to given sets of features, which tears them apart.
    trims_small_tables
        cABC removes negligible features from a table that it would otherwise deliver whole.
    percentile_intervals
        On a single hold-out, cABC's level table has the paper's percentiles over draws of the test rows.
    loop_effort, scorer_effort
        Of RCE-IFE, whose repetitions average out their noise, and of Cluster Scorer, whose one step must be right.
    repetitions, validation_repetitions
        Of RCE-IFE on all rows (None: until the panel is steady), and in a fold of the validation.
    evaluations, cabc_repetitions
        The repetitions of Cluster Scorer, and of the cross-validation behind a permutation importance.
    outer_repeats
        None: until the headline figure is steady.
    """

    ranking: str
    model: str
    cabc_validation: str
    guesses_preprocessing: bool
    filters_feature_sets: bool
    trims_small_tables: bool
    percentile_intervals: bool
    loop_effort: Effort
    scorer_effort: Effort
    repetitions: int | None
    validation_repetitions: int
    evaluations: int
    cabc_repetitions: int
    outer_repeats: int | None


PROTOCOLS = {
    "recommended": Options(
        ranking="contribution",
        model="auto",
        cabc_validation="nested",
        guesses_preprocessing=True,
        filters_feature_sets=False,
        trims_small_tables=True,
        percentile_intervals=False,
        loop_effort=Effort(n_trees=10, scoring_splits=3, most_rows=300, drops_hopeless=True, prunes_by_classes=True),
        scorer_effort=Effort(n_trees=40, scoring_splits=10, most_rows=500, drops_hopeless=True, prunes_by_classes=True),
        repetitions=None,
        validation_repetitions=2,
        evaluations=20,
        cabc_repetitions=2,
        outer_repeats=None,
    ),
    "published": Options(
        ranking="survival",
        model="forest",
        cabc_validation="holdout",
        guesses_preprocessing=False,
        filters_feature_sets=True,
        trims_small_tables=False,
        percentile_intervals=True,
        loop_effort=Effort(PAPERS_TREES, scoring_splits=10),
        scorer_effort=Effort(PAPERS_TREES, scoring_splits=10),
        repetitions=100,
        validation_repetitions=20,
        evaluations=100,
        cabc_repetitions=20,
        outer_repeats=1,
    ),
}
