import doctest
import re
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import config_context
from sklearn.feature_selection import f_classif
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, GroupKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import estimator_checks_generator

from cabc_backend import (
    FeatureNormaliser,
    InputError,
    RCEIFESelector,
    RecursiveCABCSelector,
    cluster_scores,
    score_clusters,
)
from cabc_backend import estimators as selectors
from cabc_backend.analyses.cabc import run_cabc
from cabc_backend.analyses.cluster_scorer import run_cluster_scorer
from cabc_backend.analyses.rce_ife import run_rce_ife
from cabc_backend.settings.analyses import CABCSettings, ClusterScorerSettings, RCEIFESettings
from cabc_backend.settings.methods import CABCMethod, RCEIFEMethod

TINY = {"repetitions": 2, "n_trees": 10}
TINY_RCE = TINY | {"cluster_counts": (5, 2, 1), "scoring_splits": 2}
BOTH = pytest.mark.parametrize(("kind", "tiny"), [(RCEIFESelector, TINY_RCE), (RecursiveCABCSelector, TINY)])


def planted(n_rows=60, shift=2.0):
    """Noise in g0 to g14, of which g3 and g11 follow the class."""
    y = np.arange(n_rows) % 2
    values = np.random.default_rng(0).normal(size=(n_rows, 15))
    values[:, [3, 11]] += shift * y[:, None]
    return pd.DataFrame(values, columns=[f"g{i}" for i in range(15)]), y


def panel(selector):
    return selector.feature_names_in_[np.argsort(selector.ranking_)][: selector.support_.sum()].tolist()


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize(
    ("estimator", "check"),
    [
        pytest.param(estimator, check, id=f"{type(estimator).__name__}-{check.func.__name__}")
        for selector in (RCEIFESelector(**TINY_RCE), RecursiveCABCSelector(**TINY), FeatureNormaliser())
        for estimator, check in estimator_checks_generator(selector)
    ],
)
def test_estimator_checks(estimator, check):
    check(estimator)


def test_docstring_examples():
    assert doctest.testmod(selectors) == (0, 6)
    assert doctest.testmod(cluster_scores) == (0, 3)


@pytest.mark.parametrize(("kind", "method"), [(RCEIFESelector, RCEIFEMethod), (RecursiveCABCSelector, CABCMethod)])
def test_parameters_and_their_help_are_the_settings(kind, method):
    assert asdict(method()).items() <= kind().get_params().items()
    assert all(f"\n{name} : " in kind.__doc__ for name in kind().get_params())
    with pytest.raises(InputError, match="n_trees"):
        kind(n_trees=0).fit(*planted())


@BOTH
def test_every_column_is_ranked_and_those_that_are_no_candidates_come_last(kind, tiny):
    X, y = planted()
    X.insert(0, "flat", 1.0)
    X.insert(5, "day", pd.date_range("2020-01-01", periods=60))
    X.insert(7, "tube", [f"t{i}" for i in range(60)])
    X.loc[0, "g0"] = np.nan
    with pytest.warns(UserWarning, match="1 missing value"):
        selector = kind(n_features_to_select=2, **tiny).fit(X, y)
    assert sorted(selector.ranking_) == list(range(1, 19))
    assert selector.ranking_[[0, 5, 7]].tolist() == [16, 17, 18]
    assert selector.fates_ == {"flat": "constant", "day": "date or time", "tube": "identifier"}
    np.testing.assert_array_equal(selector.transform(X), X[["g3", "g11"]].to_numpy(), strict=True)
    pd.testing.assert_frame_equal(selector.set_output(transform="pandas").transform(X), X[["g3", "g11"]])
    assert X.loc[0, "tube"] == "t0"


@pytest.mark.parametrize(
    ("kind", "tiny", "run", "settings"),
    [
        (RCEIFESelector, TINY_RCE, run_rce_ife, RCEIFESettings),
        (RecursiveCABCSelector, TINY, run_cabc, CABCSettings),
    ],
)
def test_the_panel_is_that_of_the_analysis(kind, tiny, run, settings):
    X, y = planted(shift=0.7)
    X["sex"], who = ["m", "m", "f"] * 20, np.arange(60) // 2 % 17
    table = pa.Table.from_pandas(X.assign(y=y, who=who))
    result = run(table, settings(target="y", subject="who", validation="none", random_state=7, **tiny))
    selector = kind(random_state=7, n_jobs=1, **tiny).fit(X.iloc[:, ::-1], y, groups=who)
    assert panel(selector) == result.summary["panel"]
    ranked = selector.feature_names_in_[np.argsort(selector.ranking_)]
    assert ranked.tolist() == result.tables["features"]["feature"].to_pylist()[:16]


@BOTH
def test_sparse_input_gives_the_dense_result(kind, tiny):
    X, y = planted()
    X = X.to_numpy().clip(0)
    np.testing.assert_array_equal(kind(**tiny).fit(sparse.csr_array(X), y).ranking_, kind(**tiny).fit(X, y).ranking_)


@BOTH
def test_random_states(kind, tiny):
    X, y = planted(shift=0)

    def ranking(state):
        return kind(random_state=state, protocol="published", **tiny).fit(X, y).ranking_.tolist()

    assert ranking(np.random.RandomState(1)) == ranking(np.random.RandomState(1)) != ranking(np.random.RandomState(2))
    assert sorted(ranking(None)) == list(range(1, 16))


@BOTH
def test_a_grid_search_over_a_pipeline_with_subjects(kind, tiny):
    X, y = planted()
    with config_context(enable_metadata_routing=True):
        pipeline = make_pipeline(kind(**tiny).set_fit_request(groups=True), LogisticRegression())
        grid = {f"{kind.__name__.lower()}__n_features_to_select": [1, 2]}
        search = GridSearchCV(pipeline, grid, cv=GroupKFold(3), error_score="raise")
        assert search.fit(X, y, groups=np.arange(60) // 2).best_score_ > 0.8


@BOTH
def test_a_class_needs_three_subjects_and_a_panel_no_more_than_there_is(kind, tiny):
    X, y = planted()
    with pytest.raises(InputError, match="only 2 subjects"):
        kind(**tiny).fit(X, y, groups=np.arange(60) % 4)
    with pytest.warns(UserWarning, match="is 99 but the table has only 15 candidates; all are selected"):
        assert kind(n_features_to_select=99, **tiny).fit(X, y).support_.all()


@pytest.mark.parametrize(
    "selector",
    [
        RCEIFESelector(learner="svm", **TINY_RCE),
        RCEIFESelector(learner=LogisticRegression(), **TINY_RCE),
        RecursiveCABCSelector(estimator=GaussianNB(), repetitions=1, folds=2, shuffles=2),
        RecursiveCABCSelector(importance=lambda X, y: f_classif(X, y)[0]),
    ],
)
def test_other_learners_and_importances_find_the_planted_features(selector):
    assert sorted(panel(selector.set_params(n_features_to_select=2).fit(*planted()))) == ["g11", "g3"]


def other_outcomes(X):
    """A number and a survival time that follow g3 and g11."""
    rng, risk = np.random.default_rng(1), (X["g3"] + X["g11"]).to_numpy()
    time, end = rng.exponential(np.exp(-1.5 * risk)), rng.exponential(4, len(X))
    survival = np.rec.fromarrays([time < end, np.minimum(time, end)], names=["dead", "days"])
    return risk + 0.3 * rng.normal(size=len(X)), survival


@BOTH
def test_numbers_and_survival_give_the_panel_of_the_analysis(kind, tiny):
    X, _ = planted(100, shift=0)
    run, settings = (run_cabc, CABCSettings) if kind is RecursiveCABCSelector else (run_rce_ife, RCEIFESettings)
    measured, survival = other_outcomes(X)
    cases = [
        (measured, {"y": measured}),
        (survival, {"y": survival["days"], "e": survival["dead"]}),
        (survival[["days", "dead"]], {"y": survival["days"], "e": survival["dead"]}),
    ]
    for y, columns in cases:
        options = tiny | {"n_features_to_select": 4}
        roles = {"target": "y", "event": "e" if "e" in columns else None, "validation": "none"}
        found = panel(kind(**options).fit(X, y))
        assert sorted(found[:2]) == ["g11", "g3"]
        assert found == run(pa.Table.from_pandas(X.assign(**columns)), settings(**roles, **options)).panel


def test_other_outcomes_take_a_regressor_and_refuse_what_is_for_classes():
    X, _ = planted(100, shift=0)
    for y in other_outcomes(X):
        selector = RCEIFESelector(learner=Ridge(), n_features_to_select=2, **TINY_RCE)
        assert sorted(panel(selector.fit(X, y))) == ["g11", "g3"]
        assert score_clusters(X, y, feature_groups={"a": [0, 1], "b": [3, 11]}, **TINY).clusters["cluster"][0] == "b"
        for unfit in ({"learner": "svm"}, {"filter": "levene"}, {"weight_auc": 1}, {"positive_class": 1}):
            with pytest.raises(InputError, match=f"setting {min(unfit)} .* needs classes"):
                RCEIFESelector(**unfit).fit(X, y)
    with pytest.raises(InputError, match="a boolean event and a numeric time"):
        RCEIFESelector().fit(X, np.zeros(100, [("event", int), ("time", float)]))
    with pytest.raises(InputError, match="structured array"):
        RCEIFESelector(outcome="survival").fit(X, X["g0"] ** 2)


def test_importances_that_are_all_zero_give_no_panel():
    with pytest.raises(InputError, match="exactly zero"):
        RecursiveCABCSelector(importance=lambda X, y: np.zeros(X.shape[1])).fit(*planted())


def test_a_true_category_beats_a_random_one_with_many_levels():
    rng = np.random.default_rng(0)
    grade = rng.integers(3, size=200)
    y = rng.random(200) < np.array([0.1, 0.9, 0.3])[grade]
    X = pd.DataFrame({"town": [f"town {i}" for i in rng.integers(40, size=200)], "grade": np.array(list("abc"))[grade]})
    assert panel(RecursiveCABCSelector(**TINY).fit(X, y)) == ["grade"]


def test_columns_are_kept_by_name_or_position():
    X, y = planted()
    selector = RecursiveCABCSelector(always_keep=["G7", 0], n_features_to_select=4, **TINY)
    assert sorted(panel(selector.fit(X, y))) == ["g0", "g11", "g3", "g7"]
    for wanted, message in [
        (99, "position below 16"),
        ("flat", "is no feature .constant"),
        ("g77", "did you mean"),
    ]:
        with pytest.raises(InputError, match=message):
            RecursiveCABCSelector(always_keep=wanted).fit(X.assign(flat=0), y)


def test_given_groups_confine_the_panel():
    X, y = planted()
    groups = {"a": [0, 1], "b": [3, 4], "c": [5, 6]}
    selector = RCEIFESelector(feature_groups=groups, panel_clusters=1, **TINY_RCE).fit(X.to_numpy(), y)
    assert selector.get_support(indices=True).tolist() == np.flatnonzero(selector.survival_ == 1).tolist() == [3, 4]


def test_score_clusters_gives_the_tables_of_the_analysis():
    X, y = planted()
    pairs = pd.DataFrame(
        {"group": ["noise", "noise", "true", "true", "lost"], "feature": ["g0", "g1", "g3", "g11", "z"]}
    )
    tiny = TINY | {"scoring_splits": 2, "n_clusters_to_keep": 1}
    with pytest.warns(UserWarning, match="'z'|'lost'"):
        scores = score_clusters(X, y, feature_groups=pairs, **tiny)
    assert scores.clusters["cluster"].tolist() == ["true", "noise", "lost"]
    settings = ClusterScorerSettings(target="y", validation="none", **tiny)
    result = run_cluster_scorer(pa.Table.from_pandas(X.assign(y=y)), settings, groups=pa.Table.from_pandas(pairs))
    assert scores.selected == result.summary["panel"]
    for name in ("clusters", "members", "performance"):
        pd.testing.assert_frame_equal(getattr(scores, name), result.tables[name].to_pandas())
    with pytest.raises(TypeError, match="n_tres"):
        score_clusters(X, y, n_tres=5)


def test_the_manual_runs(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)  # it saves a run
    page = (Path(__file__).parents[1] / "docs" / "python.md").read_text(encoding="utf-8")
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert "radius" in capsys.readouterr().out


def test_a_mask_is_not_taken_for_positions():
    X, y = planted()
    with pytest.raises(InputError, match="give a name, or a position"):
        RecursiveCABCSelector(always_keep=X.columns == "g7", **TINY).fit(X, y)


def test_none_is_no_columns():
    X, y = planted()
    selector = RecursiveCABCSelector(adjust_for=None, n_features_to_select=2, **TINY)
    assert set(panel(selector.fit(X, y))) == {"g3", "g11"}
