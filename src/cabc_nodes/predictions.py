"""Predictions under the column names of KNIME's own predictors, which Scorer and ROC Curve are used to."""

from collections.abc import Sequence
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.outcomes.kinds import CLASSES, CONTINUOUS, SURVIVAL, Kind

_NAMES = {
    CLASSES.name: {"predicted": "Prediction"},
    CONTINUOUS.name: {"score": "Prediction"},
    SURVIVAL.name: {"score": "Risk", "risk_group": "Risk group", "survival": "Survival"},
}

DESCRIPTION = """

- With classes: `P (outcome=class)`, the probability of each class, and `Prediction (outcome)`, the class by the
  model's cut-off. Give the outcome and the prediction to Scorer, or the outcome and a probability to ROC Curve.
- With a number: `Prediction (outcome)`, for Numeric Scorer.
- With survival: `Risk (outcome)`, the log hazard ratio against an average training sample; `Risk group (outcome)`,
  high or low; and `Survival (outcome)`, the probability of no event up to the horizon."""


class Predicted(NamedTuple):
    """What a model predicts. Of two classes, the second is the positive one."""

    kind: Kind
    target: str
    classes: Sequence[str] = ()

    def fields(self) -> list[pa.Field]:
        """The columns, for `configure`."""
        types = {field.name: field.type for field in self.kind.predictions}
        probabilities = [pa.field(f"P ({self.target}={label})", pa.float64()) for label in self.classes]
        others = [pa.field(f"{word} ({self.target})", types[name]) for name, word in _NAMES[self.kind.name].items()]
        return [*probabilities, *others]

    def columns(self, predictions: pa.Table) -> list[pa.ChunkedArray]:
        """Their values, from the backend's table."""
        if not len(predictions):
            return pa.schema(self.fields()).empty_table().columns
        if len(self.classes) == 2:
            probabilities = [pc.subtract(1.0, predictions["score"]), predictions["score"]]
        else:
            probabilities = [predictions[f"probability_{label}"] for label in self.classes]
        return [*probabilities, *(predictions[name] for name in _NAMES[self.kind.name])]
