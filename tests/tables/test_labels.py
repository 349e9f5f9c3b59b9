import numpy as np
import pyarrow as pa
import pytest

from cabc_backend.runtime.errors import InputError
from tests.tables.tables import noise, read, warned


@pytest.mark.parametrize(
    ("y", "classes"),
    [
        (["case"] * 30 + ["control"] * 10, ["control", "case"]),
        (["ALL"] * 10 + ["AML"] * 30, ["AML", "ALL"]),
        ([1] * 30 + [0] * 10, ["0", "1"]),
        ([1.0] * 30 + [0.0] * 10, ["0", "1"]),
        (["1.0"] * 30 + ["0.0"] * 10, ["0.0", "1.0"]),
        ([True] * 30 + [False] * 10, ["false", "true"]),
        (pa.array(["pos"] * 30 + ["neg"] * 10).dictionary_encode(), ["neg", "pos"]),
        (pa.array(["u", "t"] * 20, pa.string_view()), ["t", "u"]),
        ([10, 2, 1, 2] * 10, ["1", "2", "10"]),
    ],
)
def test_labels_of_any_type_and_the_positive_class(y, classes):
    table = noise(y=y)
    dataset = read(table)
    assert dataset.samples.outcome.labels == classes
    assert [classes[code] for code in dataset.samples.outcome.y] == table["y"].cast(pa.string()).to_pylist()


def test_the_positive_class_and_the_classes_can_be_chosen():
    dataset = read(noise(y=["a", "b", "c", "c"] * 10), classes=("C", "a"), positive_class="c")
    assert dataset.samples.outcome.labels == ["a", "c"]
    assert dataset.rows.tolist() == [row for row in range(40) if row % 4 != 1]
    assert dataset.samples.values.shape == (3, 30)
    assert read(noise(y=[0.0, 1.0] * 20), positive_class=0.0).samples.outcome.labels == ["1", "0"]
    assert read(noise(y=["0.0", "1.0"] * 20), positive_class=0).samples.outcome.labels == ["1.0", "0.0"]
    assert warned(read(noise(y=["a", "b", "c", "c"] * 10), positive_class="a"), "no effect")


def test_near_duplicate_labels_are_merged_and_named():
    dataset = read(noise(y=["case"] * 12 + ["case "] * 5 + ["Case"] * 3 + ["control"] * 20))
    assert dataset.samples.outcome.labels == ["control", "case"]
    assert "'case', 'case ' and 'Case'" in warned(dataset, "'control' (20), 'case' (20)")
    assert "control 20, case 20; positive: case" in dataset.describe()


def test_labels_stay_apart_when_case_is_all_that_differs():
    assert sorted(read(noise(y=["a", "A"] * 20)).samples.outcome.labels) == ["A", "a"]


@pytest.mark.parametrize(
    "y", [["a", "b"] * 19 + gaps for gaps in ([None, " "], ["NA", ""])] + [[0, 1] * 19 + [np.nan, None]]
)
def test_missing_labels_are_counted(y):
    dataset = read(noise(y=y))
    assert dataset.rows.tolist() == list(range(38))
    (warning,) = dataset.warnings
    assert warning.startswith("Left out 2 rows with no class in 'y'.")
    assert ("'NA' counts as missing" in warning) == ("NA" in y)


@pytest.mark.parametrize(
    ("y", "settings", "message"),
    [
        (["a"] * 40, {}, "only one class in 'y', 'a'"),
        (pa.nulls(40), {}, "'y' is empty"),
        (["a", "b"] * 19 + ["rare"] * 2, {}, "'rare' in 'y' has only 2 samples.*\"classes\" setting"),
        (["a"] * 38 + ["b"] * 2, {}, "more samples are needed"),
        (np.linspace(0, 1, 40), {"outcome": "classes"}, "40 different values.*continuous"),
        ([f"s{i}" for i in range(40)], {}, "or an id"),
        ([[1]] * 40, {}, "convert it to text"),
        (["a", "b"] * 20, {"classes": ("a", "c")}, "no class 'c' in 'y'; choose from 'a' and 'b'"),
        (["a", "b"] * 20, {"classes": ("a",)}, "at least two classes"),
        (["a", "b"] * 20, {"positive_class": "z"}, "no class 'z'"),
        (["a", "b"] * 20, {"target": None}, "No outcome column is set"),
        (["a", "b"] * 20, {"subject": "Y"}, "both the outcome and the subject"),
    ],
)
def test_unusable_labels(y, settings, message):
    with pytest.raises(InputError, match=message):
        read(noise(y=y), **settings)


def test_subjects_and_sites_are_numbered_by_appearance_whatever_their_type():
    numbers = np.repeat(np.random.default_rng(0).permutation(20), 2)
    texts = [f"P{n}" if row % 2 else f" p{n}" for row, n in enumerate(numbers)]
    for who in (numbers, texts):
        dataset = read(noise(who=who, lab=["z"] * 20 + ["a"] * 20), subject="WHO", site="lab")
        assert dataset.samples.subjects.tolist() == np.repeat(range(20), 2).tolist()
        assert dataset.sites.tolist() == [0] * 20 + [1] * 20
        assert dataset.settings.subject == "who"
        assert dataset.fates == {"who": "subject column", "lab": "site column"}


def test_class_sizes_count_subjects():
    with pytest.raises(InputError, match="only 4 subjects"):
        read(noise(who=np.arange(40) % 8), subject="who")


def test_a_missing_subject_or_a_single_site_is_refused():
    with pytest.raises(InputError, match="'who' has no value in 1 row, first in row 40"):
        read(noise(who=[*range(39), None]), subject="who")
    with pytest.raises(InputError, match="only one site"):
        read(noise(lab=["x"] * 40), site="lab")


@pytest.mark.parametrize("settings", [{"classes": ("na", "EU")}, {"positive_class": "NA"}])
def test_na_is_a_class_once_a_setting_names_it(settings):
    table = noise(y=["NA", "EU"] * 19 + ["", None])
    dataset = read(table, **settings)
    assert (sorted(dataset.samples.outcome.labels), len(dataset.rows)) == (["EU", "NA"], 38)
    with pytest.raises(InputError, match=r"only one class.*'NA' counts as missing"):
        read(table)
