"""The course that all three selection analyses take: read, select, validate, and describe the panel."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from cabc_backend.outcomes.samples import Samples
from cabc_backend.results import headline
from cabc_backend.results.columns import plain, table_of
from cabc_backend.results.port import Selection, reduce_table
from cabc_backend.results.result import Result
from cabc_backend.runtime.errors import Cancelled
from cabc_backend.runtime.limits import affordable_threads
from cabc_backend.runtime.parallel import Runner, Task, running, thread_count
from cabc_backend.runtime.progress import Progress, Status
from cabc_backend.selection.aggregation import selection_frequency, stability
from cabc_backend.selection.procedure import Choice, Procedure, panel_of, select
from cabc_backend.tables.dataset import Dataset
from cabc_backend.tables.table import read_dataset
from cabc_backend.validation.nested import Validation, check_sites, outer_pairs, validate
from cabc_backend.validation.substitutes import effects, substitutes

ChoiceT = TypeVar("ChoiceT", bound=Choice)
Understood = Callable[[str], None] | None

CLOSING_SHARE = 0.03


@dataclass(frozen=True)
class Particulars:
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


class SelectionRun:
    """One selection on one table."""

    def __init__(self, table: pa.Table, dataset: Dataset, row_ids: str | None, runner: Runner) -> None:
        self.table, self.dataset, self.row_ids, self.runner = table, dataset, row_ids, runner
        self.settings: Any = dataset.settings
        self.validation: Validation | None = None

    def select_and_validate(
        self,
        procedure: Procedure[ChoiceT],
        in_folds: Procedure[Any],
        check: Callable[[ChoiceT], None] = lambda _: None,
        luck: float = 1.0,
    ) -> ChoiceT:
        """Run `procedure` on all rows, and `in_folds`, its perhaps cheaper form, in the validation.

        `check` may refuse the choice before the validation starts. `luck` is `Validation`'s.
        """
        samples, sites, settings = self.dataset.samples, self.dataset.sites, self.settings
        seed, rows = settings.random_state, np.arange(len(samples.y))
        pairs = outer_pairs(samples, sites, settings, (seed,))
        if pairs and sites is not None:
            check_sites(samples, pairs, self.dataset.classes, settings.site)
        selecting = len(procedure.tasks(samples, rows, (seed,))) * len(rows)
        validating = len(in_folds.tasks(samples, rows, (seed,))) * sum(len(train) for train, _ in pairs)
        validating *= 1 + settings.permutations
        per_row = (1 - 2 * CLOSING_SHARE) / (selecting + validating)
        choice = select(procedure, samples, seed, self.runner, selecting * per_row)
        check(choice)
        if pairs:
            validation = validate(in_folds, samples, sites, settings, seed, self.runner, validating * per_row)
            self.validation = validation._replace(luck=luck)
        return choice

    def result(self, analysis: str, schemas: Mapping[str, pa.Schema], choice: Choice, own: Particulars) -> Result:
        """Describe the panel and put everything together."""
        dataset, settings, panel = self.dataset, self.settings, panel_of(choice)
        names = pa.array(dataset.names, pa.string())
        numeric = panel[~dataset.samples.is_text[panel]]
        outside = np.setdiff1d(np.flatnonzero(~dataset.samples.is_text), panel)
        task = Task(_describe, (numeric, outside))
        [(highest, effect, stand_ins)] = self.runner.run([task], "Describing the panel", 1.0)

        described = np.full((3, len(names)), None)
        described[0, numeric], described[1, numeric] = np.array(dataset.classes, object)[highest], effect
        for feature in np.unique(stand_ins.feature):
            described[2, feature] = "; ".join(
                names.take(stand_ins.substitute[stand_ins.feature == feature]).to_pylist()
            )
        candidates = {
            "feature": names,
            "selection_frequency": selection_frequency(own.resampled, len(names)),
            **dict(zip(("higher_in", "effect_size", "substitutes"), described, strict=True)),
            **own.features,
        }
        selection = Selection(tuple(names.take(panel).to_pylist()), settings.target)
        kept = list(dataset.fates) if settings.pass_through else []
        reduced = reduce_table(self.table, selection, row_ids=self.row_ids, also=kept)
        pairs = {
            "feature": names.take(stand_ins.feature),
            "substitute": names.take(stand_ins.substitute),
            "correlation": stand_ins.correlation.astype(np.float64),
        }
        tables = {
            "selected": reduced if len(dataset.rows) == len(reduced) else reduced.take(dataset.rows),
            "features": _feature_table(schemas["features"], choice, candidates, dataset.fates),
            **own.tables,
            **headline.tables(schemas, self.validation, dataset.classes),
            "substitutes": table_of(schemas["substitutes"], pairs),
        }

        folds = [] if self.validation is None else [panel_of(each) for each in self.validation.choices]
        figures = headline.figures(self.validation, settings)
        summary = {
            "panel": list(selection.features),
            "n_selected": len(panel),
            **_describe_samples(dataset),
            **figures,
            "stability": plain(stability(folds if len(folds) > 1 else own.resampled, len(names))),
            "method": f"{own.method} {headline.method(self.validation, settings)}",
            **own.summary,
        }
        warnings = [*headline.warnings(self.validation, figures), *dataset.warnings, *own.warnings]
        warnings += dataset.panel_size_warnings(getattr(settings, "n_features_to_select", None))
        return Result(analysis, settings, tables, summary, warnings)


@contextmanager
def selection_run(
    table: pa.Table,
    settings: Any,
    row_ids: str | None,
    progress: Progress,
    scheduler: str | None,
    understood: Understood,
    text_features: bool = False,
) -> Iterator[SelectionRun]:
    """Read the table, say what was understood, and start the threads or connect to the cluster."""

    def tick() -> None:
        if progress(Status(0.0, "Reading the table")):
            raise Cancelled

    dataset = read_dataset(table, settings, row_ids=row_ids, text_features=text_features, tick=tick)
    if understood is not None:
        understood(dataset.describe())
    n_threads = affordable_threads(thread_count(settings.n_jobs), dataset.samples.values.size)
    with running(dataset.samples, n_threads, progress, scheduler) as runner:
        yield SelectionRun(table, dataset, row_ids, runner)


def _describe(samples: Samples, panel: np.ndarray, outside: np.ndarray) -> tuple[Any, ...]:
    return *effects(samples, panel), substitutes(samples, panel, outside)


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
