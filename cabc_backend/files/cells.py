"""A table from the cells of a text file or a worksheet."""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.files.columns import lost_spelling, typed_columns, with_plain_amounts
from cabc_backend.files.grid import Grid
from cabc_backend.files.header import split_header
from cabc_backend.files.model import Loaded, Request, Spelling, no_spelling
from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.cells import INTEGER, MISSING, NUMBER, matches
from cabc_backend.tables.names import NameIndex, distinct, is_id_name
from cabc_backend.tables.totals import TOTAL_LABEL, adds_up

_MOST_LABEL_ROWS = 50


def table_of_grid(grid: Grid, request: Request) -> Loaded:
    """Find the header, and type the columns below it."""
    return table_of_rows(*split_header(grid, request.header_row), request)


def table_of_rows(header: list[str], body: Grid, request: Request) -> Loaded:
    """Name and type the columns of rows that are all as wide as the header."""
    request.check(len(body), len(header))
    names = distinct(name or (f"column {at + 1}" if at else "row") for at, name in enumerate(header))
    as_text = _text_columns(body, names, request)
    if len(body) > 1 and len(names) > 1 and matches(body.row(0), MISSING).all():  # dashes in place of units
        body = body[1:]
    written = body
    body = with_plain_amounts(body, _measured_columns(names, as_text, request), accounts=bool(request.measured))
    n_worded = _count_worded_rows(body, len(names), as_text)
    if n_worded and not request.features_in_rows:
        _refuse_second_header(body, names, as_text)
        n_worded = 0
    worded, body = body[:n_worded], body[n_worded:]

    warnings = []
    # An analysis of a few measured columns flags the totals itself, as it does for any other table.
    columns = None if request.measured else _columns_above_totals(body, names, as_text, request.decimal)
    if columns is None:
        columns = typed_columns(body, names, as_text, request.decimal)
    else:
        warnings.append(f"Left out row {body.numbers[-1]:,}, which holds the totals of the rows above it.")
    if n_worded:  # rows of class labels above the features
        tops = typed_columns(worded, names, list(range(len(names))), None)
        columns = [pa.chunked_array([top, rest.cast(top.type)]) for top, rest in zip(tops, columns, strict=True)]
    table = pa.Table.from_arrays(columns, names=names)
    spelling = _spelling(written, table, request)
    return Loaded(table, features_in_rows=request.features_in_rows, warnings=warnings, spelling=spelling)


def _spelling(body: Grid, table: pa.Table, request: Request) -> Spelling:
    if not request.keep_spelling or request.features_in_rows:
        return no_spelling
    places = {name: at for at, name in enumerate(table.schema.names)}

    def spelling(name: str) -> pa.Array | None:
        at = places.get(name)
        return None if at is None else lost_spelling(body, at, table.column(at), request.typed_output)

    return spelling


def _text_columns(body: Grid, names: list[str], request: Request) -> list[int]:
    """The columns of names, ids and labels, in which 1.10 or 2E3 is no number."""
    if request.all_text:
        return list(range(len(names)))
    index = NameIndex(names)
    given = [] if request.id_column is None else [index.find(request.id_column, "id")]
    if request.features_in_rows:
        return given or [0]
    labels = [at for at in map(index.get, request.labels) if at is not None]
    if (outcome := index.get(request.outcome or "")) in labels and _is_measurement(body.columns(np.array([outcome]))):
        labels.remove(outcome)
    ids = [at for at, name in enumerate(names) if is_id_name(name)]
    if names[:2] == ["label", "Group"]:  # mothur's
        ids.append(1)
    if request.measured:
        ids = [*{0, *ids}.difference(map(index.get, request.measured))]
    return given + labels + [at for at in ids if not matches(body.columns(np.array([at])), f"({INTEGER})?").all()]


def _is_measurement(cells: pa.Array) -> bool:
    """Whether an outcome has too many values for labels. Only the whole file tells what 1.503 means then."""
    return len(pc.unique(cells)) > (4 if matches(cells, ".*[.,].*").any() else 20)


def _measured_columns(names: list[str], as_text: list[int], request: Request) -> np.ndarray:
    """The columns that may be computed with. The others pass through, and keep any symbols."""
    if not request.measured:
        return np.setdiff1d(np.arange(len(names)), as_text)
    measured = [at for at in map(NameIndex(names).get, request.measured) if at is not None]
    return np.setdiff1d(measured, as_text).astype(int)


def _count_worded_rows(body: Grid, width: int, as_text: list[int]) -> int:
    """How many rows at the top hold words and no number, above a row that holds numbers."""
    others = np.setdiff1d(np.arange(width), as_text)
    for row in range(min(len(body), _MOST_LABEL_ROWS)):
        cells = body.row(row).take(others)
        if matches(cells, NUMBER).any() or matches(cells, MISSING).all():
            return row
    return 0


def _refuse_second_header(body: Grid, names: list[str], as_text: list[int]) -> None:
    """Refuse a first row that has words in most of the columns that otherwise hold numbers."""
    others = np.setdiff1d(np.arange(len(names)), as_text)
    below = body[1:20]
    numeric = others[matches(below.columns(others), NUMBER).reshape(len(others), -1).mean(axis=1) > 0.5]
    worded = numeric[~matches(body.row(0).take(numeric), MISSING)]
    if len(worded) > max(1, len(numeric) / 2):
        raise InputError(
            f"row {body.numbers[0]:,} has text where the rows below have numbers, such as "
            f"{body.row(0)[worded[0]].as_py()!r} in the column {names[worded[0]]!r}; delete the row if it "
            "holds units, name it with --header-row if it is the header, or add --features-in-rows if it "
            "holds the classes."
        )


def _columns_above_totals(
    body: Grid, names: list[str], as_text: list[int], decimal: str | None
) -> list[pa.Array] | None:
    """The columns without the last row, if that row is called a total and is one."""
    last = body.row(len(body) - 1)
    if len(body) < 3 or not matches(last, TOTAL_LABEL).any():
        return None
    columns = typed_columns(body[:-1], names, as_text, decimal)
    for column, cell in zip(columns, last.to_pylist(), strict=False):
        if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
            total = abs(pc.sum(column.cast(pa.float64(), safe=False)).as_py() or 0)
            readings = (re.sub(rf"[^\d{mark}]", "", cell).replace(",", ".") for mark in ".,")
            numbers = (float(text) for text in readings if re.fullmatch(r"\d+\.?\d*", text))
            if total and any(adds_up(number, total) for number in numbers):
                return columns
    return None
