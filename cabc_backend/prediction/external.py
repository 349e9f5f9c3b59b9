"""External validation: how a locked model does in samples that had no part in it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cabc_backend.outcomes.classes import Classes
from cabc_backend.outcomes.covariates import Covariates
from cabc_backend.outcomes.intervals import Estimate
from cabc_backend.outcomes.outcome import Outcome, Readout
from cabc_backend.outcomes.performance import HeldOut, Performance, Record
from cabc_backend.outcomes.samples import Samples
from cabc_backend.prediction.agreement import agreement
from cabc_backend.results.held_out import performance_tables
from cabc_backend.results.schemas import PANEL
from cabc_backend.tables.adjustment import combined, leaves_nothing
from cabc_backend.tables.design import unquoted


def validate_externally(
    outcome: Outcome, outputs: np.ndarray, subjects: np.ndarray, confounders: Mapping[str, Covariates], readout: Readout
) -> tuple[dict[str, list[Record]], dict[str, Any]]:
    """The rows of the tables, and the figures of the summary.

    The figures are those of the cohort as it is. To beat chance, the model must also do so among rows that are alike
    in the `confounders`.
    """
    kind, none = outcome.kind, Covariates.none(len(subjects))
    rows = performance_tables(kind, {PANEL: _performance(outcome, outputs, subjects, none)})
    for name, records in agreement(outcome, outputs, subjects, readout).items():
        rows[name] = [{"model": PANEL, **record} for record in records]
    figures, overall, lines = outcome.summary(), rows["validation"][0], rows["calibration_line"]

    outcome, outputs = _among_present_classes(outcome, outputs)
    score = _performance(outcome, outputs, subjects, none).estimate()
    overall |= score.named(kind.metric)
    figures |= {"n_subjects": overall["n_subjects"], **score.named("score")}
    for end in ("", "_low", "_high"):
        figures |= {f"{name}{end}": overall[f"{name}{end}"] for name in kind.headline}
        if len(lines) == 1:
            figures |= {f"calibration_{name}{end}": lines[0].get(f"{name}{end}") for name in ("slope", "intercept")}
    if not np.isnan(score.low):
        adjusted = score
        if confounders:
            adjusted = _adjusted(outcome, outputs, subjects, combined(list(confounders.values())))
            figures |= {"adjusted_for": unquoted(confounders), **adjusted.named("adjusted_score")}
        figures["better_than_chance"] = bool(score.low > kind.chance and adjusted.low > kind.chance)
    return rows, figures


def _performance(outcome: Outcome, outputs: np.ndarray, subjects: np.ndarray, covariates: Covariates) -> Performance:
    """The model is fixed, so its intervals need no allowance for cross-validation."""
    return outcome.performance(HeldOut.of([np.arange(len(subjects))], subjects, covariates), outputs)


def _adjusted(outcome: Outcome, outputs: np.ndarray, subjects: np.ndarray, covariates: Covariates) -> Estimate:
    """Undefined if the covariates and the outcome cannot be told apart."""
    if leaves_nothing(Samples(np.empty((0, len(subjects))), outcome, subjects, np.empty(0, bool)), covariates):
        return Estimate()
    return _performance(outcome.given(covariates, np.arange(len(subjects))), outputs, subjects, covariates).estimate()


def _among_present_classes(outcome: Outcome, outputs: np.ndarray) -> tuple[Outcome, np.ndarray]:
    """Where a cohort lacks some of several classes, the outcome and the probabilities among those that it has."""
    present, y = np.unique(outcome.observed, return_inverse=True)
    if not isinstance(outcome, Classes) or not 1 < len(present) < len(outcome.labels):
        return outcome, outputs
    probabilities = outputs[:, present] / np.maximum(outputs[:, present].sum(axis=1, keepdims=True), 1e-300)
    among = Classes(y.astype(np.int32), [outcome.labels[code] for code in present])
    return among, np.column_stack([probabilities, probabilities.argmax(axis=1)])
