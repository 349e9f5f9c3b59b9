"""Reducing a table to a selection, for the selector's own table and for any other."""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from cabc_backend.prediction.model_file import model_of
from cabc_backend.prediction.values import NumberReader, PanelValues
from cabc_backend.results.port import Selection, reduce_table


def apply_selection(
    table: pa.Table,
    selection: Selection,
    *,
    row_ids: str | None = None,
    also: Iterable[str] = (),
    raw_values: bool = False,
    rows: np.ndarray | None = None,
) -> pa.Table:
    """`reduce_table`, with the features that were normalised in training normalised alike, unless `raw_values`.

    `rows` are the rows to keep, rising; None keeps all.
    """
    reduced = reduce_table(table, selection, row_ids=row_ids, also=also)
    reduced = reduced if rows is None or len(rows) == len(reduced) else reduced.take(rows)
    if raw_values or not selection.normalised:
        return reduced
    model = model_of(selection)
    values = PanelValues(NumberReader(table, rows), model.panel_model, model.inputs)
    values.refuse_normalised("give raw values, or ask to keep the values as they are")
    normalised = dict(zip(model.panel, values.normalised(), strict=True))
    changed = {name: pa.array(normalised[name], from_pandas=True) for name in selection.normalised}
    names = reduced.schema.names
    return pa.table([changed.get(name, column) for name, column in zip(names, reduced.columns, strict=True)], names)
