"""A column read as categories by which the samples are grouped."""

from typing import NamedTuple

import numpy as np

from cabc_backend.tables.columns import Columns, read_words
from cabc_backend.tables.names import folded

ROWS_PER_LEVEL = 3  # with fewer, a column's values are no groups


class Grouping(NamedTuple):
    """A column of categories: each row's code, and the names by code. Missing is a category, named ""."""

    codes: np.ndarray
    labels: list[str]


def read_grouping(columns: Columns, name: str, rows: np.ndarray | slice = slice(None)) -> Grouping:
    """Case and stray spaces make no difference."""
    words, codes = read_words(columns.select([columns.names.index(name)]).column(0), name)
    first: dict[str, int] = {}
    first_spellings = np.array([*(first.setdefault(folded(word), code) for code, word in enumerate(words)), -1])
    used, codes = np.unique(first_spellings[codes[rows]], return_inverse=True)
    return Grouping(codes, [words[code].strip() if code >= 0 else "" for code in used])
