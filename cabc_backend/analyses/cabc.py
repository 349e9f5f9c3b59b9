"""Recursive cABC Selector and ``cabc select``."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from cabc_backend.abc.sets import abc_analysis
from cabc_backend.analyses.selection_run import Analysis, MethodResult, run_selection
from cabc_backend.outcomes.samples import Samples
from cabc_backend.results.columns import table_of, table_of_rows
from cabc_backend.results.headline import with_interval
from cabc_backend.results.result import SelectionResult
from cabc_backend.results.schemas import CABC
from cabc_backend.selection.cabc import CABCChoice, RecursiveCABC
from cabc_backend.selection.contribution import FINE_FEATURES
from cabc_backend.selection.importances import ImportanceFunction
from cabc_backend.selection.procedure import panel_of
from cabc_backend.settings.analyses import CABCSettings
from cabc_backend.settings.methods import CABCMethod
from cabc_backend.tables.dataset import Dataset
from cabc_backend.tables.names import counted
from cabc_backend.validation.levels import measure_levels
from cabc_backend.validation.nested import Validation


def run_cabc(table: pa.Table, settings: CABCSettings, **options: Any) -> SelectionResult:
    """Select a panel by recursive cABC analysis and validate the selection. `options` are `run_selection`'s."""
    if settings.validation == "auto":
        settings = replace(settings, validation=settings.options.cabc_validation)
    return run_selection(table, settings, lambda dataset: CABCAnalysis(dataset, settings, always_judge=True), **options)


class CABCAnalysis(Analysis[CABCChoice]):
    """See `Measure` for `estimator` and `function`."""

    name, schemas = "select", CABC
    settings: CABCMethod
    procedure: RecursiveCABC

    def __init__(
        self,
        dataset: Dataset,
        settings: CABCMethod,
        estimator: Any = None,
        function: ImportanceFunction | None = None,
        always_judge: bool = False,
    ) -> None:
        super().__init__(dataset, settings)
        self.procedure = RecursiveCABC(
            settings, dataset.always_kept(settings.always_keep), estimator, function, always_judge
        )

    def in_folds(self) -> RecursiveCABC:
        return replace(self.procedure, always_judge=False)

    def select(self) -> CABCChoice:
        choice = super().select()
        self.procedure.check(choice)
        return choice

    def describe(self, choice: CABCChoice, validation: Validation | None) -> MethodResult:
        settings, procedure, kept = self.settings, self.procedure, list(self.procedure.always_keep)
        depth, importance = np.zeros(len(choice.ranking), np.int32), np.empty(len(choice.ranking))
        for number, level in enumerate(choice.levels):
            depth[level.features], importance[level.features] = number, level.importance
        resampled = [ranking[: choice.n_selected] for _, ranking in choice.judges]
        in_validation = [] if validation is None else validation.choices
        resampled += map(panel_of, in_validation)
        fixed = settings.n_features_to_select
        warnings = []
        if len(choice.levels) == 1 and not (choice.levels[0].importance > 0).any():
            warnings.append("No feature has a positive importance, so there is no set A and none was preferred by it.")
        if n_blind := sum(map(procedure.is_blind, in_validation)):
            warnings.append(
                f"All importances were exactly zero in {counted(n_blind, 'validation fold')}, "
                "where the headline figure is therefore not that of a panel chosen by them."
            )
        if fixed is not None and fixed < len(kept):
            warnings.append(f"The panel has more than {fixed:,} features because {len(kept):,} are always kept.")
        return MethodResult(
            features={"depth": depth, "importance": importance},
            tables={
                "performance": _level_table(self.dataset.samples, validation, procedure, choice),
                "importances": _importance_table(choice, self.dataset.names, kept),
            },
            resampled=resampled,
            method=_method(settings, choice),
            warnings=warnings,
            summary={"stop_rules": list(choice.rules[choice.chosen]) if fixed is None else ["fixed panel size"]},
        )


def _level_table(
    samples: Samples, validation: Validation | None, procedure: RecursiveCABC, choice: CABCChoice
) -> pa.Table:
    judges = choice.judges
    if validation is not None and len(validation.pairs) == 1:
        judges = [(validation.pairs[0], validation.choices[0].ranking)]
    sizes = np.array([len(level.features) for level in choice.levels])
    figures = measure_levels(procedure, samples, sizes, judges)
    rows = []
    for number, level in enumerate(choice.levels):
        row: dict[str, Any] = {"level": number, "n_features": sizes[number], "ks_p": level.ks_p}
        for metric, by_level in figures.items():
            selected, row[f"unselected_{metric}"], row[f"permuted_{metric}"] = by_level[number]
            row |= with_interval(metric, selected)
        rows.append(row | {"stop_rules": "; ".join(choice.rules[number]) or None, "chosen": number == choice.chosen})
    return table_of_rows(CABC["performance"], rows)


def _importance_table(choice: CABCChoice, names: list[str], kept: list[int]) -> pa.Table:
    numbers = np.repeat(np.arange(len(choice.levels)), [len(level.features) for level in choice.levels])
    features = np.concatenate([level.features for level in choice.levels])
    importance = np.concatenate([level.importance for level in choice.levels])
    competing = np.where(np.isin(features, kept), np.nan, importance)
    classes = np.concatenate(
        [abc_analysis(competing[numbers == number]).labels for number in range(len(choice.levels))]
    )
    columns = {
        "level": numbers,
        "feature": pa.array(names).take(features),
        "importance": importance,
        "abc_class": classes,
    }
    return table_of(CABC["importances"], columns).take(np.lexsort((-importance, numbers)))


def _method(settings: CABCMethod, choice: CABCChoice) -> str:
    folds = f"the held-out folds of {settings.repetitions:,} × {len(choice.judges)}-fold cross-validation"
    if not settings.options.ranks_by_contribution:
        measure = (
            f"the fall in the balanced accuracy of a random forest of {counted(settings.n_trees, 'tree')}, tuned "
            f"at each level, over {counted(settings.shuffles, 'shuffle')} of the feature on {folds}"
        )
    else:
        measure = (
            "the mean fall in the balanced accuracy of single trees, in class-balanced random forests of "
            f"{counted(settings.n_trees, 'tree')}, when the feature is permuted on {folds}. At levels of up to "
            f"{FINE_FEATURES:,} features, it was the larger of half its share of that fall and its share of the "
            "gains of forward selection in a ridge regression on the features and their significant products"
        )
    sizes = " → ".join(f"{len(level.features):,}" for level in choice.levels)
    first = " The table was small or uniform from the start, so the first step removed only negligible features."
    ending = f"The panel is the {counted(choice.n_selected, 'feature')} that stayed longest."
    if settings.n_features_to_select is None:
        rules = ", ".join(choice.rules[choice.chosen])
        level = "later level" if choice.levels[0].trimmed else "level"
        ending = f"The panel is the first {level} at which a stopping rule held ({rules})."
    return (
        f"Features were selected by recursive computed ABC analysis ({settings.protocol} protocol). A feature's "
        f"importance was {measure}. Set A of the importances was kept and weighed again, which gave levels of "
        f"{sizes} features.{first * choice.levels[0].trimmed} {ending}"
    )
