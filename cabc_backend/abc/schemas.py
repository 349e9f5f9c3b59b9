"""The columns of ABC Analysis' two tables, for KNIME's configure step and for the run itself."""

from dataclasses import replace

import pyarrow as pa

from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.fields import COUNT, FLAG, NUMBER, ROW_ID, TEXT, column
from cabc_backend.settings.abc import ABCSettings
from cabc_backend.tables.names import find_column

_ROLES = ("value", "quantity", "item", "group")


def _point(name: str, label: str) -> list[pa.Field]:
    return [
        column(f"{name}_x", NUMBER, f"The {label}: its share of the positive items."),
        column(f"{name}_y", NUMBER, "Its share of the total."),
    ]


LIMIT_COLUMNS = [
    column("level", COUNT, "0 for all items, 1 for their set A, and so on."),
    column("n_items", COUNT, "The number of items with a value."),
    column("n_positive", COUNT, "Those above zero, which make up the curve."),
    *[column(f"n_{name.lower()}", COUNT, f"The size of set {name}.") for name in "ABC"],
    column("ab_limit", NUMBER, "The smallest value in set A."),
    column("bc_limit", NUMBER, "The smallest value in sets A and B."),
    column("offset", NUMBER, "What was subtracted from the values first; 0 unless they are shifted."),
    column("total", NUMBER, "The sum of the positive values."),
    *[column(f"share_{name.lower()}", NUMBER, f"The share of the total in set {name}.") for name in "ABC"],
    *_point("juran", "Juran point, nearest the top left corner"),
    *_point("break_even", "break-even point, the last with a slope of at least 1"),
    *_point("bc", "point of the computed B|C limit"),
    column("gini", NUMBER, "The Gini index of the positive values."),
    column("ks_p", NUMBER, "When repeating on set A: its Kolmogorov-Smirnov p against uniform values."),
    column("stop_reason", TEXT, "When repeating on set A: the stopping rules that hold for it."),
]


def resolve_columns(schema: pa.Schema, settings: ABCSettings) -> ABCSettings:
    """The settings with column names as the table spells them, or an InputError that says what is amiss."""
    if settings.value is None:
        raise InputError("No value column is set; choose the column of numbers to classify.")
    names = [name for name in schema.names if name != ROW_ID]
    roles: dict[str, str] = {}
    for role in _ROLES:
        if (wanted := getattr(settings, role)) is None:
            continue
        name = find_column(names, wanted, role)
        if names.count(name) > 1:
            raise InputError(f"Several columns are named {name!r}; rename all but the {role} column.")
        if name in roles:
            raise InputError(f"The column {name!r} is set as both {roles[name]} and {role}; choose another.")
        roles[name] = role
    return replace(settings, **{role: name for name, role in roles.items()})  # type: ignore[arg-type]


def item_columns(settings: ABCSettings) -> list[pa.Field]:
    """The columns that end the items table, before any is renamed to keep it apart from an input column."""
    columns = [
        (settings.item, column("n_rows", COUNT, "When summing by item: the number of its input rows.")),
        (
            settings.item or settings.quantity,
            column("abc_value", NUMBER, "With a quantity or an item column: the product or the sum."),
        ),
        (True, column("abc_class", TEXT, "A, B or C; missing where the value is.")),
        (True, column("rank", COUNT, "1 for the largest value. Equal values share a rank.")),
        (True, column("share", NUMBER, "The item's share of the sum of the positive values.")),
        (True, column("cumulative_share", NUMBER, "The share held by all items that are at least as large.")),
        (True, column("depth", COUNT, "How many times in a row the item was in set A.")),
        (settings.recursive, column("selected", FLAG, "When repeating: whether it is in the last set A.")),
        (
            settings.recursive,
            column("stop_reason", TEXT, "When repeating: the set that it ended in, or the stopping rules."),
        ),
        (True, column("flag", TEXT, "'zero', 'negative', 'minimum', 'total', 'missing value' or 'missing item'.")),
    ]
    return [field for wanted, field in columns if wanted]


def output_schemas(schema: pa.Schema, settings: ABCSettings, *, row_ids: str | None = None) -> dict[str, pa.Schema]:
    """The schemas of "items" and "limits": some input columns, unchanged, and then the computed ones."""
    settings = resolve_columns(schema, settings)
    group = [] if settings.group is None else [schema.field(settings.group)]
    if settings.item is None:
        kept = [schema.field(position) for position in row_ids_first(schema, row_ids)]
    else:
        kept = [*group, schema.field(settings.item)]
    return {"items": _appended(kept, item_columns(settings)), "limits": _appended(group, LIMIT_COLUMNS)}


def row_ids_first(schema: pa.Schema, row_ids: str | None) -> list[int]:
    """The positions of all columns, with that of the row ids in front."""
    names = schema.names
    return sorted(range(len(names)), key=lambda position: names[position] != row_ids)


def _appended(kept: list[pa.Field], added: list[pa.Field]) -> pa.Schema:
    """An added column whose name is taken gets the first free suffix of KNIME's " (#1)", " (#2)", ..."""
    taken = {field.name for field in kept}
    fields = list(kept)
    for field in added:
        name, number = field.name, 0
        while name in taken:
            number += 1
            name = f"{field.name} (#{number})"
        fields.append(field.with_name(name))
    return pa.schema(fields)
