"""Awkward tables and published files, through the commands."""

from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from pyarrow import feather

from tests.cli.files import RCE_IFE, SCORE_CLUSTERS, SELECT, fates, record, rows, save, study
from tests.files.formats import SERIES_MATRIX
from tests.shared_data import shared_file

pytestmark = pytest.mark.usefixtures("no_figures")
RUN = f"{RCE_IFE} data.csv --target class"


def published(name):
    return shared_file(f"user-files/{name}")


def test_every_column_has_its_fate(cabc):
    notes = [f"seen on day {day}" for day in range(20)]
    save(study(n_features=46) | {"same": [1] * 20, "blank": [""] * 20, "notes": notes})
    printed = cabc(RUN)
    found = fates()
    assert len(found) == 50
    assert [found[name] for name in ("same", "blank", "notes")] == ["constant", "empty", "free text"]
    assert "Left out (constant): 'same'" in printed


def test_a_value_below_the_limit_of_detection_is_named(cabc):
    columns = study()
    columns["g3"][4] = "<LOD"
    save(columns)
    printed = cabc(RUN, fails=True)
    assert "'g3'" in printed
    assert "'<LOD'" in printed


def test_near_duplicate_labels(cabc):
    save(study(["case", "case ", "Case", "control", "control"] * 4))
    printed = cabc(RUN)
    assert "'case' and 'Case'" in printed
    assert "control 8, case 12" in printed


def test_a_missing_label_and_a_missing_value(cabc):
    columns = study()
    columns["class"][0] = columns["g1"][1] = "NA"
    save(columns)
    cabc(RUN)
    warnings = " ".join(record()["warnings"])
    assert record()["n_samples"] == 19
    assert all(text in warnings for text in ("1 row with no class", "label 'NA'", "missing"))


@pytest.mark.parametrize("labels", [("None", "Mild"), ("T", "F"), ("01", "1.0")])
def test_labels_come_out_as_they_went_in(cabc, labels):
    save(study(labels * 10))
    cabc(RUN)
    assert [row["class"] for row in rows("selected")] == list(labels * 10)


def test_item_codes_that_look_like_numbers_pass_through_abc(cabc):
    save({"position": ["1.1", "1.10", "2E3"], "cost": [5, 3, 1]})
    cabc("abc data.csv --value cost")
    assert [row["position"] for row in rows("items")] == ["1.1", "1.10", "2E3"]


SPELT = {
    "version": ["1.10", "1.1", "2.50", ""],
    "code": ["007", "12", "+3", "4"],
    "long": ["12345678901234567890", "9007199254740993", "1.5", "2"],
    "well": ["1e5", "2E3", "7", "8"],
    "customer": ["17850.0", "NA", "-", "13047.0"],
    "fat": ["12%", "3.5%", "4%", "0%"],
    "batch": ["1.10"] * 4,
}


@pytest.mark.parametrize("totals", [False, True])
def test_columns_pass_through_abc_as_they_were_written(cabc, totals):
    columns = {"item": list("abcd"), "cost": ["5.50", "3", "1", "1"], "size": ["2.5", "3", "", "-1"]} | SPELT
    last = dict.fromkeys(columns, "") | {"item": "Total", "cost": "10.5"}
    columns = {name: cells + [last[name]] * totals for name, cells in columns.items()}
    save(columns)
    cabc("abc data.csv --value COST")
    assert {name: [row[name] for row in rows("items")[:4]] for name in SPELT} == SPELT
    assert [row["flag"] for row in rows("items")[4:]] == (["total"] if totals else [])
    cabc("abc data.csv --value COST --format parquet --overwrite")
    numbers = pq.read_table("cabc-results/items.parquet", columns=["cost", "size"])[:4]
    assert numbers.to_pydict() == {"cost": [5.5, 3, 1, 1], "size": [2.5, 3, None, -1]}


def test_typed_formats_keep_plain_numbers_numeric_and_describe_their_columns(cabc):
    plain = {"price": ["1.50", "3.0", "NA", "0.25"], "p": ["1e-05", "0.5", "", "2.5E-10"]}
    texts = {name: SPELT[name] for name in ("code", "long", "well")} | {"version": ["1.10", "1.1", "2", "3"]}
    save({"item": list("abcd"), "cost": ["5.5", "3", "1", "1"]} | plain | texts)
    cabc("abc data.csv --value cost --format parquet")
    items = pq.read_table("cabc-results/items.parquet")
    numbers = {"price": [1.5, 3, None, 0.25], "p": [1e-5, 0.5, None, 2.5e-10]}
    assert items.select([*plain, *texts]).to_pydict() == numbers | texts
    assert items.field("abc_class").metadata


def test_a_file_with_decimal_commas_comes_out_in_one_notation(cabc):
    Path("de.csv").write_text("name;sales;price;count\na;100,5;1,5;1.200\nb;50,25;-2,25;3\nc;10;3,1;4\nd;1;4;5\n")
    cabc("abc de.csv --value sales")
    assert [rows("items")[0][name] for name in ("sales", "price", "count")] == ["100.5", "1.5", "1200"]


def test_a_workbooks_numbers_and_texts_pass_through_abc_as_such(cabc):
    cells = [("item", "cost", "p", "version"), ("a", 5, 1e-05, "1.10"), ("b", 3, 12345678901.5, "1e5")]
    book = openpyxl.Workbook()
    for row in cells:
        book.active.append(row)
    book.save("data.xlsx")
    cabc("abc data.xlsx --value cost --format xlsx")
    assert [row[:4] for row in openpyxl.load_workbook("cabc-results/results.xlsx")["items"].values] == cells


@pytest.mark.parametrize("joined", [False, True])
def test_columns_pass_through_a_selection_as_they_were_written(cabc, joined):
    columns, others = study(["", *["case", "control"] * 10][:20]), {name: cells * 5 for name, cells in SPELT.items()}
    save(columns | others)
    options, kept = f"--exclude {','.join(list(SPELT)[:-1])}", slice(1, None)
    if joined:  # in another order, without the last sample, and under names that the data has too
        save({name: cells[-2::-1] for name, cells in ({"id": columns["sample"]} | others).items()}, "samples.csv")
        options, kept = f"{options} --samples samples.csv", slice(1, -1)
        others |= {f"{name} (2)": cells for name, cells in others.items()}
    cabc(f"{RUN} --pass-through {options}")
    selected = rows("selected")
    for name, cells in others.items():
        assert [row[name] for row in selected] == cells[kept]


def test_more_features_and_clusters_than_exist(cabc):
    save(study())
    printed = cabc(f"{RUN} --cluster-counts 100,50,2 --n-features-to-select 99")
    assert "fewer features than the 100 clusters" in printed
    assert sorted(record()["panel"]) == [f"g{place}" for place in range(8)]


def test_three_classes(cabc):
    save(study(("a", "b", "c") * 10))
    cabc(f"{RUN} --validation nested --outer-folds 2")
    assert {row["class"] for row in rows("validation")} == {"", "a", "b", "c"}


def test_lists_are_split_at_commas_that_are_no_part_of_a_name(cabc):
    columns = study(("x, early", "y", "z") * 10)
    save(columns | {"1,3-BPG": columns["g1"]})
    cabc(f"{RUN} --exclude 1,3-BPG --exclude 'g2, g3' --classes 'x, early' --classes y")
    assert {name for name, fate in fates().items() if fate == "excluded"} == {"1,3-BPG", "g2", "g3"}
    assert sorted(record()["classes"]) == ["x, early", "y"]


def test_annotations_are_features_only_when_asked_for(cabc):
    columns = study()
    described = {name: columns.pop(name)[:0:-1] for name in ("class", "g0", "g1", "g2")}
    save({"id": columns["sample"][:0:-1], **described}, "samples.csv")
    save(columns)
    printed = cabc(f"{SELECT} data.csv --samples samples.csv --target class --annotation-features g0 --always-keep g1")
    assert [fates()[name] for name in ("g0", "g1", "g2")] == ["selected", "selected", "excluded"]
    assert printed.count("lacks: '000'") == 1


TUBES = [100 * (row % 2) + row for row in range(20)]  # they give the class away, and do not count up


@pytest.mark.parametrize("write", [pq.write_table, feather.write_feather])
@pytest.mark.parametrize(
    ("index", "expected"),
    [
        (pd.Index(TUBES, name="tube"), {"tube": "identifier"}),
        (pd.RangeIndex(0, 60, 3, name="tube"), {"tube": "identifier"}),
        (
            pd.MultiIndex.from_arrays([[1, 2] * 10, TUBES], names=["rack", "tube"]),
            {"tube": "identifier", "rack": "excluded"},
        ),
    ],
)
def test_a_pandas_index_names_the_rows_and_is_no_feature(cabc, write, index, expected):
    write(pa.Table.from_pandas(pd.DataFrame(study(), index).drop(columns="sample")), "data")
    cabc(f"{RCE_IFE} data --target class")
    assert {name: fate for name, fate in fates().items() if name[0] != "g"} == expected
    assert [int(row["tube"]) for row in rows("selected")] == list(index.get_level_values("tube"))


def test_a_series_matrix_offers_its_characteristics(cabc):
    Path("series.txt").write_text(SERIES_MATRIX)
    assert "--target, such as 'disease state'" in cabc("select series.txt", fails=True)


def test_pairs_as_feature_sets(cabc):
    save(study())
    save({"pathway": ["P1", "P1", "P2"], "gene": ["g0", "g1", "g2"]}, "sets.csv")
    cabc(f"{SCORE_CLUSTERS} data.csv --target class --feature-sets sets.csv --n-clusters-to-keep 1")
    assert sorted(record()["panel"]) == ["g0", "g1"]


def test_hmp2_is_joined_by_id_and_its_metadata_does_not_leak(cabc):
    files = (published("HMP2_taxonomy.tsv"), "--samples", published("HMP2_metadata.tsv"))
    printed = cabc(f"{RCE_IFE} --target diagnosis --subject subject", *files)
    assert "1,595 samples of 130 subjects, 87 candidate features" in printed
    assert fates()["dysbiosisCD"] == "excluded"


def test_lipidr_has_a_class_of_two(cabc):
    line = f"{RCE_IFE} --features-in-rows --target SampleType"
    files = (published("lipidr_brca_matrix.csv"), "--samples", published("lipidr_brca_clin.csv"))
    printed = cabc(line, *files, fails=True)
    assert "'Metastasis' in 'SampleType' has only 2 samples" in printed
    assert "classes" in printed
    cabc(f"{line} --classes Benign,Cancer", *files)
    assert sorted(record()["class_counts"]) == [8, 10]
    assert "TG 16:0/16:0/22:6" in fates()


def test_gct_with_cls_needs_no_other_option(cabc):
    printed = cabc(RCE_IFE, published("all_aml_test.gct"), "--samples", published("all_aml_test.cls"))
    assert "35 samples, 7,129 candidate features" in printed
    assert "ALL 21, AML 14" in printed


def test_a_series_matrix_without_data_is_explained(cabc):
    printed = cabc("rce-ife --target phenotype", published("gse201926_series_matrix.txt.gz"), fails=True)
    assert "12 samples but its table is empty" in printed


def test_the_hallmark_sets(cabc):
    files = (
        shared_file("data/leukemia_symbols.csv.gz"),
        "--feature-sets",
        published("h.all.v7.0.symbols.gmt"),
    )
    cabc(f"{SCORE_CLUSTERS} --target class", *files)
    assert sorted(int(row["rank"]) for row in rows("clusters")) == list(range(1, 51))


def test_the_retail_file(cabc):
    cabc(
        "abc --value UnitPrice --quantity Quantity --item StockCode",
        published("online_retail_2010-12-01.csv"),
    )
    run = record()
    assert (run["n_items"], run["n_positive"], run["n_a"], run["n_b"]) == (1351, 1339, 274, 139)
    assert run["total"] == pytest.approx(58_673.26)
