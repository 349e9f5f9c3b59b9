"""Reading Parquet and Arrow files."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from cabc_backend.files.content import is_gzipped, read_bytes
from cabc_backend.files.model import Loaded, Request
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.limits import check_memory
from cabc_backend.tables.names import distinct, is_row_number_name

_NO_LIMIT = 2**31 - 1  # Thrift's default limits refuse the footer of a very wide file
_COLUMNS_AT_ONCE = 500
_SHORT = 10_000  # rows; beyond this, the values outweigh the bookkeeping


def read_parquet(path: Path, request: Request) -> Loaded:
    """A Parquet file, in little more memory than its values need.

    In a wide file the footer and the columns' readers outweigh the values. So columns are read in runs, and
    get their own arrays only once the footer is gone.
    """
    with _opened(path, "Parquet") as source:
        names, index, runs = _read_runs(source, request)
    columns = [column for run in runs for column in _unpacked(*run)]
    table = pa.Table.from_arrays(columns, names=distinct(names))
    del columns
    pa.default_memory_pool().release_unused()
    return index_first(table, index, request)


def _read_runs(
    source: pa.NativeFile, request: Request
) -> tuple[list[str], list[Any], list[tuple[pa.ChunkedArray, int]]]:
    """The column names, the pandas index, and the columns: each array holds the given number of them, end to end."""
    reader = pq.ParquetReader()
    reader.open(
        source,
        thrift_string_size_limit=_NO_LIMIT,
        thrift_container_size_limit=_NO_LIMIT,
        page_checksum_verification=True,
    )
    n_rows, n_leaves = reader.metadata.num_rows, reader.metadata.num_columns
    request.check(n_rows, n_leaves)
    check_memory(8 * n_rows * n_leaves, "Reading this file")
    schema = reader.schema_arrow
    names, index = schema.names, pandas_index(schema)
    del schema
    # A nested column has several leaves, which cannot be read apart.
    step = _COLUMNS_AT_ONCE if len(names) == n_leaves and n_rows <= _SHORT else max(n_leaves, 1)
    runs = []
    for start in range(0, n_leaves, step):
        part = reader.read_all(list(range(start, min(start + step, n_leaves))), use_threads=n_rows > _SHORT)
        part.validate(full=True)
        for kind, group in groupby(part.columns, lambda column: column.type):
            columns = list(group)
            if 0 < n_rows <= _SHORT and pa.types.is_primitive(kind):
                flat = pa.concat_arrays([chunk for column in columns for chunk in column.chunks])
                runs.append((pa.chunked_array([flat]), len(columns)))
            else:
                runs += [(column, 1) for column in columns]
    return names, index, runs


def _unpacked(run: pa.ChunkedArray, n_columns: int) -> list[pa.ChunkedArray]:
    length = len(run) // n_columns
    return [run.slice(place * length, length) for place in range(n_columns)]


def read_arrow(path: Path, request: Request) -> Loaded:
    """An Arrow (Feather) file or stream."""
    with _opened(path, "Arrow") as source:
        is_file = source.read(6) == b"ARROW1"
        source.seek(0)
        table = (pa.ipc.open_file if is_file else pa.ipc.open_stream)(source).read_all()
        request.check(table.num_rows, table.num_columns)
        table.validate(full=True)
        index = pandas_index(table.schema)
    return index_first(table.rename_columns(distinct(table.schema.names)), index, request)


def pandas_index(schema: pa.Schema) -> list[Any]:
    """The levels of the index that pandas recorded. The rest of its record, an entry per column, is not parsed."""
    record = (schema.metadata or {}).get(b"pandas", b"").decode()
    found = re.search(r'"index_columns"\s*:\s*(?=\[)', record)
    return json.JSONDecoder().raw_decode(record, found.end())[0] if found else []


def index_first(table: pa.Table, levels: list[Any], request: Request) -> Loaded:
    """The table with its pandas index in front, where ids are looked for, unless that only counts the rows.

    pandas stores an index as the last columns, or as a range if it goes up in equal steps.
    """
    index = []
    for level in levels:
        match level:
            case {"name": str(name), "start": int(start), "stop": int(stop), "step": int(step)} if step:
                if len(values := range(start, stop, step)) == table.num_rows and not is_row_number_name(name):
                    index.append(distinct([*table.schema.names, name])[-1])
                    table = table.append_column(index[-1], pa.array(values, pa.int64()))
            case str(name) if name in table.schema.names:
                if not (is_row_number_name(name) and pa.types.is_integer(table.field(name).type)):
                    index.append(name)
    if index:
        table = table.select([*index, *(name for name in table.schema.names if name not in index)])
    return Loaded(table, features_in_rows=request.features_in_rows, index=index)


@contextmanager
def _opened(path: Path, kind: str) -> Iterator[pa.NativeFile]:
    pa.array(pd.array([], "period[D]"))  # makes pandas register its types, without which a period reads as a number
    with pa.BufferReader(read_bytes(path)) if is_gzipped(path) else pa.OSFile(str(path)) as source:
        try:
            yield source
        except (pa.ArrowException, OSError, UnicodeDecodeError, json.JSONDecodeError):
            raise InputError(f"the {kind} file is cut short or damaged; copy or write it again.") from None
