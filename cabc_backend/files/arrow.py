"""Reading Parquet and Arrow files."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import groupby
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from cabc_backend.dataset.names import distinct
from cabc_backend.errors import InputError
from cabc_backend.files.content import is_gzipped, read_bytes
from cabc_backend.files.model import Loaded, Request
from cabc_backend.limits import check_memory

_NO_LIMIT = 2**31 - 1  # Thrift's default limits refuse the footer of a very wide file
_COLUMNS_AT_ONCE = 500
_SHORT = 10_000  # rows; beyond this, the values outweigh the bookkeeping


def read_parquet(path: Path, request: Request) -> Loaded:
    """A Parquet file, in little more memory than its values need.

    In a wide file the footer and the columns' readers outweigh the values. So columns are read in runs, and
    get their own arrays only once the footer is gone.
    """
    with _opened(path, "Parquet") as source:
        names, runs = _read_runs(source, request)
    columns = [column for run in runs for column in _unpacked(*run)]
    table = pa.Table.from_arrays(columns, names=distinct(names))
    del columns
    pa.default_memory_pool().release_unused()
    return Loaded(table, features_in_rows=request.features_in_rows)


def _read_runs(source: pa.NativeFile, request: Request) -> tuple[list[str], list[tuple[pa.ChunkedArray, int]]]:
    """The column names, and the columns: each array holds the given number of them, end to end."""
    reader = pq.ParquetReader()
    reader.open(source, thrift_string_size_limit=_NO_LIMIT, thrift_container_size_limit=_NO_LIMIT)
    n_rows, n_leaves = reader.metadata.num_rows, reader.metadata.num_columns
    request.check(n_rows, n_leaves)
    check_memory(8 * n_rows * n_leaves, "Reading this file")
    names = reader.schema_arrow.names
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
    return names, runs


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
    return Loaded(table.rename_columns(distinct(table.schema.names)), features_in_rows=request.features_in_rows)


@contextmanager
def _opened(path: Path, kind: str) -> Iterator[pa.NativeFile]:
    with pa.BufferReader(read_bytes(path)) if is_gzipped(path) else pa.OSFile(str(path)) as source:
        try:
            yield source
        except (pa.ArrowException, OSError, UnicodeDecodeError):
            raise InputError(f"the {kind} file is cut short or damaged; copy or write it again.") from None
