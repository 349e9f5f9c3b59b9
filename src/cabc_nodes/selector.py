"""What RCE-IFE Loop, Recursive cABC Selector and Cluster Scorer share: ports, checks and outputs."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import knime.extension as knext
import pyarrow as pa

from cabc_backend.analyses.study import select_in_study
from cabc_backend.results.port import Selection
from cabc_backend.results.result import Result, SelectionResult
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.progress import Progress
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.settings.declare import Settings, setting
from cabc_backend.settings.sections import GROUPS
from cabc_backend.tables.feature_sets import group_pairs
from cabc_backend.tables.names import NameIndex, guess_target
from cabc_nodes.dialog import Part
from cabc_nodes.feature_filter import FILTER, filtered_out
from cabc_nodes.node import AnalysisNode
from cabc_nodes.sample_table import LayoutSettings, read_samples, sample_table_port
from cabc_nodes.selection_port import SELECTION, SelectionPort, SelectionSpec
from cabc_nodes.tables import described, movable, to_arrow, to_column, to_knime

DATA_PORT, SAMPLE_PORT, GROUP_PORT = range(3)


_NOTES = """

## Reading the result

The panel comes from all rows. To learn how it would do on new samples, the node runs the whole selection
again with some rows left out, and tests on those. **Quote that figure**, from the Validation table or the
top of the view. Testing a learner on rows that this node has seen gives figures that are far too good. If
the interval does not beat chance, the node's warning says so.

If a patient has several rows, set the subject column. Missing values are filled in from training rows.

The reduced table's columns are known only after a run, so execute this node before you set up the next.
To reduce a test set or a new cohort, connect the selection to Apply Selection."""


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
    """A node that selects features. `details` describes the tables that follow the feature table."""

    settings: ClassVar[type[SelectionSettings]]
    schemas: ClassVar[Mapping[str, pa.Schema]]
    details: ClassVar[dict[str, str]]
    notes = _NOTES

    def select(self, table: pa.Table, settings: Any, **options: Any) -> SelectionResult:
        """Call the backend."""
        raise NotImplementedError

    @classmethod
    def tables(cls) -> dict[str, str]:
        """The result tables after the reduced one, in the order of the ports, with their descriptions."""
        return {
            "features": "A row for each input column but the class, with its rank or why it has none.",
            **cls.details,
            "validation": "The figures to quote: the whole selection, run again without the samples that it "
            "is tested on, beside a model on all features. It has no rows if validation is off.",
        }

    def hidden(self, specs: Sequence[Any]) -> set[str]:
        has_groups = len(specs) > GROUP_PORT and specs[GROUP_PORT] is not None
        return {"n_clusters", "clustering"} if has_groups else set(GroupSettings.specs())

    def announce(self, *specs: Any) -> list[Any]:
        data, samples = specs[DATA_PORT], specs[SAMPLE_PORT]
        transposed = self.read(LayoutSettings).features_in_rows(samples)
        if transposed and samples is None:
            raise InputError("With features in rows the classes come from a sample table; add that port.")
        columns = [*(() if transposed else data), *(samples or ())]
        settings = self.read(self.settings)
        index = NameIndex([entry.name for entry in columns])
        for role, spec in settings.specs().items():
            if spec.kind == "column" and (name := getattr(settings, role)) is not None:
                index.find(name, "class" if role == "target" else role)
        if not transposed and len(filtered_out(self.stored()[FILTER], data)) == data.num_columns > 0:
            raise InputError("The filter of feature columns includes none; move the features to Includes.")
        if settings.target is None:  # text comes last, since the guess falls back on the last column
            kinds = (knext.int32(), knext.int64(), knext.bool_(), knext.string())
            plausible = [entry.name for kind in kinds for entry in columns if entry.ktype == kind]
            double = knext.double()
            guessed = guess_target(plausible, [entry.name for entry in columns if entry.ktype == double])
            if guessed is None:
                raise InputError("No column looks like a class; choose the class column in the dialog.")
            self.guess("target", guessed)
        tables = [knext.Schema.from_columns(list(map(to_column, self.schemas[name]))) for name in self.tables()]
        return [None, *tables, SelectionSpec(None)]

    def analyse(self, progress: Progress, *inputs: Any) -> Result:
        settings, layout = self.read(self.settings), self.read(LayoutSettings)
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

    def outputs(self, result: Result) -> list[Any]:
        selection = Selection(tuple(result.summary["panel"]), result.settings.target)  # type: ignore[attr-defined]
        tables = [to_knime(result.tables[name]) for name in ("selected", *self.tables())]
        return [*tables, SelectionPort(SelectionSpec(selection))]


def selector_ports(*, groups: bool, plot: str) -> Callable[[type[Selector]], type[Selector]]:
    """Give a selector its ports and its view. `plot` describes the image."""
    group_port = knext.input_table(
        "Groups",
        "Groups of features to use in place of clustering, such as pathways: a row for each group and "
        "member. Groups may overlap, and other columns are ignored.",
        optional=True,
    )

    def add_ports(cls: type[Selector]) -> type[Selector]:
        ports = [
            knext.input_table(
                "Data",
                "A row per sample, a column per feature, and a class column. Ids, dates, free text and "
                "constant columns are left out by themselves. With a sample table: a row per feature.",
            ),
            sample_table_port,
            *[group_port] * groups,
            knext.output_table(
                "Reduced table", "The selected features and the class column, under the input's RowIDs."
            ),
            *[
                knext.output_table(name.capitalize(), text + described(cls.schemas[name]))
                for name, text in cls.tables().items()
            ],
            knext.output_port("Selection", "The selected features, for Apply Selection.", SELECTION),
            knext.output_image("Plot", plot),
            knext.output_view("Report", "The verdict, the panel, the plots, the warnings and the method."),
        ]
        for port in reversed(ports):
            port(cls)
        return cls

    return add_ports
