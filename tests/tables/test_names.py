import subprocess
import sys

import pytest

from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.names import distinct, find_column, guess_target, is_id_name, listed


def test_an_exact_name_wins_and_case_and_spaces_are_forgiven():
    assert find_column(["Class", "class"], "class", "class") == "class"
    assert find_column(["id", " Tumor  Type"], "tumor type", "class") == " Tumor  Type"


@pytest.mark.parametrize(
    ("names", "wanted", "message"),
    [
        (["Class", "CLASS"], "class", "could be 'Class' and 'CLASS'"),
        (["id", "Diagnosis"], "diagnossis", "did you mean 'Diagnosis'"),
        (["id", "age"], "outcome", "no class column 'outcome'.*'id' and 'age'"),
        (["<RowID>", "age"], "outcome", r"its columns \('age'\)"),
        (["<RowID>", "age"], "<RowIDs", r"its columns \('age'\)"),
    ],
)
def test_a_name_that_is_not_found_gets_advice(names, wanted, message):
    with pytest.raises(InputError, match=message):
        find_column(names, wanted, "class")


@pytest.mark.parametrize(
    ("names", "guess"),
    [
        (["sample", "Class", "sex"], "Class"),
        (["Sample", "SampleType", "Race"], "SampleType"),
        (["species", "patient_id"], "species"),
        (["id"], None),
    ],
)
def test_guess_target(names, guess):
    assert guess_target(names) == guess


@pytest.mark.parametrize(
    ("names", "fractional", "guess"),
    [
        (["sample_type"], ["g1", "Class"], "Class"),
        (["sex"], ["DiseaseStatus", "g1"], "DiseaseStatus"),
        (["species"], ["response time", "haplotype", "x", "y"], "species"),
        (["cancer"], ["dose_response", "response"], "cancer"),
        (["id"], ["x", "y"], "y"),
        ([], ["g1", "group size"], None),
    ],
)
def test_a_column_of_fractional_numbers_is_guessed_only_by_its_name(names, fractional, guess):
    assert guess_target(names, fractional) == guess


def test_ids_are_told_from_genes_by_name():
    assert all(map(is_id_name, ["ID", "PatientID", "subject", "Sample No.", "sample_id", "Unnamed: 0", ""]))
    assert not any(map(is_id_name, ["ID1", "BID", "NO", "ID_17", "lipid", "copy number", "Charlson index"]))


def test_repeated_names_become_distinct_without_taking_another_name():
    assert distinct(["a", "a (2)", "a", "b", "a"]) == ["a", "a (2)", "a (3)", "b", "a (4)"]


def test_lists_are_capped():
    assert [listed(list("abcd")[:n], 2) for n in (1, 2, 4)] == ["'a'", "'a' and 'b'", "'a', 'b' and 2 more"]


def test_the_modules_that_dialogs_and_predictions_use_are_light():
    code = (
        "import sys, cabc_backend.results.port, cabc_backend.runtime.limits, cabc_backend.tables.observed;"
        "sys.exit(len({'sklearn', 'scipy', 'numba', 'pandas'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
