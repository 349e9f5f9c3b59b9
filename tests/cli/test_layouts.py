"""The field's usual files, through the command: each must give what the plain table gives."""

import gzip
import random
from pathlib import Path

import openpyxl
import pytest

from tests.cli.files import SELECT, fates, record, rows, save, study
from tests.files import formats
from tests.shared_data import shared_file

pytestmark = pytest.mark.usefixtures("no_figures")

IDS = [f"S{row}" for row in range(1, 21)]
PLAIN = study() | {"sample": IDS}
CLASSES = PLAIN["class"]
VALUES = {name: cells for name, cells in PLAIN.items() if name.startswith("g")}
CELLS = [list(PLAIN), *map(list, zip(*PLAIN.values(), strict=True))]


def tabs(*lines, end="\n"):
    return "".join("\t".join(map(str, line)) + end for line in lines)


def write(name, content):
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)


def descriptions():
    return {row["feature"]: row["description"] for row in rows("features")}


def ranking(folder="cabc-results"):
    return [(row["feature"], row["importance"]) for row in rows("features", folder) if row["rank"]]


@pytest.fixture
def as_plain(cabc):
    """Run a selection, check that it ranks the features as on the plain table, and return what it printed."""

    def run(arguments):
        save(PLAIN, "plain.csv")
        save({"id": IDS[::-1], "class": CLASSES[::-1]}, "classes.csv")
        cabc(f"{SELECT} plain.csv --target class --out plain")
        printed = cabc(f"{SELECT} {arguments}")
        assert ranking() == ranking("plain")
        assert record()["class_counts"] == [10, 10]
        return printed

    return run


def test_opendocument(as_plain):
    write("data.ods", formats.ods(CELLS))
    as_plain("data.ods --target class")


def test_excel_97(as_plain):
    book = pytest.importorskip("xlwt").Workbook()
    sheet = book.add_sheet("Data")
    for row, cells in enumerate(CELLS):
        for column, cell in enumerate(cells):
            sheet.write(row, column, cell)
    book.save("data.xls")
    as_plain("data.xls --target class")


def test_two_sheets_of_a_workbook(cabc, as_plain):
    book = openpyxl.Workbook()
    data, patients = book.create_sheet("Data"), book.create_sheet("Patients")
    for name, label, *values in CELLS:
        data.append([name, *values])
        patients.append([name, label])
    book.save("study.xlsx")
    as_plain("study.xlsx --sheet Data --samples study.xlsx --samples-sheet Patients --target class")
    printed = cabc("select study.xlsx --sheet Data --samples study.xlsx --target class --out other", fails=True)
    assert "choose another with --samples-sheet" in printed


@pytest.mark.parametrize("full", [False, True])
def test_a_geo_data_set_has_its_subsets_as_columns_and_its_symbols_as_descriptions(as_plain, full):
    subsets = [("disease state", "control", range(20, 0, -2)), ("disease state", "case", range(1, 21, 2))]
    extra = {"Gene title": '"5" end', "GI": 4507} if full else {}
    text = formats.data_set(VALUES, [*subsets, ("individual", "035", [1, 2])], extra)
    write("GDS1.soft.gz", gzip.compress(text.replace("\n", "\r\n").encode()))
    as_plain("GDS1.soft.gz --target 'disease state'")
    assert descriptions()["g3"] == ('G3; "5" end' if full else "G3")
    assert fates()["individual"] == "excluded"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (formats.data_set(VALUES, [])[:-30], "cut short"),
        ("^DATABASE = GeoMiame\n^SERIES = GSE1\n!Series_title = x\n", "series matrix"),
    ],
)
def test_other_soft_files_are_explained(cabc, text, message):
    write("a.soft", text)
    assert message in cabc("select a.soft --target x", fails=True)


@pytest.mark.parametrize("header", ["#SampleID", "sample-id", "id"])
def test_qiime(as_plain, header):
    taxa = [[name, *cells, f"k__Bacteria; g__{name}"] for name, cells in VALUES.items()]
    write("table.tsv", tabs(["# Constructed from biom file"], ["#OTU ID", *IDS, "taxonomy"], *taxa))
    samples = [[name, label, 40] for name, label in zip(IDS, CLASSES, strict=True)]
    directive = ["#q2:types", "categorical", "numeric"]
    write("metadata.tsv", tabs(["# a note"], [header, "class", "age"], directive, *samples[5:], ["#x"], *samples[:5]))
    assert "lacks" not in as_plain("table.tsv --samples metadata.tsv --target class")
    assert descriptions()["g2"] == "k__Bacteria; g__g2"


@pytest.mark.parametrize(("count", "labels"), [("numOtus", ["0.03"]), ("numASVs", ["unique", "0.03"])])
def test_mothur(as_plain, count, labels):
    groups = [2003650 + 977 * (7 * row % 20) for row in range(20)]
    lines = [[label, group, 8, *row[2:], ""] for label in labels for group, row in zip(groups, CELLS[1:], strict=True)]
    write("a.shared", tabs(["label", "Group", count, *VALUES], *lines))
    write("metadata.tsv", tabs(["sample", "dx"], *sorted(zip(groups, CLASSES, strict=True)), end="\r"))
    printed = as_plain("a.shared --samples metadata.tsv --target dx")
    assert ("label 'unique'" in printed) == (len(labels) > 1)
    assert [row["Group"] for row in rows("selected")] == list(map(str, groups))


def test_a_missing_outcome_points_to_the_sample_table_unless_one_is_given(cabc):
    save({"sample": IDS} | VALUES)
    save({"id": IDS, "class": CLASSES}, "classes.csv")
    assert "add that with --samples" in cabc("select data.csv --target dx", fails=True)
    assert "--samples" not in cabc("select data.csv --target dx --samples classes.csv", fails=True)


def long_rows():
    return [
        {"SampleID": name, "OlinkID": f"OID{feature[1]}", "Assay": feature, "NPX": cells[row]}
        | {"PlateID": f"plate {row // 10}", "LOD": (row + at) % 7 / 10, "class": CLASSES[row]}
        for at, (feature, cells) in enumerate(VALUES.items())
        for row, name in enumerate(IDS)
    ]


def save_long(entries, **renamed):
    save({renamed.get(name, name): [entry[name] for entry in entries] for name in entries[0]}, "long.csv")


@pytest.mark.parametrize(
    ("renamed", "options"),
    [
        ({}, ""),
        ({"class": "arm"}, "--samples classes.csv"),
        ({"SampleID": "patient", "Assay": "gene_name", "NPX": "Value"}, ""),
        ({"NPX": "signal"}, "--pivot-values signal"),
    ],
)
def test_a_table_in_long_form(as_plain, renamed, options):
    save_long(long_rows(), **renamed)
    printed = as_plain(f"long.csv --target class --no-guess-batches {options}")
    assert "long form. Read it as 20 samples" in printed and "Left out 'LOD'" in printed
    assert (descriptions()["g1"], fates()["PlateID"]) == ("OID1", "excluded")


def test_the_plates_of_a_long_table_are_adjusted_for(cabc):
    save_long(long_rows())
    cabc(f"{SELECT} long.csv --target class")
    assert (fates()["PlateID"], record()["adjusted_for"]) == ("adjusted for", ["PlateID"])


def test_a_long_table_in_any_order_and_with_gaps(cabc):
    entries = long_rows()
    entries[3]["NPX"] = "NA"
    del entries[30]
    random.Random(0).shuffle(entries)
    save_long(entries)
    assert "2 missing values" in cabc(f"{SELECT} long.csv --target class")
    assert {row["SampleID"]: row["g0"] for row in rows("selected")}["S2"] == str(VALUES["g0"][1])


def test_a_long_table_that_cannot_be_pivoted_says_why_and_can_be_taken_as_it_is(cabc):
    save_long(long_rows(), NPX="signal")
    assert "long form" in cabc(f"{SELECT} long.csv --target class", fails=True)
    save_long([*long_rows(), long_rows()[1]])
    assert "several rows for the sample 'S2'" in cabc(f"{SELECT} long.csv --target class", fails=True)
    cabc(f"{SELECT} long.csv --target class --no-pivot")
    assert record()["n_samples"] == 161


def test_a_crossover_study_with_several_measurements_is_not_pivoted_unasked(cabc):
    design = {"mouse": [f"m{row // 4}" for row in range(20)], "compound": list("wxyz") * 5}
    save(design | {"class": CLASSES, "concentration": [row / 7 for row in range(20)]} | VALUES)
    assert "switch pivot off" in cabc(f"{SELECT} data.csv --target class", fails=True)


def test_feature_names_in_the_last_column_are_found_by_the_sample_table(as_plain):
    write("matrix.tsv", tabs([*IDS, "gene"], *([*row, name] for name, row in VALUES.items())).replace(".", ","))
    as_plain("matrix.tsv --features-in-rows --samples classes.csv --target class")


def test_a_column_named_gene_does_not_make_a_table_long(as_plain):
    save(PLAIN | {"gene": ["TP53", "KRAS", "BRAF", "EGFR"] * 5})
    as_plain("data.csv --target class --exclude gene")


@pytest.mark.parametrize("spelling", ["aln/{}.sorted.bam", "LFQ intensity {}", "{}_L001", "run.7.{}"])
def test_ids_with_a_prefix_or_suffix(as_plain, spelling):
    write("matrix.tsv", tabs(["gene", *map(spelling.format, IDS)], *([name, *row] for name, row in VALUES.items())))
    printed = as_plain("matrix.tsv --features-in-rows --samples classes.csv --target class")
    assert f"such as {spelling.format('S1')!r} with 'S1'" in printed


def test_gct_1_3_has_no_quoting_and_cmappys_missing_value(cabc):
    labels, ages = ["-666", *CLASSES[1:]], [*range(30, 68, 2), "-666.0"]
    said = ['"5 prime end', '"a, ""b"""', "-666", "<b>", "na", "12", "g6", ""]
    lines = [[name, text, *cells] for (name, cells), text in zip(VALUES.items(), said, strict=True)]
    lines[0][3] = -666
    top = [["#1.3"], [8, 20, 1, 2], ["id", "desc", *IDS], ["class", "-666", *labels], ["age", "-666", *ages]]
    write("a.gct", tabs(*top, *lines))
    cabc(f"{SELECT} a.gct --target class --always-keep age,g0")
    assert sorted(record()["classes"]) == ["case", "control"]
    assert [descriptions()[name] for name in VALUES] == ['"5 prime end', 'a, "b"', "", "<b>", "", "12", "", ""]
    assert (rows("selected")[-1]["age"], rows("selected")[0]["g0"]) == ("", "-666")


def test_gct_with_cls_labels_in_another_case(as_plain):
    write("a.gct", tabs(["#1.2"], [8, 20], ["Name", "Description", *IDS], *([n, "na", *r] for n, r in VALUES.items())))
    write("a.cls", f"20 2 1\n# Control Case\n{' '.join(CLASSES)}\n")
    as_plain("a.gct --samples a.cls")
    assert rows("selected")[0]["class"] == "Case"


@pytest.mark.parametrize(
    ("data", "options", "samples", "counts"),
    [
        ("GDS507.soft.gz", "--target 'disease state'", None, [8, 9]),
        ("baxter.shared", "--target dx", "baxter_metadata.tsv", [120, 172, 198]),
        ("KIRC_miRNA_HiSeq_gene.gz", "--target gender", "KIRC_clinicalMatrix.gz", [99, 212]),
    ],
)
def test_published_files(cabc, data, options, samples, counts):
    more = [] if samples is None else ["--samples", shared_file(f"user-files/{samples}")]
    cabc(f"{SELECT} {options}", shared_file(f"user-files/{data}"), *more)
    assert sorted(record()["class_counts"]) == counts
