"""Tables whose columns show that they are no plain table of samples: mothur's, and those in long form."""

import re

import pyarrow as pa

from cabc_backend.runtime.fields import ROW_ID
from cabc_backend.tables.columns import read_names
from cabc_backend.tables.long_form import from_long_form
from cabc_backend.tables.names import listed
from cabc_backend.tables.study import Study


def recognised(table: pa.Table, pivot: bool, pivot_values: str | None) -> Study | None:
    """The table with a row per sample, or None if it is a plain one. The settings are `PivotSettings`."""
    return _from_mothur(table) or (from_long_form(table, pivot_values) if pivot else None)


def _from_mothur(table: pa.Table) -> Study | None:
    """A mothur shared table without its bookkeeping, or None for another. It has the samples once for each label."""
    first = 1 if table.schema.names[:1] == [ROW_ID] else 0
    headers = table.schema.names[first : first + 3]
    if not table.num_rows or not re.fullmatch(r"label\tGroup\tnum[A-Z]\w+", "\t".join(headers)):
        return None
    labels = read_names(table.column(first))
    warnings = []
    if others := [label for label in dict.fromkeys(labels) if label != labels[0]]:
        table = table.filter(pa.array([label == labels[0] for label in labels]))
        warnings.append(f"Used the rows with the label {labels[0]!r}, and left out those with {listed(others)}.")
    return Study(table.remove_column(first + 2).remove_column(first), "Group", warnings=warnings)
