"""Which values of an event column are events, and which are censored times."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.columns import read_words
from cabc_backend.tables.labels import CODES_AS_TEXT, plain_label
from cabc_backend.tables.names import listed, words_of

_EVENT = re.compile(
    r"1|true|t|yes|y|event|dead|death|died|deceased|expired|dod|failed|failure"
    r"|relapsed?|recurred|recurrence|progressed|progression|recurred/progressed"
)
_NO_EVENT = re.compile(
    rf"0|false|f|no|n|censor(ed)?|alive|living|survived|ned|lost( to follow.?up)?"
    rf"|(no|not|non)[ _-]?({_EVENT.pattern})|(disease|event|relapse|recurrence|progression)[ _-]?free"
)
_CODE_AND_WORD = re.compile(r"(?P<code>\d) ?[:=] ?(?P<word>.*)")  # 1:DECEASED
_FLAG = re.compile(r"[01]|(\d ?[:=] ?)?(true|false|yes|no|[tfyn])")
_OPPOSITE_NAME = re.compile(r"censor|(?<![a-z])(cnsr|alive|living|surviv(ed|ing|ors?))(?![a-z])|(free|survival)$")
EVENT_VALUES_SETTING = "event_values (Values that are events)"


def read_events(column: pa.ChunkedArray, name: str, event_values: Sequence[str]) -> np.ndarray:
    """1 for an event, 0 for a censored time and NaN where missing. Unless `event_values` are given, the words tell."""
    words, codes = event_words(column, name, event_values)
    if event_values:
        wanted = set(map(plain_label, event_values))
        return np.array([*(plain_label(word) in wanted for word in words), np.nan])[codes]
    meanings = [event_meaning(word) for word in words]
    if None in meanings:
        raise InputError(
            f"It is unclear which values of the event column {name!r} are events: it has {listed(sorted(words), 6)}. "
            f"Name them in {EVENT_VALUES_SETTING}, or write 1 for an event and 0 for a censored time."
        )
    if _OPPOSITE_NAME.search(" ".join(words_of(name))) and any(_FLAG.fullmatch(plain_label(word)) for word in words):
        raise InputError(
            f"By the name of the event column {name!r}, 1 or true may mean that there was no event. "
            f"Name the value that is an event in {EVENT_VALUES_SETTING}."
        )
    return np.array([*meanings, np.nan], np.float64)[codes]


def event_words(column: pa.ChunkedArray, name: str, event_values: Sequence[str]) -> tuple[list[str], np.ndarray]:
    """`read_words` for an event column. SAS and Stata write a gap as a full stop."""
    return read_words(column, name, event_values, [*CODES_AS_TEXT, "."])


def absent_values(event_values: Sequence[str], words: Sequence[str]) -> list[str]:
    """Those of the `event_values` that are none of a column's words."""
    present = set(map(plain_label, words))
    return [value for value in event_values if plain_label(value) not in present]


def event_meaning(word: str) -> bool | None:
    """Whether a value stands for an event; None if it does not say. In "1=alive", the word outweighs the code."""
    readings = [plain_label(word)]
    if both := _CODE_AND_WORD.fullmatch(readings[0]):
        readings = [both["word"], both["code"]]
    for reading in readings:
        if _NO_EVENT.fullmatch(reading):
            return False
        if _EVENT.fullmatch(reading):
            return True
    return None
