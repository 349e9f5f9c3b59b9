"""Predictions under the column names of KNIME's own predictors, which Scorer and ROC Curve are used to."""

import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.outcomes.kinds import CLASSES, CONTINUOUS, SURVIVAL
from cabc_backend.results.port import Selection, prediction_schema

_NAMES = {
    CLASSES.name: {"predicted": "Prediction"},
    CONTINUOUS.name: {"score": "Prediction"},
    SURVIVAL.name: {"score": "Risk", "risk_group": "Risk group", "survival": "Survival"},
}

PREDICTED_COLUMNS = """

The predictions:

- With classes: `P (outcome=class)`, the probability of each class, and `Prediction (outcome)`, the class by the
  model's cut-off. Give the outcome and the prediction to Scorer, or the outcome and a probability to ROC Curve.
- With a number: `Prediction (outcome)`, for Numeric Scorer.
- With survival: `Risk (outcome)`, the log hazard ratio against an average training sample; `Risk group (outcome)`,
  high or low; and `Survival (outcome)`, the probability of no event up to the horizon."""


def predicted_fields(selection: Selection) -> list[pa.Field]:
    """The columns that the selection's model predicts."""
    schema, target = prediction_schema(selection), selection.target
    probabilities = [pa.field(f"P ({target}={label})", pa.float64()) for label in selection.classes]
    words = _NAMES[str(selection.outcome)]
    return [*probabilities, *(schema.field(name).with_name(f"{word} ({target})") for name, word in words.items())]


def predicted_columns(selection: Selection, predictions: pa.Table) -> list[pa.ChunkedArray]:
    """Their values, from the backend's table of predictions."""
    if not len(predictions):
        return pa.schema(predicted_fields(selection)).empty_table().columns
    if len(selection.classes) == 2:  # the score is that of the second
        probabilities = [pc.subtract(1.0, predictions["score"]), predictions["score"]]
    else:
        probabilities = [predictions[f"probability_{label}"] for label in selection.classes]
    return [*probabilities, *(predictions[name] for name in _NAMES[str(selection.outcome)])]
