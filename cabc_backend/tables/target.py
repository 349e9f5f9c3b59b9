"""The outcome that a selection is for: which kind it is, and whether there is enough of it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from cabc_backend.outcomes.classes import Classes
from cabc_backend.outcomes.continuous import Continuous
from cabc_backend.outcomes.outcome import Outcome
from cabc_backend.outcomes.samples import subjects_per_class
from cabc_backend.outcomes.survival import Survival
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.limits import MOST_CLASSES
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.settings.declare import Settings
from cabc_backend.tables.columns import NUMBER, kind_of
from cabc_backend.tables.dataset import TEXT
from cabc_backend.tables.events import EVENT_VALUES_SETTING, absent_values, event_words
from cabc_backend.tables.labels import CLASSES_SETTING, plain_label, read_labels, with_counts
from cabc_backend.tables.names import counted, is_id_name, listed
from cabc_backend.tables.observed import as_numbers, read_measurements, read_times

_CHOICES_FOR_CLASSES = {"learner": "svm", "filter": "levene"}
_READ_AS = {"classes": "classes", "continuous": "a number", "survival": "a survival time"}
_AS_NUMBER = "set outcome (Kind of outcome) to continuous"
_FAR_ROWS, _RULING = 0.05, 0.95  # so small a share of the rows with so large a share of the variance is named


class Target(NamedTuple):
    """The table rows in use, their outcome, and warnings."""

    rows: np.ndarray
    outcome: Outcome
    warnings: list[str]


def read_target(
    column: pa.ChunkedArray,
    event_column: pa.ChunkedArray | None,
    settings: SelectionSettings,
    subjects_at: Callable[[np.ndarray], np.ndarray | None],
    fewest: int,
    keep: tuple[str, ...] = (),
) -> Target:
    """Read the outcome as the settings, or else its values, say.

    `subjects_at` gives the subjects of some rows, if they are known, and `fewest` is how many a class needs.
    `keep` is that of `read_labels`.
    """
    name, kind = str(settings.target), settings.outcome
    if kind == "auto" and event_column is not None:
        kind = "survival"
    elif kind == "auto":
        is_measured = not settings.classes and _is_measurement(column, name, subjects_at, fewest)
        kind = "continuous" if is_measured else "classes"
    refuse_unfit_settings(settings, kind, name)
    if kind == "classes":
        return _classes(column, settings, keep)
    if kind == "continuous":
        rows, values, _, warnings = read_measurements(column, name)
        _refuse_constant(values, name)
        return Target(rows, Continuous(values), [*warnings, *_far_value_warnings(values, rows, name)])
    if event_column is None:
        raise InputError(f"A survival outcome needs event (Event column), which says how each time in {name!r} ended.")
    return _survival(column, event_column, settings)


def given_subjects(target: Target, subjects: np.ndarray, settings: SelectionSettings, fewest: int) -> Target:
    """The target once subjects were found: numbers are no classes if only a subject's rows made them repeat."""
    outcome, name = target.outcome, str(settings.target)
    if not isinstance(outcome, Classes) or settings.outcome != "auto" or settings.classes:
        return target
    column = pa.chunked_array([pa.array(outcome.labels).take(outcome.y)])
    if not _is_measurement(column, name, subjects.take, fewest):
        return target
    refuse_unfit_settings(settings, "continuous", name)
    return target._replace(outcome=Continuous(read_measurements(column, name).values))


def refuse_unfit_settings(settings: Settings, kind: str, target: str) -> None:
    """Raise an InputError if a setting was changed that this kind of outcome has no use for."""
    for name, spec in settings.specs().items():
        value = getattr(settings, name)
        is_unfit = value != spec.default and kind not in spec.when.get("outcome", (kind,))
        if is_unfit or (kind != "classes" and name in _CHOICES_FOR_CLASSES and value == _CHOICES_FOR_CLASSES[name]):
            suited = spec.when.get("outcome", ("classes",))[-1]
            raise InputError(
                f"The setting {name} ({spec.label}) is {value!r}, which needs {_READ_AS[suited]} as the outcome, but "
                f"{target!r} is read as {_READ_AS[kind]}; leave it at its default."
            )


def check_size(outcome: Outcome, subjects: np.ndarray, target: str, fewest: int) -> None:
    """Refuse an outcome that has too few subjects to be split: `fewest` in a class, or with an event."""
    n_subjects = int(subjects.max()) + 1
    unit = "subject" if n_subjects < len(subjects) else "sample"
    if isinstance(outcome, Classes):
        _check_class_sizes(outcome, subjects, target, fewest, unit)
    elif isinstance(outcome, Survival) and (n_events := len(np.unique(subjects[outcome.event]))) < fewest:
        raise InputError(
            f"The times in {target!r} end with an event for only {counted(n_events, unit)}, and at least {fewest} "
            "are needed."
        )
    elif n_subjects < 2 * fewest:
        raise InputError(
            f"The outcome {target!r} is known for only {counted(n_subjects, unit)}, and at least {2 * fewest} "
            "are needed."
        )


def _is_measurement(
    column: pa.ChunkedArray, name: str, subjects_at: Callable[[np.ndarray], np.ndarray | None], fewest: int
) -> bool:
    """Whether the column has numbers, and too many different ones to be classes."""
    if kind_of(column.type) not in (NUMBER, TEXT) or is_id_name(name):
        return False
    values, is_word = as_numbers(column, name)
    rows = np.flatnonzero(~np.isnan(values))
    if len(rows) <= is_word.sum():
        return False
    levels, codes = np.unique(values[rows], return_inverse=True)
    subjects = subjects_at(rows)
    sizes = np.bincount(codes) if subjects is None else subjects_per_class(codes, subjects, len(levels))
    return _are_too_many(sizes, len(rows), fewest)


def _are_too_many(sizes: np.ndarray, n_rows: int, fewest: int) -> bool:
    """Whether values with these numbers of subjects are no classes at all."""
    return len(sizes) > MOST_CLASSES or bool(sizes.min() < fewest and len(sizes) > min(20, max(4, n_rows / 3)))


def _classes(column: pa.ChunkedArray, settings: SelectionSettings, keep: tuple[str, ...]) -> Target:
    labels = read_labels(column, settings, keep)
    if settings.cutoff != "balanced" and len(labels.classes) > 2:
        raise InputError(
            f"A cut-off for a wanted {settings.cutoff} needs two classes; compare two, or leave it balanced."
        )
    outcome = Classes(labels.y, labels.classes, settings.cutoff, settings.cutoff_level)
    return Target(labels.rows, outcome, labels.warnings)


def _survival(column: pa.ChunkedArray, event_column: pa.ChunkedArray, settings: SelectionSettings) -> Target:
    name, event_name = str(settings.target), str(settings.event)
    rows, times, event, warnings = read_times(column, name, event_column, event_name, settings.event_values)
    _refuse_constant(times, name)
    if event is None or not event.any():
        wanted = f" ({listed(settings.event_values)})" if settings.event_values else ""
        raise InputError(f"The event column {event_name!r} has no event{wanted}, so there is nothing to predict.")
    words, _ = event_words(event_column, event_name, settings.event_values)
    # A study may well lack one of a registry's codes, but a word that no row has is probably misspelt.
    if absent := [value for value in absent_values(settings.event_values, words) if not plain_label(value).isdecimal()]:
        raise InputError(
            f"The event column {event_name!r} has no value {listed(absent)}; in {EVENT_VALUES_SETTING}, choose from "
            f"{listed(sorted(words), 10)}."
        )
    if times[event].min() == times.max():
        raise InputError(f"Every event in {event_name!r} is at the last time in {name!r}, so no risks can be compared.")
    horizon = float(np.median(times)) if settings.horizon is None else settings.horizon
    if horizon > times.max():
        raise InputError(
            f"The setting horizon (Predict survival up to) is {horizon:g}, but the times in {name!r} end at "
            f"{times.max():g}; give an earlier one, in the same unit."
        )
    return Target(rows, Survival(times, event, horizon), warnings)


def _refuse_constant(values: np.ndarray, name: str) -> None:
    if not len(values):
        raise InputError(f"No row has an outcome in {name!r}; choose the column that holds it.")
    if values.min() == values.max():
        raise InputError(f"The outcome {name!r} is {values[0]:g} in every row, so there is nothing to predict.")


def _far_value_warnings(values: np.ndarray, rows: np.ndarray, name: str) -> list[str]:
    """Name the few values, such as typing errors, that hold nearly all of a measured outcome's variance."""
    distances = np.abs(values - np.median(values))
    order = np.argsort(-distances, kind="stable")
    squares = np.cumsum((distances[order] / distances.max()) ** 2)
    n_far = int(np.searchsorted(squares, _RULING * squares[-1])) + 1
    if n_far > max(1, _FAR_ROWS * len(values)):
        return []
    return [
        f"Nearly all the variance of {name!r} comes from {counted(n_far, 'value')}, the farthest being "
        f"{values[order[0]]:g} in row {rows[order[0]] + 1}. Such values rule the panel and its figures; correct them "
        "if they are errors, or take the outcome's logarithm."
    ]


def _check_class_sizes(outcome: Classes, subjects: np.ndarray, target: str, fewest: int, unit: str) -> None:
    labels, n_rows = outcome.labels, len(subjects)
    sizes = subjects_per_class(outcome.y, subjects, len(labels))
    are_numbers = len(labels) > 2 and not as_numbers(pa.chunked_array([labels]), target)[1].any()
    as_number = f" If the values are measurements, {_AS_NUMBER}." if are_numbers else ""
    if _are_too_many(sizes, n_rows, fewest):
        raise InputError(
            f"The outcome column {target!r} has {len(labels):,} different values in {n_rows:,} rows "
            f"({listed(labels, 3)}) and looks like free text or an id; choose a column of numbers, or of "
            f"at most {MOST_CLASSES} classes.{as_number}"
        )
    if sizes.min() < fewest:
        advice = f"more {unit}s are needed"
        if (sizes >= fewest).sum() >= 2:
            advice = f"leave it out by naming the others in {CLASSES_SETTING}"
        raise InputError(
            f"The class {labels[sizes.argmin()]!r} in {target!r} has only {counted(sizes.min(), unit)} and each needs "
            f"{fewest}; {advice}. The classes are {with_counts(labels, sizes.tolist())}.{as_number}"
        )
