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
from cabc_backend.tables.candidates import Candidates
from cabc_backend.tables.columns import Columns, crossed
from cabc_backend.tables.dataset import ENDPOINT, EXCLUDED, IDENTIFIER, SUBJECT, Dataset
from cabc_backend.tables.endpoints import other_endpoints
from cabc_backend.tables.matrix import Tick, no_tick
from cabc_backend.tables.names import listed
from cabc_backend.tables.subjects import find_subjects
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

    `roles`, `text_features` and `by_name` are those of `Candidates`, and `fewest` is that of `check_size`.
    """
    names, rows, outcome = columns.names, target.rows, target.outcome
    each_row = np.arange(len(rows), dtype=np.int32)
    check_size(outcome, each_row if subjects is None else subjects, str(settings.target), fewest)
    named, included = set(settings.named_columns()), set(settings.include)
    endpoints, of_endpoints = other_endpoints(columns, target, settings, {*roles, *named})
    features = Candidates(
        columns,
        rows,
        roles | {name: ENDPOINT for name in endpoints if name not in named and roles.get(name, EXCLUDED) == EXCLUDED},
        included=included,
        text_features=text_features,
        letter_case=settings.letter_case,
        by_name=by_name,
        tick=tick,
    )
    known, reader = features.fates, features.reader
    if not features.names:
        raise _no_feature(_in_table_order(known, names))

    twins, warnings = checks.twin_rows(features.matrix.values, tick), []
    if subjects is None:
        set_aside = {name: fate for name, fate in known.items() if fate and name not in included}
        row_ids = [name for name, fate in roles.items() if fate == IDENTIFIER]
        compared = features.to_compare(outcome.strata, twins)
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
        positions=features.positions(),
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
