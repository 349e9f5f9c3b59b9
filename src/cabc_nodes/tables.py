"""Tables and their schemas, between KNIME's form and Arrow's."""

from collections.abc import Iterable, Mapping

import knime.extension as knext
import pyarrow as pa

from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.fields import COUNT, FLAG, NUMBER, ROW_ID, TEXT
from cabc_backend.tables.columns import kind_of
from cabc_backend.tables.dataset import OTHER_TYPE
from cabc_backend.tables.names import listed

_TYPES = {TEXT: knext.string(), COUNT: knext.int32(), NUMBER: knext.double(), FLAG: knext.bool_()}
_WITH = {"classes": "With classes", "continuous": "With a number", "survival": "With survival"}


def to_arrow(table: knext.Table, what: str) -> pa.Table:
    """An input with its RowIDs in the first column. `what` names it in the message if it is empty."""
    if not table.num_rows:  # KNIME's conversion can fail on such a table
        raise InputError(f"The {what} has no rows; check the nodes before this one.")
    return table.to_pyarrow()


def to_knime(table: pa.Table) -> knext.Table | knext.BatchOutputTable:
    """An output. Its RowIDs are those in a first column <RowID>, or else new ones."""
    # KNIME wants batches of one size, but for a shorter last one.
    batches = table.to_batches()
    sizes = [len(batch) for batch in batches]
    if not len(table) or len(set(sizes[:-1])) > 1 or sizes[-1] > sizes[0]:
        return knext.Table.from_pyarrow(table.combine_chunks())
    # Those that are so already must stay as they are, as cells such as images are encoded batch by batch. Given
    # the whole table, KNIME would cut each batch at 64 MiB and then refuse the uneven pieces.
    output = knext.BatchOutputTable.create(row_ids="keep" if table.field(0).name == ROW_ID else "generate")
    for batch in batches:
        output.append(batch)
    return output


def empty_table(schema: knext.Schema) -> pa.Table:
    """These columns with no rows."""
    plain = {str(ktype): arrow for arrow, ktype in _TYPES.items()} | {str(knext.int64()): pa.int64()}
    fields = [(column.name, plain.get(str(column.ktype)) or column.ktype.to_pyarrow()) for column in schema]
    return pa.table({name: pa.nulls(0, arrow) for name, arrow in fields})


def movable(table: pa.Table) -> tuple[pa.Table, list[str]]:
    """The table without the columns of KNIME's special types, and a warning if it had any.

    KNIME may store such a cell (an image, a molecule) only where its value first occurs, so the column does
    not survive when rows are dropped or reordered.
    """
    special = [
        field.name
        for field in table.schema
        if isinstance(field.type, pa.ExtensionType) and kind_of(field.type) == OTHER_TYPE
    ]
    if not special:
        return table, []
    warning = f"Left out {listed(special)}, whose cells cannot move with their rows; add them with a Joiner."
    return table.drop_columns(special), [warning]


def to_column(field: pa.Field) -> knext.Column:
    """A declared result column, for `configure`."""
    return knext.Column(_TYPES[field.type], field.name)


def to_schema(fields: Iterable[pa.Field]) -> knext.Schema:
    """A declared result table, for `configure`."""
    return knext.Schema.from_columns([to_column(field) for field in fields])


def described(fields: Iterable[pa.Field], prefix: str = "") -> str:
    """Declared columns or variables as a Markdown list, for a description."""
    return "\n\n" + "\n".join(_entries(fields, prefix))


def described_by_kind(by_kind: Mapping[str, Iterable[pa.Field]], prefix: str = "") -> str:
    """The same for each kind of outcome: first what all have, and then what is a kind's own."""
    entries = {kind: _entries(fields, prefix) for kind, fields in by_kind.items()}
    first, *others = entries.values()
    common = [entry for entry in first if all(entry in other for other in others)]
    parts = ["", "\n".join(common)]
    for kind, all_of_it in entries.items():
        if own := [entry for entry in all_of_it if entry not in common]:
            parts += [f"{_WITH[kind]}:", "\n".join(own)]
    return "\n\n".join(parts)


def _entries(fields: Iterable[pa.Field], prefix: str) -> list[str]:
    """The limits of a figure's interval share its entry."""
    texts = {prefix + field.name: field.metadata[b"description"].decode() for field in fields}
    with_interval = {name for name in texts if f"{name}_low" in texts}
    limits = {f"{name}_{end}" for name in with_interval for end in ("low", "high")}
    return [
        f"- `{name}`: {text}" + (f" Its 95% interval: `{name}_low` to `{name}_high`." if name in with_interval else "")
        for name, text in texts.items()
        if name not in limits
    ]
