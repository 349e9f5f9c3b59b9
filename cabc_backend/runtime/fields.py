"""The column types that KNIME accepts, and how a result column is declared."""

import pyarrow as pa

ROW_ID = "<RowID>"  # the name under which KNIME hands over its RowIDs
TEXT, COUNT, NUMBER, FLAG = pa.string(), pa.int32(), pa.float64(), pa.bool_()


def column(name: str, kind: pa.DataType, description: str) -> pa.Field:
    """A field with its description."""
    return pa.field(name, kind, metadata={"description": description})
