"""The tables and summaries of the three selection analyses."""

import json

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from cabc_backend.outcomes.kinds import CLASSES
from cabc_backend.report import render
from cabc_backend.results import schemas
from cabc_backend.runtime.errors import InputError
from tests.analyses.quick import ANALYSES, run
from tests.synthetic import planted, table_of

X, Y = planted(shift=2)


@pytest.mark.parametrize("validation", ["nested", "holdout", "none"])
@pytest.mark.parametrize("analysis", ANALYSES)
def test_tables_have_their_declared_schemas_and_agree_with_each_other(analysis, validation):
    result = run(analysis, table_of(X, Y, note=["x"] * 60), validation=validation)
    tables, panel = dict(result.tables), result.summary["panel"]
    assert tables.pop("selected").column_names == [*panel, "class"]
    tables["predictions"] = tables["predictions"].drop_columns("row")
    assert {name: table.schema for name, table in tables.items()} == schemas.schemas_of(analysis, CLASSES)
    features = tables["features"].to_pydict()
    assert features["feature"][: len(panel)] == panel
    assert features["rank"] == [*range(1, 41), None]
    assert features["selected"] == [True] * len(panel) + [False] * (41 - len(panel))
    assert features["higher_in"][0] == "c1"
    assert sum(tables["performance"]["chosen"].to_pylist()) == 1
    assert result.summary["better_than_chance"] is (None if validation == "none" else True)
    json.dumps(result.summary, allow_nan=False)


def test_the_level_table_is_the_mean_of_the_repetitions():
    tables = run("rce-ife", table_of(*planted(shift=0.8)), validation="none", repetitions=6).tables
    each, levels = (
        tables["repetitions"].to_pandas(),
        tables["performance"].to_pandas().set_index("n_clusters"),
    )
    np.testing.assert_allclose(each.accuracy, (each.true_positives + each.true_negatives) / 6)
    for column in ("n_features", *CLASSES.metrics):
        by_level = each.groupby("n_clusters", sort=False)[column]
        np.testing.assert_allclose(levels[[column, f"{column}_sd"]], by_level.agg(["mean", "std"]), atol=1e-12)


def test_the_controls_of_the_level_table_are_near_chance():
    table = run("select", table_of(*planted(200, 30, 1, shift=3)), validation="none").tables["performance"]
    last = table.to_pylist()[-1]
    assert last["n_features"] == 1
    assert last["auc_low"] > 0.8
    assert abs(last["unselected_auc"] - 0.5) < 0.15
    assert abs(np.mean(table["permuted_auc"].to_pylist()) - 0.5) < 0.15


def test_the_published_cabc_protocol_has_the_papers_hold_out():
    result = run("select", table_of(*planted(100, shift=1)), protocol="published")
    assert result.settings.validation == "holdout"
    assert result.tables["validation"]["n_subjects"][0].as_py() == 20
    first = result.tables["performance"].to_pylist()[0]
    assert first["auc_low"] < first["auc"] < first["auc_high"]


@pytest.mark.parametrize("analysis", ANALYSES)
def test_more_classes_get_figures_per_class(analysis):
    rows = run(analysis, table_of(*planted(n_markers=6, shift=3, n_classes=3))).tables["validation"].to_pylist()
    assert [row["class"] for row in rows] == [None, "c0", "c1", "c2"] * 2
    assert rows[0]["auc"] == pytest.approx(np.mean([row["auc"] for row in rows[1:4]]))
    assert rows[0]["balanced_accuracy"] == pytest.approx(np.mean([row["sensitivity"] for row in rows[1:4]]))


def test_the_positive_class_swaps_sensitivity_and_specificity():
    table = table_of(*planted(shift=0.8))
    for positive, other in [("c0", "c1"), ("c1", "c0")]:
        rows = run("score-clusters", table, positive_class=positive).tables["validation"].to_pylist()[:3]
        by_class = {row["class"]: row["sensitivity"] for row in rows}
        assert (rows[0]["sensitivity"], rows[0]["specificity"]) == (by_class[positive], by_class[other])


def groups_table(groups):
    pairs = [(name, f"g{column:04}") for name, columns in groups.items() for column in columns]
    return pa.table(list(zip(*pairs, strict=True)), names=["group", "feature"])


GROUPS = {"planted": [0, 1, 2, 3, 3, 999], "one": [1], "unknown": [998]} | {
    f"noise {start}": range(start, start + 8) for start in range(4, 32, 4)
}


@pytest.mark.parametrize("learner", ["forest", "svm"])
def test_planted_groups_rank_first(learner):
    result = run("score-clusters", table_of(X, Y), groups_table(GROUPS), learner=learner, n_clusters_to_keep=1)
    clusters = result.tables["clusters"].to_pylist()
    assert [(row["cluster"], row["n_features"], row["n_listed"]) for row in clusters[:2]] == [
        ("planted", 4, 5),
        ("one", 1, 1),
    ]
    assert (clusters[-1]["cluster"], clusters[-1]["score"], clusters[-1]["n_features"]) == (
        "unknown",
        None,
        0,
    )
    assert clusters[0]["rra_score"] < min(row["rra_score"] for row in clusters[2:-1])
    assert sorted(result.summary["panel"]) == ["g0000", "g0001", "g0002", "g0003"]
    assert result.tables["performance"]["n_clusters"].to_pylist() == list(range(1, 10))
    assert sum(result.tables["members"]["importance"].to_pylist()) == pytest.approx(9)


def test_rce_ife_eliminates_given_groups():
    result = run("rce-ife", table_of(X, Y), groups_table(GROUPS))
    assert result.tables["performance"]["n_clusters"].to_pylist() == [5, 2, 1]
    assert sorted(result.summary["panel"]) == ["g0000", "g0001", "g0002", "g0003"]
    sets, members = (result.tables[name].to_pandas() for name in ("clusters", "members"))
    kept = members[members.cluster.isin(sets.cluster[sets.selected])]
    assert set(kept.feature[kept.selected]) == set(result.panel)
    assert sets.score.is_monotonic_decreasing and sets.score.sum() == pytest.approx((5 + 2 + 1) / 3)
    report = render(result)
    assert (
        report.html.index(sets.cluster[0]) < report.html.index("g0000") and next(iter(report.figures)) == "performance"
    )


def test_asking_for_more_than_exists_gives_a_notice():
    result = run("rce-ife", table_of(X[:, :7], Y), n_features_to_select=50, validation="none")
    assert result.summary["n_selected"] == 7
    assert "cluster counts are 7, 5, 2, 1" in " ".join(result.warnings)
    assert "only 7 candidates" in " ".join(result.warnings)


def test_leaving_out_sites_exposes_a_signal_that_does_not_travel():
    site = np.arange(120) % 3
    values, y = planted(120, 10, 0)
    values[np.arange(120), site] += 6 * (y - 0.5)  # each site has a marker of its own
    table = table_of(values, y, site=[f"s{number}" for number in site])
    assert run("select", table, exclude=["site"]).summary["auc"] > 0.85
    summary = run("select", table, site="site").summary
    assert summary["validation_scheme"] == "leaving out each of 3 sites in turn"
    assert summary["auc"] < 0.7


def test_sites_that_hold_one_class_each_are_refused():
    with pytest.raises(InputError, match="'site', class 'c0' has no site in common"):
        run("select", table_of(X, Y, site=[f"{label}{row % 2}" for row, label in enumerate(Y)]), site="site")


@pytest.mark.parametrize("analysis", ANALYSES)
def test_the_upper_limits_allow_for_the_delivered_model_being_better_than_the_folds(analysis):
    summary = run(analysis, table_of(*planted(80, 40, 3, shift=0.8)), always_keep=("g0001",)).summary
    above, below = (abs(summary[f"added_value_{end}"] - summary["added_value"]) for end in ("high", "low"))
    assert (above / below) ** 2 == pytest.approx(1.5)


def test_a_permutation_test_decides_the_verdict():
    signal = run("score-clusters", table_of(X, Y), permutations=19).summary
    assert (signal["permutation_p"], signal["better_than_chance"]) == (0.05, True)
    noise = run("score-clusters", table_of(*planted(n_markers=0)), permutations=19).summary
    assert noise["permutation_p"] > 0.05
    assert not noise["better_than_chance"]
    assert "permutation p" in noise["verdict"]


def test_a_features_own_p_value_counts_subjects_and_not_rows():
    X, y = planted(30, 40, 0)
    rows = np.repeat(np.arange(30), 4)
    table = table_of(X[rows], y[rows], patient=[f"P{row}" for row in rows])
    features = run("select", table, subject="patient", validation="none").tables["features"].sort_by("feature")
    assert features["p_value"].to_numpy()[:40] == pytest.approx(stats.ttest_ind(X[y == 0], X[y == 1]).pvalue, rel=1e-3)
