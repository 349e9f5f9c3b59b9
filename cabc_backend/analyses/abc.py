"""ABC Analysis on a table: the node's and the command's one call."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from cabc_backend.abc.items import Items, read_items
from cabc_backend.abc.schemas import LIMIT_COLUMNS, item_columns, output_schemas, resolve_columns
from cabc_backend.abc.sets import MISSING, Level, abc_analysis, recursive_abc
from cabc_backend.abc.wording import method, verdict, warnings
from cabc_backend.results.result import Result
from cabc_backend.runtime.errors import Cancelled, InputError
from cabc_backend.runtime.limits import check_items, check_memory
from cabc_backend.runtime.progress import Progress, Status, no_progress
from cabc_backend.settings.abc import ABCSettings

_FLAGS = ["total", "missing item", "missing value", "minimum", "zero", "negative", None]
_SECONDS_BETWEEN_REPORTS = 0.2
_BYTES_PER_ROW, _BYTES_PER_GROUP = 160, 2000


def run_abc(
    table: pa.Table, settings: ABCSettings, *, row_ids: str | None = None, progress: Progress = no_progress
) -> Result:
    """Classify a table's rows, or its items, into A, B and C.

    Parameters
    ----------
    row_ids
        A column of row ids. It comes first in the output, unless rows are summed by item.

    Returns
    -------
    Result
        With the tables "items" and "limits" of `abc_schemas.output_schemas`. The summary has the first row
        of the limits table; with several groups its counts are sums and its other figures None.
    """
    settings = resolve_columns(table.schema, settings)
    if not table.num_rows:
        raise InputError("The table has no rows; there is nothing to classify.")
    check_items(table.num_rows)
    check_memory(table.num_rows * _BYTES_PER_ROW, f"ABC analysis of {table.num_rows:,} rows")
    schemas = output_schemas(table.schema, settings, row_ids=row_ids)
    items = read_items(table, settings, row_ids)
    n_groups = int(items.groups.max()) + 1
    check_memory(n_groups * _BYTES_PER_GROUP, f"ABC analysis of {n_groups:,} groups")
    classified = _Classified(items)
    for group, rows in _each_group(items, progress):
        classified.add(group, rows, _levels(items.values[rows], settings))

    computed = classified.item_columns()
    limits = pa.Table.from_pylist(classified.limits, pa.schema(LIMIT_COLUMNS))
    groups = [] if items.group_names is None else [items.group_names.take(classified.limit_groups)]
    columns = {
        "items": [*items.columns, *(computed[field.name] for field in item_columns(settings))],
        "limits": [*groups, *limits.columns],
    }
    tables = {name: pa.Table.from_arrays(columns[name], schema=schemas[name]) for name in schemas}
    summary = classified.summary()
    summary |= {"verdict": verdict(summary, settings), "method": method(settings)}
    progress(Status(1.0, "Done"))
    return Result("abc", settings, tables, summary, warnings(items, summary, schemas["items"], settings))


def _each_group(items: Items, progress: Progress) -> Iterator[tuple[int, np.ndarray]]:
    """Each group with its items that take part, by falling value. The label of a total names no group."""
    order = np.argsort(items.groups, kind="stable")
    takes_part = ~(np.isnan(items.values) | items.unnamed)
    ends = np.cumsum(np.bincount(items.groups)).tolist()
    began, reported = time.monotonic(), -np.inf
    for group, (start, end) in enumerate(zip([0, *ends], ends, strict=False)):
        if (now := time.monotonic()) - reported > _SECONDS_BETWEEN_REPORTS:
            reported, done = now, group / len(ends)
            if progress(Status(done, "Classifying", (now - began) * (1 - done) / done if done else None)):
                raise Cancelled
        rows = order[start:end]
        if items.is_total[rows].all():
            continue
        rows = rows[takes_part[rows]]
        yield group, rows[np.argsort(-items.values[rows])]


def _levels(values: np.ndarray, settings: ABCSettings) -> list[Level]:
    options: dict[str, Any] = {"shift": settings.shift, "fixed_limits": settings.fixed_limits}
    if not settings.recursive:
        return [Level(np.arange(len(values)), abc_analysis(values, **options))]
    small_enough = settings.small_enough if settings.stop_on_size else 0
    return recursive_abc(values, stop_on_uniformity=settings.stop_on_uniformity, small_enough=small_enough, **options)


class _Classified:
    """The results of the groups, gathered in the order of the items."""

    def __init__(self, items: Items) -> None:
        n = len(items.values)
        self.items = items
        self.codes = np.full(n, MISSING, dtype=np.int8)
        self.rank, self.depth, self.reason = np.zeros((3, n), dtype=np.int32)
        self.share, self.cumulative_share = np.full((2, n), np.nan)
        self.selected, self.is_minimum = np.zeros((2, n), dtype=bool)
        self.reasons = {"set B": 0, "set C": 1}
        self.limits: list[dict[str, Any]] = []
        self.limit_groups: list[int] = []

    def add(self, group: int, rows: np.ndarray, levels: list[Level]) -> None:
        """Take in one group, whose `rows` come by falling value."""
        values, first, last = self.items.values[rows], levels[0].analysis, levels[-1]
        self.codes[rows] = first.codes
        self.rank[rows] = np.searchsorted(-values, -values, side="left") + 1
        if first.n_positive:
            amounts = np.maximum(values - first.offset, 0)
            held = np.cumsum(amounts)
            self.share[rows] = amounts / held[-1]
            self.cumulative_share[rows] = held[np.searchsorted(-values, -values, side="right") - 1] / held[-1]
        if first.offset:
            self.is_minimum[rows] = values == first.offset
        for number, level in enumerate(levels):
            self.depth[rows[level.members]] += level.analysis.in_a
            self.reason[rows[level.members]] = level.analysis.codes - 1
            self.limits.append(_limits_row(number, level, values))
            self.limit_groups.append(group)
        kept = rows[last.members[last.analysis.in_a]]
        self.selected[kept] = True
        self.reason[kept] = self.reasons.setdefault(", ".join(last.stop_rules), len(self.reasons))

    def _flags(self) -> np.ndarray:
        """Each item's position in `_FLAGS`."""
        values, off_curve = self.items.values, ~(self.share > 0)
        conditions = [self.items.is_total, self.items.unnamed, np.isnan(values), self.is_minimum]
        conditions += [off_curve & (values == 0), off_curve & (values < 0)]
        return np.select(conditions, range(len(conditions)), len(conditions))

    def item_columns(self) -> dict[str, pa.Array]:
        """The computed columns of the items table."""
        no_class = self.codes == MISSING
        return {
            "n_rows": None if self.items.n_rows is None else pa.array(self.items.n_rows, pa.int32()),
            "abc_value": pa.array(self.items.values, from_pandas=True),
            "abc_class": pa.array(["A", "B", "C", None]).take(self.codes),
            "rank": pa.array(self.rank, mask=no_class),
            "share": pa.array(self.share, from_pandas=True),
            "cumulative_share": pa.array(self.cumulative_share, from_pandas=True),
            "depth": pa.array(self.depth, mask=no_class),
            "selected": pa.array(self.selected),
            "stop_reason": pa.array(list(self.reasons)).take(pa.array(self.reason, mask=no_class)),
            "flag": pa.array(_FLAGS).take(self._flags()),
        }

    def summary(self) -> dict[str, Any]:
        """The first level's figures, and where the recursion ended."""
        firsts = [row for row in self.limits if row["level"] == 0]
        figures = dict.fromkeys(field.name for field in LIMIT_COLUMNS)
        if len(firsts) == 1:
            figures |= firsts[0] | {name: self.limits[-1][name] for name in ("ks_p", "stop_reason")}
        del figures["level"]
        counts = {name: sum(row[name] for row in firsts) for name in figures if name.startswith("n_")}
        overall = {"n_groups": len(firsts), "n_selected": int(self.selected.sum())}
        return figures | counts | overall | {"depth": int(self.depth.max())}


def _limits_row(number: int, level: Level, falling: np.ndarray) -> dict[str, Any]:
    analysis = level.analysis
    row = {
        "level": number,
        "n_items": len(level.members),
        "n_positive": analysis.n_positive,
        "ab_limit": analysis.ab_limit,
        "bc_limit": analysis.bc_limit,
        "offset": analysis.offset,
        "total": float((falling[: analysis.n_positive] - analysis.offset).sum()),
        "gini": analysis.gini,
        "ks_p": level.ks_p,
        "stop_reason": ", ".join(level.stop_rules) or None,
    }
    for name, count, share in zip("abc", analysis.counts, analysis.shares, strict=True):
        row |= {f"n_{name}": count, f"share_{name}": share}
    for name, point in (
        ("juran", analysis.juran),
        ("break_even", analysis.break_even),
        ("bc", analysis.bc_point),
    ):
        row[f"{name}_x"], row[f"{name}_y"] = point or (None, None)
    return row
