"""Settings of the selection methods themselves: what a scikit-learn selector takes."""

from dataclasses import dataclass
from itertools import pairwise

from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.declare import Settings, setting
from cabc_backend.settings.protocols import PROTOCOLS, Options
from cabc_backend.settings.sections import CLUSTERS, EFFORT, FEATURES, METHOD, PANEL, SCORE, STOPPING, STUDY

MOST_FEATURES = 2_000_000
SCORE_METRICS = ("accuracy", "sensitivity", "specificity", "precision", "f_measure", "auc")


def _weight(metric: str, default: float = 0.0) -> float:
    text = f"How much a cluster's mean {metric} counts in its score."
    return setting("number", default, f"Weight of {metric}", text, SCORE, minimum=0, maximum=1000)


def _panel_size(computed: str) -> int | None:
    text = f"The number of features to deliver. Unset: {computed}."
    return setting(
        "integer", None, "Panel size", text, PANEL, advanced=False, minimum=1, maximum=MOST_FEATURES, suggested=10
    )


def _repetitions(default: int, text: str) -> int:
    return setting("integer", default, "Repetitions", text, EFFORT, minimum=1, maximum=10_000)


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
        advanced=False,
        choices={
            "recommended": (
                "Recommended",
                "Also weighs what each feature adds to the others, so the panel has fewer "
                "near-copies of one signal and predicts better.",
            ),
            "published": (
                "Published",
                "Ranks by the paper's criterion alone: survival of the elimination in RCE-IFE, "
                "permutation importance in cABC. Choose it to compare with the paper's results.",
            ),
        },
    )
    n_trees: int = setting(
        "integer", 100, "Trees per forest", "The size of each random forest.", EFFORT, minimum=1, maximum=10_000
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
        "The classifier that scores clusters and weighs the features in them.",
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
    scoring_splits: int = setting(
        "integer",
        10,
        "Splits to score a cluster",
        "The number of random splits of the training rows over which a cluster's score is averaged.",
        EFFORT,
        minimum=1,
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
    repetitions: int = _repetitions(100, "How often the elimination is run, each time on another split.")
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
    repetitions: int = setting(
        "integer",
        100,
        "Repetitions",
        "How often the clusters are ranked on a training split and the best 1 to 10 of them tested on the "
        "rest, for the performance table. 0 skips this, which suits a loop.",
        EFFORT,
        minimum=0,
        maximum=10_000,
    )


@dataclass(frozen=True, kw_only=True)
class CABCMethod(MethodSettings):
    """Recursive computed ABC analysis of feature importances."""

    n_features_to_select: int | None = _panel_size("the first level at which a stopping rule holds")
    repetitions: int = _repetitions(20, "How often the cross-validation behind each importance is repeated.")
    always_keep: tuple[str, ...] = setting(
        "columns",
        (),
        "Columns always kept",
        "Features that stay at every level and in the panel, such as age and sex.",
        STUDY,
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
        "Stop when the next level's balanced accuracy is significantly below that of all features.",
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
