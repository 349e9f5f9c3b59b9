"""What RCE-IFE Loop and Cluster Scorer report in the same way."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from cabc_backend.outcomes.arithmetic import defined_mean, defined_sd
from cabc_backend.outcomes.metric_names import METRICS
from cabc_backend.results.columns import table_of
from cabc_backend.selection.step import Recipe, Tested

_CONFUSION = ("true_positives", "false_positives", "true_negatives", "false_negatives")


def metric_columns(means: np.ndarray, sds: np.ndarray) -> dict[str, np.ndarray]:
    """Named columns from arrays of shape (n, len(METRICS))."""
    return dict(zip(METRICS, means.T, strict=True)) | {
        f"{name}_sd": sd for name, sd in zip(METRICS, sds.T, strict=True)
    }


def performance_tables(
    schemas: Mapping[str, pa.Schema], levels: np.ndarray, chosen: int, tested: Sequence[Tested]
) -> dict[str, pa.Table]:
    """The performance per level, and per repetition and level. `chosen` is the panel's number of clusters."""
    if not tested:
        return {name: schemas[name].empty_table() for name in ("performance", "repetitions")}
    n_features, metrics, confusion = map(np.array, zip(*tested, strict=True))
    summary = {
        "n_clusters": levels,
        "n_features": n_features.mean(axis=0),
        "n_features_sd": defined_sd(n_features, axis=0),
        **metric_columns(defined_mean(metrics, axis=0), defined_sd(metrics, axis=0)),
        "n_undefined": np.isnan(metrics[..., list(METRICS).index("auc")]).sum(axis=0),
        "chosen": levels == chosen,
    }
    each = {
        "repetition": np.repeat(np.arange(1, len(tested) + 1), len(levels)),
        "n_clusters": np.tile(levels, len(tested)),
        "n_features": n_features.ravel(),
        **dict(zip(METRICS, metrics.reshape(-1, len(METRICS)).T, strict=True)),
        **dict(zip(_CONFUSION, confusion.reshape(-1, 4).T.astype(np.int32), strict=True)),
    }
    return {
        "performance": table_of(schemas["performance"], summary),
        "repetitions": table_of(schemas["repetitions"], each),
    }


def describe_step(recipe: Recipe, drop_fraction: float) -> str:
    """Balancing, filter, grouping, scoring and elimination, for a methods paragraph."""
    settings = recipe.settings
    text = "The training samples were undersampled to equal classes"
    if recipe.filters:
        test = "Levene's test" if settings.filter == "levene" else "Student's t-test (ANOVA for more classes)"
        text += f", and at most {settings.filter_size:,} features with the smallest p in {test} were kept"
    grouping = {
        "k-means": "by k-means on standardised values",
        "hierarchical": "by average linkage on correlation",
    }
    learner = f"random forests of {settings.n_trees:,} trees" if settings.learner == "forest" else "linear SVMs"
    weights = settings.score_weights
    score = " + ".join(f"{weight:.2g} × " * (len(weights) > 1) + METRICS[name] for name, weight in weights.items())
    text += (
        f". Features were grouped {grouping[settings.clustering] if recipe.groups is None else 'as given'}, and "
        f"each group was scored by the mean {score} of {learner} over {settings.scoring_splits:,} stratified "
        f"splits that tested on {settings.scoring_test_share:.0%}."
    )
    if drop_fraction:
        text += (
            f" Each kept group of more than {settings.drop_above:,} features lost its least important "
            f"{drop_fraction:.0%}, rounded up."
        )
    return text
