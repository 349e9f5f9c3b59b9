"""Finding the table in a grid: its header, below any title and comments, and its rows."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pyarrow.compute as pc

from cabc_backend.files.grid import Grid
from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.cells import MISSING, NUMBER, matches
from cabc_backend.tables.names import counted

_SEARCHED = 30  # rows, after the opening comments
_SAMPLED = 2000  # cells of a row, which show whether it holds words or numbers


class _Row(NamedTuple):
    at: int
    filled: int
    comment: bool
    has_numbers: bool
    all_words: bool


def split_header(grid: Grid, header_row: int | None = None) -> tuple[list[str], Grid]:
    """The column names, empty where a column has none, and the rows of data below them."""
    reach = grid.reach()
    grid, reach = grid[reach > 0], reach[reach > 0]
    if not len(grid):
        raise InputError("the table is empty; export or copy it again.")
    if header_row is not None and header_row not in grid.numbers:
        raise InputError(f"row {header_row} is empty, so it cannot be the header; correct --header-row.")
    at = _find_header(grid) if header_row is None else int(np.searchsorted(grid.numbers, header_row))
    names = grid.unguarded(grid.row(at)).to_pylist()

    is_data = np.arange(len(grid)) > at
    if reach[at] > 1:
        lone = np.flatnonzero(reach == 1)
        is_data[lone[matches(grid.cells.take(grid.starts[lone]), "#|# .*|```")]] = False
    body, body_reach = grid[is_data], reach[is_data]
    if not len(body):
        raise InputError("the table has a header but no rows; export or copy it again.")
    # R's write.table gives the row names no header cell.
    if np.median(body.widths) == len(names) + 1 == body_reach.max() and names[-1]:
        names.insert(0, "")
    del names[max(reach[at], body_reach.max()) :]

    if len(ragged := np.flatnonzero((body.widths < len(names)) | (body_reach > len(names)))):
        row = ragged[0]
        advice = "mend that row, or give the right header with --header-row"
        if row == len(body) - 1 and body.widths[row] < len(names):
            advice = "the file seems cut short, so copy it again, or delete that row if it is a note"
        raise InputError(
            f"row {body.numbers[row]:,} has {counted(body.widths[row], 'cell')}, but the header in row "
            f"{grid.numbers[at]:,} has {len(names):,}; {advice}."
        )
    return names, body


def _find_header(grid: Grid) -> int:
    """The row of column names, below any title, comments, export details or row of group names."""
    first = 0
    while first + 1 < len(grid) and all(grid.row(first + i)[0].as_py()[:2] in ("# ", "##") for i in (0, 1)):
        first += 1
    rows = [_describe(grid, index) for index in range(first, min(first + _SEARCHED, len(grid)))]
    usual = np.median([row.filled for row in rows[-5:]])

    # The last full row of words that has numbers below it and only lesser rows above it.
    for place, row in reversed(list(enumerate(rows))):
        if row.all_words and row.filled >= usual and any(later.has_numbers for later in rows[place + 1 :]):
            set_apart = place > 0 and grid.numbers[row.at] > grid.numbers[row.at - 1] + 1
            if all(
                above.comment or above.filled < row.filled or (set_apart and above.filled <= 2)
                for above in rows[:place]
            ):
                return row.at
    # Names may be numbers too, and a table may hold only words.
    for row, below in pairwise(rows):
        if 2 * row.filled > usual and not (row.comment and (below.comment or row.filled < below.filled)):
            return row.at
    return first


def _describe(grid: Grid, index: int) -> _Row:
    cells = grid.row(index)
    corner = cells[0].as_py()
    filled = pc.sum(pc.not_equal(cells, "")).as_py()
    # A header may leave the row names unnamed, with an empty cell or with none.
    unnamed = not corner or (
        index + 1 < len(grid)
        and filled == len(cells) == grid.widths[index + 1] - 1
        and (filled > 2 or matches(grid.row(index + 1), NUMBER).any())
    )
    cells = cells.slice(0, _SAMPLED)
    has_numbers = bool(matches(cells, NUMBER).any())
    all_words = not has_numbers and not matches(cells.filter(pc.not_equal(cells, "")), MISSING).any()
    return _Row(index, filled + unnamed, corner.startswith("#"), has_numbers, all_words)
