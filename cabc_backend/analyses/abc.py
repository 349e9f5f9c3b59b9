"""ABC Analysis on a table: the node's and the command's one call."""

import time
from collections.abc import Iterator
from typing import Any

import numpy as np
import pyarrow as pa

from cabc_backend.abc.items import Items, read_items
from cabc_backend.abc.schemas import LIMIT_COLUMNS, item_columns, output_schemas, resolve_columns
from cabc_backend.abc.sets import MISSING, Level, analyse_sorted, recursive_abc
from cabc_backend.abc.wording import method, verdict, warnings
from cabc_backend.results.abc import ABCResult
from cabc_backend.runtime.errors import Cancelled, InputError
from cabc_backend.runtime.limits import check_items, check_memory
from cabc_backend.runtime.progress import Progress, Status, no_progress
from cabc_backend.settings.abc import ABCSettings

_FLAGS = ["total", "missing item", "missing value", "minimum", "zero", "negative", None]
_SECONDS_BETWEEN_REPORTS = 0.2
_BYTES_PER_ROW, _BYTES_PER_GROUP = 160, 2000


def run_abc(
    table: pa.Table, settings: ABCSettings, *, row_ids: str | None = None, progress: Progress = no_progress
) -> ABCResult:
    """Classify a table's rows, or its items, into A, B and C.

    Parameters
    ----------
    row_ids
        A column of row ids. It comes first in the output, unless rows are summed by item.

    Returns
    -------
    ABCResult
        With the tables "items" and "limits" of `abc.schemas.output_schemas`. The summary has the first row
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
    for group, part in _each_group(items, classified.bounds, progress):
        classified.add(group, part, _levels(classified.values[part], settings))

    all_columns = classified.item_columns()
    computed = pa.table({field.name: all_columns[field.name] for field in item_columns(settings)})
    limits = pa.Table.from_pylist(classified.limits, pa.schema(LIMIT_COLUMNS))
    groups = [] if items.group_names is None else [items.group_names.take(classified.limit_groups)]
    columns = {
        "items": [*items.columns, *computed.columns],
        "limits": [*groups, *limits.columns],
    }
    tables = {name: pa.Table.from_arrays(columns[name], schema=schemas[name]) for name in schemas}
    summary = classified.summary()
    summary |= {"verdict": verdict(summary, settings), "method": method(settings)}
    progress(Status(1.0, "Done"))
    return ABCResult(
        analysis="abc",
        tables=tables,
        summary=summary,
        warnings=warnings(items, summary, schemas["items"], settings),
        settings=settings,
        values=items.values,
        groups=items.groups,
        classified=computed,
        limits=limits,
        limit_groups=np.array(classified.limit_groups),
        group_names=items.group_names,
    )


def _each_group(items: Items, bounds: list[int], progress: Progress) -> Iterator[tuple[int, slice]]:
    """Each group with its part of the sorted items. The label of a total names no group."""
    groups = np.flatnonzero(np.bincount(items.groups[~items.is_total])).tolist()
    began, reported = time.monotonic(), -np.inf
    for number, group in enumerate(groups):
        if (now := time.monotonic()) - reported > _SECONDS_BETWEEN_REPORTS:
            reported, done = now, number / len(groups)
            if progress(Status(done, "Classifying", (now - began) * (1 - done) / done if done else None)):
                raise Cancelled
        yield group, slice(bounds[group], bounds[group + 1])


def _levels(falling: np.ndarray, settings: ABCSettings) -> list[Level]:
    options: dict[str, Any] = {"shift": settings.shift, "fixed_limits": settings.fixed_limits}
    if not settings.recursive:
        return [Level(np.arange(len(falling)), analyse_sorted(falling, falling[::-1], **options))]
    small_enough = settings.small_enough if settings.stop_on_size else 0
    return recursive_abc(falling, stop_on_uniformity=settings.stop_on_uniformity, small_enough=small_enough, **options)


class _Classified:
    """The results of the groups. They are gathered for the items that take part, by group and falling value."""

    def __init__(self, items: Items) -> None:
        self.items = items
        rows = np.flatnonzero(~(np.isnan(items.values) | items.unnamed))
        rows = rows[np.argsort(-items.values[rows])]
        self.rows = rows[np.argsort(items.groups[rows], kind="stable")]
        self.values, self.groups = items.values[self.rows], items.groups[self.rows]
        self.bounds = np.searchsorted(self.groups, np.arange(items.groups.max() + 2)).tolist()
        self.codes = np.zeros(len(rows), np.int8)
        self.depth, self.reason = np.zeros((2, len(rows)), np.int32)
        self.held = np.zeros(len(rows))
        self.offsets = np.zeros(len(self.bounds))
        self.reasons = {"set B": 0, "set C": 1}
        self.limits: list[dict[str, Any]] = []
        self.limit_groups: list[int] = []

    def add(self, group: int, part: slice, levels: list[Level]) -> None:
        """Take in one group. Each level, and its set A, is a first run of the group's items."""
        first, start = levels[0].analysis, part.start
        self.codes[part], self.offsets[group] = first.codes, first.offset
        np.maximum(self.values[part] - first.offset, 0).cumsum(out=self.held[part])
        for number, level in enumerate(levels):
            n_a, n_b, n_c = level.analysis.counts
            self.depth[start : start + n_a] = number + 1
            self.reason[start + n_a + n_b : start + n_a + n_b + n_c] = self.reasons["set C"]
            self.limits.append(_limits_row(number, level, self.values[part]))
            self.limit_groups.append(group)
        self.reason[start : start + n_a] = self.reasons.setdefault(", ".join(level.stop_rules), len(self.reasons))

    def item_columns(self) -> dict[str, pa.Array]:
        """The computed columns of the items table."""
        items, values, bounds = self.items, self.values, np.array(self.bounds)
        starts_a_tie = np.ones(len(values), bool)
        starts_a_tie[1:] = (values[1:] != values[:-1]) | (self.groups[1:] != self.groups[:-1])
        tie_bounds, ties = np.append(np.flatnonzero(starts_a_tie), len(values)), starts_a_tie.cumsum() - 1
        offsets, totals = self.offsets[self.groups], self.held[bounds[self.groups + 1] - 1]
        totals[totals == 0] = np.nan
        shares, cumulative = np.maximum(values - offsets, 0) / totals, self.held[tie_bounds[ties + 1] - 1] / totals

        def per_item(gathered: np.ndarray, others: Any) -> np.ndarray:
            column = np.full(len(items.values), others, gathered.dtype)
            column[self.rows] = gathered
            return column

        codes = per_item(self.codes, MISSING)
        no_class, off_curve = codes == MISSING, per_item(~(shares > 0), True)
        flags = [items.is_total, items.unnamed, np.isnan(items.values)]  # in the order of _FLAGS
        flags.append(per_item((values == offsets) & (offsets != 0), False))
        flags += [off_curve & (items.values == 0), off_curve & (items.values < 0)]
        return {
            "n_rows": None if items.n_rows is None else pa.array(items.n_rows, pa.int32()),
            "abc_value": pa.array(items.values, from_pandas=True),
            "abc_class": pa.array(["A", "B", "C", None]).take(codes),
            "rank": pa.array(per_item(tie_bounds[ties] - bounds[self.groups] + 1, 0), pa.int32(), mask=no_class),
            "share": pa.array(per_item(shares, np.nan), from_pandas=True),
            "cumulative_share": pa.array(per_item(cumulative, np.nan), from_pandas=True),
            "depth": pa.array(per_item(self.depth, 0), mask=no_class),
            "selected": pa.array(per_item(self._selected(), False)),
            "stop_reason": pa.array(list(self.reasons)).take(pa.array(per_item(self.reason, 0), mask=no_class)),
            "flag": pa.array(_FLAGS).take(np.select(flags, range(len(flags)), len(flags))),
        }

    def _selected(self) -> np.ndarray:
        """Whether each item is in its group's last set A."""
        return self.reason > self.reasons["set C"]

    def summary(self) -> dict[str, Any]:
        """The first level's figures, and where the recursion ended."""
        firsts = [row for row in self.limits if row["level"] == 0]
        figures = dict.fromkeys(field.name for field in LIMIT_COLUMNS)
        if len(firsts) == 1:
            figures |= firsts[0] | {name: self.limits[-1][name] for name in ("ks_p", "stop_reason")}
        del figures["level"]
        counts = {name: sum(row[name] for row in firsts) for name in figures if name.startswith("n_")}
        overall = {"n_groups": len(firsts), "n_selected": int(self._selected().sum())}
        return figures | counts | overall | {"depth": int(self.depth.max(initial=0))}


def _limits_row(number: int, level: Level, falling: np.ndarray) -> dict[str, Any]:
    analysis = level.analysis
    row: dict[str, Any] = {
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
    row["n_a"], row["n_b"], row["n_c"] = analysis.counts
    row["share_a"], row["share_b"], row["share_c"] = analysis.shares
    row["juran_x"], row["juran_y"] = analysis.juran or (None, None)
    row["break_even_x"], row["break_even_y"] = analysis.break_even or (None, None)
    row["bc_x"], row["bc_y"] = analysis.bc_point or (None, None)
    return row
