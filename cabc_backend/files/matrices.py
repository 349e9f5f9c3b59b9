"""What the omics formats share: a row per feature, with columns of samples and columns of descriptions."""

from collections.abc import Container, Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cabc_backend.files.cells import table_of_rows
from cabc_backend.files.grid import Grid
from cabc_backend.files.model import Loaded, Request
from cabc_backend.tables.names import NameIndex, distinct


def matrix_of_rows(
    header: list[str], body: Grid, sample_columns: Sequence[int], request: Request, missing: Container[str] = ()
) -> Loaded:
    """The features' names and values. The other columns, in which `missing` applies, describe them."""
    loaded = table_of_rows(header, body, replace(request, features_in_rows=True))
    names, n_rows = loaded.table.schema.names, loaded.table.num_rows
    named_by = 0 if request.id_column is None else NameIndex(names).find(request.id_column, "id")
    others = sorted(set(range(len(names))) - {named_by, *sample_columns})
    described = [(names[at], body.columns(np.array([at])).to_pylist()) for at in others]
    features = text_table(described, missing) if described and len(body) == n_rows else None
    return replace(loaded, table=loaded.table.select([named_by, *sample_columns]), features=features)


def text_table(columns: list[tuple[str, list[str]]], missing: Container[str] = ()) -> pa.Table:
    """A table of (name, cells), in which empty cells and those in `missing` are missing."""
    arrays = [
        pa.array([cell if cell and cell not in missing else None for cell in cells], pa.string())
        for _, cells in columns
    ]
    return pa.table(arrays, names=distinct(name for name, _ in columns))
