"""Inputs on which feature selection tends to mislead, each with its right result."""

import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv

from cabc_backend.analyses.cluster_scorer import ScorerAnalysis
from cabc_backend.outcomes import splits
from tests.analyses.quick import ANALYSES, run
from tests.shared_data import shared_file
from tests.synthetic import planted, table_of

SELECTORS = ["rce-ife", "select"]


@pytest.mark.parametrize("analysis", SELECTORS)
def test_noise_does_not_beat_chance(analysis):
    cheaper = {"n_trees": 10} | ({"stop_on_accuracy": False} if analysis == "select" else {"repetitions": 1})
    results = [run(analysis, table_of(*planted(60, 5000, 0, seed=seed)), **cheaper) for seed in range(20)]
    assert 0.4 < np.mean([result.summary["auc"] for result in results]) < 0.6
    refused = [result for result in results if not result.summary["better_than_chance"]]
    assert len(refused) >= 18
    assert all("not shown to be better than chance" in result.warnings[0] for result in refused)


def repeated_subjects(seed):
    X, y = planted(20, 50, 0, seed=seed)
    X = np.repeat(X, 5, axis=0) + np.random.default_rng(seed).normal(0, 0.01, (100, 50))
    return table_of(X, np.repeat(y, 5), patient=[f"P{row // 5}" for row in range(100)])


@pytest.mark.parametrize("analysis", ANALYSES)
def test_no_subject_is_on_both_sides_of_any_split(analysis):
    # Near-identical rows on both sides would be told apart perfectly, in inner splits as in outer ones.
    results = [run(analysis, repeated_subjects(seed), subject="patient", n_trees=10) for seed in range(12)]
    assert 0.35 < np.mean([result.summary["auc"] for result in results]) < 0.65
    assert np.mean([result.tables["performance"]["auc"][0].as_py() for result in results]) < 0.7
    assert results[0].summary["n_subjects"] == 20
    if analysis == "score-clusters":
        assert np.mean([result.tables["clusters"]["score"].to_numpy().mean() for result in results]) < 0.6


@pytest.mark.parametrize("analysis", ANALYSES)
def test_inner_splits_know_the_subjects(analysis, monkeypatch):
    strata, rows_per_subject = splits._strata, set()

    def watched(samples, rows):
        subject_of, stratum = strata(samples, rows)
        rows_per_subject.add(np.bincount(subject_of).max())
        return subject_of, stratum

    monkeypatch.setattr(splits, "_strata", watched)
    run(analysis, repeated_subjects(0), subject="patient")
    assert rows_per_subject == {5}


def test_a_repeating_id_without_a_subject_column_is_named():
    result = run("select", repeated_subjects(0))
    assert any("'patient'" in warning and "subject" in warning for warning in result.warnings)
    assert "patient" not in result.summary["panel"]


@pytest.fixture(scope="module")
def hmp2():
    import pandas as pd

    taxa, meta = (
        pd.read_csv(shared_file(f"user-files/HMP2_{name}.tsv"), sep="\t", index_col=0)
        for name in ("taxonomy", "metadata")
    )
    meta["class"] = np.where(meta["diagnosis"] == "nonIBD", "healthy", "IBD")
    return pa.Table.from_pandas(
        taxa.join(meta[["class", "subject", "dysbiosis_binary"]], how="inner"), preserve_index=False
    )


@pytest.mark.parametrize("analysis", SELECTORS)
def test_hmp2_looks_good_only_when_split_by_row(analysis, hmp2):
    cheaper = {"n_trees": 20} | ({"stop_on_accuracy": False} if analysis == "select" else {"repetitions": 1})
    by_row = run(analysis, hmp2, exclude=["subject", "dysbiosis_binary"], guess_subject=False, **cheaper)
    assert by_row.summary["baseline_auc"] > 0.95
    summary = run(analysis, hmp2, exclude=["subject", "dysbiosis_binary"], **cheaper).summary
    assert 0.55 < summary["baseline_auc"] < 0.70
    assert summary["auc"] < 0.70
    within = run(analysis, hmp2, target="dysbiosis_binary", subject="subject", exclude=["class"], **cheaper)
    assert within.summary["better_than_chance"]


def test_golubs_most_variable_genes_give_a_panel():
    table = csv.read_csv(shared_file("data/golub.csv"))
    genes = table.drop_columns(["sample", "class"])
    widest = np.argsort([-column.to_numpy().var() for column in genes.columns])[:150]
    summary = run("select", genes.select(widest.tolist()).append_column("class", table["class"])).summary
    assert 0 < summary["n_selected"] < 50
    assert summary["auc"] > 0.9


@pytest.mark.parametrize("analysis", SELECTORS)
def test_near_copies_of_a_selected_marker_are_its_substitutes(analysis):
    X, y = planted(100, 80, 31, shift=0.6)
    X[:, :20] = (X[:, :1] + 2 * y[:, None]) + np.random.default_rng(1).normal(0, 0.1, (100, 20))
    result, copies = run(analysis, table_of(X, y), validation="none"), {f"g{n:04}" for n in range(20)}
    best = result.summary["panel"][0]
    pairs = result.tables["substitutes"].to_pylist()
    assert best in copies
    assert (
        {row["substitute"] for row in pairs if row["feature"] == best} == copies - set(result.summary["panel"]) != set()
    )


def test_a_true_text_predictor_wins_under_its_own_name():
    rng = np.random.default_rng(1)
    grade = rng.integers(3, size=200)
    y = rng.random(200) < np.array([0.1, 0.9, 0.2])[grade]
    text = {
        "grade": np.array(["high", "low", "mid"])[grade],
        "town": [f"t{n}" for n in rng.integers(40, size=200)],
    }
    assert run("select", table_of(np.empty((200, 0)), y, **text)).summary["panel"] == ["grade"]


def test_fourteen_right_of_fourteen_is_no_certainty():
    table = table_of(*planted(70, shift=8))
    tables = run("select", table, validation="holdout").tables
    assert max(tables["performance"]["auc_low"].to_pylist()) < 0.8
    overall = tables["validation"].to_pylist()[0]
    assert (overall["n_subjects"], overall["accuracy"]) == (14, 1)
    assert overall["accuracy_low"] == pytest.approx(0.768, abs=0.001)
    assert overall["auc_low"] < 0.8
    lower_limits = {run("rce-ife", table, repetitions=count).summary["auc_low"] for count in (1, 8)}
    assert len(lower_limits) == 1


@pytest.mark.parametrize("analysis", ANALYSES)
def test_an_outcome_in_disguise_and_a_row_number_are_named(analysis):
    X, y = planted(n_markers=0)
    y = np.sort(y)
    warnings = " ".join(run(analysis, table_of(X, y, dose=y * 5 + X[:, 0] / 10, row=np.arange(60))).warnings)
    assert "'dose'" in warnings
    assert "'row'" in warnings


@pytest.mark.parametrize("analysis", ANALYSES)
def test_column_order_and_thread_count_change_nothing(analysis):
    table = table_of(*planted(n_features=1200, shift=0.7))
    reversed_table = table.select(range(table.num_columns)[::-1])
    one, other = run(analysis, table, n_jobs=1), run(analysis, reversed_table, n_jobs=3)
    assert (one.summary, one.tables) == (other.summary, other.tables)
    assert run(analysis, table, random_state=1).tables["features"] != one.tables["features"]


def test_cluster_scorers_interval_allows_for_a_lucky_and_for_an_unlucky_step(monkeypatch):
    table = table_of(*planted(80, shift=0.8))
    allowed = run("score-clusters", table, always_keep=("g0000",)).summary
    monkeypatch.setattr(ScorerAnalysis, "variance_factor", 1.0)
    plain = run("score-clusters", table, always_keep=("g0000",)).summary
    for name in ("score", "added_value"):
        assert allowed[f"{name}_low"] < plain[f"{name}_low"] < plain[f"{name}_high"] < allowed[f"{name}_high"]
    assert (allowed["score"], allowed["null_score"]) == (plain["score"], plain["null_score"])
