"""The outcomes, subjects and batches of a new table."""

from dataclasses import replace
from typing import NamedTuple, cast

import numpy as np
import pyarrow as pa

from cabc_backend.outcomes.classes import Classes
from cabc_backend.outcomes.continuous import Continuous
from cabc_backend.outcomes.covariates import Covariates
from cabc_backend.outcomes.outcome import Outcome
from cabc_backend.outcomes.survival import Survival, SurvivalReadout
from cabc_backend.prediction.locked import LockedModel
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.predict import PredictionSettings
from cabc_backend.tables.adjustment import batch_columns, column_covariates, number_covariates
from cabc_backend.tables.columns import read_words, table_columns
from cabc_backend.tables.dataset import IDENTIFIER
from cabc_backend.tables.design import DEPTH
from cabc_backend.tables.events import EVENT_VALUES_SETTING, absent_values, event_words
from cabc_backend.tables.labels import CODES_AS_TEXT, class_code
from cabc_backend.tables.names import NameIndex, find_column, folded, is_count_name, is_id_name, listed, may_name_a_role
from cabc_backend.tables.observed import read_observed
from cabc_backend.tables.subjects import Features, find_subjects

_FEWEST_TIMES, _OTHER_UNIT = 10, 5  # the nearest units, days and weeks, differ sevenfold


class Truth(NamedTuple):
    """The table's rows that have an outcome, and that outcome; None if there are none."""

    rows: np.ndarray
    outcome: Outcome | None
    warnings: list[str]


def resolved(settings: PredictionSettings, model: LockedModel, names: list[str]) -> PredictionSettings:
    """The settings with the columns of training where the table has them, and all as the table spells them."""
    index, training = NameIndex(names), model.training
    if training.event is None and (settings.event is not None or settings.event_values):
        raise InputError(f"The model predicts {training.target!r}, which is no survival time; unset the event column.")
    if settings.positive_class is not None and class_code(model.classes, settings.positive_class) == 0:
        raise InputError(
            f"The model's positive class is {model.classes[-1]!r}, and is locked; unset the positive class."
        )
    if settings.positive_class is not None and len(model.classes) != 2:
        raise InputError("The model does not tell two classes apart; unset the positive class.")

    def column(name: str, role: str) -> str | None:
        if (given := getattr(settings, name)) is not None:
            return find_column(names, given, role)
        trained = getattr(training, name)
        return None if trained is None or (position := index.get(trained)) is None else names[position]

    target, event = column("target", "outcome"), column("event", "event")
    if training.event is not None and (target is None) != (event is None) and (settings.target or settings.event):
        lacking = f"time column {training.target!r}" if target is None else f"event column {training.event!r}"
        raise InputError(f"The table has no {lacking}; for a model of survival, name both the outcome and the event.")
    same_codes = event is not None and folded(event) == folded(str(training.event))
    event_values = settings.event_values or (training.event_values if same_codes else ())
    return replace(
        settings, target=target, event=event, event_values=event_values, subject=column("subject", "subject")
    )


def read_truth(table: pa.Table, model: LockedModel, settings: PredictionSettings) -> Truth:
    """`settings` are the resolved ones."""
    if settings.target is None:
        return Truth(np.empty(0, np.int64), None, [])
    if model.training.event is not None and (reasons := _unreadable_events(table, model, settings)):
        return Truth(np.empty(0, np.int64), None, reasons)
    observed = read_observed(
        table,
        model.kind.name,
        settings.target,
        labels=_labels(table[settings.target], model, settings),
        event=settings.event,
        event_values=settings.event_values,
    )
    if model.classes and settings.target != model.training.target and not len(observed.rows):
        raise InputError(
            f"The column {settings.target!r} has none of the model's classes, {listed(model.classes, 10)}; rename its "
            "values or, for two classes, name the positive one in positive_class (Positive class)."
        )
    warnings = [f"{warning} They still have predictions." for warning in observed.warnings]
    outcome: Outcome = Continuous(observed.values)
    if model.classes:
        outcome = Classes(observed.values, model.classes)
    elif observed.event is not None:
        readout = cast(SurvivalReadout, model.readout)
        outcome = Survival(observed.values, observed.event, readout.horizon)
        warnings += _other_unit(np.unique(observed.values[observed.event]), readout, settings.target)
    if len(model.classes) == 2 and warnings and len(np.unique(observed.values)) < 2:
        warnings[-1] += " If the classes have other names here, set positive_class (Positive class)."
    return Truth(observed.rows, outcome if len(observed.rows) else None, warnings)


def _unreadable_events(table: pa.Table, model: LockedModel, settings: PredictionSettings) -> list[str]:
    """Why the times cannot be tested, if so. In other codes than training's, all events would pass for censored."""
    if settings.event is None:
        return [f"The table has {settings.target!r} but no event column {model.training.event!r}; name it to validate."]
    words, _ = event_words(table[settings.event], settings.event, settings.event_values)
    absent = absent_values(settings.event_values, words)
    if len(words) > 1 and 0 < len(absent) == len(settings.event_values):
        return [
            f"The event column {settings.event!r} has {listed(sorted(words))}, and no {listed(absent)}; to validate, "
            f"name its events in {EVENT_VALUES_SETTING}."
        ]
    return []


def _other_unit(event_times: np.ndarray, readout: SurvivalReadout, name: str) -> list[str]:
    """A warning if the events come far earlier or later than in training, as they do in months in place of days."""
    if len(event_times) < _FEWEST_TIMES:
        return []
    usual, trained = np.median(event_times), np.median(readout.times)
    if trained / _OTHER_UNIT <= usual <= trained * _OTHER_UNIT:
        return []
    return [
        f"The events in {name!r} come at about {usual:.3g}, and those of training at about {trained:.3g}. Unless the "
        "times are in the same unit, the calibration and the figures at the horizon are wrong."
    ]


def _labels(column: pa.ChunkedArray, model: LockedModel, settings: PredictionSettings) -> list[str]:
    """The table's names for the model's classes."""
    if settings.positive_class is None:
        return model.classes
    words = read_words(column, str(settings.target), [settings.positive_class], CODES_AS_TEXT)[0]
    labels = list({folded(word): word.strip() for word in words}.values())
    positive = class_code(labels, settings.positive_class)
    if positive is None or len(labels) > 2:
        raise InputError(
            f"The positive class is {settings.positive_class!r} and {settings.target!r} has {listed(labels, 10)}; "
            "it must be one of at most two classes."
        )
    return [labels[1 - positive] if len(labels) == 2 else "", labels[positive]]


def read_subjects(
    table: pa.Table, settings: PredictionSettings, panel: list[str], row_ids: str | None
) -> tuple[str | None, np.ndarray]:
    """The subject column, if there is one, and a code for each row. A row without a value is a subject of its own."""
    n_rows = table.num_rows
    each_row = np.arange(n_rows, dtype=np.int32)
    if settings.subject is not None:
        words, codes = read_words(table[settings.subject], settings.subject)
        same = np.unique([folded(word) for word in words] or [""], return_inverse=True)[1]
        return settings.subject, np.where(codes < 0, len(words) + each_row, same[codes]).astype(np.int32)
    names, taken = table.schema.names, {*panel, settings.target, settings.event}
    named = (names[place] for place in np.flatnonzero(may_name_a_role(names)))
    ids = [name for name in named if is_id_name(name) and name not in taken]
    ids = [name for name in ids if not (is_count_name(name) and pa.types.is_floating(table[name].type))]
    ids = list(dict.fromkeys([*ids, *filter(None, [row_ids])]))
    # With no features to compare rows by, only an id that repeats is found.
    none = Features([], np.empty((0, n_rows), np.float32), np.empty(0, bool), each_row[:0], each_row, each_row >= 0)
    found = find_subjects(
        table_columns(table.select(ids), ids),
        dict.fromkeys(ids, IDENTIFIER),
        [*filter(None, [row_ids])],
        none,
        each_row,
        "auto",
    )
    return (None, each_row) if found is None else (found.name, found.codes)


def read_confounders(
    table: pa.Table, settings: PredictionSettings, panel: list[str], rows: np.ndarray, depths: np.ndarray | None
) -> dict[str, Covariates]:
    """Each thing that is adjusted for and that varies in these rows, by its name in a sentence."""
    names = table.schema.names
    columns = table_columns(table, names)
    wanted = [find_column(names, name, "adjustment") for name in settings.adjust_for]
    if settings.guess_batches:
        taken = NameIndex([*panel, *settings.named_columns()])
        wanted += [name for name in batch_columns(columns) if taken.get(name) is None]
    parts = {repr(name): column_covariates(columns, name, rows) for name in wanted}
    if settings.guess_batches and depths is not None:
        parts[DEPTH] = number_covariates(np.log(depths[rows]))
    return {name: part for name, part in parts.items() if part}
