"""Writing result tables as CSV, Parquet or one workbook."""

import datetime
import math
from contextlib import suppress
from decimal import Decimal
from io import BytesIO
from pathlib import Path
from traceback import clear_frames
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq

from cabc_backend.files.formulas import guard
from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.names import listed

_WORKBOOK_STEM = "results"
_MOST_ROWS, _MOST_COLUMNS, _MOST_CHARACTERS = 1_048_575, 16_384, 32_767  # Excel's, below a header
_DIGITS = 15  # that Excel keeps
_OTHER_FORMAT = "use --format csv or --format parquet."


def table_files(stems: list[str], file_format: str) -> list[str]:
    """The names of the files that hold these tables."""
    if file_format == "xlsx":
        return [f"{_WORKBOOK_STEM}.xlsx"]
    return [f"{stem}.{file_format}" for stem in stems]


def write_tables(tables: dict[str, pa.Table], folder: Path, file_format: str) -> list[str]:
    """Write the files that `table_files` names, and return warnings about what they do not hold as it was."""
    paths = [folder / name for name in table_files(list(tables), file_format)]
    if file_format == "xlsx":
        paths[0].write_bytes(_workbook(tables, folder))
        return []
    guarded: list[str] = []
    for table, path in zip(tables.values(), paths, strict=True):
        with path.open("wb") as file:
            if file_format == "parquet":
                pq.write_table(table, file, write_page_checksum=True)
            else:
                guarded += write_csv(table, file)
    if not guarded:
        return []
    return [
        f"In the CSV files, an apostrophe stands before text that a spreadsheet would run as a formula, such as "
        f"{listed(list(dict.fromkeys(guarded))[:3])}; --format xlsx and --format parquet need none."
    ]


def check_sheet(stem: str, n_rows: int, n_columns: int = 1) -> None:
    """Refuse a table that does not fit on a worksheet."""
    for count, most, what in ((n_rows, _MOST_ROWS, "rows"), (n_columns, _MOST_COLUMNS, "columns")):
        if count > most:
            raise InputError(f"The table {stem!r} has {count:,} {what} and a worksheet holds {most:,}; {_OTHER_FORMAT}")


def check_workbook(tables: dict[str, pa.Table]) -> None:
    """Refuse tables that a workbook could hold only in part."""
    for stem, table in tables.items():
        check_sheet(stem, table.num_rows, table.num_columns)
        for name, column in zip(table.schema.names, _simple(table).columns, strict=True):
            longest = pc.max(pc.utf8_length(column)).as_py() if column.type == pa.large_string() else None
            if max(longest or 0, len(name)) > _MOST_CHARACTERS:
                raise InputError(
                    f"The column {name[:80]!r} has a text of more than the {_MOST_CHARACTERS:,} characters "
                    f"that a worksheet's cell holds; {_OTHER_FORMAT}"
                )


def _simple(table: pa.Table) -> pa.Table:
    """The table with only numbers, flags, dates and text in it."""
    return pa.Table.from_arrays([_simple_column(column) for column in table.columns], table.schema.names)


def _simple_column(column: pa.ChunkedArray) -> pa.ChunkedArray:
    kind = column.type
    if pa.types.is_dictionary(kind):
        return _simple_column(column.cast(kind.value_type))
    if pa.types.is_timestamp(kind) or pa.types.is_time(kind):
        with suppress(pa.ArrowInvalid):  # with fractions of a second it becomes text, which keeps them all
            return column.cast(pa.timestamp("s", kind.tz) if pa.types.is_timestamp(kind) else pa.time32("s"))
    elif pa.types.is_duration(kind) or getattr(kind, "extension_name", "").startswith("pandas."):
        return pa.chunked_array([pa.array(column.to_pandas().astype(object).astype("string"), pa.large_string())])
    elif pa.types.is_primitive(kind) or pa.types.is_decimal(kind):
        return column
    try:
        return column.cast(pa.large_string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):  # lists, structs and bytes
        texts = [None if value is None else str(value) for value in column.to_pylist()]
        return pa.chunked_array([texts], pa.large_string())


def write_csv(table: pa.Table, file: BinaryIO) -> list[str]:
    """Write UTF-8 with commas and decimal points. Return examples of the texts that were kept from being formulas."""
    examples: list[str] = []

    def guarded(texts: pa.Array) -> pa.Array:
        safe = guard(texts)
        examples.extend(texts.filter(pc.not_equal(safe, texts))[:1].to_pylist())
        return safe

    columns = [
        guarded(column.combine_chunks()) if pa.types.is_large_string(column.type) else column
        for column in _simple(table).columns
    ]
    names = guarded(pa.array(table.schema.names, pa.string())).to_pylist()
    pyarrow.csv.write_csv(pa.Table.from_arrays(columns, names), file)
    return examples


def _workbook(tables: dict[str, pa.Table], scratch: Path) -> bytes:
    """The content of a workbook. Its rows wait in the folder `scratch` until they are packed."""
    import xlsxwriter

    check_workbook(tables)
    content = BytesIO()
    book = xlsxwriter.Workbook(content, {"constant_memory": True, "tmpdir": str(scratch), "use_zip64": True})
    styles: dict[type, Any] = {
        datetime.date: book.add_format({"num_format": "yyyy-mm-dd"}),
        datetime.datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
    }
    bold = book.add_format({"bold": True})
    for stem, table in tables.items():
        sheet = book.add_worksheet(stem)
        sheet.freeze_panes(1, 0)
        for at, name in enumerate(table.schema.names):
            sheet.set_column(at, at, min(max(len(name) + 2, 12), 40))
            sheet.write_string(0, at, name, bold)
        batches = (batch.columns for batch in _simple(table).to_batches(10_000))
        rows = (row for batch in batches for row in zip(*(c.to_pylist() for c in batch), strict=True))
        for number, row in enumerate(rows, 1):
            for at, value in enumerate(row):
                _write_cell(sheet, (number, at), value, styles)
    try:
        book.close()
    except xlsxwriter.exceptions.FileCreateError as error:
        (cause,) = error.args  # an OSError, such as a full disk
        clear_frames(cause.__traceback__)  # they hold an open archive, which would complain if it outlived `content`
        raise cause from None
    return content.getvalue()


def _write_cell(sheet: Any, place: tuple[int, int], value: Any, styles: dict[type, Any]) -> None:
    """Whatever a worksheet cannot hold exactly is written as text, and text is never a formula or a link."""
    if value is None or value != value:
        return
    if isinstance(value, bool):
        sheet.write_boolean(*place, value)
    elif (isinstance(value, float) and math.isfinite(value)) or (isinstance(value, int | Decimal) and _fits(value)):
        sheet.write_number(*place, value)
    elif type(value) in styles and value.year > 1900 and getattr(value, "tzinfo", None) is None:
        sheet.write_datetime(*place, value, styles[type(value)])
    else:
        sheet.write_string(*place, str(value))


def _fits(number: int | Decimal) -> bool:
    return abs(number) < 10**_DIGITS and Decimal(f"{number:.{_DIGITS}g}") == number
