"""Numbers as spreadsheets and accounts show them: $1,200.50, 30 €, 12%, and (5.00) or 5.00- for a loss."""

import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.files.numbers import NUMBER

SYMBOLS = "$€£¥%"

_GAP = "[ \u00a0\u202f]*"
_UNSIGNED = "[0-9][0-9.,' \u00a0\u202f]*"


def amount_pattern(symbols: str, accounts: bool) -> str:
    """A regular expression for a number with one of the symbols, if any are given.

    With `accounts`, brackets and a minus at the end are allowed. In a laboratory's table they can mean
    other things.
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
