"""The course that all three selection analyses take: read, select, validate, fit the model, and describe it all."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np
import pyarrow as pa

from cabc_backend.analyses.analysis import Analysis, MethodResult
from cabc_backend.models.choice import RIDGE, choose_kind, kinds_of, learner_of
from cabc_backend.models.panel_model import PanelModel
from cabc_backend.outcomes.splits import NO_ROWS
from cabc_backend.prediction.apply import apply_selection
from cabc_backend.prediction.formula import formula_of
from cabc_backend.prediction.locking import lock
from cabc_backend.prediction.model_file import selection_of
from cabc_backend.results import wording
from cabc_backend.results.columns import plain, with_ids
from cabc_backend.results.features import feature_tables
from cabc_backend.results.held_out import curve_sizes, held_out_results
from cabc_backend.results.port import Selection
from cabc_backend.results.result import Measured, SelectionResult
from cabc_backend.results.summary import OF_KINDS, SHARED
from cabc_backend.runtime.errors import Cancelled
from cabc_backend.runtime.parallel import advance, step
from cabc_backend.runtime.progress import Progress, Status, no_progress
from cabc_backend.runtime.randomness import Purpose, stream
from cabc_backend.selection.aggregation import selection_frequency, stability
from cabc_backend.selection.procedure import Choice, panel_of
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.tables.dataset import Dataset
from cabc_backend.tables.design import Design
from cabc_backend.tables.grouping import Grouping
from cabc_backend.tables.subgroups import subgroups
from cabc_backend.tables.table import read_study_table
from cabc_backend.validation.false_discoveries import WithinRate
from cabc_backend.validation.folds import Curve, Pipeline, inner_calibration
from cabc_backend.validation.nested import Validation, expected_repeats, fixed_repeats, validate
from cabc_backend.validation.sites import check_sites

_MOST_DRAWN = 12


def run_selection(
    table: pa.Table,
    settings: SelectionSettings,
    set_up: Callable[[Dataset, Design], Analysis[Any]],
    *,
    row_ids: str | None = None,
    annotations: Sequence[str] = (),
    progress: Progress = no_progress,
    scheduler: str | None = None,
    understood: Callable[[str], None] | None = None,
) -> SelectionResult:
    """Select a panel and validate the selection.

    Parameters
    ----------
    table
        Samples in rows.
    row_ids
        A column of row ids, which comes first in the reduced table and in the predictions.
    annotations
        Columns that came from a sample table and have no role. They are no features.
    scheduler
        The address of a Dask scheduler. Unset: local threads.
    understood
        Gets a description of the samples, features and outcome before the work starts.
    """

    def tick() -> None:
        if progress(Status(0.0, "Reading the table")):
            raise Cancelled

    dataset, design = read_study_table(table, settings, row_ids=row_ids, annotations=annotations, tick=tick)
    if understood is not None:
        understood(dataset.describe())
    analysis = set_up(dataset, design)
    run = _Run(analysis, table, row_ids, subgroups(table, dataset, annotations))
    return analysis.run(run.result, progress, scheduler)


class _Run:
    """One selection on one table."""

    def __init__(
        self, analysis: Analysis[Any], table: pa.Table, row_ids: str | None, groupings: Mapping[str, Grouping]
    ) -> None:
        self.analysis, self.table, self.row_ids, self.groupings = analysis, table, row_ids, groupings
        self.dataset, self.design = analysis.dataset, analysis.design
        self.settings = settings = cast(SelectionSettings, self.dataset.settings)
        self.validates = settings.validation != "none" and not self.design.inseparable
        model = settings.options.model if settings.model == "auto" else settings.model
        self.kinds = kinds_of(
            "linear" if settings.model == "auto" and getattr(settings, "learner", "") == "svm" else model
        )
        if settings.validation != "none" and self.dataset.sites is not None:
            check_sites(self.design.samples, self.dataset.sites, str(settings.site))

    def result(self) -> SelectionResult:
        analysis, settings, samples = self.analysis, self.settings, self.design.samples
        n_repeats = fixed_repeats(self.dataset.sites, settings) or expected_repeats(len(samples.subjects))
        n_folds = self.validates * settings.outer_folds * (n_repeats + settings.permutations * min(n_repeats, 3))
        own_share = 0.9 * 4 / (4 + n_folds)
        choice = step(0.75 * own_share, "Selecting", analysis.select)
        step(own_share, None, lambda: analysis.luck)
        delivered, rng = analysis.delivered(choice), stream(analysis.seed, Purpose.MODEL)
        panel, prepared = panel_of(delivered), analysis.prepared
        kind = choose_kind(prepared.samples, panel, analysis.rows, self.kinds, rng)
        for_levels = step(0.9, None, lambda: self._validate(analysis.level_sizes(choice), kind))
        validation = for_levels if self.validates else None

        advance(1.0, "Describing the panel")
        if validation is not None and len(validation.folds) > 1:
            calibration = validation.calibration(self.kinds.index(kind))
        else:
            calibration = inner_calibration(prepared.samples, panel, analysis.rows, kind, rng)
        kind = kind if len(panel) else RIDGE  # no forest grows on no features
        model = PanelModel.fit(prepared, self.dataset.names, panel, kind, calibration, rng)
        return self._described(delivered, model, validation, analysis.describe(choice, for_levels))

    def _validate(self, level_sizes: list[int], kind: str) -> Validation | None:
        """Without a validation, one round of folds is still run if the method's levels need it."""
        analysis, settings, samples, sites = self.analysis, self.settings, self.design.samples, self.dataset.sites
        if not self.validates:
            if not level_sizes or self.design.inseparable:
                return None
            settings, sites = replace(settings, validation="nested", outer_repeats=1, permutations=0), None
        procedure, learner = analysis.in_folds(), analysis.level_learner
        if settings.false_discovery_rate is not None:
            procedure = WithinRate(procedure, settings.false_discovery_rate)
        sizes = np.union1d(curve_sizes(len(samples.values), len(samples.known)), level_sizes).astype(np.int64)
        by_ridge = learner is None and settings.options.model == "auto"
        curve = Curve(
            sizes, learner or learner_of(kind, len(samples.subjects), is_trial=by_ridge), by_ridge, tuple(level_sizes)
        )
        pipeline = Pipeline(self.design.normalisation, procedure, self.kinds)
        return validate(samples, pipeline, sites, settings, curve, analysis.upper_variance_factor)

    def _described(
        self, choice: Choice, model: PanelModel, validation: Validation | None, own: MethodResult
    ) -> SelectionResult:
        analysis, dataset, settings, prepared = self.analysis, self.dataset, self.settings, self.analysis.prepared
        samples, panel = prepared.samples, panel_of(choice)
        in_folds = [] if validation is None else [fold.panel for fold in validation.folds]
        resampled = in_folds if len(in_folds) > 1 else own.resampled
        columns = {
            "selection_frequency": selection_frequency(resampled, len(dataset.names)),
            "q_value": analysis.luck.q_values,
        }
        normalised = NO_ROWS if prepared.normaliser is None else prepared.normaliser.features
        tables, figures = held_out_results(
            analysis.schemas, samples.outcome, validation, model.calibration.readout, self.groupings
        )
        tables["predictions"] = with_ids(tables["predictions"], self.table, self.row_ids, dataset.rows)
        tables |= feature_tables(
            analysis.schemas, dataset, prepared.for_selection, normalised, choice, columns | dict(own.features)
        )
        tables |= own.tables
        figures["stability"] = stability(resampled, len(dataset.names), samples.known)
        summary = self._summary(panel, model, validation, own, figures)

        warnings = [summary["verdict"]] if summary["better_than_chance"] is False else []
        if validation is not None:
            warnings += wording.fold_warnings(validation, settings)
            if settings.validation == "nested" and settings.site is None:
                settings = replace(settings, outer_folds=max(2, len(validation.repeats[0])))
        locked = lock(model, self.table, dataset, samples.raw(panel), tables["substitutes"], summary)
        selection = selection_of(locked)
        return SelectionResult(
            analysis.name,
            settings=settings,
            tables={"selected": self._reduced(selection)} | {name: tables[name] for name in analysis.schemas},
            summary=summary,
            warnings=[*warnings, *analysis.warnings, *own.warnings],
            panel=model.panel,
            rows=dataset.rows,
            outcome=dataset.samples.outcome,
            best_features={
                name: Measured(values, dataset.categories.get(name))
                for name, values in zip(model.panel, samples.raw(panel[:_MOST_DRAWN]), strict=False)
            },
            locked=locked,
            selection=selection,
            formula=formula_of(locked),
        )

    def _summary(
        self,
        panel: np.ndarray,
        model: PanelModel,
        validation: Validation | None,
        own: MethodResult,
        figures: dict[str, Any],
    ) -> dict[str, Any]:
        dataset, design, normaliser = self.dataset, self.design, self.analysis.prepared.normaliser
        samples, kind = design.samples, design.samples.outcome.kind
        known, n_subjects = [dataset.names[feature] for feature in samples.known], int(samples.subjects.max()) + 1
        method = [
            f"The data had {dataset.describe_samples()} and {len(dataset.names):,} candidate features. The outcome was "
            f"'{self.settings.target}' ({samples.outcome.describe()}).",
            *wording.preparation(design, normaliser, bool(np.isnan(samples.values.min())), known),
            own.method,
            *wording.delivery(model, kind, self.settings, validation, len(self.kinds)),
        ]
        entries = {
            "panel": model.panel,
            "n_selected": len(panel),
            "outcome": kind.name,
            "metric": kind.metric,
            "better_than_chance": False if design.inseparable else None,
            "expected_false": np.nansum(self.analysis.luck.p_false[panel]),
            "validation_scheme": validation and wording.scheme(validation, self.settings),
            "method": " ".join(method),
            "ranking": own.ranking,
            "normalisation": normaliser and normaliser.method,
            "adjusted_for": [name.strip("'") for name in design.adjusted],
            "model": model.kind,
            "n_samples": len(samples.subjects),
            "n_subjects": n_subjects,
            "n_candidates": len(dataset.names),
            **samples.outcome.summary(),
            **model.calibration.readout.summary(),
            **figures,
        }
        if len(panel) == len(known):  # the folds' panels may have been better than this one
            entries["better_than_chance"] = False
        summary = {field.name: plain(entries.get(field.name)) for field in (*SHARED, *OF_KINDS[kind.name])}
        summary["verdict"] = wording.verdict(summary, design, known, set(dataset.suspects), validation)
        return summary | dict(own.summary)

    def _reduced(self, selection: Selection) -> pa.Table:
        dataset, settings = self.dataset, self.settings
        also = dataset.fates if settings.pass_through else ()
        return apply_selection(
            self.table, selection, row_ids=self.row_ids, also=also, raw_values=settings.raw_values, rows=dataset.rows
        )
