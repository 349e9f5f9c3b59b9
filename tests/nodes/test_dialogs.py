import re
from dataclasses import dataclass
from xml.etree import ElementTree

import pyarrow as pa
import pytest
from matplotlib.image import imread

from cabc_backend.settings.analyses import CABCSettings, RCEIFESettings
from cabc_backend.settings.declare import Settings, setting
from cabc_backend.settings.sections import GROUPS
from tests.nodes.cases import (
    NODES,
    SELECTORS,
    awkward_columns,
    features_in_rows,
    inputs_for,
    planted,
    settings_classes,
    with_columns,
)
from tests.nodes.forms import controls, offered, resolve, shown
from tests.nodes.host import ROOT, NodeFailed


def test_six_nodes_in_one_category_with_distinct_icons(host):
    assert set(host.nodes) == set(NODES)
    (category,) = host.categories
    assert {node["category"] for node in host.nodes.values()} == {f"/community/{category['level_id']}"}
    icons = [imread(ROOT / path) for path in (category["icon"], *(n["icon_path"] for n in host.nodes.values()))]
    assert {icon.shape[:2] for icon in icons} == {(16, 16)}
    assert len({icon.tobytes() for icon in icons}) == 7


@pytest.mark.parametrize("node_id", NODES)
def test_descriptions_are_complete_and_well_formed(host, node_id):
    node = host.nodes[node_id]
    parts = [*node["input_port_specifier"], *node["output_port_specifier"]]
    parts += [option for tab in node["tabs"] for option in tab["options"]]
    assert node["keywords"] and node["short_description"].endswith(".")
    for text in (node["full_description"], *(part["description"] for part in parts)):
        plain = "".join(ElementTree.fromstring(f"<text>{text}</text>").itertext())
        assert len(plain) > 20 and not re.search(r"No description|Unset|\*\*|`", plain), plain


@pytest.mark.parametrize("node_id", SELECTORS)
def test_each_output_column_is_described_at_its_port(host, node_id):
    specs = host.node(node_id).configure(planted())
    described = [
        (f"<tt>{name}</tt>" in port["description"])
        for spec, port in zip(specs, host.nodes[node_id]["output_port_specifier"], strict=True)
        for name in (spec or {}).get("columnNames", [])[1:]
    ]
    assert len(described) > 30 and all(described)


@pytest.mark.parametrize("node_id", NODES)
def test_controls_and_settings_correspond(host, node_id):
    node = host.node(node_id)
    dialog = node.dialog(*inputs_for(host, node_id))
    specs = {name: spec for settings in settings_classes(node_id) for name, spec in settings.specs().items()}
    assert set(specs) <= set(node.settings) and set(controls(dialog)) <= set(node.settings)
    titles = {resolve(dialog["schema"], control["scope"])["title"] for _, control in controls(dialog).values()}
    always_there = [spec for name, spec in specs.items() if name != "exclude" and spec.section != GROUPS]
    assert {spec.label for spec in always_there} <= titles
    for settings in settings_classes(node_id):
        assert node.read(settings) == settings()
    assert 1 <= len(shown(dialog)) <= 9


def another_value(spec):
    """A value that is not the default: as a flow variable would hold it, and as the backend should get it."""
    match spec.kind:
        case "integer" | "number":
            value = spec.minimum if spec.default == spec.maximum else spec.maximum
            return ((int if spec.kind == "integer" else float)(value),) * 2
        case "switch":
            return (not spec.default,) * 2
        case "choice":
            return (next(choice for choice in spec.choices if choice != spec.default),) * 2
        case "text" | "column":
            return "a, b", "a, b"
        case "texts":
            return 'a b ,"c, d", e', ("a b", "c, d", "e")
        case "integers":
            return "9,4 2", (9, 4, 2)
        case "columns":
            return ["a, b", "c"], ("a, b", "c")


@pytest.mark.parametrize("node_id", NODES)
def test_a_flow_variable_can_drive_every_setting(host, node_id):
    """KNIME puts a variable's value in place of the stored one, which needs the two to have one type."""
    for settings in settings_classes(node_id):
        for name, spec in settings.specs().items():
            node, (stored, expected) = host.node(node_id), another_value(spec)
            assert type(node.settings[name]) is type(stored)
            assert getattr(node.set(**{name: stored}).read(settings), name) == expected != spec.default


def test_controls_show_only_while_they_apply(host):
    table, groups = planted(), pa.table({"pathway": ["p"], "gene": ["g00"]})
    assert "outer_folds" in shown(host.node("rce_ife_loop").dialog(table), advanced=True)
    assert "outer_folds" not in shown(host.node("rce_ife_loop", validation="none").dialog(table), advanced=True)
    assert "group_column" not in shown(host.node("cluster_scorer").dialog(table))
    with_groups = host.node("cluster_scorer").dialog(table, None, groups)
    assert "group_column" in shown(with_groups)
    assert offered(with_groups, "group_column") == ["<none>", "pathway", "gene"]


def test_the_sample_table_offers_its_columns(host):
    dialog = host.node("recursive_cabc_selector").dialog(*features_in_rows(planted()))
    assert offered(dialog, "target")[:2] == offered(dialog, "always_keep")[:2] == ["id", "class"]
    assert offered(dialog, "feature_names") == ["<none>", "gene"]


def test_what_does_not_apply_is_hidden(host):
    def all_shown(*inputs, **settings):
        return set(shown(host.node("cluster_scorer", **settings).dialog(*inputs), advanced=True))

    table, groups = planted(), pa.table({"pathway": ["p"], "gene": ["g00"]})
    assert "site" in all_shown(table) - all_shown(table, validation="none")
    assert "site" in all_shown(table, validation="none", site="class")  # it is still adjusted for
    assert {"n_clusters", "clustering"} <= all_shown(table) - all_shown(table, None, groups)
    in_rows = all_shown(*features_in_rows(table))
    assert all_shown(table) - in_rows == {"features"}
    assert in_rows - all_shown(table) == {"feature_names", "exclude_typed"}


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, {"event", "positive_class", "cutoff", "weight_auc"}),
        ({"event": "class"}, {"event", "horizon"}),
        ({"outcome": "survival"}, {"event", "horizon"}),
        ({"outcome": "classes", "event": "class"}, {"positive_class", "cutoff", "weight_auc"}),
        ({"outcome": "continuous", "cutoff": "sensitivity"}, set()),
        ({"cutoff": "sensitivity"}, {"event", "positive_class", "cutoff", "cutoff_level", "weight_auc"}),
    ],
)
def test_a_setting_for_one_kind_of_outcome_shows_only_with_it(host, settings, expected):
    dialog = host.node("rce_ife_loop", **settings).dialog(planted())
    names = {name.removesuffix("_choice") for name in shown(dialog, advanced=True)}
    assert names & {"event", "horizon", "positive_class", "cutoff", "cutoff_level", "weight_auc"} == expected


def test_lists_offer_fitting_columns_and_none_only_where_it_is_allowed(host):
    table = with_columns(planted(n_features=3), **awkward_columns(40))
    dialog = host.node("abc_analysis").dialog(table)
    assert offered(dialog, "value") == ["g00", "g01", "g02", "children"]
    assert offered(dialog, "group") == ["<none>", "class", "visit", "children", "note"]
    dialog = host.node("rce_ife_loop", subject="note").dialog(table)
    assert offered(dialog, "subject") == ["<none>", "class", "children", "note"]
    assert not controls(dialog)["subject"][1]["options"]["showNoneColumn"]  # or some versions would show two
    assert "<none>" not in offered(dialog, "target")


def test_a_cut_list_says_so_and_takes_typed_names(host, monkeypatch):
    monkeypatch.setattr("cabc_nodes.column_controls.MOST_OFFERED", 4)
    table = planted().add_column(9, "age", pa.array(range(40), pa.int32()))
    node = host.node("recursive_cabc_selector", always_keep=["g07"])
    dialog = node.dialog(table)
    assert offered(dialog, "features") == ["g00", "g01", "age", "g18", "g19", "class"]
    assert "g07" in offered(dialog, "always_keep")
    assert "16 are not listed" in controls(dialog)["features"][1]["label"]
    assert "15 columns are not listed" in controls(dialog)["always_keep_typed"][1]["label"]
    typing = controls(dialog)["target"][1]["options"]["possibleValues"][0]
    assert "16 columns are not listed" in typing["text"] and "target_typed" not in shown(dialog)

    assert {"target_typed", "exclude_typed"} <= set(shown(node.set(target=typing["id"]).dialog(table)))
    with pytest.raises(NodeFailed, match="type the column's name"):
        node.configure(table)
    settings = node.set(target_typed="g10", always_keep_typed='g08, "a, b"').read(CABCSettings)
    assert (settings.target, settings.always_keep) == ("g10", ("g07", "g08", "a, b"))


def test_a_number_is_automatic_or_custom(host):
    def size(node):
        return node.read(CABCSettings).n_features_to_select

    node = host.node("recursive_cabc_selector", n_features_to_select_custom=7)
    assert size(node) is None and "n_features_to_select_custom" not in shown(node.dialog(planted()))
    node.set(n_features_to_select_choice="custom")
    assert size(node) == 7 and "n_features_to_select_custom" in shown(node.dialog(planted()))
    assert "n_features_to_select" not in controls(node.dialog(planted()))


@pytest.mark.parametrize("switch", ["unset", "custom"])
def test_a_flow_variable_overrules_the_switch(host, switch):
    node = host.node("rce_ife_loop", n_features_to_select_choice=switch, positive_class_choice=switch)
    for given, meant in (((100, "case"), (100, "case")), ((0, ""), (None, None))):
        node.set(n_features_to_select=given[0], positive_class=given[1])
        for _ in ("as given", "after the dialog"):
            settings = node.read(RCEIFESettings)
            assert (settings.n_features_to_select, settings.positive_class) == meant
            node.model = node.dialog(planted())["data"]["model"]


@pytest.mark.parametrize(("minimum", "zero_means"), [(0, 0), (1, None)])
def test_a_number_that_becomes_automatic_keeps_its_saved_value(host, minimum, zero_means):
    from knime.extension.parameter import inject_parameters, validate_parameters

    from cabc_nodes.dialog import Dialog, Part

    @dataclass(frozen=True, kw_only=True)
    class Effort(Settings):
        repetitions: int | None = setting("integer", None, "", "", "", minimum=minimum, maximum=1000)

    class Node(Dialog, saved={"repetitions": "run"}, parts=[Part(Effort)]):
        pass

    assert Node().read(Effort).repetitions is None
    for stored, meant in ((100, 100), (0, zero_means)):
        node, saved = Node(), {"model": {"run": {"repetitions": stored}}}
        validate_parameters(node, saved, "0.1.0")
        inject_parameters(node, saved, "0.1.0")
        assert node.read(Effort).repetitions == meant


@pytest.mark.parametrize("labels", [["control", "case"], [0.0, 1.0]])
def test_the_class_column_is_guessed(host, labels):
    table = with_columns(planted(), comment=["none"] * 40, **{"class": labels * 20})
    node = host.node("rce_ife_loop")
    node.configure(table)
    node.configure(table)
    assert node.settings["target"] == "class" and len(node.warnings) == 1 and "'class'" in node.warnings[0]


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"target": "clas"}, "no outcome column 'clas'; did you mean 'class'"),
        ({"subject": "patient"}, "no subject column 'patient'"),
        ({"site": "clinic"}, "no site column 'clinic'"),
        ({"cluster_counts": "ten, five"}, "cluster_counts .* 'ten, five'; make it whole numbers"),
        ({"cluster_counts": "2, 5"}, "falling numbers"),
        ({"outer_folds": 0}, "smaller than the minimal value 2"),
        ({"n_features_to_select": -3}, "n_features_to_select .* is -3; make it a whole number from 1"),
        ({"positive_class_choice": "custom"}, "is empty; fill it in"),
        ({"learner": "FOREST"}, "not one of the available options: 'forest', 'svm'"),
        ({"outcome": "survival", "target": "g00"}, "needs its event column"),
        ({"event": "class"}, "Choose the outcome column"),
        ({"layout": "features_in_rows"}, "add that port"),
    ],
)
def test_bad_settings_are_refused_before_the_run(host, settings, message):
    with pytest.raises(NodeFailed, match=message) as failure:
        host.node("rce_ife_loop", **settings).configure(planted())
    assert failure.value.invalid_settings


def test_a_table_without_a_plausible_class_asks_for_one(host):
    with pytest.raises(NodeFailed, match="choose the outcome column"):
        host.node("cluster_scorer").configure(planted().drop_columns("class"))


def test_opening_a_dialog_logs_no_warning(host, caplog):
    host.node("recursive_cabc_selector").dialog(planted())
    assert not [record.message for record in caplog.records if record.levelname == "WARNING"]
