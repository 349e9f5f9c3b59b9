"""No guess loses data, none depends on the order of the rows, and a setting overrules each."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from pyarrow import csv

from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.arrays import column_names, read_arrays
from cabc_backend.tables.categories import category_codes
from tests.shared_data import shared_file
from tests.tables.tables import noise, read, warned

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(30, 80)


def raw(dataset, name):
    return dataset.samples.raw([dataset.names.index(name)])[0]


def in_three_orders(table, by):
    return table.sort_by(by), table.sort_by([(by, "descending")]), table.take(RNG.permutation(len(table)))


def drawn(values, n_rows=80):
    return np.random.default_rng(1).choice(values, n_rows)


@pytest.mark.parametrize(
    ("name", "values", "fate"),
    [
        ("age", 20 + 3 * np.arange(80), None),
        ("Revenue to date", 20_000 + 37.25 * COUNTS, None),
        ("sales_to_date", 20_000 + COUNTS, None),
        ("Balance at date", [20_000, *(20_000.5 + COUNTS[1:])], None),
        *((name, COUNTS, None) for name in ("patients", "Samples", "RECORDS", "index")),
        ("records", np.arange(80) ** 2, None),
        ("patients", [str(count) for count in COUNTS], None),
        ("mutation", [f"{'KRAS' if row % 2 else 'TP53'}_{row // 2 % 6}" for row in range(80)], None),
        ("serotype", drawn([f"S{i}" for i in range(1, 13)]), None),
        ("icd", drawn([f"P{i}" for i in range(10, 24)]), None),
        ("ratio", drawn(["1:10", "1:20", "1:40"]), None),
        ("titre", drawn(["<1:10", "1:16", "1:32", "1:128"]), None),
        ("drawn", drawn(["1:10", "9:20", "11:40"]), "date or time"),
        ("visit date", 20_240_101 + COUNTS % 28, "date or time"),
        ("n", np.arange(80) + 1001, "row number"),
        ("index", np.arange(80) * 3 // 2, "row number"),
        ("PatientID", np.arange(80) * 17, "identifier"),
        *((name, COUNTS, "counter summary") for name in ("__no_feature", "N_unmapped", "UNMAPPED", "UNGROUPED|g__A")),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_content_decides_in_any_order_unless_the_column_is_included(name, values, fate):
    table = noise(80, 5, **{name: values})
    for ordered in in_three_orders(table, name):
        assert read(ordered, text_features=True).fates.get(name) == fate
    assert name in read(table, text_features=True, include=(name.upper(),)).names


def test_a_table_of_ranks_has_no_row_numbers():
    assert read(noise(**{f"r{i}": RNG.permutation(40) + 1 for i in range(6)})).fates == {}


def test_dropping_a_row_number_leaves_the_other_columns_their_values():
    table = noise(40, 5, **{"g2 n": range(40), "z": COUNTS[:40]})
    dataset = read(table)
    for name, position in zip(dataset.names, dataset.positions, strict=True):
        assert table.schema.names[position] == name
        np.testing.assert_allclose(raw(dataset, name), table[name], atol=1e-6)


@pytest.mark.parametrize("gap", ["-", "#DIV/0!", "n.a.", ".", "None", "[Not Available]", "#N/A", "-999", "-99.0"])
def test_a_gap_among_numbers(gap):
    cells = ["1.5", gap, "7", "22"] * 10
    for dataset in (read(noise(x=cells)), read_arrays(pd.DataFrame({"x": cells}), [0, 0, 1, 1] * 10)):
        np.testing.assert_array_equal(raw(dataset, "x")[:4], [1.5, np.nan, 7, 22])


def test_a_missing_code_is_named_and_told_from_a_negative_measurement():
    table = noise(bmi=[-999, 23.1, 25, 31] * 10, change=[-999, -420, 15, 800] * 10, once=[-99, *COUNTS[:39]])
    assert "Read -999 as a missing value in 'bmi'." in warned(read(table), "-99")
    assert np.isnan(read(table).samples.values).sum() == 10
    assert raw(read(table, include=("bmi",)), "bmi")[0] == -999


@pytest.mark.parametrize("label", ["[Not Available]", "[unknown]", "-999", "#N/A"])
def test_a_missing_label_is_no_third_class_unless_named(label):
    table = noise(60, y=["dead", "alive", label] * 20)
    assert sorted(read(table).samples.outcome.labels) == ["alive", "dead"]
    assert repr(label) in warned(read(table), "counts as missing")
    assert label in read(table, classes=("dead", label)).samples.outcome.labels


@pytest.mark.parametrize(
    ("cells", "numbers"),
    [
        (["12,34,567.00", "1,00,000", "999"], [1234567, 100000, 999]),
        (["1,5", "1.234,5", "3"], [1.5, 1234.5, 3]),
        (["1,200.50", "−3", "1,000"], [1200.5, -3, 1000]),
        (["$5", "-$1,200.50", "$ -"], [5, -1200.5, np.nan]),
        (["12%", "3.5 %", "NA"], [12, 3.5, np.nan]),
    ],
)
def test_numbers_as_a_file_would_give_them(cells, numbers):
    np.testing.assert_allclose(raw(read(noise(60, x=cells * 20)), "x")[:3], numbers, atol=1e-3)


@pytest.mark.parametrize("cells", [["5%", "0.05", "7%", "0.2"], ["$5", "€5", "$7", "€8"]])
def test_mixed_symbols_are_not_read_as_one_unit(cells):
    cells = [cell.replace("5", str(row)).replace("7", f"{row}1") for row in range(10) for cell in cells]
    with pytest.raises(InputError, match="'x' holds numbers"):
        read(noise(x=cells))


@pytest.mark.parametrize(
    ("words", "n_values"),
    [
        (["AA", "Aa", "aa", "unknown", "Unknown"], 4),
        (["BB", "AA", "Aa"], 3),
        (["AaBb", "aabb", "AABB", "other"], 4),
        (["Dl", "dl", "N", "w"], 4),
        (["Yes", "yes", "No", "no", " yes"], 2),
        (["M", "m", "F", "f"], 2),
        (["+", "-", "None"], 3),
    ],
)
def test_case_counts_in_symbols_only(words, n_values):
    for cells in (words * 12, words[::-1] * 12):
        assert len(read(noise(len(cells), y=cells)).samples.outcome.labels) == n_values
        assert len(read(noise(len(cells), x=cells), text_features=True).categories["x"]) == n_values


def test_a_setting_decides_about_case():
    table = noise(y=["B", "b", "Dl", "w"] * 10)
    with pytest.raises(InputError, match=r"'y' has 'B' and 'b'.*letter_case"):
        read(table)
    assert [len(read(table, letter_case=case).samples.outcome.labels) for case in ("keep", "ignore")] == [4, 3]


def test_categories_owe_nothing_to_their_names_and_missing_is_one_of_them():
    picks = RNG.choice(4, 80, p=[0.2, 0.5, 0.1, 0.2])
    sizes = np.bincount(picks)
    spellings = (["low", "mid", "high", None], ["a_low", "b_mid", "c_high", "NA"])
    one, other = (read(noise(80, x=[words[i] for i in picks]), text_features=True) for words in spellings)
    np.testing.assert_array_equal(one.samples.values, other.samples.values)
    assert [one.categories["x"][int(code)] or None for code in raw(one, "x")] == [spellings[0][i] for i in picks]
    assert np.bincount(raw(one, "x").astype(int)).tolist() == sorted(sizes, reverse=True)
    assert not warned(one, "filled in")


def test_a_new_column_is_coded_by_the_names():
    column = pa.chunked_array([["aa", " YES", "Aa", None, "N/A", "new", "AA"]])
    codes = category_codes(column, "x", ["Aa", "", "yes", "aa"])
    np.testing.assert_array_equal(codes, [3, 2, 0, 1, 1, np.nan, np.nan])


def test_gaps_in_categories_that_follow_the_class_are_named():
    cells = [None if row % 2 and row < 60 else "uv"[row // 2 % 2] for row in range(80)]
    assert warned(read(noise(80, x=cells), text_features=True), "depends on the outcome in 'x'")


@pytest.mark.parametrize(
    ("negative", "positive"),
    [
        ("HER2-", "HER2+"),
        ("ER−/PR−", "ER+/PR+"),
        ("-ve", "+ve"),
        ("ERneg", "ERpos"),
        ("HIV-negative", "HIV-positive"),
        ("Liver Non-Tumor Tissue", "Liver Tumor Tissue"),
        ("nonresponder", "responder"),
        ("healthy_control", "COVID-19"),
        ("0:LIVING", "1:DECEASED"),
    ],
)
def test_the_positive_class_is_read_from_the_words_that_differ(negative, positive):
    for sizes in ((10, 30), (30, 10)):
        table = noise(y=np.repeat([negative, positive], sizes))
        for classes in ((), (negative, positive)):
            assert read(table, classes=classes).samples.outcome.labels == [negative, positive]


def test_without_a_clear_word_the_first_class_named_is_positive():
    table = noise(y=["ALL"] * 30 + ["AML"] * 10)
    assert read(table, classes=("all", "AML")).samples.outcome.labels[1] == "ALL"
    assert read(table, classes=("AML", "ALL")).samples.outcome.labels[1] == "AML"


def repeated(n_subjects, n_each, n_features, likeness, seed=0):
    """Each row's subject, and a table in which a subject's rows have this correlation and one class."""
    rng = np.random.default_rng(seed)
    who = rng.permutation(np.repeat(np.arange(n_subjects), n_each))
    values = np.sqrt(likeness) * rng.normal(size=(n_features, n_subjects))[:, who]
    values += np.sqrt(1 - likeness) * rng.normal(size=values.shape)
    return who, pa.table({"y": who % 2} | {f"g{i}": row for i, row in enumerate(values)})


@pytest.mark.parametrize("spell", [lambda n: 1611 + 273 * n, lambda n: n + 1, lambda n: f"K{n}"])
@pytest.mark.parametrize("shape", [(30, 4, 10, 0.9), (40, 2, 50, 0.6), (12, 10, 8, 0.8), (400, 3, 3, 0.7)])
@pytest.mark.parametrize("text_features", [False, True])
def test_a_column_whose_rows_resemble_each_other_is_the_subject(spell, shape, text_features):
    who, table = repeated(*shape)
    table = table.append_column("kunde", [[spell(n) for n in who.tolist()]])
    dataset = read(table, text_features=text_features)
    assert dataset.fates == {"kunde": "subject column"}
    assert len(set(zip(who, dataset.samples.subjects, strict=True))) == shape[0] == dataset.samples.subjects.max() + 1
    unguessed = read(table, text_features=text_features, guess_subject=False)
    assert (unguessed.fates, unguessed.samples.subjects.max() + 1) == ({"kunde": "identifier"}, len(who))
    assert read(table, text_features=True, include=("kunde",)).fates == {}


def test_the_subject_is_found_among_thousands_of_counts():
    who, table = repeated(30, 3, 2000, 0.7)
    counts = {name: RNG.poisson(np.exp(3 + table[name].to_numpy())) for name in table.schema.names[1:]}
    assert read(pa.table({"y": table["y"], **counts})).fates == {}
    assert read(pa.table({"y": table["y"], **counts, "g77x": who * 31})).fates == {"g77x": "subject column"}


@pytest.mark.parametrize(("name", "n_values"), [("Batch", 20), ("plate_id", 20), ("tissue", 12), ("x", 2), ("x", 6)])
def test_what_subjects_share_is_no_subject(name, n_values):
    who, table = repeated(n_values, 120 // n_values, 20, 0.8)
    assert read(table.append_column(name, [[f"v{n}" for n in who]]), text_features=True).settings.subject is None


@pytest.mark.parametrize("seed", range(10))
def test_a_score_that_follows_the_other_columns_is_no_subject(seed):
    rng = np.random.default_rng(seed)
    level = rng.normal(size=120)
    items = {f"item{i}": np.round(10 * level + rng.normal(size=120)) for i in range(2 + seed)}
    assert read(noise(120, 0, **items)).fates == {}


def test_rows_without_a_guessed_subject_stand_alone():
    dataset = read(noise(patient=[None, None, *np.repeat(range(19), 2).tolist()]))
    assert dataset.samples.subjects[:5].tolist() == [0, 1, 2, 2, 3]


def test_paired_biopsies_are_one_subject():
    dataset = read(csv.read_csv(shared_file("data/counts_16s_kostic.csv.gz")), target="class")
    assert (dataset.settings.subject, dataset.samples.subjects.max() + 1) == ("subject", 86)


@pytest.mark.parametrize("cells", [["QC", "Sample", "Sample", "Sample"], [0, 1, 1, 1], ["pool", "s", "t", "s"]])
def test_a_column_that_gives_away_one_class_of_four_is_named(cells):
    table = noise(60, 50, y=["QC", "a", "b", "c"] * 15, kind=cells * 15, sex=drawn(["m", "f"], 60))
    assert "'QC' is given away by 'kind' alone" in warned(read(table, text_features=True), "leak")


@pytest.mark.parametrize("library", ["pyarrow", "polars"])
def test_other_tables_are_read_like_a_pandas_frame(library):
    table = noise(40, 4, sample=[f"S{i}" for i in range(40)], smoker=drawn(["yes", "no"], 40), n=[None, 1, 5, 5] * 10)
    X, y = table.drop_columns("y"), table["y"]
    expected = read_arrays(X.to_pandas(), y.to_pandas(), text_features=True)
    if library == "polars":
        polars = pytest.importorskip("polars")
        X, y = polars.from_arrow(X).cast({"smoker": polars.Categorical}), polars.Series(y.to_pylist())
    found = read_arrays(X, y, text_features=True)
    assert column_names(X) == table.schema.names[1:]
    assert (found.names, found.fates, found.categories) == (expected.names, expected.fates, expected.categories)
    np.testing.assert_array_equal(found.positions, expected.positions)
    np.testing.assert_array_equal(found.samples.values, expected.samples.values)


def test_the_same_index_in_another_order_is_refused():
    frame = noise().to_pandas().set_axis([f"s{i}" for i in range(40)])
    X, y = frame.drop(columns="y"), frame["y"]
    with pytest.raises(InputError, match="X and y have the same index in another order"):
        read_arrays(X, y[::-1])
    with pytest.raises(InputError, match="X and groups have"):
        read_arrays(X, y, y[::-1])
    assert read_arrays(X, y.reset_index(drop=True)).names == ["g0", "g1", "g2"]


@pytest.mark.parametrize("text_features", [False, True])
def test_true_and_false_in_text_are_flags(text_features):
    table = noise(flag=["TRUE", "False", "NA", "true "] * 10, answer=["true", "false", "unsure", "true"] * 10)
    dataset = read(table, text_features=text_features)
    np.testing.assert_array_equal(raw(dataset, "flag"), [1, 0, np.nan, 1] * 10)
    assert "answer" in (dataset.categories if text_features else dataset.fates)
