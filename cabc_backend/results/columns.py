"""Putting arrays into the tables that `schemas` declares."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pyarrow as pa


def table_of(schema: pa.Schema, columns: Mapping[str, Any]) -> pa.Table:
    """A table from numpy arrays or lists, in which NaN, infinity and None become missing."""
    return pa.table([_array(columns[field.name], field.type) for field in schema], schema=schema)


def table_of_rows(schema: pa.Schema, rows: Sequence[Mapping[str, Any]]) -> pa.Table:
    """The same from a mapping per row. What a row lacks is missing."""
    return table_of(schema, {name: [row.get(name) for row in rows] for name in schema.names})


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
