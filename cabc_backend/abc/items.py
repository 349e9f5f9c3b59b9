"""From a table's rows to the items that ABC Analysis classifies."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.abc.schemas import row_ids_first
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.abc import ABCSettings
from cabc_backend.tables.cells import NUMBER as ANY_NUMBER
from cabc_backend.tables.cells import SYMBOLS, amount_pattern
from cabc_backend.tables.columns import NUMBER, Texts, kind_of, read_numbers
from cabc_backend.tables.dataset import EMPTY, TEXT
from cabc_backend.tables.letter_case import alike_values, same_values
from cabc_backend.tables.names import listed
from cabc_backend.tables.totals import total_rows

_DIGITS = 12


class Items(NamedTuple):
    """One entry per input row or, when summing by item, per item of each group.

    Attributes
    ----------
    columns
        The input columns that go into the output.
    values
        NaN where missing.
    groups
        Numbered from 0 in order of first appearance.
    group_names
        The group column with one entry per group; None without one.
    unnamed
        True for the sum of a group's rows that name no item. It is no item, and gets no class.
    n_rows
        When summing by item, the number of input rows.
    n_missing
        The number of input rows without a value.
    is_total
        True for what only sums up other rows. Its value is NaN.
    total_rows
        The input rows that do so.
    merged, apart
        The names in the item and group columns that differ from an earlier one only in case or spaces: those
        that count as that one, and those that do not.
    """

    columns: list[pa.ChunkedArray]
    values: np.ndarray
    groups: np.ndarray
    group_names: pa.ChunkedArray | None
    unnamed: np.ndarray
    n_rows: np.ndarray | None
    n_missing: int
    is_total: np.ndarray
    total_rows: np.ndarray
    merged: list[str]
    apart: list[str]


class Keys(NamedTuple):
    """Each row's key as a number, each key's first row, the rows without a key, and `merged` and `apart` of `Items`."""

    numbers: np.ndarray
    firsts: np.ndarray
    lacking: np.ndarray
    merged: list[str]
    apart: list[str]


def read_items(table: pa.Table, settings: ABCSettings, row_ids: str | None) -> Items:
    """Multiply by the quantity and sum by item, as far as the settings ask for it."""
    measured = _measured(settings)
    measures = [_numbers(table, name) for name in measured]
    values = _product(measures)
    missing = np.isnan(values)
    if missing.all():
        raise InputError(f"No row has a number in {value_name(settings)!r}; choose another column.")
    with np.errstate(over="ignore"):
        if np.isinf(2 * np.nansum(np.abs(values))):
            raise InputError(f"The values of {value_name(settings)!r} are too large to add up; scale them down.")

    is_total = np.zeros(len(values), bool)
    if settings.find_totals:
        is_total = total_rows(table.drop_columns([*{*measured, row_ids} & {*table.schema.names}]), measures)
    n_missing, totals = int((missing & ~is_total).sum()), np.flatnonzero(is_total)
    values[is_total], missing = np.nan, missing | is_total

    merged: list[str] = []
    apart: list[str] = []
    groups, group_names = np.zeros(len(values), dtype=np.int64), None
    if settings.group is not None:
        groups, firsts, _, merged, apart = _read_keys(table, settings.group, is_total, settings.letter_case)
        group_names = table[settings.group].take(firsts)
    if settings.item is None:
        columns = table.select(row_ids_first(table.schema, row_ids)).columns
        return Items(
            columns,
            values,
            groups,
            group_names,
            np.zeros_like(missing),
            None,
            n_missing,
            is_total,
            totals,
            merged,
            apart,
        )

    names, _, unnamed, merged_items, apart_items = _read_keys(table, settings.item, is_total, settings.letter_case)
    unnamed &= ~is_total
    # A total stays apart from any item that has its name.
    keys = 2 * (groups * len(values) + names)
    keys[is_total] += 1
    items, firsts = _numbered(pa.array(keys))
    known = np.where(missing, 0, values)
    sums = _rounded(np.bincount(items, known), np.bincount(items, np.abs(known)))
    sums[np.bincount(items, ~missing) == 0] = np.nan
    order = np.lexsort((-sums, unnamed[firsts], groups[firsts]))
    rows = firsts[order]
    return Items(
        [table[name].take(rows) for name in (settings.group, settings.item) if name is not None],
        sums[order],
        groups[rows],
        group_names,
        unnamed[rows],
        np.bincount(items)[order],
        n_missing,
        is_total[rows],
        totals,
        merged + merged_items,
        apart + apart_items,
    )


def _measured(settings: ABCSettings) -> list[str]:
    return [name for name in (settings.quantity, settings.value) if name is not None]


def _product(measures: list[np.ndarray]) -> np.ndarray:
    if len(measures) == 1:
        return measures[0]
    with np.errstate(over="ignore"):
        values = measures[0] * measures[1]
    return _rounded(values, np.abs(values))


def value_name(settings: ABCSettings) -> str:
    """What is classified, in the table's words."""
    return " × ".join(_measured(settings))


def _rounded(values: np.ndarray, magnitudes: np.ndarray) -> np.ndarray:
    """Drop the noise of binary arithmetic, so that 3 × 0.85 ties with 2.55 and a returned sale leaves 0."""
    with np.errstate(all="ignore"):
        scales = 10.0 ** np.maximum(_DIGITS - np.ceil(np.log10(magnitudes)), 0)
        return np.where(np.isfinite(scales), np.round(values * scales) / scales + 0.0, values)


def _numbers(table: pa.Table, name: str) -> np.ndarray:
    """A column of numbers, also of numbers stored as text, with NaN where missing."""
    dtype = table[name].type
    if kind_of(dtype) == TEXT:
        texts = Texts(table.select([name]))
        (values,), (unread,) = texts.numbers(texts.codes, accounts=True)
        # A word is a likelier cause than an amount that is spelt unlike the others.
        worded = unread & ~texts.matches(f"{ANY_NUMBER}|{amount_pattern(SYMBOLS, accounts=True)}")[texts.codes[0]]
        unread = worded if worded.any() else unread
    elif kind_of(dtype) in (NUMBER, EMPTY):
        values = read_numbers(table.select([name]), [dtype], [0])[0]
        unread = np.zeros(len(values), dtype=bool)
    else:
        raise InputError(f"The column {name!r} has the type {dtype}; choose a column of numbers.")
    if (bad := unread | np.isinf(values)).any():
        row = int(bad.argmax())
        raise InputError(
            f"The column {name!r} has {listed([str(table[name][row].as_py())])} in row {row + 1:,}, which is "
            "not a finite number; write plain numbers such as 1234.5, or leave such cells empty."
        )
    return values


def _read_keys(table: pa.Table, name: str, is_total: np.ndarray, letter_case: str) -> Keys:
    """A column of items or groups."""
    keys = table[name].combine_chunks()
    if isinstance(keys, pa.ExtensionArray):
        keys = keys.storage
    if pa.types.is_dictionary(keys.type):
        keys = keys.dictionary_decode()
    if pa.types.is_floating(keys.type):
        keys = pc.if_else(pc.is_nan(keys), None, keys)
    if pa.types.is_nested(keys.type):
        raise InputError(f"The column {name!r} cannot name items or groups; convert it to text first.")
    merged: list[str] = []
    apart: list[str] = []
    if kind_of(keys.type) == TEXT:
        keys, merged, apart = _names(keys, name, is_total, letter_case)
    return Keys(*_numbered(keys), keys.is_null().to_numpy(zero_copy_only=False), merged, apart)


def _names(cells: pa.Array, name: str, is_total: np.ndarray, letter_case: str) -> tuple[pa.Array, list[str], list[str]]:
    """Texts as numbers, with the spellings that were merged and those that were kept apart."""
    cells = pc.utf8_trim_whitespace(cells.cast(pa.large_string()))
    spelt = pc.if_else(pc.equal(cells, ""), None, cells).dictionary_encode()
    # The label of a total has no say in what the other names mean.
    numbers = np.arange(len(spelt.dictionary))
    used = np.sort(pc.unique(spelt.indices.filter(~is_total)).drop_null().to_numpy())
    words = spelt.dictionary.take(used)
    same, first = same_values(words, name, letter_case), np.arange(len(used))
    numbers[used] = used[same]
    merged, apart = same != first, (same == first) & (alike_values(words) != first)
    return pa.array(numbers).take(spelt.indices), words.filter(merged).to_pylist(), words.filter(apart).to_pylist()


def _numbered(keys: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Keys as numbers in order of first appearance, and where each first appears."""
    numbers = pc.index_in(keys, pc.unique(keys)).to_numpy().astype(np.int64)
    return numbers, np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
