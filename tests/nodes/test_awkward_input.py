"""Tables as people have them. The backend's own tests go into detail; these see it through KNIME."""

import pyarrow as pa
import pyarrow.csv
import pytest

from cabc_backend.runtime.fields import ROW_ID
from tests.nodes.cases import PLANTED, SELECTORS, awkward_columns, outputs, planted, quick, with_columns
from tests.nodes.host import NodeFailed
from tests.shared_data import shared_file

pytestmark = pytest.mark.usefixtures("no_figures")


def labelled(labels):
    return with_columns(planted(len(labels)), **{"class": labels})


@pytest.mark.parametrize("node_id", SELECTORS)
def test_dates_gaps_and_text_do_no_harm_and_pass_through_when_asked(host, node_id):
    others = awkward_columns(40)
    table = with_columns(planted(), **others)
    port, node = host.table(table, rows_per_batch=16), quick(host.node(node_id), exclude=["children"])
    plain = node.execute(port)[0]
    assert plain.equals(quick(host.node(node_id)).execute(planted())[0])
    passed = node.set(pass_through=True).execute(port)[0]
    assert set(passed.column_names) == {*plain.column_names, *others}
    assert passed.equals(table.select(passed.column_names))


def test_a_column_that_knime_encodes_is_not_corrupted_by_dropping_rows(host, monkeypatch):
    from knime._arrow._dictencoding import DictKeyGenerator, struct_dict_encode
    from knime._arrow._table import ArrowTable

    molecules, convert = struct_dict_encode(pa.array(["CCO"] * 40), DictKeyGenerator()), ArrowTable.to_pyarrow
    monkeypatch.setattr(ArrowTable, "to_pyarrow", lambda self: with_columns(convert(self), smiles=molecules))
    table = with_columns(labelled([None, *["case", "control"] * 20][:40]), **awkward_columns(40))
    node = quick(host.node("rce_ife_loop"), pass_through=True)
    reduced = node.execute(table)[0]
    assert "visit" in reduced.column_names and reduced.equals(table.select(reduced.column_names).slice(1))
    assert "Left out 'smiles'" in node.warnings[0]


def test_a_selected_integer_column_keeps_its_type_and_its_gaps(host):
    counts = pa.array([None, *(i % 2 * 10 + i % 3 for i in range(1, 40))], pa.int32())
    table = with_columns(planted(shift=0), reads=counts)
    reduced = quick(host.node("recursive_cabc_selector")).execute(table)[0]
    assert reduced["reads"].equals(table["reads"])


@pytest.mark.parametrize("node_id", SELECTORS)
def test_every_column_has_its_fate(host, node_id):
    odd = {"flat": [1.0] * 40, "void": pa.nulls(40, pa.float64()), "note": awkward_columns(40)["note"]}
    features = quick(host.node(node_id)).execute(with_columns(planted(n_features=47), **odd))[1]
    fates = {row["feature"]: row["status"] for row in features.to_pylist()}
    assert len(features) == len(fates) == 50 and "class" not in fates
    assert len({fates[name] for name in odd} - {"selected", "not selected"}) == 3


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (with_columns(planted(), il6=["<LOD", *map(str, range(1, 40))]), "'il6'.*'<LOD'"),
        (labelled(["a"] * 10 + ["b"] * 8 + ["rare"] * 2), "'rare'.* 2 .*[Cc]lasses"),
        (labelled(["case"] * 20), "'case'"),
        (planted().select([ROW_ID, "class"]), "No column can serve as a feature"),
        (with_columns(planted(), g03=[float("inf")] + [1.0] * 39), "'g03'"),
        (planted().filter([False] * 40), "The table has no rows"),
    ],
    ids=["below detection", "class of two", "one class", "no feature", "infinity", "empty"],
)
def test_what_cannot_be_analysed_gets_one_sentence(host, table, message):
    with pytest.raises(NodeFailed, match=message) as failure:
        quick(host.node("rce_ife_loop")).execute(table)
    assert "\n" not in str(failure.value) and "InputError" in failure.value.__notes__[0]


def test_a_small_class_can_be_left_out(host):
    node = quick(host.node("rce_ife_loop"), classes="a, b")
    node.execute(labelled(["a", "b"] * 9 + ["rare"] * 2))
    assert node.variables["rce_ife_class_counts"] == [9, 9]


def test_near_duplicate_labels_are_named(host):
    node = quick(host.node("rce_ife_loop"))
    node.execute(labelled(["case", "control", "case ", "control", "Case", "control"] * 7))
    assert "'Case'" in node.warnings[0] and "'case '" in node.warnings[0]


def test_a_missing_label_and_a_missing_value_are_counted(host):
    table = labelled([None, *["case", "control"] * 20][:40])
    node = quick(host.node("rce_ife_loop"))
    node.execute(with_columns(table, g05=[*table["g05"].to_pylist()[:-1], None]))
    assert node.variables["rce_ife_n_samples"] == 39
    assert len([line for line in node.warnings[0].splitlines() if "1 " in line]) >= 2


@pytest.mark.parametrize(
    ("node_id", "settings"),
    [
        ("rce_ife_loop", {"cluster_counts": "100, 50, 5, 2", "n_features_to_select": 500}),
        ("recursive_cabc_selector", {"n_features_to_select": 500}),
        ("cluster_scorer", {"n_clusters": 100, "n_clusters_to_keep": 50}),
    ],
)
def test_asking_for_more_than_exists_gives_a_notice(host, node_id, settings):
    table, node = planted(n_features=8), quick(host.node(node_id), **settings)
    reduced = node.execute(table)[0]
    assert sorted(reduced.column_names) == sorted(table.column_names)
    assert "8" in node.warnings[0]


@pytest.mark.parametrize("node_id", SELECTORS)
def test_three_classes_have_figures_of_their_own(host, node_id):
    labels = [("a", "b", "c", "b")[i % 4] for i in range(48)]
    out = outputs(quick(host.node(node_id), validation="nested"), labelled(labels))
    assert set(out["Validation"]["class"].to_pylist()) == {None, "a", "b", "c"}
    assert PLANTED & set(out["Reduced table"].column_names)


def test_hmp2_is_joined_by_id(host):
    tabs = pyarrow.csv.ParseOptions(delimiter="\t")
    taxa, metadata = (
        pyarrow.csv.read_csv(shared_file(f"user-files/HMP2_{name}.tsv"), parse_options=tabs)
        for name in ("taxonomy", "metadata")
    )
    node = quick(host.node("rce_ife_loop"), layout="samples_in_rows", target="diagnosis", subject="subject")
    reduced = node.set(repetitions=1, n_trees=3).execute(taxa, metadata)[0]
    assert len(reduced) == node.variables["rce_ife_n_samples"] == 1595
    assert set(node.variables["rce_ife_panel"]) < set(taxa.column_names)
    diagnoses = dict(zip(metadata[0].to_pylist(), metadata["diagnosis"].to_pylist(), strict=True))
    assert reduced["diagnosis"].to_pylist() == [diagnoses[sample] for sample in taxa[0].to_pylist()]


@pytest.mark.parametrize(
    ("node_id", "limit", "message"),
    [("rce_ife_loop", "MOST_SAMPLES", "limit is 30 samples"), ("abc_analysis", "MOST_ITEMS", "limit is 30")],
)
def test_a_table_past_a_limit_is_refused_before_it_is_converted(host, monkeypatch, node_id, limit, message):
    monkeypatch.setattr(f"cabc_backend.runtime.limits.{limit}", 30)
    monkeypatch.setattr("knime._arrow._table.ArrowTable.to_pyarrow", None)
    with pytest.raises(NodeFailed, match=message):
        host.node(node_id).execute(planted(n_features=1))


@pytest.mark.parametrize("layout", ["auto", "features_in_rows"])
def test_samples_taken_for_features_point_to_the_setting_unless_it_was_chosen(host, layout):
    table = planted()
    samples = pa.table({"id": table[ROW_ID], "class": table["class"]})
    with pytest.raises(NodeFailed, match="no sample id in common") as failure:
        quick(host.node("rce_ife_loop"), layout=layout).execute(table.drop_columns("class"), samples)
    assert ("in the advanced settings" in str(failure.value)) == (layout == "auto")


def test_the_row_ids_are_not_offered_in_place_of_a_column_that_is_gone(host):
    with pytest.raises(NodeFailed, match=r"no excluded column 'weight'; choose one of its columns \('g00'"):
        quick(host.node("rce_ife_loop"), exclude=["weight"]).execute(planted())
