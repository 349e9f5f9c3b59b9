"""From a job's inputs to the result for one table."""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass, replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.analyses.study import select_in_study
from cabc_backend.files.content import fingerprint
from cabc_backend.files.feature_sets import read_feature_sets
from cabc_backend.files.model import Request, Source, Spelling
from cabc_backend.files.study import LoadedStudy, read_study
from cabc_backend.files.tables import find_row_ids, read_table
from cabc_backend.files.writers import check_sheet, check_workbook
from cabc_backend.jobs.job import ANALYSES, Job, StudyFileSettings
from cabc_backend.jobs.watcher import Watcher
from cabc_backend.results.result import DATA, FEATURE_SETS, SAMPLE_TABLE, Result
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.limits import MOST_ITEMS, check_items
from cabc_backend.runtime.progress import Status
from cabc_backend.settings.abc import ABCSettings
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.tables.columns import kind_of
from cabc_backend.tables.dataset import TEXT
from cabc_backend.tables.names import NameIndex, counted, find_column, guess_target, listed
from cabc_backend.tables.study import Study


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
        else:
            result = _select(job, cast(SelectionSettings, job.settings), source, watcher, scheduler)
    except MemoryError:
        raise InputError("The memory ran out; use fewer threads or a larger machine.") from None
    sources = {DATA: source, SAMPLE_TABLE: job.samples, FEATURE_SETS: job.feature_sets}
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
    request = _request(
        job,
        *(getattr(settings, name) for name, spec in settings.specs().items() if spec.kind == "column"),
        features_in_rows=files.features_in_rows,
        samples_sheet=files.samples_sheet,
        pivot=files.pivot,
        pivot_values=files.pivot_values,
        keep_spelling=settings.pass_through,
    )
    study = read_study(source, request, job.samples)
    watcher.warn(study.warnings)
    index = NameIndex(study.table.schema.names)
    asked = [
        find_column(study.annotations or index.names, name, "annotation")
        for name in _split(files.annotation_features, index)
    ]
    settings = _settings_for(study, settings, index, asked)
    if files.format == "xlsx":
        check_sheet("features", study.table.num_columns - 1)
        check_sheet("selected", 1, getattr(settings, "n_features_to_select", None) or 1)
    options = {"progress": watcher, "scheduler": scheduler, "understood": watcher.say}
    if job.feature_sets is not None:
        options["groups"] = read_feature_sets(job.feature_sets, study.table.schema.names)
    result = select_in_study(_function(job), study, settings, annotation_features=asked, **options)
    return _as_written(result, "selected", {settings.target, *result.panel}, study.spelling, result.rows)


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


def _settings_for(study: LoadedStudy, settings: Any, index: NameIndex, asked: list[str]) -> SelectionSettings:
    """The settings with their target found and their lists taken apart. A pandas index is excluded unless asked for."""
    target = _target(study, settings.target, index)
    labels = pc.unique(study.table[target]).to_pylist() if any("," in name for name in settings.classes) else []
    lists = {
        name: _split(getattr(settings, name), index)
        for name, spec in settings.specs().items()
        if spec.kind == "columns"
    }
    classes = _split(settings.classes, NameIndex([str(label) for label in labels]))
    settings = replace(settings, target=target, classes=classes, **lists)
    return replace(settings, exclude=(*settings.exclude, *study.without_role(study.index_columns, settings, asked)))


def _split(entries: Iterable[str], known: NameIndex) -> tuple[str, ...]:
    """The names in entries such as "a,b". A comma that is part of a known name stays."""
    lists = ([entry] if known.get(entry) is not None else entry.split(",") for entry in entries)
    return tuple(name if len(names) == 1 else name.strip() for names in lists for name in names if name)


def _target(study: Study, target: str | None, index: NameIndex) -> str:
    """The class column. The only annotation, as from a CLS file, needs no naming."""
    if target is None and len(study.annotations) == 1:
        return study.annotations[0]
    if target is None:
        texts = [field.name for field in study.table.schema if kind_of(field.type) == TEXT]
        candidates = study.annotations or texts or list(index.names)
        likely = guess_target(candidates)
        others = [name for name in candidates if name not in (likely, study.row_ids)]
        raise InputError(
            f"Name the class column with --target, such as {listed([*filter(None, [likely]), *others], 8)}."
        )
    if index.get(target) is None and study.row_ids is not None:
        ids = NameIndex([str(name) for name in study.table[study.row_ids].to_pylist()])
        if ids.get(target) is not None:
            raise InputError(f"{target!r} names a row, not a column; add --features-in-rows.")
    return index.names[index.find(target, "outcome")]
