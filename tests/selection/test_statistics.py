"""Metrics, filters, intervals and aggregation against outside implementations and published values."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.impute import SimpleImputer

from cabc_backend.engine.jobs import Ragged
from cabc_backend.outcomes.class_metrics import ClassPredictions
from cabc_backend.outcomes.kinds import CLASSES
from cabc_backend.preprocess.impute import take
from cabc_backend.preprocess.vectors import unit_vectors
from cabc_backend.selection.aggregation import robust_rank_scores, stability
from cabc_backend.selection.clustering import cluster
from cabc_backend.selection.filters import associate
from tests.synthetic import planted, samples_of


@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_metrics_are_scikit_learns(n_classes):
    rng = np.random.default_rng(n_classes)
    y, tests = np.arange(90) % n_classes, Ragged.of([np.arange(40), np.arange(30, 90)])
    scores = rng.normal(size=(3, 100, n_classes)).round(1).astype(np.float32)  # ties, signs, both zeros
    ours = ClassPredictions(scores, y, tests)
    average = "binary" if n_classes == 2 else "macro"
    for model in range(3):
        for split, (truth, score) in enumerate(
            zip(tests.lists(y[tests.items]), tests.lists(scores[model]), strict=True)
        ):
            guess, labels = score.argmax(axis=1), range(n_classes == 2, n_classes)
            expected = {
                "accuracy": metrics.accuracy_score(truth, guess),
                "balanced_accuracy": metrics.balanced_accuracy_score(truth, guess),
                "sensitivity": metrics.recall_score(truth, guess, average=average),
                "specificity": np.mean([metrics.recall_score(truth != k, guess != k) for k in labels]),
                "precision": metrics.precision_score(truth, guess, average=average),
                "f_measure": metrics.f1_score(truth, guess, average=average),
                "auc": np.mean([metrics.roc_auc_score(truth == k, score[:, k]) for k in labels]),
                "kappa": metrics.cohen_kappa_score(truth, guess),
            }
            assert {name: ours.overall(name)[model, split] for name in expected} == pytest.approx(expected)
            assert ours.by_class("kappa")[model, split, 1] == pytest.approx(
                metrics.cohen_kappa_score(truth == 1, guess == 1)
            )
            (tn, fp), (fn, tp) = metrics.multilabel_confusion_matrix(truth, guess, labels=labels).sum(axis=0)
            assert [ours.overall(name)[model, split] for name in CLASSES.counts] == [tp, fp, tn, fn]


@pytest.mark.parametrize("test", ["t-test", "levene"])
@pytest.mark.parametrize(("n_classes", "missing"), [(2, 0), (2, 0.3), (4, 0), (4, 0.2)])
def test_the_filter_orders_as_scipys_tests_do(test, n_classes, missing):
    X, y = planted(80, 30, n_classes=n_classes)
    X = (X + 1000).astype(np.float32)
    X[np.random.default_rng(1).random(X.shape) < missing] = np.nan
    X[:, 7], rows = np.float32(0.1), np.arange(70)

    def p(x):
        groups = [x[rows][(y[rows] == k) & ~np.isnan(x[rows])].astype(float) for k in range(n_classes)]
        return (stats.levene(*groups, center="mean") if test == "levene" else stats.f_oneway(*groups)).pvalue

    expected = sorted(set(range(30)) - {7}, key=lambda column: p(X[:, column]))
    assert associate(samples_of(X, y), rows, test).order().tolist() == [*expected, 7]


def test_missing_values_take_the_median_of_the_training_rows():
    X, y = planted(30, 8)
    X[np.random.default_rng(0).random(X.shape) < 0.3] = np.nan
    X[:20, 0] = np.nan
    ours = take(samples_of(X, y), np.arange(8), np.arange(20), np.arange(20, 30)).values.T
    theirs = SimpleImputer(strategy="median", keep_empty_features=True).fit(X[:20]).transform(X)
    np.testing.assert_allclose(ours, theirs, atol=1e-6)


def test_k_means_ends_with_each_feature_nearest_its_own_centre():
    vectors = unit_vectors(planted(8, 40)[0].T)
    groups = cluster(vectors, 6, "k-means", np.random.default_rng(0))
    centres = np.array([vectors[group].mean(axis=0) for group in groups])
    assert sorted(np.concatenate(groups)) == list(range(40))
    for number, group in enumerate(groups):
        assert set(np.linalg.norm(vectors[group, None] - centres, axis=2).argmin(axis=1)) == {number}


def test_robust_rank_aggregation_gives_the_published_check_values():
    def score(*places):
        others = list(range(1, 10))
        return robust_rank_scores([np.array(others if p is None else np.insert(others, p - 1, 0)) for p in places], 10)[
            0
        ]

    assert [score(1, 2, 9), score(1, None, None), score(1)] == pytest.approx([0.312, 0.813, 0.1], abs=5e-4)


def test_stability_is_one_for_equal_panels_and_zero_for_random_ones():
    rng = np.random.default_rng(0)
    assert stability([np.arange(5)] * 3, 100) == 1
    assert stability([rng.choice(100, 10, replace=False) for _ in range(200)], 100) == pytest.approx(0, abs=0.01)
    # For two panels of one size it is Kuncheva's index.
    assert stability([np.arange(10), np.arange(4, 14)], 100) == pytest.approx((6 * 100 - 100) / (10 * 90))
