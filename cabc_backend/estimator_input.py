"""What the scikit-learn selectors and the transformer do alike with X and with lists of its columns."""

from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils import check_array

from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.arrays import column_names, is_table


def checked(X: Any) -> Any:
    """A table as it is, since its columns differ in type; all else as numbers, without a copy."""
    return X if is_table(X) else check_array(X, accept_sparse="csc", ensure_all_finite=False)


def named_like(X: Any) -> Any:
    """Something with X's shape and names that scikit-learn can read them from."""
    if isinstance(X, pd.DataFrame) or not is_table(X):
        return X
    return pd.DataFrame(np.broadcast_to(False, X.shape), columns=column_names(X), copy=False)


def by_name(wanted: Any, names: list[str]) -> list[str]:
    """Columns given by name or position, by name."""
    if wanted is None:
        return []
    wanted = [wanted] if isinstance(wanted, str | Integral) else list(wanted)
    for entry in wanted:
        if isinstance(entry, bool | np.bool_) or not (isinstance(entry, str) or entry in range(len(names))):
            raise InputError(f"There is no column {entry!r}; give a name, or a position below {len(names):,}.")
    return [entry if isinstance(entry, str) else names[int(entry)] for entry in wanted]
