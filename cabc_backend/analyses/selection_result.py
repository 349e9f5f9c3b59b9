"""What a selection found, as the tables, the summary and the locked model that all three analyses deliver."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from cabc_backend.analyses.analysis import Analysis, MethodResult
from cabc_backend.models.panel_model import PanelModel
from cabc_backend.outcomes.splits import NO_ROWS
from cabc_backend.prediction.apply import apply_selection
from cabc_backend.prediction.formula import formula_of
from cabc_backend.prediction.locking import lock
from cabc_backend.prediction.model_file import selection_of
from cabc_backend.results import wording
from cabc_backend.results.columns import plain, with_ids
from cabc_backend.results.features import feature_tables
from cabc_backend.results.held_out import held_out_results
from cabc_backend.results.result import Measured, SelectionResult
from cabc_backend.results.summary import OF_KINDS, SHARED
from cabc_backend.selection.aggregation import selection_frequency, stability
from cabc_backend.selection.procedure import Choice, panel_of
from cabc_backend.tables.design import unquoted
from cabc_backend.tables.grouping import Grouping
from cabc_backend.validation.figures import Validation

_MOST_DRAWN = 12


class Findings(NamedTuple):
    """The end of a run's work.

    Attributes
    ----------
    choice, n_rejected
        What is delivered, and how many features the false discovery rate took from the method's own panel.
    kinds
        Those that the model's was chosen among.
    """

    choice: Choice
    n_rejected: int
    model: PanelModel
    kinds: tuple[str, ...]
    validation: Validation | None
    own: MethodResult


def selection_result(
    analysis: Analysis[Any], found: Findings, table: pa.Table, row_ids: str | None, groupings: Mapping[str, Grouping]
) -> SelectionResult:
    """`table` is the input, and `groupings` are its columns in whose levels the panel is tested too."""
    dataset, samples, settings = analysis.dataset, analysis.prepared.samples, analysis.dataset.settings
    model, validation, panel = found.model, found.validation, panel_of(found.choice)
    resampled = _resampled_panels(found, samples.known)
    tables, figures = held_out_results(
        analysis.schemas, samples.outcome, validation, model.calibration.readout, groupings
    )
    tables["predictions"] = with_ids(tables["predictions"], table, row_ids, dataset.rows)
    tables |= _feature_tables(analysis, found, resampled)
    tables |= found.own.tables
    figures["stability"] = stability(resampled, len(dataset.names), samples.known)
    summary = _summary(analysis, found, figures)

    warnings = [summary["verdict"]] if summary["better_than_chance"] is False else []
    if validation is not None:
        warnings += wording.fold_warnings(validation, settings)
        if settings.validation == "nested" and settings.site is None:
            settings = replace(settings, outer_folds=max(2, len(validation.repeats[0])))
    locked = lock(model, table, dataset, samples.raw(panel), tables["substitutes"], summary)
    selection = selection_of(locked)
    also = dataset.fates if settings.pass_through else ()
    reduced = apply_selection(
        table, selection, row_ids=row_ids, also=also, raw_values=settings.raw_values, rows=dataset.rows
    )
    drawn = zip(model.panel, samples.raw(panel[:_MOST_DRAWN]), strict=False)
    return SelectionResult(
        analysis.name,
        settings=settings,
        tables={"selected": reduced} | {name: tables[name] for name in analysis.schemas},
        summary=summary,
        warnings=[*warnings, *analysis.warnings, *found.own.warnings],
        panel=model.panel,
        rows=dataset.rows,
        outcome=dataset.samples.outcome,
        best_features={name: Measured(values, dataset.categories.get(name)) for name, values in drawn},
        locked=locked,
        selection=selection,
        formula=formula_of(locked),
    )


def _resampled_panels(found: Findings, known: tuple[int, ...]) -> list[np.ndarray]:
    """Those of the validation's folds, or else the method's own. A single panel says nothing of a frequency."""
    in_folds = [] if found.validation is None else [fold.panel for fold in found.validation.folds]
    if len(in_folds) > 1:
        return in_folds
    own = [np.union1d(panel, np.array(known, np.int64)) for panel in found.own.resampled]
    return own if len(own) > 1 else []


def _feature_tables(analysis: Analysis[Any], found: Findings, resampled: list[np.ndarray]) -> dict[str, pa.Table]:
    dataset, prepared = analysis.dataset, analysis.prepared
    columns = {
        "selection_frequency": selection_frequency(resampled, len(dataset.names)),
        "q_value": analysis.luck.q_values,
        **found.own.features,
    }
    normalised = NO_ROWS if prepared.normaliser is None else prepared.normaliser.features
    return feature_tables(analysis.schemas, dataset, prepared.for_selection, normalised, found.choice, columns)


def _summary(analysis: Analysis[Any], found: Findings, figures: Mapping[str, Any]) -> dict[str, Any]:
    dataset, design, normaliser = analysis.dataset, analysis.design, analysis.prepared.normaliser
    samples, settings, kind = design.samples, dataset.settings, design.samples.outcome.kind
    model, validation, panel = found.model, found.validation, panel_of(found.choice)
    known = [dataset.names[feature] for feature in samples.known]
    method = [
        f"The data had {dataset.describe_samples()} and {len(dataset.names):,} candidate features. The outcome was "
        f"'{settings.target}' ({samples.outcome.describe()}).",
        *wording.preparation(design, normaliser, bool(np.isnan(samples.values.min())), known),
        found.own.method,
        *wording.delivery(model, samples, settings, validation, found.kinds),
    ]
    entries = {
        "panel": model.panel,
        "n_selected": len(panel),
        "outcome": kind.name,
        "metric": kind.metric,
        "expected_false": np.nansum(analysis.luck.p_false[panel]),
        "validation_scheme": validation and wording.scheme(validation, settings),
        "method": " ".join(method),
        "ranking": found.own.ranking,
        "normalisation": normaliser and normaliser.method,
        "adjusted_for": unquoted(design.adjusted),
        "model": model.kind,
        "n_samples": len(samples.subjects),
        "n_subjects": int(samples.subjects.max()) + 1,
        "n_candidates": len(dataset.names),
        **samples.outcome.summary(),
        **model.calibration.readout.summary(),
        **figures,
    }
    if design.inseparable or len(panel) == len(known):  # the folds' panels may have been better than an empty one
        entries["better_than_chance"] = False
    summary = {field.name: plain(entries.get(field.name)) for field in (*SHARED, *OF_KINDS[kind.name])}
    summary["verdict"] = wording.verdict(summary, design, known, set(dataset.suspects), validation, found.n_rejected)
    return summary | dict(found.own.summary)
