"""The node Apply Selection."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

import knime.extension as knext
import pyarrow as pa

from cabc_backend.results.port import Selection, reduced_columns
from cabc_backend.runtime.fields import ROW_ID
from cabc_backend.settings.declare import Settings, setting
from cabc_backend.settings.sections import FEATURES, PANEL
from cabc_nodes import saved_paths
from cabc_nodes.dialog import Dialog, Part
from cabc_nodes.node import as_invalid_settings, node
from cabc_nodes.sample_table import READING, LayoutSettings, read_samples, sample_table_port
from cabc_nodes.selection_port import SelectionPort, SelectionSpec, selection_input
from cabc_nodes.tables import empty_table, to_arrow, to_knime

KEYWORDS = ["feature selection", "column filter", "test set", "new cohort", "panel"]
SELECTION_PORT, DATA_PORT, SAMPLE_PORT = range(3)


@dataclass(frozen=True, kw_only=True)
class ApplySettings(Settings):
    """What passes, and in which form."""

    keep_columns: tuple[str, ...] = setting(
        "columns",
        (),
        "Other columns to keep",
        "Columns such as ids to copy into the output. A learner downstream will train on them unless you remove them.",
        PANEL,
        advanced=False,
    )
    raw_values: bool = setting(
        "switch",
        False,
        "Keep raw values",
        "Give the values as they come, although the selector's reduced table has them normalised.",
        PANEL,
        advanced=False,
        since="0.2.0",
    )


@node("apply_selection", "Apply Selection", knext.NodeType.PREDICTOR, KEYWORDS)
@selection_input
@knext.input_table("Data", "Samples that have every selected feature, such as a test set or a new cohort.")
@sample_table_port
@knext.output_table(
    "Reduced table",
    "A row per sample with the selected features, best first, and the outcome if the data has it.",
)
class ApplySelection(
    Dialog,
    saved=saved_paths.APPLY_SELECTION,
    parts=[Part(ApplySettings, (SAMPLE_PORT, DATA_PORT)), Part(LayoutSettings, (SAMPLE_PORT, DATA_PORT))],
):
    """Reduces a table to the features that a selector chose.

    Select on the training partition, and use this node to give the test partition or a new cohort the same
    columns. Nothing is learnt here. Where the selector gave normalised values, as it does for raw counts,
    these samples are normalised in the same way; that takes all their features, not only the selected ones.
    Other values, types and RowIDs stay as they are. To predict with the selector's own model, use Panel Predictor.

    Columns are found by name, in any order, and regardless of case where that is unambiguous. The outcome
    may be absent. If a selected feature is absent, the node names it.

    The output's columns are known as soon as the selector has run. With features in rows or a sample table
    they are known once this node has run.
    """

    titles: ClassVar = {FEATURES: READING}

    def hidden(self, specs: Sequence[Any]) -> set[str]:
        selection = specs[SELECTION_PORT] and specs[SELECTION_PORT].selection
        return {"raw_values"} if selection and not selection.normalised else set()

    def configure(
        self,
        context: knext.ConfigurationContext,
        spec: SelectionSpec,
        data: knext.Schema,
        samples: knext.Schema | None,
    ) -> knext.Schema | None:
        if spec.selection is None or self.read(LayoutSettings).rearranges(data.column_names, samples, spec.selection):
            return None
        with as_invalid_settings():
            return self._schema(data, spec.selection)

    def execute(
        self,
        context: knext.ExecutionContext,
        port: SelectionPort,
        data: knext.Table,
        samples: knext.Table | None,
    ) -> knext.Table | knext.BatchOutputTable:
        selection, layout = port.selection, self.read(LayoutSettings)
        if layout.rearranges(data.column_names, samples, selection):
            study = read_samples(data, samples, layout)
            if study.warnings:
                context.set_warning("\n".join(study.warnings))
            return to_knime(self._applied(study.table, selection))
        if self._normalised(selection):
            if not data.num_rows:
                return to_knime(empty_table(self._schema(data.schema, selection)))
            return to_knime(self._applied(to_arrow(data, "table"), selection))
        chosen = self._chosen(data.column_names, selection)
        reduced = data[list(chosen.values())]  # by position and before any conversion, which suits wide tables
        if not reduced.num_rows and reduced.column_names == list(chosen):
            return reduced
        return to_knime(to_arrow(reduced, "table").rename_columns([ROW_ID, *chosen]))

    def _schema(self, data: knext.Schema, selection: Selection) -> knext.Schema:
        columns, normalised = list(data), self._normalised(selection)
        return knext.Schema.from_columns(
            [
                knext.Column(knext.double(), name)
                if name in normalised
                else knext.Column(columns[at].ktype, name, columns[at].metadata)
                for name, at in self._chosen(data.column_names, selection).items()
            ]
        )

    def _applied(self, table: pa.Table, selection: Selection) -> pa.Table:
        from cabc_backend.prediction.apply import apply_selection

        settings = self.read(ApplySettings)
        return apply_selection(
            table, selection, row_ids=ROW_ID, also=settings.keep_columns, raw_values=settings.raw_values
        )

    def _normalised(self, selection: Selection) -> set[str]:
        return set() if self.read(ApplySettings).raw_values else set(selection.normalised)

    def _chosen(self, names: list[str], selection: Selection) -> dict[str, int]:
        return reduced_columns(names, selection, also=self.read(ApplySettings).keep_columns)
