"""Settings of the selection methods themselves: what a scikit-learn selector takes."""

from dataclasses import dataclass, field, replace
from itertools import pairwise

from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.declare import Settings, setting
from cabc_backend.settings.protocols import PROTOCOLS, Effort, Options
from cabc_backend.settings.sections import CLUSTERS, EFFORT, FEATURES, METHOD, OUTCOME, PANEL, SCORE, STOPPING, STUDY

MOST_FEATURES = 2_000_000
FOR_CLASSES = {"outcome": ("auto", "classes")}
SCORE_METRICS = ("accuracy", "sensitivity", "specificity", "precision", "f_measure", "auc")


def _weight(metric: str, default: float = 0.0) -> float:
    text = f"How much a cluster's mean {metric} counts in its score."
    return setting("number", default, f"Weight of {metric}", text, SCORE, minimum=0, maximum=1000, when=FOR_CLASSES)


def _panel_size(computed: str) -> int | None:
    text = f"The number of features to deliver. Unset: {computed}."
    return setting(
        "integer", None, "Panel size", text, PANEL, advanced=False, minimum=1, maximum=MOST_FEATURES, suggested=10
    )


def _effort(label: str, text: str, suggested: int, minimum: int = 1, maximum: int = 10_000) -> int | None:
    text += f" Unset: as many as the data need, or {suggested} under the published protocol."
    return setting("integer", None, label, text, EFFORT, minimum=minimum, maximum=maximum, suggested=suggested)


def _drop_fraction(default: float) -> float:
    text = "The share of least important features that is removed from each kept cluster, rounded up. 0: none."
    return setting("number", default, "Share of a cluster's features to drop", text, CLUSTERS, minimum=0, maximum=0.9)


@dataclass(frozen=True, kw_only=True)
class MethodSettings(Settings):
    """What all methods share."""

    protocol: str = setting(
        "choice",
        "recommended",
        "Protocol",
        "Whether to follow the method's paper to the letter.",
        METHOD,
        choices={
            "recommended": (
                "Recommended",
                "Also weighs what each feature adds to the others, so the panel has fewer "
                "near-copies of one signal and predicts better. It accounts for depth and batches, and stops when more "
                "work would not change the answer.",
            ),
            "published": (
                "Published",
                "Ranks by the paper's criterion alone: survival of the elimination in RCE-IFE, "
                "permutation importance in cABC. The values stay as they are, and the paper's full effort is spent. "
                "Choose it to compare with the paper's results.",
            ),
        },
    )
    n_trees: int | None = _effort("Trees per forest", "The size of each random forest that weighs features.", 100)
    outcome: str = setting(
        "choice",
        "auto",
        "Kind of outcome",
        "How the outcome column is read.",
        OUTCOME,
        since="0.2.0",
        choices={
            "auto": ("Automatic", "Survival with an event column; numbers with many values; otherwise classes."),
            "classes": ("Classes", "Each distinct value is a class."),
            "continuous": ("Number", "A measured value."),
            "survival": ("Survival", "A time, with an event column that says how it ended."),
        },
    )
    always_keep: tuple[str, ...] = setting(
        "columns",
        (),
        "Known predictors",
        "Columns that are in every model, such as age or a clinical test. The panel is chosen for what it adds to "
        "them, and the verdict is on that added value.",
        STUDY,
        advanced=False,
        since="0.2.0",
    )
    adjust_for: tuple[str, ...] = setting(
        "columns",
        (),
        "Adjust for",
        "Batches and confounders. What they explain does not count, samples are compared with others that are "
        "alike in them, and the delivered model does not need them.",
        STUDY,
        advanced=False,
        since="0.2.0",
    )
    guess_batches: bool = setting(
        "switch",
        True,
        "Recognise batches and pairs",
        "Also adjust for a column named like a batch, plate, run, platform, centre or cohort, and compare paired "
        "samples within their subject.",
        STUDY,
        since="0.2.0",
        when={"protocol": ("recommended",)},
    )
    normalisation: str = setting(
        "choice",
        "auto",
        "Normalisation",
        "How the features are made comparable between samples. Clinical columns beside them are left alone.",
        FEATURES,
        since="0.2.0",
        choices={
            "auto": ("Automatic", "As counts if they look like raw counts, and otherwise not."),
            "none": ("None", "Use the values as they are."),
            "counts": ("Counts", "Divide by each sample's depth, take logarithms, and adjust for the depth."),
            "clr": ("Log-ratio", "The centred log-ratio, for compositions such as relative abundances."),
            "log": ("Log", "Take logarithms."),
        },
    )
    missing_values: str = setting(
        "choice",
        "auto",
        "Fill gaps with",
        "What takes the place of a missing value. It is learnt from the training samples.",
        FEATURES,
        since="0.2.0",
        choices={
            "auto": ("Automatic", "The lowest value if low features have the most gaps, and otherwise the median."),
            "median": ("Median", "For values that are missing by accident."),
            "lowest": ("Lowest value", "For values that are missing because they are under the detection limit."),
        },
    )
    false_discovery_rate: float | None = setting(
        "number",
        None,
        "Largest false discovery rate",
        "Deliver only those of the panel's features whose q-value is at most this, such as 0.1. That may be none.",
        PANEL,
        since="0.2.0",
        unset="No limit",
        suggested=0.1,
        minimum=0.01,
        maximum=0.5,
    )
    random_state: int = setting(
        "integer",
        0,
        "Seed",
        "The same table and seed give the same result, whatever the number of threads.",
        EFFORT,
        minimum=0,
        maximum=2**31 - 1,
    )
    n_jobs: int | None = setting(
        "integer",
        None,
        "Threads",
        "The number of threads. Unset or -1: one per core. -2: all cores but one.",
        EFFORT,
        unset="All cores",
        suggested=2,
        minimum=-1024,
        maximum=1024,
    )

    @property
    def options(self) -> Options:
        """What the protocol stands for."""
        return PROTOCOLS[self.protocol]


@dataclass(frozen=True, kw_only=True)
class StepSettings(MethodSettings):
    """One step of grouping, scoring and elimination, as RCE-IFE Loop and Cluster Scorer both run it."""

    learner: str = setting(
        "choice",
        "forest",
        "Learner",
        "The model that scores clusters and weighs the features in them.",
        METHOD,
        choices={
            "forest": ("Random forest", "Random forests and their impurity importance."),
            "svm": ("Linear SVM", "Linear support vector machines and their squared weights."),
        },
    )
    filter: str = setting(
        "choice",
        "t-test",
        "First filter",
        "The test that picks the features to start from, on training rows only.",
        METHOD,
        choices={
            "t-test": ("t-test", "Student's t-test, or ANOVA for more than two classes, as in the paper."),
            "levene": ("Levene", "Levene's test of equal variances, as in the authors' KNIME workflow."),
            "none": ("None", "Start from all features."),
        },
    )
    filter_size: int = setting(
        "integer",
        1000,
        "Features after the filter",
        "How many features the filter keeps.",
        METHOD,
        minimum=1,
        maximum=MOST_FEATURES,
        when={"filter": ("t-test", "levene")},
    )
    clustering: str = setting(
        "choice",
        "k-means",
        "Clustering",
        "How features are grouped when no groups are given.",
        CLUSTERS,
        choices={
            "k-means": ("k-means", "k-means on standardised features."),
            "hierarchical": ("Hierarchical", "Average linkage on one minus the correlation."),
        },
    )
    drop_above: int = setting(
        "integer",
        5,
        "Drop features only from clusters larger than",
        "Features are eliminated only from clusters with more features than this.",
        CLUSTERS,
        minimum=1,
        maximum=MOST_FEATURES,
    )
    scoring_splits: int | None = _effort(
        "Splits to score a cluster",
        "The number of random splits of the training rows over which a cluster's score is averaged.",
        10,
        maximum=1000,
    )
    scoring_test_share: float = setting(
        "number",
        0.3,
        "Test share of a scoring split",
        "The share of the training rows on which each scoring split tests.",
        SCORE,
        minimum=0.05,
        maximum=0.5,
    )
    weight_accuracy: float = _weight("accuracy", 1.0)
    weight_sensitivity: float = _weight("sensitivity")
    weight_specificity: float = _weight("specificity")
    weight_precision: float = _weight("precision")
    weight_f_measure: float = _weight("F-measure")
    weight_auc: float = _weight("AUC")
    test_share: float = setting(
        "number",
        0.1,
        "Test share of a repetition",
        "The share of the samples that each repetition holds out for the performance table.",
        METHOD,
        minimum=0.05,
        maximum=0.5,
    )

    @property
    def effort(self) -> Effort:
        """The protocol's, with the numbers that are set."""
        effort = self._protocols_effort
        return effort._replace(
            n_trees=self.n_trees or effort.n_trees,
            scoring_splits=self.scoring_splits or effort.scoring_splits,
            drops_hopeless=effort.drops_hopeless and self.scoring_splits is None,
        )

    @property
    def _protocols_effort(self) -> Effort:
        return self.options.loop_effort

    @property
    def score_weights(self) -> dict[str, float]:
        """The metrics that count in a cluster's score, with weights that sum to one."""
        weights = {metric: getattr(self, f"weight_{metric}") for metric in SCORE_METRICS}
        return {metric: weight / sum(weights.values()) for metric, weight in weights.items() if weight}

    def __post_init__(self) -> None:
        super().__post_init__()
        if not self.score_weights:
            raise InputError("All weights of the cluster score are 0; give at least one metric a weight.")


@dataclass(frozen=True, kw_only=True)
class RCEIFEMethod(StepSettings):
    """Recursive cluster elimination with intra-cluster feature elimination."""

    n_features_to_select: int | None = _panel_size("as many as typically survive to the last few clusters")
    repetitions: int | None = _effort(
        "Repetitions", "How often the elimination is run, each time on another split.", 100
    )
    cluster_counts: tuple[int, ...] = setting(
        "integers",
        (100, 90, 80, 70, 60, 50, 40, 30, 20, 10, 5, 2, 1),
        "Clusters at each step",
        "Falling numbers of clusters. Each step makes as many clusters as one number and keeps the next.",
        CLUSTERS,
        minimum=1,
        maximum=10_000,
    )
    panel_clusters: int = setting(
        "integer",
        2,
        "Clusters left when the panel is sized",
        "Unless you set its size, the panel has as many features as typically survive when this many "
        "clusters are left.",
        CLUSTERS,
        minimum=1,
        maximum=10_000,
    )
    drop_fraction: float = _drop_fraction(0.1)
    ranking: str = setting(
        "choice",
        "auto",
        "Final ranking",
        "The order of the features that survive longest. The panel is its top.",
        METHOD,
        since="0.2.0",
        choices={
            "auto": ("Automatic", "By contribution, or by survival under the published protocol or with given groups."),
            "contribution": ("Contribution", "By what each adds to the others, in forward ridge selection."),
            "survival": ("Survival", "By the number of steps survived, as in the paper."),
        },
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        counts = self.cluster_counts
        if len(counts) < 2 or any(after >= before for before, after in pairwise(counts)):
            raise InputError(
                f"The setting cluster_counts is {list(counts)}; give two or more falling numbers, as in 20, 5, 2."
            )


@dataclass(frozen=True, kw_only=True)
class ClusterScorerMethod(StepSettings):
    """One step of RCE-IFE on its own, and the grouping-scoring-modelling evaluation around it."""

    n_clusters: int = setting(
        "integer",
        100,
        "Clusters to form",
        "The number of clusters to make when no groups are given.",
        PANEL,
        advanced=False,
        minimum=1,
        maximum=10_000,
    )
    n_clusters_to_keep: int = setting(
        "integer",
        2,
        "Clusters to keep",
        "The reduced table holds the features of this many best clusters or groups.",
        PANEL,
        advanced=False,
        minimum=1,
        maximum=10_000,
    )
    drop_fraction: float = _drop_fraction(0.0)
    repetitions: int | None = _effort(
        "Repetitions",
        "How often the clusters are ranked on a training split and the best 1 to 10 of them tested on the "
        "rest, for the performance table. 0 skips this, which suits a loop.",
        100,
        minimum=0,
    )

    @property
    def _protocols_effort(self) -> Effort:
        return self.options.scorer_effort


@dataclass(frozen=True, kw_only=True)
class CABCMethod(MethodSettings):
    """Recursive computed ABC analysis of feature importances."""

    n_features_to_select: int | None = _panel_size("the first level at which a stopping rule holds")
    repetitions: int | None = _effort(
        "Repetitions", "How often the cross-validation of the forests behind each importance is repeated.", 20
    )
    always_keep: tuple[str, ...] = field(
        default=(), metadata={"spec": replace(MethodSettings.specs()["always_keep"], since="0.1.0")}
    )
    text_features: bool = setting(
        "switch", True, "Use text columns", "Let text columns that hold categories be features.", FEATURES
    )
    folds: int = setting(
        "integer",
        5,
        "Folds within the search",
        "The number of cross-validation folds, for importances and for judging the levels.",
        METHOD,
        minimum=2,
        maximum=100,
    )
    shuffles: int = setting(
        "integer",
        50,
        "Shuffles per feature",
        "How often each feature is shuffled in each fold.",
        EFFORT,
        minimum=1,
        maximum=1000,
        when={"protocol": ("published",)},
    )
    stop_on_accuracy: bool = setting(
        "switch",
        True,
        "Stop before accuracy falls",
        "Keep a feature that a model of the next level would clearly lack. Under the published protocol: stop when "
        "the next level's accuracy is significantly below that of all features.",
        STOPPING,
    )
    stop_on_uniformity: bool = setting(
        "switch",
        True,
        "Stop at uniform importances",
        "Stop when a Kolmogorov-Smirnov test finds no evidence against uniformly distributed importances.",
        STOPPING,
    )
    stop_on_size: bool = setting(
        "switch", True, "Stop at a small set", "Stop when no more than a given number of features is left.", STOPPING
    )
    small_enough: int = setting(
        "integer",
        9,
        "Features in a small set",
        "A set of at most this many features is not reduced again.",
        STOPPING,
        minimum=1,
        maximum=MOST_FEATURES,
        when={"stop_on_size": (True,)},
    )

    @property
    def ranks_by_contribution(self) -> bool:
        return self.options.ranking == "contribution"
