"""The feature table and the table of substitutes."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from cabc_backend.outcomes.samples import Samples
from cabc_backend.preprocess.vectors import blocks
from cabc_backend.results.columns import table_of, table_of_rows
from cabc_backend.results.schemas import Schemas
from cabc_backend.selection.filters import associate, benjamini_hochberg
from cabc_backend.selection.procedure import Choice, panel_of
from cabc_backend.tables.adjustment import is_paired
from cabc_backend.tables.dataset import Dataset
from cabc_backend.validation.substitutes import substitutes


def feature_tables(
    schemas: Schemas,
    dataset: Dataset,
    samples: Samples,
    are_logarithms: np.ndarray,
    choice: Choice,
    columns: Mapping[str, Any],
) -> dict[str, pa.Table]:
    """The candidates from best to worst and then the other columns; and the panel's substitutes.

    `samples` are the prepared ones, in which the features `are_logarithms` were normalised. `columns` are further
    columns of the feature table, with a value per candidate.
    """
    schema, names, panel = schemas["features"], pa.array(dataset.names, pa.string()), panel_of(choice)
    numeric = panel[~samples.is_text[panel]]
    outside = np.setdiff1d(np.flatnonzero(~samples.is_text), panel)
    stand_ins = substitutes(samples, numeric[~np.isin(numeric, samples.known)], outside)
    described = _effects(samples, numeric, np.isin(numeric, are_logarithms))
    for feature, row in zip(numeric, described, strict=True):
        own = names.take(stand_ins.substitute[stand_ins.feature == feature])
        row["substitutes"] = "; ".join(own.to_pylist()) or None
    of_panel = table_of_rows(schema, described)
    place_of = np.full(len(names), -1)
    place_of[numeric] = np.arange(len(numeric))
    places = pa.array(place_of, mask=place_of < 0)

    ranks = np.empty(len(names), np.int32)
    ranks[choice.ranking] = np.arange(1, len(ranks) + 1)
    selected = ranks <= choice.n_selected
    p_values = _own_p_values(samples)
    candidates = {name: of_panel[name].combine_chunks().take(places) for name in schema.names} | {
        "feature": names,
        "rank": ranks,
        "selected": selected,
        "status": pa.array(["not selected", "selected"]).take(selected.astype(np.int8)),
        "p_value": p_values,
        "p_adjusted": benjamini_hochberg(p_values, int(np.count_nonzero(~np.isnan(p_values)))),
        **columns,
    }
    others = [{"feature": name, "selected": False, "status": fate} for name, fate in dataset.fates.items()]
    features = pa.concat_tables([table_of(schema, candidates).take(choice.ranking), table_of_rows(schema, others)])
    pairs = {
        "feature": names.take(stand_ins.feature),
        "substitute": names.take(stand_ins.substitute),
        "correlation": stand_ins.correlation,
    }
    return {"features": features.combine_chunks(), "substitutes": table_of(schemas["substitutes"], pairs)}


def _own_p_values(samples: Samples) -> np.ndarray:
    """With no more degrees of freedom than the subjects give, since one subject's rows are not independent."""
    test, n_subjects = associate(samples, np.arange(len(samples.subjects))), int(samples.subjects.max()) + 1
    of_subjects = n_subjects - test.between - (0 if is_paired(samples) else 1)
    p_values = test._replace(within=np.minimum(test.within, np.maximum(of_subjects, 1))).p_values()
    p_values[samples.is_text] = np.nan  # the test is that of one category, picked as the best
    return p_values


def _effects(samples: Samples, features: np.ndarray, are_logarithms: np.ndarray) -> list[dict[str, Any]]:
    rows, n_subjects = [], int(samples.subjects.max()) + 1
    for block in blocks(len(features), len(samples.subjects)):
        values = samples.raw(features[block])
        largest = np.fmax.reduce(np.abs(values), axis=1)
        values /= np.where(are_logarithms[block] | (largest == 0), 1, largest)[:, None]
        missing = np.isnan(values)
        if samples.fills_low is not None:  # such a gap is a result
            lowest = np.fmin.reduce(values, axis=1, keepdims=True)
            np.copyto(values, lowest, where=missing & samples.fills_low[features[block], None])
        columns = samples.outcome.effects(values, n_subjects, are_logarithms[block])
        columns["missing_share"] = missing.mean(axis=1)
        rows += [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
    return rows
