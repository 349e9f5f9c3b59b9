"""Arrow columns as numpy arrays, many at a time: a Python call per column is too slow for wide tables."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.cells import (
    MISSING,
    MISSING_WORD,
    SYMBOLS,
    amount_pattern,
    filled,
    matches,
    number_pattern,
    parse,
    plain,
)
from cabc_backend.tables.dataset import DATE, EMPTY, OTHER_TYPE, TEXT
from cabc_backend.tables.names import folded

NUMBER = "number"
BLOCK_CELLS = 500_000

_PLAIN = {pa.type_for_alias(f"{kind}{bits}").id for kind in ("int", "uint") for bits in (8, 16, 32, 64)}
_PLAIN |= {pa.float32().id, pa.float64().id}
_TEXTS = {pa.string().id, pa.large_string().id, pa.string_view().id}


class Columns(NamedTuple):
    """A table's columns by position, wherever they are stored.

    Attributes
    ----------
    kinds
        What `kind_of` says of each.
    numbers
        Gives numeric columns as a new float64 array of shape (n_columns, n_rows), with NaN where missing.
    select
        Gives text or numeric columns as an Arrow table.
    """

    names: list[str]
    kinds: list[str]
    numbers: Callable[[list[int]], np.ndarray]
    select: Callable[[list[int]], pa.Table]


def kind_of(dtype: pa.DataType) -> str:
    """NUMBER, TEXT, or the fate of a column of this type."""
    if dtype.id in _PLAIN:
        return NUMBER
    if dtype.id in _TEXTS:
        return TEXT
    if pa.types.is_dictionary(dtype):
        return kind_of(dtype.value_type)
    if pa.types.is_boolean(dtype) or pa.types.is_decimal(dtype) or pa.types.is_floating(dtype):
        return NUMBER
    if pa.types.is_null(dtype):
        return EMPTY
    # KNIME's dates are extension types over integers, which must not pass for measurements.
    logical = str(getattr(dtype, "logical_type", ""))
    return DATE if pa.types.is_temporal(dtype) or "Date" in logical or "Time" in logical else OTHER_TYPE


def table_columns(table: pa.Table, names: list[str]) -> Columns:
    """The columns of an Arrow table, which has these `names`."""
    types = table.schema.types
    return Columns(names, list(map(kind_of, types)), partial(read_numbers, table, types), table.select)


def blocks(n_columns: int, n_rows: int) -> Iterator[slice]:
    """Runs of columns that are small enough for the processor's cache and for a prompt cancel."""
    step = max(1, BLOCK_CELLS // max(n_rows, 50))
    return (slice(start, min(start + step, n_columns)) for start in range(0, n_columns, step))


def read_numbers(table: pa.Table, types: Sequence[pa.DataType], positions: Sequence[int]) -> np.ndarray:
    """Numeric columns as float64 of shape (len(positions), n_rows), with NaN where missing."""
    values = np.empty((len(positions), table.num_rows))
    by_type = defaultdict(list)
    for place, position in enumerate(positions):
        by_type[types[position].id].append(place)
    for type_id, places in by_type.items():
        part = table.select([positions[place] for place in places])
        if type_id in _PLAIN:
            (batch,) = part.combine_chunks().to_batches()
            values[places] = batch.to_tensor(null_to_nan=True, row_major=False).to_numpy().T
        else:
            values[places] = _end_to_end(part, pa.float64()).to_numpy().reshape(len(places), -1)
    return values


def _end_to_end(table: pa.Table, dtype: pa.DataType) -> pa.ChunkedArray:
    """All columns one after the other, as `dtype`."""
    first, *others = table.schema.types
    columns = table.columns
    if others and not pa.types.is_dictionary(first) and all(other == first for other in others):
        # One cast for all. Casting a slice of a long string array also costs memory for what lies before it.
        columns = [pa.chunked_array([pa.concat_arrays([chunk for one in columns for chunk in one.chunks])])]
    return pa.chunked_array([chunk for one in columns for chunk in one.cast(dtype, safe=False).chunks], dtype)


class Texts:
    """Text columns, trimmed, as codes into one sorted vocabulary; each distinct text is examined only once.

    Attributes
    ----------
    words : pyarrow array of shape (n_words,)
    codes : int of shape (n_columns, n_rows)
        -1 where the cell is missing, blank or a usual spelling of missing.
    """

    def __init__(self, table: pa.Table) -> None:
        cells = pc.utf8_trim_whitespace(_end_to_end(table, pa.large_string()))
        words = pc.unique(cells).drop_null()
        self.words = words.filter(~matches(words, MISSING_WORD)).sort()
        codes = filled(pc.index_in(cells, self.words), -1)
        self.codes = codes.to_numpy().reshape(table.num_columns, table.num_rows)

    def matches(self, pattern: str) -> np.ndarray:
        """Whether each word matches as a whole, to be indexed by codes: a missing cell never does."""
        return np.append(matches(self.words, pattern), False)

    def numbers(self, codes: np.ndarray, *, accounts: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """The numbers that some columns' codes spell, or NaN, and which cells are neither a number nor missing.

        As in a file, a column has one decimal mark and at most one symbol, such as $ or %. A column in which
        every comma could be of either kind, as in 1,234, is not read. `accounts` is that of `amount_pattern`.
        """
        is_gap = self.matches(MISSING)
        is_gap[-1] = True
        is_plain = self.matches(number_pattern(".", thousands=False))
        if not self.matches(rf"[^\pL]*[\d{SYMBOLS}][^\pL]*(?:[eE][^\pL]+)?")[~is_plain].any():  # the usual case
            numbers = _parsed(self.words, ".")[codes]
            return numbers, np.isnan(numbers) & ~is_gap[codes]

        is_amount = self.matches(f"{amount_pattern(SYMBOLS, accounts)}|{amount_pattern('', accounts)}")
        bare = pc.if_else(is_amount[:-1], plain(self.words), self.words)
        is_gap[:-1] |= matches(bare, MISSING)
        numbers, with_comma = (_parsed(bare, mark)[codes] for mark in ".,")
        point_misses, comma_misses = np.isnan(numbers).sum(axis=1), np.isnan(with_comma).sum(axis=1)
        numbers[(point_misses == comma_misses)[:, None] & self.matches(".*,.*")[codes]] = np.nan
        numbers[comma_misses < point_misses] = with_comma[comma_misses < point_misses]
        for symbol in SYMBOLS:
            if (has_symbol := self.matches(f".*[{symbol}].*")).any():
                marked = has_symbol[codes]
                mixed = (~marked & ~np.isnan(numbers)).any(axis=1)
                numbers[marked & mixed[:, None]] = np.nan
        return numbers, np.isnan(numbers) & ~is_gap[codes]

    def numbers_or_flags(self) -> tuple[np.ndarray, np.ndarray]:
        """`numbers` of all columns, with 1 and 0 in those that hold only true and false, as a file spells a flag."""
        numbers, is_word = self.numbers(self.codes)
        is_true, is_false = self.matches("(?i:true)"), self.matches("(?i:false)")
        flags = np.select([is_true, is_false], [1.0, 0.0], np.nan)
        are_flags = ((is_true | is_false)[self.codes] | (self.codes < 0)).all(axis=1)
        numbers[are_flags], is_word[are_flags] = flags[self.codes[are_flags]], False
        return numbers, is_word


def _parsed(words: pa.Array, decimal: str) -> np.ndarray:
    """The number that each word spells with this decimal mark, or NaN, to be indexed by codes."""
    numbers = np.full(len(words) + 1, np.nan)
    is_number = matches(words, number_pattern(decimal))
    numbers[:-1][is_number] = parse(words.filter(is_number), pa.float64(), decimal).to_numpy()
    return numbers


def as_text(column: pa.ChunkedArray, name: str) -> pa.ChunkedArray:
    """A column of labels or ids, of any simple type, as text."""
    if isinstance(column.type, pa.BaseExtensionType):
        column = pa.chunked_array([chunk.storage for chunk in column.chunks], column.type.storage_type)
    try:
        return column.cast(pa.large_string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise InputError(
            f"The column {name!r} has the type {column.type}; convert it to text or whole numbers."
        ) from None


def read_words(
    column: pa.ChunkedArray, name: str, keep: Sequence[str] = (), also_missing: Sequence[str] = ()
) -> tuple[list[str], np.ndarray]:
    """A column of labels or ids, of any simple type: its distinct values as text, and each row's code.

    The texts keep their spaces. The code is -1 where the value is missing. Spellings of missing that are
    in `keep` are ordinary values.
    """
    cells = as_text(column, name)
    words = pc.unique(cells).drop_null()
    lower = pc.utf8_lower(pc.utf8_trim_whitespace(words))
    kept = pc.is_in(lower, pa.array(filter(None, map(folded, keep)), lower.type))
    missing = matches(lower, "|".join([MISSING_WORD, *map(re.escape, also_missing)]))
    words = words.filter(pc.or_(kept, ~missing))
    return words.to_pylist(), filled(pc.index_in(cells, words), -1).to_numpy()


def read_names(column: pa.ChunkedArray) -> list[str]:
    """A column of feature or group names, trimmed. "NA" may be a gene, so only a blank is missing: ""."""
    return filled(pc.utf8_trim_whitespace(column.cast(pa.large_string())), "").to_pylist()


def is_new(ordered: np.ndarray) -> np.ndarray:
    """Where each value first appears in rows that are sorted."""
    new = np.ones(ordered.shape, bool)
    new[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    return new


def by_first_appearance(codes: np.ndarray) -> np.ndarray:
    """The same grouping, numbered from 0 in the order of the rows, whatever its spelling and type."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first)).astype(np.int32)[inverse]


def crossed(first: np.ndarray, *others: np.ndarray) -> np.ndarray:
    """A code for each combination of the groupings' codes, in the order of the rows."""
    codes = by_first_appearance(first)
    for other in others:
        codes = by_first_appearance(codes.astype(np.int64) * (other.max() + 1) + other)
    return codes
