import numpy as np
import pytest

from cabc_backend.abc.sets import abc_analysis
from cabc_backend.preprocess.prepare import prepare
from cabc_backend.selection.cabc import ACCURACY, SMALL, STUCK, UNIFORM, RecursiveCABC
from cabc_backend.selection.procedure import panel_of
from cabc_backend.settings.methods import CABCMethod
from tests.synthetic import planted, samples_of

NO_RULES = {"stop_on_accuracy": False, "stop_on_uniformity": False, "stop_on_size": False}


def choose(X, y, kept=(), function=None, is_text=None, **settings):
    samples, rows = samples_of(X, y)._replace(known=tuple(kept)), np.arange(len(X))
    samples = samples if is_text is None else samples._replace(is_text=is_text)
    if settings.get("protocol") == "published":
        settings |= {"repetitions": 2}
    return RecursiveCABC(CABCMethod(**settings), function=function).select(
        prepare(samples, None, rows).for_selection, rows, (0,)
    )


@pytest.mark.parametrize("protocol", ["recommended", "published"])
def test_each_level_is_set_a_of_the_last_and_a_top_of_the_ranking(protocol):
    choice = choose(*planted(80, 200, 6), protocol=protocol, **NO_RULES)
    assert sorted(choice.ranking) == list(range(200))
    assert len(choice.levels) > 2
    for level, following in zip(choice.levels, choice.levels[1:], strict=False):
        assert list(following.features) == list(level.features[abc_analysis(level.importance).in_a])
        assert set(following.features) == set(choice.ranking[: len(following.features)])
    assert choice.levels[choice.chosen].rules == (STUCK,)
    assert choice.ranking[0] < 6


@pytest.mark.parametrize("protocol", ["recommended", "published"])
def test_the_first_rule_stops_before_accuracy_falls(protocol):
    X, y = planted(300, 30, 8, shift=1)
    stopped = choose(X, y, protocol=protocol, **NO_RULES | {"stop_on_accuracy": True})
    assert ACCURACY in stopped.levels[stopped.chosen].rules
    assert stopped.n_selected >= 3


def test_the_first_rule_is_silent_when_nothing_beats_chance():
    choice = choose(*planted(60, 300, 0))
    assert set(choice.levels[choice.chosen].rules) <= {UNIFORM, SMALL}
    assert 0 < choice.n_selected < 60


def test_the_other_rules_follow_the_importances():
    def squares(X, y):
        return X.std(axis=0) ** 2

    X, y = planted(40, 400, 0)
    X = X / X.std(axis=0) * np.random.default_rng(0).lognormal(0, 0.5, 400)
    uniform = choose(X, y, function=squares, **NO_RULES | {"stop_on_uniformity": True})
    p_values = [level.ks_p for level in uniform.levels]
    assert max(p_values[: uniform.chosen]) <= 0.05 < p_values[uniform.chosen]
    small = choose(X, y, function=squares, small_enough=50, **NO_RULES | {"stop_on_size": True})
    assert small.n_selected <= 50 < len(small.levels[small.chosen - 1].features)


def test_a_fixed_size_and_features_that_are_always_kept():
    X, y = planted(80, 100, 4, shift=2)
    assert set(panel_of(choose(X, y, [50, 70], n_features_to_select=6))) == {0, 1, 2, 3, 50, 70}
    choice = choose(X, y, [50, 70])
    assert all({50, 70} <= set(level.features) for level in choice.levels)
    assert set(panel_of(choice)) & {0, 1, 2, 3}


def test_importances_that_are_all_zero_are_noticed():
    X, y = planted(40, 60, 60, shift=20)
    assert choose(X, y, protocol="published").is_blind
    assert 0 < choose(X, y).n_selected < 60


@pytest.mark.parametrize("n_binary_noise", [0, 20])
@pytest.mark.parametrize("seed", range(5))
def test_many_valued_noise_stays_out_of_a_panel_of_binary_predictors(seed, n_binary_noise):
    rng = np.random.default_rng(seed)
    binary = rng.integers(2, size=(200, 3 + n_binary_noise))
    y = binary[:, :3].sum(axis=1) + rng.normal(0, 0.5, 200) > 1.5
    panel = set(panel_of(choose(np.column_stack([rng.normal(size=200), rng.integers(40, size=200), binary]), y)))
    assert panel
    assert panel <= {2, 3, 4}


@pytest.mark.parametrize("seed", range(3))
def test_a_signal_that_no_line_can_see_is_found(seed):
    X = np.random.default_rng(seed).normal(size=(300, 12))
    assert set(choose(X, X[:, 3] * X[:, 7] > 0).ranking[:2]) == {3, 7}


@pytest.mark.parametrize("seed", range(3))
def test_the_forests_keep_a_feature_that_neither_a_line_nor_a_product_can_use(seed):
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(300, 40))
    y = (np.floor(X[:, 9] * 8) % 2 + X[:, 2] + X[:, 5] + rng.normal(0, 0.2, 300)) > 1.5
    assert set(panel_of(choose(X, y))) >= {2, 5, 9}


def test_the_categories_of_a_text_feature_have_no_order():
    rng = np.random.default_rng(0)
    codes = rng.permutation(np.arange(480) % 24)
    X, is_text = np.column_stack([codes, rng.normal(size=(480, 5))]), np.arange(6) == 0
    assert list(panel_of(choose(X, codes % 2, is_text=is_text))) == [0]


def test_a_strong_text_predictor_brings_no_noise_along():
    """Chance gives about one table in forty a feature that seems needed."""
    panels = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        grade = rng.integers(4, size=200)
        y = rng.random(200) < np.array([0.05, 0.95, 0.1, 0.9])[grade]
        X = np.column_stack([grade, rng.normal(size=(200, 30))])
        panels.append(list(panel_of(choose(X, y, is_text=np.arange(31) == 0))))
    assert panels.count([0]) >= 18


def test_the_panel_is_larger_where_many_features_matter_than_where_one_does():
    def sizes(n_markers, shift):
        return [choose(*planted(80, 300, n_markers, shift=shift, seed=seed)).n_selected for seed in range(5)]

    assert np.median(sizes(1, 2.0)) <= 2 and np.median(sizes(40, 0.9)) == 9


@pytest.mark.parametrize("seed", range(5))
def test_thirty_copies_of_a_strong_feature_leave_room_for_weaker_ones(seed):
    X, y = planted(300, 200, 5, shift=0.8, seed=seed)
    X[:, 0] += 1.2 * y
    X[:, 100:130] = X[:, :1] + np.random.default_rng(seed).normal(0, 0.15, (300, 30))
    assert set(choose(X, y).ranking[:6]) >= {1, 2, 3, 4}


@pytest.mark.parametrize("effect", ["weak", "threshold", "interaction", "rare class"])
def test_a_tall_table_gives_up_what_needs_many_rows(effect):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(20_000, 30))
    extra = {
        "weak": 0.2 * X[:, 7],
        "threshold": 3 * (X[:, 7] > 1.8),
        "interaction": X[:, 7] * X[:, 8],
        "rare class": 0.5 * X[:, 7] - 5.5,
    }
    y = X[:, 0] + X[:, 1] + extra[effect] + rng.logistic(size=20_000) > 0
    assert set(panel_of(choose(X, y))) == {0, 1, 7} | ({8} if effect == "interaction" else set())


def test_every_class_of_many_gets_its_marker():
    X, y = planted(300, 500, 29, shift=4, n_classes=30)
    assert set(panel_of(choose(X, y))) >= set(range(29))
