import pyarrow as pa
import pytest

from cabc_backend.results.port import Selection, reduce_table
from cabc_backend.runtime.errors import InputError

PANEL = Selection(("b", 'TG 16:0/"é"'), "class")
TABLE = pa.table({"id": ["r1"], 'TG 16:0/"é"': [1], "class": ["x"], "b": [2.5], "unused": [0], "note": ["n"]})


@pytest.mark.parametrize("selection", [PANEL, Selection(("a",))])
def test_json_round_trip(selection):
    assert Selection.from_json(selection.to_json().encode()) == selection


@pytest.mark.parametrize(
    "text",
    ["", "[]", PANEL.to_json()[:-5], '{"version": 1, "features": [1], "target": null}', b"\xff\xfe\xfd"],
)
def test_other_text_is_refused(text):
    with pytest.raises(InputError, match="cannot be read"):
        Selection.from_json(text)


def test_another_version_is_refused():
    with pytest.raises(InputError, match="version 3"):
        Selection.from_json('{"version": 3}')


def test_the_reduced_table_holds_ids_panel_target_and_what_was_asked_for():
    reduced = reduce_table(TABLE, PANEL, row_ids="id", also=["note", "b", "id"])
    assert reduced == TABLE.select(["id", *PANEL.features, "class", "note"])


def test_a_new_cohort_may_be_shuffled_and_lack_the_label():
    cohort = pa.table({"B ": [7.5], "new": [0], 'TG 16:0/"é"': [3]})
    assert reduce_table(cohort, PANEL).to_pydict() == {"b": [7.5], 'TG 16:0/"é"': [3]}


def test_a_missing_selected_column_is_named():
    with pytest.raises(InputError, match="lacks 1 selected column, 'b'"):
        reduce_table(TABLE.drop_columns("b"), PANEL)
    with pytest.raises(InputError, match="'B'"):
        reduce_table(TABLE, Selection(("b", "B")))
