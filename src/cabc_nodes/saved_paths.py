"""Where a workflow stores each setting. Saved workflows and flow variables rely on it, so these tables never change.

They give the groups of the settings that each node had in version 0.1.0. All else is in the group `LATER`.
"""

import knime.extension as knext

LATER = "options"
LATER_SINCE = "0.2.0"


class DefaultOutcome(str):
    """The outcome of a workflow that did not store one. In version 0.1.0 every outcome was classes.

    KNIME calls a default to get its value in a version. It also looks for it among the choices, and logs a warning
    unless it is the text of one.
    """

    def __call__(self, saved_by: knext.Version) -> str:
        return "classes" if saved_by < knext.Version.parse_version(LATER_SINCE) else str(self)


def _groups(**names: str) -> dict[str, str]:
    return {name: group for group, members in names.items() for name in members.split()}


_LAYOUT = _groups(table_layout="layout feature_names")
_SELECTOR = _LAYOUT | _groups(
    data="target subject positive_class classes exclude pass_through",
    selection="protocol",
    validation="validation site outer_folds permutations",
    run="n_trees random_state n_jobs",
)
_CLUSTER_STEP = _SELECTOR | _groups(
    selection="learner",
    groups="group_column feature_column",
    clusters="filter filter_size clustering drop_above drop_fraction",
    cluster_score="scoring_splits scoring_test_share weight_accuracy weight_sensitivity weight_specificity "
    "weight_precision weight_f_measure weight_auc",
    run="test_share",
)

ABC_ANALYSIS = _groups(
    data="value quantity item group",
    limits="limits a_percent b_percent shift",
    recursion="recursive stop_on_uniformity stop_on_size small_enough",
)
APPLY_SELECTION = _LAYOUT | _groups(data="keep_columns")
CLUSTER_SCORER = _CLUSTER_STEP | _groups(selection="n_clusters n_clusters_to_keep", run="repetitions")
RCE_IFE_LOOP = _CLUSTER_STEP | _groups(
    selection="n_features_to_select repetitions",
    validation="validation_repetitions",
    clusters="cluster_counts panel_clusters",
)
RECURSIVE_CABC_SELECTOR = _SELECTOR | _groups(
    selection="n_features_to_select repetitions always_keep text_features",
    recursion="folds shuffles stop_on_accuracy stop_on_uniformity stop_on_size small_enough",
)
