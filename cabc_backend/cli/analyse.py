"""From a job's files to the result for one table."""

from collections.abc import Callable, Container, Iterable
from dataclasses import replace
from pathlib import Path
from pkgutil import resolve_name
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.cli.job import ANALYSES, Job, StudyFileSettings
from cabc_backend.cli.terminal import ProgressBar
from cabc_backend.files.feature_sets import read_feature_sets
from cabc_backend.files.model import Request, Spelling
from cabc_backend.files.study import Study, read_study
from cabc_backend.files.tables import find_row_ids, read_table
from cabc_backend.files.writers import check_sheet, check_workbook
from cabc_backend.results.result import Result
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.limits import check_items
from cabc_backend.runtime.progress import Status
from cabc_backend.settings.abc import ABCSettings
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.tables.labels import read_labels
from cabc_backend.tables.names import NameIndex, counted, find_column, guess_target, listed


def analyse(job: Job, path: Path, bar: ProgressBar, scheduler: str | None) -> Result:
    """Read one of the job's tables, say what was understood, and run the analysis."""
    bar(Status(0.0, "Reading"))
    try:
        if isinstance(job.settings, ABCSettings):
            return _classify(job, job.settings, path, bar)
        assert isinstance(job.settings, SelectionSettings)
        return _select(job, job.settings, path, bar, scheduler)
    except MemoryError:
        raise InputError(f"The memory ran out on {path}; use fewer threads or a larger machine.") from None


def _function(job: Job) -> Callable[..., Result]:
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


def _classify(job: Job, settings: ABCSettings, path: Path, bar: ProgressBar) -> Result:
    measured = tuple(filter(None, [settings.value, settings.quantity]))
    request = _request(
        job,
        settings.item,
        settings.group,
        measured=measured,
        keep_spelling=settings.item is None,
        check_shape=lambda rows, _: check_items(rows),
    )
    loaded = read_table(path, request)
    table = loaded.table
    bar.warn(loaded.warnings)
    if settings.value is None:
        raise InputError(f"Name the column to classify with --value; there are {listed(table.schema.names, 12)}.")
    if job.files.format == "xlsx" and settings.item is None:
        check_workbook({"items": table})
    bar.say(f"{counted(table.num_rows, 'row')}, {counted(table.num_columns, 'column')}")
    row_ids = find_row_ids(table, job.files.id_column) if job.files.id_column else None
    result = _function(job)(table, settings, row_ids=row_ids, progress=bar)
    used = cast(ABCSettings, result.settings)
    return _as_written(result, "items", {used.value, used.quantity}, loaded.spelling)


def _select(job: Job, settings: SelectionSettings, path: Path, bar: ProgressBar, scheduler: str | None) -> Result:
    files = job.files
    assert isinstance(files, StudyFileSettings)
    request = _request(
        job,
        settings.target,
        settings.subject,
        settings.site,
        features_in_rows=files.features_in_rows,
        samples_sheet=files.samples_sheet,
        keep_spelling=settings.pass_through,
    )
    study = read_study(path, request, job.samples)
    bar.warn(study.warnings)
    settings = _settings_for(study, settings, files.annotation_features)
    if files.format == "xlsx":
        check_sheet("features", study.table.num_columns - 1)
        check_sheet("selected", 1, getattr(settings, "n_features_to_select", None) or 1)
    groups = {}
    if job.feature_sets is not None:
        groups["groups"] = read_feature_sets(job.feature_sets, study.table.schema.names)
    result = _function(job)(
        study.table,
        settings,
        row_ids=study.row_ids,
        progress=bar,
        scheduler=scheduler,
        understood=bar.say,
        **groups,
    )
    rows = read_labels(study.table[settings.target], settings).rows
    return _as_written(result, "selected", {settings.target, *result.summary["panel"]}, study.spelling, rows)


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


def _settings_for(study: Study, settings: SelectionSettings, asked: tuple[str, ...]) -> SelectionSettings:
    """The settings with their lists taken apart, and with the index and the annotations excluded, unless asked for."""
    index = NameIndex(study.table.schema.names)
    target = _target(study, settings.target, index)
    labels = pc.unique(study.table[target]).to_pylist() if any("," in name for name in settings.classes) else []
    lists = {
        name: _split(getattr(settings, name), index)
        for name, spec in settings.specs().items()
        if spec.kind == "columns"
    }
    wanted = [find_column(study.annotations or index.names, name, "annotation") for name in _split(asked, index)]
    roles = filter(None, [study.row_ids, target, settings.subject, settings.site, *lists.get("always_keep", ())])
    used = {index.get(name) for name in [*roles, *wanted, *lists["exclude"]]}
    lists["exclude"] += tuple(
        name for name in [*study.index_columns, *study.annotations] if index.get(name) not in used
    )
    classes = _split(settings.classes, NameIndex([str(label) for label in labels]))
    return replace(settings, target=target, classes=classes, **lists)  # type: ignore[arg-type]


def _split(entries: Iterable[str], known: NameIndex) -> tuple[str, ...]:
    """The names in entries such as "a,b". A comma that is part of a known name stays."""
    lists = ([entry] if known.get(entry) is not None else entry.split(",") for entry in entries)
    return tuple(name if len(names) == 1 else name.strip() for names in lists for name in names if name)


def _target(study: Study, target: str | None, index: NameIndex) -> str:
    """The class column. The only annotation, as from a CLS file, needs no naming."""
    if target is None and len(study.annotations) == 1:
        return study.annotations[0]
    if target is None:
        texts = [field.name for field in study.table.schema if field.type == pa.string()]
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
    return index.names[index.find(target, "class")]
