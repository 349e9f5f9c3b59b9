import numpy as np
import pyarrow as pa
import pytest
from pyarrow import csv

from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.arrays import read_arrays
from cabc_backend.tables.checks.leaks import separating
from cabc_backend.tables.matrix import no_tick
from tests.shared_data import shared_file
from tests.synthetic import samples_of
from tests.tables.tables import noise, read, warned


def test_the_outcome_in_disguise_is_named():
    y = np.arange(60) % 2
    jitter = np.random.default_rng(0).normal(0, 0.05, 60)
    table = noise(60, 500, dose=5 - y + jitter, ward=["e", "f", "g", "h"] * 15)
    assert "'dose' and 'ward' each separate the classes alone" in read(table, text_features=True).warnings[0]


def test_a_copy_of_the_outcome_is_named_even_in_a_small_wide_table():
    assert "'copy' separates" in warned(read(noise(16, 2000, copy=[0, 1] * 8)), "alone")


def test_a_row_number_in_a_sorted_table_is_named_and_no_feature():
    dataset = read(noise(10, y=["a"] * 5 + ["b"] * 5, n=range(10)))
    assert "n" not in dataset.names
    assert "'n' separates the classes alone" in dataset.warnings[0]
    assert read(noise(n=range(40))).warnings == []


@pytest.mark.parametrize("n_classes", [2, 3])
def test_separation_agrees_with_comparing_every_pair_of_classes(n_classes):
    rng = np.random.default_rng(0)
    y = np.arange(9, dtype=np.int32) % n_classes
    values = (rng.integers(0, 4, (600, 9)) + rng.integers(-4, 5, (600, 1)) * y).astype(np.float32)
    values[rng.random(values.shape) < 0.2] = np.nan

    def apart(row):
        parts = [row[(y == code) & ~np.isnan(row)] for code in range(n_classes)]
        pairs = [(a, b) for i, a in enumerate(parts) for b in parts[:i]]
        return all(map(len, parts)) and all(a.max() < b.min() or b.max() < a.min() for a, b in pairs)

    found, _ = separating(samples_of(values.T, y), no_tick)
    assert found.tolist() == [i for i, row in enumerate(values) if apart(row)] != []


def test_gaps_that_follow_the_class_are_named():
    rng = np.random.default_rng(0)
    follows = np.where((np.arange(60) % 2 == 0) & (np.arange(60) < 40), np.nan, rng.normal(size=60))
    random = np.where(rng.random(60) < 0.3, np.nan, rng.normal(size=60))
    assert "outcome in 'biopsy', so" in warned(read(noise(60, biopsy=follows, other=random)), "gaps")


@pytest.mark.parametrize("kind", ["normal", "sparse counts", "gaps"])
@pytest.mark.parametrize("n_rows", [12, 60])
def test_noise_raises_no_alarm(kind, n_rows):
    for seed in range(10):
        rng = np.random.default_rng(seed)
        X = rng.poisson(0.2, (n_rows, 5000)) if kind == "sparse counts" else rng.normal(size=(n_rows, 5000))
        if kind == "gaps":
            X[rng.random(X.shape) < rng.random(5000) / 2] = np.nan
        warnings = read_arrays(X, np.arange(n_rows) % 2).warnings
        assert [warning for warning in warnings if "filled in" not in warning] == []


@pytest.mark.parametrize("name", ["golub.csv", "khan.csv.gz", "gravier.csv.gz", "t2d_qin_species.csv.gz"])
def test_ordinary_data_raises_no_alarm(name):
    assert read(csv.read_csv(shared_file(f"data/{name}")), target="class").warnings == []


@pytest.mark.parametrize(
    ("name", "ids", "settings"),
    [
        ("patient", np.repeat(range(20), 5), {}),
        ("patient", np.repeat(range(20), 5), {"exclude": ("patient",)}),
        ("Donor no.", [f"P{i // 5}" for i in range(100)], {}),
        ("first", [f"x{i // 5}" for i in range(100)], {"row_ids": "first"}),
    ],
)
def test_a_repeated_id_is_the_subject_or_asks_to_be(name, ids, settings):
    table = noise(100, **{name: ids})
    guessed, asking = read(table, **settings), read(table, guess_subject=False, **settings)
    assert f"{name!r} repeats like an id (20 values in 100 rows) and serves as the subject" in guessed.warnings[0]
    assert guessed.samples.subjects.tolist() == np.repeat(range(20), 5).tolist()
    assert (guessed.settings.subject, guessed.fates[name]) == (name, "subject column")
    assert f"{name!r} looks like an id and repeats (20 values in 100 rows)" in asking.warnings[0]
    assert asking.samples.subjects.max() == 99
    assert read(table, subject=name).warnings == []


def test_duplicate_rows_are_named_and_kept_together():
    table = noise(40, 10)
    dataset = read(pa.concat_tables([table, table.slice(2, 2)]))
    assert "2 duplicate rows" in warned(dataset, "rows 3 and 41, 4 and 42")
    assert dataset.samples.subjects.tolist() == [*range(40), 2, 3]


def test_duplicates_matter_only_across_subjects():
    twice = pa.concat_tables([noise(40, 10)] * 2)
    assert read(twice.append_column("who", [np.arange(80) % 40]), subject="who").warnings == []
    assert warned(read(twice.append_column("who", [np.arange(80)]), subject="who"), "40 duplicate rows")


def test_copies_do_not_make_a_class_large_enough():
    with pytest.raises(InputError, match=r"duplicate rows.*only 3 subjects"):
        read(pa.concat_tables([noise(6, 30)] * 4))


def test_rows_that_agree_by_chance_are_no_duplicates():
    rng = np.random.default_rng(0)
    mutations = (rng.random((300, 2000)) < 0.02) & (np.arange(300) >= 30)[:, None]
    for X in (rng.integers(0, 3, (300, 6)), rng.random((300, 40)) < 0.01, mutations):
        dataset = read_arrays(X, np.arange(300) % 2)
        assert dataset.warnings == []
        assert dataset.samples.subjects.max() == 299
