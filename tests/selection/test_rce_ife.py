from itertools import pairwise

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline

from cabc_backend.outcomes.splits import NO_ROWS
from cabc_backend.selection.cabc import RecursiveCABC
from cabc_backend.selection.cluster_scorer import ClusterScorer
from cabc_backend.selection.procedure import panel_of
from cabc_backend.selection.rce_ife import RCEIFE, eliminate
from cabc_backend.selection.step import Recipe, Stepper
from cabc_backend.settings.methods import CABCMethod, ClusterScorerMethod, RCEIFEMethod
from tests.synthetic import planted, samples_of

QUICK = {"scoring_splits": 3, "n_trees": 25}


def choose(procedure, samples):
    return procedure.select(samples, np.arange(len(samples.subjects)), (0,))


def stepper(samples, **settings):
    return Stepper(samples, Recipe(RCEIFEMethod(**QUICK | settings)), np.arange(len(samples.subjects)), NO_ROWS, (0,))


@pytest.mark.parametrize("protocol", ["recommended", "published"])
@pytest.mark.parametrize(("learner", "estimator"), [("forest", None), ("svm", None), ("forest", GaussianNB())])
def test_planted_markers_lead_the_ranking(protocol, learner, estimator):
    settings = RCEIFEMethod(protocol=protocol, learner=learner, repetitions=5, cluster_counts=(12, 6, 3, 2), **QUICK)
    choice = choose(RCEIFE(settings, estimator=estimator), samples_of(*planted(shift=2.5)))
    assert sorted(choice.ranking) == list(range(40))
    assert set(choice.ranking[:4]) == {0, 1, 2, 3}


def test_the_published_panel_is_the_median_survivor_set_of_the_longest_survivors():
    settings = RCEIFEMethod(protocol="published", repetitions=5, **QUICK)
    choice = choose(RCEIFE(settings), samples_of(*planted(n_features=300)))
    assert list(choice.levels) == [90, 80, 70, 60, 50, 40, 30, 20, 10, 5, 2, 1]
    assert choice.n_selected == np.median([each.sizes[10] for each in choice.repetitions])
    assert np.all(np.diff(choice.survival[choice.ranking]) <= 0)
    survived = sum(np.isin(np.arange(300), each.order[:n]) for each in choice.repetitions for n in each.sizes)
    np.testing.assert_allclose(choice.survival, survived / 60)


@pytest.mark.parametrize(("size", "left"), [(5, 5), (6, 5), (10, 9), (11, 9), (30, 27)])
def test_a_tenth_rounded_up_is_dropped_from_clusters_of_more_than_five(size, left):
    kept = stepper(samples_of(*planted())).thin(np.arange(size), np.arange(size), 0.1)
    assert list(kept) == list(range(size - left, size))


@pytest.mark.parametrize(
    ("n_features", "schedule"), [(25, [25, 20, 10, 5, 2, 1]), (3, [3, 2, 1]), (2, [2, 2, 1]), (1, [1, 1])]
)
def test_the_schedule_shrinks_to_the_features(n_features, schedule):
    assert RCEIFE(RCEIFEMethod()).schedule(samples_of(*planted(10, n_features, 0))) == schedule


@pytest.mark.parametrize("learner", ["forest", "svm"])
@pytest.mark.parametrize("clustering", ["k-means", "hierarchical"])
def test_chained_cluster_scorers_give_the_survivors_of_rce_ifes_steps(learner, clustering):
    X, y = planted(70, 400)
    X[np.random.default_rng(0).random(X.shape) < 0.05], y[:10] = np.nan, 0
    shared, schedule = (
        {"learner": learner, "clustering": clustering, "filter_size": 200},
        [30, 20, 10, 5, 2, 1],
    )
    looped = stepper(samples_of(X, y), **shared)
    columns = np.arange(400)
    for (made, kept), expected in zip(pairwise(schedule), eliminate(looped, schedule, 0.1)[1], strict=True):
        settings = ClusterScorerMethod(
            n_clusters=made, n_clusters_to_keep=kept, drop_fraction=0.1, repetitions=0, **QUICK | shared
        )
        columns = np.sort(columns[panel_of(choose(ClusterScorer(settings), samples_of(X[:, columns], y)))])
        assert list(columns) == list(looped.features[expected])


@pytest.mark.parametrize("clustering", ["k-means", "hierarchical"])
def test_clusters_follow_co_expression_and_not_brightness(clustering):
    rng = np.random.default_rng(0)
    factors = np.repeat(rng.normal(size=(60, 2)), 20, axis=1)
    X = (10 + factors + 0.3 * rng.normal(size=(60, 40))) * np.tile([1, 1000], 20)
    groups = stepper(samples_of(X, np.arange(60) % 2), clustering=clustering).cluster(np.arange(40), 2)
    assert sorted(map(list, groups)) == [list(range(20)), list(range(20, 40))]


def test_the_score_is_the_weighted_mean_of_the_metrics():
    samples, groups = samples_of(*planted()), [np.arange(3), np.arange(5, 9)]
    weighted = stepper(samples, weight_accuracy=0, weight_sensitivity=3, weight_auc=1)
    metric = weighted.score(groups).overall
    np.testing.assert_allclose(
        weighted.rank(groups)[1], (0.75 * metric("sensitivity") + 0.25 * metric("auc")).mean(axis=1)
    )


@pytest.mark.parametrize("missing", [0, 0.1])
@pytest.mark.parametrize(
    "procedure",
    [
        RCEIFE(RCEIFEMethod(repetitions=2, **QUICK)),
        ClusterScorer(ClusterScorerMethod(n_clusters=8, repetitions=2, filter="levene", filter_size=30, **QUICK)),
        RecursiveCABC(CABCMethod(repetitions=1, n_trees=25)),
        RecursiveCABC(CABCMethod(repetitions=1, n_trees=25, protocol="published")),
    ],
)
def test_rows_outside_a_selection_have_no_influence_on_it(procedure, missing):
    X, y = planted(n_features=80, shift=1)
    X[np.random.default_rng(0).random(X.shape) < missing] = np.nan
    other_X, other_y, rows = X.copy(), y.copy(), np.arange(10, 60)
    other_X[:10], other_y[:10] = 3 * X[50:] + 1, 1 - y[:10]

    def choice_on(samples):
        choice = procedure.select(samples, rows, (0,))
        return list(choice.ranking), choice.n_selected

    assert choice_on(samples_of(X, y)) == choice_on(samples_of(other_X, other_y))


def test_a_learner_without_importances_of_its_own_keeps_the_markers():
    X, y = planted(90, 12, 3)
    settings = ClusterScorerMethod(n_clusters=1, drop_fraction=0.5, repetitions=0, scoring_splits=1)
    learner = make_pipeline(RandomForestClassifier(10))
    assert {0, 1, 2} <= set(panel_of(choose(ClusterScorer(settings, estimator=learner), samples_of(X, y))))


def test_the_evaluation_has_no_more_levels_than_the_filter_leaves_features():
    assert list(ClusterScorer(ClusterScorerMethod(filter_size=3)).levels(samples_of(*planted()))) == [1, 2, 3]
