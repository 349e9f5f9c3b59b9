"""Groups of features from prior knowledge: a GMT file, or a table of (group, feature) pairs."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import pyarrow as pa

from cabc_backend.files.cells import table_of_grid
from cabc_backend.files.content import reading
from cabc_backend.files.grid import grid_of_text
from cabc_backend.files.model import Loaded, Request, Source
from cabc_backend.files.tables import read_table, table_or_text
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.limits import MOST_ITEMS
from cabc_backend.tables.feature_sets import group_pairs
from cabc_backend.tables.names import is_id_name


def read_feature_sets(source: Source, names: list[str]) -> pa.Table:
    """The pairs, as the text columns "group" and "feature". `names` are the columns of the data.

    The source may also map each group to its members.
    """
    request = Request(all_text=True, check_shape=lambda n_rows, n_columns: None, most_lines=MOST_ITEMS)
    if isinstance(source, Mapping):
        listed = {group: [members] if isinstance(members, str) else members for group, members in source.items()}
        pairs = [(str(group), str(member)) for group, members in listed.items() for member in members]
        return _pairs([group for group, _ in pairs], [member for _, member in pairs])
    if not isinstance(source, Path):
        return group_pairs(read_table(source, request).table, names)
    with reading(source):
        content = table_or_text(source, request)
        if not isinstance(content, Loaded):
            if ".gmt" in source.name.lower():
                return _gmt(content)
            content = table_of_grid(grid_of_text(content), request)
        return group_pairs(_with_first_pair(content.table, names), names)


def _gmt(text: str) -> pa.Table:
    """A line per set: its name, a description and its members, between tabs."""
    groups: list[str] = []
    features: list[str | None] = []
    for number, line in enumerate(text.split("\n"), 1):
        name, *rest = (cell.strip().strip('"') for cell in line.split("\t"))
        if line.startswith("#") or not (name or any(rest)):
            continue
        if not name or not rest:
            raise InputError(
                f"line {number:,} is not a name, a description and members with tabs between them; "
                "mend it, or copy the file again if it is cut short."
            )
        members: list[str | None] = [*filter(None, rest[1:])] or [None]
        groups += [name] * len(members)
        features += members
    return _pairs(groups, features)


def _pairs(groups: Sequence[str], features: Sequence[str | None]) -> pa.Table:
    return pa.table({"group": pa.array(groups, pa.string()), "feature": pa.array(features, pa.string())})


def _with_first_pair(table: pa.Table, names: list[str]) -> pa.Table:
    """In a list without a header, the first pair has been taken for one; its feature gives that away."""
    header, known = table.schema.names, set(names)
    # The data may have a column "group" too, but then no features stand below that name.
    has_feature = any(name in known and not known.isdisjoint(table[name].to_pylist()) for name in header)
    if not has_feature or any(map(is_id_name, header)) or set(table.schema.types) != {pa.string()}:
        return table
    rows = pa.concat_tables([pa.table([[cell] for cell in header], schema=table.schema), table])
    return rows.rename_columns([str(at) for at in range(len(header))])
