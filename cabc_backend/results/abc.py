"""The result of ABC Analysis."""

from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from cabc_backend.results.result import Result
from cabc_backend.settings.abc import ABCSettings


@dataclass(frozen=True, kw_only=True)
class ABCResult(Result):
    """What the tables "items" and "limits" say, under names that no input column can take.

    Attributes
    ----------
    values, groups : arrays of shape (n_items,)
        For each row of "items", what was classified, and the number of its group.
    classified
        The computed columns of "items".
    limits
        The computed columns of "limits".
    limit_groups : int of shape (n_limits,)
        The number of the group of each row of "limits". A group's levels follow each other.
    group_names
        The groups by number; None without a group column.
    """

    settings: ABCSettings
    values: np.ndarray
    groups: np.ndarray
    classified: pa.Table
    limits: pa.Table
    limit_groups: np.ndarray
    group_names: pa.ChunkedArray | None
