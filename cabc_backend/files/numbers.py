"""How numbers and missing values are spelt in cells."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

# What statistics programs, databases and spreadsheets write for a missing number. Letter case is ignored.
_MISSING_WORDS = (
    "na|n/a|n.a.|n.a|<na>|nan|-nan|null|none|nil|missing|.|?|-|--|–|—|\\n|"
    "#n/a|#na|#nv|#div/0!|#value!|#num!|#ref!|#name?|#null!"
)
MISSING = f"(?i:{'|'.join(map(re.escape, _MISSING_WORDS.split('|')))})?"

_SIGN = "[-+−]?"
_SPACES = " '’\u00a0\u202f\u2009"  # between thousands, in either notation
_THOUSANDS = {".": ",", ",": "."}

INTEGER = rf"{_SIGN}(?:0|[1-9]\d{{0,17}})"
DIGITS = rf"{_SIGN}\d+"


def number_pattern(decimal: str, *, thousands: bool = True) -> str:
    """A regular expression for the numbers that have this decimal mark."""
    grouped = rf"|[1-9]\d{{0,2}}(?:[{_THOUSANDS[decimal]}{_SPACES}]\d{{3}})+" if thousands else ""
    mantissa = rf"(?:\d+{grouped})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"{_SIGN}(?:(?:{mantissa})(?:[eE]{_SIGN}\d+)?|(?i:inf|infinity))"


NUMBER = f"{number_pattern('.')}|{number_pattern(',')}"


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    """Which cells match the pattern as a whole."""
    return pc.match_substring_regex(cells, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)


def workbook_text(number: float) -> str:
    """The text that stands for a worksheet's number."""
    return repr(number).removesuffix(".0")


def parse(cells: pa.Array, kind: pa.DataType, decimal: str = ".") -> pa.Array:
    """Convert cells that are all missing or match `number_pattern(decimal)`."""
    if decimal == ".":
        with suppress(pa.ArrowInvalid):  # most cells are plain numbers and nothing else
            numbers = cells.cast(kind)
            if not pc.any(pc.is_nan(numbers)).as_py():
                return numbers
    cells = pc.if_else(matches(cells, MISSING), pa.scalar(None, cells.type), cells)
    if decimal == ",":
        cells = pc.replace_substring(pc.replace_substring(cells, ".", ""), ",", ".")
    try:
        return cells.cast(kind)
    except pa.ArrowInvalid:
        plain = pc.replace_substring_regex(cells, f"[+,{_SPACES}]", "")
        return pc.replace_substring(plain, "−", "-").cast(kind)
