"""The analyses' normalisation as a scikit-learn transformer."""

from typing import Any, Self

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from cabc_backend.estimator_input import by_name, checked, named_like
from cabc_backend.preprocess.counts import row_totals
from cabc_backend.preprocess.normalise import Normaliser, Read
from cabc_backend.preprocess.vectors import blocks
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.methods import MethodSettings
from cabc_backend.tables.adjustment import batch_columns
from cabc_backend.tables.arrays import column_names, columns_of_input, is_table, refuse_empty
from cabc_backend.tables.candidates import Candidates
from cabc_backend.tables.columns import NUMBER, Columns
from cabc_backend.tables.dataset import EXCLUDED
from cabc_backend.tables.features import FeatureReader
from cabc_backend.tables.names import find_column, listed
from cabc_backend.tables.preparation import assayed, choose_normalisation


class FeatureNormaliser(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Normalise counts or abundances as the nodes do, against a reference that is learnt in `fit`.

    Put it before a selector: a sample's depth can no longer be told once only the panel is left. Ids, batches, text and
    clinical columns pass through unchanged. A table stays a table, and a sparse matrix becomes dense.

    Parameters
    ----------
    normalisation : 'auto' or 'none' or 'counts' or 'clr' or 'log', default='auto'
        'auto' is 'counts' if the features look like raw counts, and otherwise 'none'.
    exclude : names or positions, default=()
        Further columns to leave as they are, such as a selector's `always_keep` and `adjust_for`.
    depth_column : str, optional
        Adds a last column of this name, with the logarithm of each row's total. Zeros tell the depth even once they
        are normalised, so give that column to the selector's `adjust_for`.

    Attributes
    ----------
    method_ : str or None
        "median of ratios", "total", "clr" or "log"; None if nothing is normalised.
    normalised_ : bool of shape (n_features,)
        The columns that it changes.

    Examples
    --------
    >>> counts = [[10, 30], [20, 60], [40, 120]]
    >>> FeatureNormaliser("counts").fit_transform(counts).round(2).tolist()
    [[4.39, 5.93], [4.39, 5.93], [4.39, 5.93]]
    """

    def __init__(self, normalisation: str = "auto", *, exclude: Any = (), depth_column: str | None = None) -> None:
        self.normalisation = normalisation
        self.exclude = exclude
        self.depth_column = depth_column

    def fit(self, X: Any, y: Any = None) -> Self:
        """Learn which columns to normalise, and their reference. `y` is not used."""
        settings, X = MethodSettings(normalisation=self.normalisation), checked(X)
        refuse_empty(X)
        validate_data(self, named_like(X), skip_check_array=True)
        columns, n_rows = columns_of_input(X), X.shape[0]
        if self.depth_column in columns.names:
            raise InputError(f"X has a column {self.depth_column!r} already; give depth_column another name.")
        excluded = [find_column(columns.names, name, "excluded") for name in by_name(self.exclude, columns.names)]
        aside = dict.fromkeys([*excluded, *batch_columns(columns)], EXCLUDED)
        positions = Candidates(columns, np.arange(n_rows), aside).positions()
        read = _reader(columns, n_rows)
        chosen = choose_normalisation(read, assayed(np.sort(positions), columns.names), n_rows, settings)
        self._normaliser = None if chosen is None else Normaliser.fit(*chosen, read, n_rows)
        self.method_ = None if self._normaliser is None else self._normaliser.method
        self.normalised_ = np.isin(np.arange(X.shape[1]), chosen.features if chosen else [])
        return self

    def transform(self, X: Any) -> Any:
        """X with normalised values. A row's result depends on no other row."""
        check_is_fitted(self, "normalised_")
        X = checked(X)
        refuse_empty(X)
        validate_data(self, named_like(X), skip_check_array=True, reset=False)
        columns, n_rows, features = columns_of_input(X), X.shape[0], np.flatnonzero(self.normalised_)
        read, values = _reader(columns, n_rows), np.empty((len(features), n_rows))
        for block in blocks(len(features), n_rows):
            values[block] = read(features[block])
        for fault, cells in (("negative", values < 0), ("infinite", np.isinf(values))):
            if cells.any():
                names = listed([columns.names[place] for place in features[cells.any(axis=1)]])
                raise InputError(f"There are {fault} values in {names}; give raw values, as in fit.")
        if self._normaliser is not None:
            values = self._normaliser.apply(values, self._normaliser.size_factors(read, n_rows))
        result = _with_values(X, features, values)
        if self.depth_column is None:
            return result
        return _with_column(result, self.depth_column, np.log1p(row_totals(read, features, n_rows)))

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """The input's names, and then `depth_column`."""
        names = super().get_feature_names_out(input_features)
        return names if self.depth_column is None else np.append(names, self.depth_column)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags


def _reader(columns: Columns, n_rows: int) -> Read:
    """Reads columns as a selector would, with numbers that are stored as text and codes for missing."""

    def read(positions: np.ndarray) -> np.ndarray:
        if not len(positions):
            return np.empty((0, n_rows))
        reader = FeatureReader(columns, np.arange(n_rows), text_features=False, included=(), letter_case="auto")
        values = reader.read(positions.tolist()).values
        texts = [columns.names[place] for place in positions.tolist() if columns.kinds[place] != NUMBER]
        if worded := [name for name in texts if name in reader.fates]:
            raise InputError(f"There are words in {listed(worded)}, which held numbers in fit.")
        return values

    return read


def _with_values(X: Any, features: np.ndarray, values: np.ndarray) -> Any:
    """A copy of X, of the same kind, with other values in these columns."""
    if not is_table(X):
        dense = np.array(X.toarray() if sparse.issparse(X) else X, np.float64)
        dense[:, features] = values.T
        return dense
    if isinstance(X, pd.DataFrame):
        others = np.setdiff1d(np.arange(X.shape[1]), features)
        both = pd.concat([pd.DataFrame(values.T, X.index, X.columns[features]), X.iloc[:, others]], axis=1)
        return both.iloc[:, np.argsort(np.concatenate([features, others]))]
    table = X.to_arrow() if hasattr(X, "to_arrow") else pa.table(X)
    changed = {at: pa.array(row, from_pandas=True) for at, row in zip(features.tolist(), values, strict=True)}
    table = pa.table([changed.get(at, column) for at, column in enumerate(table.columns)], column_names(X))
    return type(X)(table) if hasattr(X, "to_arrow") else table


def _with_column(X: Any, name: str, values: np.ndarray) -> Any:
    if isinstance(X, np.ndarray):
        return np.column_stack([X, values])
    if isinstance(X, pd.DataFrame):
        return X.assign(**{name: values})
    return X.append_column(name, [values]) if isinstance(X, pa.Table) else X.with_columns(**{name: values})
