"""A study's files as one table of samples in rows, with their classes."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import pyarrow as pa

from cabc_backend.files import genepattern, geo
from cabc_backend.files.content import reading
from cabc_backend.files.model import Loaded, Request, Source, Spelling, no_spelling
from cabc_backend.files.tables import find_row_ids, read_table, table_of_text, table_or_text
from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.cells import MISSING, NUMBER, matches
from cabc_backend.tables.columns import kind_of, read_names
from cabc_backend.tables.dataset import TEXT
from cabc_backend.tables.join import Joined, join_samples
from cabc_backend.tables.known_forms import recognised
from cabc_backend.tables.layout import samples_in_rows
from cabc_backend.tables.names import distinct, find_column, is_id_name, is_row_number_name
from cabc_backend.tables.study import Study


@dataclass(frozen=True)
class LoadedStudy(Study):
    """A study with `index` and `spelling` of `Loaded`."""

    index_columns: list[str] = field(default_factory=list)
    spelling: Spelling = no_spelling


def read_study(source: Source, request: Request, samples_source: Source | None = None) -> LoadedStudy:
    """Read the data, give it a row per sample, and add what the sample table says."""
    samples = None if samples_source is None else _read_samples(samples_source, request)
    loaded = read_table(source, replace(request, is_study=True))
    if isinstance(samples, Loaded) and request.id_column is None and _names_come_last(loaded, samples.table):
        return read_study(source, replace(request, id_column=loaded.table.field(-1).name), samples_source)
    if isinstance(samples, Loaded) and not loaded.features_in_rows and _ids_head_the_columns(loaded, samples.table):
        study = read_study(source, replace(request, features_in_rows=True), samples_source)
        turned = "The sample table's ids head the data's columns, so the features are taken to be in rows."
        return replace(study, warnings=[turned, *study.warnings])
    rearranged: Study | None
    if loaded.features_in_rows:
        rearranged = _turned(loaded, request.id_column)
    else:
        rearranged = recognised(loaded.table, request.pivot, request.pivot_values)
    if rearranged is None:
        row_ids = find_row_ids(loaded.table, request.id_column, loaded.index)
        study = LoadedStudy(loaded.table, row_ids, index_columns=loaded.index, spelling=loaded.spelling)
    else:
        study = LoadedStudy(**vars(rearranged))
    study = replace(study, warnings=[*loaded.warnings, *study.warnings])

    table_id = study.row_ids if loaded.features_in_rows else request.id_column
    if isinstance(samples, list):
        study = _with_labels(study, samples, samples_source)
    if loaded.samples is not None:
        study = _with_samples(study, Loaded(loaded.samples), table_id, request.keep_all)
    if isinstance(samples, Loaded):
        study = replace(study, warnings=[*study.warnings, *(f"{samples_source}: {one}" for one in samples.warnings)])
        study = _with_samples(study, samples, table_id, request.keep_all)
    return study


def _with_labels(study: LoadedStudy, labels: list[str], path: Path | None) -> LoadedStudy:
    if len(labels) != study.table.num_rows:
        raise InputError(
            f"{path} has {len(labels):,} labels and the data has {study.table.num_rows:,} samples; "
            "a CLS file is matched by position, so give the one that belongs to this table, "
            "and check whether the features are in rows."
        )
    name = distinct([*study.table.schema.names, "class"])[-1]
    table = study.table.append_column(name, pa.array(labels, pa.string()))
    return replace(study, table=table, annotations=[*study.annotations, name])


def _with_samples(study: LoadedStudy, samples: Loaded, table_id: str | None, keep_all: bool) -> LoadedStudy:
    joined = join_samples(study.table, samples.table, table_id=table_id, keep_all=keep_all)
    return replace(joined.onto(study), spelling=_joined_spelling(joined, study.spelling, samples.spelling))


def _joined_spelling(joined: Joined, of_data: Spelling, of_samples: Spelling) -> Spelling:
    def spelling(name: str) -> pa.Array | None:
        rows: Sequence[int | None]
        if name in joined.added:
            cells, rows = of_samples(joined.added[name]), joined.sample_rows
        else:
            cells, rows = of_data(name), joined.rows
        return None if cells is None else cells.take(pa.array(rows, pa.int64()))

    return spelling


def _turned(loaded: Loaded, id_column: str | None) -> Study:
    """A table of features in rows, turned. No level of its index is a sample."""
    table = loaded.table
    if loaded.index:
        names_from = find_column(table.schema.names, id_column or loaded.index[0], "feature name")
        table = table.drop_columns([name for name in loaded.index if name != names_from])
    elif id_column is None:
        _check_names_come_first(table)
    return samples_in_rows(table, names_from=id_column, described_by=loaded.features)


def _check_names_come_first(table: pa.Table) -> None:
    if _could_be_named_last(table):
        first, last = table.field(0).name, table.field(-1).name
        raise InputError(f"The features could be named by {first!r} or by {last!r}; choose one with --id-column.")


def _could_be_named_last(table: pa.Table) -> bool:
    """Numbers can name features, but they may be a sample's if names or a pandas index stand last."""
    if table.num_columns < 2 or is_id_name(table.field(0).name):
        return False
    tops = (pa.array(map(str, table.column(at).slice(0, 100).to_pylist()), pa.string()) for at in (0, -1))
    first, last = (matches(top, f"{NUMBER}|{MISSING}") for top in tops)
    return bool(first.all() and (2 * last.sum() < len(last) or is_row_number_name(table.field(-1).name)))


def _names_come_last(loaded: Loaded, samples: pa.Table) -> bool:
    """Whether the sample table settles that doubt, by having the first column's name among its ids."""
    if not loaded.features_in_rows or loaded.index or not _could_be_named_last(loaded.table):
        return False
    texts = (read_names(column) for column in samples.columns if kind_of(column.type) == TEXT)
    return any(loaded.table.field(0).name in names for names in texts)


def _ids_head_the_columns(loaded: Loaded, samples: pa.Table) -> bool:
    """Whether most of the data's columns are named after samples, and none of its rows is."""
    headers = set(loaded.table.schema.names)
    texts = [set(read_names(column)) - {""} for column in samples.columns if kind_of(column.type) == TEXT]
    ids = max(texts, key=lambda ids: len(ids & headers), default=set())
    if 2 * len(ids & headers) <= loaded.table.num_columns:
        return False
    return all(ids.isdisjoint(read_names(column)) for column in loaded.table.columns if kind_of(column.type) == TEXT)


def _read_samples(source: Source, request: Request) -> Loaded | list[str]:
    """A sample table, or a CLS file's labels."""
    request = replace(request, features_in_rows=False, id_column=None, header_row=None)
    request = replace(request, sheet=request.samples_sheet, sheet_option="--samples-sheet")
    if not isinstance(source, Path):
        return read_table(source, request)
    with reading(source):
        content = table_or_text(source, request)
        if isinstance(content, Loaded):
            return content
        if genepattern.CLS.match(content):
            return genepattern.read_cls(content)
        if geo.SERIES_MATRIX.match(content):
            return Loaded(geo.read_series_samples(content))
        return table_of_text(content, request)
