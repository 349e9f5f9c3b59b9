"""Joining a sample table to the data by id."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple, TypeVar

import pyarrow as pa

from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.fields import ROW_ID
from cabc_backend.tables.affixes import match_despite_affixes
from cabc_backend.tables.columns import NUMBER, kind_of, read_names
from cabc_backend.tables.dataset import TEXT
from cabc_backend.tables.names import (
    NameIndex,
    counted,
    distinct,
    folded,
    is_id_name,
    is_person_name,
    is_row_number_name,
    listed,
)
from cabc_backend.tables.study import Study

StudyT = TypeVar("StudyT", bound=Study)

_MOST_ID_COLUMNS = 20  # of each table, tried in a join

_Ids = dict[int, list[str]]  # the values of some columns, by position
_Match = tuple[int, int, list[int | None]]  # a column of each table, and each data row's place in the sample table


class Joined(NamedTuple):
    """A table with the columns of its sample table.

    Attributes
    ----------
    table
        The matched rows in their order, with the id column first.
    warnings
        They list the ids that only one table has, and say so if ids were matched that are not equal.
    added
        The columns that came from the sample table, each with its name there. One that both have is numbered.
    rows, sample_rows
        Where each row stood in the table and in the sample table.
    """

    table: pa.Table
    warnings: list[str]
    added: dict[str, str]
    rows: list[int]
    sample_rows: list[int | None]

    def onto(self, study: StudyT) -> StudyT:
        """The study whose table was joined, with the sample table's columns as annotations."""
        return replace(
            study,
            table=self.table,
            row_ids=study.row_ids or self.table.field(0).name,
            annotations=[*study.annotations, *self.added],
            warnings=[*study.warnings, *self.warnings],
        )


def join_samples(
    table: pa.Table,
    samples: pa.Table,
    *,
    table_id: str | None = None,
    samples_id: str | None = None,
    keep_all: bool = False,
) -> Joined:
    """Add the columns of a sample table to the rows of `table` that have the same id.

    Unless they are given, the id columns are the two with the most values in common. If few are equal, ids
    may differ as `match_despite_affixes` allows. With `keep_all`, rows that the sample table lacks stay, with gaps.
    """
    for given, what in ((table, "table"), (samples, "sample table")):
        if not given.num_rows or not given.num_columns:
            raise InputError(f"The {what} is empty; give it a row per sample.")
    names, sample_names = table.schema.names, samples.schema.names
    left, right = _id_columns(table, names, table_id), _id_columns(samples, sample_names, samples_id)
    # A class or a sex that both tables have matches too, but names no sample.
    right = {
        at: ids for at, ids in right.items() if 2 * len(set(ids)) > len(ids) or is_id_name(sample_names[at])
    } or right
    left_at, right_at, partners = _equal_ids(left, right, names, sample_names)
    warnings = []
    n_equal = len(partners) - partners.count(None)
    if 2 * n_equal < min(table.num_rows, samples.num_rows):
        similar = _similar_ids(_naming(left, names, only_likely=table_id is None), _naming(right, sample_names))
        if similar is not None:
            left_at, right_at, partners = similar
            warnings.append(_differing_ids(left[left_at], right[right_at], partners))
    ids, sample_ids = left[left_at], right[right_at]
    rows = [row for row, partner in enumerate(partners) if partner is not None]
    if not rows:
        raise InputError(
            f"The two tables have no sample id in common: the data has {listed(ids, 3)}, and the sample "
            f"table has {listed(sample_ids, 3)}; use the same ids in both, one for each sample, and check "
            "whether the features are in rows."
        )
    used = {sample_ids[partner] for partner in partners if partner is not None}
    _refuse_conflicts(samples, sample_ids, used, sample_names[right_at])

    if lacking := [name for name, partner in zip(ids, partners, strict=True) if partner is None]:
        fate = "left the annotations empty for" if keep_all else "left out"
        warnings.append(
            f"Matched {counted(len(rows), 'sample')} by id, and {fate} {len(lacking):,} that the sample "
            f"table lacks: {listed(lacking, 10)}."
        )
    if unused := [name for name in sample_ids if name and name not in used]:
        warnings.append(f"The data lacks {counted(len(unused), 'id')} of the sample table: {listed(unused, 10)}.")

    rows = list(range(len(ids))) if keep_all else rows
    sample_rows = [partners[row] for row in rows]
    order = [left_at, *range(left_at), *range(left_at + 1, len(names))]
    others = [at for at, name in enumerate(sample_names) if at != right_at and name != ROW_ID]
    matched = table.select(order) if len(rows) == len(ids) else _take(table.select(order), rows)
    described = _take(samples.select(others), sample_rows)
    all_names = distinct([*(names[at] for at in order), *(sample_names[at] for at in others)])
    joined = pa.table([*matched.columns, *described.columns], names=all_names)
    added = dict(zip(all_names[len(names) :], described.schema.names, strict=True))
    return Joined(joined, warnings, added, rows, sample_rows)


class _Merit(NamedTuple):
    """What speaks for joining on a pair of columns, the weightiest first."""

    matches_half: bool
    is_text: bool
    by_names: tuple[bool, ...]
    n_shared: int


def _equal_ids(left: _Ids, right: _Ids, names: list[str], sample_names: list[str]) -> _Match:
    """The columns with the most values in common.

    Numbers agree by accident where rows, samples and patients are all counted from 1. So text goes first, and among
    numbers the columns' names decide.
    """
    indexes = {position: NameIndex(ids) for position, ids in right.items()}

    def merit(one: int, other: int) -> _Merit:
        shared = {name for name in set(left[one]) if name and indexes[other].get(name) is not None}
        matches_half = 2 * len(shared) >= min(len(left[one]), len(right[other]))
        are_numbers = all(map(str.isdecimal, shared))
        by_names = _fit(names[one], sample_names[other]) if are_numbers and shared else ()
        return _Merit(matches_half, not are_numbers, by_names, len(shared))

    def partners(one: int, other: int) -> list[int | None]:
        return [indexes[other].get(name) if name else None for name in left[one]]

    merits = {(one, other): merit(one, other) for one in left for other in right}
    most = max(merits.values())
    best, *equals = [pair for pair in merits if merits[pair] == most]
    rivals = [pair for pair in equals if partners(*pair) != partners(*best)]
    if rivals and most.matches_half and not most.is_text:
        ways = " or ".join(f"{names[one]!r} with {sample_names[other]!r}" for one, other in (best, rivals[0]))
        raise InputError(
            f"The data and its sample table can be joined in two ways that pair different rows: {ways}. "
            "Give the same name to the two columns that belong together, and to no others."
        )
    return *best, partners(*best)


def _fit(*names: str) -> tuple[bool, bool]:
    """Whether neither of two columns is called a row number, and whether their names mean the same."""
    alike = (
        len(set(map(folded, names))) == 1
        or all(map(is_person_name, names))
        or all(re.search("(?i)sample|specimen", name) for name in names)
    )
    return not any(map(is_row_number_name, names)), alike


def _similar_ids(left: _Ids, right: _Ids) -> _Match | None:
    """The columns in which most ids differ only by what stands around them, if at least half of them do."""
    found = [
        (one, other, partners)
        for one, ids in left.items()
        for other, sample_ids in right.items()
        if (partners := match_despite_affixes(ids, sample_ids)) is not None
        if 2 * len(set(partners) - {None}) >= min(len(set(ids)), len(sample_ids))
    ]
    return min(found, key=lambda match: match[2].count(None), default=None)


def _naming(columns: _Ids, names: list[str], only_likely: bool = False) -> _Ids:
    """Without row numbers and KNIME's Row0, Row1, which would fit any numbered ids whatever their order."""
    first = 1 if names[0] == ROW_ID else 0
    return {
        at: ids
        for at, ids in columns.items()
        if not _are_row_numbers(names[at], ids) and not are_made_up(ids)
        if not only_likely or at <= first or is_id_name(names[at])
    }


def _are_row_numbers(name: str, ids: list[str]) -> bool:
    return is_row_number_name(name) and "".join(ids).isdecimal()


def are_made_up(row_ids: Sequence[str]) -> bool:
    """Whether these are only KNIME's Row0, Row1 and so on."""
    return all(re.match(r"Row\d", row_id) for row_id in row_ids)


def _differing_ids(ids: list[str], sample_ids: list[str], partners: list[int | None]) -> str:
    pairs = [(name, sample_ids[at]) for name, at in zip(ids, partners, strict=True) if at is not None]
    name, partner = max(pairs, key=lambda pair: pair[0] != pair[1])
    return (
        f"The ids are spelt differently in the two tables. Matched {counted(len(pairs), 'sample')} one to one, "
        f"such as {name!r} with {partner!r}."
    )


def _id_columns(table: pa.Table, names: list[str], given: str | None) -> _Ids:
    """The values of the columns that could hold ids: text, numbers under an id's name, or else the first."""
    kinds = [kind_of(dtype) for dtype in table.schema.types]
    if given is not None:
        positions = [NameIndex(names).find(given, "id")]
    else:
        positions = [
            at
            for at, (name, kind) in enumerate(zip(names, kinds, strict=True))
            if kind == TEXT or (kind == NUMBER and (at == 0 or is_id_name(name)))
        ]
        positions.sort(
            key=lambda at: (at > 0 and not is_id_name(names[at]), kinds[at] == NUMBER and not is_id_name(names[at]))
        )
    columns = {at: read_names(table.column(at)) for at in positions[:_MOST_ID_COLUMNS] if kinds[at] in (TEXT, NUMBER)}
    if not columns:
        raise InputError(f"The table with {listed(names, 3)} has no sample ids; put them in its first column.")
    # Row numbers match any other table's, whatever the order of the samples.
    others = {at: ids for at, ids in columns.items() if not _are_row_numbers(names[at], ids)}
    return others if any(len(set(ids)) == len(ids) for ids in others.values()) else columns


def _refuse_conflicts(samples: pa.Table, ids: list[str], used: set[str], id_name: str) -> None:
    first: dict[str, int] = {}
    for row, name in enumerate(ids):
        earlier = first.setdefault(name, row)
        if name in used and earlier != row and not samples.slice(row, 1).equals(samples.slice(earlier, 1)):
            raise InputError(
                f"The id {name!r} in {id_name!r} has different rows in the sample table; keep one row per id."
            )


def _take(table: pa.Table, rows: Sequence[int | None]) -> pa.Table:
    """The given rows. Arrow cannot take from string views, so those become strings."""
    if pa.string_view() in table.schema.types:
        plain = [pa.field(f.name, pa.string()) if f.type == pa.string_view() else f for f in table.schema]
        table = table.cast(pa.schema(plain))
    return table.take(rows)
