"""The settings of Panel Predictor and ``cabc predict``."""

from dataclasses import dataclass

from cabc_backend.settings.declare import Settings, setting
from cabc_backend.settings.sections import FEATURES, OUTCOME, STUDY

_AS_IN_TRAINING = "As in training"


@dataclass(frozen=True, kw_only=True)
class PredictionSettings(Settings):
    """Where a new table has its outcome, and how its values are taken."""

    target: str | None = setting(
        "column",
        None,
        "Outcome column",
        "The samples' true outcome, to validate the model on. Unset: the column that it was trained for, if present.",
        OUTCOME,
        advanced=False,
        since="0.2.0",
        types=("text", "integer", "number", "boolean"),
        unset=_AS_IN_TRAINING,
    )
    event: str | None = setting(
        "column",
        None,
        "Event column",
        "For a model of survival, whether each time ended with an event. Unset: the column of that name in training.",
        OUTCOME,
        since="0.2.0",
        types=("text", "integer", "number", "boolean"),
        unset=_AS_IN_TRAINING,
    )
    event_values: tuple[str, ...] = setting(
        "texts",
        (),
        "Values that are events",
        "For an event column with codes of its own, such as 1 and 2: those that are events.",
        OUTCOME,
        since="0.2.0",
        unset=_AS_IN_TRAINING,
    )
    positive_class: str | None = setting(
        "text",
        None,
        "Positive class",
        "If this table has other names for the model's two classes, the name of the positive one.",
        OUTCOME,
        since="0.2.0",
        unset=_AS_IN_TRAINING,
    )
    subject: str | None = setting(
        "column",
        None,
        "Subject column",
        "If a patient has several rows, intervals must count patients. Unset: as in training, or an id that repeats.",
        STUDY,
        advanced=False,
        since="0.2.0",
        types=("text", "integer"),
        unset="Automatic",
    )
    adjust_for: tuple[str, ...] = setting(
        "columns",
        (),
        "Adjust for",
        "Batches and confounders of this table. The model must also beat chance among samples that are alike in them.",
        STUDY,
        since="0.2.0",
    )
    guess_batches: bool = setting(
        "switch",
        True,
        "Recognise batches",
        "Also adjust for a column named like a batch, plate, run, platform, centre or cohort, and for depth in counts.",
        STUDY,
        since="0.2.0",
    )
    standardise: bool = setting(
        "switch",
        False,
        "Standardise within this cohort",
        "For a cohort from another platform: map each feature, by rank, onto its training distribution. The cohort "
        "must have a like mix of outcomes, and a sample's score then depends on the other samples.",
        FEATURES,
        advanced=False,
        since="0.2.0",
    )
    check_scale: bool = setting(
        "switch",
        True,
        "Stop on another scale",
        "Refuse values that seem to be in other units, logarithms, or normalised already. Off: only warn.",
        FEATURES,
        since="0.2.0",
    )
