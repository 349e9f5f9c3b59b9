"""From columns and an outcome to a checked Dataset: the part that Arrow tables, frames and arrays share."""

from collections import Counter
from collections.abc import Container
from dataclasses import replace

import numpy as np

from cabc_backend.outcomes.outcome import Outcome
from cabc_backend.outcomes.samples import Samples
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.tables import checks
from cabc_backend.tables.columns import NUMBER, Columns, crossed
from cabc_backend.tables.dataset import COUNTER_SUMMARY, ENDPOINT, IDENTIFIER, SUBJECT, TEXT, Dataset
from cabc_backend.tables.endpoints import other_endpoints
from cabc_backend.tables.features import FeatureReader
from cabc_backend.tables.matrix import Tick, no_tick, read_candidates
from cabc_backend.tables.names import counter_summaries, listed
from cabc_backend.tables.subjects import Features, find_subjects, has_room_for_subjects
from cabc_backend.tables.target import Target, check_size


def assemble(
    columns: Columns,
    target: Target,
    subjects: np.ndarray | None,
    sites: np.ndarray | None,
    settings: SelectionSettings,
    *,
    roles: dict[str, str | None],
    text_features: Container[str] | bool,
    fewest: int,
    by_name: bool = True,
    tick: Tick = no_tick,
) -> Dataset:
    """Read the candidates, settle every other column's fate, and run the checks.

    `roles` gives the fates of the columns that the settings put aside; None keeps one off the list of fates.
    `text_features` says whether, or which, text columns of categories are candidates.
    Without `by_name` the candidates stay in the order of the columns.
    """
    names, rows, outcome = columns.names, target.rows, target.outcome
    each_row = np.arange(len(rows), dtype=np.int32)
    check_size(outcome, each_row if subjects is None else subjects, str(settings.target), fewest)
    endpoints, of_endpoints = other_endpoints(columns, target, settings, {*roles, *settings.named_columns()})

    included = set(settings.include)
    known: dict[str, str | None] = {name: COUNTER_SUMMARY for name in counter_summaries(names) if name not in included}
    known |= {name: kind for name, kind in zip(names, columns.kinds, strict=True) if kind not in (NUMBER, TEXT)}
    known |= dict.fromkeys(endpoints, ENDPOINT) | roles
    offered = [position for position, name in enumerate(names) if name not in known]
    if by_name:
        offered.sort(key=names.__getitem__)
    reader = FeatureReader(
        columns, rows, text_features=text_features, included=included, letter_case=settings.letter_case
    )
    features = _Features(reader, offered, names, len(rows), tick)
    features.drop(reader.settle_row_numbers())
    known |= features.matrix.fates | reader.fates
    if not features.names:
        raise _no_feature(_in_table_order(known, names))

    twins, warnings = checks.twin_rows(features.matrix.values, tick), []
    if subjects is None:
        set_aside = {name: fate for name, fate in known.items() if fate and name not in included}
        row_ids = [name for name, fate in roles.items() if fate == IDENTIFIER]
        compared = features.to_compare(outcome.strata, twins, included)
        if found := find_subjects(columns, set_aside, row_ids, compared, rows, settings.letter_case):
            features.drop([found.name])
            reader.numeric_ids.pop(found.name, None)
            warnings.append(checks.subject_warning(found.name, found.codes, used=settings.guess_subject))
            known[found.name] = roles.get(found.name, IDENTIFIER)
            if settings.guess_subject:
                subjects, known[found.name] = found.codes, SUBJECT
                _check_again(outcome, subjects, str(settings.target), fewest, warnings)
                settings = replace(settings, subject=found.name if found.complete else None)

    if subjects is None:
        which = "Copies" if outcome.class_codes is None else "Copies with the same class"
        advice = f"{which} count as one subject, so that no model is tested on its own rows."
        copies = checks.twin_warning(twins, each_row, rows, advice)
        subjects = crossed(twins, *(codes for codes in (outcome.class_codes, sites) if codes is not None))
        _check_again(outcome, subjects, str(settings.target), fewest, copies)
    else:
        advice = "Remove the copies or give them one subject, or the performance is too good."
        copies = checks.twin_warning(twins, subjects, rows, advice)

    matrix, categories = features.matrix, features.categories()
    samples = Samples(matrix.values, outcome, subjects, features.is_text(), matrix.scale)
    return Dataset(
        samples=samples,
        names=features.names,
        positions=np.array(offered)[matrix.kept],
        categories=categories,
        rows=rows,
        sites=sites,
        fates=_in_table_order(known, names),
        settings=settings,
        warnings=[
            *warnings,
            *copies,
            *checks.leak_warnings(samples, features.names, reader.numeric_ids, tick),
            *of_endpoints,
            *target.warnings,
            *checks.missing_code_warnings(reader.missing_codes),
            *checks.missing_value_warnings(samples, features.names, categories, tick),
        ],
    )


class _Features:
    """The candidates' matrix and their names, kept in step while the last columns get their fates."""

    def __init__(self, reader: FeatureReader, offered: list[int], names: list[str], n_rows: int, tick: Tick) -> None:
        self._reader = reader
        self.names = [names[position] for position in offered]
        self.matrix = read_candidates(lambda part: reader.read(offered[part]), self.names, n_rows, tick)
        if len(self.matrix.kept) < len(offered):
            self.names = [self.names[place] for place in self.matrix.kept.tolist()]

    def drop(self, unwanted: list[str]) -> None:
        places = [self.names.index(name) for name in unwanted if name in self.names]
        self.matrix = self.matrix.without(places)
        for place in sorted(places, reverse=True):
            del self.names[place]

    def categories(self) -> dict[str, list[str]]:
        spelt = self._reader.categories
        return {name: spelt[name] for name in self.names if name in spelt} if spelt else {}

    def is_text(self) -> np.ndarray:
        spelt = self._reader.categories
        return np.array([name in spelt for name in self.names]) if spelt else np.zeros(len(self.names), bool)

    def to_compare(self, strata: np.ndarray, twins: np.ndarray, included: set[str]) -> Features:
        """What `find_subjects` needs."""
        whole = np.array(self._reader.may_be_whole)[self.matrix.kept]
        suspects = np.flatnonzero(whole & has_room_for_subjects(self.matrix.scale.exponent, len(strata)))
        if included:
            suspects = suspects[[self.names[place] not in included for place in suspects.tolist()]]
        originals = np.diff(np.maximum.accumulate(twins), prepend=-1) > 0
        return Features(self.names, self.matrix.values, self.is_text(), suspects, strata, originals)


def _check_again(outcome: Outcome, subjects: np.ndarray, target: str, fewest: int, causes: list[str]) -> None:
    """Refuse an outcome that has too few subjects now, with the sentences that say why rows share a subject."""
    try:
        check_size(outcome, subjects, target, fewest)
    except InputError as error:
        raise InputError(" ".join([*causes, str(error)])) from None


def _in_table_order(known: dict[str, str | None], names: list[str]) -> dict[str, str]:
    return {name: fate for name in names if name in known and (fate := known[name])}


def _no_feature(fates: dict[str, str]) -> InputError:
    reasons = [
        f"{fate}: {listed([name for name in fates if fates[name] == fate], 3)}" for fate in Counter(fates.values())
    ]
    return InputError(
        f"No column can serve as a feature ({'; '.join(reasons) or 'there is only the outcome column'}); "
        "the table needs numeric columns whose values vary."
    )
