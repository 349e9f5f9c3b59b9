"""What RCE-IFE Loop and Cluster Scorer have in common: their set-up, and how they report their steps."""

from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from cabc_backend.outcomes.arithmetic import defined_mean, defined_sd
from cabc_backend.outcomes.kinds import Kind
from cabc_backend.outcomes.samples import Samples
from cabc_backend.results.columns import table_of
from cabc_backend.results.schemas import Schemas
from cabc_backend.runtime.errors import InputError
from cabc_backend.selection.step import HEAT_SPLITS, Recipe, Tested
from cabc_backend.tables.feature_sets import Groups, match_groups


def given_groups(groups: pa.Table, names: list[str], known: Sequence[int]) -> Groups:
    """The groups' members among the candidates `names`. Known predictors are in every model, and so in no group."""
    given = match_groups(groups, names)
    members = [np.setdiff1d(listed, known) for listed in given.members]
    if not any(map(len, members)):
        raise InputError("The groups hold only known predictors, so there is nothing to select; add other members.")
    return given._replace(members=members)


def means_and_sds(metrics: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """Columns from figures of shape (n, n_splits)."""
    means = {name: defined_mean(values, axis=1) for name, values in metrics.items()}
    return means | {f"{name}_sd": defined_sd(values, axis=1) for name, values in metrics.items()}


def performance_tables(
    schemas: Schemas, kind: Kind, levels: np.ndarray, chosen: int, tested: Sequence[Tested]
) -> dict[str, pa.Table]:
    """The performance per level, and per repetition and level. `chosen` is the panel's number of clusters."""
    if not tested:
        return {name: schemas[name].empty_table() for name in ("performance", "repetitions")}
    figures = {name: np.array([each.figures[name] for each in tested]) for name in tested[0].figures}
    figures["n_features"] = np.array([each.n_features for each in tested])
    summary = {
        "n_clusters": levels,
        **means_and_sds({name: values.T for name, values in figures.items()}),
        "n_undefined": np.isnan(figures[kind.metric]).sum(axis=0),
        "chosen": levels == chosen,
    }
    each = {
        "repetition": np.repeat(np.arange(1, len(tested) + 1), len(levels)),
        "n_clusters": np.tile(levels, len(tested)),
        **{name: values.ravel() for name, values in figures.items()},
    }
    return {
        "performance": table_of(schemas["performance"], summary),
        "repetitions": table_of(schemas["repetitions"], each),
    }


def describe_step(recipe: Recipe, samples: Samples, drop_fraction: float) -> str:
    """Balancing, filter, grouping, scoring and elimination, for a methods paragraph."""
    settings, effort, outcome = recipe.settings, recipe.settings.effort, samples.outcome
    sentences = []
    if outcome.forest_classes is not None:
        sentences.append("The training samples were undersampled to equal classes.")
    if recipe.filters:
        test = "Levene's test" if settings.filter == "levene" else outcome.kind.test
        sentences.append(f"At most {settings.filter_size:,} features were kept, those with the smallest p in {test}.")
    if effort.most_rows is not None and len(samples.subjects) > effort.most_rows:
        sentences.append(f"Groups were formed and scored on at most about {effort.most_rows:,} of the samples.")
    groupings = {"k-means": "by k-means on standardised values", "hierarchical": "by average linkage on correlation"}
    grouping = groupings[settings.clustering] if recipe.feature_sets is None else "as given"
    learner = f"random forests of {effort.n_trees:,} trees" if settings.learner == "forest" else "linear SVMs"
    score, weights = "correlation with the outcome's residuals", settings.score_weights
    if outcome.class_codes is not None:
        names = [outcome.kind.metrics[name] for name in weights]
        terms = [f"{weight:.2g} × {name}" for weight, name in zip(weights.values(), names, strict=True)]
        score = f"mean {' + '.join(terms) if len(terms) > 1 else names[0]}"
    sentences.append(
        f"Features were grouped {grouping}, and each group was scored by the {score} of {learner} over "
        f"{effort.scoring_splits:,} stratified splits that tested on {settings.scoring_test_share:.0%}."
    )
    if effort.drops_hopeless:
        sentences.append(
            f"Where only the best few of many groups were wanted, those that did badly on {HEAT_SPLITS} splits "
            "got no more."
        )
    if drop_fraction:
        sentences.append(
            f"Each kept group of more than {settings.drop_above:,} features lost its least important "
            f"{drop_fraction:.0%}, rounded up."
        )
    return " ".join(sentences)
