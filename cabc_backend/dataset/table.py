"""Read an Arrow table of samples in rows."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cabc_backend.dataset.columns import NUMBER, kind_of
from cabc_backend.dataset.features import FeatureReader
from cabc_backend.dataset.labels import check_class_sizes, read_labels, read_units
from cabc_backend.dataset.matrix import Tick, build_matrix, no_tick
from cabc_backend.dataset.model import EXCLUDED, IDENTIFIER, SITE, SUBJECT, TEXT, Dataset
from cabc_backend.dataset.names import NameIndex, listed, refuse_repeats
from cabc_backend.errors import InputError
from cabc_backend.limits import check_table
from cabc_backend.methods.samples import Samples
from cabc_backend.schemas import ROW_ID
from cabc_backend.settings.table import TableSettings


def read_dataset(
    table: pa.Table,
    settings: TableSettings,
    *,
    row_ids: str | None = None,
    text_features: bool = False,
    smallest_class: int = 5,
    tick: Tick | None = None,
) -> Dataset:
    """Check a table and turn it into the arrays that the methods work on.

    Parameters
    ----------
    table
        Samples in rows.
    settings
        The roles of the columns.
    row_ids
        A column of row ids, which is never a feature.
    text_features
        Whether text columns that hold categories are candidates.
    smallest_class
        The fewest subjects that a class may have.
    tick
        Called between blocks of columns; it may raise to cancel.

    Raises
    ------
    InputError
        If the table cannot be analysed as it is.
    """
    tick = tick or no_tick
    if not table.num_rows or not table.num_columns:
        raise InputError("The table is empty; give it a row per sample and a column per feature.")
    check_table(table.num_rows, table.num_columns)
    names = table.schema.names
    refuse_repeats(names)
    index = NameIndex(names)
    settings = _as_spelt(settings, index)
    target = str(settings.target)

    def column(name: str) -> pa.ChunkedArray:
        return table.column(index.find(name, "id"))

    labels = read_labels(column(target), settings)
    rows = labels.rows
    subjects, sites = np.arange(len(rows), dtype=np.int32), None
    if settings.subject is not None:
        subjects = read_units(column(settings.subject), settings.subject, "subject", rows)
    if settings.site is not None:
        sites = read_units(column(settings.site), settings.site, "site", rows)
        if not sites.any():
            raise InputError(f"The site column {settings.site!r} has only one site; unset it.")
    check_class_sizes(labels, subjects, target, smallest_class)

    tick()
    types = table.schema.types
    kinds = zip(names, map(kind_of, types), strict=True)
    fates = {name: kind for name, kind in kinds if kind not in (NUMBER, TEXT)}
    fates |= dict.fromkeys(settings.exclude, EXCLUDED)
    roles = ((row_ids, IDENTIFIER), (settings.site, SITE), (settings.subject, SUBJECT))
    fates |= {name: role for name, role in roles if name is not None}
    unlisted = (target, ROW_ID)
    offered = [i for i, name in enumerate(names) if name not in fates and name not in unlisted]
    offered.sort(key=names.__getitem__)
    reader = FeatureReader(table, names, types, labels, text_features)
    matrix = build_matrix(
        lambda part: reader.read(offered[part]), [names[i] for i in offered], len(rows), tick
    )
    fates |= matrix.fates | reader.fates
    fates = {name: fates[name] for name in names if name in fates and name not in unlisted}
    if not len(matrix.kept):
        raise _no_feature(fates)

    positions = np.array(offered)[matrix.kept]
    candidates = [names[i] for i in positions.tolist()]
    return Dataset(
        samples=Samples(matrix.values, labels.y, subjects, len(labels.classes)),
        names=candidates,
        is_text=np.array([name in reader.categories for name in candidates]),
        positions=positions,
        classes=labels.classes,
        rows=rows,
        sites=sites,
        fates=fates,
        settings=settings,
        warnings=labels.warnings,
    )


def _as_spelt(settings: TableSettings, index: NameIndex) -> TableSettings:
    """The settings with their column names as the table spells them."""
    if settings.target is None:
        raise InputError("No class column is set; choose the column that holds each sample's class.")

    def spelt(name: str | None, role: str) -> str | None:
        return None if name is None else index.names[index.find(name, role)]

    settings = replace(
        settings,
        target=spelt(settings.target, "class"),
        subject=spelt(settings.subject, "subject"),
        site=spelt(settings.site, "site"),
        exclude=tuple(index.names[index.find(name, "excluded")] for name in settings.exclude),
    )
    for role, name in (("subject", settings.subject), ("site", settings.site)):
        if name == settings.target:
            raise InputError(f"The column {name!r} is both the class and the {role} column; change one.")
    return settings


def _no_feature(fates: dict[str, str]) -> InputError:
    reasons = [
        f"{fate}: {listed([name for name in fates if fates[name] == fate], 3)}"
        for fate in Counter(fates.values())
    ]
    return InputError(
        f"No column can serve as a feature ({'; '.join(reasons) or 'there is only the class column'}); "
        "the table needs numeric columns whose values vary."
    )
