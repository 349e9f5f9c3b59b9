"""Putting arrays into the tables that `schemas` declares."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa

from cabc_backend.tables.names import distinct


def table_of(schema: pa.Schema, columns: Mapping[str, Any]) -> pa.Table:
    """A table from numpy arrays or lists, in which NaN, infinity and None become missing."""
    return pa.table([_array(columns[field.name], field.type) for field in schema], schema=schema)


def table_of_rows(schema: pa.Schema, rows: Sequence[Mapping[str, Any]]) -> pa.Table:
    """The same from a mapping per row. What a row lacks is missing."""
    return table_of(schema, {name: [row.get(name) for row in rows] for name in schema.names})


def with_ids(predictions: pa.Table, table: pa.Table, row_ids: str | None, rows: np.ndarray) -> pa.Table:
    """The predictions for these rows of `table`, if there are any, led by their ids or else by their numbers."""
    rows = rows[: len(predictions)]
    if row_ids is None:
        return predictions.add_column(0, "row", pa.array(rows + 1, pa.int32()))
    name = distinct([*predictions.schema.names, row_ids])[-1]
    return predictions.add_column(0, name, table[row_ids].take(rows))


def plain(value: Any) -> Any:
    """A Python value for a numpy one, and None for NaN and infinity."""
    value = value.item() if isinstance(value, np.generic) else value
    return None if isinstance(value, float) and not np.isfinite(value) else value


def _array(values: Any, kind: pa.DataType) -> pa.Array:
    if isinstance(values, pa.Array):
        return values.cast(kind)
    if kind == pa.float64():
        values = np.asarray(values, np.float64)
        return pa.array(values, mask=~np.isfinite(values))
    return pa.array(values, kind, from_pandas=True)
