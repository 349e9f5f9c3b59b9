"""The node Cluster Scorer."""

from typing import Any, ClassVar

import knime.extension as knext
import pyarrow as pa

from cabc_backend.results.result import SelectionResult
from cabc_backend.results.summary import OF_KINDS, SHARED
from cabc_backend.settings.analyses import ClusterScorerSettings
from cabc_nodes import saved_paths
from cabc_nodes.node import node
from cabc_nodes.selector import GROUP_PART, Selector, parts, selector_ports
from cabc_nodes.variables import Variables

KEYWORDS = ["feature selection", "gene set", "pathway", "G-S-M", "grouping", "RCE", "feature clusters"]


@node("cluster_scorer", "Cluster Scorer", knext.NodeType.LEARNER, KEYWORDS)
@selector_ports(groups=True, plot="The scores of the best clusters or groups.")
class ClusterScorer(Selector, saved=saved_paths.CLUSTER_SCORER, parts=[*parts(ClusterScorerSettings), GROUP_PART]):
    """Ranks clusters or given groups of features by how well each predicts the outcome, and keeps the best.

    The node clusters the features, or takes your groups from the optional port: pathways, miRNA targets, or
    the output of KNIME's own clustering nodes. It scores each group by training and testing a model on
    its features alone, and reduces the table to the best groups. It also measures how the best 1 to 10
    groups do together on rows that took no part in the ranking (grouping, scoring, modelling).

    Choose it to learn which groups matter. For a small panel of single features, choose RCE-IFE Loop.

    One execution is one step of RCE-IFE, so the node can sit between Recursive Loop Start and End. There,
    set the repetitions to 0 and the validation to none, and test on a partition that never enters the loop:
    from the second pass on, the features have already been chosen on these rows. With a subject column,
    also keep the other columns, so that the next pass still has it.
    """

    settings = ClusterScorerSettings
    command = "score-clusters"
    variables = Variables("cluster_scorer_", SHARED, OF_KINDS)
    details: ClassVar = {
        "performance": "The mean performance of the best 1, 2, 3 and more clusters together, on each "
        "repetition's test rows.",
        "clusters": "A row per cluster or group, the best first.",
        "members": "A row for each cluster and member.",
    }

    def select(self, table: pa.Table, settings: ClusterScorerSettings, **options: Any) -> SelectionResult:
        from cabc_backend.analyses.cluster_scorer import run_cluster_scorer

        return run_cluster_scorer(table, settings, **options)
