"""A locked model's predictions for a new table and, if that has outcomes, its external validation."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa

from cabc_backend.outcomes.outcome import Outcome
from cabc_backend.outcomes.performance import Record
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import NO_ROWS
from cabc_backend.prediction import wording
from cabc_backend.prediction.cohort import Cohort
from cabc_backend.prediction.external import validate_externally
from cabc_backend.prediction.locked import LockedModel
from cabc_backend.prediction.truth import Truth, read_confounders, read_subjects, read_truth, resolved
from cabc_backend.results.columns import plain, table_of_rows, with_ids
from cabc_backend.results.held_out import predictions_table
from cabc_backend.results.prediction import (
    REMARKS,
    SHARED_SUMMARY,
    SUMMARY_OF_KINDS,
    PredictionResult,
    prediction_schemas,
)
from cabc_backend.runtime.errors import Cancelled, InputError
from cabc_backend.runtime.limits import check_table
from cabc_backend.runtime.progress import Progress, Status, no_progress
from cabc_backend.settings.predict import PredictionSettings
from cabc_backend.tables.names import refuse_repeats


def run_prediction(
    table: pa.Table,
    model: LockedModel,
    settings: PredictionSettings,
    *,
    row_ids: str | None = None,
    progress: Progress = no_progress,
) -> PredictionResult:
    """Predict every row of a table of samples in rows.

    Raises
    ------
    InputError
        If the table lacks a column that the model needs, or its values are not those that it was trained on.
    """

    def tick(fraction: float = 0.0, stage: str = "Reading the table") -> None:
        if progress(Status(fraction, stage)):
            raise Cancelled

    if not table.num_rows:
        raise InputError("The table is empty; give it a row per sample and a column per feature.")
    check_table(table.num_rows, table.num_columns)
    refuse_repeats(table.schema.names)
    settings = resolved(settings, model, table.schema.names)
    truth, cohort = read_truth(table, model, settings), Cohort(table, model, settings, tick)
    tick(0.5, "Predicting")
    outputs = model.readout.outputs(model.panel_model.scores(cohort.values))
    predictions = _predictions(model, outputs, truth, cohort)

    tick(0.7, "Validating")
    tested = _test(table, row_ids, model, settings, truth, cohort, outputs)
    records = tested.records | {"features": cohort.features()}
    schemas = prediction_schemas(model.kind)
    tables = {name: table_of_rows(schema, records.get(name, [])) for name, schema in schemas.items()}

    doubts = [*cohort.doubts, *tested.doubts]
    summary = _summary(model, predictions, {"standardised": settings.standardise, **tested.figures})
    overall = tables["validation"].slice(0, 1).to_pylist()
    summary["verdict"] = wording.verdict(summary, model, cohort.known, overall[0] if overall else {}, doubts)
    summary["method"] = wording.method(summary, model, cohort.known, tested.subject)
    warnings = (
        [summary["verdict"]] if doubts or summary["n_in_training"] or summary["better_than_chance"] is False else []
    )
    return PredictionResult(
        "predict",
        settings=replace(settings, subject=tested.subject or settings.subject),
        tables={"predictions": with_ids(predictions, table, row_ids, np.arange(table.num_rows)), **tables},
        summary=summary,
        warnings=[*warnings, *cohort.warnings, *truth.warnings, *tested.warnings],
        model=model,
        rows=tested.rows,
        outcome=tested.outcome,
    )


@dataclass(frozen=True)
class _Tested:
    """The external validation. By default, that of no rows."""

    rows: np.ndarray = field(default_factory=lambda: NO_ROWS)
    outcome: Outcome | None = None
    subject: str | None = None
    records: dict[str, list[Record]] = field(default_factory=dict)
    figures: dict[str, Any] = field(default_factory=dict)
    doubts: Sequence[str] = ()
    warnings: Sequence[str] = ()


def _test(
    table: pa.Table,
    row_ids: str | None,
    model: LockedModel,
    settings: PredictionSettings,
    truth: Truth,
    cohort: Cohort,
    outputs: np.ndarray,
) -> _Tested:
    """On the rows that have an outcome, and whose subjects had no sample in training."""
    if truth.outcome is None:
        return _Tested()
    subject, subjects = read_subjects(table, settings, model.panel, row_ids)
    is_new = ~np.isin(subjects[truth.rows], subjects[cohort.in_training])
    if not is_new.any():
        return _Tested()
    rows, outcome = truth.rows[is_new], truth.outcome.take(np.flatnonzero(is_new))
    confounders = read_confounders(table, settings, model.panel, rows, cohort.depths)
    subjects = np.unique(subjects[rows], return_inverse=True)[1]
    known = _known_predictors(model, cohort, rows, outcome, subjects)
    records, figures = validate_externally(known, outputs[rows], confounders, model.readout)
    doubts = []
    if subject is not None and (n_shared := model.fingerprints.shared_subjects(table, subject, rows)):
        doubts.append(wording.shared_subjects(n_shared, subject))
    warnings = wording.unrecognisable(cohort.n_recognisable, model)
    return _Tested(rows, outcome, subject, records, figures | {"n_validated": len(rows)}, doubts, warnings)


def _known_predictors(
    model: LockedModel, cohort: Cohort, rows: np.ndarray, outcome: Outcome, subjects: np.ndarray
) -> Samples:
    places = [model.panel.index(name) for name in cohort.known]
    is_text = np.array([name in model.inputs.categories for name in cohort.known], bool)
    known = model.panel_model.completed(cohort.values[:, rows])[places]
    return Samples(known, outcome, subjects, is_text, known=tuple(range(len(places))))


def _predictions(model: LockedModel, outputs: np.ndarray, truth: Truth, cohort: Cohort) -> pa.Table:
    columns = model.readout.columns(outputs)
    if truth.outcome is not None:
        place_of = np.full(len(outputs), -1)
        place_of[truth.rows] = np.arange(len(truth.rows))
        places = pa.array(place_of, mask=place_of < 0)
        columns |= {name: pa.array(values).take(places) for name, values in truth.outcome.columns().items()}
    predictions = predictions_table(model.kind, columns)
    for declared, remark in zip(REMARKS, (pa.array(cohort.in_training), cohort.notes()), strict=True):
        predictions = predictions.append_column(declared, remark)
    return predictions


def _summary(model: LockedModel, predictions: pa.Table, figures: dict[str, Any]) -> dict[str, Any]:
    training, kind = model.training, model.kind
    entries = {
        "panel": model.panel,
        "outcome": kind.name,
        "metric": kind.metric,
        "model": model.panel_model.kind,
        "n_samples": len(predictions),
        "n_flagged": len(predictions) - predictions["note"].null_count,
        "n_in_training": predictions["in_training"].to_numpy().sum(),
        "n_validated": 0,
        "n_subjects": 0,
        "adjusted_for": [],
        "n_training_samples": training.n_samples,
        **{f"training_score{end}": getattr(training, f"score{end}") for end in ("", "_low", "_high")},
        "classes": model.classes,
        "positive_class": model.classes[1] if len(model.classes) == 2 else None,
        "horizon": getattr(model.readout, "horizon", None),
        **model.readout.summary(),
        **figures,
    }
    return {entry.name: plain(entries.get(entry.name)) for entry in (*SHARED_SUMMARY, *SUMMARY_OF_KINDS[kind.name])}
