"""Text features as codes that owe nothing to the categories' names."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cabc_backend.tables.cells import filled
from cabc_backend.tables.columns import Texts, is_new, read_words
from cabc_backend.tables.letter_case import alike_values, same_values
from cabc_backend.tables.names import NameIndex

MISSING_CATEGORY = ""  # no category can have this name, since a blank cell is missing


def read_categories(
    texts: Texts, codes: np.ndarray, names: Sequence[str], letter_case: str
) -> tuple[np.ndarray, list[list[str]]]:
    """Number the categories of some columns, given as `codes` into `texts`, and name them by number.

    The most frequent category gets 0, and of two equally frequent ones the earlier comes first. Missing cells
    are a category like any other.
    """
    codes = _one_spelling_each(texts, codes, names, letter_case)
    order = np.argsort(codes, axis=1, kind="stable")
    ordered = np.take_along_axis(codes, order, axis=1)
    new = is_new(ordered)

    # One entry for each category of each column.
    starts = np.flatnonzero(new)
    columns, sizes = starts // codes.shape[1], np.diff(starts, append=codes.size)
    ranked = np.lexsort((order.ravel()[starts], -sizes, columns))
    bounds = np.searchsorted(columns, np.arange(len(codes) + 1))
    numbers = np.argsort(ranked) - bounds[columns]

    block = np.empty(codes.shape)
    np.put_along_axis(block, order, np.repeat(numbers, sizes).reshape(codes.shape), axis=1)
    words = ordered.ravel()[starts[ranked]]
    spelt = filled(texts.words.take(pa.array(words, mask=words < 0)), MISSING_CATEGORY).to_pylist()
    return block, [spelt[start:end] for start, end in zip(bounds[:-1].tolist(), bounds[1:].tolist(), strict=True)]


def _one_spelling_each(texts: Texts, codes: np.ndarray, names: Sequence[str], letter_case: str) -> np.ndarray:
    """The codes with each value's spellings replaced by the first of them in the alphabet."""
    alike = alike_values(texts.words)
    has_variant = np.append(np.bincount(alike)[alike] > 1, False)
    codes = codes.copy()
    decided: dict[bytes, np.ndarray] = {}  # thousands of genotype columns have the same few words
    for place in np.flatnonzero(has_variant[codes].any(axis=1)).tolist():
        present = codes[place] >= 0
        words, inverse = np.unique(codes[place, present], return_inverse=True)
        if (key := words.tobytes()) not in decided:
            decided[key] = words[same_values(texts.words.take(words), names[place], letter_case)]
        codes[place, present] = decided[key][inverse]
    return codes


def category_codes(column: pa.ChunkedArray, name: str, categories: Sequence[str]) -> np.ndarray:
    """The column `name` of a new table as float64 codes into `categories`, with NaN for what is none of them.

    A value that is not spelt like any category takes the one that differs only in case or spaces, if there is
    just one.
    """
    words, codes = read_words(column, name)
    index = NameIndex(categories)
    return np.array([index.get(word.strip()) for word in [*words, MISSING_CATEGORY]], np.float64)[codes]
