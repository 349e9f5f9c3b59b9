"""What a study is adjusted for: which columns, and the covariates of the null model that they become."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cabc_backend.engine.ranks import mid_ranks
from cabc_backend.outcomes.covariates import Covariates
from cabc_backend.outcomes.samples import Samples
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.methods import MethodSettings
from cabc_backend.tables.columns import NUMBER, Columns, by_first_appearance, crossed
from cabc_backend.tables.dataset import TEXT
from cabc_backend.tables.grouping import ROWS_PER_LEVEL, read_grouping
from cabc_backend.tables.names import NameIndex, listed, places_with, words_of
from cabc_backend.tables.numeric_roles import without_missing_code
from cabc_backend.tables.observed import as_numbers

_BATCH_WORD = "batch|plate|run|platform|centre|center|cohort"
_BATCH_NAME = re.compile(rf"(.* )?({_BATCH_WORD}) ?(id|no|nr|num|number|name|code)?")
_LEVEL_NAME = re.compile(r"(.* )?(hospital|site|clinic|lab|operator|chip|slide|lane|pair|family|cage|litter|id|code)")
_MOST_CODES = 10  # whole numbers with so few values are categories
_ROWS_PER_POWER, _HIGHEST_POWER = 30, 3  # a confounder's effect need not be a straight line
_CROSSING_COST, _MOST_INDICATORS = 0.1, 100  # the share of the comparisons that combining levels may cost
_MOSTLY_PAIRED = 0.8
_FEWEST_INFORMATIVE = 5  # subjects' worth of the outcome's variance that the covariates must leave


def known_columns(columns: Columns, settings: MethodSettings) -> list[str]:
    """Those of `always_keep`, as the table spells them."""
    return _as_spelt(columns, settings.always_keep, "always kept")


def columns_to_adjust(columns: Columns, settings: MethodSettings, taken: Sequence[str]) -> list[str]:
    """The columns of `adjust_for`, and those that look like batches and are not `taken` for another role."""
    wanted = _as_spelt(columns, settings.adjust_for, "adjustment")
    if both := sorted(set(wanted).intersection(known_columns(columns, settings))):
        raise InputError(f"{listed(both)} cannot be both a known predictor and adjusted for; choose one of the two.")
    if guesses_batches(settings):
        wanted += [name for name in batch_columns(columns) if NameIndex(taken).get(name) is None]
    return list(dict.fromkeys(wanted))


def _as_spelt(columns: Columns, wanted: Sequence[str], role: str) -> list[str]:
    index = NameIndex(columns.names if wanted else [])
    return [index.names[index.find(name, role)] for name in wanted]


def guesses_batches(settings: MethodSettings) -> bool:
    """Whether batches and pairs are adjusted for unasked."""
    return settings.guess_batches and settings.options.guesses_preprocessing


def batch_columns(columns: Columns) -> list[str]:
    """The columns that are named like a batch, and hold text or whole numbers that group the rows."""
    found = []
    for place in places_with(columns.names, _BATCH_WORD):
        name, kind = columns.names[place], columns.kinds[place]
        if _is_batch_name(name) and (kind == TEXT or (kind == NUMBER and _are_whole(columns.numbers([place])))):
            codes, labels = read_grouping(columns, name)
            if 2 <= len(set(labels) - {""}) <= len(codes) / ROWS_PER_LEVEL:
                found.append(name)
    return found


def _is_batch_name(name: str) -> bool:
    return _BATCH_NAME.fullmatch(" ".join(words_of(name))) is not None


def _names_levels(name: str) -> bool:
    """Whether whole numbers under this name are codes, however many there are."""
    return _is_batch_name(name) or _LEVEL_NAME.fullmatch(" ".join(words_of(name))) is not None


def _are_whole(values: np.ndarray) -> bool:
    return not (np.floor(values) < values).any()


def column_covariates(columns: Columns, name: str, rows: np.ndarray) -> Covariates:
    """Words, numbered batches or hospitals, and a few whole numbers are levels. Other numbers are a measurement."""
    place, values = columns.names.index(name), None
    if columns.kinds[place] == NUMBER:
        values = _measured_numbers(columns.numbers([place])[0], name, rows)
    elif columns.kinds[place] == TEXT and not _is_batch_name(name):
        values = _measured_text(columns.select([place]).column(0), name, rows)
    if values is None:
        return level_covariates(read_grouping(columns, name, rows).codes)
    if np.isinf(values).any():
        raise InputError(f"The column {name!r} has infinite values; replace them with numbers or leave them empty.")
    return number_covariates(values)


def _measured_numbers(column: np.ndarray, name: str, rows: np.ndarray) -> np.ndarray | None:
    """The values in these rows, or None if they are codes."""
    values = without_missing_code(column[rows])
    are_few = len(np.unique(values)) <= min(_MOST_CODES, len(rows) / ROWS_PER_LEVEL)
    are_codes = _are_whole(values) and not np.isinf(values).any() and (are_few or _names_levels(name))
    return None if are_codes else values


def _measured_text(column: pa.ChunkedArray, name: str, rows: np.ndarray) -> np.ndarray | None:
    """The same for text. Whole numbers in it are codes as long as they group the rows."""
    column = column.cast(pa.large_string()).take(rows)
    values, is_word = as_numbers(column, name)
    sizes = np.unique(values[~np.isnan(values)], return_counts=True)[1]
    if sizes.sum() <= is_word.sum():
        return None
    if _are_whole(values) and (sizes.min() > 1 or len(sizes) <= max(_MOST_CODES, len(rows) / ROWS_PER_LEVEL)):
        return None
    if len(words := np.flatnonzero(is_word)):
        raise InputError(
            f"The column {name!r} holds numbers, but {column[words[0]].as_py()!r} in row {rows[words[0]] + 1} is not "
            "one; replace such values with numbers or leave them empty."
        )
    return values


def level_covariates(codes: np.ndarray) -> Covariates:
    """Rows with the same code are compared with each other."""
    return Covariates(by_first_appearance(codes), np.empty((0, len(codes))))


def number_covariates(values: np.ndarray) -> Covariates:
    """A number and, as far as the rows afford it, powers of its ranks. Gaps get the median and their own column."""
    missing = np.isnan(values)
    if missing.all():
        return Covariates.none(len(values))
    deviations = np.nan_to_num(values - np.nanmedian(values))
    deviations /= np.abs(deviations).max() or 1
    ranks = mid_ranks(deviations[None])[0] - 0.5
    powers = range(2, min(len(values) // _ROWS_PER_POWER, _HIGHEST_POWER) + 1)
    numbers = np.array([deviations, missing, *(ranks**power for power in powers)], np.float64)
    return Covariates(np.zeros(len(values), np.int64), _standardised(numbers))


def _standardised(numbers: np.ndarray) -> np.ndarray:
    numbers = numbers[numbers.std(axis=1) > 1e-9]
    return (numbers - numbers.mean(axis=1, keepdims=True)) / numbers.std(axis=1, keepdims=True)


def combined(parts: Sequence[Covariates]) -> Covariates:
    """All the parts as one null model.

    Rows are compared within a combination of levels. Where that would leave too many rows with none to be compared
    with, as when pairs lie on different plates, the part with fewer levels enters as indicators instead.
    """
    finest, *others = sorted(parts, key=lambda part: -part.levels.max())
    levels, numbers = finest.levels, [part.numbers for part in parts]
    for part in others:
        both, n_indicators = crossed(levels, part.levels), part.levels.max()
        cost = both.max() - levels.max() - n_indicators
        if cost <= _CROSSING_COST * (len(levels) - levels.max()) or n_indicators > _MOST_INDICATORS:
            levels = both
        else:
            numbers.append(_standardised((part.levels == np.arange(n_indicators)[:, None]).astype(np.float64)))
    return Covariates(levels.astype(np.int64), np.vstack(numbers))


def is_paired(samples: Samples) -> bool:
    """Whether most rows belong to a subject that has rows of several classes."""
    classes, subjects = samples.outcome.class_codes, samples.subjects
    if classes is None:
        return False
    one_class = np.zeros(subjects.max() + 1, classes.dtype)
    one_class[subjects] = classes
    has_several = np.bincount(subjects, one_class[subjects] != classes) > 0
    return bool(has_several[subjects].mean() >= _MOSTLY_PAIRED)


def leaves_nothing(samples: Samples, covariates: Covariates) -> bool:
    """Whether the covariates explain so much of the outcome, or of one class, that nothing is left to test."""
    outcome, rows = samples.outcome, np.arange(len(samples.subjects))
    share_left = (outcome.given(covariates, rows).targets.var(axis=1) / outcome.targets.var(axis=1)).min()
    return bool(share_left < 0.5 and share_left * (samples.subjects.max() + 1) < _FEWEST_INFORMATIVE)
