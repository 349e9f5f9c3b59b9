"""Artefacts that pass as biomarkers: depth, batches, clinical variables, subjects, leaks and lucky seeds."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.datasets import load_digits

from cabc_backend import select_features
from tests.analyses import quick
from tests.analyses.quick import ANALYSES
from tests.synthetic import planted, sequenced, table_of

SELECTORS = ["rce-ife", "select"]
MARKERS = [f"g{number:04}" for number in range(5)]
SEEDS = range(3)
QUICK = {"repetitions": 1, "n_trees": 10, "outer_repeats": 1, "outer_folds": 3}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def run(analysis, table, **settings):
    return quick.run(analysis, table, **{"n_trees": 10, "outer_folds": 3} | settings)


def said(result, words):
    return any(words in warning for warning in result.warnings)


def n_certified(results):
    """A true 95% interval certifies one noise table in forty, so tests allow one among their three."""
    return sum(result.summary["better_than_chance"] for result in results)


def deeper_cases(seed, usual_depth, shift=0.0):
    y = np.arange(200) % 2
    depths = usual_depth * np.exp(np.random.default_rng(seed).normal(0.8 * y, 0.5))
    return table_of(sequenced(depths, 30, shift=shift * y, seed=seed), y)


@pytest.mark.parametrize("usual_depth", [100, 100_000], ids=["mostly zeros", "no zeros"])
def test_sequencing_depth_is_no_biomarker(usual_depth):
    results = [run(analysis, deeper_cases(seed, usual_depth)) for seed, analysis in enumerate(ANALYSES)]
    assert all(said(result, "raw counts, and were normalised") for result in results)
    assert all("adjusted for sequencing depth" in result.summary["verdict"] for result in results)
    assert n_certified(results) <= 1
    assert np.mean([result.summary["auc"] for result in results]) < 0.62


def test_depth_passes_only_if_the_normalisation_is_switched_off_and_markers_show_through_it():
    assert run("select", deeper_cases(0, 100_000), normalisation="none").summary["better_than_chance"]
    assert run("select", deeper_cases(0, 100), normalisation="clr").summary["adjusted_for"] == ["sequencing depth"]
    result = run("select", deeper_cases(0, 100_000, shift=0.6))
    assert result.summary["better_than_chance"]
    assert set(result.panel[:2]) <= set(MARKERS[:3])


@pytest.mark.parametrize("kind", ["genotypes", "questionnaire", "digits"])
def test_whole_numbers_that_are_no_counts_are_left_alone(kind):
    rng = np.random.default_rng(0)
    X = {
        "genotypes": lambda: rng.binomial(2, rng.uniform(0.05, 0.5, 100), (100, 100)),
        "questionnaire": lambda: np.clip(rng.normal(3, 1, (100, 1)) + rng.normal(size=(100, 40)), 1, 5).round(),
        "digits": lambda: load_digits().data[:100],
    }[kind]()
    table = table_of(X, np.arange(100) % 2)
    result = run("select", table, validation="none")
    assert (result.summary["normalisation"], result.summary["adjusted_for"]) == (None, [])
    assert result.tables["selected"].equals(table.select([*result.panel, "class"]))


def test_noise_adds_nothing_to_a_good_clinical_test():
    results = []
    for seed, analysis in enumerate(ANALYSES):
        (X, y), rng = planted(100, 40, 0, seed=seed), np.random.default_rng(seed + 100)
        clinical = {"test": np.exp(rng.normal(2.4 * y)), "sex": rng.choice(["m", "f"], 100)}
        results.append(run(analysis, table_of(X, y, **clinical), always_keep=list(clinical)))
    assert all(result.summary["null_score"] > 0.88 for result in results)
    assert sum("not shown to add to 'sex' and 'test'" in result.summary["verdict"] for result in results) >= 2


@pytest.mark.parametrize("analysis", SELECTORS)
def test_copies_of_a_known_predictor_give_way_to_a_true_marker(analysis):
    for seed in SEEDS:
        rng = np.random.default_rng(seed)
        age, X = rng.normal(size=200), rng.normal(size=(200, 30))
        y = (2 * age + 1.5 * X[:, 0] + rng.logistic(size=200) > 0).astype(int)
        copies = {f"copy {number}": age + 0.3 * rng.normal(size=200) for number in range(5)}
        table = table_of(X, y, age=60 + 10 * age, **copies)
        result = run(analysis, table, always_keep=["age"], validation="none")
        assert result.panel[:2] == ["age", "g0000"]
        assert not set(result.panel) & set(copies)


def batched(share_of_cases, n_markers=0, seed=0):
    """Two batches of 60 that differ in every feature, and the table of their samples."""
    rng, batch = np.random.default_rng(seed), np.arange(120) // 60
    y = (np.arange(120) % 60 < 60 * np.where(batch, share_of_cases, 1 - share_of_cases)).astype(int)
    X = rng.normal(size=(120, 40)) + batch[:, None] * rng.normal(size=40)
    X[:, :n_markers] += 1.5 * y[:, None]
    ids = [f"S{row}" for row in range(120)]
    data = table_of(X, y).drop_columns("class").add_column(0, "sample", [ids])
    return data, pa.table({"sample": ids, "class": y, "batch": batch + 1})


def select(data, samples, **settings):
    return select_features(data, "class", samples=samples, **QUICK | settings)


@pytest.mark.parametrize("name", ["batch", "Plate ID", "sequencingRun", "Study centre"])
def test_a_batch_that_is_the_class_cannot_be_told_from_it(name):
    data, samples = batched(1.0)
    summary = select(data, samples.rename_columns(["sample", "class", name])).summary
    assert f"The outcome and {name!r} cannot be told apart" in summary["verdict"]
    assert (summary["better_than_chance"], summary["score"]) == (False, None)


@pytest.mark.parametrize("method", ["cabc", "rce-ife"])
def test_an_unbalanced_batch_is_no_biomarker_and_hides_none(method):
    results = [select(*batched(0.8, seed=seed), method=method) for seed in SEEDS]
    assert all(result.summary["adjusted_for"] == ["batch"] for result in results)
    assert n_certified(results) <= 1
    assert select(*batched(0.8), method=method, guess_batches=False).summary["better_than_chance"]
    for settings in ({}, {"site": "batch"}):
        marked = select(*batched(0.8, n_markers=5), method=method, n_features_to_select=5, **settings)
        assert marked.summary["better_than_chance"]
        assert len(set(marked.panel) & set(MARKERS)) >= 4


@pytest.mark.parametrize(
    ("name", "spell"), [("customer_no", lambda n: 1000 + n), ("patient_id", "P{}".format), ("herd", "h{}".format)]
)
def test_repeated_subjects_with_random_labels_are_at_chance(name, spell):
    results = []
    for seed in SEEDS:
        (X, y), rng = planted(30, 10, 0, seed=seed), np.random.default_rng(seed + 100)
        who = rng.permutation(np.arange(120) // 4)
        table = table_of(X[who] + 0.2 * rng.normal(size=(120, 10)), y[who], **{name: list(map(spell, who))})
        results.append(run("select", table))
    assert all(said(result, f"{name!r} repeats like an id") and name not in result.panel for result in results)
    assert n_certified(results) <= 1
    assert run("select", table, guess_subject=False).summary["baseline_auc"] > 0.7


@pytest.mark.parametrize("values", [("Sample", "QC"), (0, 1)])
def test_a_column_that_gives_away_one_class_is_named_and_the_classes_are_shown_apart(values):
    X, y = planted(80, 20, 0, n_classes=4)
    result = run("select", table_of(X, y, SampleType=np.array(values)[(y == 3).astype(int)]))
    assert said(result, "The class 'c3' is given away by 'SampleType'")
    by_class = {row["class"]: row["auc"] for row in result.tables["validation"].to_pylist()[:5]}
    assert by_class["c3"] > 0.95 > 0.85 > max(by_class["c0"], by_class["c1"], by_class["c2"])


def test_a_drug_that_only_patients_take_is_named_and_can_be_adjusted_for():
    X, y = planted(200, 30, 0)
    treated = (y == 1) & (np.arange(200) % 2 == 0)
    X[:, :3] += 3 * treated[:, None]
    table = table_of(X, y, metformin=treated.astype(int))
    assert said(run("select", table, validation="none"), "value of 'metformin' are of the class 'c1'")
    assert "'metformin' in the panel may give the outcome away" in run("select", table).summary["verdict"]
    assert not run("select", table, adjust_for=["metformin"]).summary["better_than_chance"]


@pytest.mark.parametrize("summary_row", ["__no_feature", "N_unmapped", "UNMAPPED"])
def test_a_counters_summary_is_no_feature(summary_row):
    y, ids = np.arange(30) % 2, [f"S{row}" for row in range(30)]
    counts = np.column_stack([sequenced([10_000] * 30, 30), 5000 + 4000 * y + np.arange(30)])
    matrix = pa.table({"gene": [*(f"G{n}" for n in range(30)), summary_row], **dict(zip(ids, counts, strict=True))})
    found = select(matrix, pa.table({"sample": ids, "class": y}), validation="none")
    assert found.tables["features"].set_index("feature").loc[summary_row, "status"] == "counter summary"
    assert found.summary["n_candidates"] == 30


def test_values_under_the_detection_limit_are_filled_low():
    X, y = planted(100, 60, 0)
    X += np.linspace(-1.5, 2, 60)
    X[:, 0] += 2.5 * y - 0.5
    X[:, 0] = np.where(X[:, 0] > 0, np.random.default_rng(1).uniform(1, 2, 100), -1)  # only its presence tells
    X[X < 0] = np.nan
    result = run("select", table_of(X, y))
    assert said(result, "under the detection limit")
    assert "lowest value" in result.summary["method"]
    best = result.tables["features"].to_pylist()[0]
    assert (best["feature"], best["missing_share"]) == ("g0000", pytest.approx(np.isnan(X[:, 0]).mean()))
    assert best["higher_in"] == "c1" and best["effect_size_low"] > 0.5
    assert "median" in run("select", table_of(X, y), missing_values="median", validation="none").summary["method"]


def test_the_seed_hardly_matters():
    table = table_of(*planted(60, 30, 3, shift=0.8))
    summaries = [run("select", table, outer_folds=5, outer_repeats=None, random_state=seed).summary for seed in SEEDS]
    assert np.ptp([summary["auc"] for summary in summaries]) < 0.08
    assert np.ptp([summary["n_selected"] for summary in summaries]) <= 2


def test_the_verdict_says_that_a_panel_is_unstable_and_worse_than_all_features():
    verdict = run("select", table_of(*planted(80, 400, 400, shift=0.3)), n_features_to_select=3).summary["verdict"]
    assert "unstable" in verdict
    assert "worse than a model of all features" in verdict


def test_what_ran_is_recorded():
    result = run("select", table_of(*planted(20, 20)), outer_folds=20)
    assert result.settings.outer_folds == 10
    assert "10-fold" in result.summary["validation_scheme"]
    assert said(result, "only 10 validation folds, and not 20")
