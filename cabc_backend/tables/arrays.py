"""Read what scikit-learn users have: an array, a sparse matrix or a table, and an outcome beside it."""

import sys
from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy import sparse

from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.limits import check_table
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.settings.methods import MethodSettings
from cabc_backend.tables.adjustment import columns_to_adjust, known_columns
from cabc_backend.tables.assemble import assemble
from cabc_backend.tables.columns import NUMBER, Columns, table_columns
from cabc_backend.tables.dataset import ADJUSTED, DATE, OTHER_TYPE, TEXT, Dataset
from cabc_backend.tables.design import Design, read_design
from cabc_backend.tables.labels import read_units
from cabc_backend.tables.names import find_column, refuse_repeats
from cabc_backend.tables.target import read_target, refuse_unfit_settings

FEWEST = 3  # subjects in a class, or with an event; a selector does not validate, so it needs few

_KINDS = dict.fromkeys("biuf", NUMBER) | dict.fromkeys("mM", DATE) | dict.fromkeys("OU", TEXT)


def read_study_arrays(X: Any, y: Any, groups: Any, settings: MethodSettings, **options: Any) -> tuple[Dataset, Design]:
    """`read_arrays` with its `options`, and the study's design."""
    columns = columns_of_input(X)
    adjusted = columns_to_adjust(columns, settings, [*settings.named_columns(), *options.get("include", ())])
    text_features = getattr(settings, "text_features", False) or known_columns(columns, settings)
    options |= {"outcome": settings.outcome, "always_keep": tuple(known_columns(columns, settings))}
    dataset = read_arrays(X, y, groups, adjusted=adjusted, text_features=text_features, **options)
    refuse_unfit_settings(settings, dataset.samples.outcome.kind.name, "y")
    return dataset, read_design(dataset, columns, adjusted, settings)


def read_arrays(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    positive_class: Any = None,
    adjusted: Sequence[str] = (),
    text_features: Container[str] | bool = False,
    **options: Any,
) -> Dataset:
    """The Dataset that `read_dataset` would make of the same data.

    Parameters
    ----------
    X : pandas, polars or Arrow table, or numeric array or sparse matrix, of shape (n_rows, n_features)
        Columns without text names are called x0, x1, ... and keep their order.
    y, groups : array-like of shape (n_rows,)
        The outcome and the subject of each row. Survival is a structured array with a field of events and one of times.
    options
        Settings that say how to read a table, such as `outcome` and `include`.
    """
    refuse_empty(X)
    n_rows, n_columns = X.shape
    check_table(n_rows, n_columns)
    names = column_names(X)
    refuse_repeats(names)
    for name, values in (("y", y), ("groups", groups)):
        _refuse_another_order(X, values, name)
    column, event_column = _outcome_columns(y, n_rows)
    if event_column is None and options.get("outcome") == "survival":
        raise InputError("For survival, y must be a structured array of a boolean event and a time.")
    subject, event = None if groups is None else "groups", None if event_column is None else "y's event"
    settings = SelectionSettings(target="y", event=event, subject=subject, positive_class=positive_class, **options)
    if settings.include:
        settings = replace(settings, include=tuple(find_column(names, name, "included") for name in settings.include))

    def subjects_at(rows: np.ndarray) -> np.ndarray | None:
        if groups is None:
            return None
        return read_units(_per_row(groups, "groups", n_rows), "groups", "subject", rows, settings.letter_case)

    target = read_target(column, event_column, settings, subjects_at, FEWEST, keep=("NA",))  # Python has None and NaN
    return assemble(
        columns_of_input(X),
        target,
        subjects_at(target.rows),
        None,
        settings,
        roles=dict.fromkeys(adjusted, ADJUSTED),
        text_features=text_features,
        fewest=FEWEST,
        by_name=_is_named(X),
    )


def refuse_empty(X: Any) -> None:
    """Raise an InputError if X has no rows or no columns."""
    if 0 in X.shape:
        raise InputError(f"X is empty, with the shape {X.shape}; give it samples and features.")


def is_table(X: Any) -> bool:
    """Whether this is a pandas, polars or Arrow table, whose columns have names and types of their own."""
    return isinstance(X, pd.DataFrame | pa.Table | pa.RecordBatch) or _is_polars(X)


def column_names(X: Any) -> list[str]:
    """The names of the columns, as scikit-learn would give them."""
    if not _is_named(X):
        return [f"x{position}" for position in range(X.shape[1])]
    return X.schema.names if isinstance(X, pa.Table | pa.RecordBatch) else list(X.columns)


def _is_polars(X: Any) -> bool:
    polars = sys.modules.get("polars")  # whoever has such a frame has imported it
    return polars is not None and isinstance(X, polars.DataFrame)


def _is_named(X: Any) -> bool:
    return all(isinstance(name, str) for name in X.columns) if isinstance(X, pd.DataFrame) else is_table(X)


def _refuse_another_order(X: Any, values: Any, name: str) -> None:
    """Rows are paired by position, which would pair the wrong ones if pandas' labels say otherwise."""
    if not isinstance(X, pd.DataFrame) or not isinstance(values, pd.Series | pd.DataFrame):
        return
    ours, theirs = X.index, values.index
    if not ours.equals(theirs) and len(ours) == len(theirs) and set(ours) == set(theirs):
        raise InputError(
            f"X and {name} have the same index in another order; pass {name}.loc[X.index] to pair the rows by "
            f"label, or {name}.to_numpy() to pair them by position."
        )


def columns_of_input(X: Any) -> Columns:
    """The columns of a table, an array or a sparse matrix."""
    names = column_names(X)
    if isinstance(X, pd.DataFrame):
        return _frame_columns(X, names)
    if is_table(X):
        return table_columns(X.to_arrow() if _is_polars(X) else pa.table(X), names)
    return _array_columns(X, names)


def _frame_columns(frame: pd.DataFrame, names: list[str]) -> Columns:
    def numbers(positions: list[int]) -> np.ndarray:
        return np.array(frame.iloc[:, positions].astype(np.float64).to_numpy().T, order="C")

    def select(positions: list[int]) -> pa.Table:
        return pa.table({names[position]: _as_text(frame.iloc[:, position]) for position in positions})

    return Columns(names, [_KINDS.get(dtype.kind, OTHER_TYPE) for dtype in frame.dtypes], numbers, select)


def _array_columns(X: Any, names: list[str]) -> Columns:
    X = sparse.csc_array(X) if sparse.issparse(X) else X

    def numbers(positions: list[int]) -> np.ndarray:
        part = X[:, positions]
        return np.ascontiguousarray((part.toarray() if sparse.issparse(part) else part).T, np.float64)

    def select(positions: list[int]) -> pa.Table:
        return pa.table(list(numbers(positions)), names=[names[position] for position in positions])

    return Columns(names, [NUMBER] * len(names), numbers, select)


def _as_text(values: Any) -> pa.Array:
    return pa.array(pd.Series(values).astype("string[python]"))


def _outcome_columns(y: Any, n_rows: int) -> tuple[pa.ChunkedArray, pa.ChunkedArray | None]:
    """The outcome, and for scikit-survival's structured array its events."""
    if not isinstance(y, np.ndarray) or y.dtype.names is None:
        return _per_row(y, "y", n_rows), None
    fields = sorted(y.dtype.names, key=lambda field: y.dtype[field].kind != "b")
    if len(fields) != 2 or y.dtype[fields[0]].kind != "b" or y.dtype[fields[1]].kind not in "iuf":
        raise InputError(f"y has the fields {y.dtype}; for survival give two, a boolean event and a numeric time.")
    return _per_row(y[fields[1]], "y", n_rows), _per_row(y[fields[0]], "y", n_rows)


def _per_row(values: Any, name: str, n_rows: int) -> pa.ChunkedArray:
    array = np.asarray(values)
    if array.shape not in ((n_rows,), (n_rows, 1)):
        raise InputError(f"{name} has the shape {array.shape}; give one value for each of the {n_rows:,} rows.")
    return pa.chunked_array([_as_text(array.ravel()) if array.dtype == object else pa.array(array.ravel())])
