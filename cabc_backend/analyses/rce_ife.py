"""RCE-IFE Loop and ``cabc rce-ife``."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from cabc_backend.analyses.analysis import Analysis, MethodResult
from cabc_backend.analyses.cluster_tables import describe_step, given_groups, performance_tables
from cabc_backend.analyses.selection_run import run_selection
from cabc_backend.results.columns import table_of
from cabc_backend.results.result import SelectionResult
from cabc_backend.selection.contribution import ForestEffort
from cabc_backend.selection.procedure import panel_of
from cabc_backend.selection.rce_ife import MOST_REPETITIONS, RCEIFE, SHORTLIST, RCEIFEChoice
from cabc_backend.settings.analyses import RCEIFESettings
from cabc_backend.settings.methods import RCEIFEMethod
from cabc_backend.tables.dataset import Dataset
from cabc_backend.tables.design import Design
from cabc_backend.tables.names import counted
from cabc_backend.validation.figures import Validation


def run_rce_ife(
    table: pa.Table, settings: RCEIFESettings, *, groups: pa.Table | None = None, **options: Any
) -> SelectionResult:
    """Select a panel by RCE-IFE and validate the selection.

    `groups` has pairs in the columns "group" and "feature", which take the place of computed clusters.
    `options` are `run_selection`'s.
    """
    return run_selection(table, settings, partial(RCEIFEAnalysis, settings=settings, groups=groups), **options)


class RCEIFEAnalysis(Analysis[RCEIFEChoice]):
    """`estimator` is a scikit-learn estimator that takes the place of the settings' learner."""

    name = "rce-ife"
    settings: RCEIFEMethod
    procedure: RCEIFE

    def __init__(
        self,
        dataset: Dataset,
        design: Design,
        settings: RCEIFEMethod,
        groups: pa.Table | None = None,
        estimator: Any = None,
    ) -> None:
        super().__init__(dataset, design, settings)
        given = None if groups is None else given_groups(groups, dataset.names, design.samples.known)
        self.given = given
        self.warnings += [] if given is None else given.warnings
        # Only a run with a result table has a use for the levels' performance.
        self.procedure = RCEIFE(settings, given and given.members, estimator, isinstance(settings, RCEIFESettings))

    def in_folds(self) -> RCEIFE:
        settings = self.settings
        assert isinstance(settings, RCEIFESettings)
        most = settings.validation_repetitions or settings.options.validation_repetitions
        fewer = replace(settings, repetitions=min(settings.repetitions or settings.options.repetitions or most, most))
        return replace(self.procedure, settings=fewer, tests_levels=False)

    def describe(self, choice: RCEIFEChoice, validation: Validation | None) -> MethodResult:
        settings, procedure, samples = self.settings, self.procedure, self.prepared.for_selection
        schedule, level = procedure.schedule(samples), int(choice.levels[choice.chosen])
        counts, warnings = ", ".join(map(str, schedule)), []
        if procedure.feature_sets is None and schedule[0] < settings.cluster_counts[0]:
            warnings.append(
                f"There are fewer features than the {settings.cluster_counts[0]:,} clusters asked for, "
                f"so the cluster counts are {counts}."
            )
        if level != settings.panel_clusters and settings.n_features_to_select is None:
            warnings.append(
                f"No level keeps {counted(settings.panel_clusters, 'cluster')}; "
                f"the nearest, {level:,}, sets the panel's size."
            )
        method = self._method(len(choice.repetitions), counts, level)
        if validation is not None:
            fewer = self.in_folds().settings.repetitions or 0
            method += f" Inside the validation, the selection had {counted(fewer, 'repetition')}."
        reordered = choice.ranking[len(samples.known) :][: choice.n_reordered]
        tested = [repetition.tested for repetition in choice.repetitions if repetition.tested is not None]
        ranking = "survival of RCE-IFE"
        if procedure.reorders:
            ranking = "forward ridge selection among the longest survivors of RCE-IFE"
        return MethodResult(
            features={
                "survival": choice.survival,
                "survival_rank": _places(choice.by_survival, len(samples.values)),
                "contribution_rank": _places(reordered, len(samples.values)),
                "rra_score": choice.rra_score,
            },
            tables=performance_tables(self.schemas, samples.outcome.kind, choice.levels, level, tested)
            | self._set_tables(choice),
            resampled=[order[: sizes[choice.chosen]] for order, sizes, *_ in choice.repetitions],
            method=method,
            ranking=ranking,
            warnings=warnings,
        )

    def _set_tables(self, choice: RCEIFEChoice) -> dict[str, pa.Table]:
        """The given sets that have features, by how long they survived; and their members, by rank."""
        given, schemas = self.given, self.schemas
        if given is None:
            return {name: schemas[name].empty_table() for name in ("clusters", "members")}
        survival = np.mean([repetition.set_depths for repetition in choice.repetitions], axis=0) / len(choice.levels)
        numbers = [number for number in np.argsort(-survival, kind="stable") if len(given.members[number])]
        names, sizes = pa.array(given.names).take(numbers), [len(given.members[number]) for number in numbers]
        ranks = np.arange(1, len(numbers) + 1)
        sets = {
            "cluster": names,
            "rank": ranks,
            "selected": ranks <= choice.levels[choice.chosen],
            "score": survival[numbers],
            "n_features": sizes,
            "n_listed": [given.n_listed[number] for number in numbers],
        }
        owners, features = np.repeat(ranks - 1, sizes), np.concatenate([given.members[number] for number in numbers])
        places = np.argsort(choice.ranking)[features]
        members = {
            "cluster": names.take(owners),
            "feature": pa.array(self.dataset.names).take(features),
            "selected": np.isin(features, panel_of(self.delivered(choice))),
        }
        return {
            "clusters": table_of(schemas["clusters"], sets),
            "members": table_of(schemas["members"], members).take(np.lexsort((places, owners))),
        }

    def _method(self, n_repetitions: int, counts: str, level: int) -> str:
        settings, procedure = self.settings, self.procedure
        until = f", added until the panel was steady or there were {MOST_REPETITIONS},"
        if settings.repetitions or settings.options.repetitions:
            until = ""
        ranked = "Features were ranked by the number of levels that they survived"
        size = f"the median number of survivors at {counted(level, 'cluster')}"
        if procedure.reorders:
            also = " and by their own test" if procedure.feature_sets is None else ""
            ranked += (
                f". Departing from the paper, the best {SHORTLIST} by survival{also} were then put in their final "
                f"order by {self.dataset.samples.outcome.kind.forward}, with significant products"
            )
            if ForestEffort().runs_on(len(self.rows)):
                ranked += " and with random forests on what it left"
            size += ", less weak features that failed their own test, plus any that a model of the rest clearly lacked"
        return (
            f"Features were selected by RCE-IFE ({settings.protocol} protocol) in "
            f"{counted(n_repetitions, 'repetition')}{until} with {settings.test_share:.0%} of the samples held out. "
            f"{describe_step(procedure, self.prepared.for_selection, settings.drop_fraction)} "
            f"The numbers of groups were {counts}. {ranked}. "
            f"The panel's size is {size if settings.n_features_to_select is None else 'fixed'}."
        )


def _places(order: np.ndarray, n_features: int) -> pa.Array:
    places = np.zeros(n_features, np.int32)
    places[order] = np.arange(1, len(order) + 1)
    return pa.array(places, mask=places == 0)
