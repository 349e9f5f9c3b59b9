"""The words and result columns of each kind of outcome. KNIME reads this without the numerical libraries."""

from typing import NamedTuple

import pyarrow as pa

from cabc_backend.runtime.fields import COUNT, FLAG, NUMBER, TEXT, column


class Effect(NamedTuple):
    """What the column "effect_size" is called and means, its value for no effect, and the words for either side.

    The words can name other columns of the feature table, in braces.
    """

    label: str
    meaning: str
    none: float
    below: str
    above: str


class Kind(NamedTuple):
    """A kind of outcome, as results name it.

    Attributes
    ----------
    name
        The value of the setting `outcome`.
    metric, label, chance
        The headline figure's name in tables and in sentences, and its value for a model that knows nothing.
    headline
        The figures of a run's summary, the first being `metric`.
    accuracy
        The metric that cABC tunes forests and judges levels by.
    metrics, counts
        What the methods measure on their way, each with its words.
    validation, effects, predictions
        The kind's columns of the validation, feature and predictions tables.
    curves
        Its further tables.
    test, regression
        The words for its test of one feature, and for its linear model.
    adjustment
        The words for how its held-out figure allows for numeric covariates.
    effect
        How to read a feature's effect size.
    forward
        The words for the forward selection that ranks the features.
    """

    name: str
    metric: str
    label: str
    chance: float
    headline: tuple[str, ...]
    accuracy: str
    metrics: dict[str, str]
    counts: dict[str, str]
    validation: list[pa.Field]
    effects: list[pa.Field]
    predictions: list[pa.Field]
    curves: dict[str, pa.Schema]
    test: str
    regression: str
    adjustment: str
    effect: Effect
    forward: str = "forward ridge selection"


def with_interval(name: str, description: str) -> list[pa.Field]:
    """A figure's column, and those of its limits."""
    return [
        column(name, NUMBER, description),
        column(f"{name}_low", NUMBER, "Lower limit of its 95% interval."),
        column(f"{name}_high", NUMBER, "Upper limit of its 95% interval."),
    ]


_MODEL = column("model", TEXT, "As in the validation table.")
_CLASS = column("class", TEXT, "The class that is told from the rest.")
_AT_CLASS_SHARES = " It holds at the classes' shares in this table."

CLASSES = Kind(
    name="classes",
    metric="auc",
    label="AUC",
    chance=0.5,
    headline=("auc", "balanced_accuracy"),
    accuracy="balanced_accuracy",
    metrics={
        "accuracy": "accuracy",
        "balanced_accuracy": "balanced accuracy",
        "sensitivity": "sensitivity",
        "specificity": "specificity",
        "precision": "precision",
        "f_measure": "F-measure",
        "auc": "area under the ROC curve",
        "kappa": "Cohen's kappa",
    },
    counts={
        "true_positives": "True positives; with more than two classes, summed over them.",
        "false_positives": "False positives, likewise.",
        "true_negatives": "True negatives, likewise.",
        "false_negatives": "False negatives, likewise.",
    },
    validation=[
        column("class", TEXT, "Missing for the overall figures; otherwise this class against the rest."),
        column("n_subjects", COUNT, "The number of subjects tested."),
        *with_interval("auc", "Held-out area under the ROC curve."),
        *with_interval("balanced_accuracy", "Held-out balanced accuracy."),
        *with_interval("accuracy", "Held-out accuracy."),
        *with_interval("sensitivity", "Held-out sensitivity."),
        *with_interval("specificity", "Held-out specificity."),
        *with_interval("precision", "Held-out precision, or positive predictive value." + _AT_CLASS_SHARES),
        *with_interval("negative_predictive_value", "Held-out negative predictive value." + _AT_CLASS_SHARES),
        column("f_measure", NUMBER, "Held-out F-measure."),
        column("kappa", NUMBER, "Held-out Cohen's kappa."),
        column("n_undefined", COUNT, "Folds whose test rows lacked a class, and so gave no AUC."),
    ],
    effects=[
        column("higher_in", TEXT, "For a selected feature, the class with the highest mean."),
        column("sets_apart", TEXT, "The class that it tells best from the rest; of two, the higher one."),
        *with_interval("effect_size", "Hedges' g of that class against the rest; negative if it is lower there."),
        *with_interval("fold_change", "That class's mean over the others'; the geometric one if it was normalised."),
        column("own_score", NUMBER, "Its own AUC for that class, in the better direction."),
    ],
    predictions=[
        column("observed", TEXT, "The sample's class."),
        column("predicted", TEXT, "The predicted class."),
        column("score", NUMBER, "The probability of the positive class or, of more than two, of the predicted one."),
    ],
    curves={
        "roc": pa.schema(
            [
                _MODEL,
                _CLASS,
                column("false_positive_rate", NUMBER, "One minus the specificity."),
                column("true_positive_rate", NUMBER, "The held-out sensitivity there, averaged over the folds."),
            ]
        ),
        "precision_recall": pa.schema(
            [
                _MODEL,
                _CLASS,
                column("recall", NUMBER, "The sensitivity."),
                column("precision", NUMBER, "The precision there." + _AT_CLASS_SHARES),
            ]
        ),
        "calibration": pa.schema(
            [
                _MODEL,
                _CLASS,
                column("predicted", NUMBER, "The mean probability in a group of samples with like ones."),
                *with_interval("observed", "The share of the class in that group."),
            ]
        ),
        "decision_curve": pa.schema(
            [
                _MODEL,
                _CLASS,
                column("threshold", NUMBER, "The probability from which one would act."),
                column("net_benefit", NUMBER, "True positives less weighted false ones, per sample."),
                column("net_benefit_all", NUMBER, "The same for acting on every sample."),
            ]
        ),
        "confusion": pa.schema(
            [
                _MODEL,
                column("observed", TEXT, "The samples' class."),
                column("predicted", TEXT, "The predicted class."),
                column("n_samples", NUMBER, "Their number, averaged over the repeats."),
            ]
        ),
    },
    test="Student's t-test (ANOVA for more classes)",
    regression="logistic ridge regression",
    adjustment="weighted to balance the numeric ones",
    effect=Effect(
        "Hedges' g",
        "the class's mean less that of the rest, in standard deviations",
        0.0,
        "lower in {sets_apart}",
        "higher in {sets_apart}",
    ),
)

CONTINUOUS = Kind(
    name="continuous",
    metric="r2",
    label="R²",
    chance=0.0,
    headline=("r2", "rmse", "mae"),
    accuracy="r2",
    metrics={"r2": "R²", "rmse": "root mean squared error", "mae": "mean absolute error"},
    counts={},
    validation=[
        column("n_subjects", COUNT, "The number of subjects tested."),
        *with_interval("r2", "Held-out R²: the share of the outcome's variance that is predicted."),
        *with_interval("rmse", "Held-out root mean squared error."),
        *with_interval("mae", "Held-out mean absolute error."),
    ],
    effects=[
        *with_interval("effect_size", "For a selected feature, its Pearson correlation with the outcome."),
        column("own_score", NUMBER, "Its own R²."),
    ],
    predictions=[
        column("observed", NUMBER, "The sample's outcome."),
        column("score", NUMBER, "The predicted value."),
    ],
    curves={},
    test="the test of their correlation with the outcome",
    regression="ridge regression",
    adjustment="on what a regression on the numeric ones left of the outcome and of the errors",
    effect=Effect(
        "Correlation", "Pearson's, with the outcome", 0.0, "falls with the outcome", "rises with the outcome"
    ),
)

SURVIVAL = Kind(
    name="survival",
    metric="c_index",
    label="concordance",
    chance=0.5,
    headline=("c_index", "time_auc", "brier"),
    accuracy="c_index",
    metrics={"c_index": "concordance"},
    counts={},
    validation=[
        column("n_subjects", COUNT, "The number of subjects tested."),
        column("n_events", COUNT, "The number of events among their rows."),
        *with_interval("c_index", "Held-out concordance (Harrell's C)."),
        column("horizon", NUMBER, "The time that the next two figures refer to."),
        *with_interval("time_auc", "Held-out AUC for an event up to that time, weighted for censoring."),
        *with_interval("brier", "Held-out Brier score at that time, weighted for censoring; lower is better."),
        *with_interval("hazard_ratio", "The hazard of the high-risk half over that of the low-risk half."),
    ],
    effects=[
        *with_interval("effect_size", "For a selected feature, the hazard ratio per standard deviation."),
        column("own_score", NUMBER, "Its own concordance, in the better direction."),
    ],
    predictions=[
        column("observed", NUMBER, "The sample's time."),
        column("event", FLAG, "Whether it ended with an event."),
        column("score", NUMBER, "The risk, as a log hazard ratio against an average training sample."),
        column("risk_group", TEXT, "'high' above the training samples' median risk, and otherwise 'low'."),
        column("survival", NUMBER, "The predicted probability of no event up to the horizon."),
    ],
    curves={
        "kaplan_meier": pa.schema(
            [
                _MODEL,
                column("risk_group", TEXT, "'low' or 'high', by the held-out risk."),
                column("time", NUMBER, "A time at which a sample of the group ended."),
                column("survival", NUMBER, "The share with no event up to and at that time."),
                column("n_at_risk", COUNT, "The number of samples still followed just before it."),
            ]
        )
    },
    test="a score test on the martingale residuals",
    regression="Cox ridge regression",
    adjustment="within bands of the risk that the numeric ones predict",
    effect=Effect(
        "Hazard ratio",
        "the factor on the rate of events per standard deviation of the feature",
        1.0,
        "higher at low risk",
        "higher at high risk",
    ),
    forward="forward ridge selection (first on martingale residuals, then on a Cox model's working response)",
)

KINDS = {kind.name: kind for kind in (CLASSES, CONTINUOUS, SURVIVAL)}
