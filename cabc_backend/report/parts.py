"""What a page is made of, and how numbers are written on it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

MOST_ROWS = 500
_MOST_CHARACTERS = 300

Record = dict[str, Any]


class Chart(NamedTuple):
    """A figure with its file stem."""

    name: str
    svg: str
    caption: str


class Column(NamedTuple):
    """A column of a table on the page. `cell` gives its text for a record, or None."""

    heading: str
    cell: Callable[[Record], str | None]
    style: str = "number"


class Row(NamedTuple):
    """A row's texts, and whether it is highlighted."""

    cells: list[str]
    marked: bool


class Table(NamedTuple):
    """A table on the page. `widest` is the room, in em, that each column of long texts can have."""

    columns: list[Column]
    rows: list[Row]
    note: str
    widest: int


class Section(NamedTuple):
    """A part of the page. A fact is a label, a figure and a line of detail."""

    title: str
    text: str = ""
    charts: Sequence[Chart] = ()
    table: Table | None = None
    facts: Sequence[tuple[str, str, str]] = ()


def amount(value: float) -> str:
    """A number of unknown size, to about four digits."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e12 else f"{value:.4g}"


def p_value(value: float) -> str:
    """A p to two digits, never 0."""
    return f"{value:.2g}" if value >= 1e-99 else "< 1e-99"


def first_of(entries: Sequence[Any], most: int) -> str:
    """The first entries of a list, and how many more there are."""
    more = f" and {len(entries) - most:,} more" if len(entries) > most else ""
    return ", ".join(map(str, entries[:most])) + more


def text(heading: str, key: str) -> Column:
    """A column that shows a field as it is."""

    def cell(row: Record) -> str | None:
        if row[key] is None:
            return None
        whole, half = str(row[key]), _MOST_CHARACTERS // 2
        return whole if len(whole) <= _MOST_CHARACTERS else f"{whole[:half]}…{whole[-half:]}"

    return Column(heading, cell, "text")


def number(heading: str, key: str, form: str | Callable[[float], str] = ".2f") -> Column:
    """A column of numbers, written by a format specification or a function."""

    def cell(row: Record) -> str | None:
        if row[key] is None:
            return None
        return format(row[key], form) if isinstance(form, str) else form(row[key])

    return Column(heading, cell)


def with_spread(heading: str, key: str) -> Column:
    """A column of figures, each with its interval or its standard deviation where it has one."""

    def cell(row: Record) -> str | None:
        if row[key] is None:
            return None
        if row.get(f"{key}_low") is not None:
            return f"{row[key]:.2f} ({row[f'{key}_low']:.2f}–{row[f'{key}_high']:.2f})"
        return f"{row[key]:.2f}" + ("" if row.get(f"{key}_sd") is None else f" ± {row[f'{key}_sd']:.2f}")

    return Column(heading, cell)


def tabulate(source: pa.Table, columns: Sequence[Column], note: str = "", *, marked: str = "") -> Table:
    """The first rows of a table. Columns that are empty there are left out; `marked` names a flag."""
    records = source.slice(0, MOST_ROWS).to_pylist()
    filled = [column for column in columns if any(column.cell(record) for record in records)]
    rows = [Row([column.cell(record) or "–" for column in filled], bool(record.get(marked))) for record in records]
    if source.num_rows > MOST_ROWS:
        note += f" These are the first {MOST_ROWS} of {source.num_rows:,} rows; the output table has all."
    n_long = sum(max(map(len, cells)) > 20 for cells in zip(*(row.cells for row in rows), strict=True))
    return Table(filled, rows, note.strip(), min(28, 38 // max(n_long, 1)))
