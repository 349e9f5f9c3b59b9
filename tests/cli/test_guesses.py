import pytest

from tests.cli.files import SELECT, fates, record, save
from tests.guessed_cases import LABELS, MARKERS, SALES, repeated_customers, study

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.mark.parametrize("name", MARKERS)
def test_a_marker_is_not_guessed_away(cabc, name):
    save(study(**{name: MARKERS[name]}))
    cabc(f"{SELECT} data.csv --target class")
    assert record()["panel"][0] == name


@pytest.mark.parametrize(("labels", "classes"), LABELS)
def test_classes(cabc, labels, classes):
    save(study(labels))
    cabc(f"{SELECT} data.csv --target class")
    assert record()["classes"] == classes


@pytest.mark.parametrize(("sales", "n_items", "total"), SALES)
def test_items(cabc, sales, n_items, total):
    save({"product": list(sales), "sales": list(sales.values())})
    cabc("abc data.csv --value sales --item product")
    assert (record()["n_items"], record()["total"]) == (n_items, total)


def test_the_subject_is_found_unless_that_is_turned_off(cabc):
    save(repeated_customers())
    assert "serves as the subject" in cabc(f"{SELECT} data.csv --target class")
    assert (record()["n_subjects"], fates()["customer_no"]) == (20, "subject column")
    cabc(f"{SELECT} data.csv --target class --no-guess-subject --out unguessed")
    assert (record("unguessed")["n_subjects"], fates("unguessed")["customer_no"]) == (60, "identifier")


def test_an_included_column_is_no_id(cabc):
    save(study(PatientID=MARKERS["age"]))
    cabc(f"{SELECT} data.csv --target class --include patientid")
    assert record()["panel"][0] == "PatientID"


def test_a_counters_summary_rows_are_no_features(cabc):
    columns = study(__no_feature=MARKERS["patients"], N_unmapped=MARKERS["patients"])
    ids, labels = [f"S{row}" for row in range(60)], columns.pop("class")
    save({"gene": list(columns)} | dict(zip(ids, zip(*columns.values(), strict=True), strict=True)))
    save({"sample": ids, "class": labels}, "samples.csv")
    cabc(f"{SELECT} data.csv --features-in-rows --samples samples.csv --target class")
    assert fates()["__no_feature"] == fates()["N_unmapped"] == "counter summary"
