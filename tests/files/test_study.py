"""Omics layouts, sample tables and feature sets."""

import pandas as pd
import pytest

from cabc_backend.files.feature_sets import read_feature_sets
from cabc_backend.files.genepattern import read_cls
from cabc_backend.files.model import Request
from cabc_backend.files.study import read_study
from cabc_backend.runtime.errors import InputError
from tests.files.formats import CLS, GCT, GMT, SERIES_MATRIX
from tests.shared_data import shared_file

IN_ROWS = Request(features_in_rows=True)


def test_features_in_rows_with_a_sample_table_in_another_order(saved):
    data = saved("m/z;note;01;02;03\n100.10;a b;1,5;2;3\n7;c d;4;5;6\n")
    study = read_study(data, Request(features_in_rows=True, id_column="m/z"), saved("id,class\n02,b\n01,a\n", "s.csv"))
    assert study.table.to_pydict() == {
        "sample": ["01", "02"],
        "100.10": [1.5, 2],
        "7": [4, 5],
        "class": ["a", "b"],
    }
    assert (study.row_ids, study.annotations) == ("sample", ["class"])
    assert "'03'" in study.warnings[0]


@pytest.mark.parametrize("header", ["gene;S1;S2;S3", "S1;S2;S3"])
def test_a_row_of_labels_above_the_features(saved, header):
    table = read_study(saved(f"{header}\nLabel;a;b;a\ng1;1,5;2;3\ng2;4;5;6\n"), IN_ROWS).table
    assert table["Label"].to_pylist() == ["a", "b", "a"]
    assert table["g1"].to_pylist() == [1.5, 2, 3]


def test_feature_names_in_the_last_column_need_the_option(saved):
    path = saved("S1,S2,gene\n1.5,2,g1\n3,4,g2\n")
    with pytest.raises(InputError, match=r"'S1' or by 'gene'.*--id-column"):
        read_study(path, IN_ROWS)
    table = read_study(path, Request(features_in_rows=True, id_column="gene")).table
    assert table.to_pydict() == {"sample": ["S1", "S2"], "g1": [1.5, 2], "g2": [3, 4]}


@pytest.mark.parametrize(
    ("index", "id_column", "names"),
    [
        (pd.Index(["p1", "p2", "p3"]), None, ["p1", "p2", "p3"]),
        (pd.Index([7157, 672, 1956], name="entrez"), None, ["7157", "672", "1956"]),
        (pd.Index([7157, 672, 1956], name="entrez"), "Symbol", ["a", "b", "c"]),
        (pd.Index([0, 4, 5]), None, ["a", "b", "c"]),
    ],
)
def test_a_pandas_index_names_features_in_rows_unless_it_only_counts_them(saved, index, id_column, names):
    frame = pd.DataFrame({"symbol": ["a", "b", "c"], "S1": [1, 2, 3], "S2": [4, 5, 6]}, index)
    table = read_study(saved(frame.to_parquet()), Request(features_in_rows=True, id_column=id_column)).table
    assert (table.column_names, table["sample"].to_pylist()) == (["sample", *names], ["S1", "S2"])


def test_gct_with_cls(saved):
    study = read_study(saved(GCT), Request(), saved(CLS, "a.cls"))
    assert study.table.to_pydict() == {
        "sample": ["S1", "S2", "S3"],
        "007": [1.5, 2, 3],
        "007 (2)": [4, None, 6],
        "class": ["ALL", "ALL", "AML"],
    }
    with pytest.raises(InputError, match=r"2 labels .* 3 samples.*features are in rows"):
        read_study(saved(GCT), Request(), saved("2 2 1\n# a b\na b", "a.cls"))


def test_gct_1_3_brings_its_own_annotations(saved):
    text = "#1.3\n1\t2\t2\t1\nid\tsymbol\tchr\tS1\tS2\nkind\tna\tna\tx\ty\np1\tTP53\t17\t1\t2\n"
    study = read_study(saved(text), Request(id_column="symbol"))
    assert study.table.to_pydict() == {"sample": ["S1", "S2"], "TP53": [1, 2], "kind": ["x", "y"]}


@pytest.mark.parametrize(
    ("classes", "labels", "meant"),
    [
        ("a b", "b a b", "b a b"),
        ("a b", "1 2 2", "a b b"),
        ("a b", "0 1 0", "a b a"),
        ("Tumor Normal", "normal NORMAL tumor", "Normal Normal Tumor"),
        ("Tumor Normal", "T N N", "Tumor Normal Normal"),
        ("1 0", "1 1 0", "1 1 0"),
        ("0 1", "1 1 0", "1 1 0"),
        ("a b", "1 0 0", None),
        ("1 0", "0 0 1", None),
        ("Tumor Normal", "N N T", None),
        ("Tumor Normal", "normal normal cancer", None),
    ],
)
def test_cls_labels_mean_the_names_that_they_spell_or_else_what_all_programs_agree_on(classes, labels, meant):
    text = f"3 2 1\n# {classes}\n{labels}\n"
    if meant is None:
        with pytest.raises(InputError, match="write the class names"):
            read_cls(text)
    else:
        assert read_cls(text) == meant.split()


def test_geo_characteristics_are_read_by_key(saved):
    study = read_study(saved(SERIES_MATRIX), Request())
    columns = study.table.to_pydict()
    assert columns["1007_s_at"] == [1.5, 2, None]
    assert columns["disease state"] == ["healthy", "IBD: active", "healthy"]
    assert columns["age"] == ["26", None, "31"]
    assert study.annotations == ["title", "age", "disease state"]


def test_a_series_matrix_describes_the_samples_of_a_count_table(saved):
    study = read_study(saved("gene,two,one\ng1,5,6\n"), IN_ROWS, saved(SERIES_MATRIX, "series.txt"))
    assert study.table["disease state"].to_pylist() == ["IBD: active", "healthy"]


@pytest.mark.parametrize("text", [GCT, SERIES_MATRIX])
def test_a_missing_last_line_is_noticed(saved, text):
    with pytest.raises(InputError, match="cut short"):
        read_study(saved("".join(text.splitlines(keepends=True)[:-1])), Request())


@pytest.mark.parametrize(
    "text",
    [
        "pathway,gene\nP1,g1\nP1,007\n",
        "gene;source;set\ng1;KEGG;P1\n007;KEGG;P1\n",
        "P1\tg1\nP1\t007\n",
        "source,group,gene\nKEGG,P1,g1\nKEGG,P1,007\n",
    ],
)
def test_pairs_with_any_header_or_none(saved, text):
    pairs = read_feature_sets(saved(text), ["sample", "group", "g1", "007"])
    assert pairs.to_pydict() == {"group": ["P1", "P1"], "feature": ["g1", "007"]}


def test_gmt(saved):
    pairs = read_feature_sets(saved(GMT, "sets.GMT"), [])
    assert pairs.to_pydict() == {"group": ["P1", "P1", "P2", "P3"], "feature": ["g1", "g2", "g2", None]}
    with pytest.raises(InputError, match="line 4"):
        read_feature_sets(saved(f"{GMT}P4", "sets.gmt"), [])


@pytest.mark.parametrize(
    ("data", "samples", "in_rows", "shape", "target", "counts"),
    [
        ("HMP2_taxonomy.tsv", "HMP2_metadata.tsv", False, (1595, 87), "diagnosis", [426, 437, 732]),
        ("lipidr_brca_matrix.csv", "lipidr_brca_clin.csv", True, (20, 413), "SampleType", [2, 8, 10]),
        ("all_aml_test.gct", "all_aml_test.cls", False, (35, 7129), "class", [14, 21]),
    ],
)
def test_published_studies(data, samples, in_rows, shape, target, counts):
    data, samples = (shared_file(f"user-files/{name}") for name in (data, samples))
    study = read_study(data, Request(features_in_rows=in_rows), samples)
    assert (study.table.num_rows, study.table.num_columns - 1 - len(study.annotations)) == shape
    assert sorted(study.table[target].value_counts().field("counts").to_pylist()) == counts
    assert not study.warnings


def test_published_gene_sets():
    pairs = read_feature_sets(shared_file("user-files/h.all.v7.0.symbols.gmt"), [])
    assert len(pairs["group"].unique()) == 50
    assert pairs.slice(0, 1).to_pylist() == [{"group": "HALLMARK_TNFA_SIGNALING_VIA_NFKB", "feature": "JUNB"}]


@pytest.mark.parametrize(("step", "row_ids"), [(3, "X"), (17, "X"), (10, None)])
def test_the_row_numbers_that_r_reads_back_name_the_rows_in_any_order(saved, step, row_ids):
    text = "X,class,g\n" + "".join(f"{row * step % 50},{'ab'[row // 6]},{row}.5\n" for row in range(12))
    assert read_study(saved(text), Request()).row_ids == row_ids


def test_an_unnamed_index_of_numbers_does_not_make_a_sample_the_feature_names(saved):
    path = saved(pd.DataFrame({"S1": [0.1, 0.2, 0.3], "S2": [4, 5, 6]}, [7157, 672, 1956]).to_parquet())
    with pytest.raises(InputError, match="named by 'S1' or by '__index_level_0__'"):
        read_study(path, Request(features_in_rows=True))
    table = read_study(path, Request(features_in_rows=True, id_column="__index_level_0__")).table
    assert (table.column_names, table["sample"].to_pylist()) == (["sample", "7157", "672", "1956"], ["S1", "S2"])


@pytest.mark.parametrize("samples", ["patient,y\nP1,b\nP2,a\n", "SampleID,y\n1,a\n2,a\n3,b\n4,b\n"])
def test_a_table_in_long_form_is_joined_by_any_of_its_ids(saved, samples):
    wells = ["4,1,P1", "3,2,P1", "2,3,P2", "1,4,P2", "CONTROL,5,", "CONTROL,6,"]
    text = "SampleID,Index,patient,Assay,NPX\n" + "".join(
        f"{well},g{assay},{at}.{assay}\n" for at, well in enumerate(wells) for assay in range(3)
    )
    table = read_study(saved(text), Request(), saved(samples, "s.csv")).table
    assert table.select(["g0", "y"]).to_pydict() == {"g0": [0, 1, 2, 3], "y": ["b", "b", "a", "a"]}


@pytest.mark.parametrize("n_features", [2, 60])
def test_a_qiime_table_that_a_spreadsheet_saved_with_commas(saved, n_features):
    rows = "".join(f"otu{row},{row},7,k__Bacteria; p__Firmicutes\n" for row in range(n_features))
    study = read_study(saved(f"# Constructed from biom file,,,\n#OTU ID,S1,S2,taxonomy\n{rows}"), Request())
    assert study.table.select(["sample", "otu1"]).to_pydict() == {"sample": ["S1", "S2"], "otu1": [1, 7]}
    assert study.descriptions["otu1"] == "k__Bacteria; p__Firmicutes"


def test_the_sample_names_of_mothur_keep_their_spelling(saved):
    data = saved("label\tGroup\tnumOtus\tOtu1\n0.03\t1.1\t1\t5\n0.03\t1.10\t1\t6\n")
    table = read_study(data, Request(), saved("id,y\n1.10,b\n1.1,a\n", "s.csv")).table
    assert table.to_pydict() == {"Group": ["1.1", "1.10"], "Otu1": [5, 6], "y": ["a", "b"]}
