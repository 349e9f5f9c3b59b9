"""Numbers that are no measurements: ids, row numbers, dates and codes for a missing value.

Each rule looks at all of a column's values, in any order. A name only tips the case where they fit.
"""

import re

import numpy as np

from cabc_backend.tables.dataset import DATE, IDENTIFIER, ROW_NUMBER
from cabc_backend.tables.names import is_count_name, is_id_name, is_row_number_name

MISSING_CODES = (-99, -999, -9999, -99999)

_DATE_NAME = re.compile(r"(?i:(?<![a-z])date|datum)(?![a-z])|[a-z]Date(?![a-z])")
_RUNNING_SUM = re.compile(r"(?i:(?<![a-z])to[ _.-]?date)|ToDate")
# Days as a spreadsheet counts them, digits as in 20240131, and seconds to nanoseconds since 1970.
_DATE_RANGES = [(10_000, 73_050), (19_000_101, 21_001_231), *((1e8 * unit, 4e9 * unit) for unit in (1, 1e3, 1e6, 1e9))]
_SHORTEST_COUNT = 8  # fewer rows can be consecutive by chance
_SHORTEST_COUNT_FROM_ANYWHERE = 20


def fate_by_name(name: str, values: np.ndarray) -> str | None:
    """The fate of a column whose name suggests an id or a date, if its values agree."""
    is_id = is_id_name(name) or is_count_name(name)
    if not is_id and (not _DATE_NAME.search(name) or _RUNNING_SUM.search(name)):
        return None
    known = values[~np.isnan(values)]
    levels = np.unique(known)
    if len(levels) < 2 or (levels != np.floor(levels)).any():
        return None
    if not is_id:
        return DATE if any(first <= levels[0] and levels[-1] <= last for first, last in _DATE_RANGES) else None
    # Counts that lay this close together would repeat.
    numbers_the_rows = len(levels) == len(known) >= _SHORTEST_COUNT and levels[-1] < levels[0] + 4 * len(levels)
    if len(levels) == 2 or (is_count_name(name) and not numbers_the_rows):
        return None
    return ROW_NUMBER if is_row_number_name(name) or is_count_name(name) else IDENTIFIER


def are_consecutive(block: np.ndarray) -> np.ndarray:
    """Whether each of the columns, of shape (n_columns, n_rows), has every number of a range exactly once."""
    ordered = np.sort(block, axis=1)
    from_the_start = np.isin(ordered[:, 0], (0, 1))
    long_enough = block.shape[1] >= np.where(from_the_start, _SHORTEST_COUNT, _SHORTEST_COUNT_FROM_ANYWHERE)
    with np.errstate(invalid="ignore", over="ignore"):
        return long_enough & (np.diff(ordered, axis=1) == 1).all(axis=1)


def are_missing_codes(block: np.ndarray, lowest: np.ndarray) -> np.ndarray:
    """Whether the `lowest` value of each column, one of `MISSING_CODES`, is no measurement.

    It is none if no other value is even a tenth as negative. A single -99 can be an outlier, so that code must repeat.
    """
    is_code = block == lowest[:, None]
    stands_apart = ~(~is_code & (block < lowest[:, None] / 10)).any(axis=1)
    return stands_apart & ((lowest < -99) | (is_code.sum(axis=1) > 1))


def without_missing_code(values: np.ndarray) -> np.ndarray:
    """One column's values, with NaN in place of a code such as -999."""
    lowest = np.fmin.reduce(values[None], axis=1)
    if lowest[0] in MISSING_CODES and are_missing_codes(values[None], lowest)[0]:
        return np.where(values == lowest, np.nan, values)
    return values
