"""`score_clusters`: Cluster Scorer on arrays and data frames, without a validation."""

from typing import Any, NamedTuple

import pandas as pd

from cabc_backend.analyses.cluster_scorer import ScorerAnalysis
from cabc_backend.estimator_input import checked
from cabc_backend.estimator_runs import (
    READING,
    document_settings,
    feature_pairs,
    pop_estimator,
    read_arguments,
    run_select,
)
from cabc_backend.selection.procedure import panel_of
from cabc_backend.settings.methods import ClusterScorerMethod


class ClusterScores(NamedTuple):
    """What `score_clusters` found. The tables are those of the Cluster Scorer node.

    Attributes
    ----------
    clusters
        A row per cluster, best first. Its scores are optimistic, since clusters are chosen on them.
    members
        A row per cluster and feature.
    performance
        The best 1, 2, ... clusters together, on the test rows of the repetitions.
    selected
        The features of the kept clusters, best first.
    """

    clusters: pd.DataFrame
    members: pd.DataFrame
    performance: pd.DataFrame
    selected: list[str]


def score_clusters(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    feature_groups: Any = None,
    positive_class: Any = None,
    scheduler: str | None = None,
    **settings: Any,
) -> ClusterScores:
    """Group the features, or take given groups, and rank the groups by how well each predicts the outcome.

    Parameters
    ----------
    X, y, groups
        The samples, outcome and subjects, as in `RCEIFESelector.fit`.
    feature_groups, positive_class, scheduler
        As in `RCEIFESelector`, which also says what more `learner` and `random_state` take.
    <settings>

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> score_clusters(X, y, n_clusters=4, repetitions=0).clusters["rank"].tolist()
    [1, 2, 3, 4]
    """
    if unknown := settings.keys() - {*ClusterScorerMethod.specs(), *READING}:
        raise TypeError(f"score_clusters() got an unexpected keyword argument {min(unknown)!r}")
    estimator = pop_estimator(settings)
    X = checked(X)
    dataset, design, method = read_arguments(
        ClusterScorerMethod, X, y, groups, settings | {"positive_class": positive_class}
    )
    analysis = ScorerAnalysis(dataset, design, method, feature_pairs(feature_groups, X, dataset), estimator)
    choice, delivered = run_select(analysis, scheduler)
    tables = analysis.describe(choice, None).tables
    clusters, members, performance = (tables[name].to_pandas() for name in ClusterScores._fields[:3])
    return ClusterScores(clusters, members, performance, [dataset.names[i] for i in panel_of(delivered)])


document_settings(score_clusters, ClusterScorerMethod)
