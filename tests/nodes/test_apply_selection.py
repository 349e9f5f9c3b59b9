import pytest

from cabc_backend.runtime.fields import ROW_ID
from tests.nodes.cases import awkward_columns, features_in_rows, planted, selection, with_columns
from tests.nodes.host import NodeFailed, selection_port

TABLE = with_columns(planted(), **awkward_columns(40))
PANEL = ["g07", "children", "g02"]


def test_the_columns_are_known_before_the_run_and_stay_intact(host):
    node, inputs = (
        host.node("apply_selection"),
        (selection(host, PANEL), host.table(TABLE, rows_per_batch=16)),
    )
    assert node.configure(*inputs)[0]["columnNames"][1:] == [*PANEL, "class"]
    assert node.execute(*inputs)[0].equals(TABLE.select([ROW_ID, *PANEL, "class"]))
    node.set(keep_columns=["note", "visit", "g02"])
    assert node.execute(*inputs)[0].equals(TABLE.select([ROW_ID, *PANEL, "class", "note", "visit"]))


def test_nothing_is_announced_until_the_selector_has_run(host):
    waiting = selection_port(host.node("rce_ife_loop").configure(TABLE)[-3], "")
    assert host.node("apply_selection").configure(waiting, TABLE) == [None]


def test_a_new_cohort(host):
    cohort = TABLE.select([ROW_ID, "g02", "g11", "children", "g07"])
    node, port = host.node("apply_selection"), selection(host, PANEL)
    expected = TABLE.select([ROW_ID, *PANEL])
    assert node.execute(port, cohort)[0].equals(expected)
    shouted = cohort.rename_columns([ROW_ID, *map(str.upper, cohort.column_names[1:])])
    assert node.execute(port, shouted)[0].equals(expected)
    with pytest.raises(NodeFailed, match="lacks 1 selected column, 'g07'") as failure:
        node.configure(port, cohort.drop_columns("g07"))
    assert failure.value.invalid_settings


def test_an_empty_partition_stays_an_empty_table(host):
    (reduced,) = host.node("apply_selection").execute(selection(host, PANEL), TABLE.filter([False] * 40))
    assert reduced.column_names == [ROW_ID, *PANEL, "class"] and len(reduced) == 0


def test_features_in_rows_with_and_without_labels(host):
    table, port = planted(), selection(host, ["g07", "g02"])
    matrix, samples = features_in_rows(table)
    expected = table.select([ROW_ID, "g07", "g02", "class"])
    assert host.node("apply_selection").execute(port, matrix, samples)[0].equals(expected)
    unlabelled = host.node("apply_selection", layout="features_in_rows")
    assert unlabelled.execute(port, matrix)[0].equals(expected.drop_columns("class"))
    named_by_row_id = matrix.rename_columns([ROW_ID, *matrix.column_names[1:]])
    assert unlabelled.execute(port, named_by_row_id)[0].equals(expected.drop_columns("class"))


def test_tables_are_never_joined_by_the_row_ids_that_knime_makes_up(host):
    table = planted()
    data = table.drop_columns("class").rename_columns(["id", *table.column_names[1:-1]])
    samples = with_columns(features_in_rows(table)[1], id=["other", *table[ROW_ID].to_pylist()[-2::-1]])
    node = host.node("apply_selection", layout="samples_in_rows")
    (reduced,) = node.execute(selection(host, ["g00"]), data, samples)
    assert reduced.drop_columns(ROW_ID).equals(table.select(["g00", "class"]).slice(0, 39))
    assert "'s39'" in node.warnings[0] and "'other'" in node.warnings[0]


def test_a_selection_from_a_later_release_is_refused(host):
    port = selection_port({"id": f"{host.id}.selection", "data": {"selection": '{"version": 99}'}}, "")
    with pytest.raises(NodeFailed, match="format version 99"):
        host.node("apply_selection").configure(port, TABLE)
