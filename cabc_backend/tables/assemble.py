"""From columns and an outcome to a checked Dataset: the part that Arrow tables, frames and arrays share."""

from collections import Counter
from collections.abc import Container
from dataclasses import replace

import numpy as np

from cabc_backend.outcomes.outcome import Outcome
from cabc_backend.outcomes.samples import Samples
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.tables.candidates import Candidates
from cabc_backend.tables.checks.gaps import missing_code_warnings, missing_value_warnings
from cabc_backend.tables.checks.leaks import find_leaks
from cabc_backend.tables.checks.twins import twin_rows, twin_warning
from cabc_backend.tables.columns import Columns, crossed
from cabc_backend.tables.dataset import ENDPOINT, EXCLUDED, IDENTIFIER, SUBJECT, Dataset
from cabc_backend.tables.endpoints import other_endpoints
from cabc_backend.tables.matrix import Tick, no_tick
from cabc_backend.tables.names import listed
from cabc_backend.tables.subjects import Subjects, find_subjects, subject_warning
from cabc_backend.tables.target import Target, check_size, given_subjects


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

    `roles`, `text_features` and `by_name` are those of `Candidates`, and `fewest` is that of `check_size`.
    """
    names, rows = columns.names, target.rows
    each_row = np.arange(len(rows), dtype=np.int32)
    check_size(target.outcome, each_row if subjects is None else subjects, str(settings.target), fewest)
    named = set(settings.named_columns())
    endpoints, of_endpoints = other_endpoints(columns, target, settings, {*roles, *named})
    features = Candidates(
        columns,
        rows,
        roles | {name: ENDPOINT for name in endpoints if name not in named and roles.get(name, EXCLUDED) == EXCLUDED},
        included=set(settings.include),
        text_features=text_features,
        letter_case=settings.letter_case,
        by_name=by_name,
        tick=tick,
    )
    if not features.names:
        raise _no_feature(_in_table_order(features.fates, names))

    twins, warnings = twin_rows(features.matrix.values, tick), []
    if subjects is None and (found := _take_out_subjects(columns, features, target, twins, roles, settings)):
        warnings.append(subject_warning(found.name, found.codes, used=settings.guess_subject))
        if settings.guess_subject:
            subjects, features.fates[found.name] = found.codes, SUBJECT
            target = given_subjects(target, subjects, settings, fewest)
            _check_again(target.outcome, subjects, str(settings.target), fewest, warnings)
            settings = replace(settings, subject=found.name if found.complete else None)

    outcome = target.outcome
    if subjects is None:
        which = "Copies" if outcome.class_codes is None else "Copies with the same class"
        advice = f"{which} count as one subject, so that no model is tested on its own rows."
        copies = twin_warning(twins, each_row, rows, advice)
        subjects = crossed(twins, *(codes for codes in (outcome.class_codes, sites) if codes is not None))
        _check_again(outcome, subjects, str(settings.target), fewest, copies)
    else:
        advice = "Remove the copies or give them one subject, or the performance is too good."
        copies = twin_warning(twins, subjects, rows, advice)

    matrix, categories = features.matrix, features.categories()
    samples = Samples(matrix.values, outcome, subjects, features.is_text(), matrix.scale)
    leaks = find_leaks(samples, features.names, features.reader.numeric_ids, tick)
    return Dataset(
        samples=samples,
        names=features.names,
        positions=features.positions(),
        categories=categories,
        rows=rows,
        sites=sites,
        fates=_in_table_order(features.fates, names),
        settings=settings,
        suspects=[features.names[place] for place in leaks.suspects],
        warnings=[
            *warnings,
            *copies,
            *leaks.warnings,
            *of_endpoints,
            *target.warnings,
            *missing_code_warnings(features.reader.missing_codes),
            *missing_value_warnings(samples, features.names, categories, tick),
        ],
    )


def _take_out_subjects(
    columns: Columns,
    features: Candidates,
    target: Target,
    twins: np.ndarray,
    roles: dict[str, str | None],
    settings: SelectionSettings,
) -> Subjects | None:
    """Find the column that names the subjects, if one does. It is no feature, whether or not it is then used."""
    set_aside = {name: fate for name, fate in features.fates.items() if fate and name not in settings.include}
    row_ids = [name for name, fate in roles.items() if fate == IDENTIFIER]
    compared = features.to_compare(target.outcome.strata, twins)
    if found := find_subjects(columns, set_aside, row_ids, compared, target.rows, settings.letter_case):
        features.drop([found.name])
        features.reader.numeric_ids.pop(found.name, None)
        features.fates[found.name] = roles.get(found.name, IDENTIFIER)
    return found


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
