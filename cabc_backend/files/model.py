"""What the readers take and return."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from cabc_backend.runtime.limits import MOST_COLUMNS, check_table

Source = Path | Any  # a file, or a pandas or polars frame or an Arrow table
Spelling = Callable[[str], pa.Array | None]


def no_spelling(name: str) -> None:
    """The spelling of a table whose columns lose nothing when they are written again."""


@dataclass(frozen=True, kw_only=True)
class Request:
    """How to read one table.

    Attributes
    ----------
    sheet_option
        What messages call the option that sets `sheet`.
    labels
        Columns of classes, subjects, items or groups, which keep their spelling.
    outcome
        The one of them that may be a number or a time instead, and is read as such if it has the values for it.
    measured
        The only columns to be computed with, if there are just a few. Another first column holds names.
    all_text
        Whether every column keeps its spelling.
    keep_spelling
        Whether to give `Loaded.spelling`, which holds the file's text in memory.
    typed_output
        Whether the spelling is for a format that tells numbers from text, where 1.50 is better as a number.
    check_shape
        Refuses (rows, columns) past a limit; called as soon as the shape is known.
    most_lines
        A text is refused while it is unpacked if it has more. This leaves room for blank lines and comments.
    is_study
        Whether this is the data of a selection, whose layout may be recognised.
    pivot, pivot_values
        As in `PivotSettings`.
    keep_all
        Whether samples that the sample table lacks stay.
    """

    features_in_rows: bool = False
    id_column: str | None = None
    sheet: str | None = None
    sheet_option: str = "--sheet"
    samples_sheet: str | None = None
    header_row: int | None = None
    decimal: str | None = None
    labels: tuple[str, ...] = ()
    outcome: str | None = None
    measured: tuple[str, ...] = ()
    all_text: bool = False
    keep_spelling: bool = False
    typed_output: bool = False
    check_shape: Callable[[int, int], None] = check_table
    most_lines: int = 2 * MOST_COLUMNS
    is_study: bool = False
    pivot: bool = True
    pivot_values: str | None = None
    keep_all: bool = False

    def check(self, n_rows: int, n_columns: int) -> None:
        """Refuse a file whose table is too large."""
        self.check_shape(*((n_columns, n_rows) if self.features_in_rows else (n_rows, n_columns)))


@dataclass(frozen=True)
class Loaded:
    """A table as read.

    Attributes
    ----------
    samples
        The sample table that GCT 1.3 and GEO files hold beside their data.
    features
        What they say about the features, with a row for each row of `table`.
    warnings
        Whole sentences about what was left out.
    index
        The first columns, if they were the index of a pandas frame. They name the rows and are no measurements.
    spelling
        Gives a column's cells as text if its numbers would be written otherwise, as 1.10 would; or else None.
    """

    table: pa.Table
    features_in_rows: bool = False
    samples: pa.Table | None = None
    features: pa.Table | None = None
    warnings: list[str] = field(default_factory=list)
    index: list[str] = field(default_factory=list)
    spelling: Spelling = no_spelling
