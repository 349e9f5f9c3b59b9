"""A locked model's predictions for a new table and, if that has outcomes, its external validation."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from cabc_backend.outcomes.performance import Record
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
    records: dict[str, list[Record]] = {}
    figures: dict[str, Any] = {}
    rows, outcome, subject, doubts = truth.rows[:0], None, None, list(cohort.doubts)
    if truth.outcome is not None:
        subject, subjects = read_subjects(table, settings, model.panel, row_ids)
        is_new = ~np.isin(subjects[truth.rows], subjects[cohort.in_training])
        if is_new.any():
            rows, outcome = truth.rows[is_new], truth.outcome.take(np.flatnonzero(is_new))
            own = np.unique(subjects[rows], return_inverse=True)[1]
            confounders = read_confounders(table, settings, model.panel, rows, cohort.depths)
            records, figures = validate_externally(outcome, outputs[rows], own, confounders, model.readout)
            if subject is not None and (n_shared := model.fingerprints.shared_subjects(table, subject, rows)):
                doubts.append(wording.shared_subjects(n_shared, subject))
    records["features"] = cohort.features()
    tables = {
        name: table_of_rows(schema, records.get(name, [])) for name, schema in prediction_schemas(model.kind).items()
    }

    summary = _summary(model, predictions, figures | {"n_validated": len(rows), "standardised": settings.standardise})
    overall = tables["validation"].slice(0, 1).to_pylist()
    summary["verdict"] = wording.verdict(summary, model, overall[0] if overall else {}, doubts)
    summary["method"] = wording.method(summary, model, subject)
    is_doubtful = doubts or summary["better_than_chance"] is False or summary["n_in_training"]
    return PredictionResult(
        "predict",
        settings=replace(settings, subject=subject or settings.subject),
        tables={"predictions": with_ids(predictions, table, row_ids, np.arange(table.num_rows)), **tables},
        summary=summary,
        warnings=[*([summary["verdict"]] if is_doubtful else []), *cohort.warnings, *truth.warnings],
        model=model,
        rows=rows,
        outcome=outcome,
    )


def _predictions(model: LockedModel, outputs: np.ndarray, truth: Truth, cohort: Cohort) -> pa.Table:
    columns = model.readout.columns(outputs)
    if truth.outcome is not None:
        place_of = np.full(len(outputs), -1)
        place_of[truth.rows] = np.arange(len(truth.rows))
        places = pa.array(place_of, mask=place_of < 0)
        columns |= {name: pa.array(values).take(places) for name, values in truth.outcome.columns().items()}
    predictions = predictions_table(model.kind, columns)
    for field, remark in zip(REMARKS, (pa.array(cohort.in_training), cohort.notes()), strict=True):
        predictions = predictions.append_column(field, remark)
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
    return {field.name: plain(entries.get(field.name)) for field in (*SHARED_SUMMARY, *SUMMARY_OF_KINDS[kind.name])}
