"""External validation: how a locked model does in samples that had no part in it."""

from typing import Any

import numpy as np

from cabc_backend.outcomes.classes import Classes
from cabc_backend.outcomes.covariates import Covariates
from cabc_backend.outcomes.outcome import Outcome, Readout
from cabc_backend.outcomes.performance import HeldOut, Record
from cabc_backend.prediction.agreement import agreement
from cabc_backend.results.held_out import performance_tables
from cabc_backend.results.schemas import PANEL


def validate_externally(
    outcome: Outcome, outputs: np.ndarray, subjects: np.ndarray, readout: Readout
) -> tuple[dict[str, list[Record]], dict[str, Any]]:
    """The rows of the tables, and the figures of the summary. The model is fixed, so intervals need no allowance."""
    kind, n_rows = outcome.kind, len(subjects)
    held_out = HeldOut.of([np.arange(n_rows)], subjects, Covariates.none(n_rows))
    rows = performance_tables(kind, {PANEL: outcome.performance(held_out, outputs)})
    for name, records in agreement(outcome, outputs, subjects, readout).items():
        rows[name] = [{"model": PANEL, **record} for record in records]
    overall = rows["validation"][0]
    if isinstance(outcome, Classes):
        overall |= _auc_of_present_classes(outcome, outputs, held_out)

    figures = {"n_subjects": held_out.n_subjects, **outcome.summary()}
    lines = rows["calibration_line"]
    for end in ("", "_low", "_high"):
        figures |= {f"{name}{end}": overall[f"{name}{end}"] for name in kind.headline}
        figures[f"score{end}"] = overall[f"{kind.metric}{end}"]
        if len(lines) == 1:
            figures |= {f"calibration_{name}{end}": lines[0].get(f"{name}{end}") for name in ("slope", "intercept")}
    if not np.isnan(figures["score_low"]):
        figures["better_than_chance"] = bool(figures["score_low"] > kind.chance)
    return rows, figures


def _auc_of_present_classes(outcome: Classes, outputs: np.ndarray, held_out: HeldOut) -> Record:
    """Where a cohort lacks some of several classes, the AUC among those that it has."""
    present, y = np.unique(outcome.y, return_inverse=True)
    if not 1 < len(present) < len(outcome.labels):
        return {}
    probabilities = outputs[:, present] / np.maximum(outputs[:, present].sum(axis=1, keepdims=True), 1e-300)
    among = Classes(y.astype(np.int32), [outcome.labels[code] for code in present])
    outputs = np.column_stack([probabilities, probabilities.argmax(axis=1)])
    return among.performance(held_out, outputs).estimate().named("auc")
