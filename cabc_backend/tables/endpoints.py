"""Follow-up times and events that stand beside the outcome. They are known only afterwards, and are no features."""

import re
from collections.abc import Container

import numpy as np

from cabc_backend.outcomes.classes import Classes
from cabc_backend.outcomes.survival import Survival
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.tables.columns import NUMBER, Columns, as_text, read_words
from cabc_backend.tables.dataset import TEXT
from cabc_backend.tables.events import event_meaning
from cabc_backend.tables.names import listed, places_with, words_of
from cabc_backend.tables.observed import as_numbers
from cabc_backend.tables.target import Target

# A name counts only if all its words are among these, so "cell death" and "ER status" do not.
_ABBREVIATIONS = "os|dss|css|pfi|pfs|dfi|dfs|rfs|efs|dmfs|mfs|ttp|tte"
_ENDPOINTS = (
    f"{_ABBREVIATIONS}|surv|survival|survived|survtime|death|dead|died|deceased|alive|vital|events?|cens|censor(ed|ing)?"
    "|cnsr|relapsed?|recurrence|recurred|progression|progressed|follow|followup|fu|futime|fustat|contact|mortality"
)
_TIMES = "time|days?|weeks?|months?|mos?|years?|yrs?|duration|survtime|futime"
_OTHERS = (
    "status|stat|ind|indicator|flag|to|of|in|at|until|is|up|last|known|overall|free|disease|specific|interval|cause|new"
    "|tumou?r|distant|metastasis|after|initial|treatment|dx|type|age|patient|s|[et]"
)
_LANDMARK = re.compile(r"\d+ ?(d|days?|w|wks?|weeks?|m|mos?|months?|y|yrs?|years?)\b")  # as in "5-year survival"
_FEWEST_TIMES = 10  # a column with fewer values holds the time points of an experiment
_FOLLOWS_THE_TIME = 0.5


def other_endpoints(
    columns: Columns, target: Target, settings: SelectionSettings, taken: Container[str]
) -> tuple[list[str], list[str]]:
    """The columns that tell how the follow-up went, and warnings. Those `taken` for a role need none.

    Raises
    ------
    InputError
        If a time would be read as a plain number although its event column stands beside it.
    """
    name, outcome = str(settings.target), target.outcome
    pointer: list[str] = []
    if isinstance(outcome, Survival):
        times, events = _times_and_events(columns, target, settings, plain_names_count=True)
    elif isinstance(outcome, Classes) and len(outcome.labels) <= _FEWEST_TIMES:
        times, events, pointer = _beside_classes(columns, target, outcome.labels, settings)
    elif _has(name, f"{_ENDPOINTS}|{_TIMES}"):
        times, events = _times_and_events(columns, target, settings, plain_names_count=True)
        if events and settings.outcome == "auto":
            raise InputError(
                f"{name!r} looks like a survival time, with {_partner(name, events)!r} beside it. Name that column in "
                "event (Event column), so that censoring counts; or set outcome (Kind of outcome) to continuous."
            )
    else:
        return [], []
    if not (left_out := [column for column in (*times, *events) if column not in taken]):
        return [*times, *events], pointer
    warning = (
        f"Left out {listed(left_out, 10)}, which would give the outcome away by telling how the follow-up went. "
        "To use such a column, name it in include (Always use as candidates)."
    )
    return [*times, *events], [*pointer, warning]


def _beside_classes(
    columns: Columns, target: Target, labels: list[str], settings: SelectionSettings
) -> tuple[list[str], list[str], list[str]]:
    """The times and events beside classes that may be events themselves, and a pointer to survival."""
    name, are_events = str(settings.target), _are_events(labels)
    is_endpoint, is_status = _has(name, _ENDPOINTS), _has(name, "status")
    if not (is_endpoint or are_events):
        return [], [], []
    times, events = _times_and_events(columns, target, settings, plain_names_count=is_endpoint or is_status)
    # 0 and 1 can be anything, and so can a "status" that has no time beside it.
    events = events if is_endpoint or (is_status and times) else []
    if not (times and are_events):
        return times, events, []
    pointer = (
        f"{name!r} has the follow-up time {_partner(name, times)!r} beside it, and classes ignore how long each "
        f"sample was followed. For a survival analysis, make that time the outcome and {name!r} the event column."
    )
    return times, events, [pointer]


def _times_and_events(
    columns: Columns, target: Target, settings: SelectionSettings, plain_names_count: bool
) -> tuple[list[str], list[str]]:
    """The columns whose name and values are those of a follow-up time, and those of an event.

    Plain names are such as "time" and "status".
    """
    times, events = [], []
    for place in places_with(columns.names, rf"(^|[^a-z])({_ENDPOINTS}|{_TIMES}|status)|time|status|event"):
        name = columns.names[place]
        if name in (settings.target, settings.event) or columns.kinds[place] not in (NUMBER, TEXT):
            continue
        stem = _LANDMARK.sub(" ", " ".join(words_of(name)))
        is_plain = not _has(stem, _ENDPOINTS)
        stem = name if is_plain else stem
        if not _has_only(stem, f"{_TIMES}|status|in" if is_plain else f"{_ENDPOINTS}|{_TIMES}|{_OTHERS}"):
            continue
        if is_plain and not plain_names_count:
            continue
        column = as_text(columns.select([place]).column(0), name).take(target.rows)
        words, (values, is_word) = read_words(column, name)[0], as_numbers(column, name)
        if len(words) > _FEWEST_TIMES and is_word.mean() < 0.5:
            if _is_time(stem, values, target, str(settings.target)):
                times.append(name)
        elif not is_plain or (_has(name, "status") and (len(words) == 2 or _are_events(words))):
            events.append(name)
    return times, events


def _is_time(name: str, values: np.ndarray, target: Target, target_name: str) -> bool:
    """A bare abbreviation may be a gene, as EFS is, and "years" may be an age. Their values must follow the time."""
    if not _has_only(name, f"{_ABBREVIATIONS}|years?|yrs?|duration|status"):
        return True
    if isinstance(target.outcome, Classes):
        return set(words_of(name)) <= set(words_of(target_name))
    known = ~np.isnan(values)
    order = target.outcome.observed[known]
    return bool(np.ptp(order) and np.corrcoef(values[known], order)[0, 1] > _FOLLOWS_THE_TIME)


def _has(name: str, pattern: str) -> bool:
    return any(re.fullmatch(pattern, word) for word in words_of(name))


def _has_only(name: str, pattern: str) -> bool:
    return all(re.fullmatch(pattern, word) for word in words_of(name))


def _are_events(words: list[str]) -> bool:
    return {event_meaning(word) for word in words} == {False, True}


def _partner(name: str, others: list[str]) -> str:
    """The one that shares the most words with the name, as OS.time does with OS."""
    return max(others, key=lambda other: len(set(words_of(name)) & set(words_of(other))))
