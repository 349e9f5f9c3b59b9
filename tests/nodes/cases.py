"""Small tables and quick settings for the node tests."""

import re
from pathlib import Path

import numpy as np
import pyarrow as pa

from cabc_backend.results.port import Selection
from cabc_backend.runtime.fields import ROW_ID
from cabc_backend.settings.abc import ABCSettings
from cabc_backend.settings.analyses import CABCSettings, ClusterScorerSettings, RCEIFESettings
from cabc_backend.settings.predict import PredictionSettings
from tests.nodes.host import selection_port

SELECTORS = ("rce_ife_loop", "recursive_cabc_selector", "cluster_scorer")
NODES = ("abc_analysis", *SELECTORS, "apply_selection", "panel_predictor")
PLANTED = {"g00", "g01", "g02"}
PREFIXES = {"rce_ife_loop": "rce_ife_", "recursive_cabc_selector": "cabc_", "cluster_scorer": "cluster_scorer_"}

_QUICK = {
    "n_trees": 15,
    "outer_repeats": 1,
    "repetitions": 2,
    "scoring_splits": 2,
    "validation": "none",
    "validation_repetitions": 2,
    "outer_folds": 3,
    "cluster_counts": "6, 3, 2",
    "n_clusters": 6,
    "n_jobs": 1,
}


def settings_classes(node_id):
    from cabc_nodes.apply_selection import ApplySettings
    from cabc_nodes.panel_predictor import OutputSettings
    from cabc_nodes.sample_table import LayoutSettings
    from cabc_nodes.selector import GroupSettings

    return {
        "abc_analysis": [ABCSettings],
        "rce_ife_loop": [RCEIFESettings, LayoutSettings, GroupSettings],
        "recursive_cabc_selector": [CABCSettings, LayoutSettings],
        "cluster_scorer": [ClusterScorerSettings, LayoutSettings, GroupSettings],
        "apply_selection": [ApplySettings, LayoutSettings],
        "panel_predictor": [PredictionSettings, OutputSettings, LayoutSettings],
    }[node_id]


def quick(node, **settings):
    """The node with settings that make it fast, as far as it has them."""
    return node.set(**{name: value for name, value in _QUICK.items() if name in node.settings} | settings)


def variable(selector, name):
    return selector.variables[PREFIXES[selector.id] + name]


def planted(n_rows=40, n_features=20, shift=2.0, seed=0):
    """Samples s0, s1, ... whose class shows in the first three features."""
    y = np.arange(n_rows) % 2
    values = np.random.default_rng(seed).normal(size=(n_features, n_rows))
    values[:3] += shift * y
    features = {f"g{i:02}": column for i, column in enumerate(values)}
    row_ids = [f"s{i}" for i in range(n_rows)]
    return pa.table({ROW_ID: row_ids, **features, "class": np.array(["control", "case"])[y]})


def study(kind, n_rows=60, seed=0, **options):
    """A table like `planted` with this kind of outcome, and the settings that name it."""
    table = planted(n_rows, seed=seed, **options)
    if kind == "classes":
        return table, {"target": "class"}
    rng, table = np.random.default_rng([seed, 1]), table.drop_columns("class")
    signal = (table["g00"].to_numpy() + table["g01"].to_numpy()) / 2
    if kind == "continuous":
        return with_columns(table, dose=signal + rng.normal(0, 0.5, n_rows)), {"target": "dose"}
    times, ends = rng.exponential(50 * np.exp(-signal)), rng.uniform(10, 100, n_rows)
    table = with_columns(table, months=np.minimum(times, ends), state=np.where(times < ends, "dead", "alive"))
    return table, {"target": "months", "event": "state"}


def counts(n_rows=40, n_features=60, seed=0):
    """Reads of very different depths. The first three genes are higher in the cases."""
    rng, y = np.random.default_rng(seed), np.arange(n_rows) % 2
    means = np.geomspace(300, 20, n_features)[:, None] * rng.lognormal(0, 0.6, n_rows)
    means[:3] *= 1 + 2 * y
    genes = {f"g{i:02}": row.astype(np.int32) for i, row in enumerate(rng.negative_binomial(10, 10 / (10 + means)))}
    return pa.table({ROW_ID: [f"s{i}" for i in range(n_rows)], **genes, "class": np.array(["control", "case"])[y]})


def with_columns(table, **columns):
    for name, values in columns.items():
        values = values if isinstance(values, pa.Array) else pa.array(values)
        at = table.schema.get_field_index(name)
        table = table.append_column(name, values) if at < 0 else table.set_column(at, name, values)
    return table


def awkward_columns(n_rows):
    """A date, an integer with gaps and a text."""
    return {
        "visit": pa.array([None, *range(19_000, 18_999 + n_rows)], pa.date32()),
        "children": pa.array([None if i % 5 == 0 else i % 3 for i in range(n_rows)], pa.int32()),
        "note": pa.array([f"seen on ward {i}" for i in range(n_rows)]),
    }


def features_in_rows(table):
    """A table like `planted` as omics files come: the matrix, and a sample table in another order."""
    names = [name for name in table.column_names if re.fullmatch(r"g\d+", name)]
    about = {name: table[name][::-1] for name in table.column_names[1:] if name not in names}
    values = np.array([table[name].to_numpy() for name in names]).T
    matrix = pa.table({"gene": names, **dict(zip(table[ROW_ID].to_pylist(), values, strict=True))})
    return matrix, pa.table({"id": table[ROW_ID][::-1], **about}).combine_chunks()


def outputs(node, *inputs):
    """A node's outputs by the names of their ports."""
    ports = [port["name"] for port in node.host.nodes[node.id]["output_port_specifier"]]
    return dict(zip(ports, node.execute(*inputs), strict=True))


def selection(host, features, target="class"):
    """The port that a selector would give."""
    text, path = Selection(tuple(features), target).to_json(), host.new_path()
    Path(path).write_text(text)
    return selection_port({"id": f"{host.id}.selection", "data": {"selection": text}}, path)


def inputs_for(host, node_id):
    """The least that a node can be configured with. Its selector has not run yet."""
    waiting = selection_port({"id": f"{host.id}.selection", "data": {"selection": None}}, "")
    return [waiting, planted()] if node_id in ("apply_selection", "panel_predictor") else [planted()]
