"""Rows of totals, subtotals and averages, as spreadsheets and reports have them. They are no items or samples.

The numbers decide: such a row equals the sum of its neighbours. Since that can happen by chance, it also takes a
label such as "Total", or a whole table that is built that way.
"""

from math import log

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.tables.cells import filled
from cabc_backend.tables.columns import kind_of
from cabc_backend.tables.dataset import TEXT

_WORD = r"(?:(?:sub-?)?total[se]?|totaal|sum|(?:gesamt|zwischen)?(?:summe|ergebnis)|gesamt)"
TOTAL_LABEL = rf"(?i:(?:grand |overall )?{_WORD}):?"

_STARTS_AS_TOTAL = rf"(?i)^\W*(?:grand |overall )?{_WORD}\b"
_HAS_WORD = rf"(?i)\b{_WORD}\b"
_AVERAGE = r"average|avg|mean|median|mittelwert|durchschnitt"
_STATISTIC = rf"(?i)^\W*(?:{_AVERAGE}|min(?:imum)?|max(?:imum)?|count|anzahl|sd|std\.? ?dev)\W*$"
_MOST_STATISTICS = 8
_TOLERANCE = 0.01  # exports round each value
_FEWEST_SUMMED = 5  # a few round numbers can add up to the sales of "Colgate Total"
_MOST_LEVELS = 3
_LOG_BY_CHANCE = log(1e-3)


def adds_up(total: float, summed: float) -> bool:
    """Whether a total is this sum, as far as rounding allows."""
    return abs(total - summed) < _TOLERANCE * abs(total)


def total_rows(labels: pa.Table, measures: list[np.ndarray]) -> np.ndarray:
    """Which rows only sum up others, in one of the `measures`. `labels` are the table's other columns."""
    found = np.zeros(len(measures[0]), bool)
    for values in measures if labels.num_columns else []:
        rows = np.flatnonzero(~np.isnan(values))
        if len(rows) < 3:
            continue
        n_above, n_below = (_count_statistics(labels, ends[:_MOST_STATISTICS]) for ends in (rows, rows[::-1]))
        body = rows[n_above : len(rows) - n_below]
        statistics = np.concatenate([rows[:n_above], rows[len(rows) - n_below :]])
        if len(body) > 2 and len(totals := _totals(labels, values, body)):
            found[totals] = found[statistics] = True
        elif len(body) > 1 and len(statistics):
            averages = values[body].mean(), np.median(values[body])
            for row in statistics[_says(labels, rf"(?i){_AVERAGE}", statistics)]:
                found[statistics] |= any(adds_up(values[row], average) for average in averages)
    return found


def _says(labels: pa.Table, pattern: str, rows: np.ndarray) -> np.ndarray:
    """Whether each of the rows has a label with this pattern in it."""
    says = np.zeros(len(rows), bool)
    for column in _texts(labels, rows):
        says |= filled(pc.match_substring_regex(column, pattern), False).to_numpy()
    return says


def _texts(labels: pa.Table, rows: np.ndarray) -> list[pa.ChunkedArray]:
    first, last = int(rows.min()), int(rows.max())
    columns = [column for column in labels[first : last + 1].columns if kind_of(column.type) == TEXT]
    return [column.cast(pa.large_string()).take(rows - first) for column in columns]


def _count_statistics(labels: pa.Table, rows: np.ndarray) -> int:
    """How many of the first rows are called Average, Maximum or the like."""
    return int(np.cumprod(_says(labels, _STATISTIC, rows)).sum())


def _totals(labels: pa.Table, values: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The totals and subtotals among the rows."""
    for order in (rows, rows[::-1]):  # the grand total last, or first
        end = order[-1:]
        if not _says(labels, _HAS_WORD, end)[0] and labels.column(0)[end[0]].is_valid:
            continue
        called = _says(labels, _HAS_WORD, order)
        called[-1] = True
        totals = order[_labelled_sums(values[order], called)]
        if len(totals) > 1 or (len(totals) and (len(rows) > _FEWEST_SUMMED or _is_called_total(labels, end, rows))):
            return totals
        if len(unlabelled := _outline(values, order[:-1], grand_total=values[end[0]])):
            return np.append(unlabelled, end)
    return _outline(values, rows)


def _is_called_total(labels: pa.Table, row: np.ndarray, rows: np.ndarray) -> bool:
    """Whether the row has no name, one such as "Total sales", or "UK Total" where other rows have "UK"."""
    if not labels.column(0)[row[0]].is_valid or _says(labels, _STARTS_AS_TOTAL, row)[0]:
        return True
    for label, others in zip(_texts(labels, row), _texts(labels, rows[rows != row[0]]), strict=True):
        rest = pc.utf8_trim_whitespace(pc.replace_substring_regex(label, _HAS_WORD, ""))[0]
        if rest != label[0] and pc.any(pc.equal(others, rest)).as_py():
            return True
    return False


def _labelled_sums(values: np.ndarray, called: np.ndarray) -> list[int]:
    """Those of the `called` places that sum up the items since the last total or all so far, if the last does."""
    before = np.cumsum(values) - values
    places: list[int] = []
    in_totals = summed = 0.0
    for place in np.flatnonzero(called).tolist():
        value, so_far = values[place], before[place] - in_totals
        if adds_up(value, so_far) or adds_up(value, so_far - summed):
            places.append(place)
            in_totals, summed = in_totals + value, so_far
    return places if places[-1:] == [len(values) - 1] else []


def _outline(values: np.ndarray, rows: np.ndarray, grand_total: float | None = None) -> np.ndarray:
    """The subtotals of a table that divides wholly into groups, each with its sum above or below it.

    Without a `grand_total` to confirm them, there must be several, and too exact for chance.
    """
    in_rows = values[rows]
    for order, ordered in ((rows, in_rows), (rows[::-1], in_rows[::-1])):
        for depth in range(_MOST_LEVELS, 0, -1):
            if grand_total is not None and not adds_up(grand_total * (depth + 1), ordered.sum()):
                continue
            groups = _groups(ordered, 0, len(ordered), depth)
            if not groups or depth * (len(rows) - len(groups)) <= len(groups):  # one item each: mere equal values
                continue
            if grand_total is not None or (len(groups) > 1 and _is_beyond_chance(ordered, groups)):
                return order[[head for head, _ in groups]]
    return rows[:0]


def _groups(values: np.ndarray, start: int, stop: int, depth: int) -> list[tuple[int, int]] | None:
    """The head and end of each group, if the range divides into groups that lie `depth` levels deep."""
    groups = []
    while start < stop:
        # Each level below a head holds its sum once.
        end = _end_of_sum(values, start + 1, stop, depth * values[start])
        if end is None or (inner := _groups(values, start + 1, end, depth - 1) if depth > 1 else []) is None:
            return None
        groups += [(start, end), *inner]
        start = end
    return groups


def _end_of_sum(values: np.ndarray, start: int, stop: int, total: float) -> int | None:
    """The end of the first run from `start` that adds up to the total, to the cent, with any zeros after it."""
    length = 64
    while True:  # most runs are short, and an ordinary table overshoots at once
        sums = np.cumsum(values[start : min(start + length, stop)])
        equal = np.append(np.abs(sums - total) < min(0.015, 1e-4 * abs(total)), False)
        first = int(equal.argmax())
        after = first + int(equal[first:].argmin())
        at_the_end = start + length >= stop
        if equal[first] and (after < len(sums) or at_the_end):
            return start + after
        if at_the_end or abs(sums[-1]) > 10 * abs(total):
            return None
        length *= 8


def _is_beyond_chance(values: np.ndarray, groups: list[tuple[int, int]]) -> bool:
    """Whether heads this large would seldom hit one of their rows' running sums. Equal neighbours are no evidence."""
    cents = np.round(np.clip(values, -1e15, 1e15) * 100).astype(np.int64)
    step = max(int(np.gcd.reduce(cents)), 1) / 100
    chances = [(end - head - 1) * step / abs(values[head]) for head, end in groups if end - head > 2]
    return sum(log(min(chance, 1)) for chance in chances) < _LOG_BY_CHANCE
