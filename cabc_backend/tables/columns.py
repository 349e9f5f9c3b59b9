"""Arrow columns as numpy arrays, many at a time: a Python call per column is too slow for wide tables."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.dataset import DATE, EMPTY, OTHER_TYPE, TEXT
from cabc_backend.tables.names import folded

NUMBER = "number"
BLOCK_CELLS = 500_000

_PLAIN = {pa.type_for_alias(f"{kind}{bits}").id for kind in ("int", "uint") for bits in (8, 16, 32, 64)}
_PLAIN |= {pa.float32().id, pa.float64().id}
_TEXTS = {pa.string().id, pa.large_string().id, pa.string_view().id}

_MISSING_PATTERN = r"(?i)^(|na|n/a|#n/a|<na>|nan|null|\?)$"
_NUMBER_PATTERN = r"(?i)^[-+]?((\d+\.?\d*|\.\d+)(e[-+]?\d+)?|inf|infinity)$"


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
        self.words = words.filter(pc.invert(pc.match_substring_regex(words, _MISSING_PATTERN))).sort()
        codes = pc.index_in(cells, self.words).fill_null(-1)
        self.codes = codes.to_numpy().reshape(table.num_columns, table.num_rows)

    def matches(self, pattern: str) -> np.ndarray:
        """Whether each word matches, to be indexed by codes: a missing cell never does."""
        return np.append(pc.match_substring_regex(self.words, pattern).to_numpy(zero_copy_only=False), False)

    def categories(self, codes: np.ndarray) -> np.ndarray:
        """Some columns' codes as alphabetical numbers of categories, with -1 for missing.

        Case is ignored, unless it is all that varies in a column, as in AA, Aa and aa.
        """
        lower = pc.utf8_lower(self.words)
        keys = np.append(pc.index_in(lower, pc.unique(lower).sort()).to_numpy(), -1)[codes]
        only_case_differs = ((keys == keys.max(axis=1, keepdims=True)) | (keys < 0)).all(axis=1)
        keys[only_case_differs] = codes[only_case_differs]
        return keys

    @cached_property
    def numbers(self) -> np.ndarray:
        """The number that each word spells, or NaN, to be indexed by codes."""
        is_number = self.matches(_NUMBER_PATTERN)
        numbers = np.full(len(is_number), np.nan)
        numbers[is_number] = self.words.filter(is_number[:-1]).cast(pa.float64()).to_numpy()
        return numbers


def read_words(column: pa.ChunkedArray, name: str, keep: Sequence[str] = ()) -> tuple[list[str], np.ndarray]:
    """A column of labels or ids, of any simple type: its distinct values as text, and each row's code.

    The texts keep their spaces. The code is -1 where the value is missing. Spellings of missing that are
    in `keep` are ordinary values.
    """
    if isinstance(column.type, pa.BaseExtensionType):
        column = pa.chunked_array([chunk.storage for chunk in column.chunks], column.type.storage_type)
    try:
        cells = column.cast(pa.large_string())
    except (pa.ArrowNotImplementedError, pa.ArrowInvalid):
        raise InputError(
            f"The column {name!r} has the type {column.type}; convert it to text or whole numbers."
        ) from None
    words = pc.unique(cells).drop_null()
    plain = pc.utf8_lower(pc.utf8_trim_whitespace(words))
    kept = pc.is_in(plain, pa.array(filter(None, map(folded, keep)), plain.type))
    words = words.filter(pc.or_(kept, pc.invert(pc.match_substring_regex(plain, _MISSING_PATTERN))))
    return words.to_pylist(), pc.index_in(cells, words).fill_null(-1).to_numpy()


def read_names(column: pa.ChunkedArray) -> list[str]:
    """A column of feature or group names, trimmed. "NA" may be a gene, so only a blank is missing: ""."""
    return pc.utf8_trim_whitespace(column.cast(pa.large_string())).fill_null("").to_pylist()


def is_new(ordered: np.ndarray) -> np.ndarray:
    """Where each value first appears in rows that are sorted."""
    new = np.ones(ordered.shape, bool)
    new[:, 1:] = ordered[:, 1:] != ordered[:, :-1]
    return new


def by_first_appearance(codes: np.ndarray) -> np.ndarray:
    """The same grouping, numbered from 0 in the order of the rows, whatever its spelling and type."""
    _, first, inverse = np.unique(codes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first)).astype(np.int32)[inverse]
