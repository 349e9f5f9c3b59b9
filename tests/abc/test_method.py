import doctest

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from sklearn.datasets import load_digits

from cabc_backend import InputError, abc_analysis
from cabc_backend.abc import sets as abc
from cabc_backend.abc.sets import recursive_abc, uniformity_p
from tests.abc import naive

OUTLIER = [1694.734, 23.394, 9.315, 8.859, 6.521, 4.524, 4.399, 4.255, 3.947, 2.017, 1.332, 1.091, 1.09]
OUTLIER += [0.924, 0.657, 0.597, 0.532, 0.452, 0.419, 0.248, 0.241, 0.207, 0.178, 0.088, 0.003]

DRAWS = {
    "lognormal": lambda rng, n: rng.lognormal(0, 2, n),
    "uniform": lambda rng, n: rng.random(n),
    "pareto": lambda rng, n: rng.pareto(0.7, n),
    "signed": lambda rng, n: np.append(rng.normal(0.5, 1, n), [1, 0, np.nan]),
    "tied": lambda rng, n: rng.geometric(0.3, n).astype(float),
}

seeded = settings(derandomize=True, deadline=None, database=None, max_examples=200)


@pytest.fixture(scope="module")
def eigenvalues():
    return np.linalg.eigvalsh(np.cov(load_digits().data, rowvar=False))


def test_digits_give_14_then_5_and_stop_on_uniformity(eigenvalues):
    levels = recursive_abc(np.maximum(eigenvalues, 1e-12), small_enough=0)
    assert [level.analysis.counts[0] for level in levels] == [14, 5]
    assert [level.ks_p for level in levels] == pytest.approx([0.013, 0.811], abs=5e-4)
    assert [level.stop_rules for level in levels] == [(), ("uniform",)]


def test_digits_give_13_then_4_when_the_null_eigenvalues_are_zero(eigenvalues):
    levels = recursive_abc(np.where(eigenvalues < 1e-9, 0, eigenvalues))
    assert [level.analysis.counts[0] for level in levels] == [13, 4]


def test_uniform_values_reach_the_fixed_point():
    assert abc_analysis(np.arange(1, 10_001)).in_a.mean() == pytest.approx(0.4102, abs=2e-4)


def test_set_a_can_be_far_below_one_percent():
    values = np.append(np.linspace(0.5, 1, 20), np.full(449_980, 1e-4 / 449_980))
    assert np.flatnonzero(abc_analysis(values).in_a).tolist() == list(range(20))


def test_an_outlier_stands_alone():
    assert abc_analysis(OUTLIER).counts[0] == 1


@pytest.mark.parametrize(
    ("values", "labels"),
    [
        ([2, 2, 2, 2, 2, 1, 1, 1], "AAAAACCC"),
        ([10, 10, 10, 5, 5, 5, 1, 1, 1], "AAABBBCCC"),
        ([5], "A"),
        ([1, 5], "CA"),
        ([0.1] * 7, "AAAAAAA"),
        ([0, -3, 5], "CCA"),
        ([0, 0, -1], "CCC"),
        ([], ""),
        ([1.7e308, 1.7e308, 5e-324], "AAC"),
    ],
)
def test_small_cases(values, labels):
    result = abc_analysis(values)
    assert "".join(result.labels) == labels
    assert result.counts == tuple(map(labels.count, "ABC"))


@pytest.mark.parametrize(
    "values",
    [
        [9, None, 1],
        np.array([9, np.nan, 1], dtype=np.float32),
        np.ma.array([9, 99, 1], mask=[False, True, False]),
        pd.Series([9, pd.NA, 1], dtype="Int64", index=[2, 1, 0]),
        pd.Series([9, pd.NA, 1], dtype=object),
        pa.array([9, None, 1]),
    ],
)
def test_missing_stays_missing(values):
    assert abc_analysis(values).labels.tolist() == ["A", None, "C"]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([1, -np.inf], "index 1 is infinite"),
        ([1, "many"], "many"),
        ([[1, 2]], "one column"),
        (5, "one column"),
    ],
)
def test_bad_values_are_explained(values, message):
    with pytest.raises(InputError, match=message):
        abc_analysis(values)


@pytest.mark.parametrize("kind", DRAWS)
def test_equals_the_slow_twin(kind):
    rng = np.random.default_rng(1)
    for n in [*range(1, 25), 60, 150]:
        values = DRAWS[kind](rng, n)
        result = abc_analysis(values)
        assert result.labels.tolist() == naive.labels(values)
        found = [point.x for point in (result.juran, result.break_even, result.bc_point)]
        assert found == pytest.approx(naive.points(values), abs=2e-3 / result.n_positive)
        assert result.gini == pytest.approx(naive.gini(values[values > 0]), abs=1e-12)


def test_a_drop_far_to_the_right_does_not_move_the_break_even_point():
    values = [10] + [0.95] * 100 + [0.01] * 5
    assert abc_analysis(values).break_even.x < 2 / len(values)


@seeded
@given(
    st.lists(st.integers(-2, 8) | st.integers(1, 10**6), min_size=1, max_size=40),
    st.sampled_from([1e-200, 0.1, 1 / 3, 7.0, 1e200]),
    st.sampled_from([None, (0.8, 0.95), (0.5, 0.5), (0.1, 1.0)]),
    st.booleans(),
)
def test_properties(values, scale, fixed_limits, shift):
    values = np.array(values, dtype=float)
    options = {"fixed_limits": fixed_limits, "shift": shift}
    result = abc_analysis(values, **options)
    order = np.random.default_rng(0).permutation(len(values))
    assert np.array_equal(abc_analysis(values[order] * scale, **options).codes, result.codes[order])
    at_least = values[:, None] >= values
    assert (result.codes[:, None] <= result.codes)[at_least].all()  # so ties are never split
    assert result.in_a[values.argmax()] or values.max() <= 0
    assert result.counts == tuple(np.bincount(result.codes, minlength=3))


def test_fixed_limits_include_the_item_that_reaches_them():
    assert "".join(abc_analysis([90, 5, 3, 2], fixed_limits=(0.8, 0.95)).labels) == "ABCC"
    assert "".join(abc_analysis([70, 28, 2], fixed_limits=(0.8, 0.95)).labels) == "AAC"
    with pytest.raises(InputError, match="two rising shares"):
        abc_analysis([1], fixed_limits=(80, 95))


def test_shifting_is_subtracting_the_minimum():
    values = np.random.default_rng(2).lognormal(size=50) - 20
    shifted = abc_analysis(values, shift=True)
    assert np.array_equal(shifted.codes, abc_analysis(values - values.min()).codes)
    assert shifted.ab_limit == values[shifted.in_a].min()


@pytest.mark.parametrize("n", [2, 3, 5, 14, 60, 140, 141, 2000])
def test_uniformity_p_equals_scipy(n):
    rng = np.random.default_rng(n)
    for power in (1, 1, 1.1, 1.3, 1.6, 2, 3, 8, 0.3):
        values = rng.random(n) ** power
        expected = stats.kstest(values, "uniform", (values.min(), np.ptp(values)), method="exact").pvalue
        assert uniformity_p(values) == pytest.approx(expected, rel=1e-8 if n <= 140 else 5e-4, abs=1e-300)


def test_equal_values_count_as_uniform():
    assert uniformity_p([3, 3, 3]) == uniformity_p([3]) == uniformity_p([]) == 1


def test_each_level_analyses_the_set_a_before_it():
    values = np.append(np.random.default_rng(3).lognormal(0, 2, 3000), np.nan)
    levels = recursive_abc(values, stop_on_uniformity=False, small_enough=0)
    members = np.arange(3000)
    for level in levels:
        assert np.array_equal(level.members, members)
        members = members[abc_analysis(values[members]).in_a]
    assert members.tolist() == [np.nanargmax(values)]
    assert levels[-1].stop_rules == ("no longer shrinks",)


def test_the_docstring_example_holds():
    assert doctest.testmod(abc) == (0, 1)
