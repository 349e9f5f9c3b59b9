"""What an outcome's columns say of each row. This needs neither numba nor scipy, so a prediction can use it too."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.columns import NUMBER, Texts, as_text, kind_of, read_numbers, read_words
from cabc_backend.tables.events import read_events
from cabc_backend.tables.labels import CODES_AS_TEXT, class_code
from cabc_backend.tables.names import NameIndex, counted, listed
from cabc_backend.tables.numeric_roles import without_missing_code


class Observed(NamedTuple):
    """The outcome of the table's `rows` that have one.

    Attributes
    ----------
    values
        Class codes as int32, or numbers or times as float64.
    event
        For times, whether each ended with an event.
    """

    rows: np.ndarray
    values: np.ndarray
    event: np.ndarray | None
    warnings: list[str]


def read_observed(
    table: pa.Table,
    kind: str,
    target: str,
    *,
    labels: Sequence[str] = (),
    event: str | None = None,
    event_values: Sequence[str] = (),
) -> Observed:
    """The outcome of new samples, read as a model's training outcome was. It may have no rows, or one class only.

    `kind` is "classes", "continuous" or "survival". Classes get their codes from the training `labels`, and rows of
    other classes are left out.
    """
    index = NameIndex(table.schema.names)
    column = table.column(index.find(target, "outcome"))
    if kind == "classes":
        return _read_known_classes(column, target, labels)
    if kind == "continuous":
        return read_measurements(column, target)
    return read_times(column, target, table.column(index.find(str(event), "event")), str(event), event_values)


def _read_known_classes(column: pa.ChunkedArray, name: str, labels: Sequence[str]) -> Observed:
    words, codes = read_words(column, name, labels, CODES_AS_TEXT)
    found = [class_code(labels, word) for word in words]
    y = np.array([-1 if code is None else code for code in [*found, None]], np.int32)[codes]
    warnings = _left_out(codes < 0, f"no class in {name!r}")
    if unknown := [word for word, code in zip(words, found, strict=True) if code is None]:
        reason = f"{listed(unknown)} in {name!r}; the model knows only {listed(labels, 10)}"
        warnings += _left_out((y < 0) & (codes >= 0), reason)
    return Observed(np.flatnonzero(y >= 0), y[y >= 0], None, warnings)


def as_numbers(column: pa.ChunkedArray, name: str) -> tuple[np.ndarray, np.ndarray]:
    """The numbers in a column, with NaN for gaps and for codes such as -999, and which cells are words.

    A duration, such as the difference of two dates, is in days.
    """
    if pa.types.is_duration(column.type):
        column = pa.chunked_array([column.to_numpy() / np.timedelta64(1, "D")])
    if kind_of(column.type) == NUMBER:
        values = read_numbers(pa.table([column], [name]), [column.type], [0])
        is_word = np.zeros(values.shape, bool)
    else:
        texts = Texts(pa.table([as_text(column, name)], [name]))
        values, is_word = texts.numbers(texts.codes)
    return without_missing_code(values[0]), is_word[0]


def read_measurements(column: pa.ChunkedArray, name: str) -> Observed:
    """A continuous outcome."""
    values = _finite_numbers(column, name)
    missing = np.isnan(values)
    return Observed(np.flatnonzero(~missing), values[~missing], None, _left_out(missing, f"no value in {name!r}"))


def read_times(
    column: pa.ChunkedArray, name: str, event_column: pa.ChunkedArray, event_name: str, event_values: Sequence[str]
) -> Observed:
    """Survival times, and how each ended."""
    times, events = _finite_numbers(column, name), read_events(event_column, event_name, event_values)
    if len(negative := np.flatnonzero(times < 0)):
        raise InputError(
            f"The time column {name!r} has {counted(len(negative), 'negative value')}, first {times[negative[0]]:g} "
            f"in row {negative[0] + 1}; correct such times or leave them empty."
        )
    missing = np.isnan(times) | np.isnan(events)
    warnings = _left_out(missing, f"no time in {name!r} or no value in {event_name!r}")
    return Observed(np.flatnonzero(~missing), times[~missing], events[~missing] == 1, warnings)


def _finite_numbers(column: pa.ChunkedArray, name: str) -> np.ndarray:
    values, is_word = as_numbers(column, name)
    if len(faulty := np.flatnonzero(is_word | np.isinf(values))):
        raise InputError(
            f"The outcome column {name!r} must hold numbers, but {as_text(column, name)[faulty[0]].as_py()!r} in row "
            f"{faulty[0] + 1} is not one; replace such values with numbers or leave them empty."
        )
    return values


def _left_out(rows: np.ndarray, reason: str) -> list[str]:
    return [f"Left out {counted(int(rows.sum()), 'row')} with {reason}."] if rows.any() else []
