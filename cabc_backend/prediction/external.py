"""External validation: how a locked model does in samples that had no part in it."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from cabc_backend.models.calibration import Calibration
from cabc_backend.models.ridge import RidgeLearner
from cabc_backend.outcomes.classes import Classes
from cabc_backend.outcomes.covariates import Covariates
from cabc_backend.outcomes.outcome import Outcome, Readout
from cabc_backend.outcomes.performance import HeldOut, Performance, Record
from cabc_backend.outcomes.samples import Samples
from cabc_backend.prediction.agreement import agreement
from cabc_backend.results.held_out import performance_tables
from cabc_backend.results.schemas import PANEL
from cabc_backend.tables.adjustment import combined, leaves_nothing
from cabc_backend.tables.design import unquoted


def validate_externally(
    known: Samples, outputs: np.ndarray, confounders: Mapping[str, Covariates], readout: Readout
) -> tuple[dict[str, list[Record]], dict[str, Any]]:
    """The rows of the tables, and the figures of the summary.

    `known` has the cohort's outcome and subjects, and the values of the model's known predictors. The figures are
    those of the cohort as it is. To beat chance, the model must also do so among rows that are alike in the
    `confounders`, and there beat the known predictors.
    """
    outcome, subjects = known.outcome, known.subjects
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
        figures |= _against_null_models(known._replace(outcome=outcome), outputs, confounders)
        figures["better_than_chance"] &= bool(score.low > kind.chance)
    return rows, figures


def _against_null_models(known: Samples, outputs: np.ndarray, confounders: Mapping[str, Covariates]) -> dict[str, Any]:
    """The figures among rows that are alike in the confounders, and whether they beat chance."""
    outcome, subjects, rows = known.outcome, known.subjects, np.arange(len(known.subjects))
    figures: dict[str, Any] = {"adjusted_for": unquoted(confounders)}
    covariates = combined([Covariates.none(len(rows)), *confounders.values()])
    if confounders:
        if leaves_nothing(known, covariates):
            return figures | {"better_than_chance": False}
        outcome = outcome.given(covariates, rows)
    whole = _performance(outcome, outputs, subjects, covariates)
    adjusted = whole.estimate()
    passes = adjusted.low > outcome.kind.chance
    if confounders:
        figures |= adjusted.named("adjusted_score")
    if known.known:
        alone = _outputs_of_known(known._replace(outcome=outcome, covariates=covariates))
        null = _performance(outcome, alone, subjects, covariates)
        added = whole.lead_over(null)
        figures |= {"null_score": null.score, **added.named("added_value")}
        passes &= added.low > 0
    return figures | {"better_than_chance": bool(passes)}


def _outputs_of_known(known: Samples) -> np.ndarray:
    """Of a regression on the known predictors. It is fitted to the very rows that test it, which favours it."""
    scores = RidgeLearner().fit(known, np.random.default_rng(0)).predict(known.values)
    return Calibration.fit(known, np.arange(len(known.subjects)), scores).outputs(scores)


def _performance(outcome: Outcome, outputs: np.ndarray, subjects: np.ndarray, covariates: Covariates) -> Performance:
    """The model is fixed, so its intervals need no allowance for cross-validation."""
    return outcome.performance(HeldOut.of([np.arange(len(subjects))], subjects, covariates), outputs)


def _among_present_classes(outcome: Outcome, outputs: np.ndarray) -> tuple[Outcome, np.ndarray]:
    """Where a cohort lacks some of several classes, the outcome and the probabilities among those that it has."""
    present, y = np.unique(outcome.observed, return_inverse=True)
    if not isinstance(outcome, Classes) or not 1 < len(present) < len(outcome.labels):
        return outcome, outputs
    probabilities = outputs[:, present] / np.maximum(outputs[:, present].sum(axis=1, keepdims=True), 1e-300)
    among = Classes(y.astype(np.int32), [outcome.labels[code] for code in present])
    return among, np.column_stack([probabilities, probabilities.argmax(axis=1)])
