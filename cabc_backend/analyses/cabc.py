"""Recursive cABC Selector and ``cabc select``."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from cabc_backend.abc.sets import abc_analysis
from cabc_backend.analyses.analysis import Analysis, MethodResult
from cabc_backend.analyses.selection_run import run_selection
from cabc_backend.engine.jobs import Ragged
from cabc_backend.models.learner import Learner
from cabc_backend.outcomes.intervals import Estimate
from cabc_backend.outcomes.splits import holdouts
from cabc_backend.results.columns import table_of, table_of_rows
from cabc_backend.results.result import SelectionResult
from cabc_backend.results.schemas import level_metrics
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.randomness import Purpose, stream
from cabc_backend.selection.cabc import CABCChoice, RecursiveCABC
from cabc_backend.selection.contribution import LENIENT_RATE, MOST_WEIGHED, STRICT_RATE, ForestEffort
from cabc_backend.selection.importances import ImportanceFunction
from cabc_backend.settings.analyses import CABCSettings
from cabc_backend.settings.methods import CABCMethod
from cabc_backend.settings.protocols import PAPERS_TREES
from cabc_backend.tables.dataset import Dataset
from cabc_backend.tables.design import Design
from cabc_backend.tables.names import counted
from cabc_backend.validation.figures import Validation

_DRAWS, _DRAW_LEAVES_OUT = 100, 0.2  # the paper's interval: percentiles over random 80% draws of the hold-out


def run_cabc(table: pa.Table, settings: CABCSettings, **options: Any) -> SelectionResult:
    """Select a panel by recursive cABC analysis and validate the selection. `options` are `run_selection`'s."""
    if settings.validation == "auto":
        settings = replace(settings, validation=settings.options.cabc_validation)
    return run_selection(table, settings, partial(CABCAnalysis, settings=settings), **options)


class CABCAnalysis(Analysis[CABCChoice]):
    """See `RecursiveCABC` for `estimator` and `function`."""

    name = "select"
    tests_levels = True
    settings: CABCMethod
    procedure: RecursiveCABC

    def __init__(
        self,
        dataset: Dataset,
        design: Design,
        settings: CABCMethod,
        estimator: Any = None,
        function: ImportanceFunction | None = None,
    ) -> None:
        super().__init__(dataset, design, settings)
        self.procedure = RecursiveCABC(settings, estimator, function)

    def in_folds(self) -> RecursiveCABC:
        return self.procedure

    def level_sizes(self, choice: CABCChoice) -> list[int]:
        return [len(level.features) for level in choice.levels]

    @property
    def level_learner(self) -> Learner | None:
        return self.procedure.level_learner

    def select(self) -> CABCChoice:
        """Refuse to deliver a panel that rests on nothing."""
        choice = super().select()
        if choice.is_blind:
            cure = "check the outcome column and the importance function"
            if self.procedure.function is None and not self.procedure.by_contribution:
                cure = "use the recommended protocol's own measure, which does not saturate on redundant features"
            n_competing = len(choice.ranking) - len(self.design.samples.known)
            raise InputError(
                f"All {n_competing:,} importances are exactly zero, so no feature can be preferred; {cure}."
            )
        return choice

    def describe(self, choice: CABCChoice, validation: Validation | None) -> MethodResult:
        folds = [] if validation is None else validation.folds
        depth, importance = np.zeros(len(choice.ranking), np.int32), np.empty(len(choice.ranking))
        for number, level in enumerate(choice.levels):
            depth[level.features], importance[level.features] = number, level.importance
        warnings = []
        if len(choice.levels) == 1 and not (choice.levels[0].importance > 0).any():
            warnings.append("No feature has a positive importance, so there is no set A and none was preferred by it.")
        if n_blind := sum(fold.is_blind for fold in folds):
            warnings.append(
                f"All importances were exactly zero in {counted(n_blind, 'validation fold')}, "
                "where the headline figure is therefore not that of a panel chosen by them."
            )
        is_fixed = self.settings.n_features_to_select is not None
        return MethodResult(
            features={"depth": depth, "importance": importance},
            tables={
                "performance": self._level_table(choice, validation),
                "importances": self._importance_table(choice),
            },
            resampled=[ranking[: choice.n_selected] for ranking in choice.judged] + [fold.panel for fold in folds],
            method=self._method(choice),
            ranking="forward ridge selection" if self.procedure.by_contribution else "permutation importance",
            warnings=warnings,
            summary={"stop_rules": ["fixed panel size"] if is_fixed else list(choice.levels[choice.chosen].rules)},
        )

    def _level_table(self, choice: CABCChoice, validation: Validation | None) -> pa.Table:
        rows = []
        for number, level in enumerate(choice.levels):
            size = len(level.features)
            row = {} if validation is None else self._level_figures(validation, size, has_rest=number > 0)
            row |= {"level": number, "n_features": size, "ks_p": level.ks_p, "chosen": number == choice.chosen}
            rows.append(row | {"stop_rules": "; ".join(level.rules) or None})
        return table_of_rows(self.schemas["performance"], rows)

    def _level_figures(self, validation: Validation, size: int, has_rest: bool) -> dict[str, Any]:
        """Other rows give other levels, so each fold tests the top of its own ranking at this level's size."""
        row, metrics = validation.top(size).figures()[0], level_metrics(validation.samples.outcome.kind)
        if len(validation.folds) == 1 and self.settings.options.percentile_intervals:
            for metric in metrics:
                row |= self._percentiles(validation, size, metric).named(metric)
        for control in ("unselected", "permuted") if has_rest else ("permuted",):
            figures = validation.top(size, control).figures()[0]
            row |= {f"{control}_{metric}": figures[metric] for metric in metrics}
        return row

    def _percentiles(self, validation: Validation, size: int, metric: str) -> Estimate:
        samples, test = validation.samples, validation.folds[0].pair[1]
        pairs = holdouts(samples, test, _DRAW_LEAVES_OUT, _DRAWS, stream(self.seed, Purpose.SPLITS))
        draws = Ragged.of([drawn for drawn, _ in pairs])
        scores = validation.top_scores(size).T[None, np.searchsorted(test, draws.items)]
        return Estimate(*np.percentile(samples.outcome.predictions(scores, draws).overall(metric), [50, 2.5, 97.5]))

    def _importance_table(self, choice: CABCChoice) -> pa.Table:
        numbers = np.repeat(np.arange(len(choice.levels)), self.level_sizes(choice))
        features = np.concatenate([level.features for level in choice.levels])
        importance = np.concatenate([level.importance for level in choice.levels])
        competing = np.where(np.isin(features, self.design.samples.known), np.nan, importance)
        classes = [abc_analysis(competing[numbers == number]).labels for number in range(len(choice.levels))]
        columns = {
            "level": numbers,
            "feature": pa.array(self.dataset.names).take(features),
            "importance": importance,
            "abc_class": np.concatenate(classes),
        }
        return table_of(self.schemas["importances"], columns).take(np.lexsort((-importance, numbers)))

    def _method(self, choice: CABCChoice) -> str:
        settings, kind = self.settings, self.design.samples.outcome.kind
        sentences = [f"Features were selected by recursive computed ABC analysis ({settings.protocol} protocol)."]
        kept = "Set A of the importances"
        if self.procedure.by_contribution:
            sentences.append(self._contribution_in_words(choice))
            if settings.stop_on_accuracy and settings.n_features_to_select is None:
                kept += ", with any feature that a model of that set clearly lacked,"
        else:
            sentences.append(
                f"A feature's importance was the fall in the {kind.metrics[kind.accuracy]} of a random forest of "
                f"{counted(settings.n_trees or PAPERS_TREES, 'tree')}, tuned at each level, over "
                f"{counted(settings.shuffles, 'shuffle')} of the feature on the held-out folds of "
                f"{settings.repetitions or settings.options.cabc_repetitions:,} × {settings.folds}-fold "
                "cross-validation."
            )
        sizes = " → ".join(f"{size:,}" for size in self.level_sizes(choice))
        sentences.append(f"{kept} was kept and weighed again, which gave levels of {sizes} features.")
        if self.procedure.by_contribution and settings.stop_on_size:
            sentences.append(
                f"A set A of at most {settings.small_enough:,} features was filled up with the next that passed their "
                f"own test at a false discovery rate of {LENIENT_RATE:.0%} ({STRICT_RATE:.0%} unless several passed at "
                "that), and lost weak members that did not."
            )
        if choice.levels[0].trimmed:
            sentences.append(
                "The table was small or uniform from the start, so the first step removed only negligible features."
            )
        if settings.n_features_to_select is not None:
            sentences.append(f"The panel is the {counted(choice.n_selected, 'feature')} that stayed longest.")
        else:
            level = "later level" if choice.levels[0].trimmed else "level"
            rules = ", ".join(choice.levels[choice.chosen].rules)
            sentences.append(f"The panel is the first {level} at which a stopping rule held ({rules}).")
        return " ".join(sentences)

    def _contribution_in_words(self, choice: CABCChoice) -> str:
        sentence = (
            "Departing from the paper, a feature's importance was its gain in "
            f"{self.dataset.samples.outcome.kind.forward} among the features and their significant products"
        )
        if ForestEffort(self.settings.n_trees, self.settings.repetitions).runs_on(len(self.rows)):
            sentence += ", plus its share of any signal that cross-validated random forests found in the residuals"
        if len(choice.ranking) > MOST_WEIGHED:
            sentence += (
                f"; at levels of more than {MOST_WEIGHED:,} features, it was the share of the variance that the "
                "feature explained alone"
            )
        return f"{sentence}."
