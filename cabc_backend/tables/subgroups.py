"""The columns within whose levels a reader will want to see how the panel does."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy.special import fdtrc

from cabc_backend.tables.adjustment import level_covariates
from cabc_backend.tables.columns import NUMBER, table_columns
from cabc_backend.tables.dataset import ADJUSTED, ENDPOINT, EXCLUDED, SITE, TEXT, Dataset
from cabc_backend.tables.grouping import ROWS_PER_LEVEL, Grouping, read_grouping

_MOST_EXAMINED, _MOST_SHOWN = 200, 10  # columns that are not adjusted for
_MOST_LEVELS, _MOST_SITES = 12, 100
_FOLLOWS = 0.05


def subgroups(table: pa.Table, dataset: Dataset, annotations: Sequence[str]) -> dict[str, Grouping]:
    """The sites and batches, and then other columns of a few categories that follow the outcome, the closest first."""
    fates = dataset.fates
    adjusted = [name for name, fate in fates.items() if fate in (SITE, ADJUSTED)]
    aside = [name for name, fate in fates.items() if fate in (TEXT, EXCLUDED)]
    others = [
        name
        for name in dict.fromkeys([*annotations, *dataset.categories, *aside])
        if fates.get(name) not in (SITE, ADJUSTED, ENDPOINT)
    ]
    names = [*adjusted, *others[:_MOST_EXAMINED]]
    columns, groupings = table_columns(table.select(names), names), {}
    for name, kind in zip(names, columns.kinds, strict=True):
        if kind in (NUMBER, TEXT):
            grouping = read_grouping(columns, name, dataset.rows)
            are_sites = fates.get(name) == SITE or (fates.get(name) == ADJUSTED and kind == TEXT)
            most = min(_MOST_SITES if are_sites else _MOST_LEVELS, len(dataset.rows) / ROWS_PER_LEVEL)
            if 2 <= len(grouping.labels) <= most:
                groupings[name] = grouping
    p_values = {name: _p_value(grouping, dataset) for name, grouping in groupings.items() if name not in adjusted}
    following = sorted((name for name in p_values if p_values[name] < _FOLLOWS), key=p_values.__getitem__)
    return {name: groupings[name] for name in [*adjusted, *following[:_MOST_SHOWN]] if name in groupings}


def _p_value(grouping: Grouping, dataset: Dataset) -> float:
    """Of the F-test that the levels differ in the outcome. It is 1 for the outcome itself under another name."""
    targets = dataset.samples.outcome.targets
    total, left = targets.var(axis=1).sum(), level_covariates(grouping.codes).remove(targets).var(axis=1).sum()
    if left <= 1e-9 * total:
        return 1.0
    between, within = len(grouping.labels) - 1, len(dataset.rows) - len(grouping.labels)
    return float(fdtrc(between, within, np.maximum(total - left, 0) / between / (left / within)))
