"""What a page is made of."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import pyarrow as pa

from cabc_backend.report.figures.drawing import Figure
from cabc_backend.report.words import Record, abridged, score

MOST_ROWS = 1000


class Cell(NamedTuple):
    """A cell's text, and a smaller one that goes with it, such as an interval."""

    text: str
    detail: str = ""


class Column(NamedTuple):
    """A column of a table. `cell` gives its content for a record, or None; `meaning` is said below the table."""

    heading: str
    cell: Callable[[Record], Cell | None]
    style: str = "number"
    meaning: str = ""


class Row(NamedTuple):
    """A row's cells, and whether it is highlighted."""

    cells: list[Cell]
    marked: bool


class Table(NamedTuple):
    """A table on the page.

    Attributes
    ----------
    terms
        Words with their meanings.
    names
        What its button copies, if it has one.
    finder
        For a table that shows the first of many features: what the script searches.
    """

    title: str
    columns: list[Column]
    rows: list[Row]
    note: str
    terms: list[tuple[str, str]]
    names: Sequence[str] = ()
    finder: dict[str, Any] | None = None


class Code(NamedTuple):
    """Text to be copied as it is, such as a formula."""

    title: str
    text: str


class Fact(NamedTuple):
    """A figure at the top of the page."""

    label: str
    value: str
    detail: str


Block = str | Figure | Table | Code | None  # a string is a paragraph, and None is left out


class Section(NamedTuple):
    """The answer to one of the reader's questions. `name` stands for it in the list of contents."""

    name: str
    question: str
    blocks: Sequence[Block]


class Page(NamedTuple):
    """All that differs between the reports of the analyses.

    Attributes
    ----------
    subject
        What was analysed, for the title.
    doubt
        Why the result may mislead, if it may. Every figure and the methods text carry it.
    about
        How the result came about, as pairs of a label and a few words.
    lead
        What stands side by side on the first screen.
    unused
        Settings that had no effect, although no other setting switches them off.
    """

    tool: str
    subject: str
    doubt: str
    facts: Sequence[Fact]
    about: Sequence[tuple[str, str | None]]
    lead: Sequence[Figure | Table | None]
    sections: Sequence[Section]
    references: Sequence[str]
    unused: Sequence[str] = ()


Form = str | Callable[[float], str]  # a format specification, or a function


def _written(value: float, form: Form) -> str:
    return format(value, form) if isinstance(form, str) else form(value)


def estimate(row: Record, key: str, form: Form = score) -> Cell | None:
    """A record's number, with its interval or its standard deviation if it has one."""
    if row.get(key) is None:
        return None
    low, high, sd = (row.get(key + end) for end in ("_low", "_high", "_sd"))
    if low is not None and high is not None:
        return Cell(_written(row[key], form), f"{_written(low, form)} to {_written(high, form)}")
    return Cell(_written(row[key], form), "" if sd is None else f"± {_written(sd, form)}")


def number(heading: str, key: str, form: Form = score, meaning: str = "") -> Column:
    """A column of `estimate`s."""
    return Column(heading, lambda row: estimate(row, key, form), "number", meaning)


def text(heading: str, key: str, meaning: str = "", *, detail: str = "") -> Column:
    """A column that shows a field as it is, perhaps with the field `detail` below it."""

    def cell(row: Record) -> Cell | None:
        return None if row.get(key) is None else Cell(abridged(row[key]), abridged(row.get(detail) or ""))

    return Column(heading, cell, "text", meaning)


def tabulate(
    title: str,
    source: pa.Table | Sequence[Record],
    columns: Sequence[Column],
    note: str = "",
    *,
    marked: str = "",
    whole: str = "",
    most: int = MOST_ROWS,
) -> Table | None:
    """The first rows of a table, if it has any. Columns that are empty there are left out.

    `marked` names a flag that highlights a row, and `whole` the result table that has all rows.
    """
    records = source.slice(0, most).to_pylist() if isinstance(source, pa.Table) else source[:most]
    if not records:
        return None
    filled = [(column, cells) for column in columns if any(cells := [column.cell(record) for record in records])]
    rows = [
        Row([cells[at] or Cell("–") for _, cells in filled], bool(record.get(marked)))
        for at, record in enumerate(records)
    ]
    if len(source) > most:
        note += f" These are the first {most:,} of {len(source):,} rows; {result_table(whole)} has all."
    terms = [(column.heading, column.meaning) for column, _ in filled if column.meaning]
    return Table(title, [column for column, _ in filled], rows, note.strip(), terms)


def result_table(stem: str) -> str:
    """Where a result table is, for users of the command and of the nodes alike."""
    return f"the {stem} table ({stem}.csv, or the node’s port)"
