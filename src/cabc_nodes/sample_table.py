"""The optional sample table, and data with its features in rows."""

from dataclasses import dataclass, replace

import knime.extension as knext
import pyarrow as pa

from cabc_backend.results.port import Selection
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.fields import ROW_ID
from cabc_backend.runtime.limits import check_table
from cabc_backend.settings.declare import setting
from cabc_backend.settings.layout import PivotSettings
from cabc_backend.settings.sections import FEATURES
from cabc_backend.tables.join import are_made_up, join_samples
from cabc_backend.tables.known_forms import recognised
from cabc_backend.tables.layout import samples_in_rows
from cabc_backend.tables.long_form import could_be_long
from cabc_backend.tables.study import Study
from cabc_nodes.tables import movable, to_arrow

READING = "How to read the table"  # the title of the layout's section in a node that chooses no features

sample_table_port = knext.input_table(
    "Sample table",
    "For data with a row per feature and a column per sample, as omics files come. It has a row per sample: "
    "the sample's id, as a column or as the RowID, and its outcome, subject and so on. The ids are matched to "
    "the data's column names, in any order. Its columns are not features, unless set as known predictors. "
    "To join it to data with a row per sample, set *The data's rows are* to *Samples* in the advanced settings.",
    optional=True,
)


@dataclass(frozen=True, kw_only=True)
class LayoutSettings(PivotSettings):
    """Which way round the data is."""

    layout: str = setting(
        "choice",
        "auto",
        "The data's rows are",
        "Features in rows is the quicker layout in KNIME from some ten thousand features on.",
        FEATURES,
        choices={
            "auto": ("Automatic", "Features if a sample table is connected, and otherwise samples."),
            "samples_in_rows": ("Samples", "Each column is a feature. A sample table is joined by id."),
            "features_in_rows": ("Features", "Each numeric column is a sample."),
        },
    )
    feature_names: str | None = setting(
        "column",
        None,
        "Feature name column",
        "With features in rows, the column that names them. "
        "Unset: the RowIDs, or the first column if the RowIDs are only Row0, Row1 and so on.",
        FEATURES,
        types=("text", "integer"),
        unset="Automatic",
    )

    def features_in_rows(self, sample_table: object) -> bool:
        """Whether the data is to be transposed, given the sample table or None."""
        return self.layout == "features_in_rows" or (self.layout == "auto" and sample_table is not None)

    def rearranges(self, names: list[str], sample_table: object, selection: Selection) -> bool:
        """Whether data with these columns must be turned, joined or pivoted before a selection can apply to it."""
        pivots = self.pivot and could_be_long(names) and not set(selection.features) <= set(names)
        return sample_table is not None or self.features_in_rows(sample_table) or pivots


def read_samples(
    data: knext.Table, sample_table: knext.Table | None, settings: LayoutSettings, *, keep_all: bool = False
) -> Study:
    """A node's data with a row per sample and <RowID> first, once its shape is known to be within the limits.

    With `keep_all`, samples that the sample table lacks stay.
    """
    try:
        return _read_samples(data, sample_table, settings, keep_all)
    except InputError as error:
        if settings.layout != "auto" or sample_table is None or not (data.num_rows and sample_table.num_rows):
            raise
        raise InputError(
            f"{error} With a sample table the data's rows are taken for features; if they are samples, "
            'set "The data\'s rows are" to Samples in the advanced settings.'
        ) from None


def _read_samples(
    data: knext.Table, sample_table: knext.Table | None, settings: LayoutSettings, keep_all: bool
) -> Study:
    transposed = settings.features_in_rows(sample_table)
    check_table(*((data.num_columns, data.num_rows) if transposed else (data.num_rows, data.num_columns)))
    table = to_arrow(data, "table")
    study = None
    if settings.layout != "features_in_rows":
        study = recognised(table, settings.pivot, settings.pivot_values)
    if study is not None:  # its ids stay a column, which settings may name
        study = replace(study, annotations=[str(study.row_ids), *study.annotations])
    elif transposed:
        study = samples_in_rows(table, names_from=settings.feature_names or _name_column(table))
        study = replace(study, table=study.table.set_column(0, ROW_ID, study.table.column(0)), row_ids=ROW_ID)
    else:
        study = Study(table)
    if sample_table is not None:
        study = _with_samples(study, to_arrow(sample_table, "sample table"), keep_all)
    at = study.table.schema.get_field_index(ROW_ID)
    if at < 0:  # pivoted
        study = replace(study, table=study.table.add_column(0, ROW_ID, study.table[study.row_ids].cast(pa.string())))
    elif at:  # a join has put its own ids first
        study = replace(study, table=study.table.remove_column(at).add_column(0, ROW_ID, study.table.column(at)))
    return replace(study, row_ids=ROW_ID)


def _with_samples(study: Study, samples: pa.Table, keep_all: bool) -> Study:
    if _has_made_up_row_ids(samples):  # they would match any other table's, whatever the order of the samples
        samples = samples.remove_column(0)
    (table, lost), (samples, also_lost) = movable(study.table), movable(samples)
    is_pivoted = ROW_ID not in table.schema.names  # then any of its ids may be the sample table's
    joined = join_samples(table, samples, table_id=None if is_pivoted else study.row_ids, keep_all=keep_all)
    return joined.onto(replace(study, warnings=[*study.warnings, *lost, *also_lost]))


def _has_made_up_row_ids(table: pa.Table) -> bool:
    return are_made_up(table.column(0).to_pylist())


def _name_column(table: pa.Table) -> str:
    could_name = table.num_columns > 1 and table.field(1).type in (pa.string(), pa.int32(), pa.int64())
    return table.field(1).name if could_name and _has_made_up_row_ids(table) else ROW_ID
