"""The node RCE-IFE Loop."""

from typing import Any, ClassVar

import knime.extension as knext
import pyarrow as pa

from cabc_backend.results.result import SelectionResult
from cabc_backend.results.summary import OF_KINDS, SHARED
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
    features, scores each cluster by how well it predicts, keeps the best clusters and drops their least
    important members. It does so again with ever fewer clusters, and repeats the whole descent on several
    splits of the samples. The paper ranks the features by how long they survived.

    **By default a further step, which is not the paper's, decides the final ranking.** Forward ridge selection
    orders the longest survivors by what each adds to the others, and the panel is the top of that order. It
    often shares few features with the paper's, so name the step when you report a result. The Features table
    has both ranks. For the paper's ranking, set *Final ranking* to *Survival* or *Protocol* to *Published*,
    among the advanced settings. Given groups are ranked by survival unless you choose otherwise.

    Choose it for thousands of correlated numeric features, such as gene expression, methylation or species
    abundance. For text features, or for the smallest panel that a statistical rule supports, choose
    Recursive cABC Selector.

    The loop runs inside this node, so it needs no loop start or end. To build it from KNIME's own loop
    nodes, use Cluster Scorer.
    """

    settings = RCEIFESettings
    command = "rce-ife"
    variables = Variables("rce_ife_", SHARED, OF_KINDS)
    details: ClassVar = {
        "performance": "A row per level: the mean performance of its survivors on each repetition's test "
        "rows. Picking the best-looking row makes its figures optimistic.",
        "repetitions": "The same for each repetition and level.",
    }

    def select(self, table: pa.Table, settings: RCEIFESettings, **options: Any) -> SelectionResult:
        from cabc_backend.analyses.rce_ife import run_rce_ife

        return run_rce_ife(table, settings, **options)
