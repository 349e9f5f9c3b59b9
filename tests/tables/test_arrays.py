import tracemalloc

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse

from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.arrays import read_arrays
from tests.tables.tables import noise, read


def test_a_frame_is_read_like_its_table():
    frame = noise(40, 12).to_pandas()
    frame = frame.assign(
        sex=pd.Categorical(["m", "m", "f", None] * 10),
        count=pd.array([1, 5, None, 2, 2] * 8, "Int64"),
        flag=[True, True, False, False] * 10,
        spelt=["1.5", None, "2", "7", "7"] * 8,
        day=pd.date_range("2020-01-01", periods=40),
        n=range(40),
        who=np.repeat(range(20, 0, -1), 2),
    )
    before = frame.copy()
    expected = read(pa.Table.from_pandas(frame), subject="who", text_features=True)
    found = read_arrays(frame.drop(columns=["y", "who"]), frame["y"], frame["who"], text_features=True)
    assert (found.names, found.samples.outcome.labels, found.warnings) == (
        expected.names,
        expected.samples.outcome.labels,
        expected.warnings,
    )
    assert found.fates == {"day": "date or time", "n": "row number"}
    for field in ("values", "subjects", "is_text", "scale"):
        np.testing.assert_array_equal(getattr(found.samples, field), getattr(expected.samples, field))
    np.testing.assert_array_equal(found.samples.outcome.y, expected.samples.outcome.y)
    pd.testing.assert_frame_equal(frame, before)


@pytest.mark.parametrize("convert", [np.asfortranarray, np.float32, sparse.csr_matrix, sparse.coo_array, pd.DataFrame])
def test_unnamed_columns_keep_their_order_in_any_container(convert):
    X = np.random.default_rng(0).poisson(1, (30, 12))
    dataset = read_arrays(convert(X), np.arange(30) % 2)
    assert dataset.positions.tolist() == list(range(12))
    values = dataset.samples.values
    np.testing.assert_allclose(values / values.max(axis=1, keepdims=True), (X / X.max(axis=0)).T, rtol=1e-6)


def test_reading_needs_little_more_memory_than_the_matrix():
    X = np.random.default_rng(0).random((1000, 12_000), np.float32)
    tracemalloc.start()
    read_arrays(X, np.arange(1000) % 2)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 1.5 * X.nbytes


def test_labels_must_match_the_rows():
    with pytest.raises(InputError, match="each of the 10 rows"):
        read_arrays(np.eye(10), [0, 1] * 4)


def test_the_text_na_is_a_class_in_python():
    dataset = read_arrays(np.random.default_rng(0).normal(size=(16, 2)), ["NA", "EU", "AS", None] * 4)
    assert (dataset.samples.outcome.labels, len(dataset.rows)) == (["AS", "EU", "NA"], 12)
