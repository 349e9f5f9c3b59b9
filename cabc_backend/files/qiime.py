"""QIIME's marks in a table that is otherwise ordinary."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from cabc_backend.files.cells import table_of_grid
from cabc_backend.files.grid import Grid
from cabc_backend.files.model import Loaded, Request

_TOP = 50  # rows, among which the header is
_FEATURE_HEADERS = {"#OTU ID", "#OTUID"}
_SAMPLE_HEADERS = {"#SampleID", "#Sample ID"}


def table_of_cells(grid: Grid, request: Request) -> Loaded:
    """The table in a grid. In QIIME's metadata, rows that begin with # are comments or directives, bar the header."""
    top = [grid.row(row)[0].as_py() if grid.widths[row] else "" for row in range(min(len(grid), _TOP))]
    if _SAMPLE_HEADERS.intersection(top) or any(cell.lower().startswith("#q2:") for cell in top):
        grid = grid[grid.widths > 0]
        firsts = grid.columns(np.array([0]))
        is_comment = pc.starts_with(firsts, "#").to_numpy(zero_copy_only=False)
        is_header = np.isin(firsts.to_pylist(), [*_SAMPLE_HEADERS, *_FEATURE_HEADERS])
        grid = grid[is_header | ~is_comment]
    elif _FEATURE_HEADERS.intersection(top) and request.is_study:
        request = replace(request, features_in_rows=True)
    return table_of_grid(grid, request)
