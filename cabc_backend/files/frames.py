"""Reading a table that is in memory: a pandas or polars frame, or an Arrow table."""

from collections import defaultdict
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from cabc_backend.files.arrow import index_first, pandas_index
from cabc_backend.files.model import Loaded, Request
from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.layout import columns_of
from cabc_backend.tables.names import distinct


def read_frame(frame: Any, request: Request) -> Loaded:
    """The frame as it would be read from a Parquet file. It is not changed."""
    if isinstance(frame, pd.DataFrame):
        request.check(*frame.shape)
        return _read_pandas(frame, request)
    try:
        table = pa.table(frame)
    except (TypeError, ValueError):
        raise InputError(
            f"A {type(frame).__name__} is no table; give a pandas or polars DataFrame, an Arrow table or a file's path."
        ) from None
    request.check(table.num_rows, table.num_columns)
    plain = pa.Table.from_arrays(list(map(_without_views, table.columns)), distinct(table.schema.names))
    return index_first(plain, pandas_index(table.schema), request)


def _read_pandas(frame: pd.DataFrame, request: Request) -> Loaded:
    """Arrow's own conversion refuses repeated names and mixed columns, and is slow on a wide frame."""
    places: dict[Any, list[int]] = defaultdict(list)
    for at, dtype in enumerate(frame.dtypes):
        places[dtype].append(at)
    columns: dict[int, pa.Array] = {}
    for dtype, positions in places.items():
        if isinstance(dtype, np.dtype) and dtype.kind in "biuf":
            arrays = columns_of(frame.iloc[:, positions].to_numpy().T)
        else:
            arrays = [_array(frame.iloc[:, at]) for at in positions]
        columns.update(zip(positions, arrays, strict=True))

    index = frame.index
    levels = [] if isinstance(index, pd.RangeIndex) and index.name is None else range(index.nlevels)
    level_names = [f"__index_level_{at}__" if index.names[at] is None else index.names[at] for at in levels]
    names = distinct(map(str, [*frame.columns, *level_names]))
    arrays = [columns[at] for at in sorted(columns)] + [_array(index.get_level_values(at).to_series()) for at in levels]
    return index_first(pa.Table.from_arrays(arrays, names), names[len(columns) :], request)


def _array(values: pd.Series) -> pa.Array:
    if isinstance(values.dtype, pd.SparseDtype):
        values = values.sparse.to_dense()
    if isinstance(values.dtype, pd.CategoricalDtype) and isinstance(values.cat.categories, pd.IntervalIndex):
        values = values.cat.rename_categories(str)  # the bins of pandas.cut
    try:
        return pa.array(values)
    except (pa.ArrowException, OverflowError):  # such as numbers mixed with text
        return pa.array(values.astype("string"))


def _without_views(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """polars hands over text as string views, which few of Arrow's functions take."""
    if pa.types.is_string_view(column.type):
        return column.cast(pa.large_string())
    if pa.types.is_dictionary(column.type) and pa.types.is_string_view(column.type.value_type):
        chunks = [chunk.dictionary.cast(pa.large_string()).take(chunk.indices) for chunk in column.chunks]
        return pa.chunked_array(chunks, pa.large_string())
    return column
