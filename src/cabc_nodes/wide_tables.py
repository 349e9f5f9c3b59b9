"""Make KNIME's own table conversion linear in the number of columns.

Two private functions rebuild the list of all column names once per column, and one of them runs on every
input before a node gets to see it. Both treat each column on its own, given the RowID column in front. So
they are replaced by versions that hand the originals a few columns at a time and join the results. KNIME
runs each extension in processes of its own, so no other node is affected.

A third function makes a new type object each time that a column's type is looked at. Numeric columns share one.
"""

import inspect
import logging
import re
import sys
from collections.abc import Callable, Iterator
from functools import cache, wraps
from typing import Any

import knime.extension as knext
import pyarrow as pa

BLOCK = 128
_NUMERIC = re.compile(rb"\.v2\.value\.(Double|Int|Long)ValueFactory")


def _blocks(width: int) -> Iterator[list[int]]:
    """The positions of all columns in blocks, each led by the RowID's."""
    return ([0, *range(start, min(start + BLOCK, width))] for start in range(1, width, BLOCK))


def _convert_in_blocks(convert: Callable[[pa.Schema], knext.Schema]) -> Callable[[pa.Schema], knext.Schema]:
    @wraps(convert)
    def convert_schema(schema: pa.Schema) -> knext.Schema:
        parts = (convert(pa.schema([schema.field(i) for i in block])) for block in _blocks(len(schema)))
        return knext.Schema.from_columns([column for part in parts for column in part])

    return convert_schema


def _wrap_in_blocks(wrap: Callable[[Any], Any]) -> Callable[[Any], Any]:
    @wraps(wrap)
    def wrap_arrays(table: pa.Table | pa.RecordBatch) -> pa.Table | pa.RecordBatch:
        if table.num_columns <= BLOCK:
            return wrap(table)
        parts = [wrap(table.select(block)).columns for block in _blocks(table.num_columns)]
        arrays = [parts[0][0], *(array for part in parts for array in part[1:])]
        return type(table).from_arrays(arrays, names=table.schema.names)

    return wrap_arrays


def _share_numeric_types(make: Callable[[pa.DataType, bytes], Any]) -> Any:
    remembered = cache(make)

    @wraps(make)
    def make_type(storage_type: pa.DataType, serialized: bytes) -> Any:
        return (remembered if _NUMERIC.search(serialized) else make)(storage_type, serialized)

    return staticmethod(make_type)


# module, function or method, its parameters, what makes its replacement
_REPLACEMENTS: list[tuple[str, str, list[str], Callable[[Any], Any]]] = [
    ("knime._arrow._table", "_convert_arrow_schema_to_knime", ["schema"], _convert_in_blocks),
    ("knime._arrow._types", "wrap_primitive_arrays", ["table"], _wrap_in_blocks),
    (
        "knime._arrow._types",
        "LogicalTypeExtensionType.__arrow_ext_deserialize__",
        ["storage_type", "serialized"],
        _share_numeric_types,
    ),
]


def install() -> None:
    """Replace the functions. One that a version of KNIME lacks or has reshaped is left alone."""
    for module_name, path, parameters, replacing in _REPLACEMENTS:
        class_name, _, name = path.rpartition(".")
        module = sys.modules.get(module_name)  # KNIME's launcher has imported it
        owner = getattr(module, class_name, None) if class_name else module
        original = getattr(owner, name, None)
        if callable(original) and list(inspect.signature(original).parameters) == parameters:
            setattr(owner, name, replacing(original))
    # This logger writes a debug record for every column, and the launcher sends each record to Java.
    logging.getLogger("knime.api.types").setLevel(logging.INFO)
