"""The result of a prediction: its tables' columns, its summary's entries, and its type."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa

from cabc_backend.outcomes.kinds import Kind, with_interval
from cabc_backend.results.result import Result
from cabc_backend.results.schemas import PANEL, Schemas
from cabc_backend.results.summary import OF_KINDS, SHARED
from cabc_backend.runtime.fields import COUNT, FLAG, NUMBER, TEXT, column
from cabc_backend.settings.predict import PredictionSettings

if TYPE_CHECKING:  # KNIME imports this module to list its nodes, without the numerical libraries
    from cabc_backend.outcomes.outcome import Outcome
    from cabc_backend.prediction.locked import LockedModel

REMARKS = [
    column("in_training", FLAG, "Whether the sample was in the training table, so that its prediction is too good."),
    column("note", TEXT, "Why the prediction may not hold: gaps, unknown categories, or values far out of range."),
]

_CLASS = column("class", TEXT, "With classes, the one that is told from the rest.")
_SLOPE = "The slope of the outcome on the scores: 1 is right, and less means that they are too extreme."
_INTERCEPT = "How far the outcome lies above the scores as a whole, on their scale: 0 is right."

_AS_IN_A_SELECTION = ("panel", "outcome", "metric", "verdict", "model", "adjusted_for")
SHARED_SUMMARY = [
    *(field for field in SHARED if field.name in _AS_IN_A_SELECTION),
    *with_interval("score", "The locked model's score in this table."),
    *with_interval("adjusted_score", "Its score among samples that are alike in what was adjusted for."),
    column("null_score", NUMBER, "The score of the known predictors alone, fitted to this table and adjusted alike."),
    *with_interval("added_value", "The model's lead over them."),
    column("better_than_chance", FLAG, "Whether the model is shown to beat chance, and any known predictors."),
    *with_interval("calibration_slope", _SLOPE),
    *with_interval("calibration_intercept", _INTERCEPT),
    *with_interval("training_score", "The held-out score of the run that made the model."),
    column("method", TEXT, "What was done, for a methods section."),
    column("standardised", FLAG, "Whether the values were standardised within this table."),
    column("n_samples", COUNT, "The number of rows, all of which have a prediction."),
    column("n_flagged", COUNT, "The number of rows that have a note."),
    column("n_in_training", COUNT, "The number of rows that were in the training table."),
    column("n_validated", COUNT, "The number of new rows with an outcome, which the figures rest on."),
    column("n_subjects", COUNT, "The number of subjects among those."),
    column("n_training_samples", COUNT, "The number of rows that the model was trained on."),
]
SUMMARY_OF_KINDS = {
    name: [field for field in fields if not field.name.startswith("baseline_")] for name, fields in OF_KINDS.items()
}
PREDICTION_SUMMARY = [*SHARED_SUMMARY, *(field for fields in SUMMARY_OF_KINDS.values() for field in fields)]


def prediction_schemas(kind: Kind) -> Schemas:
    """The tables of a prediction, but for "predictions". Only "features" has rows if the table has no outcomes."""
    model = column("model", TEXT, f"'{PANEL}'.")
    return {
        "features": pa.schema(
            [
                column("feature", TEXT, "A feature of the panel."),
                column("training_low", NUMBER, "Its lowest value in training, after any normalisation."),
                column("training_median", NUMBER, "Its median there."),
                column("training_high", NUMBER, "Its highest value there."),
                column("low", NUMBER, "Its lowest value in this table, before any standardising."),
                column("median", NUMBER, "Its median here."),
                column("high", NUMBER, "Its highest value here."),
                column("n_missing", COUNT, "The rows that lack it, or have an unknown category."),
                column("n_outside", COUNT, "The rows in which it lies outside the training range."),
                column("n_far_outside", COUNT, "Those of them in which it lies far outside."),
            ]
        ),
        "validation": pa.schema([model, *kind.validation]),
        **kind.curves,
        "calibration": pa.schema(
            [
                model,
                _CLASS,
                column("predicted", NUMBER, "The mean predicted probability, value or survival in a group of samples."),
                *with_interval("observed", "What was observed in that group."),
            ]
        ),
        "calibration_line": pa.schema(
            [_CLASS, *with_interval("slope", _SLOPE), *with_interval("intercept", _INTERCEPT)]
        ),
    }


@dataclass(frozen=True, kw_only=True)
class PredictionResult(Result):
    """A locked model's predictions and, if the table has outcomes, its external validation.

    Attributes
    ----------
    rows
        The table's rows that the figures rest on: those that have an outcome and were not in the training table.
    outcome
        Their outcome; None if there are none.
    """

    settings: PredictionSettings
    model: "LockedModel"
    rows: np.ndarray
    outcome: "Outcome | None"

    @property
    def kind(self) -> Kind:
        return self.model.kind
