"""Write the example workflows from the nodes' real settings: ``python -m examples.workflows.generate``.

The nodes are loaded through KNIME's launcher, so KNIME_PYTHON_SRC must name a checkout of knime/knime-python.
"""

from pathlib import Path
from typing import Any

from cabc_backend.settings.analyses import RCEIFESettings
from examples.workflows import example_data, knime_nodes
from examples.workflows.example_data import TARGET
from examples.workflows.knwf import Bundle, Node, Workflow
from tests.nodes.host import Host

FOLDER = Path(__file__).parent
FACTORY = "org.knime.python3.nodes.extension.ExtensionNodeSetFactory$DynamicExtensionNodeFactory"
SIMULATED = "The data is simulated: of 300 genes, only gene_001 to gene_020 differ between the classes."
CREDIT = "Data: Breast Cancer Wisconsin (Diagnostic), by Wolberg, Mangasarian, Street and Street; UCI, CC BY 4.0."


def _stored(value: Any, schema: dict[str, Any]) -> Any:
    """A value of a Python node's settings, with the marks by which KNIME turns it back into JSON."""
    if schema.get("type") == "object":
        members = {key: _stored(value.get(key), part) for key, part in schema["properties"].items()}
        return members | {"json-type_Internals": "OBJECT"}
    if schema.get("type") == "array" and not value:
        if schema["items"]["type"] == "object":
            return {}
        return {"json-type_Internals": "STRING_ARRAY", "array-size": 0, "null_Internals": value is None}
    return value


def our_node(host: Host, node_id: str, driven: dict[str, str] | None = None, **settings: Any) -> Node:
    """One of the extension's nodes. `driven` names the flow variable for each setting that has one."""
    node, declared, manifest = host.node(node_id, **settings), host.nodes[node_id], host.manifest
    groups = [
        port["name"] if port["optional"] else f"{side.title()} {port['name']} # {i}"
        for side in ("input", "output")
        for i, port in enumerate(declared[f"{side}_port_specifier"])
    ]
    feature = f"{manifest['group_id']}.features.{manifest['name']}"
    return Node(
        declared["name"],
        FACTORY,
        Bundle(manifest["description"], host.id, feature, manifest["vendor"], host.version),
        len(declared["output_port_specifier"]),
        _stored(node.model, node.schema) | {"extension_version_Internals": host.version},
        port_groups=dict.fromkeys(groups, 0),
        factory_settings={"extension_id": host.id, "node_id": node_id},
        variables={f"{node.section_of(name)}/{name}": variable for name, variable in (driven or {}).items()},
    )


def _port(host: Host, node_id: str, name: str) -> int:
    return 1 + [port["name"] for port in host.nodes[node_id]["output_port_specifier"]].index(name)


def _read_and_split(flow: Workflow, file: str) -> int:
    reader = flow.add(knime_nodes.csv_reader(file), (0, 1), "A row per sample")
    return flow.add(knime_nodes.partitioning(TARGET), (1, 1), "70% to train on,\n30% to test on", (reader, 1))


def _learn_and_score(flow: Workflow, column: int, train: tuple[int, int], test: tuple[int, int]) -> None:
    learner = flow.add(knime_nodes.forest_learner(TARGET), (column, 0), "Any learner fits here", train)
    predictor = knime_nodes.forest_predictor("prediction")
    predicted = flow.add(predictor, (column + 1, 1), "Predict the test rows", (learner, 3), test)
    scorer = knime_nodes.scorer(TARGET, "prediction")
    flow.add(scorer, (column + 2, 1), "Accuracy on rows that took\nno part in the selection", (predicted, 1))


def select_and_predict(host: Host, name: str, node_id: str, file: str, text: str, about: str) -> Workflow:
    note = (
        f"{host.nodes[node_id]['name']} selects features on the training rows only. Apply Selection gives "
        "the test rows the same columns, so the Scorer's accuracy is a fair one.\n"
        "Execute all, then open the selector's view. To use your own table, choose it in the CSV Reader "
        f"and set the class column in Partitioning, the selector, the learner and the Scorer.\n{about}"
    )
    flow = Workflow(name, note, {file: text})
    split = _read_and_split(flow, file)
    selector = flow.add(our_node(host, node_id, target=TARGET), (2, 0), "Select, and validate", (split, 1))
    selection = (selector, _port(host, node_id, "Selection"))
    applied = flow.add(our_node(host, "apply_selection"), (3, 1), "The same columns", selection, (split, 2))
    _learn_and_score(flow, 3, (selector, 1), (applied, 1))
    return flow


def _select_then_predict(host: Host, flow: Workflow, **roles: Any) -> int:
    """From the workflow's two files to Panel Predictor, whose id is returned."""
    first, second = flow.data
    discovery = flow.add(knime_nodes.csv_reader(first), (0, 0), "The first cohort")
    new = flow.add(knime_nodes.csv_reader(second), (0, 1), "A second cohort")
    node_id = "recursive_cabc_selector"
    selector = flow.add(our_node(host, node_id, **roles), (1, 0), "Select, validate,\nand lock a model", (discovery, 1))
    selection = (selector, _port(host, node_id, "Selection"))
    return flow.add(our_node(host, "panel_predictor"), (2, 1), "Predict, and\nvalidate externally", selection, (new, 1))


def external_validation(host: Host) -> Workflow:
    note = (
        "The selector finds a panel in the first cohort and locks a model. Panel Predictor scores the second cohort "
        "with it; as that has the classes too, its view is an external validation.\n"
        "Execute all. Scorer and ROC Curve take the predictions as they take those of any predictor. ROC Curve needs "
        f"the extension KNIME Views.\n{SIMULATED}"
    )
    data = {"discovery.csv": example_data.expression(), "validation.csv": example_data.expression(1, "V")}
    flow = Workflow("external_validation", note, data)
    predictions = (_select_then_predict(host, flow, target=TARGET), 1)
    flow.add(knime_nodes.scorer(TARGET, f"Prediction ({TARGET})"), (3.3, 0), "At the locked cut-off", predictions)
    flow.add(knime_nodes.roc_curve(TARGET, "case", f"P ({TARGET}=case)"), (3.3, 1), "At every cut-off", predictions)
    return flow


def survival(host: Host) -> Workflow:
    note = (
        "Which genes tell more about survival than age does? The selector's outcome is the time, its event column says "
        "how that ended, and age is a known predictor.\n"
        "Execute all. The selector's view has the added value and the Kaplan-Meier curves of held-out risk groups; "
        "Panel Predictor's has those of a second cohort.\n"
        "The data is simulated: of 100 genes, only gene_001 to gene_020 bear on the hazard."
    )
    data = {"discovery.csv": example_data.follow_up(0, "P"), "validation.csv": example_data.follow_up(1, "Q")}
    flow = Workflow("survival", note, data)
    _select_then_predict(host, flow, target="months", event="status", always_keep=["age"])
    return flow


def inventory(host: Host) -> Workflow:
    note = (
        "Which articles bring most revenue? Each node multiplies price by quantity and sums by article.\n"
        "The upper one computes the limits from the data; the lower one uses the customary 80% and 95%. "
        "Execute all and compare their views.\nThe order lines are simulated."
    )
    flow = Workflow("abc_inventory", note, {"orders.csv": example_data.orders()})
    reader = flow.add(knime_nodes.csv_reader("orders.csv"), (0, 0.5), "A row per order line")
    columns: dict[str, Any] = {"value": "unit_price", "quantity": "quantity", "item": "article"}
    for row, limits in enumerate(("computed", "fixed")):
        node = our_node(host, "abc_analysis", limits=limits, **columns)
        flow.add(node, (1.5, row), f"{limits.title()} limits", (reader, 1))
    return flow


def own_loop(host: Host) -> Workflow:
    note = (
        "One repetition of RCE-IFE from KNIME's own loop nodes, for when you want to change a step.\n"
        "Two tables go round: the training rows, which lose columns, and the schedule, which loses its first "
        "row. Each pass makes 'clusters' clusters, keeps the best 'keep' and drops their weakest features. "
        f"The loop ends with the schedule. The test rows never enter it.\n{SIMULATED}"
    )
    data = {"expression.csv": example_data.expression(), "schedule.csv": example_data.schedule()}
    flow = Workflow("cluster_scorer_loop", note, data)
    split = _read_and_split(flow, "expression.csv")
    schedule = flow.add(knime_nodes.csv_reader("schedule.csv"), (1, 0), "The schedule")
    start = flow.add(knime_nodes.loop_start(), (2, 0), "", (split, 1), (schedule, 1))
    level = flow.add(knime_nodes.partitioning(None), (3, 0.4), "This level, and the rest", (start, 2))
    counts = flow.add(knime_nodes.row_to_variables(), (4, 0.4), "clusters, keep", (level, 1))
    scorer = our_node(
        host,
        "cluster_scorer",
        {"n_clusters": "clusters", "n_clusters_to_keep": "keep"},
        target=TARGET,
        drop_fraction=RCEIFESettings().drop_fraction,
        repetitions=0,
        validation="none",
    )
    step = flow.add(scorer, (5, 0), "Group, score, eliminate", (start, 1), variables_from=(counts, 1))
    end = flow.add(knime_nodes.loop_end(), (6, 0), "The last survivors", (step, 1), (step, 1), (level, 2))
    _learn_and_score(flow, 7, (end, 1), (split, 2))
    return flow


def batch(host: Host) -> Workflow:
    note = (
        "For runs without a window. Four workflow variables drive it: input (a CSV file), target (its class "
        "column), seed, and output (a new CSV file for the feature table). Both paths are absolute.\n"
        "Set them on the command line, as docs/headless.md shows; the saved paths are placeholders."
    )
    flow = Workflow(
        "batch", note, {}, input="/path/to/table.csv", target=TARGET, seed=0, output="/path/to/features.csv"
    )
    paths = flow.add(knime_nodes.string_to_path("input", "output"), (0, 0), "input, output")
    reader = knime_nodes.csv_reader("table.csv", "input_location")
    table = flow.add(reader, (1, 0), "input", variables_from=(paths, 1))
    selector = our_node(host, "rce_ife_loop", {"target": "target", "random_state": "seed"})
    selected = flow.add(selector, (2, 0), "target, seed", (table, 1))
    features = (selected, _port(host, "rce_ife_loop", "Features"))
    flow.add(knime_nodes.csv_writer("features.csv", "output_location"), (3, 0), "output", features)
    return flow


def files(host: Host) -> dict[str, bytes]:
    """The content of each generated file."""
    expression = example_data.expression()
    cancer = ("breast_cancer.csv", example_data.breast_cancer(), CREDIT)
    flows = [
        select_and_predict(host, "rce_ife", "rce_ife_loop", "expression.csv", expression, SIMULATED),
        select_and_predict(host, "recursive_cabc", "recursive_cabc_selector", *cancer),
        external_validation(host),
        survival(host),
        inventory(host),
        own_loop(host),
        batch(host),
    ]
    return {f"{flow.name}.knwf": flow.archive() for flow in flows} | {"expression.csv": expression.encode()}


if __name__ == "__main__":
    for file_name, content in files(Host()).items():
        (FOLDER / file_name).write_bytes(content)
        print(FOLDER / file_name)
