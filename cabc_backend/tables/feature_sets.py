"""Groups of features from prior knowledge, matched to a table's columns."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.fields import ROW_ID
from cabc_backend.tables.columns import NUMBER, kind_of, read_names
from cabc_backend.tables.dataset import TEXT
from cabc_backend.tables.names import NameIndex, counted, folded, listed

_GROUP_WORDS = ("group", "cluster", "pathway", "set", "term", "module", "mirna", "category")
_FEATURE_WORDS = ("feature", "symbol", "gene", "member", "target", "column", "variable", "probe")
_FEWEST_MATCHES = 0.02  # as a share of the listed features or of the candidates, whichever are fewer


class Groups(NamedTuple):
    """Groups sorted by name: the candidates in each (perhaps none), and how many members each listed."""

    names: list[str]
    members: list[np.ndarray]
    n_listed: list[int]
    warnings: list[str]


def match_groups(groups: pa.Table, names: list[str]) -> Groups:
    """Match the pairs in the columns "group" and "feature" to the candidates `names`."""
    wanted: dict[str, set[str]] = defaultdict(set)
    n_ungrouped = 0
    for group, feature in zip(read_names(groups["group"]), read_names(groups["feature"]), strict=True):
        if group:
            wanted[group].update([feature] if feature else [])
        else:
            n_ungrouped += bool(feature)
    features = sorted(set().union(*wanted.values()))
    if not features:
        raise InputError("The group table lists no features; give it a row for each group and member.")
    index = NameIndex(names)
    found = {feature: place for feature in features if (place := index.get(feature)) is not None}
    unknown = [feature for feature in features if feature not in found]
    if len(found) < _FEWEST_MATCHES * min(len(features), len(names)):
        raise InputError(
            f"Only {len(found):,} of the {counted(len(features), 'feature')} in the groups are in the "
            f"table: the groups list {listed(unknown, 3)}, and the table has {listed(names, 3)}; "
            "use the same kind of name in both."
        )

    group_names = sorted(wanted)
    members = [sorted({found[name] for name in wanted[group] if name in found}) for group in group_names]
    n_listed = [
        len(known) + len(wanted[group].difference(found)) for group, known in zip(group_names, members, strict=True)
    ]
    warnings = []
    if unknown:
        warnings.append(
            f"{len(found):,} of the {len(features):,} features in the groups are among the table's "
            f"candidates. Not found: {listed(unknown)}."
        )
    if empty := [group for group, known in zip(group_names, members, strict=True) if not known]:
        warnings.append(f"Left out {counted(len(empty), 'group')} with no member in the table: {listed(empty)}.")
    if max(n_listed) == 1:  # as when the groups stand side by side, or each has its members in one row
        warnings.append(
            f"Each group has only one member; if {listed(group_names, 3)} are not the groups that you meant, "
            "give the group table a row for each group and member."
        )
    if n_ungrouped:
        warnings.append(f"Left out {counted(n_ungrouped, 'row')} of the group table with no group name.")
    return Groups(group_names, [np.array(known, np.intp) for known in members], n_listed, warnings)


def group_pairs(table: pa.Table, names: list[str], *, group: str | None = None, feature: str | None = None) -> pa.Table:
    """The columns "group" and "feature" of a table that may have other names for them, and more columns.

    Unless it is given, the feature column is the one with the most values among the data's columns `names`.
    The group column is then the one with a name such as "pathway" or "cluster", or else the first text.
    """
    if not table.num_rows:
        raise InputError("The group table is empty; give it a row for each group and member.")
    headers = NameIndex(table.schema.names)
    kinds = {place: kind_of(dtype) for place, dtype in enumerate(table.schema.types)}
    usable = [place for place, kind in kinds.items() if kind in (TEXT, NUMBER)]
    group_at = None if group is None else headers.find(group, "group")
    feature_at = None if feature is None else headers.find(feature, "feature")
    if len({*usable}) < 2 or {group_at, feature_at} - {None, *usable} or (group and group_at == feature_at):
        raise InputError("The group table needs two columns of names: one of groups and one of features.")

    def named(place: int, words: tuple[str, ...]) -> int:
        header = folded(headers.names[place])
        return next((len(words) - rank for rank, word in enumerate(words) if word in header), 0)

    if feature_at is None:
        known = NameIndex(names)

        def n_known(place: int) -> int:
            return sum(known.get(name) is not None for name in set(read_names(table.column(place))))

        feature_at = max(
            (place for place in usable if place != group_at and (kinds[place] == TEXT or len(usable) < 20)),
            key=lambda at: (
                n_known(at),
                -named(at, _GROUP_WORDS),
                named(at, _FEATURE_WORDS),
                kinds[at] == TEXT,
                at,
            ),
            default=usable[-1],
        )
    if group_at is None:
        group_at = max(
            (place for place in usable if place != feature_at),
            key=lambda at: (named(at, _GROUP_WORDS), headers.names[at] != ROW_ID, kinds[at] == TEXT),
        )
    columns = [table.column(place).cast(pa.string()) for place in (group_at, feature_at)]
    return pa.table(columns, names=["group", "feature"])
