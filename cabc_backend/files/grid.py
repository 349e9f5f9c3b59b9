"""Delimited text, cut into cells.

All cells lie in one Arrow array, so that the work depends on their number alone. CSV libraries pay for each
column, which dominates in a table of 50,000.
"""

import csv
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import groupby, islice
from operator import itemgetter

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.files.content import SEPARATORS
from cabc_backend.files.formulas import unguard
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.limits import check_memory
from cabc_backend.tables.cells import matches

BLOCK = 2**20  # cells that are worked on at a time

_BYTES_PER_CELL = 20  # beside its text
_QUOTED = re.compile(r'"(?<![^\t;|, \n]")[^"]*(?:""[^"]*)*"')
_COMMENT = re.compile("#(?!OTU ?ID)")  # only QIIME's header shows that a taxonomy's semicolons separate nothing
_LINE = re.compile(r"[^\n]*\n|[^\n]+")


@dataclass(frozen=True)
class Grid:
    """Rows of text cells, without surrounding spaces.

    Attributes
    ----------
    cells
        All cells, row after row.
    starts, widths
        Where each row begins in `cells`, and how many cells it has.
    numbers
        Each row's number in the file, from 1.
    separator
        None if the cells come from a workbook.
    has_fractions
        Whether a workbook's own numbers are among the cells, written with a decimal point.
    """

    cells: pa.Array
    starts: np.ndarray
    widths: np.ndarray
    numbers: np.ndarray
    separator: str | None
    has_fractions: bool = False

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, rows: slice | np.ndarray) -> "Grid":
        if isinstance(rows, np.ndarray) and rows.any():
            run = slice(first := int(rows.argmax()), first + np.count_nonzero(rows))
            rows = run if rows[run].all() else rows  # a mask copies, and a slice does not
        return replace(self, starts=self.starts[rows], widths=self.widths[rows], numbers=self.numbers[rows])

    def row(self, index: int) -> pa.Array:
        """The cells of one row."""
        return self.cells.slice(self.starts[index], self.widths[index])

    def columns(self, indices: np.ndarray) -> pa.Array:
        """The cells of some columns, column after column. Every row must be wide enough."""
        return self.cells.take(np.add.outer(indices, self.starts).ravel())

    def unguarded(self, cells: pa.Array) -> pa.Array:
        """Some of the cells, without the apostrophes that keep a text file's cells from being formulas."""
        return cells if self.separator is None else unguard(cells)

    def reach(self) -> np.ndarray:
        """Each row's width without the empty cells at its end."""
        filled = pc.not_equal(self.cells, "").to_numpy(zero_copy_only=False)
        reach = self.widths.copy()
        rows = np.flatnonzero(reach)
        while len(rows := rows[~filled[self.starts[rows] + reach[rows] - 1]]):
            reach[rows] -= 1
            rows = rows[reach[rows] > 0]
        return reach


def grid_of_rows(rows: Iterable[list[str]], separator: str | None) -> Grid:
    """Gather rows of cells, holding only a block of them as Python strings."""
    blocks, widths = [], []
    cells: list[str] = []
    for row in rows:
        cells += row
        widths.append(len(row))
        if len(cells) >= BLOCK:
            blocks.append(pc.utf8_trim_whitespace(pa.array(cells, pa.large_string())))
            cells = []
    blocks.append(pc.utf8_trim_whitespace(pa.array(cells, pa.large_string())))
    return _grid(blocks, np.array(widths, np.int32), separator)


def grid_of_text(text: str) -> Grid:
    """Cut a text into cells, at the separator that it declares or shows."""
    if declared := re.match(r'"?sep=(.)"?[,;\t]*(?=\n)', text):  # Excel's convention
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = _find_separator(text)
    grid = None if separator == " " else _split(text, separator, quoting=True)
    return grid_of_rows(_quoted_rows(text, separator), separator) if grid is None else grid


def grid_of_tabs(text: str) -> Grid:
    """Cut at every tab, for formats that have no quoting. Quotation marks around a whole cell are a spreadsheet's."""
    grid = _split(text, "\t", quoting=False)
    assert grid is not None
    return grid


def _split(text: str, separator: str, quoting: bool) -> Grid | None:
    """Cut at every separator and line end. With `quoting`, None if that cuts a quoted cell."""
    check_memory(_BYTES_PER_CELL * text.count(separator), "Reading this file")
    blocks, widths = [], []
    start = 0
    while start < len(text):
        end = text.find("\n", start + BLOCK)
        end = len(text) if end < 0 else end
        lines = pc.split_pattern(pa.array([text[start:end]], pa.large_string()), "\n").flatten()
        # Spreadsheets may write a million rows of nothing but separators.
        lines = pc.if_else(matches(lines, f"[{re.escape(separator)}]*"), pa.scalar("", lines.type), lines)
        rows = pc.split_pattern(lines, separator)
        cells = pc.utf8_trim_whitespace(rows.flatten())
        if text.find('"', start, end) >= 0:
            is_quoted = matches(cells, '"(?:[^"]|"")*"')
            if quoting and pc.sum(pc.starts_with(cells, '"')).as_py() > is_quoted.sum():
                return None
            inner = pc.replace_substring(pc.utf8_slice_codeunits(cells.filter(is_quoted), 1, -1), '""', '"')
            cells = pc.replace_with_mask(cells, is_quoted, pc.utf8_trim_whitespace(inner))
        blocks.append(cells)
        widths.append(rows.value_lengths().to_numpy())
        start = end + 1
    return _grid(blocks, np.concatenate(widths), separator)


def _quoted_rows(text: str, separator: str) -> Iterator[list[str]]:
    """The rows of a text in which cells may be quoted."""
    padding = re.compile(f'" +(?=[{re.escape(separator)}\n]|$)')
    lines = map(itemgetter(0), _LINE.finditer(text if separator == " " else padding.sub('"', text)))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    complete = 0
    try:
        for row in reader:
            complete = reader.line_num
            yield row
    except csv.Error:
        raise InputError(
            f"a quotation mark in line {complete + 1:,} is not closed at the end of its cell; "
            "if the file is cut short, copy it again, and otherwise mend that line."
        ) from None


def _grid(blocks: list[pa.Array], widths: np.ndarray, separator: str | None) -> Grid:
    """The grid of the blocks, which are used up."""
    cells = pa.concat_arrays(blocks)
    blocks.clear()
    pa.default_memory_pool().release_unused()
    starts = np.cumsum(widths, dtype=np.int64) - widths
    return Grid(cells, starts, widths, np.arange(1, len(widths) + 1, dtype=np.int32), separator)


def _find_separator(text: str) -> str:
    """The separator that gives the longest run of equally wide lines near the top of the file."""
    wanted = (line[0] for line in _LINE.finditer(text) if line[0].strip() and not _COMMENT.match(line[0]))
    lines = [line for line in _QUOTED.sub("q", "".join(islice(wanted, 50))).split("\n") if line.strip()]

    def longest_run(counts: list[int]) -> int:
        if 2 * np.count_nonzero(counts[-5:]) < len(counts[-5:]):
            return 0
        return max((len(list(run)) for count, run in groupby(counts) if count), default=0)

    counts = {separator: [line.count(separator) for line in lines] for separator in SEPARATORS}
    if lines and "," not in lines[0] and all(re.fullmatch(r"\s*[-+−]?[\d.]*,?[\d.]*\s*", line) for line in lines[1:]):
        del counts[","]  # one column of numbers with commas in them
    best = max(counts, key=lambda separator: longest_run(counts[separator]))
    if longest_run(counts[best]):
        return best
    spaces = [len(line.split()) - 1 for line in lines]
    return " " if len(lines) > 1 and all(spaces) and len(set(spaces[1:])) == 1 else "\t"
