import re
from xml.etree import ElementTree

import pyarrow as pa
import pytest
from matplotlib.image import imread

from cabc_backend.settings.sections import GROUPS
from tests.nodes.cases import NODES, SELECTORS, features_in_rows, inputs_for, planted, settings_classes, with_columns
from tests.nodes.forms import controls, offered, resolve, shown
from tests.nodes.host import ROOT, NodeFailed


def test_five_nodes_in_one_category_with_distinct_icons(host):
    assert set(host.nodes) == set(NODES)
    (category,) = host.categories
    assert {node["category"] for node in host.nodes.values()} == {f"/community/{category['level_id']}"}
    icons = [imread(ROOT / path) for path in (category["icon"], *(n["icon_path"] for n in host.nodes.values()))]
    assert {icon.shape[:2] for icon in icons} == {(16, 16)}
    assert len({icon.tobytes() for icon in icons}) == 6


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
        (f"<tt>{name}</tt>: " in port["description"])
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
    titles = {
        (section["label"], resolve(dialog["schema"], control["scope"])["title"])
        for section, control in controls(dialog).values()
    }
    always_there = [spec for name, spec in specs.items() if name != "exclude" and spec.section != GROUPS]
    assert {(spec.section, spec.label) for spec in always_there} <= titles
    for settings in settings_classes(node_id):
        assert node.read(settings) == settings()
    assert 1 <= len(shown(dialog)) <= 10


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


def test_a_wide_table_offers_its_ends_and_its_few_other_columns(host, monkeypatch):
    monkeypatch.setattr("cabc_nodes.column_controls.MOST_OFFERED", 4)
    table = planted().add_column(9, "age", pa.array(range(40), pa.int32()))
    dialog = host.node("rce_ife_loop").dialog(table)
    assert offered(dialog, "features") == ["g00", "g01", "age", "g18", "g19", "class"]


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
        ({"target": "clas"}, "no class column 'clas'; did you mean 'class'"),
        ({"subject": "patient"}, "no subject column 'patient'"),
        ({"site": "clinic"}, "no site column 'clinic'"),
        ({"cluster_counts": "ten, five"}, "cluster_counts .* 'ten, five'; make it whole numbers"),
        ({"cluster_counts": "2, 5"}, "falling numbers"),
        ({"outer_folds": 0}, "smaller than the minimal value 2"),
        ({"learner": "FOREST"}, "not one of the available options: 'forest', 'svm'"),
        ({"layout": "features_in_rows"}, "add that port"),
    ],
)
def test_bad_settings_are_refused_before_the_run(host, settings, message):
    with pytest.raises(NodeFailed, match=message) as failure:
        host.node("rce_ife_loop", **settings).configure(planted())
    assert failure.value.invalid_settings


def test_a_table_without_a_plausible_class_asks_for_one(host):
    with pytest.raises(NodeFailed, match="choose the class column"):
        host.node("cluster_scorer").configure(planted().drop_columns("class"))
