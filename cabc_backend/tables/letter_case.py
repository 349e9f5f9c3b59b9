"""Which spellings are one value. Classes, categories, subjects, sites, items and groups all ask here."""

import re
from collections import defaultdict

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.names import listed

_GENOTYPE = re.compile(r"(?:([a-z])[/|]?\1[ ;]?)+")  # aa, a/a, aabb
_SHORT_WORDS = {"no", "ja", "si", "sí", "ok"}


def same_values(words: pa.Array, name: str, letter_case: str = "auto") -> np.ndarray:
    """For each of the distinct `words` of the column `name`, the position of the first that means the same.

    Stray spaces never count. Case counts with "keep" and does not with "ignore". With "auto" it counts in
    symbols, and where nothing else varies.
    """
    tidy = _tidy(words)
    exact, loose = _first_equal(tidy), _first_equal(pc.utf8_lower(tidy))
    if letter_case == "ignore":
        return loose
    if letter_case == "keep" or not loose.any():
        return exact

    spellings = defaultdict(set)
    clashing = np.flatnonzero(np.isin(loose, loose[exact != loose]))
    for first, spelling in zip(loose[clashing].tolist(), tidy.take(clashing).to_pylist(), strict=True):
        spellings[first].add(spelling)
    # In a column of initials, M and m are one value. Among longer names, B and b may well be two genes.
    letters = [sorted(group) for group in spellings.values() if len(min(group)) == 1]
    if letters and pc.max(pc.utf8_length(tidy)).as_py() > 1:
        raise InputError(
            f"The column {name!r} has {listed(letters[0])}, which could be one value or two; set "
            "letter_case (Upper and lower case) to ignore or to keep."
        )
    symbols = [first for first, group in spellings.items() if _are_symbols(group)]
    return np.where(np.isin(loose, symbols), exact, loose)


def alike_values(words: pa.Array) -> np.ndarray:
    """For each word, the position of the first that differs from it in no more than case and spaces."""
    return same_values(words, "", "ignore")


def _are_symbols(spellings: set[str]) -> bool:
    """Whether these are genotypes, such as AA and Aa, or short gene names, such as Dl and dl."""
    lower = min(spellings).lower()
    if len(lower) == 2 and lower.isalpha() and spellings == {lower, lower.capitalize()}:
        return lower not in _SHORT_WORDS
    return _GENOTYPE.fullmatch(lower) is not None


def _tidy(words: pa.Array) -> pa.Array:
    parts = pc.utf8_split_whitespace(pc.utf8_trim_whitespace(words))
    return pc.binary_join(parts, pa.scalar(" ", words.type))


def _first_equal(words: pa.Array) -> np.ndarray:
    return pc.index_in(words, words).to_numpy()
