"""The full settings of the three selection nodes and commands: table, method and validation."""

from dataclasses import dataclass, field

from cabc_backend.settings.declare import setting
from cabc_backend.settings.methods import FOR_CLASSES, CABCMethod, ClusterScorerMethod, MethodSettings, RCEIFEMethod
from cabc_backend.settings.sections import EFFORT, OUTCOME, PANEL, VALIDATION
from cabc_backend.settings.table import VALIDATIONS, TableSettings, ValidationSettings


@dataclass(frozen=True, kw_only=True)
class SelectionSettings(ValidationSettings, TableSettings, MethodSettings):
    """What every selection on a table has."""

    event: str | None = setting(
        "column",
        None,
        "Event column",
        "Makes the outcome a survival time. 1, true or a word such as dead is an event; 0, false or alive is not.",
        OUTCOME,
        advanced=False,
        since="0.2.0",
        types=("text", "integer", "number", "boolean"),
        unset="None: the outcome is no survival time",
        when={"outcome": ("auto", "survival")},
    )
    event_values: tuple[str, ...] = setting(
        "texts",
        (),
        "Values that are events",
        "For an event column with other codes, such as 1 and 2: those that are events. All others are censored.",
        OUTCOME,
        since="0.2.0",
        when={"outcome": ("auto", "survival")},
    )
    horizon: float | None = setting(
        "number",
        None,
        "Predict survival up to",
        "The time, in the outcome's unit, of the predicted survival and of the figures for it. Unset: the median time.",
        OUTCOME,
        since="0.2.0",
        minimum=0,
        maximum=1e12,
        suggested=5,
        when={"outcome": ("auto", "survival")},
    )
    outer_repeats: int | None = setting(
        "integer",
        None,
        "Repeats of the validation",
        "How often the folds are drawn. Unset: until the figure is steady, or once under the published protocol.",
        VALIDATION,
        since="0.2.0",
        minimum=1,
        maximum=1000,
        suggested=5,
        when={"validation": ("nested", "auto")},
    )
    model: str = setting(
        "choice",
        "auto",
        "Model",
        "The kind of model that is validated and delivered with the panel.",
        PANEL,
        since="0.2.0",
        choices={
            "auto": ("Automatic", "A linear one unless a forest is clearly better; published protocol: a forest."),
            "linear": ("Linear", "A ridge regression, which can be written as a formula."),
            "forest": ("Forest", "A random forest."),
        },
    )
    cutoff: str = setting(
        "choice",
        "balanced",
        "Cut-off",
        "Where the model draws the line between two classes.",
        PANEL,
        since="0.2.0",
        when=FOR_CLASSES,
        choices={
            "balanced": ("Balanced", "Sensitivity and specificity count alike."),
            "sensitivity": ("Sensitivity", "Reach a wanted sensitivity."),
            "specificity": ("Specificity", "Reach a wanted specificity."),
        },
    )
    cutoff_level: float = setting(
        "number",
        0.9,
        "Wanted sensitivity or specificity",
        "The share of the positive, or of the negative, samples that the cut-off should get right.",
        PANEL,
        since="0.2.0",
        minimum=0.5,
        maximum=0.999,
        when=FOR_CLASSES | {"cutoff": ("sensitivity", "specificity")},
    )
    raw_values: bool = setting(
        "switch",
        False,
        "Keep raw values",
        "Give the reduced table raw values, not normalised ones. A learner downstream then sees the depth.",
        PANEL,
        since="0.2.0",
        when={"normalisation": ("auto", "counts", "clr", "log")},
    )


@dataclass(frozen=True, kw_only=True)
class RCEIFESettings(SelectionSettings, RCEIFEMethod):
    """RCE-IFE Loop and ``cabc rce-ife``."""

    validation_repetitions: int | None = setting(
        "integer",
        None,
        "Repetitions while validating",
        "The most repetitions that the selection runs inside each fold of the validation. Unset: 2, or 20 under the "
        "published protocol.",
        EFFORT,
        minimum=1,
        maximum=10_000,
        suggested=20,
        when={"validation": ("nested", "holdout")},
    )


@dataclass(frozen=True, kw_only=True)
class ClusterScorerSettings(SelectionSettings, ClusterScorerMethod):
    """Cluster Scorer and ``cabc score-clusters``."""


@dataclass(frozen=True, kw_only=True)
class CABCSettings(SelectionSettings, CABCMethod):
    """Recursive cABC Selector and ``cabc select``."""

    always_keep: tuple[str, ...] = field(default=(), metadata={"spec": CABCMethod.specs()["always_keep"]})
    validation: str = setting(
        "choice",
        "auto",
        "Validation",
        ValidationSettings.specs()["validation"].help,
        VALIDATION,
        advanced=False,
        choices={"auto": ("Automatic", "Nested, or the paper's hold-out under the published protocol.")} | VALIDATIONS,
    )
