"""The table in which any feature can be looked up."""

import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.report.parts import Section, number, tabulate, text
from cabc_backend.report.sections.panel import FEATURE, FREQUENCY, P_ADJUSTED, Q_VALUE, RANK
from cabc_backend.report.words import p_value
from cabc_backend.results.result import SelectionResult

_FATE = text("Fate", "status")
_INDEXED = {RANK: "rank", FEATURE: "name", _FATE: "fate", P_ADJUSTED: "p"}  # as the script calls them
_LISTED = 50
_WITH_P = 60_000
_MOST_BYTES = 24_000_000  # of names and descriptions: about a million probes with their genes


def finder_section(result: SelectionResult) -> Section:
    """The best features as a plain table, and for the script an index of all."""
    features = result.tables["features"]
    columns = [
        RANK,
        FEATURE,
        _FATE,
        P_ADJUSTED,
        Q_VALUE,
        FREQUENCY,
        number("Depth", "depth", "d", "the last level of the search that it reached"),
        number("By survival", "survival_rank", ",", "its place in the paper’s own ranking, by the levels survived"),
    ]
    index, note = _index(features), ""
    if len(features) > _LISTED:
        n_held, with_p = len(index["names"]), f" for the best {_WITH_P:,}" if len(features) > _WITH_P else ""
        reach = "all of them" if n_held == len(features) else f"only the best {n_held:,}"
        note = f"The search covers {reach}, with rank and fate, and with the adjusted p{with_p}."
    table = tabulate("", features, columns, marked="selected", whole="features", most=_LISTED)
    assert table is not None
    index["columns"] = [_INDEXED.get(column) for column in table.columns]
    table = table._replace(finder=index, note=f"{table.note} {note}")
    return Section("Find a feature", "What became of a feature?", [table])


def _index(features: pa.Table) -> dict[str, Any]:
    """The table's rows are in the order of their ranks, and those without one come last. So a place is a rank."""
    sizes = sum(np.nan_to_num(pc.binary_length(features[name]).to_numpy()) for name in ("feature", "description"))
    held = features.slice(0, int(np.searchsorted(np.cumsum(sizes + 6), _MOST_BYTES)))
    fates = pc.run_end_encode(held["status"].combine_chunks())
    p_values = held["p_adjusted"].slice(0, _WITH_P).to_numpy()
    return {
        "names": held["feature"].to_numpy().tolist(),
        "descriptions": held["description"].to_numpy().tolist() if held["description"].null_count < len(held) else [],
        "ranked": len(held) - held["rank"].null_count,
        "selected": pc.sum(held["selected"]).as_py(),
        "fates": list(zip(fates.run_ends.to_pylist(), fates.values.to_pylist(), strict=True)),
        "p": ["" if math.isnan(p) else p_value(p) for p in p_values.tolist()],
    }
