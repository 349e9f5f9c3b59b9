"""The node RCE-IFE Loop."""

from typing import Any, ClassVar

import knime.extension as knext
import pyarrow as pa

from cabc_backend.outcomes.kinds import CLASSES
from cabc_backend.results.result import SelectionResult
from cabc_backend.results.schemas import schemas_of
from cabc_backend.results.summary import SUMMARY
from cabc_backend.settings.analyses import RCEIFESettings
from cabc_nodes import saved_paths
from cabc_nodes.node import node
from cabc_nodes.selector import GROUP_PART, Selector, parts, selector_ports
from cabc_nodes.variables import Variables

KEYWORDS = ["feature selection", "recursive cluster elimination", "SVM-RCE", "biomarker", "gene", "omics"]


@node("rce_ife_loop", "RCE-IFE Loop", knext.NodeType.LEARNER, KEYWORDS)
@selector_ports(groups=True, plot="Performance against the number of features.")
class RCEIFELoop(Selector, saved=saved_paths.RCE_IFE_LOOP, parts=[*parts(RCEIFESettings), GROUP_PART]):
    """Selects features by eliminating clusters of them, and the weakest features inside the clusters.

    Recursive cluster elimination with intra-cluster feature elimination (RCE-IFE) groups correlated
    features, scores each cluster by how well it classifies, keeps the best clusters and drops their least
    important members. It does so again with ever fewer clusters. The whole descent is repeated on many
    splits of the samples, and the features are ranked by how long they survived. Under the recommended
    protocol, and unless you give groups, the best 150 are then put in a new order by what each adds
    to the others and by their permutation importance. The panel is the top of the ranking.

    Choose it for thousands of correlated numeric features, such as gene expression, methylation or species
    abundance. For text features, or for the smallest panel that a statistical rule supports, choose
    Recursive cABC Selector.

    The loop runs inside this node, so it needs no loop start or end. To build it from KNIME's own loop
    nodes, use Cluster Scorer.
    """

    settings = RCEIFESettings
    schemas = schemas_of("rce-ife", CLASSES)
    variables = Variables("rce_ife_", SUMMARY)
    details: ClassVar = {
        "performance": "A row per level: the mean performance of its survivors on each repetition's test "
        "rows. Picking the best-looking row makes its figures optimistic.",
        "repetitions": "The same for each repetition and level.",
    }

    def select(self, table: pa.Table, settings: RCEIFESettings, **options: Any) -> SelectionResult:
        from cabc_backend.analyses.rce_ife import run_rce_ife

        return run_rce_ife(table, settings, **options)
