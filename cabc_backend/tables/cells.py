"""What a cell's text means: a missing value, a number or an amount. Files, Arrow tables and frames all ask here."""

import re
from contextlib import suppress

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc


def _any_of(spellings: str) -> str:
    return "|".join(map(re.escape, spellings.split()))


# What statistics programs, databases and spreadsheets write for a missing value of any kind.
_NO_VALUE = _any_of(r"na n/a n.a. n.a <na> nan -nan null ? \n #n/a #na #nv #div/0! #value! #num! #ref! #name? #null!")
_NO_VALUE += r"|\[(?:not [a-z]+|unknown|pending|discrepancy)\]"  # TCGA and cBioPortal
# These are missing among numbers only. Among words, "-" is the opposite of "+" and "none" is a treatment.
_NO_NUMBER = _any_of("none nil missing . - -- – —")

MISSING_WORD = f"(?i:{_NO_VALUE})?"
MISSING = f"(?i:{_NO_VALUE}|{_NO_NUMBER})?"

_SIGN = "[-+−]?"
_SPACES = " '’\u00a0\u202f\u2009"  # between thousands, in either notation
_THOUSANDS = {".": ",", ",": "."}

INTEGER = rf"{_SIGN}(?:0|[1-9]\d{{0,17}})"
DIGITS = rf"{_SIGN}\d+"

SYMBOLS = "$€£¥₹%"
_GAP = "[ \u00a0\u202f]*"
_UNSIGNED = "[0-9][0-9.,' \u00a0\u202f]*"


def number_pattern(decimal: str, *, thousands: bool = True) -> str:
    """A regular expression for the numbers that have this decimal mark."""
    wholes = [r"\d+"]
    if thousands:
        wholes.append(rf"[1-9]\d{{0,2}}(?:[{_THOUSANDS[decimal]}{_SPACES}]\d{{3}})+")
    if thousands and decimal == ".":
        wholes.append(r"[1-9]\d?(?:,\d\d)+,\d{3}")  # lakhs and crores: 12,34,567
    mantissa = rf"(?:{'|'.join(wholes)})(?:[{decimal}]\d*)?|[{decimal}]\d+"
    return rf"{_SIGN}(?:(?:{mantissa})(?:[eE]{_SIGN}\d+)?|(?i:inf|infinity))"


NUMBER = f"{number_pattern('.')}|{number_pattern(',')}"


def amount_pattern(symbols: str, accounts: bool) -> str:
    """A regular expression for a number with one of the symbols, if any are given: $1,200.50, 30 €, 12%.

    With `accounts`, (5.00) and 5.00- are losses. In a laboratory's table they can mean other things.
    """
    forms = [NUMBER]
    if accounts:
        forms += [rf"\({_UNSIGNED}\)", f"{_UNSIGNED}-"]
    number, symbol = f"(?:{'|'.join(forms)})", f"[{symbols}]"
    if not symbols:
        return number
    forms = [f"{symbol}{_GAP}(?:{number}|-)", f"-{symbol}{_GAP}{_UNSIGNED}", f"{number}{_GAP}{symbol}"]
    if accounts:
        forms += [rf"\({symbol}{_GAP}{_UNSIGNED}\)", rf"\({_UNSIGNED}{symbol}\)"]
    return "|".join(forms)


def plain(amounts: pa.Array) -> pa.Array:
    """The amounts without their symbol, and with their sign in front."""
    bare = pc.replace_substring_regex(amounts, f"{_GAP}[{SYMBOLS}]{_GAP}", "")
    return pc.replace_substring_regex(bare, r"^\((.*)\)$|^(\d.*)-$", r"-\1\2")


def matches(cells: pa.Array, pattern: str) -> np.ndarray:
    """Which cells match the pattern as a whole."""
    return pc.match_substring_regex(cells, f"^(?:{pattern})$").to_numpy(zero_copy_only=False)


def filled(cells: pa.Array | pa.ChunkedArray, value: bool | int | str) -> pa.Array | pa.ChunkedArray:
    """The cells with `value` where they are null.

    Arrow's own function for this fills the wrong cells on Windows in pyarrow 21, which is KNIME's version
    (github.com/apache/arrow/issues/47234).
    """
    return pc.if_else(cells.is_valid(), cells, pa.scalar(value, cells.type))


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
        bare = pc.replace_substring_regex(cells, f"[+,{_SPACES}]", "")
        return pc.replace_substring(bare, "−", "-").cast(kind)
