"""A study's files as one table of samples in rows, with their classes."""

from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import pyarrow as pa

from cabc_backend.files import omics
from cabc_backend.files.content import reading
from cabc_backend.files.model import Loaded, Request, Spelling
from cabc_backend.files.tables import find_row_ids, read_table, table_of_text, table_or_text
from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.cells import MISSING, NUMBER, matches
from cabc_backend.tables.layout import Joined, join_samples, samples_in_rows
from cabc_backend.tables.names import distinct, find_column, is_id_name, is_row_number_name


class Study(NamedTuple):
    """Samples in rows.

    Attributes
    ----------
    row_ids
        The column of sample ids, if there is one.
    annotations
        The columns that came from a sample table.
    index_columns, spelling
        `index` and `spelling` of `Loaded`.
    """

    table: pa.Table
    row_ids: str | None
    annotations: list[str]
    warnings: list[str]
    index_columns: list[str]
    spelling: Spelling


def read_study(path: Path, request: Request, samples_path: Path | None = None) -> Study:
    """Read the data, turn it if its features are in rows, and add what the sample table says."""
    samples = None if samples_path is None else _read_samples(samples_path, request)
    loaded = read_table(path, request)
    table, warnings, spelling = loaded.table, loaded.warnings, loaded.spelling
    if loaded.features_in_rows:
        table = _turned(loaded, request.id_column)
        row_ids, index = table.field(0).name, []
    else:
        row_ids, index = find_row_ids(table, request.id_column, loaded.index), loaded.index

    annotations: list[str] = []
    if isinstance(samples, list):
        if len(samples) != table.num_rows:
            raise InputError(
                f"{samples_path} has {len(samples):,} labels and {path} has {table.num_rows:,} samples; "
                "a CLS file is matched by position, so give the one that belongs to this table."
            )
        annotations.append(distinct([*table.schema.names, "class"])[-1])
        table = table.append_column(annotations[0], pa.array(samples, pa.string()))
    sample_tables = [] if loaded.samples is None else [Loaded(loaded.samples)]
    if isinstance(samples, Loaded):
        sample_tables.append(samples)
        warnings = [*warnings, *(f"{samples_path}: {warning}" for warning in samples.warnings)]
    for sample_table in sample_tables:
        table_id = row_ids if loaded.features_in_rows else request.id_column
        joined = join_samples(table, sample_table.table, table_id=table_id)
        table, spelling = joined.table, _joined_spelling(joined, spelling, sample_table.spelling)
        row_ids = row_ids or table.field(0).name
        annotations += joined.added
        warnings = [*warnings, *joined.warnings]
    return Study(table, row_ids, annotations, warnings, index, spelling)


def _joined_spelling(joined: Joined, of_data: Spelling, of_samples: Spelling) -> Spelling:
    def spelling(name: str) -> pa.Array | None:
        if name in joined.added:
            cells, rows = of_samples(joined.added[name]), joined.sample_rows
        else:
            cells, rows = of_data(name), joined.rows
        return None if cells is None else cells.take(rows)

    return spelling


def _turned(loaded: Loaded, id_column: str | None) -> pa.Table:
    """A table of features in rows, turned. No level of its index is a sample."""
    table = loaded.table
    if loaded.index:
        names_from = find_column(table.schema.names, id_column or loaded.index[0], "feature name")
        table = table.drop_columns([name for name in loaded.index if name != names_from])
    elif id_column is None:
        _check_names_come_first(table)
    return samples_in_rows(table, names_from=id_column)


def _check_names_come_first(table: pa.Table) -> None:
    """Numbers can name features, but not when they look like a sample's and names or a pandas index stand last."""
    if table.num_columns < 2 or is_id_name(table.field(0).name):
        return
    ends = (table.field(0).name, table.field(-1).name)
    tops = (pa.array(map(str, table[name].slice(0, 100).to_pylist()), pa.string()) for name in ends)
    first, last = (matches(top, f"{NUMBER}|{MISSING}") for top in tops)
    if first.all() and (2 * last.sum() < len(last) or is_row_number_name(ends[1])):
        raise InputError(f"The features could be named by {ends[0]!r} or by {ends[1]!r}; choose one with --id-column.")


def _read_samples(path: Path, request: Request) -> Loaded | list[str]:
    """A sample table, or a CLS file's labels."""
    request = replace(request, features_in_rows=False, id_column=None, sheet=request.samples_sheet, header_row=None)
    with reading(path):
        content = table_or_text(path, request)
        if isinstance(content, Loaded):
            return content
        if omics.CLS.match(content):
            return omics.read_cls(content)
        if omics.SERIES_MATRIX.match(content):
            return Loaded(omics.read_series_samples(content))
        return table_of_text(content, request)
