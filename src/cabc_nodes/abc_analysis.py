"""The node ABC Analysis."""

from typing import Any

import knime.extension as knext
import pyarrow as pa

from cabc_backend.abc.schemas import LIMIT_COLUMNS, item_columns, output_schemas
from cabc_backend.results.result import Result
from cabc_backend.runtime.fields import COUNT, ROW_ID, TEXT, column
from cabc_backend.runtime.limits import check_items
from cabc_backend.runtime.progress import Progress
from cabc_backend.settings.abc import ABCSettings
from cabc_nodes import saved_paths
from cabc_nodes.dialog import Part
from cabc_nodes.node import PLOT, AnalysisNode, node
from cabc_nodes.tables import described, to_arrow, to_column, to_knime
from cabc_nodes.variables import Variables

KEYWORDS = ["computed ABC", "Pareto", "80/20", "inventory", "Lorenz curve", "Gini", "importance", "threshold"]
TABLES = ("items", "limits")

_SUMMARY = [
    *[field for field in LIMIT_COLUMNS if field.name != "level"],
    column("n_groups", COUNT, "The number of groups. With several, counts are sums and other figures NaN."),
    column("n_selected", COUNT, "The number of items in the last set A."),
    column("depth", COUNT, "The greatest depth that an item reached."),
    column("verdict", TEXT, "The result in a sentence or two."),
    column("method", TEXT, "The procedure with its actual settings, for a methods section."),
]


@node("abc_analysis", "ABC Analysis", knext.NodeType.MANIPULATOR, KEYWORDS)
@knext.input_table("Data", "A row per item, or several rows per item if they are summed.")
@knext.output_table(
    "Items",
    "The input's rows and columns, or a row per item when summing, followed by these columns. "
    "One whose name is taken gets a number." + described(item_columns(ABCSettings(item="any", recursive=True))),
)
@knext.output_table("Limits", "A row for each group and level." + described(LIMIT_COLUMNS))
@knext.output_image("Plot", "The ABC curve with its limits.")
@knext.output_view("Report", "The sets, the ABC curve, the largest items, the warnings and the method.")
class ABCAnalysis(AnalysisNode, saved=saved_paths.ABC_ANALYSIS, parts=[Part(ABCSettings)]):
    """Divides items into the important few (A), a middle (B) and the trivial many (C).

    Computed ABC analysis (Ultsch and Lötsch, 2015) sorts the values and reads the limits from the shape of
    their cumulative curve, so that you need not pick a threshold. Use it on any column of amounts:
    importances from a learner, eigenvalues of a PCA, or sales. Repeating it on set A narrows that further.

    For an inventory, the node can multiply price by quantity, sum by item, analyse each group on its own,
    and use fixed limits such as 80% and 95%.

    Equal values always share a class, and the largest positive one is A. Zero and negative values are C and
    are flagged; missing values stay missing.

    To select features from a table of samples with an outcome, choose Recursive cABC Selector.
    """

    variables = Variables("abc_", _SUMMARY)

    def announce(self, *specs: Any) -> list[Any]:
        columns = {entry.name: entry for entry in specs[0]}
        if self.read(ABCSettings).value is None:
            kinds = (knext.double(), knext.int32(), knext.int64())
            numbers = [name for name, entry in columns.items() if entry.ktype in kinds]
            if len(numbers) == 1:
                self.guess("value", numbers[0])
        # The null type marks the input's columns, which keep whatever type they have in KNIME.
        schemas = output_schemas(pa.schema((name, pa.null()) for name in columns), self.read(ABCSettings))
        tables = [
            knext.Schema.from_columns(
                [columns[field.name] if field.type == pa.null() else to_column(field) for field in schemas[name]]
            )
            for name in TABLES
        ]
        return [*tables, PLOT]

    def analyse(self, progress: Progress, *inputs: Any) -> Result:
        from cabc_backend.analyses.abc import run_abc

        check_items(inputs[0].num_rows)
        return run_abc(to_arrow(inputs[0], "table"), self.read(ABCSettings), row_ids=ROW_ID, progress=progress)

    def outputs(self, result: Result, plot: str | None) -> list[Any]:
        return [*(to_knime(result.tables[name]) for name in TABLES), plot]
