"""From rows of cells to typed columns. A column holds numbers only if all of its values are numbers."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.files.grid import BLOCK, Grid
from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.cells import (
    DIGITS,
    INTEGER,
    MISSING,
    NUMBER,
    SYMBOLS,
    amount_pattern,
    matches,
    number_pattern,
    parse,
    plain,
    workbook_text,
)

DECIMAL_MARKS = {"point": ".", "comma": ","}

_TOP = 10  # rows, which show whether a column has a symbol
_PLAIN = r"-?(?:0|[1-9]\d{0,14})?(?:\.\d*)?(?:[eE][-+]\d+)?"  # as programs write numbers; not 007, 2E3 or a long id


def typed_columns(body: Grid, names: list[str], as_text: list[int], decimal: str | None) -> list[pa.Array]:
    """The columns as int64, float64 or text.

    Parameters
    ----------
    as_text
        Columns of ids or labels, which keep their spelling even if they look like numbers.
    decimal
        A key of `DECIMAL_MARKS`, or None to go by the file's evidence.
    """
    everything = np.arange(len(names))
    rest = np.setdiff1d(everything, as_text)
    integers = _fitting(body, rest, INTEGER)
    rest = np.setdiff1d(rest, integers)
    rest = np.setdiff1d(rest, _fitting(body, rest, DIGITS))  # codes such as 007
    by_mark = _by_decimal_mark(body, names, rest, decimal)

    columns: list[pa.Array] = [None] * len(names)

    def fill(indices: np.ndarray, kind: pa.DataType, mark: str = ".") -> None:
        for block in _blocks(body, indices):
            cells = body.columns(block)
            flat = _text(body.unguarded(cells)) if kind == pa.string() else parse(cells, kind, mark)
            for place, index in enumerate(block.tolist()):
                columns[index] = flat.slice(place * len(body), len(body))

    fill(integers, pa.int64())
    for mark, indices in by_mark.items():
        fill(indices, pa.float64(), mark)
    fill(np.setdiff1d(everything, np.concatenate([integers, *by_mark.values()])), pa.string())
    return columns


def with_plain_amounts(body: Grid, indices: np.ndarray, accounts: bool) -> Grid:
    """The rows with plain numbers in those of the columns whose values all have the same symbol, such as $ or %."""
    marked = matches(body[:_TOP].columns(indices), f".*[{SYMBOLS}].*").reshape(-1, len(body[:_TOP])).any(axis=1)
    found = [_fitting(body, indices[marked], amount_pattern(symbol, accounts)) for symbol in SYMBOLS]
    if accounts:
        unread = np.setdiff1d(indices, _fitting(body, indices, NUMBER))
        found.append(_fitting(body, unread, amount_pattern("", accounts)))
    if not len(columns := np.concatenate(found)):
        return body
    chosen = np.zeros(len(body.cells), bool)
    chosen[np.add.outer(columns, body.starts)] = True
    return replace(body, cells=pc.replace_with_mask(body.cells, chosen, plain(body.cells.filter(chosen))))


def lost_spelling(body: Grid, index: int, column: pa.ChunkedArray, typed_output: bool) -> pa.Array | None:
    """The cells that a typed column was made from, or None if its numbers should be written.

    They should where they give the same cells; where the cells have a comma or points between thousands, which
    would be misread beside the plain numbers of other columns; and, for `typed_output`, where all cells are plain
    numbers that stay distinct.
    """
    if column.type not in (pa.int64(), pa.float64()):
        return None
    cells = body[: len(column)].columns(np.array([index]))
    texts = _text(cells)
    from_workbook = body.separator is None
    if from_workbook:
        again = pa.array([None if value is None else workbook_text(value) for value in column.to_pylist()], texts.type)
    else:
        again = column.cast(texts.type).combine_chunks()
    if again.equals(texts):
        return None
    large = np.abs(column.to_numpy()) >= 1000
    if matches(cells, ".*,.*").any() or (large & matches(cells, r"\D*\d{1,3}\.\d{3}\b.*")).any():
        return None
    if typed_output and not from_workbook and matches(cells, f"{_PLAIN}|{MISSING}").all():
        distinct = pc.count_distinct(column) == pc.count_distinct(cells.filter(column.is_valid().combine_chunks()))
        return None if distinct else texts
    return texts


def _text(cells: pa.Array) -> pa.Array:
    texts = pc.if_else(pc.equal(cells, ""), pa.scalar(None, cells.type), cells)
    return texts.cast(pa.string()) if texts.nbytes < 2**31 else texts


def _blocks(body: Grid, indices: np.ndarray) -> Iterator[np.ndarray]:
    step = max(1, BLOCK // len(body))
    return (indices[start : start + step] for start in range(0, len(indices), step))


def _fitting(body: Grid, indices: np.ndarray, pattern: str) -> np.ndarray:
    """Those of the columns in which every cell matches or is missing. Most that fail do so at the top."""
    for rows in (body[:3], body):
        fits = [
            block[matches(rows.columns(block), f"{pattern}|{MISSING}").reshape(len(block), -1).all(axis=1)]
            for block in _blocks(rows, indices)
        ]
        indices = np.concatenate([indices[:0], *fits])
    return indices


def _by_decimal_mark(body: Grid, names: list[str], indices: np.ndarray, decimal: str | None) -> dict[str, np.ndarray]:
    """The columns of numbers under their decimal mark. A value such as 1.234 or 1,234 fits both marks."""
    if decimal is not None:
        mark = DECIMAL_MARKS[decimal]
        by_mark = {mark: _fitting(body, indices, number_pattern(mark))}
        if body.has_fractions and mark == ",":
            by_mark["."] = _fitting(body, indices, number_pattern(".", thousands=False))
            by_mark[","] = np.setdiff1d(by_mark[","], by_mark["."])
        return by_mark
    point, comma = (_fitting(body, indices, number_pattern(mark)) for mark in ".,")
    only_point, only_comma = np.setdiff1d(point, comma), np.setdiff1d(comma, point)
    if len(only_comma) and not len(only_point) and not body.has_fractions:
        return {",": comma}
    if len(only_comma) or not len(only_point) or body.has_fractions:
        _refuse_ambiguous(body, names, np.intersect1d(point, comma))
    return {".": point, ",": only_comma}


def _refuse_ambiguous(body: Grid, names: list[str], indices: np.ndarray) -> None:
    """Refuse values that fit both marks, unless the separator says that a point is a decimal one."""
    for block in _blocks(body, indices):
        cells = body.columns(block)
        unclear = matches(cells, ".*,.*")
        # Counts with points between thousands come with semicolons, or with some counts below 1000.
        like_counts = body.separator == ";" or (body.separator != "," and matches(cells, DIGITS).any())
        if like_counts and not body.has_fractions:
            unclear |= matches(cells, r".*\..*")
        if unclear.any():
            column, row = divmod(int(unclear.argmax()), len(body))
            raise InputError(
                f"{cells[int(unclear.argmax())].as_py()!r} in row {body.numbers[row]:,} of the column "
                f"{names[block[column]]!r} could have a decimal mark or a thousands separator, and the other "
                "numbers do not settle it; say which mark is the decimal one with --decimal point or "
                "--decimal comma."
            )
