"""Reading a table from any supported file. The content decides the format, not the name."""

from collections.abc import Container
from pathlib import Path

import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.files import genepattern, geo
from cabc_backend.files.arrow import read_arrow, read_parquet
from cabc_backend.files.content import read_bytes, read_text, reading
from cabc_backend.files.frames import read_frame
from cabc_backend.files.grid import grid_of_text
from cabc_backend.files.model import Loaded, Request, Source
from cabc_backend.files.qiime import table_of_cells
from cabc_backend.files.workbook import XLS, ZIP, read_workbook
from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.names import find_column, is_count_name, is_id_name, is_row_number_name
from cabc_backend.tables.numeric_roles import fate_by_name

_PARQUET, _ARROW = (b"PAR1",), (b"ARROW1", b"\xff\xff\xff\xff")


def read_table(source: Source, request: Request) -> Loaded:
    """Read delimited text, a workbook, Parquet, Arrow, GCT or a GEO file, gzipped or not; or a frame."""
    if not isinstance(source, Path):
        return read_frame(source, request)
    with reading(source):
        content = table_or_text(source, request)
        return content if isinstance(content, Loaded) else table_of_text(content, request)


def table_or_text(path: Path, request: Request) -> Loaded | str:
    """The table in a binary file, or the text of any other."""
    signature = read_bytes(path, 6)
    if signature.startswith(_PARQUET):
        return read_parquet(path, request)
    if signature.startswith(_ARROW):
        return read_arrow(path, request)
    if signature.startswith((ZIP, XLS)):
        return read_workbook(read_bytes(path), request)
    return read_text(path, request.most_lines)


def table_of_text(text: str, request: Request) -> Loaded:
    """The table in a text."""
    if genepattern.GCT.match(text):
        return genepattern.read_gct(text, request)
    if geo.SERIES_MATRIX.match(text):
        return geo.read_series_matrix(text, request)
    if geo.SOFT.match(text):
        return geo.read_data_set(text, request)
    if genepattern.CLS.match(text):
        raise InputError("a CLS file holds only classes; give the data first, and this file with --samples.")
    return table_of_cells(grid_of_text(text), request)


def find_row_ids(table: pa.Table, given: str | None, index: Container[str] = ()) -> str | None:
    """The column that names the rows: the one given, or one whose values are all there and all different.

    It is in the file's `index` or has an id's name, or else it is the first column and holds text. Whole numbers
    must also fit their name. Names go before row numbers.
    """
    names = table.schema.names
    if given is not None:
        return find_column(names, given, "id")
    named = [at for at, name in enumerate(names) if name in index or is_id_name(name)]
    named.sort(key=lambda at: is_row_number_name(names[at]) and table.field(at).type != pa.string())
    for at in dict.fromkeys([*named, *range(min(1, len(names)))]):
        column = table.column(at)
        is_text = pa.types.is_string(column.type) or pa.types.is_large_string(column.type)
        could_name = is_text or (pa.types.is_integer(column.type) and (names[at] in index or _is_id(names[at], column)))
        if could_name and pc.count_distinct(column).as_py() == len(column):
            return names[at]
    return None


def _is_id(name: str, numbers: pa.ChunkedArray) -> bool:
    if is_count_name(name):
        return fate_by_name(name, numbers.to_numpy()) is not None
    return is_id_name(name)
