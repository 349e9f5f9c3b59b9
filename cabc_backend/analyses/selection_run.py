"""The course that all three selection analyses take: read, select, validate, and describe the panel."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import pyarrow as pa

from cabc_backend.results import headline
from cabc_backend.results.columns import plain, table_of
from cabc_backend.results.port import Selection, reduce_table
from cabc_backend.results.result import Measured, SelectionResult
from cabc_backend.runtime.errors import Cancelled
from cabc_backend.runtime.limits import affordable_threads
from cabc_backend.runtime.parallel import advance, step, supervise, thread_count
from cabc_backend.runtime.progress import Progress, Status, no_progress
from cabc_backend.selection.aggregation import selection_frequency, stability
from cabc_backend.selection.procedure import Choice, Procedure, panel_of
from cabc_backend.settings.methods import MethodSettings
from cabc_backend.tables.dataset import Dataset
from cabc_backend.tables.names import NameIndex
from cabc_backend.tables.table import read_dataset
from cabc_backend.validation.nested import Validation, check_sites, outer_pairs, validate
from cabc_backend.validation.substitutes import effects, substitutes

ChoiceT = TypeVar("ChoiceT", bound=Choice)
T = TypeVar("T")
_MOST_DRAWN = 12


@dataclass(frozen=True)
class MethodResult:
    """What one method adds to the result that all share.

    Attributes
    ----------
    features
        Its columns of the feature table, with a value per candidate.
    resampled
        Panels picked on resampled rows, for the selection frequency.
    method
        Its procedure in words.
    """

    features: Mapping[str, Any]
    tables: Mapping[str, pa.Table]
    resampled: Sequence[np.ndarray]
    method: str
    warnings: Sequence[str] = ()
    summary: Mapping[str, Any] = field(default_factory=dict)


class Analysis(ABC, Generic[ChoiceT]):
    """One selection method, set up for one dataset. The scikit-learn selectors use it too, without validation.

    Attributes
    ----------
    procedure
        What selects on all rows.
    upper_variance_factor
        See `Performance.estimate`.
    warnings
        What is amiss with the settings for this dataset.
    """

    name: ClassVar[str]
    schemas: ClassVar[Mapping[str, pa.Schema]]
    upper_variance_factor: ClassVar[float] = 1.0
    procedure: Procedure[ChoiceT]

    def __init__(self, dataset: Dataset, settings: MethodSettings) -> None:
        self.dataset, self.settings = dataset, settings
        self.warnings = [
            *dataset.warnings,
            *dataset.panel_size_warnings(getattr(settings, "n_features_to_select", None)),
        ]

    @abstractmethod
    def in_folds(self) -> Procedure[Any]:
        """The procedure as it runs inside the validation, where only its ranking and size are needed."""

    @abstractmethod
    def describe(self, choice: ChoiceT, validation: Validation | None) -> MethodResult:
        """The method's own part of the result."""

    def select(self) -> ChoiceT:
        """Select on all rows."""
        samples = self.dataset.samples
        return self.procedure.select(samples, np.arange(len(samples.subjects)), (self.settings.random_state,))

    def run(self, work: Callable[[], T], progress: Progress = no_progress, scheduler: str | None = None) -> T:
        """Do `work` on as many threads as the settings and the memory allow, or on a cluster."""
        n_threads = affordable_threads(thread_count(self.settings.n_jobs), self.dataset.samples.values.size)
        return supervise(work, n_threads, progress, scheduler)


def run_selection(
    table: pa.Table,
    settings: Any,
    set_up: Callable[[Dataset], Analysis[Any]],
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
        A column of row ids, which comes first in the reduced table.
    annotations
        Columns that came from a sample table. They are no features, unless they are always kept.
    scheduler
        The address of a Dask scheduler. Unset: local threads.
    understood
        Gets a description of the samples, features and outcome before the work starts.
    """

    def tick() -> None:
        if progress(Status(0.0, "Reading the table")):
            raise Cancelled

    kept = NameIndex([*getattr(settings, "always_keep", ()), *settings.include])
    roles = (row_ids, settings.target, settings.subject, settings.site)
    left_out = [name for name in annotations if kept.get(name) is None and name not in (*roles, *settings.exclude)]
    settings = replace(settings, exclude=(*settings.exclude, *left_out))
    dataset = read_dataset(
        table, settings, row_ids=row_ids, text_features=getattr(settings, "text_features", False), tick=tick
    )
    if understood is not None:
        understood(dataset.describe())
    analysis = set_up(dataset)
    return analysis.run(lambda: _analyse(analysis, table, row_ids), progress, scheduler)


def _analyse(analysis: Analysis[Any], table: pa.Table, row_ids: str | None) -> SelectionResult:
    dataset = analysis.dataset
    settings: Any = dataset.settings
    samples, seed = dataset.samples, settings.random_state
    pairs = outer_pairs(samples, dataset.sites, settings, (seed,))
    if pairs and dataset.sites is not None:
        check_sites(samples, pairs, dataset.classes, settings.site)
    choice = step(0.94 / (1 + len(pairs) * (1 + settings.permutations) / 2), "Selecting", analysis.select)
    validation = None
    if pairs:
        validation = step(0.94, None, lambda: validate(analysis.in_folds(), samples, dataset.sites, settings, seed))
        validation = validation._replace(upper_variance_factor=analysis.upper_variance_factor)
    advance(1.0, "Describing the panel")
    return _result(analysis, table, row_ids, choice, validation)


def _result(
    analysis: Analysis[Any], table: pa.Table, row_ids: str | None, choice: Choice, validation: Validation | None
) -> SelectionResult:
    dataset, schemas, panel = analysis.dataset, analysis.schemas, panel_of(choice)
    settings: Any = dataset.settings
    own, samples = analysis.describe(choice, validation), dataset.samples
    names = pa.array(dataset.names, pa.string())
    numeric = panel[~samples.is_text[panel]]
    highest, effect = effects(samples, numeric)
    stand_ins = substitutes(samples, numeric, np.setdiff1d(np.flatnonzero(~samples.is_text), panel))
    described = np.full((3, len(names)), None)
    described[0, numeric], described[1, numeric] = np.array(dataset.classes, object)[highest], effect
    for feature in np.unique(stand_ins.feature):
        described[2, feature] = "; ".join(names.take(stand_ins.substitute[stand_ins.feature == feature]).to_pylist())
    candidates = {
        "description": pa.nulls(len(names)),
        "feature": names,
        "selection_frequency": selection_frequency(own.resampled, len(names)),
        **dict(zip(("higher_in", "effect_size", "substitutes"), described, strict=True)),
        **own.features,
    }
    selection = Selection(tuple(names.take(panel).to_pylist()), settings.target)
    kept = list(dataset.fates) if settings.pass_through else []
    reduced = reduce_table(table, selection, row_ids=row_ids, also=kept)
    pairs = {
        "feature": names.take(stand_ins.feature),
        "substitute": names.take(stand_ins.substitute),
        "correlation": stand_ins.correlation.astype(np.float64),
    }
    tables = {
        "selected": reduced if len(dataset.rows) == len(reduced) else reduced.take(dataset.rows),
        "features": _feature_table(schemas["features"], choice, candidates, dataset.fates),
        **own.tables,
        **headline.tables(schemas, validation, dataset.classes),
        "substitutes": table_of(schemas["substitutes"], pairs),
    }

    folds = [] if validation is None else [panel_of(each) for each in validation.choices]
    figures = headline.figures(validation, settings)
    summary = {
        "panel": list(selection.features),
        "n_selected": len(panel),
        **_describe_samples(dataset),
        **figures,
        "stability": plain(stability(folds if len(folds) > 1 else own.resampled, len(names))),
        "method": f"{own.method} {headline.method(validation, settings)}",
        **own.summary,
    }
    return SelectionResult(
        analysis.name,
        settings=settings,
        tables=tables,
        summary=summary,
        warnings=[*headline.warnings(validation, figures), *analysis.warnings, *own.warnings],
        panel=list(selection.features),
        rows=dataset.rows,
        outcome=samples.outcome,
        best_features={
            dataset.names[feature]: Measured(
                samples.raw(np.array([feature]))[0], dataset.categories.get(dataset.names[feature])
            )
            for feature in panel[:_MOST_DRAWN]
        },
    )


def _describe_samples(dataset: Dataset) -> dict[str, Any]:
    samples = dataset.samples
    return {
        "n_samples": len(samples.y),
        "n_subjects": int(samples.subjects.max()) + 1,
        "n_candidates": len(dataset.names),
        "classes": dataset.classes,
        "class_counts": np.bincount(samples.y).tolist(),
        "positive_class": dataset.classes[1] if samples.n_classes == 2 else None,
    }


def _feature_table(schema: pa.Schema, choice: Choice, candidates: dict[str, Any], fates: dict[str, str]) -> pa.Table:
    """The candidates from best to worst, then the other columns."""
    ranks = np.empty(len(choice.ranking), np.int32)
    ranks[choice.ranking] = np.arange(1, len(ranks) + 1)
    selected = ranks <= choice.n_selected
    status = pa.array(["not selected", "selected"]).take(selected.astype(np.int8))
    ranked = table_of(schema, {**candidates, "rank": ranks, "selected": selected, "status": status})
    others: dict[str, Any] = dict.fromkeys(schema.names, [None] * len(fates))
    others |= {"feature": list(fates), "selected": [False] * len(fates), "status": list(fates.values())}
    return pa.concat_tables([ranked.take(choice.ranking), table_of(schema, others)]).combine_chunks()
