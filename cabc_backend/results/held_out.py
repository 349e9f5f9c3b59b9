"""The validation as tables and as figures of the summary."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from cabc_backend.outcomes.kinds import Kind
from cabc_backend.outcomes.outcome import Outcome, Readout
from cabc_backend.outcomes.performance import Performance, Record
from cabc_backend.results.columns import table_of, table_of_rows
from cabc_backend.results.schemas import ALL_FEATURES, KNOWN, PANEL, Schemas
from cabc_backend.runtime.fields import NUMBER
from cabc_backend.tables.grouping import Grouping
from cabc_backend.validation.figures import Validation

SIZES = (1, 2, 3, 5, 8, 13, 20, 35, 55, 90)
_AS_GOOD = 0.01  # a size this near the best, or within one standard error of it, is about as good
_ERRORS_PER_REACH = 2.6  # plain standard errors in half an interval, which is widened for cross-validation


def curve_sizes(n_features: int, n_known: int) -> list[int]:
    """The sizes of the table "sizes". Known features are in each, and count."""
    return [n_known + size for size in SIZES if n_known + size < n_features] + [n_features]


def performance_tables(kind: Kind, models: Mapping[str, Performance]) -> dict[str, list[Record]]:
    """The rows of the validation table and of the kind's curves, for some named models."""
    rows: dict[str, list[Record]] = {name: [] for name in ("validation", *kind.curves)}
    for model, performance in models.items():
        for name, records in {"validation": performance.figures(), **performance.curves()}.items():
            rows[name] += [{"model": model, **record} for record in records]
    return rows


def predictions_table(kind: Kind, columns: Mapping[str, Any]) -> pa.Table:
    """The kind's columns among `columns`, and then the others, which are numbers."""
    declared = {field.name: field for field in kind.predictions if field.name in columns}
    others = [pa.field(name, NUMBER) for name in columns if name not in declared]
    return table_of(pa.schema([*declared.values(), *others]), columns)


def held_out_results(
    schemas: Schemas,
    outcome: Outcome,
    validation: Validation | None,
    readout: Readout,
    groupings: Mapping[str, Grouping],
) -> tuple[dict[str, pa.Table], dict[str, Any]]:
    """The tables, which have no rows without a validation, and the figures. `readout` is the delivered model's."""
    kind = outcome.kind
    if validation is None:
        names = ("validation", *kind.curves, "sizes", "subgroups", "predictions")
        return {name: schemas[name].empty_table() for name in names}, {}
    samples = validation.samples
    models = {PANEL: validation.panel, ALL_FEATURES: validation.baseline}
    rows = performance_tables(kind, models | ({} if validation.null is None else {KNOWN: validation.null}))
    tops = {size: validation.top(size) for size in curve_sizes(len(samples.values), len(samples.known))}
    rows["sizes"] = [{"n_features": size, **top.estimate().named("score")} for size, top in tops.items()]
    rows["subgroups"] = [
        {"column": name, "level": label, "n_samples": int((codes == code).sum()), **_among(validation, codes == code)}
        for name, (codes, labels) in groupings.items()
        for code, label in enumerate(labels)
    ]
    tables = {name: table_of_rows(schemas[name], records) for name, records in rows.items()}
    tables["predictions"] = _predictions(outcome, validation.mean_scores(), readout)

    panel, baseline = (next(row for row in rows["validation"] if row["model"] == model) for model in models)
    figures: dict[str, Any] = {}
    for name, metric in [("score", kind.metric), *zip(kind.headline, kind.headline, strict=True)]:
        figures |= {f"{name}{end}": panel[f"{metric}{end}"] for end in ("", "_low", "_high")}
        figures[f"baseline_{name}"] = baseline[metric]
    if samples.known or samples.covariates:
        figures["null_score"] = kind.chance if validation.null is None else validation.null.score
        figures |= validation.added_value.named("added_value")
    figures |= {"better_than_chance": bool(validation.better_than_chance), "permutation_p": validation.permutation_p}
    return tables, figures | {"enough_features": _enough(tops) if validation.better_than_chance else None}


def _among(validation: Validation, members: np.ndarray) -> dict[str, float]:
    n_tested = members[validation.panel.held_out.rows].sum()
    if n_tested < 2 or len(np.unique(validation.samples.outcome.observed[members])) < 2:
        return {}
    return validation.among(members).estimate().named("score")


def _predictions(outcome: Outcome, scores: np.ndarray, readout: Readout) -> pa.Table:
    """A row that was never tested, as in a hold-out, has only its outcome."""
    tested = ~np.isnan(scores[0])
    places = pa.array(np.cumsum(tested) - 1, mask=~tested)
    predicted = readout.columns(readout.outputs(scores[:, tested]))
    of_all_rows = {name: pa.array(values).take(places) for name, values in predicted.items()}
    return predictions_table(outcome.kind, outcome.columns() | of_all_rows)


def _enough(tops: Mapping[int, Performance]) -> int | None:
    defined = {size: top for size, top in tops.items() if not np.isnan(top.score)}
    if not defined:
        return None
    best = max(defined.values(), key=lambda top: top.score)
    leads = {size: best.lead_over(top) for size, top in defined.items()}
    margins = {size: max(_AS_GOOD, (lead.high - lead.value) / _ERRORS_PER_REACH) for size, lead in leads.items()}
    return min(size for size, lead in leads.items() if not lead.value > margins[size])
