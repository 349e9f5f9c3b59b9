"""Read an Arrow table of samples in rows."""

from collections.abc import Container, Sequence
from dataclasses import replace
from functools import partial

import numpy as np
import pyarrow as pa

from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.fields import ROW_ID
from cabc_backend.runtime.limits import check_table
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.tables.adjustment import columns_to_adjust, known_columns
from cabc_backend.tables.assemble import assemble
from cabc_backend.tables.columns import table_columns
from cabc_backend.tables.dataset import ADJUSTED, EXCLUDED, IDENTIFIER, SITE, SUBJECT, Dataset
from cabc_backend.tables.design import Design, read_design
from cabc_backend.tables.labels import read_units
from cabc_backend.tables.matrix import Tick, no_tick
from cabc_backend.tables.names import NameIndex, refuse_repeats
from cabc_backend.tables.target import read_target

_FEWEST = 5  # subjects in a class, or with an event


def read_study_table(
    table: pa.Table, settings: SelectionSettings, *, row_ids: str | None, annotations: Sequence[str], tick: Tick
) -> tuple[Dataset, Design]:
    """`read_dataset`, and the study's design. The `annotations` are no features, but may be batches."""
    check_table(table.num_rows, table.num_columns)
    columns = table_columns(table, table.schema.names)
    taken = [*filter(None, [row_ids]), *settings.named_columns()]
    adjusted, known = columns_to_adjust(columns, settings, taken), known_columns(columns, settings)
    for name in filter(None, (settings.target, settings.event)):
        for role, named in (("adjusted for", adjusted), ("a known predictor", known)):
            if NameIndex(named).get(name) is not None:
                raise InputError(f"The column {name!r} is both the outcome and {role}; change one.")
    has_role = NameIndex(taken)
    dataset = read_dataset(
        table,
        replace(settings, always_keep=tuple(known)),
        row_ids=row_ids,
        adjusted=adjusted,
        annotations=[name for name in annotations if has_role.get(name) is None],
        text_features=getattr(settings, "text_features", False) or known,
        tick=tick,
    )
    return dataset, read_design(dataset, columns, adjusted, settings)


def read_dataset(
    table: pa.Table,
    settings: SelectionSettings,
    *,
    row_ids: str | None = None,
    adjusted: Sequence[str] = (),
    annotations: Sequence[str] = (),
    text_features: Container[str] | bool = False,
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
    adjusted, annotations
        Columns that are adjusted for, or that only describe the samples. They are no features.
    text_features
        Whether, or which, text columns that hold categories are candidates.
    tick
        Called between blocks of columns; it may raise to cancel.

    Raises
    ------
    InputError
        If the table cannot be analysed as it is.
    """
    if not table.num_rows or not table.num_columns:
        raise InputError("The table is empty; give it a row per sample and a column per feature.")
    check_table(table.num_rows, table.num_columns)
    tick = tick or no_tick
    names = table.schema.names
    refuse_repeats(names)
    index = NameIndex(names)
    settings = _as_spelt(settings, index)

    def column(name: str | None) -> pa.ChunkedArray | None:
        return None if name is None else table.column(index.get(name))

    def units(name: str | None, role: str, rows: np.ndarray) -> np.ndarray | None:
        return None if name is None else read_units(column(name), name, role, rows, settings.letter_case)

    subjects_at = partial(units, settings.subject, "subject")
    target = read_target(column(settings.target), column(settings.event), settings, subjects_at, _FEWEST)
    subjects, sites = subjects_at(target.rows), units(settings.site, "site", target.rows)
    if sites is not None and not sites.any():
        raise InputError(f"The site column {settings.site!r} has only one site; unset it.")
    roles: dict[str, str | None] = dict.fromkeys([*settings.exclude, *annotations], EXCLUDED)
    roles |= dict.fromkeys(adjusted, ADJUSTED)
    if row_ids in settings.include:
        row_ids = None
    for name, fate in ((row_ids, IDENTIFIER), (settings.site, SITE), (settings.subject, SUBJECT)):
        if name is not None:
            roles[name] = fate
    tick()
    return assemble(
        table_columns(table, names),
        target,
        subjects,
        sites,
        settings,
        roles=roles | dict.fromkeys(name for name in (settings.target, settings.event, ROW_ID) if name is not None),
        text_features=text_features,
        fewest=_FEWEST,
        tick=tick,
    )


def _as_spelt(settings: SelectionSettings, index: NameIndex) -> SelectionSettings:
    """The settings with their column names as the table spells them."""
    if settings.target is None:
        raise InputError("No outcome column is set; choose the column that holds what is to be predicted.")

    def spelt(name: str | None, role: str) -> str | None:
        return None if name is None else index.names[index.find(name, role)]

    settings = replace(
        settings,
        target=spelt(settings.target, "outcome"),
        event=spelt(settings.event, "event"),
        subject=spelt(settings.subject, "subject"),
        site=spelt(settings.site, "site"),
        exclude=tuple(index.names[index.find(name, "excluded")] for name in settings.exclude),
        include=tuple(index.names[index.find(name, "included")] for name in settings.include),
    )
    for role, name in (("event", settings.event), ("subject", settings.subject), ("site", settings.site)):
        if name == settings.target:
            raise InputError(f"The column {name!r} is both the outcome and the {role} column; change one.")
    return settings
