"""The node Apply Selection."""

from dataclasses import dataclass

import knime.extension as knext

from cabc_backend.results.port import Selection, reduce_table, reduced_columns
from cabc_backend.runtime.fields import ROW_ID
from cabc_backend.settings.declare import Settings, setting
from cabc_backend.settings.sections import PANEL
from cabc_backend.tables.long_form import could_be_long
from cabc_nodes import saved_paths
from cabc_nodes.dialog import Dialog, Part
from cabc_nodes.node import as_invalid_settings, node
from cabc_nodes.sample_table import LayoutSettings, read_samples, sample_table_port
from cabc_nodes.selection_port import SELECTION, SelectionPort, SelectionSpec
from cabc_nodes.tables import to_arrow, to_knime

KEYWORDS = ["feature selection", "column filter", "test set", "new cohort", "panel"]
DATA_PORT, SAMPLE_PORT = 1, 2


@dataclass(frozen=True, kw_only=True)
class ApplySettings(Settings):
    """What passes besides the selection."""

    keep_columns: tuple[str, ...] = setting(
        "columns",
        (),
        "Other columns to keep",
        "Columns such as ids to copy into the output. A learner downstream will train on them unless you remove them.",
        PANEL,
        advanced=False,
    )


@node("apply_selection", "Apply Selection", knext.NodeType.PREDICTOR, KEYWORDS)
@knext.input_port("Selection", "From RCE-IFE Loop, Recursive cABC Selector or Cluster Scorer.", SELECTION)
@knext.input_table("Data", "Samples that have every selected feature, such as a test set or a new cohort.")
@sample_table_port
@knext.output_table(
    "Reduced table",
    "A row per sample with the selected features, best first, and the class column if the data has it.",
)
class ApplySelection(
    Dialog,
    saved=saved_paths.APPLY_SELECTION,
    parts=[Part(ApplySettings, (SAMPLE_PORT, DATA_PORT)), Part(LayoutSettings, (SAMPLE_PORT, DATA_PORT))],
):
    """Reduces a table to the features that a selector chose.

    Select on the training partition, and use this node to give the test partition or a new cohort the same
    columns. Nothing is learnt here, and values, types and RowIDs stay as they are.

    Columns are found by name, in any order, and regardless of case where that is unambiguous. The class
    column and unselected features may be absent. If a selected feature is absent, the node names it.

    The output's columns are known as soon as the selector has run. With features in rows or a sample table
    they are known once this node has run.
    """

    def configure(
        self,
        context: knext.ConfigurationContext,
        spec: SelectionSpec,
        data: knext.Schema,
        samples: knext.Schema | None,
    ) -> knext.Schema | None:
        if spec.selection is None or self._rearranges(spec.selection, data.column_names, samples):
            return None
        columns = list(data)
        with as_invalid_settings():
            chosen = self._chosen(data.column_names, spec.selection)
        return knext.Schema.from_columns(
            [knext.Column(columns[at].ktype, name, columns[at].metadata) for name, at in chosen.items()]
        )

    def execute(
        self,
        context: knext.ExecutionContext,
        port: SelectionPort,
        data: knext.Table,
        samples: knext.Table | None,
    ) -> knext.Table | knext.BatchOutputTable:
        selection = port.spec.selection
        if self._rearranges(selection, data.column_names, samples):
            study = read_samples(data, samples, self.read(LayoutSettings))
            if study.warnings:
                context.set_warning("\n".join(study.warnings))
            also = self.read(ApplySettings).keep_columns
            return to_knime(reduce_table(study.table, selection, row_ids=ROW_ID, also=also))
        chosen = self._chosen(data.column_names, selection)
        reduced = data[list(chosen.values())]  # by position and before any conversion, which suits wide tables
        if not reduced.num_rows and reduced.column_names == list(chosen):
            return reduced
        return to_knime(to_arrow(reduced, "table").rename_columns([ROW_ID, *chosen]))

    def _rearranges(self, selection: Selection, names: list[str], samples: object) -> bool:
        layout = self.read(LayoutSettings)
        pivots = layout.pivot and could_be_long(names) and not set(selection.features) <= set(names)
        return samples is not None or layout.features_in_rows(samples) or pivots

    def _chosen(self, names: list[str], selection: Selection) -> dict[str, int]:
        return reduced_columns(names, selection, also=self.read(ApplySettings).keep_columns)
