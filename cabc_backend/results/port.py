"""A finished selection: what travels from a selector to Apply Selection, and how it reduces a table."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import pyarrow as pa

from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.names import NameIndex, counted, listed, refuse_repeats

VERSION = 1


@dataclass(frozen=True)
class Selection:
    """The names of the selected features, best first, and of the class column they were selected for."""

    features: tuple[str, ...]
    target: str | None = None

    def to_json(self) -> str:
        """The selection as versioned JSON."""
        return json.dumps({"version": VERSION, "features": self.features, "target": self.target})

    @classmethod
    def from_json(cls, text: str | bytes) -> "Selection":
        """Read what `to_json` wrote; anything else raises an InputError."""
        try:
            content = json.loads(text)
        except ValueError:
            content = None
        match content:
            case {"version": version} if version != VERSION:
                raise InputError(
                    f"The selection has format version {version!r} and this release reads version {VERSION}; "
                    "update it, or run the selector again."
                )
            case {"version": _, "features": list(features), "target": str() | None as target} if all(
                isinstance(name, str) for name in features
            ):
                return cls(tuple(features), target)
        raise InputError("The saved selection cannot be read; run the selector again.")


def reduced_columns(
    names: Sequence[str], selection: Selection, *, row_ids: str | None = None, also: Iterable[str] = ()
) -> dict[str, int]:
    """The reduced table's columns in order, each with its position among `names`.

    They are the row ids, the features, the target if the table has it, and `also`. Features and target
    keep the selection's spelling, so that a model trained on the first table accepts the next.
    """
    refuse_repeats(names)
    index, spelt = NameIndex(names), {*selection.features, selection.target}

    def position(name: str) -> int | None:
        found = index.get(name)
        # A column cannot stand in for a second selected one that differs from it only in case.
        return None if found is None or (names[found] != name and names[found] in spelt) else found

    missing = [name for name in selection.features if position(name) is None]
    if missing:
        raise InputError(
            f"The table lacks {counted(len(missing), 'selected column')}, {listed(missing)}; "
            "add or rename columns so that every selected feature is there."
        )
    chosen = {} if row_ids is None else {index.find(row_ids, "id"): row_ids}
    for name in (*selection.features, selection.target):
        if name is not None and (found := position(name)) is not None:
            chosen.setdefault(found, name)
    for name in also:
        chosen.setdefault(index.find(name, "kept"), name)
    return {name: found for found, name in chosen.items()}


def reduce_table(
    table: pa.Table, selection: Selection, *, row_ids: str | None = None, also: Iterable[str] = ()
) -> pa.Table:
    """All rows of `table` with the columns that `reduced_columns` names, their types unchanged."""
    columns = reduced_columns(table.schema.names, selection, row_ids=row_ids, also=also)
    # The metadata of a table from pandas describes columns that are gone.
    return table.select(list(columns.values())).rename_columns(list(columns)).replace_schema_metadata()
