"""The three selection analyses with few repetitions and small forests."""

from dataclasses import replace

from cabc_backend.analyses.cabc import run_cabc
from cabc_backend.analyses.cluster_scorer import run_cluster_scorer
from cabc_backend.analyses.rce_ife import run_rce_ife
from cabc_backend.settings.analyses import CABCSettings, ClusterScorerSettings, RCEIFESettings

_SMALL = {"target": "class", "n_trees": 30, "outer_repeats": 1}
ANALYSES = {
    "rce-ife": (
        run_rce_ife,
        RCEIFESettings(repetitions=3, scoring_splits=2, cluster_counts=(20, 10, 5, 2, 1), **_SMALL),
    ),
    "select": (run_cabc, CABCSettings(repetitions=1, **_SMALL)),
    "score-clusters": (
        run_cluster_scorer,
        ClusterScorerSettings(repetitions=4, scoring_splits=3, n_clusters=15, **_SMALL),
    ),
}


def run(analysis, table, groups=None, **changes):
    function, settings = ANALYSES[analysis]
    return function(table, replace(settings, **changes), **({} if groups is None else {"groups": groups}))
