"""From a job's inputs to the result for one table."""

from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, cast

import numpy as np
import pyarrow as pa

from cabc_backend.analyses.study import select_in_study
from cabc_backend.files.content import fingerprint
from cabc_backend.files.feature_sets import read_feature_sets
from cabc_backend.files.model import Request, Source, Spelling
from cabc_backend.files.model_files import read_model
from cabc_backend.files.study import read_study
from cabc_backend.files.tables import find_row_ids, read_table
from cabc_backend.files.writers import check_sheet, check_workbook
from cabc_backend.jobs.arguments import settings_for, split, split_values
from cabc_backend.jobs.job import ANALYSES, Job, SampleFileSettings, StudyFileSettings
from cabc_backend.jobs.watcher import Watcher
from cabc_backend.results.result import DATA, FEATURE_SETS, MODEL_FILE, SAMPLE_TABLE, Result
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.limits import MOST_ITEMS, check_items
from cabc_backend.runtime.progress import Status
from cabc_backend.settings.abc import ABCSettings
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.settings.predict import PredictionSettings
from cabc_backend.tables.columns import kind_of, read_names
from cabc_backend.tables.dataset import TEXT
from cabc_backend.tables.names import NameIndex, counted, find_column, listed


@dataclass(frozen=True)
class Run:
    """A job of one table with its result, and the SHA-256 that each of its files had when it was read."""

    job: Job
    result: Result
    fingerprints: dict[Path, str]


def analyse(job: Job, watcher: Watcher, scheduler: str | None = None) -> Run:
    """Read the job's only table, say what was understood, and run the analysis."""
    (source,) = job.tables
    watcher(Status(0.0, "Reading"))
    fingerprints = {path: fingerprint(path) for path in job.inputs}
    watcher.warn(job.without_effect())
    try:
        if isinstance(job.settings, ABCSettings):
            result = _classify(job, job.settings, source, watcher)
        elif isinstance(job.settings, PredictionSettings):
            result = _predict(job, job.settings, source, watcher)
        else:
            result = _select(job, cast(SelectionSettings, job.settings), source, watcher, scheduler)
    except MemoryError:
        raise InputError("The memory ran out; use fewer threads or a larger machine.") from None
    sources = {DATA: source, SAMPLE_TABLE: job.samples, FEATURE_SETS: job.feature_sets, MODEL_FILE: job.model}
    inputs = {role: file.name if isinstance(file, Path) else "" for role, file in sources.items() if file is not None}
    result = replace(result, warnings=[*result.warnings, *watcher.warned], inputs=inputs)
    return Run(replace(job, settings=result.settings), result, fingerprints)


def _function(job: Job) -> Callable[..., Any]:
    return resolve_name(f"cabc_backend.analyses.{ANALYSES[job.analysis].function}")


def _request(job: Job, *labels: str | None, **more: Any) -> Request:
    files = job.files
    return Request(
        id_column=files.id_column,
        sheet=files.sheet,
        header_row=files.header_row,
        decimal=files.decimal,
        labels=tuple(filter(None, labels)),
        typed_output=files.format != "csv",
        **more,
    )


def _study_request(job: Job, *labels: str | None, **more: Any) -> Request:
    settings, files = job.settings, cast(SampleFileSettings, job.files)
    return _request(
        job,
        *(getattr(settings, name) for name, spec in settings.specs().items() if spec.kind == "column"),
        *labels,
        features_in_rows=files.features_in_rows,
        samples_sheet=files.samples_sheet,
        pivot=files.pivot,
        pivot_values=files.pivot_values,
        **more,
    )


def _classify(job: Job, settings: ABCSettings, source: Source, watcher: Watcher) -> Result:
    measured = tuple(filter(None, [settings.value, settings.quantity]))
    request = _request(
        job,
        settings.item,
        settings.group,
        measured=measured,
        keep_spelling=settings.item is None,
        check_shape=lambda rows, _: check_items(rows),
        most_lines=MOST_ITEMS,
    )
    loaded = read_table(source, request)
    table = loaded.table
    watcher.warn(loaded.warnings)
    if settings.value is None:
        raise InputError(f"Name the column to classify with --value; there are {listed(table.schema.names, 12)}.")
    if job.files.format == "xlsx" and settings.item is None:
        check_workbook({"items": table})
    watcher.say(f"{counted(table.num_rows, 'row')}, {counted(table.num_columns, 'column')}")
    row_ids = find_row_ids(table, job.files.id_column) if job.files.id_column else None
    result = _function(job)(table, settings, row_ids=row_ids, progress=watcher)
    used = cast(ABCSettings, result.settings)
    return _as_written(result, "items", {used.value, used.quantity}, loaded.spelling)


def _select(job: Job, settings: SelectionSettings, source: Source, watcher: Watcher, scheduler: str | None) -> Result:
    files = cast(StudyFileSettings, job.files)
    outcome = None if settings.outcome == "classes" or settings.classes else settings.target
    study = read_study(source, _study_request(job, outcome=outcome, keep_spelling=settings.pass_through), job.samples)
    watcher.warn(study.warnings)
    index = NameIndex(study.table.schema.names)
    asked = [
        find_column(study.annotations or index.names, name, "annotation")
        for name in split(files.annotation_features, index)
    ]
    settings = settings_for(study, settings, index, asked, has_samples=job.samples is not None)
    if files.format == "xlsx":
        check_sheet("features", study.table.num_columns - 1)
        check_sheet("selected", 1, getattr(settings, "n_features_to_select", None) or 1)
    options = {"progress": watcher, "scheduler": scheduler, "understood": watcher.say}
    if job.feature_sets is not None:
        options["groups"] = read_feature_sets(job.feature_sets, study.table.schema.names)
    result = select_in_study(_function(job), study, settings, annotation_features=asked, **options)
    return _as_written(result, "selected", {settings.target, *result.panel}, study.spelling, result.rows)


def _predict(job: Job, settings: PredictionSettings, source: Source, watcher: Watcher) -> Result:
    model = read_model(job.model) if isinstance(job.model, Path) else job.model
    training = model.training
    labels = (training.target, training.event, training.subject, *model.inputs.categories)
    outcome = None if model.kind.name == "classes" else settings.target or training.target
    request = _study_request(job, *labels, outcome=outcome, keep_all=True)
    study = read_study(source, request, job.samples)
    if not request.features_in_rows and _names_rows(model.panel, study.table):
        study = read_study(source, replace(request, features_in_rows=True), job.samples)
    watcher.warn(study.warnings)
    watcher.say(f"{counted(study.table.num_rows, 'sample')}, a panel of {counted(len(model.panel), 'feature')}")
    event_values = split_values(settings.event_values, study, settings.event or training.event)
    adjust_for = split(settings.adjust_for, NameIndex(study.table.schema.names))
    settings = replace(settings, event_values=event_values, adjust_for=adjust_for)
    return _function(job)(study.table, model, settings, row_ids=study.row_ids, progress=watcher)


def _names_rows(panel: list[str], table: pa.Table) -> bool:
    """Whether one of the panel's features is no column, but stands in the first one."""
    if not panel or not table.num_columns or kind_of(table.field(0).type) != TEXT:
        return False
    header, rows = NameIndex(table.schema.names), NameIndex(read_names(table.column(0)))
    return any(header.get(name) is None and rows.get(name) is not None for name in panel)


def _as_written(
    result: Result, stem: str, measured: Container[str | None], spelling: Spelling, rows: np.ndarray | None = None
) -> Result:
    """The result with the file's own spelling in the columns that only pass through one of its tables.

    `rows` are the input's rows that this table has, if not all.
    """
    table = result.tables[stem]
    fields, columns = list(table.schema), table.columns
    for at, field in enumerate(fields):
        if field.name not in measured and (cells := spelling(field.name)) is not None:
            fields[at], columns[at] = field.with_type(cells.type), cells if rows is None else cells.take(rows)
    return replace(result, tables=result.tables | {stem: pa.table(columns, pa.schema(fields))})
