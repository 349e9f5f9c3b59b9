"""Keeping a spreadsheet from running the text in a CSV file.

Such text gets an apostrophe in front, which is how spreadsheets mark text, and reading takes it off again.
Text that already looks guarded gets one more, so that every value comes back as it was.
"""

import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.tables.cells import filled, matches, number_pattern

_FORMULA = r"'*\s*[-=+@](?s:.)"


def guard(texts: pa.Array) -> pa.Array:
    """The texts, with an apostrophe before each that would be run. A signed number is no formula."""
    guarded = pc.replace_substring_regex(texts, f"^({_FORMULA})", r"'\1", max_replacements=1)
    if guarded.equals(texts):
        return texts
    return pc.if_else(matches(filled(texts, ""), number_pattern(".", thousands=False)), texts, guarded)


def unguard(texts: pa.Array) -> pa.Array:
    """Undo `guard`."""
    if not pc.any(pc.starts_with(texts, "'")).as_py():
        return texts
    return pc.replace_substring_regex(texts, f"^'({_FORMULA})", r"\1", max_replacements=1)
