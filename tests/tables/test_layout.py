import pyarrow as pa
import pytest
from pyarrow import csv

from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.join import join_samples
from cabc_backend.tables.layout import samples_in_rows
from tests.shared_data import shared_file
from tests.tables.tables import read


def test_features_in_rows_are_transposed_without_their_descriptions():
    table = pa.table(
        {
            "gene": ["SEPT2", "NA", "SEPT2", None, "sample"],
            "Description": ["septin 2", "", "septin 2", "7", "x"],
            "Entrez_Gene_Id": [4735, 1, 4735, 2, 3],
            "007": [1, 2, 3, 4, 5],
            "s2": ["0.5", "NA", "2.5", "3.5", "4.5"],
        }
    )
    assert samples_in_rows(table).table.to_pydict() == {
        "sample (2)": ["007", "s2"],
        "SEPT2": [1, 0.5],
        "NA": [2, None],
        "SEPT2 (2)": [3, 2.5],
        "feature 4": [4, 3.5],
        "sample": [5, 4.5],
    }
    assert samples_in_rows(table, names_from="description").table.schema.names[1] == "septin 2"


def test_a_row_of_labels_or_with_a_spoilt_value_stays_text():
    table = pa.table({"": ["Label", "a", "b", "c"], "s1": ["ill", "1", "<LOD", "5"], "s2": ["well", "3", "4", "6"]})
    assert samples_in_rows(table).table.to_pydict() == {
        "sample": ["s1", "s2"],
        "Label": ["ill", "well"],
        "a": [1, 3],
        "b": ["<LOD", "4"],
        "c": [5, 6],
    }


@pytest.mark.parametrize("table", [pa.table({}), pa.table({"gene": ["a"], "note": ["b"]})])
def test_nothing_to_transpose(table):
    with pytest.raises(InputError, match=r"empty|No column holds numbers"):
        samples_in_rows(table)


def test_a_join_goes_by_id_and_not_by_row_number_and_lists_the_unmatched():
    table = pa.table({"": [1, 2, 3, 4], "tube": ["a", "b", "C ", "d"], "age": [1.0, 2, 3, 4]})
    samples = pa.table({"": [1, 2, 3, 4], "age": [9, 8, 7, 6], "name": ["e", "c", "b", "a"]})
    joined, warnings, added, *_ = join_samples(table, samples)
    assert joined.schema.names[0] == "tube"
    assert joined.select(["tube", "age", "age (2)"]).to_pydict() == {
        "tube": ["a", "b", "C "],
        "age": [1, 2, 3],
        "age (2)": [6, 7, 8],
    }
    assert added == {" (2)": "", "age (2)": "age"}
    assert "Matched 3 samples" in warnings[0]
    assert [warning[-4:] for warning in warnings] == ["'d'.", "'e'."]


def test_numeric_ids_join_text_ids_and_a_subject_table_serves_all_its_rows():
    table = pa.table({"x": [0.1, 0.2, 0.3], "patient": [7, 9, 7]})
    samples = pa.table({"y": pa.array(["b", "a", "a"], pa.string_view()), "who": ["9", "7", "7"]})
    joined, warnings, *_ = join_samples(table, samples)
    assert (joined["y"].to_pylist(), warnings) == (["a", "b", "a"], [])


@pytest.mark.parametrize(
    ("ids", "message"),
    [
        (["X1", "X2", "X3"], "data has 'a' and 'b', and the sample table has 'X1'"),
        (["a", "b", "a"], "'a' in 'id' has different"),
    ],
)
def test_a_join_that_cannot_be_trusted_is_refused(ids, message):
    table = pa.table({"": [1, 2], "id": ["a", "b"]})
    with pytest.raises(InputError, match=message):
        join_samples(table, pa.table({"": [1, 2, 3], "id": ids, "y": ["u", "v", "w"]}))


def test_hmp2():
    tabs = csv.ParseOptions(delimiter="\t")
    taxa, people = (
        csv.read_csv(shared_file(f"user-files/HMP2_{part}.tsv"), parse_options=tabs)
        for part in ("taxonomy", "metadata")
    )
    joined, warnings, added, *_ = join_samples(taxa, people)
    assert (joined.num_rows, warnings) == (1595, [])
    assert joined.select(people.schema.names).sort_by("ID").equals(people.sort_by("ID"))
    assert read(joined, target="diagnosis", exclude=list(added)).settings.subject == "subject"
    for target in ("diagnosis", "dysbiosis_binary"):
        dataset = read(joined, target=target, subject="subject", exclude=list(added))
        assert (dataset.samples.subjects.max() + 1, len(dataset.names)) == (130, 87)


def test_lipidr():
    matrix, people = (csv.read_csv(shared_file(f"user-files/lipidr_brca_{part}.csv")) for part in ("matrix", "clin"))
    joined, *_ = join_samples(samples_in_rows(matrix).table, people)
    with pytest.raises(InputError, match=r"'Metastasis' in 'SampleType' has only 2 samples.*leave it out"):
        read(joined, target="SampleType")
    dataset = read(joined, target="SampleType", classes=("Benign", "Cancer"))
    assert dataset.samples.values.shape == (matrix.num_rows, 18)


def test_a_category_that_both_tables_have_is_no_id():
    table = pa.table({"g": [0.5, 1.5, 2.5, 3.5], "sex": ["f", "m"] * 2, "id": ["1", "2", "3", "4"]})
    samples = pa.table({"name": ["S5", "S6", "S7", "S8"], "sex": ["f", "m"] * 2})
    with pytest.raises(InputError, match=r"no sample id in common: the data has '1'.*'S5'"):
        join_samples(table, samples)


@pytest.mark.parametrize(
    ("data", "samples"),
    [
        ({"": [1, 2, 3, 4], "patient": [2, 2, 1, 1]}, {"id": [1, 2], "y": ["a", "b"]}),
        ({"sample_id": [1, 2, 3, 4], "patient_id": [2, 2, 1, 1]}, {"Subject": [1, 2], "y": ["a", "b"]}),
        ({"sample_id": [1, 2, 3, 4], "patient": [3, 3, 1, 1]}, {"patient": [1, 2, 3], "y": ["a", "a", "b"]}),
        ({"sample": [1, 2, 3, 4]}, {"patient": [1, 2, 3, 4], "Sample": [4, 3, 2, 1], "y": ["a", "a", "b", "b"]}),
        ({"id": [3, 4, 1, 2]}, {"record_id": [1, 2, 3, 4, 4], "id": [4, 3, 2, 1, 1], "y": ["b", "b", "a", "a", "a"]}),
        (
            {"patient": [1, 1, 2, 2], "sample_id": [1, 2, 3, 4]},
            {"patient": [2, 2, 1, 1], "specimen": [4, 3, 2, 1], "y": ["a", "a", "b", "b"]},
        ),
    ],
)
def test_where_several_columns_count_from_one_their_names_decide(data, samples):
    assert join_samples(pa.table(data), pa.table(samples)).table["y"].to_pylist() == ["b", "b", "a", "a"]


def test_numbered_ids_that_can_be_paired_in_two_ways_are_refused():
    samples = {"sample_id": [1, 2, 3, 4], "patient_id": [4, 3, 2, 1], "y": ["a", "a", "b", "b"]}
    with pytest.raises(InputError, match="'id' with 'sample_id' or 'id' with 'patient_id'"):
        join_samples(pa.table({"id": [4, 3, 2, 1]}), pa.table(samples))
    agreeing = pa.table(samples | {"patient_id": [1, 2, 3, 4]})
    assert join_samples(pa.table({"id": [4, 3, 2, 1]}), agreeing).table["y"].to_pylist() == ["b", "b", "a", "a"]
