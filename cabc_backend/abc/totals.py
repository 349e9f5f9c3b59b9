"""Rows of totals and subtotals, as spreadsheets and reports have them. Taken for items, they would fill set A."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.tables.cells import filled
from cabc_backend.tables.columns import kind_of
from cabc_backend.tables.dataset import TEXT

_WORD = r"(?i)\b((sub)?total[se]?|totaal|sum|(gesamt|zwischen)?(summe|ergebnis)|gesamt)\b"
_TOLERANCE = 1e-3  # exports round each value


def total_rows(labels: pa.Table, measures: list[np.ndarray]) -> np.ndarray:
    """Which rows hold the sum of others, in one of the `measures`.

    Such a row has a word such as "Total" among its `labels`, the table's other columns, or ends the table
    without a first label. Products can have that word in their names and match a sum by chance, so totals
    count only if they lead all the way to the table's last number or, standing above their rows, to its first.
    """
    found = np.zeros(len(measures[0]), bool)
    for values in measures if labels.num_columns else []:
        rows = np.flatnonzero(~np.isnan(values))
        for order in (rows, rows[::-1]) if len(rows) > 2 else ():
            end = labels.slice(order[-1], 1)
            if _says_total(end).any() or not end.column(0)[0].is_valid:
                called = _says_total(labels)[order]
                called[-1] = True
                found[order[_sums(values[order], called)]] = True
    return found


def _says_total(labels: pa.Table) -> np.ndarray:
    says = np.zeros(labels.num_rows, bool)
    for column in labels.columns:
        if kind_of(column.type) == TEXT:
            says |= filled(pc.match_substring_regex(column.cast(pa.large_string()), _WORD), False).to_numpy()
    return says


def _sums(values: np.ndarray, called: np.ndarray) -> list[int]:
    """Those of the `called` places that sum up the items since the last total or all so far, if the last does."""
    before = np.cumsum(values) - values
    places: list[int] = []
    in_totals = summed = 0.0
    for place in np.flatnonzero(called).tolist():
        value, so_far = values[place], before[place] - in_totals
        if min(abs(so_far - value), abs(so_far - summed - value)) < _TOLERANCE * abs(value):
            places.append(place)
            in_totals, summed = in_totals + value, so_far
    return places if places[-1:] == [len(values) - 1] else []
