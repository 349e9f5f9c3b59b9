"""What RCE-IFE Loop, Recursive cABC Selector and Cluster Scorer share: ports, checks and outputs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import knime.extension as knext
import pyarrow as pa

from cabc_backend.analyses.study import select_in_study
from cabc_backend.outcomes.kinds import CLASSES, KINDS, Kind
from cabc_backend.results.port import Selection
from cabc_backend.results.result import SelectionResult
from cabc_backend.results.schemas import schemas_of
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.fields import ROW_ID
from cabc_backend.runtime.progress import Progress
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.settings.declare import Settings, setting
from cabc_backend.settings.sections import GROUPS
from cabc_backend.tables.feature_sets import group_pairs
from cabc_backend.tables.names import NameIndex, distinct, guess_target
from cabc_nodes.controls import Control, Form, Json
from cabc_nodes.dialog import Part
from cabc_nodes.feature_filter import FILTER, filtered_out
from cabc_nodes.node import PLOT, AnalysisNode
from cabc_nodes.outcome import decided_by_event, possible_kinds, without_other_kinds
from cabc_nodes.predictions import PREDICTED_COLUMNS, predicted_columns, predicted_fields
from cabc_nodes.sample_table import LayoutSettings, read_samples, sample_table_port
from cabc_nodes.selection_port import SELECTION, SelectionPort, SelectionSpec
from cabc_nodes.tables import described_by_kind, movable, to_arrow, to_knime, to_schema

DATA_PORT, SAMPLE_PORT, GROUP_PORT = range(3)


_NOTES = """

## The study

The outcome is a class, a number or, with an event column, a survival time. Name clinical variables that the
panel must add to under *Known predictors*, and batches or confounders under *Adjust for*. By default the node
also recognises repeated subjects, a batch column and raw counts, and its warning says what it did about them.
Normalisation and the filling of gaps are learnt from training rows.

## Reading the result

The panel comes from all rows. To learn how it would do on new samples, the node runs the whole selection
again with some rows left out, and tests on those. **Quote that figure**, from the Validation table or the
top of the view. Testing a learner on rows that this node has seen gives figures that are far too good. If
the result does not beat chance, or the known predictors, the node's warning says so.

Each feature has a q-value, which says how likely it is to be luck. With a limit on the false discovery rate
the panel may be empty, and the reduced table then has only the outcome.

The reduced table's columns are known only after a run, so execute this node before you set up the next.
Connect the selection to Panel Predictor to score new samples with the validated model, or to Apply Selection
to give them the reduced table's columns."""


@dataclass(frozen=True, kw_only=True)
class GroupSettings(Settings):
    """The two columns of the group table."""

    group_column: str | None = setting(
        "column",
        None,
        "Group column",
        "The column of the group table that names the group. Unset: one named like pathway or cluster.",
        GROUPS,
        advanced=False,
        types=("text", "integer"),
        unset="Automatic",
    )
    feature_column: str | None = setting(
        "column",
        None,
        "Feature column",
        "The column that names the member. Unset: the one, or the RowIDs, that best matches the features.",
        GROUPS,
        advanced=False,
        types=("text", "integer"),
        unset="Automatic",
    )


GROUP_PART = Part(GroupSettings, (GROUP_PORT,))


def parts(settings: type[SelectionSettings]) -> list[Part]:
    """A selector's own settings, and those for the layout of its data."""
    return [Part(settings, (SAMPLE_PORT, DATA_PORT)), Part(LayoutSettings, (SAMPLE_PORT, DATA_PORT))]


class Selector(AnalysisNode):
    """A node that selects features.

    Attributes
    ----------
    command
        The backend's name for the analysis.
    details
        The descriptions of the tables that follow the feature table.
    """

    command: ClassVar[str]
    settings: ClassVar[type[SelectionSettings]]
    details: ClassVar[dict[str, str]]
    notes = _NOTES

    def select(self, table: pa.Table, settings: Any, **options: Any) -> SelectionResult:
        """Call the backend."""
        raise NotImplementedError

    @classmethod
    def tables(cls) -> dict[str, str]:
        """The result tables after the reduced one, in the order of the ports, with their descriptions."""
        return {
            "features": "A row for each input column but the outcome, with its rank or why it has none.",
            **cls.details,
            "validation": "The figures to quote: the whole selection, run again without the samples that it "
            "is tested on, beside a model on all features. It has no rows if validation is off.",
        }

    def hidden(self, specs: Sequence[Any]) -> set[str]:
        has_groups = len(specs) > GROUP_PORT and specs[GROUP_PORT] is not None
        return {"n_clusters", "clustering"} if has_groups else set(GroupSettings.specs())

    def conditions(self, control: Control, form: Form) -> list[Json]:
        if control.name == "site" and control.read(form.stored):  # it is adjusted for even without a validation
            return []
        return [*super().conditions(control, form), *decided_by_event(control.spec, form)]

    def announce(self, *specs: Any) -> list[Any]:
        self._check_columns(self._columns(specs))
        data = specs[DATA_PORT]
        in_columns = not self.read(LayoutSettings).features_in_rows(specs[SAMPLE_PORT])
        if in_columns and len(filtered_out(self.stored()[FILTER], data)) == data.num_columns > 0:
            raise InputError("The filter of feature columns includes none; move the features to Includes.")
        if self._settings().target is None:
            self.guess("target", self._likely_target(self._columns(specs)))
        schemas, *others = (schemas_of(self.command, kind) for kind in self.kinds(*specs))
        tables = [
            to_schema(schemas[name]) if all(other[name] == schemas[name] for other in others) else None
            for name in self.tables()
        ]
        return [None, *tables, SelectionSpec(None), PLOT, None]

    def kinds(self, *specs: Any) -> list[Kind]:
        settings, columns = self._settings(), self._columns(specs)
        target = NameIndex([entry.name for entry in columns]).find(str(settings.target), "outcome")
        return possible_kinds(settings, columns[target].ktype)

    def _settings(self) -> SelectionSettings:
        return without_other_kinds(self.read(self.settings))

    def _columns(self, specs: Sequence[Any]) -> list[knext.Column]:
        """Those that a setting can name."""
        data, samples = specs[DATA_PORT], specs[SAMPLE_PORT]
        if not self.read(LayoutSettings).features_in_rows(samples):
            return [*data, *(samples or ())]
        if samples is None:
            raise InputError("With features in rows the outcome comes from a sample table; add that port.")
        return list(samples)

    def _check_columns(self, columns: list[knext.Column]) -> None:
        settings, index = self._settings(), NameIndex([entry.name for entry in columns])
        for role, spec in settings.specs().items():
            if spec.kind == "column" and (name := getattr(settings, role)) is not None:
                index.find(name, "outcome" if role == "target" else role)
        if settings.outcome == "survival" and settings.event is None:
            raise InputError("A survival time needs its event column; choose that in the dialog.")

    def _likely_target(self, columns: list[knext.Column]) -> str:
        if CLASSES not in possible_kinds(self._settings(), knext.string()):
            raise InputError("Choose the outcome column in the dialog: the number or the time to predict.")
        # Text comes last, since the guess falls back on the last column.
        types = (knext.int32(), knext.int64(), knext.bool_(), knext.string())
        plausible = [entry.name for ktype in types for entry in columns if entry.ktype == ktype]
        double = knext.double()
        guessed = guess_target(plausible, [entry.name for entry in columns if entry.ktype == double])
        if guessed is None:
            raise InputError("No column looks like a class; choose the outcome column in the dialog.")
        return guessed

    def analyse(self, progress: Progress, *inputs: Any) -> SelectionResult:
        settings, layout = self._settings(), self.read(LayoutSettings)
        study = read_samples(inputs[DATA_PORT], inputs[SAMPLE_PORT], layout)
        if not layout.features_in_rows(inputs[SAMPLE_PORT]):
            unwanted = filtered_out(self.stored()[FILTER], inputs[DATA_PORT].schema)
            settings = replace(settings, exclude=(*settings.exclude, *study.without_role(unwanted, settings)))
        options = {}
        if len(inputs) > GROUP_PORT and inputs[GROUP_PORT] is not None:
            chosen = self.read(GroupSettings)
            options["groups"] = group_pairs(
                to_arrow(inputs[GROUP_PORT], "group table"),
                study.table.schema.names,
                group=chosen.group_column,
                feature=chosen.feature_column,
            )
        result = select_in_study(self.select, study, settings, progress=progress, **options)
        reduced = result.tables["selected"]
        reduced, lost = (reduced, []) if len(reduced) == len(study.table) else movable(reduced)
        tables = result.tables | {"selected": reduced}
        return replace(result, tables=tables, warnings=[*result.warnings, *study.warnings, *lost])

    def outputs(self, result: SelectionResult, plot: str | None) -> list[Any]:
        # Apply Selection must give the values that the reduced table has.
        selection = replace(result.selection, normalised=()) if result.settings.raw_values else result.selection
        tables = [to_knime(result.tables[name]) for name in ("selected", *self.tables())]
        return [*tables, SelectionPort(selection), plot, to_knime(_held_out(selection, result.tables["predictions"]))]


def _held_out(selection: Selection, predictions: pa.Table) -> pa.Table:
    """The held-out predictions beside the outcome, under the input's RowIDs."""
    observed = {ROW_ID: ROW_ID, "observed": selection.target} | ({"event": selection.event} if selection.event else {})
    names = distinct([*map(str, observed.values()), *(field.name for field in predicted_fields(selection))])
    return pa.table([*predictions.select(list(observed)), *predicted_columns(selection, predictions)], names)


def selector_ports(*, groups: bool, plot: str) -> Callable[[type[Selector]], type[Selector]]:
    """Give a selector its ports and its view. `plot` describes the image."""
    group_port = knext.input_table(
        "Groups",
        "Groups of features to use in place of clustering, such as pathways: a row for each group and "
        "member. Groups may overlap, and other columns are ignored.",
        optional=True,
    )

    def add_ports(cls: type[Selector]) -> type[Selector]:
        schemas = {name: schemas_of(cls.command, kind) for name, kind in KINDS.items()}
        ports = [
            knext.input_table(
                "Data",
                "A row per sample, a column per feature, and the outcome. Ids, dates, free text and "
                "constant columns are left out by themselves. With a sample table: a row per feature.",
            ),
            sample_table_port,
            *([group_port] if groups else []),
            knext.output_table(
                "Reduced table",
                "The selected features and the outcome, under the input's RowIDs. Counts that were normalised come "
                "as normalised values, unless you keep the raw ones.",
            ),
            *[
                knext.output_table(
                    name.capitalize(), text + described_by_kind({kind: schemas[kind][name] for kind in KINDS})
                )
                for name, text in cls.tables().items()
            ],
            knext.output_port(
                "Selection", "The panel and its model, for Panel Predictor and Apply Selection.", SELECTION
            ),
            knext.output_image("Plot", plot),
            knext.output_table(  # last, since saved workflows wire the ports of version 0.1.0 by their places
                "Held-out predictions",
                "Each sample's outcome, and its prediction by panels and models that were made without it, averaged "
                "over the repeats. It has no rows if validation is off. Figures computed from it pool the folds and "
                "adjust for nothing, so they differ from those to quote." + PREDICTED_COLUMNS,
            ),
            knext.output_view("Report", "The verdict, the panel, the plots, the warnings and the method."),
        ]
        for port in reversed(ports):
            port(cls)
        return cls

    return add_ports
