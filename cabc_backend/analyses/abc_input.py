"""From a table's rows to the items that ABC Analysis classifies."""

from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.abc_schemas import row_ids_first
from cabc_backend.dataset.columns import NUMBER, Texts, kind_of, read_numbers
from cabc_backend.dataset.model import EMPTY, TEXT
from cabc_backend.dataset.names import listed
from cabc_backend.errors import InputError
from cabc_backend.settings.abc import ABCSettings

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
    """

    columns: list[pa.ChunkedArray]
    values: np.ndarray
    groups: np.ndarray
    group_names: pa.ChunkedArray | None
    unnamed: np.ndarray
    n_rows: np.ndarray | None
    n_missing: int


def read_items(table: pa.Table, settings: ABCSettings, row_ids: str | None) -> Items:
    """Multiply by the quantity and sum by item, as far as the settings ask for it."""
    values = read_values(table, settings)
    missing = np.isnan(values)
    if missing.all():
        raise InputError(f"No row has a number in {value_name(settings)!r}; choose another column.")
    with np.errstate(over="ignore"):
        if np.isinf(2 * np.nansum(np.abs(values))):
            raise InputError(f"The values of {value_name(settings)!r} are too large to add up; scale them down.")

    groups, group_names = np.zeros(len(values), dtype=np.int64), None
    if settings.group is not None:
        groups, firsts, _ = read_keys(table, settings.group)
        group_names = table[settings.group].take(firsts)
    if settings.item is None:
        columns = table.select(row_ids_first(table.schema, row_ids)).columns
        return Items(columns, values, groups, group_names, np.zeros_like(missing), None, int(missing.sum()))

    names, _, unnamed = read_keys(table, settings.item)
    items, firsts = _numbered(pa.array(groups * len(values) + names))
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
        int(missing.sum()),
    )


def read_values(table: pa.Table, settings: ABCSettings) -> np.ndarray:
    """Each row's value, times its quantity if there is one."""
    values = _numbers(table, str(settings.value))
    if settings.quantity is None:
        return values
    with np.errstate(over="ignore"):
        values = values * _numbers(table, settings.quantity)
    return _rounded(values, np.abs(values))


def value_name(settings: ABCSettings) -> str:
    """What is classified, in the table's words."""
    return " × ".join(name for name in (settings.quantity, settings.value) if name is not None)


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
        values = texts.numbers[texts.codes[0]]
        unread = np.isnan(values) & (texts.codes[0] >= 0)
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


def read_keys(table: pa.Table, name: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each row's key as a number, the first row of each key, and the rows without a key."""
    keys = table[name].combine_chunks()
    if isinstance(keys, pa.ExtensionArray):
        keys = keys.storage
    if pa.types.is_dictionary(keys.type):
        keys = keys.dictionary_decode()
    if pa.types.is_floating(keys.type):
        keys = pc.if_else(pc.is_nan(keys), None, keys)
    if pa.types.is_nested(keys.type):
        raise InputError(f"The column {name!r} cannot name items or groups; convert it to text first.")
    if pa.types.is_string(keys.type) or pa.types.is_large_string(keys.type):
        keys = pc.utf8_trim_whitespace(keys)
        keys = pc.if_else(pc.equal(keys, ""), None, keys)
    return *_numbered(keys), keys.is_null().to_numpy(zero_copy_only=False)


def _numbered(keys: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """Keys as numbers in order of first appearance, and where each first appears."""
    numbers = pc.index_in(keys, pc.unique(keys)).to_numpy().astype(np.int64)
    return numbers, np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
