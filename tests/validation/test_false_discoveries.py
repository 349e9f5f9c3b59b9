import numpy as np
import pytest
from scipy.stats import false_discovery_control

from cabc_backend.outcomes.continuous import Continuous
from cabc_backend.outcomes.covariates import Covariates
from cabc_backend.outcomes.survival import Survival
from cabc_backend.preprocess.prepare import prepare
from cabc_backend.selection.filters import benjamini_hochberg
from cabc_backend.validation.false_discoveries import measure_luck
from tests.analyses.quick import ANALYSES, run
from tests.synthetic import planted, samples_of, table_of


def luck_of(samples):
    rows = np.arange(len(samples.subjects))
    return measure_luck(prepare(samples, None, rows).for_selection, rows, (0,))


@pytest.mark.parametrize("n_features", [60, 500], ids=["all compete", "the best compete"])
@pytest.mark.parametrize("kind", ["classes", "continuous", "survival"])
def test_markers_pass_and_noise_does_not(kind, n_features):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(90, n_features))
    score = 1.5 * X[:, :2].sum(axis=1)
    outcome = {
        "classes": score + rng.logistic(size=90) > 0,
        "continuous": Continuous(score + rng.normal(size=90)),
        "survival": Survival(rng.exponential(np.exp(-score)), rng.random(90) < 0.8, 1.0),
    }[kind]
    q_values, p_false = luck_of(samples_of(X, outcome))
    assert (q_values[:2] <= 0.1).all() and (q_values[2:] <= 0.1).mean() < 0.04
    assert p_false[:2].max() < 0.2 and p_false[2:].mean() > 0.9


def test_decoys_keep_the_rows_of_a_subject_together():
    """Were they shuffled row by row, these copies would make every table's best feature a discovery."""
    subjects, n_found = np.repeat(np.arange(20), 5), 0
    for seed in range(6):
        X, y = planted(20, 50, shift=0, seed=seed)
        n_found += (luck_of(samples_of(X[subjects], y[subjects], subjects)).q_values <= 0.1).any()
    assert n_found <= 2


def test_markers_pass_although_no_two_subjects_have_equally_many_rows():
    """Decoys that moved only between subjects of one size would be the features themselves."""
    rng, subjects, q_values = np.random.default_rng(0), np.repeat(np.arange(30), np.arange(30) + 1), []
    for seed in range(4):
        X, y = planted(30, 30, n_markers=3, shift=2, seed=seed)
        noisy = X[subjects] + 0.3 * rng.normal(size=(len(subjects), 30))
        q_values.append(luck_of(samples_of(noisy, y[subjects], subjects)).q_values)
    passes = np.array(q_values) <= 0.1
    assert passes[:, :3].mean() > 0.8 and passes[:, 3:].mean() < 0.05


def test_a_feature_of_the_batch_is_no_discovery():
    X, y = planted(120, 40, n_markers=1)
    batch = y ^ (np.arange(120) % 5 == 0)
    X[:, 1:11] += 2 * batch[:, None]
    samples = samples_of(X, y)
    assert (luck_of(samples).q_values[1:11] <= 0.1).any()
    q_values = luck_of(samples._replace(covariates=Covariates(batch, np.empty((0, 120))))).q_values
    assert list(np.flatnonzero(q_values <= 0.1)) == [0]


@pytest.mark.parametrize("analysis", ANALYSES)
def test_a_rate_delivers_only_what_passes_which_may_be_nothing(analysis):
    result = run(analysis, table_of(*planted(n_markers=2, shift=2)), false_discovery_rate=0.1, validation="none")
    features = result.tables["features"].to_pandas()
    assert result.panel and features.q_value[features.selected].max() <= 0.1
    result = run(analysis, table_of(*planted(shift=0)), false_discovery_rate=0.05, validation="holdout")
    assert (result.panel, result.summary["expected_false"], result.summary["better_than_chance"]) == ([], 0, False)
    assert result.tables["selected"].schema.names == ["class"]


def test_adjusted_p_values_are_scipys_and_absent_tests_count():
    p_values = np.random.default_rng(0).random(50) ** 3
    np.testing.assert_allclose(benjamini_hochberg(p_values, 50), false_discovery_control(p_values))
    with_absent = false_discovery_control(np.append(p_values, np.ones(30)))[:50]
    np.testing.assert_allclose(benjamini_hochberg(np.append(p_values, np.nan), 80), [*with_absent, np.nan])
