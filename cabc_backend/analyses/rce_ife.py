"""RCE-IFE Loop and ``cabc rce-ife``."""

from dataclasses import replace
from typing import Any, cast

import pyarrow as pa

from cabc_backend.analyses.cluster_tables import describe_step, performance_tables
from cabc_backend.analyses.selection_run import Analysis, MethodResult, run_selection
from cabc_backend.results.result import SelectionResult
from cabc_backend.results.schemas import RCE_IFE
from cabc_backend.selection.rce_ife import RCEIFE, SHORTLIST, RCEIFEChoice
from cabc_backend.settings.analyses import RCEIFESettings
from cabc_backend.settings.methods import RCEIFEMethod
from cabc_backend.tables.dataset import Dataset
from cabc_backend.tables.feature_sets import match_groups
from cabc_backend.tables.names import counted
from cabc_backend.validation.nested import Validation


def run_rce_ife(
    table: pa.Table, settings: RCEIFESettings, *, groups: pa.Table | None = None, **options: Any
) -> SelectionResult:
    """Select a panel by RCE-IFE and validate the selection.

    `groups` has pairs in the columns "group" and "feature", which take the place of computed clusters.
    `options` are `run_selection`'s.
    """
    return run_selection(table, settings, lambda dataset: RCEIFEAnalysis(dataset, settings, groups), **options)


class RCEIFEAnalysis(Analysis[RCEIFEChoice]):
    """`estimator` is a scikit-learn estimator that takes the place of the settings' learner."""

    name, schemas = "rce-ife", RCE_IFE
    settings: RCEIFEMethod
    procedure: RCEIFE

    def __init__(
        self, dataset: Dataset, settings: RCEIFEMethod, groups: pa.Table | None = None, estimator: Any = None
    ) -> None:
        super().__init__(dataset, settings)
        given = None if groups is None else match_groups(groups, dataset.names)
        self.warnings += [] if given is None else given.warnings
        self.procedure = RCEIFE(settings, given and given.members, estimator)

    def in_folds(self) -> RCEIFE:
        settings = cast(RCEIFESettings, self.settings)
        fewer = replace(settings, repetitions=min(settings.repetitions, settings.validation_repetitions))
        return replace(self.procedure, settings=fewer)

    def describe(self, choice: RCEIFEChoice, validation: Validation | None) -> MethodResult:
        settings, procedure = self.settings, self.procedure
        schedule, level = procedure.schedule(len(self.dataset.names)), int(choice.levels[choice.chosen])
        counts, warnings = ", ".join(map(str, schedule)), []
        if procedure.groups is None and schedule[0] < settings.cluster_counts[0]:
            warnings.append(
                f"There are fewer features than the {settings.cluster_counts[0]:,} clusters asked for, "
                f"so the cluster counts are {counts}."
            )
        if level != settings.panel_clusters and settings.n_features_to_select is None:
            warnings.append(
                f"No level keeps {counted(settings.panel_clusters, 'cluster')}; "
                f"the nearest, {level:,}, sets the panel's size."
            )
        method = _method(procedure, counts, level)
        if validation is not None:
            fewer = self.in_folds().settings.repetitions
            method += f" Inside the validation, the selection had {counted(fewer, 'repetition')}."
        tested = [repetition.tested for repetition in choice.repetitions]
        return MethodResult(
            features={"survival": choice.survival, "rra_score": choice.rra_score},
            tables=performance_tables(RCE_IFE, choice.levels, level, tested),
            resampled=procedure.single_panels(self.dataset.samples, choice),
            method=method,
            warnings=warnings,
        )


def _method(procedure: RCEIFE, counts: str, level: int) -> str:
    settings = procedure.settings
    ranked = "Features were ranked by the number of levels that they survived"
    if procedure.reorders:
        ranked += (
            f", and the best {SHORTLIST} (or twice the panel) again by what each added to a ridge regression on "
            "the features and their significant products, and by permutation importance in random forests, halving "
            "the set each time"
        )
    size = f"the median number of survivors at {counted(level, 'cluster')}"
    return (
        f"Features were selected by RCE-IFE ({settings.protocol} protocol) in "
        f"{counted(settings.repetitions, 'repetition')} with {settings.test_share:.0%} of the samples held out. "
        f"{describe_step(procedure, settings.drop_fraction)} The numbers of groups were {counts}. "
        f"{ranked}. The panel's size is {size if settings.n_features_to_select is None else 'fixed'}."
    )
