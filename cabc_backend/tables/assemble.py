"""From columns and labels to a checked Dataset: the part that Arrow tables, frames and arrays share."""

from collections import Counter

import numpy as np

from cabc_backend.outcomes.classes import Classes
from cabc_backend.outcomes.samples import Samples
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.table import TableSettings
from cabc_backend.tables import checks
from cabc_backend.tables.columns import NUMBER, Columns, by_first_appearance, read_words
from cabc_backend.tables.dataset import EXCLUDED, IDENTIFIER, TEXT, Dataset
from cabc_backend.tables.features import FeatureReader
from cabc_backend.tables.labels import Labels, check_class_sizes
from cabc_backend.tables.matrix import Tick, no_tick, read_candidates
from cabc_backend.tables.names import is_id_name, listed

_MOST_IDS = 10  # the id columns that are searched for repeats


def assemble(
    columns: Columns,
    labels: Labels,
    subjects: np.ndarray | None,
    sites: np.ndarray | None,
    settings: TableSettings,
    *,
    roles: dict[str, str | None],
    text_features: bool,
    smallest_class: int,
    by_name: bool = True,
    tick: Tick = no_tick,
) -> Dataset:
    """Read the candidates, settle every other column's fate, and run the checks.

    `roles` gives the fates of the columns that the settings put aside; None keeps one off the list of fates.
    Without `by_name` the candidates stay in the order of the columns.
    """
    names, rows, y, n_classes = columns.names, labels.rows, labels.y, len(labels.classes)
    units = np.arange(len(rows), dtype=np.int32) if subjects is None else subjects
    check_class_sizes(labels, units, str(settings.target), smallest_class)

    known: dict[str, str | None] = {
        name: kind for name, kind in zip(names, columns.kinds, strict=True) if kind not in (NUMBER, TEXT)
    }
    known |= roles
    offered = [position for position, name in enumerate(names) if name not in known]
    if by_name:
        offered.sort(key=names.__getitem__)
    reader = FeatureReader(columns, labels, text_features)
    offered_names = [names[position] for position in offered]
    matrix = read_candidates(lambda part: reader.read(offered[part]), offered_names, len(rows), tick)
    known |= matrix.fates | reader.fates
    fates = {name: fate for name in names if (fate := known.get(name))}
    if not len(matrix.kept):
        raise _no_feature(fates)
    candidates = [offered_names[place] for place in matrix.kept.tolist()]
    is_text = np.array([name in reader.categories for name in candidates])

    twins = checks.twin_rows(matrix.values, tick)
    if subjects is None:
        advice = "Copies with the same class count as one subject, so that no model is tested on its own rows."
        copies = checks.twin_warning(twins, units, rows, advice)
        site = 0 if sites is None else sites
        units = by_first_appearance((twins.astype(np.int64) * n_classes + y) * len(rows) + site)
        try:
            check_class_sizes(labels, units, str(settings.target), smallest_class)
        except InputError as error:
            raise InputError(" ".join([*copies, str(error)])) from None
        repeats = _repeated_ids(columns, fates, rows) + copies
    else:
        advice = "Remove the copies or give them one subject, or the performance is too good."
        repeats = checks.twin_warning(twins, units, rows, advice)

    samples = Samples(matrix.values, Classes(y, labels.classes), units, is_text, matrix.scale)
    id_names = list(reader.numeric_ids)
    ids = samples._replace(
        values=np.array(list(reader.numeric_ids.values())).reshape(-1, len(rows)), is_text=np.zeros(len(id_names), bool)
    )
    separation = checks.separation_warnings(
        [candidates[i] for i in checks.separating_beyond_chance(samples, tick)],
        [id_names[i] for i in checks.separating(ids, tick)[0]],
    )
    return Dataset(
        samples=samples,
        names=candidates,
        positions=np.array(offered)[matrix.kept],
        classes=labels.classes,
        rows=rows,
        sites=sites,
        fates=fates,
        settings=settings,
        warnings=[
            *repeats,
            *separation,
            *labels.warnings,
            *checks.missing_value_warnings(samples, candidates, tick),
        ],
    )


def _repeated_ids(columns: Columns, fates: dict[str, str], rows: np.ndarray) -> list[str]:
    ids = {name for name, fate in fates.items() if fate == IDENTIFIER or (fate == EXCLUDED and is_id_name(name))}
    positions = [at for at, name in enumerate(columns.names) if name in ids and columns.kinds[at] in (NUMBER, TEXT)]
    warnings = []
    for position in sorted(positions, key=columns.names.__getitem__)[:_MOST_IDS]:
        name = columns.names[position]
        _, codes = read_words(columns.select([position]).column(0), name)
        warnings += checks.repeated_id_warning(name, codes[rows])
    return warnings


def _no_feature(fates: dict[str, str]) -> InputError:
    reasons = [
        f"{fate}: {listed([name for name in fates if fates[name] == fate], 3)}" for fate in Counter(fates.values())
    ]
    return InputError(
        f"No column can serve as a feature ({'; '.join(reasons) or 'there is only the class column'}); "
        "the table needs numeric columns whose values vary."
    )
