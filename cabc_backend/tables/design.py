"""The design of a study: what must be adjusted for, what is known already, and how the values are to be prepared."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cabc_backend.engine.ranks import mid_ranks
from cabc_backend.outcomes.covariates import Covariates
from cabc_backend.outcomes.samples import Samples
from cabc_backend.preprocess import counts
from cabc_backend.preprocess.impute import lie_below_detection
from cabc_backend.preprocess.prepare import Normalisation
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.methods import MethodSettings
from cabc_backend.tables.columns import NUMBER, Columns, by_first_appearance, read_words
from cabc_backend.tables.dataset import TEXT, Dataset
from cabc_backend.tables.names import NameIndex, find_column, folded, listed

DEPTH, PAIRS = "sequencing depth", "the subject"

_BATCH = re.compile(
    r"(?:^|[ _.:-]|(?<=[a-z])(?=[A-Z]))(?i:batch|plate|run|platform|cent(?:re|er)|cohort)"
    r"[ _.-]?(?i:id|no\.?|nr\.?|num|number|name|code|#)?\s*$"
)
_BATCH_WORD = re.compile("batch|plat|run|cent|cohort")
_CLINICAL = re.compile(
    r"(?:.*[ _.-])?(?:age|sex|gender|bmi|weight|height|stage|grade|smoker|smoking|years)(?:[ _.-].*)?"
)
_CLINICAL_WORD = re.compile("age|sex|gender|bmi|eight|grade|smok|years")
_MOST_CODES, _ROWS_PER_LEVEL = 10, 3  # whole numbers with so few values are categories
_ROWS_PER_POWER, _HIGHEST_POWER = 30, 3  # a confounder's effect need not be a straight line
_MOSTLY_PAIRED = 0.8
_FEWEST_INFORMATIVE = 5  # subjects' worth of the outcome's variance that the covariates must leave


class Grouping(NamedTuple):
    """A column of categories: each row's code, and the names by code. Missing is a category, named ""."""

    codes: np.ndarray
    labels: list[str]


@dataclass(frozen=True)
class Design:
    """A dataset's samples with their covariates and known features, and what is done to their values.

    Attributes
    ----------
    adjusted
        What the covariates stand for, in words: quoted column names, DEPTH or PAIRS.
    inseparable
        Those of them that the outcome cannot be told apart from. Nothing is adjusted for then.
    notes
        Sentences on what was recognised.
    """

    samples: Samples
    normalisation: Normalisation | None
    adjusted: list[str]
    inseparable: list[str]
    notes: list[str]


def known_columns(columns: Columns, settings: MethodSettings) -> set[str]:
    """Those of `always_keep`, as the table spells them."""
    if not settings.always_keep:
        return set()
    index = NameIndex(columns.names)
    return {columns.names[index.find(name, "always kept")] for name in settings.always_keep}


def columns_to_adjust(columns: Columns, settings: MethodSettings, taken: Sequence[str]) -> list[str]:
    """The columns of `adjust_for`, and those that look like batches and are not `taken` for another role."""
    wanted = [find_column(columns.names, name, "adjustment") for name in settings.adjust_for]
    if both := sorted(known_columns(columns, settings).intersection(wanted)):
        raise InputError(f"{listed(both)} cannot be both a known predictor and adjusted for; choose one of the two.")
    if settings.guess_batches and settings.options.guesses_preprocessing:
        for place in _named(columns.names, _BATCH_WORD):
            name = columns.names[place]
            if _BATCH.search(name) and NameIndex(taken).get(name) is None and _holds_batches(columns, place):
                wanted.append(name)
    return list(dict.fromkeys(wanted))


def _named(names: Sequence[str], word: re.Pattern[str]) -> list[int]:
    """The places of the names that hold the word. One search of them all spares a wide table the loop."""
    if not word.search("\n".join(names).lower()):
        return []
    return [place for place, name in enumerate(names) if word.search(name.lower())]


def _holds_batches(columns: Columns, place: int) -> bool:
    if columns.kinds[place] not in (NUMBER, TEXT) or (
        columns.kinds[place] == NUMBER and (columns.numbers([place]) % 1 > 0).any()
    ):
        return False
    words, codes = read_words(columns.select([place]).column(0), columns.names[place])
    return 2 <= len(words) <= len(codes) / _ROWS_PER_LEVEL


def read_grouping(columns: Columns, name: str, rows: np.ndarray) -> Grouping:
    """Case and stray spaces make no difference."""
    words, codes = read_words(columns.select([columns.names.index(name)]).column(0), name)
    first: dict[str, int] = {}
    codes = np.array([*(first.setdefault(folded(word), code) for code, word in enumerate(words)), -1])[codes[rows]]
    used, codes = np.unique(codes, return_inverse=True)
    return Grouping(codes, [words[code].strip() if code >= 0 else "" for code in used])


def read_design(dataset: Dataset, columns: Columns, adjusted: Sequence[str], settings: MethodSettings) -> Design:
    """`adjusted` are the columns of `columns_to_adjust`, which must be no candidates. Sites are adjusted for too."""
    samples, n_rows, notes = dataset.samples, len(dataset.rows), []
    samples = samples._replace(known=tuple(dataset.always_kept(settings.always_keep)))
    if len(samples.known) == len(samples.values):
        raise InputError("Every feature is a known predictor, so there is nothing to select; keep fewer.")
    free = np.setdiff1d(np.flatnonzero(~samples.is_text), samples.known, assume_unique=True)
    parts = {
        repr(name): _covariates_of(columns, name, dataset.rows) for name in adjusted if name != dataset.settings.site
    }
    if guessed := [name for name in adjusted if NameIndex(settings.adjust_for).get(name) is None]:
        notes.append(f"Adjusted for {listed(guessed)}, taken for batches; exclude such a column to leave that out.")
    if dataset.sites is not None:
        parts[repr(dataset.settings.site)] = Covariates(dataset.sites, np.empty((0, n_rows)))
    if settings.guess_batches and settings.options.guesses_preprocessing and _is_paired(samples):
        parts[PAIRS] = Covariates(samples.subjects, np.empty((0, n_rows)))
        notes.append("The samples are paired, and are compared within their subject.")

    normalisation = _normalisation(samples, free, dataset.names, settings)
    if normalisation is not None and normalisation.name == "counts":
        parts[DEPTH] = _of_numbers(np.log1p(counts.row_totals(samples, normalisation.features)))
        if settings.normalisation == "auto":
            notes.append(f"{len(normalisation.features):,} features look like raw counts, and were normalised.")
    if _fills_low(samples, free, settings):
        samples = samples._replace(fills_low=np.isin(np.arange(len(samples.values)), _unclinical(free, dataset.names)))
        if settings.missing_values == "auto":
            notes.append("Low features have the most gaps, so gaps are taken for values under the detection limit.")

    parts = {name: part for name, part in parts.items() if part}
    if not parts:
        return Design(samples, normalisation, [], [], notes)
    covariates = _joined(list(parts.values()))
    if _leaves_nothing(samples, covariates):
        culprits = [name for name, part in parts.items() if _leaves_nothing(samples, part)]
        return Design(samples, normalisation, [], culprits or list(parts), notes)
    return Design(samples._replace(covariates=covariates), normalisation, list(parts), [], notes)


def _covariates_of(columns: Columns, name: str, rows: np.ndarray) -> Covariates:
    place = columns.names.index(name)
    if columns.kinds[place] == NUMBER:
        values = columns.numbers([place])[0, rows]
        if np.isinf(values).any():
            raise InputError(f"The column {name!r} has infinite values; replace them with numbers or leave them empty.")
        n_values = len(np.unique(values))
        are_codes = _BATCH.search(name) or n_values <= min(_MOST_CODES, len(rows) / _ROWS_PER_LEVEL)
        if (values % 1 > 0).any() or not are_codes:
            return _of_numbers(values)
    return Covariates(by_first_appearance(read_grouping(columns, name, rows).codes), np.empty((0, len(rows))))


def _of_numbers(values: np.ndarray) -> Covariates:
    """A number and, as far as the rows afford it, powers of its ranks. Gaps get the median and their own column."""
    missing, levels = np.isnan(values), np.zeros(len(values), np.int64)
    values = np.where(missing, 0 if missing.all() else np.nanmedian(values), values)
    values = values / (np.abs(values).max() or 1)
    ranks = mid_ranks(values[None])[0] - 0.5
    powers = range(2, min(len(values) // _ROWS_PER_POWER, _HIGHEST_POWER) + 1)
    numbers = np.array([values, missing, *(ranks**power for power in powers)], np.float64)
    numbers = numbers[numbers.std(axis=1) > 1e-9] if values.std() > 1e-4 else numbers[:0]
    return Covariates(levels, (numbers - numbers.mean(axis=1, keepdims=True)) / numbers.std(axis=1, keepdims=True))


def _joined(parts: list[Covariates]) -> Covariates:
    levels = np.zeros(len(parts[0].levels), np.int64)
    for part in parts:
        levels = by_first_appearance(levels * len(levels) + part.levels).astype(np.int64)
    return Covariates(levels, np.vstack([part.numbers for part in parts]))


def _is_paired(samples: Samples) -> bool:
    classes, subjects = samples.outcome.class_codes, samples.subjects
    if classes is None:
        return False
    one_class = np.zeros(subjects.max() + 1, classes.dtype)
    one_class[subjects] = classes
    has_several = np.bincount(subjects, one_class[subjects] != classes) > 0
    return bool(has_several[subjects].mean() >= _MOSTLY_PAIRED)


def _leaves_nothing(samples: Samples, covariates: Covariates) -> bool:
    outcome = samples.outcome
    left = outcome.given(covariates, np.arange(len(samples.subjects))).targets.var(axis=1) / outcome.targets.var(axis=1)
    return bool(left.min() < 0.5 and left.min() * (samples.subjects.max() + 1) < _FEWEST_INFORMATIVE)


def _unclinical(features: np.ndarray, names: list[str]) -> np.ndarray:
    clinical = [place for place in _named(names, _CLINICAL_WORD) if _CLINICAL.fullmatch(folded(names[place]))]
    return np.setdiff1d(features, clinical, assume_unique=True)


def _normalisation(
    samples: Samples, free: np.ndarray, names: list[str], settings: MethodSettings
) -> Normalisation | None:
    name, is_guess = settings.normalisation, settings.normalisation == "auto"
    if name == "none" or (
        is_guess and not (settings.options.guesses_preprocessing and counts.look_like_counts(samples, free))
    ):
        return None
    name, offered = "counts" if is_guess else name, _unclinical(free, names)
    features = counts.amounts_among(samples, offered, whole_only=is_guess)
    if 2 * len(features) <= len(offered) and not is_guess:
        raise InputError(
            f"The normalisation {name!r} needs values from 0 up, and most features have negative ones; "
            "they may be normalised already, so set it to none."
        )
    features = counts.following_depth(samples, features) if name == "counts" else features
    return Normalisation(name, features) if len(features) else None


def _fills_low(samples: Samples, free: np.ndarray, settings: MethodSettings) -> bool:
    if settings.missing_values != "auto":
        return settings.missing_values == "lowest"
    examined = counts.evenly_spaced(free, len(samples.subjects))
    if not settings.options.guesses_preprocessing or not np.isnan(samples.values[examined]).any():
        return False
    return lie_below_detection(samples.raw(examined))
