"""The page of ABC Analysis."""

import numpy as np
import pyarrow as pa

from cabc_backend.abc.items import value_name
from cabc_backend.report.abc_figures import Split, abc_chart, groups_chart, levels_chart
from cabc_backend.report.canvas import MOST_BARS, short
from cabc_backend.report.parts import Section, Table, amount, number, p_value, tabulate, text
from cabc_backend.results.abc import ABCResult
from cabc_backend.runtime.fields import ROW_ID
from cabc_backend.settings.abc import ABCSettings
from cabc_backend.tables.columns import kind_of
from cabc_backend.tables.dataset import TEXT
from cabc_backend.tables.names import counted, is_id_name

_MOST_ITEMS_LISTED = 100


def abc_sections(result: ABCResult) -> list[Section]:
    """The figures, the limits and the largest items. With groups, the plots are of the largest one."""
    settings, items, computed, limits = result.settings, result.tables["items"], result.classified, result.limits
    takes_part = computed["abc_class"].is_valid().to_numpy()
    if result.group_names is None:
        title, levels, sections = "", limits, [Section("", facts=_facts(result))]
    else:
        limits = limits.append_column("group", result.group_names.take(result.limit_groups))
        firsts = np.flatnonzero(limits["level"].to_numpy() == 0)
        largest = np.argsort(-limits["total"].to_numpy()[firsts], kind="stable")[:MOST_BARS]
        shown = limits.take(firsts[largest])
        names = _spelt(shown["group"])
        counts = np.column_stack([shown[f"n_{name}"].to_numpy() for name in "abc"])
        sections = [Section("Groups", charts=[groups_chart(names, counts, len(firsts))])]
        title = f"The largest group: {short(names[0], 80)}"
        group = result.limit_groups[firsts[largest[0]]]
        levels = limits.take(np.flatnonzero(result.limit_groups == group))
        takes_part = takes_part & (result.groups == group)

    rows = np.flatnonzero(takes_part)
    values, records = result.values[rows], levels.to_pylist()
    falling = np.sort(values)[::-1]
    splits = [
        Split(falling[: level["n_positive"]] - level["offset"], tuple(level[f"n_{name}"] for name in "abc"))
        for level in records
    ]
    # Sorting values is several times quicker than sorting rows by them, so only the listed rows are.
    high = np.flatnonzero(values >= falling[:_MOST_ITEMS_LISTED].min(initial=np.inf))
    top = rows[high[np.argsort(-values[high], kind="stable")[:_MOST_ITEMS_LISTED]]]
    inputs = items.select(range(items.num_columns - computed.num_columns))
    names = _item_names(inputs, top, settings)
    depths = computed["depth"].take(rows).to_numpy()
    charts = [
        abc_chart(splits[0], records[0], falling, depths, names[:MOST_BARS], value_name(settings), settings.shift)
    ]
    if len(splits) > 1:
        charts.append(levels_chart(splits, shifted=settings.shift))

    listed = computed.take(top).append_column("name", [names]).append_column("value", [falling[: len(top)]])
    columns = [
        number("Rank", "rank", ","),
        text("Item", "name"),
        number("Value", "value", amount),
        text("Set", "abc_class"),
        *([number("Depth", "depth", "d")] if settings.recursive else []),
        number("Share", "share", ".2%"),
        number("Cumulative share", "cumulative_share", ".2%"),
        text("Flag", "flag"),
    ]
    note = f"The largest {len(top)} of {len(rows):,} items." if len(rows) > len(top) else ""
    return [
        *sections,
        Section(title, charts=charts, table=tabulate(listed, columns, note)),
        Section("Limits", table=_limits_table(limits, settings)),
    ]


def _facts(result: ABCResult) -> list[tuple[str, str, str]]:
    summary = result.summary
    facts = [
        (f"Set {name.upper()}", f"{summary[f'n_{name}']:,}", f"{summary[f'share_{name}']:.1%} of the total")
        for name in "abc"
    ]
    if summary["gini"] is not None:
        detail = f"of {counted(summary['n_positive'], 'positive value')}"
        if summary["offset"]:
            detail = f"after subtracting {amount(summary['offset'])} from each value"
        facts.append(("Total", amount(summary["total"]), detail))
        facts.append(("Gini index", f"{summary['gini']:.2f}", "0 if all values are equal"))
    return facts


def _spelt(column: pa.ChunkedArray) -> list[str]:
    return ["(missing)" if name is None else str(name) for name in column.to_pylist()]


def _item_names(inputs: pa.Table, rows: np.ndarray, settings: ABCSettings) -> list[str]:
    """From the item column, else a column that tells the rows apart (names before codes), else row numbers."""
    if settings.item is not None:
        return _spelt(inputs[settings.item].take(rows))
    codes = []
    for at, field in enumerate(inputs.schema):
        is_code = at == 0 or is_id_name(field.name)
        could_name = kind_of(field.type) == TEXT or (is_code and pa.types.is_integer(field.type))
        if could_name and field.name not in (settings.value, settings.quantity, settings.group):
            names = _spelt(inputs.column(at).take(rows))
            distinct, half = set(names), len(names) / 2
            # Text without letters can be measurements that kept their spelling, such as 1.50.
            if field.name != ROW_ID and sum(any(map(str.isalpha, name)) for name in distinct) > half:
                return names
            if len(distinct) > half and is_code:
                codes.append((field.name == ROW_ID, at, names))
    return min(codes)[-1] if codes else [f"Row {row + 1}" for row in rows.tolist()]


def _limits_table(limits: pa.Table, settings: ABCSettings) -> Table:
    columns = [
        *([text(settings.group, "group")] if settings.group is not None else []),
        *([number("Level", "level", "d")] if settings.recursive else []),
        *(number(name.upper(), f"n_{name}", ",") for name in "abc"),
        number("Smallest in A", "ab_limit", amount),
        number("Smallest in A and B", "bc_limit", amount),
        number("Total", "total", amount),
        number("Share in A", "share_a", ".1%"),
        number("Gini", "gini"),
        number("Uniformity p of A", "ks_p", p_value),
        text("Stop", "stop_reason"),
    ]
    return tabulate(limits, columns)
