"""The node Panel Predictor."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar

import knime.extension as knext
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.outcomes.kinds import KINDS, Kind
from cabc_backend.results.port import NO_MODEL, Selection
from cabc_backend.results.prediction import (
    REMARKS,
    SHARED_SUMMARY,
    SUMMARY_OF_KINDS,
    PredictionResult,
    prediction_schemas,
)
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.fields import ROW_ID
from cabc_backend.runtime.progress import Progress
from cabc_backend.settings.declare import Settings, setting
from cabc_backend.settings.predict import PredictionSettings
from cabc_backend.settings.sections import FEATURES, OUTCOME, PANEL, STUDY
from cabc_backend.tables.names import NameIndex, distinct
from cabc_backend.tables.study import Study
from cabc_nodes.dialog import Part
from cabc_nodes.node import AnalysisNode, node
from cabc_nodes.predictions import PREDICTED_COLUMNS, predicted_columns, predicted_fields
from cabc_nodes.sample_table import READING, LayoutSettings, read_samples, sample_table_port
from cabc_nodes.selection_port import selection_input
from cabc_nodes.tables import described, described_by_kind, to_arrow, to_column, to_knime, to_schema
from cabc_nodes.variables import Variables

KEYWORDS = ["predict", "external validation", "new cohort", "risk score", "calibration", "biomarker"]
SELECTION_PORT, DATA_PORT, SAMPLE_PORT = range(3)
TABLES = ("validation", "calibration", "features")


@dataclass(frozen=True, kw_only=True)
class OutputSettings(Settings):
    """What passes besides the predictions."""

    keep_input: bool = setting(
        "switch",
        True,
        "Keep the input's columns",
        "Append the predictions to the table. Off: keep only the outcome, which is quicker for a wide table.",
        PANEL,
        advanced=False,
    )


def _table_port(name: str, text: str) -> Any:
    columns = described_by_kind({kind.name: prediction_schemas(kind)[name] for kind in KINDS.values()})
    return knext.output_table(name.capitalize(), text + columns)


@node("panel_predictor", "Panel Predictor", knext.NodeType.PREDICTOR, KEYWORDS)
@selection_input
@knext.input_table(
    "Data",
    "New samples with the panel's features as they were measured, with or without their outcome. If the selector "
    "normalised counts or compositions, it needs the other features too, so give it no reduced table.",
)
@sample_table_port
@knext.output_table(
    "Predictions",
    "The input with the columns below; of features in rows, the sample table with them. A column of classes becomes "
    "text in the model's spelling, so that Scorer can compare it." + described(REMARKS) + PREDICTED_COLUMNS,
)
@_table_port("validation", "The model's figures on the new samples that have an outcome; without any, no rows.")
@_table_port("calibration", "Predicted against observed, in groups of those samples.")
@_table_port("features", "The panel's values in training and in this table.")
@knext.output_view("Report", "The verdict, the figures and plots of the validation, the warnings and the method.")
class PanelPredictor(
    AnalysisNode,
    parts=[Part(part, (SAMPLE_PORT, DATA_PORT)) for part in (PredictionSettings, OutputSettings, LayoutSettings)],
):
    """Predicts new samples with a selector's model, and validates the model if they have outcomes.

    The model is locked: its normalisation, filling of gaps, calibration and cut-off were all learnt by the
    selector, and are of the kind that it validated. One sample alone gets the same prediction as in a cohort,
    unless you standardise within the cohort.

    If the table has the outcome, this is an external validation, with intervals and calibration. Samples that
    were in the training table are marked, and left out of the figures.

    Columns are found by name, in any order. If one is absent, the node names it and its substitutes. It refuses
    values on another scale, and notes each sample that has gaps or lies far outside the training range.
    """

    titles: ClassVar = dict.fromkeys((OUTCOME, STUDY), "What to validate against") | {FEATURES: READING}
    variables = Variables("prediction_", SHARED_SUMMARY, SUMMARY_OF_KINDS)

    def hidden(self, specs: Sequence[Any]) -> set[str]:
        selection = specs[SELECTION_PORT] and specs[SELECTION_PORT].selection
        return _of_other_outcomes(selection) if selection else set()

    def kinds(self, *specs: Any) -> list[Kind]:
        selection = specs[SELECTION_PORT].selection
        return [KINDS[selection.outcome]] if selection else []

    def announce(self, *specs: Any) -> list[Any]:
        selection, data, samples = specs[SELECTION_PORT].selection, specs[DATA_PORT], specs[SAMPLE_PORT]
        if selection is None:
            return [None] * (1 + len(TABLES))
        if selection.outcome is None:
            raise InputError(NO_MODEL)
        schemas = prediction_schemas(KINDS[selection.outcome])
        tables = [to_schema(schemas[name]) for name in TABLES]
        if self.read(LayoutSettings).rearranges(data.column_names, samples, selection):
            return [None, *tables]
        columns = list(data)
        outcome = self._outcome_columns(data.column_names, selection)
        if selection.classes and "target" in outcome:
            columns[outcome["target"]] = knext.Column(knext.string(), columns[outcome["target"]].name)
        kept = columns if self.read(OutputSettings).keep_input else [columns[at] for at in outcome.values()]
        added = _added_fields([entry.name for entry in kept], selection)
        return [knext.Schema.from_columns([*kept, *map(to_column, added)]), *tables]

    def analyse(self, progress: Progress, *inputs: Any) -> PredictionResult:
        from cabc_backend.analyses.predict import run_prediction
        from cabc_backend.prediction.model_file import model_of

        selection, data, samples = inputs[SELECTION_PORT].selection, inputs[DATA_PORT], inputs[SAMPLE_PORT]
        layout = self.read(LayoutSettings)
        if layout.rearranges(data.column_names, samples, selection):
            study = read_samples(data, samples, layout, keep_all=True)
        else:
            study = Study(to_arrow(data, "table"))
        table, settings = study.table, self._settings(selection)
        result = run_prediction(table, model_of(selection), settings, row_ids=ROW_ID, progress=progress)

        predictions, outcome = result.tables["predictions"], self._outcome_columns(table.schema.names, selection)
        if selection.classes and "target" in outcome:
            table = _with_classes(table, outcome["target"], predictions)
        if not self.read(OutputSettings).keep_input:
            table = table.select([0, *outcome.values()])
        elif layout.features_in_rows(samples):
            table = table.select([ROW_ID, *study.annotations])
        names = table.schema.names
        added = [*predictions.select([field.name for field in REMARKS]), *predicted_columns(selection, predictions)]
        output = pa.table([*table.columns, *added], [*names, *(f.name for f in _added_fields(names, selection))])
        return replace(result, tables=result.tables | {"output": output}, warnings=[*result.warnings, *study.warnings])

    def outputs(self, result: PredictionResult, plot: str | None) -> list[Any]:
        return [to_knime(result.tables[name]) for name in ("output", *TABLES)]

    def _settings(self, selection: Selection) -> PredictionSettings:
        specs = PredictionSettings.specs()
        defaults = {name: specs[name].default for name in _of_other_outcomes(selection)}
        return replace(self.read(PredictionSettings), **defaults)

    def _outcome_columns(self, names: Sequence[str], selection: Selection) -> dict[str, int]:
        """The positions of the "target" and the "event", if the table has them."""
        settings, index = self._settings(selection), NameIndex(names)
        positions = {}
        for role, word in (("target", "outcome"), ("event", "event")):
            if (chosen := getattr(settings, role)) is not None:
                positions[role] = index.find(chosen, word)
            elif (trained := getattr(selection, role)) is not None and (at := index.get(trained)) is not None:
                positions[role] = at
        return positions


def _of_other_outcomes(selection: Selection) -> set[str]:
    """The settings that do not apply to the selection's outcome."""
    names = set() if selection.event else {"event", "event_values"}
    return names if len(selection.classes) == 2 else names | {"positive_class"}


def _added_fields(taken: list[str], selection: Selection) -> list[pa.Field]:
    """The prediction comes last, as from KNIME's own predictors. A name that is taken gets a number."""
    fields = [*REMARKS, *predicted_fields(selection)]
    names = distinct([*taken, *(field.name for field in fields)])[len(taken) :]
    return [field.with_name(name) for field, name in zip(fields, names, strict=True)]


def _with_classes(table: pa.Table, at: int, predictions: pa.Table) -> pa.Table:
    """With the classes as the model spells them. To Scorer, the number 1 and the text "1" are different classes."""
    classes = table.column(at).cast(pa.string())
    if "observed" in predictions.schema.names:
        observed = predictions["observed"].combine_chunks()
        classes = pc.if_else(observed.is_valid(), observed, classes.combine_chunks())
    return table.set_column(at, table.field(at).name, classes)
