"""The node Recursive cABC Selector."""

from typing import Any, ClassVar

import knime.extension as knext
import pyarrow as pa

from cabc_backend.results.result import SelectionResult
from cabc_backend.results.summary import OF_KINDS, SHARED
from cabc_backend.runtime.fields import column
from cabc_backend.settings.analyses import CABCSettings
from cabc_nodes import saved_paths
from cabc_nodes.node import node
from cabc_nodes.selector import Selector, parts, selector_ports
from cabc_nodes.variables import TEXTS, Variables

KEYWORDS = ["feature selection", "computed ABC", "permutation importance", "random forest", "biomarker"]


@node("recursive_cabc_selector", "Recursive cABC Selector", knext.NodeType.LEARNER, KEYWORDS)
@selector_ports(groups=False, plot="Performance against the number of features.")
class RecursiveCABCSelector(Selector, saved=saved_paths.RECURSIVE_CABC_SELECTOR, parts=parts(CABCSettings)):
    """Selects the important few features by repeated ABC analysis of their importances.

    The node measures each feature's importance, keeps set A of a computed ABC analysis, the few that hold
    most of the importance, and starts again with those (Lötsch and Ultsch, 2023). It stops before accuracy
    falls, when the importances no longer differ from uniform ones, or when the set is small enough or no
    longer shrinks.

    **By default the importance is not the paper's.** It is what a feature adds to the others, led by forward
    ridge selection, so name that step when you report a result. For the paper's permutation importance in
    random forests, set *Protocol* to *Published*, among the advanced settings.

    Choose it for a small panel whose size follows from the data, and for clinical tables: text columns
    that hold categories can be features. For large groups of correlated features, or groups from prior
    knowledge, choose RCE-IFE Loop.
    """

    settings = CABCSettings
    command = "select"
    variables = Variables(
        "cabc_", [*SHARED, column("stop_rules", TEXTS, "The stopping rules that hold for the panel.")], OF_KINDS
    )
    details: ClassVar = {
        "performance": "A row per level of the recursion, beside the parts.",
        "importances": "Each level's features with their importance and their ABC class.",
    }

    def select(self, table: pa.Table, settings: CABCSettings, **options: Any) -> SelectionResult:
        from cabc_backend.analyses.cabc import run_cabc

        return run_cabc(table, settings, **options)
