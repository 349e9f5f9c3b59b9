"""Metrics, filters, intervals and aggregation against outside implementations and published values."""

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics
from sklearn.impute import SimpleImputer

from cabc_backend.engine.jobs import Ragged
from cabc_backend.outcomes import intervals
from cabc_backend.outcomes.class_metrics import Predictions
from cabc_backend.outcomes.class_performance import ROC_GRID, Performance
from cabc_backend.preprocess.impute import take, unit_vectors
from cabc_backend.selection.aggregation import robust_rank_scores, stability
from cabc_backend.selection.clustering import cluster
from cabc_backend.selection.filters import order_by_test
from cabc_backend.validation.substitutes import effects
from tests.synthetic import planted, samples_of


@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_metrics_are_scikit_learns(n_classes):
    rng = np.random.default_rng(n_classes)
    y, tests = np.arange(90) % n_classes, Ragged.of([np.arange(40), np.arange(30, 90)])
    scores = rng.normal(size=(3, 100, n_classes)).round(1).astype(np.float32)  # ties, signs, both zeros
    ours = Predictions(scores, y, tests)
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
            assert ours.confusion()[model, split].tolist() == [tp, fp, tn, fn]


def test_a_fold_without_a_class_is_missing_and_counted_and_votes_are_not_pooled():
    y = np.array([0, 1, 0, 1, 0, 0])
    positive = np.array([0.1, 0.2, 0.8, 0.9, 0.95, 0.95], np.float32)  # pooled, the AUC would be 0.375
    scores = np.stack([1 - positive, positive], axis=1)[None]
    performance = Performance(samples_of(np.zeros((6, 1)), y), np.split(scores, 3, axis=1), np.split(np.arange(6), 3))
    assert np.isnan(performance.predictions.overall("auc")[0, 2])
    assert (performance.mean(0, "auc"), performance.n_undefined()) == (1, 1)


def test_the_roc_curve_has_the_auc_as_its_area():
    X, y = planted(200, 1, 1)
    scores = np.stack([-X, X], axis=2).round(1).transpose(1, 0, 2)
    performance = Performance(samples_of(X, y), np.split(scores, 2, axis=1), np.split(np.arange(200), 2))
    assert metrics.auc(ROC_GRID, performance.roc(0, 1)) == pytest.approx(performance.mean(0, "auc"), abs=0.005)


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
    assert order_by_test(samples_of(X, y), rows, test).tolist() == [*expected, 7]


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


def test_proportion_intervals_are_clopper_pearsons():
    for right, n in [(14, 14), (0, 9), (30, 47)]:
        expected = stats.binomtest(right, n).proportion_ci()
        assert intervals.proportion_interval(right / n, n, 1) == pytest.approx(tuple(expected))


def test_the_auc_interval_of_a_fixed_model_covers_the_truth():
    rng, truth, covered = np.random.default_rng(0), stats.norm.cdf(1.5 / np.sqrt(2)), 0
    for _ in range(500):
        auc = np.mean(rng.normal(1.5, size=(15, 1)) > rng.normal(size=30))
        low, high = intervals.auc_interval(auc, np.array([15, 30]), np.array([30, 15]), 1)
        covered += low <= truth <= high
    assert 0.93 <= covered / 500 <= 0.985


def test_effect_sizes_are_hedges_g():
    X, y = planted(40, 2, 2)
    X[:, 1] *= -1
    highest, size = effects(samples_of(X, y), np.arange(2))
    t = stats.ttest_ind(X[y == 1], X[y == 0]).statistic
    assert highest.tolist() == [1, 0]
    assert size == pytest.approx(np.abs(t) * np.sqrt(2 / 20) * (1 - 3 / 151), rel=1e-5)
