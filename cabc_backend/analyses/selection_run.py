"""The course that all three selection analyses take: read, select, validate, fit the model, and describe it all."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from cabc_backend.analyses.analysis import Analysis
from cabc_backend.analyses.selection_result import Findings, selection_result
from cabc_backend.models.choice import choose_kind, kinds_of, learner_of
from cabc_backend.models.panel_model import PanelModel
from cabc_backend.results.held_out import curve_sizes
from cabc_backend.results.result import SelectionResult
from cabc_backend.runtime.errors import Cancelled
from cabc_backend.runtime.parallel import advance, step
from cabc_backend.runtime.progress import Progress, Status, no_progress
from cabc_backend.runtime.randomness import Purpose, stream
from cabc_backend.selection.procedure import panel_of
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.tables.dataset import Dataset
from cabc_backend.tables.design import Design
from cabc_backend.tables.subgroups import subgroups
from cabc_backend.tables.table import read_study_table
from cabc_backend.validation.false_discoveries import WithinRate
from cabc_backend.validation.figures import Validation
from cabc_backend.validation.folds import Curve, Pipeline, inner_calibration
from cabc_backend.validation.nested import expected_folds, validate
from cabc_backend.validation.sites import check_sites

# For the progress report: where the validation ends, and how many of its folds cost as much as the run on all rows.
_UNTIL_DESCRIBING, _FOLDS_WORTH = 0.9, 3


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
    run, groupings = _Run(analysis), subgroups(table, dataset, annotations)

    def work() -> SelectionResult:
        return selection_result(analysis, run.findings(), table, row_ids, groupings)

    return analysis.run(work, progress, scheduler)


class _Run:
    """One selection on one table."""

    def __init__(self, analysis: Analysis[Any]) -> None:
        self.analysis, self.design, self.sites = analysis, analysis.design, analysis.dataset.sites
        self.settings = settings = analysis.dataset.settings
        self.validates = settings.validation != "none" and not self.design.inseparable
        model = settings.model
        if model == "auto":
            model = "linear" if getattr(settings, "learner", "") == "svm" else settings.options.model
        self.kinds = kinds_of(model)
        if settings.validation != "none" and self.sites is not None:
            check_sites(self.design.samples, self.sites, str(settings.site))

    def findings(self) -> Findings:
        analysis, rng = self.analysis, stream(self.analysis.seed, Purpose.MODEL)
        own_share = _UNTIL_DESCRIBING * _FOLDS_WORTH / (_FOLDS_WORTH + self._expected_folds())
        choice = step(0.75 * own_share, "Selecting", analysis.select)
        step(own_share, None, lambda: analysis.luck)
        delivered, prepared = analysis.delivered(choice), analysis.prepared
        panel = panel_of(delivered)
        kind = choose_kind(prepared.samples, panel, analysis.rows, self.kinds, rng)
        for_levels = step(_UNTIL_DESCRIBING, None, lambda: self._validate(analysis.level_sizes(choice), kind))
        validation = for_levels if self.validates else None

        advance(1.0, "Describing the panel")
        if validation is not None and len(validation.folds) > 1:
            calibration = validation.calibration(self.kinds.index(kind))
        else:
            calibration = inner_calibration(prepared.samples, panel, analysis.rows, kind, rng)
        model = PanelModel.fit(prepared, analysis.dataset.names, panel, kind, calibration, rng)
        n_rejected = choice.n_selected - delivered.n_selected
        return Findings(delivered, n_rejected, model, self.kinds, validation, analysis.describe(choice, for_levels))

    def _expected_folds(self) -> int:
        if self.validates:
            return expected_folds(self.design.samples, self.sites, self.settings)
        return self.settings.outer_folds if self.analysis.tests_levels else 0

    def _validate(self, level_sizes: list[int], kind: str) -> Validation | None:
        """Without a validation, one round of folds is still run if the method's levels need it."""
        analysis, settings, samples, sites = self.analysis, self.settings, self.design.samples, self.sites
        if not self.validates:
            if not analysis.tests_levels or self.design.inseparable:
                return None
            settings, sites = replace(settings, validation="nested", outer_repeats=1, permutations=0), None
        procedure = analysis.in_folds()
        if settings.false_discovery_rate is not None:
            procedure = WithinRate(procedure, settings.false_discovery_rate)
        sizes = np.union1d(curve_sizes(len(samples.values), len(samples.known)), level_sizes).astype(np.int64)
        by_ridge = analysis.level_learner is None and settings.options.model == "auto"
        learner = analysis.level_learner or learner_of(kind, len(samples.subjects), is_trial=by_ridge)
        curve = Curve(sizes, learner, by_ridge, tuple(level_sizes))
        pipeline = Pipeline(self.design.normalisation, procedure, self.kinds)
        return validate(samples, pipeline, sites, settings, curve, analysis.variance_factor)
