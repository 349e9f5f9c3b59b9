"""Settings as people type them: lists with commas, and an outcome column that may go without saying."""

import re
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import pyarrow.compute as pc

from cabc_backend.files.study import LoadedStudy
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.tables.columns import kind_of
from cabc_backend.tables.dataset import TEXT
from cabc_backend.tables.names import NameIndex, guess_target, listed
from cabc_backend.tables.study import Study

_TIME = re.compile("(?i)time|days|months|years")


def settings_for(
    study: LoadedStudy, settings: Any, index: NameIndex, asked: list[str], *, has_samples: bool
) -> SelectionSettings:
    """The settings with their target found and their lists taken apart. A pandas index is excluded unless asked for."""
    columns = [name for name, spec in settings.specs().items() if spec.kind == "columns"]
    settings = replace(settings, **{name: split(getattr(settings, name), index) for name in columns})
    target = _target(study, settings, index, has_samples)
    settings = replace(
        settings,
        target=target,
        classes=split_values(settings.classes, study, target),
        event_values=split_values(settings.event_values, study, settings.event),
    )
    return replace(settings, exclude=(*settings.exclude, *study.without_role(study.index_columns, settings, asked)))


def split(entries: Iterable[str], known: NameIndex) -> tuple[str, ...]:
    """The names in entries such as "a,b". A comma that is part of a known name stays."""
    lists = ([entry] if known.get(entry) is not None else entry.split(",") for entry in entries)
    return tuple(name if len(names) == 1 else name.strip() for names in lists for name in names if name)


def split_values(entries: tuple[str, ...], study: Study, column: str | None) -> tuple[str, ...]:
    """The same for values of a column."""
    has_comma = column is not None and any("," in entry for entry in entries)
    position = NameIndex(study.table.schema.names).get(str(column)) if has_comma else None
    values = [] if position is None else pc.unique(study.table.column(position)).to_pylist()
    return split(entries, NameIndex([str(value) for value in values]))


def _target(study: Study, settings: SelectionSettings, index: NameIndex, has_samples: bool) -> str:
    """The outcome column. The only annotation that has no other role, as from a CLS file, needs no naming."""
    if settings.target is None:
        free = study.without_role(study.annotations, settings)
        if len(free) == 1:
            return free[0]
        texts = [field.name for field in study.table.schema if kind_of(field.type) == TEXT and not settings.event]
        candidates = free or study.without_role(texts, settings) or study.without_role(index.names, settings)
        times = [name for name in candidates if _TIME.search(name)]
        likely = times if settings.event else list(filter(None, [guess_target(candidates)]))
        offered = listed(list(dict.fromkeys([*likely, *candidates])), 8)
        raise InputError(f"Name the outcome column with --target{f', such as {offered}' if offered else ''}.")
    if index.get(settings.target) is None and study.row_ids is not None:
        ids = NameIndex([str(name) for name in study.table[study.row_ids].to_pylist()])
        if ids.get(settings.target) is not None:
            raise InputError(f"{settings.target!r} names a row, not a column; add --features-in-rows.")
    try:
        return index.names[index.find(settings.target, "outcome")]
    except InputError as error:
        if has_samples:
            raise
        raise InputError(f"{error} If the outcome is in another table, add that with --samples.") from None
