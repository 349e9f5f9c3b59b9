"""A table of samples in rows, with what its layout and its sample table told about its columns."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import pyarrow as pa

from cabc_backend.settings.declare import Settings
from cabc_backend.tables.names import NameIndex


@dataclass(frozen=True)
class Study:
    """Samples in rows.

    Attributes
    ----------
    row_ids
        The column of sample ids, if there is one.
    annotations
        The columns that describe the samples: those of a sample table, or of a table in long form.
    descriptions
        Gene symbols and the like, by feature.
    warnings
        Whole sentences about what was left out or rearranged.
    """

    table: pa.Table
    row_ids: str | None = None
    annotations: list[str] = field(default_factory=list)
    descriptions: Mapping[str, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)

    def without_role(self, columns: Iterable[str], settings: Settings, features: Iterable[str] = ()) -> list[str]:
        """Those of the columns that the table has, but for the ids, the `features` and any that a setting names."""
        index = NameIndex(self.table.schema.names)
        named = [*filter(None, [self.row_ids]), *features, *settings.named_columns()]
        taken = {None, *map(index.get, named)}
        return [name for name in columns if index.get(name) not in taken]
