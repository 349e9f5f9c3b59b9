"""Omics layouts: features in rows, and classes in a second table."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.limits import check_memory, check_table
from cabc_backend.tables.columns import NUMBER, Texts, blocks, kind_of, read_names, read_numbers
from cabc_backend.tables.dataset import TEXT
from cabc_backend.tables.fields import ROW_ID
from cabc_backend.tables.names import NameIndex, counted, distinct, is_id_name, is_row_number_name, listed

_MOST_ID_COLUMNS = 20  # of each table, tried in a join


def samples_in_rows(features_in_rows: pa.Table, *, names_from: str | None = None) -> pa.Table:
    """Transpose a table with a row per feature and a column per sample.

    The features are named by the column `names_from`, or else by the first; repeated names are numbered.
    Columns that describe the features are ignored. A row with text in it, such as a row of class labels,
    becomes a text column. The first column of the result, "sample", holds the former column names.
    """
    table, n_features = features_in_rows, features_in_rows.num_rows
    if not n_features or not table.num_columns:
        raise InputError("The table is empty; give it a row per feature and a column per sample.")
    check_table(table.num_columns, n_features)
    check_memory(8 * table.num_columns * n_features, "Transposing the table")
    headers, types = table.schema.names, table.schema.types
    names_at = 0 if names_from is None else NameIndex(headers).find(names_from, "feature name")
    if kind_of(types[names_at]) not in (NUMBER, TEXT):
        raise InputError(f"The column {headers[names_at]!r} holds no feature names; put the names first.")
    positions = [
        position
        for position, header in enumerate(headers)
        if position != names_at and header != ROW_ID and kind_of(types[position]) in (NUMBER, TEXT)
        if not is_id_name(header)
    ]

    values = np.empty((n_features, len(positions)))
    has_text = np.zeros(n_features, bool)
    samples: list[int] = []
    for position in positions:
        if kind_of(types[position]) == NUMBER:
            (numbers,) = read_numbers(table, types, [position])
        else:
            texts = Texts(table.select([position]))
            (numbers,), (is_word,) = texts.numbers(texts.codes)
            n_numbers = np.count_nonzero(~np.isnan(numbers))
            if not n_numbers or n_numbers < len(np.unique(texts.codes[0, is_word])):
                continue
            has_text |= is_word
        values[:, len(samples)] = numbers
        samples.append(position)
    if not samples:
        raise InputError("No column holds numbers; with features in rows, each sample is a numeric column.")

    columns = []
    for part in blocks(n_features, len(samples)):
        cells = values[part, : len(samples)].ravel()
        flat = pa.array(cells, mask=np.isnan(cells))
        columns += [flat.slice(start, len(samples)) for start in range(0, len(cells), len(samples))]
    if len(worded := np.flatnonzero(has_text)):
        as_text = [table.column(position).cast(pa.string()).take(worded).to_pylist() for position in samples]
        for row, words in zip(worded, zip(*as_text, strict=True), strict=True):
            columns[row] = pa.array(words, pa.string())
    names = [name or f"feature {row}" for row, name in enumerate(read_names(table.column(names_at)), 1)]
    *names, id_name = distinct([*names, "sample"])
    return pa.table([pa.array([headers[position] for position in samples]), *columns], names=[id_name, *names])


class Joined(NamedTuple):
    """A table with the columns of its sample table.

    Attributes
    ----------
    table
        The matched rows in their order, with the id column first.
    warnings
        They list the ids that only one table has.
    added
        The columns that came from the sample table, each with its name there. One that both have is numbered.
    rows, sample_rows
        Where each row stood in the table and in the sample table.
    """

    table: pa.Table
    warnings: list[str]
    added: dict[str, str]
    rows: list[int]
    sample_rows: list[int]


def join_samples(
    table: pa.Table, samples: pa.Table, *, table_id: str | None = None, samples_id: str | None = None
) -> Joined:
    """Add the columns of a sample table to the rows of `table` that have the same id.

    Unless they are given, the id columns are the two with the most values in common.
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
    indexes = {position: NameIndex(ids) for position, ids in right.items()}

    def matches(ids: Iterable[str], position: int) -> list[int | None]:
        return [indexes[position].get(name) if name else None for name in ids]

    def merit(pair: tuple[int, int]) -> tuple[bool, bool, int]:
        """Numbers can agree by accident, so text that matches most rows goes first."""
        shared = {name for name in set(left[pair[0]]) if name and indexes[pair[1]].get(name) is not None}
        most = 2 * len(shared) >= min(table.num_rows, samples.num_rows)
        return most, not all(map(str.isdecimal, shared)), len(shared)

    left_at, right_at = max(((one, other) for one in left for other in right), key=merit)
    ids, sample_ids = left[left_at], right[right_at]
    partners = matches(ids, right_at)
    rows = [row for row, partner in enumerate(partners) if partner is not None]
    if not rows:
        raise InputError(
            f"The two tables have no sample id in common: the data has {listed(ids, 3)}, and the sample "
            f"table has {listed(sample_ids, 3)}; use the same ids in both, and check whether the features "
            "are in rows."
        )
    sample_rows = [partner for partner in partners if partner is not None]
    used = {sample_ids[row] for row in sample_rows}
    _refuse_conflicts(samples, sample_ids, used, sample_names[right_at])

    warnings = []
    if lacking := [name for name, partner in zip(ids, partners, strict=True) if partner is None]:
        warnings.append(
            f"Matched {counted(len(rows), 'sample')} by id, and left out {len(lacking):,} that the sample "
            f"table lacks: {listed(lacking, 10)}."
        )
    if unused := [name for name in sample_ids if name and name not in used]:
        warnings.append(f"The data lacks {counted(len(unused), 'id')} of the sample table: {listed(unused, 10)}.")

    order = [left_at, *range(left_at), *range(left_at + 1, len(names))]
    others = [at for at, name in enumerate(sample_names) if at != right_at and name != ROW_ID]
    matched = table.select(order) if len(rows) == len(ids) else _take(table.select(order), rows)
    described = _take(samples.select(others), sample_rows)
    all_names = distinct([*(names[at] for at in order), *(sample_names[at] for at in others)])
    joined = pa.table([*matched.columns, *described.columns], names=all_names)
    added = dict(zip(all_names[len(names) :], described.schema.names, strict=True))
    return Joined(joined, warnings, added, rows, sample_rows)


def _id_columns(table: pa.Table, names: list[str], given: str | None) -> dict[int, list[str]]:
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
    counters = [at for at, ids in columns.items() if is_row_number_name(names[at]) and "".join(ids).isdecimal()]
    others = {at: ids for at, ids in columns.items() if at not in counters}
    return others if any(len(set(ids)) == len(ids) for ids in others.values()) else columns


def _refuse_conflicts(samples: pa.Table, ids: list[str], used: set[str], id_name: str) -> None:
    first: dict[str, int] = {}
    for row, name in enumerate(ids):
        earlier = first.setdefault(name, row)
        if name in used and earlier != row and not samples.slice(row, 1).equals(samples.slice(earlier, 1)):
            raise InputError(
                f"The id {name!r} in {id_name!r} has different rows in the sample table; keep one row per id."
            )


def _take(table: pa.Table, rows: list[int]) -> pa.Table:
    """The given rows. Arrow cannot take from string views, so those become strings."""
    if pa.string_view() in table.schema.types:
        plain = [pa.field(f.name, pa.string()) if f.type == pa.string_view() else f for f in table.schema]
        table = table.cast(pa.schema(plain))
    return table.take(rows)
