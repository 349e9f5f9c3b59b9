"""The columns within whose levels a reader will want to see how the panel does."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from scipy.special import fdtrc

from cabc_backend.outcomes.covariates import Covariates
from cabc_backend.tables.columns import NUMBER, table_columns
from cabc_backend.tables.dataset import ADJUSTED, EXCLUDED, SITE, TEXT, Dataset
from cabc_backend.tables.design import Grouping, read_grouping

_MOST_EXAMINED, _MOST_LEVELS, _MOST_SITES = 40, 12, 100
_FOLLOWS = 0.05


def subgroups(table: pa.Table, dataset: Dataset, annotations: Sequence[str]) -> dict[str, Grouping]:
    """The sites, the batches, and other columns of a few categories that follow the outcome."""
    sites = [name for name, fate in dataset.fates.items() if fate in (SITE, ADJUSTED)]
    aside = [name for name, fate in dataset.fates.items() if fate in (TEXT, EXCLUDED)]
    others = list(dict.fromkeys([*annotations, *dataset.categories, *aside]))[:_MOST_EXAMINED]
    names = list(dict.fromkeys([*sites, *others]))
    columns, targets, found = table_columns(table.select(names), names), dataset.samples.outcome.targets, {}
    for name, kind in zip(names, columns.kinds, strict=True):
        if kind not in (NUMBER, TEXT):
            continue
        grouping = read_grouping(columns, name, dataset.rows)
        n_levels, n_rows = len(grouping.labels), len(dataset.rows)
        most = _MOST_SITES if name in sites and (kind == TEXT or dataset.fates[name] == SITE) else _MOST_LEVELS
        if not 2 <= n_levels <= min(most, n_rows / 3):
            continue
        left = float(Covariates(grouping.codes, np.empty((0, n_rows))).remove(targets).var(axis=1).sum())
        explained, between, within = targets.var(axis=1).sum() - left, n_levels - 1, n_rows - n_levels
        # A column that leaves nothing is the outcome under another name.
        if name in sites or (
            left > 1e-9 * explained and fdtrc(between, within, explained * within / (left * between)) < _FOLLOWS
        ):
            found[name] = grouping
    return found
