import io
import zipfile
from graphlib import TopologicalSorter
from xml.etree import ElementTree

import pyarrow.compute as pc
import pyarrow.csv
import pytest
from sklearn.metrics import roc_auc_score

from examples.workflows import generate
from tests.nodes.cases import outputs, quick

NAMES = (
    "rce_ife",
    "recursive_cabc",
    "external_validation",
    "survival",
    "abc_inventory",
    "cluster_scorer_loop",
    "batch",
)
SIGNAL = {f"gene_{i:03}" for i in range(1, 21)}


def unpacked(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name.partition("/")[2]: archive.read(name) for name in archive.namelist()}


def parse(element):
    """KNIME's XML as plain values, read independently of the generator."""
    if element.tag == "{http://www.knime.org/2008/09/XMLConfig}config":
        values = {child.get("key"): parse(child) for child in element}
        assert len(values) == len(element)
        if values.get("null_Internals"):
            return None
        if "array-size" in values:
            return [values[str(i)] for i in range(values["array-size"])]
        return values
    read = {"xint": int, "xlong": int, "xdouble": float, "xboolean": {"true": True, "false": False}.get}
    return None if element.get("isnull") else read.get(element.get("type"), str)(element.get("value"))


def without_marks(value):
    if not isinstance(value, dict):
        return value
    return {key: without_marks(item) for key, item in value.items() if not key.endswith("_Internals")}


class Saved:
    def __init__(self, name):
        self.files = unpacked((generate.FOLDER / f"{name}.knwf").read_bytes())
        self.workflow = parse(ElementTree.fromstring(self.files["workflow.knime"]))
        self.nodes = {
            node["id"]: parse(ElementTree.fromstring(self.files[node["node_settings_file"]]))
            for node in self.workflow["nodes"].values()
        }
        self.sources = {
            (link["destID"], link["destPort"]): (link["sourceID"], link["sourcePort"])
            for link in self.workflow["connections"].values()
        }

    def table(self, name):
        return pyarrow.csv.read_csv(io.BytesIO(self.files[f"data/{name}"]))

    def ours(self, host):
        """The extension's nodes by their number, with the stored settings."""
        nodes = {}
        for number, saved in self.nodes.items():
            if saved["factory_settings"].get("extension_id") == host.id:
                node = nodes[number] = host.node(saved["factory_settings"]["node_id"])
                node.saved_version = saved["model"]["extension_version_Internals"]
                node.model = without_marks(saved["model"])
        return nodes

    def drive(self, number, node, variables):
        for section in self.nodes[number]["variables"]["tree"].values():
            for name, binding in section.items():
                value = variables[binding["used_variable"]]
                assert type(value) is type(node.settings[name])
                node.set(**{name: value})


def test_the_committed_workflows_are_not_stale(host):
    fresh = generate.files(host)
    assert {path.name for path in generate.FOLDER.iterdir() if path.suffix in (".knwf", ".csv")} == set(fresh)
    for name, content in fresh.items():
        opened = unpacked if name.endswith(".knwf") else bytes.splitlines
        same = opened((generate.FOLDER / name).read_bytes()) == opened(content)
        assert same, f"{name} is stale; run python -m examples.workflows.generate"


@pytest.mark.parametrize("name", NAMES)
def test_the_wiring_is_sound_and_our_settings_load(host, name):
    saved = Saved(name)
    assert len(saved.sources) == len(saved.workflow["connections"]), "two connections into one port"
    order = TopologicalSorter()
    for (destination, _), (source, port) in saved.sources.items():
        assert f"port_{port}" in saved.nodes[source]["ports"]
        order.add(destination, source)
    assert set(order.static_order()) == set(saved.nodes)
    for node in saved.nodes.values():
        if node["name"] == "CSV Reader" and "variables" not in node:
            assert f"data/{node['model']['settings']['file_selection']['path']['path']}" in saved.files

    ours = saved.ours(host)
    assert ours
    for number, node in ours.items():
        assert node.validate() is None and set(node.settings) == set(host.node(node.id).settings)
        required = [port for port in host.nodes[node.id]["input_port_specifier"] if not port["optional"]]
        for i, port in enumerate(required, 1):
            source, at = saved.sources[number, i]
            given = host.nodes[ours[source].id]["output_port_specifier"][at - 1] if source in ours else None
            assert (given["type_string"] if given else "PortType.TABLE") == port["type_string"]


@pytest.mark.parametrize("name", NAMES)
def test_nodes_are_saved_in_the_state_that_loading_gives_them(name):
    saved = Saved(name)
    configured = {node["name"] for node in saved.nodes.values() if node["state"] == "CONFIGURED"}
    idle = {node["name"] for node in saved.nodes.values() if node["state"] == "IDLE"}
    assert configured - {"String to Path (Variable)"} == {"CSV Reader"} and not configured & idle


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize(("name", "file"), [("rce_ife", "expression.csv"), ("recursive_cabc", "breast_cancer.csv")])
def test_training_and_test_rows_get_the_same_columns(host, name, file):
    saved = Saved(name)
    selector, apply = saved.ours(host).values()
    table = saved.table(file)
    selected = outputs(quick(selector), table.slice(0, 70))
    (test,) = apply.execute(selected["Selection"], table.slice(70))
    assert test.schema == selected["Reduced table"].schema and 2 < test.num_columns < table.num_columns


def second_cohort_predicted(host, saved):
    selector, predictor = saved.ours(host).values()
    selection = outputs(quick(selector), saved.table("discovery.csv"))["Selection"]
    return predictor, predictor.execute(selection, saved.table("validation.csv"))[0]


@pytest.mark.usefixtures("no_figures")
def test_scorer_and_roc_curve_name_columns_that_the_predictor_gives(host):
    saved = Saved("external_validation")
    predictor, rows = second_cohort_predicted(host, saved)
    *_, scorer, roc = saved.nodes.values()
    hits = pc.equal(rows[scorer["model"]["first"]], rows[scorer["model"]["second"]])
    view = roc["view"]
    is_positive = pc.equal(rows[view["targetColumn"]["selected"]], view["positiveClassValue"])
    (probability,) = view["predictionColumns"]["manualFilter"]["manuallySelected"]
    assert predictor.variables["prediction_auc"] == pytest.approx(roc_auc_score(is_positive, rows[probability]))
    assert pc.mean(hits).as_py() > 0.75


@pytest.mark.usefixtures("no_figures")
def test_the_survival_model_holds_in_the_second_cohort(host):
    predictor, _ = second_cohort_predicted(host, Saved("survival"))
    panel = set(predictor.variables["prediction_panel"])
    assert "age" in panel and panel & SIGNAL and predictor.variables["prediction_c_index_low"] > 0.6


@pytest.mark.usefixtures("no_figures")
def test_the_inventory_runs(host):
    saved = Saved("abc_inventory")
    computed, fixed = saved.ours(host).values()
    for node in (computed, fixed):
        node.execute(saved.table("orders.csv"))
    assert 0.8 <= fixed.variables["abc_share_a"] < 0.82
    assert 0 < computed.variables["abc_n_a"] != fixed.variables["abc_n_a"]


@pytest.mark.usefixtures("no_figures")
def test_the_loop_of_cluster_scorers_ends_on_the_planted_genes(host):
    saved = Saved("cluster_scorer_loop")
    ((number, node),) = saved.ours(host).items()
    node.set(n_trees=15, scoring_splits=3)
    table = saved.table("expression.csv")
    for level in saved.table("schedule.csv").to_pylist():
        saved.drive(number, node, level)
        step = outputs(node, table)
        assert step["Clusters"]["selected"].to_pylist().count(True) <= level["keep"]
        assert set(step["Reduced table"].column_names[1:]) <= set(table.column_names)
        table = step["Reduced table"]
        assert set(node.variables["cluster_scorer_panel"]) == set(table.column_names[1:]) - {"class"}
    survivors = set(table.column_names[1:]) - {"class"}
    assert len(survivors & SIGNAL) > len(survivors - SIGNAL)


def test_the_batch_workflow_is_driven_by_its_four_variables(host):
    saved = Saved("batch")
    variables = {entry["name"]: entry["value"] for entry in saved.workflow["workflow_variables"].values()}
    assert set(variables) == {"input", "target", "seed", "output"}
    ((number, node),) = saved.ours(host).items()
    saved.drive(number, node, variables | {"target": "outcome", "seed": 7})
    assert (node.settings["target"], node.settings["random_state"]) == ("outcome", 7)
    paths, reader, _, writer = saved.nodes.values()
    made = [name + paths["model"]["suffix"] for name in paths["model"]["variable_filter"]["included_names"]]
    for variable, user in zip(made, (reader, writer), strict=True):
        ((key, chooser),) = user["variables"]["tree"]["settings"].items()
        assert chooser["path"]["used_variable"] == variable and "path" in user["model"]["settings"][key]
