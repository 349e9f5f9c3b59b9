"""Small, odd and awkward studies get right figures, and words that say what was done."""

import numpy as np
import pyarrow as pa
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.svm import SVR

from cabc_backend import InputError, RCEIFESelector, RecursiveCABCSelector
from tests.analyses.quick import ANALYSES, run
from tests.synthetic import planted, table_of

X, Y = planted(n_features=12)
TABLE = table_of(X, Y)
VALUES = X[:, :3].sum(axis=1) + np.random.default_rng(1).normal(size=len(X))
AGE = np.random.default_rng(2).normal(50, 10, len(X))


def measured(values, **more):
    return table_of(X, Y, **more).drop_columns("class").append_column("class", pa.array(values))


def groups_of(**members):
    return pa.Table.from_pylist([{"group": group, "feature": name} for group in members for name in members[group]])


@pytest.mark.parametrize(("factor", "origin"), [(1e-9, 0), (1e25, 0), (1, 1e9)])
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_the_unit_and_the_origin_of_a_measured_outcome_change_nothing(factor, origin):
    plain, moved = (run("select", measured(values)) for values in (VALUES, VALUES * factor + origin))
    assert moved.panel == plain.panel
    assert moved.summary["score"] == pytest.approx(plain.summary["score"], abs=1e-4)


@pytest.mark.parametrize("own", [{"estimator": SVR()}, {"importance": lambda X, y: (X.T @ y) ** 2 / X.var(axis=0)}])
def test_nor_does_the_unit_matter_to_a_users_own_measure(own):
    selector = RecursiveCABCSelector(n_features_to_select=3, shuffles=5, **own)
    plain, tiny = (selector.fit(X, VALUES * factor).ranking_.tolist() for factor in (1, 2.0**-30))
    assert tiny == plain


def test_a_value_that_rules_a_measured_outcome_is_named():
    mistyped = np.where(np.arange(len(X)) == 3, 10_000, VALUES)
    assert any("10000 in row 4" in warning for warning in run("select", measured(mistyped)).warnings)
    assert not any("variance" in warning for warning in run("select", measured(np.exp(VALUES / 4))).warnings)


def test_a_users_estimator_does_not_select_the_batch():
    rng = np.random.default_rng(0)
    X, y = planted(100, 8, 1, shift=2)
    batch = np.where(rng.random(100) < 0.85, y, 1 - y)
    X[:, 7] += 6 * batch
    selector = RecursiveCABCSelector(estimator=LogisticRegression(), adjust_for=[8], n_features_to_select=1, shuffles=5)
    assert selector.fit(np.column_stack([X, batch]), y).get_support(indices=True).tolist() == [0]


@pytest.mark.parametrize("selector", [RecursiveCABCSelector(estimator=Ridge()), RCEIFESelector(learner=Ridge())])
def test_a_regressor_is_refused_for_classes(selector):
    with pytest.raises(InputError, match="give a classifier"):
        selector.fit(X, Y)


def test_noise_adds_nothing_to_a_known_predictor_that_is_worse_than_chance():
    """In a small hold-out, the known predictor can get all pairs wrong, and the interval then has no width."""
    tables = (table_of(*planted(10, 8, 0, seed=seed)) for seed in range(12))
    summaries = [run("select", table, always_keep=("g0001",), validation="holdout").summary for table in tables]
    lucky = [summary for summary in summaries if summary["added_value_low"] > 0]
    assert lucky
    assert not any(summary["better_than_chance"] for summary in lucky)
    assert all("not shown to beat chance" in summary["verdict"] for summary in lucky)


def test_the_rows_that_a_hold_out_trains_on_do_not_count_as_lacking_a_like_sample():
    result = run("select", table_of(X, Y, age=AGE), adjust_for=("age",), validation="holdout")
    assert "rests on" not in result.summary["verdict"]


def test_a_panel_with_no_room_beside_the_known_predictors_does_not_blame_the_false_discovery_rate():
    verdict = run("select", TABLE, always_keep=("g0000",), n_features_to_select=1).summary["verdict"]
    assert "false discovery" not in verdict
    assert "only the known predictors" in verdict


@pytest.mark.parametrize("analysis", ANALYSES)
def test_a_known_predictor_is_in_every_resampled_panel(analysis):
    features = run(analysis, TABLE, always_keep=("g0009",), validation="none").tables["features"]
    assert features["selection_frequency"][0].as_py() == 1


def test_one_hold_out_is_no_selection_frequency():
    assert run("select", TABLE, validation="holdout").tables["features"]["selection_frequency"].null_count == 12
    published = run("select", TABLE, protocol="published", n_trees=5, shuffles=2).tables["features"]
    assert set(published["selection_frequency"].to_pylist()) - {0, 1, None}


@pytest.mark.parametrize("analysis", ["rce-ife", "score-clusters"])
def test_given_groups_are_scored_without_the_known_predictors(analysis):
    groups = groups_of(a=["g0000", "g0009"], b=["g0005", "g0006"])
    result = run(analysis, TABLE, groups, always_keep=("g0000",), protocol="published", filter_size=2)
    assert set(result.panel) <= {"g0000", "g0009", "g0005", "g0006"}
    with pytest.raises(InputError, match="only known predictors"):
        run(analysis, TABLE, groups_of(a=["g0000"]), always_keep=("g0000",))


def test_what_is_adjusted_for_keeps_its_spelling():
    name = "mother's age"
    assert run("select", table_of(X, Y, **{name: AGE}), adjust_for=(name,)).summary["adjusted_for"] == [name]


def test_the_methods_text_says_how_this_outcome_was_adjusted():
    classes, numbers = (
        run("select", table, adjust_for=("age",)).summary["method"]
        for table in (table_of(X, Y, age=AGE), measured(VALUES, age=AGE))
    )
    assert "weighted to balance" in classes
    assert "weighted to balance" not in numbers


@pytest.mark.parametrize(("n_rows", "had_forests"), [(60, False), (100, True)])
def test_the_methods_text_names_forests_only_if_they_ran(n_rows, had_forests):
    table, unset = table_of(*planted(n_rows, 12)), {"n_trees": None, "validation": "none"}
    assert ("forests found" in run("select", table, repetitions=None, **unset).summary["method"]) == had_forests
    assert ("forests on what it left" in run("rce-ife", table, **unset).summary["method"]) == had_forests
