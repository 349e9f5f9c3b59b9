"""The page of ABC Analysis."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.abc.items import value_name
from cabc_backend.abc.sets import UNIFORM_ABOVE
from cabc_backend.report.figures import abc as figures
from cabc_backend.report.figures.axes import MOST_BARS
from cabc_backend.report.parts import Cell, Column, Fact, Page, Section, Table, number, result_table, tabulate, text
from cabc_backend.report.sections import references
from cabc_backend.report.words import Record, abridged, amount
from cabc_backend.results.abc import ABCResult
from cabc_backend.runtime.fields import ROW_ID
from cabc_backend.tables.columns import kind_of
from cabc_backend.tables.dataset import TEXT
from cabc_backend.tables.names import counted, is_id_name

_MOST_LISTED = 5000  # of set A, and of the flagged items
_NEXT_LISTED = 100


def _uniform(row: Record) -> Cell | None:
    """A small p here says only that some values stand out, so it is not printed as if it were a finding."""
    if row.get("ks_p") is None:
        return None
    return Cell("yes", f"p = {row['ks_p']:.2f}") if row["ks_p"] > UNIFORM_ABOVE else Cell("no")


UNIFORM = Column(
    "Uniform?",
    _uniform,
    "word",
    "whether the values are spread so evenly that none stands out (Kolmogorov-Smirnov); a rule for stopping, and no "
    "test of the result",
)


def abc_page(result: ABCResult) -> Page:
    """With groups, the plots of values are of the largest one."""
    settings, limits, what = result.settings, result.limits, value_name(result.settings)
    classified = result.classified["abc_class"].is_valid().to_numpy()
    levels, plotted, overview, of_group = limits, classified, [], what
    if result.group_names is not None:
        limits = limits.append_column("group", [_spelt(result.group_names.take(result.limit_groups))])
        firsts = np.flatnonzero(limits["level"].to_numpy() == 0)
        largest = firsts[np.argsort(-limits["total"].to_numpy()[firsts], kind="stable")[:MOST_BARS]]
        shown, group = limits.take(largest).to_pydict(), result.limit_groups[largest[0]]
        overview = [figures.groups(shown["group"], np.array([shown[f"n_{name}"] for name in "abc"]).T, len(firsts))]
        levels, plotted = limits.filter(result.limit_groups == group), classified & (result.groups == group)
        of_group = f"{what} in {shown['group'][0]}"

    rows, records = np.flatnonzero(plotted), levels.to_pylist()
    falling = np.sort(result.values[rows])[::-1]
    splits = [
        figures.Split(falling[: level["n_positive"]] - level["offset"], tuple(level[f"n_{name}"] for name in "abc"))
        for level in records
    ]
    items = _Items(result, rows)
    depths, names = result.classified["depth"].take(rows).to_numpy(), items.names(items.largest(rows, MOST_BARS))
    drawn = [
        *overview,
        figures.abc_plot(splits[0], records[0], of_group, settings.shift),
        figures.values_by_set(falling, depths, splits[0].counts, names, of_group),
        figures.levels(splits, "items", of_group) if len(splits) > 1 else None,
    ]
    in_a = np.zeros(len(classified), bool)
    in_a[pc.indices_nonzero(pc.equal(result.classified["abc_class"], "A"))] = True
    set_a = items.table("Set A", np.flatnonzero(in_a), _MOST_LISTED)
    if set_a is not None and len(set_a.rows) == in_a.sum():  # a part of the names would pass for all
        set_a = set_a._replace(names=items.names(items.largest(np.flatnonzero(in_a), _MOST_LISTED)))
    others = items.table("", np.flatnonzero(classified & ~in_a), _NEXT_LISTED, text("Set", "abc_class"))
    flagged = np.flatnonzero(result.classified["flag"].is_valid().to_numpy())
    flag = text("Flag", "flag", "zeros, negative values and a shifted minimum are in set C; the others are in no set")
    return Page(
        tool="ABC Analysis",
        subject=f"ABC analysis of “{abridged(what, 80)}”",
        doubt="",
        facts=_facts(result, what),
        about=[("Summed by", settings.item), ("Separately for each", settings.group), ("Limits", settings.limits)],
        lead=[set_a, drawn[0]],
        sections=[
            Section("Limits", "Where do the sets end?", [_limits(limits, result, what), *drawn[1:]]),
            Section("B and C", "Which items come next?", [others]),
            Section("Flagged", "Which items were set aside?", [items.table("", flagged, _MOST_LISTED, flag)]),
        ],
        references=[references.COMPUTED_ABC, *([references.RECURSIVE_ABC] if settings.recursive else [])],
    )


def _facts(result: ABCResult, what: str) -> list[Fact]:
    summary, facts = result.summary, []
    for name in "abc":
        share = summary[f"share_{name}"]
        detail = "in all groups" if share is None else f"{share:.1%} of {abridged(what, 40)}"
        facts.append(Fact(f"Set {name.upper()}", counted(summary[f"n_{name}"], "item"), detail))
    if summary["gini"] is not None:
        detail = f"of {counted(summary['n_positive'], 'positive value')}"
        if summary["offset"]:
            detail = f"after subtracting {amount(summary['offset'])} from each value"
        facts.append(Fact("Total", amount(summary["total"]), detail))
        facts.append(Fact("Gini index", f"{summary['gini']:.2f}", "0: all equal; 1: one has all"))
    return facts


def _spelt(column: pa.ChunkedArray) -> list[str]:
    return ["(missing)" if name is None else str(name) for name in column.to_pylist()]


class _Items:
    """Lists of items. The largest of the `typical` rows decide which column names them."""

    def __init__(self, result: ABCResult, typical: np.ndarray) -> None:
        self.result = result
        self.heading, self.column = self._naming_column(self.largest(typical, _NEXT_LISTED))

    def largest(self, rows: np.ndarray, most: int) -> np.ndarray:
        """The largest of some rows, with ties in the table's order and missing values last."""
        keys = np.nan_to_num(-self.result.values[rows], nan=np.inf)
        if len(rows) > most:
            high = keys <= np.partition(keys, most - 1)[most - 1]
            rows, keys = rows[high], keys[high]
        return rows[np.argsort(keys, kind="stable")[:most]]

    def _naming_column(self, rows: np.ndarray) -> tuple[str, pa.ChunkedArray | None]:
        """The item column, else one that tells the rows apart (names before codes), else none."""
        items, settings = self.result.tables["items"], self.result.settings
        if settings.item is not None:
            return settings.item, items[settings.item]
        codes = []
        for at in range(items.num_columns - self.result.classified.num_columns):
            field = items.field(at)
            is_code = at == 0 or is_id_name(field.name)
            could_name = kind_of(field.type) == TEXT or (is_code and pa.types.is_integer(field.type))
            if could_name and field.name not in (settings.value, settings.quantity, settings.group):
                distinct, half = set(_spelt(items.column(at).take(rows))), len(rows) / 2
                # Text without letters can be measurements that kept their spelling, such as 1.50.
                if field.name != ROW_ID and sum(any(map(str.isalpha, name)) for name in distinct) > half:
                    return field.name, items.column(at)
                if len(distinct) > half and is_code:
                    codes.append((field.name == ROW_ID, at))
        return (items.field(min(codes)[1]).name, items.column(min(codes)[1])) if codes else ("Item", None)

    def names(self, rows: np.ndarray) -> list[str]:
        return [f"Row {row + 1}" for row in rows.tolist()] if self.column is None else _spelt(self.column.take(rows))

    def table(self, title: str, rows: np.ndarray, most: int, *more: Column) -> Table | None:
        result, settings, top = self.result, self.result.settings, self.largest(rows, most)
        top = top[np.argsort(result.groups[top], kind="stable")]
        listed = result.classified.take(top).append_column("name", pa.array(self.names(top), pa.string()))
        listed = listed.append_column("value", pa.array(result.values[top], from_pandas=True))
        if result.group_names is not None:
            listed = listed.append_column(
                "group", pa.array(_spelt(result.group_names.take(result.groups[top])), pa.string())
            )
        depth = number("Depth", "depth", "d", "how many times in a row it was in set A")
        columns = [
            text(abridged(settings.group or "", 40), "group"),
            number("Rank", "rank", ","),
            text(abridged(self.heading, 40), "name"),
            number(abridged(value_name(settings), 40), "value", amount),
            number("Share", "share", ".2%"),
            *(more or [depth if settings.recursive else number("Cumulative", "cumulative_share", ".1%")]),
        ]
        note = f"The largest {most:,} of {len(rows):,}; {result_table('items')} has all." if len(rows) > most else ""
        return tabulate(title, listed, columns, note, most=most)


def _limits(limits: pa.Table, result: ABCResult, what: str) -> Table | None:
    def size(name: str) -> Column:
        return Column(name.upper(), lambda row: Cell(f"{row[f'n_{name}']:,}", f"{row[f'share_{name}']:.1%}"))

    level = number("Level", "level", "d", "0 holds all items, 1 their set A, and so on")
    columns: Sequence[Column] = [
        text(abridged(result.settings.group or "", 40), "group"),
        *([level] if result.settings.recursive else []),
        *map(size, "abc"),
        number("A from", "ab_limit", amount, f"the smallest {abridged(what, 80)} in set A"),
        number("B from", "bc_limit", amount, "the smallest in sets A and B"),
        UNIFORM._replace(heading="A uniform?"),
        text("Stop", "stop_reason"),
    ]
    return tabulate("", limits, columns, "Each set’s number of items, with its share of the total.", whole="limits")
