"""The normalisation against its formulas, and as a scikit-learn transformer."""

import doctest

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse, stats
from sklearn.pipeline import make_pipeline

from cabc_backend import FeatureNormaliser, InputError, RecursiveCABCSelector, transformer
from tests.analyses.quick import run
from tests.synthetic import sequenced

Y = np.arange(60) % 2
DEPTHS = 10 ** np.random.default_rng(0).uniform(5, 6, 60)
COUNTS = sequenced(DEPTHS, 80, shift=0.9 * Y)
FRAME = pd.DataFrame(COUNTS).add_prefix("g")


def test_docstring_examples():
    assert doctest.testmod(transformer) == (0, 2)


def test_size_factors_are_medians_of_ratios_to_the_training_rows():
    train, new = COUNTS[:40].copy(), COUNTS[40:].copy()
    train[0, 5] = new[0, 6] = 0
    everywhere = (train > 0).all(axis=0)
    log_ratios = [np.log((row / stats.gmean(train + ~everywhere))[everywhere & (row > 0)]) for row in new]
    expected = np.log2(1 + new / np.exp([np.median(row) for row in log_ratios])[:, None])
    normaliser = FeatureNormaliser().fit(train)
    assert normaliser.method_ == "median of ratios"
    np.testing.assert_allclose(normaliser.transform(new), expected)
    np.testing.assert_allclose(normaliser.transform(new[3:4]), expected[3:4])


def test_sparse_counts_are_scaled_to_the_mean_total():
    counts = sequenced(DEPTHS / 1000, 80)
    totals, normaliser = counts.sum(axis=1), FeatureNormaliser().fit(sparse.csr_array(counts))
    assert normaliser.method_ == "total"
    expected = np.log2(1 + counts / totals[:, None] * stats.gmean(totals))
    np.testing.assert_allclose(normaliser.transform(counts), expected)


def test_log_ratios_are_centred_and_logs_are_plain():
    shares = sequenced(DEPTHS / 100, 80) / 1e4
    logs = np.log2(shares + shares[shares > 0].min() / 2)
    np.testing.assert_allclose(FeatureNormaliser("log").fit_transform(shares), logs)
    np.testing.assert_allclose(FeatureNormaliser("clr").fit_transform(shares), logs - logs.mean(axis=1, keepdims=True))
    np.testing.assert_array_equal(FeatureNormaliser().fit_transform(shares), shares)


def test_a_table_stays_one_and_only_its_counts_change():
    polars = pytest.importorskip("polars")
    rng = np.random.default_rng(0)
    others = {
        "sample_id": rng.permutation(60) * 7 + 100,
        "age": rng.integers(20, 90, 60),
        "pulse": rng.integers(50, 100, 60),
        "batch": np.arange(60) // 20 + 1,
        "sex": ["m", "f", "f"] * 20,
        "crp": rng.geometric(0.05, 60),
    }
    frame = pd.concat([pd.DataFrame(others), FRAME], axis=1).set_index(rng.integers(9, size=60))
    expected = FeatureNormaliser(exclude="CRP", depth_column="depth").fit_transform(frame)
    pd.testing.assert_frame_equal(expected[list(others)], frame[list(others)])
    np.testing.assert_allclose(expected[FRAME.columns], FeatureNormaliser().fit_transform(COUNTS))
    np.testing.assert_allclose(expected["depth"], np.log1p(COUNTS.sum(axis=1)))
    arrow = pa.Table.from_pandas(frame, preserve_index=False)
    for table in (arrow, polars.from_arrow(arrow)):
        normaliser = FeatureNormaliser(exclude=5, depth_column="depth")
        found = normaliser.fit_transform(table)
        assert type(found) is type(table)
        pd.testing.assert_frame_equal(found.to_pandas(), expected.reset_index(drop=True), check_dtype=False)
        assert normaliser.get_feature_names_out().tolist() == expected.columns.tolist()


def test_before_a_selector_it_gives_the_reduced_table_of_the_analysis():
    options = {"repetitions": 1, "n_trees": 30, "n_features_to_select": 3}
    selector = RecursiveCABCSelector(adjust_for=["depth"], **options)
    pipeline = make_pipeline(FeatureNormaliser(depth_column="depth"), selector).set_output(transform="pandas")
    found = pipeline.fit_transform(FRAME, Y)
    table = pa.Table.from_pandas(FRAME.assign(**{"class": Y}))
    expected = run("select", table, validation="none", **options).tables["selected"].to_pandas()
    assert found.columns.tolist() == ["g0", "g1", "g2"]
    np.testing.assert_allclose(found, expected[found.columns], rtol=1e-5)


def test_values_that_cannot_be_normalised_are_refused():
    with pytest.raises(InputError, match="may be normalised already"):
        FeatureNormaliser("clr").fit(COUNTS - COUNTS.mean(axis=0))
    normaliser = FeatureNormaliser().fit(FRAME)
    with pytest.raises(InputError, match="negative values in 'g7'"):
        normaliser.transform(FRAME.assign(g7=-1))
    with pytest.raises(InputError, match="words in 'g7'"):
        normaliser.transform(FRAME.assign(g7="failed"))


def test_infinite_values_and_empty_tables_are_refused():
    normaliser = FeatureNormaliser().fit(FRAME)
    with pytest.raises(InputError, match="infinite values in 'g3'"):
        normaliser.transform(FRAME.assign(g3=np.inf))
    for method in (normaliser.transform, FeatureNormaliser().fit):
        with pytest.raises(InputError, match="X is empty"):
            method(FRAME[:0])
