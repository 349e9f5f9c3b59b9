"""The selectors with each kind of outcome."""

import math

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from cabc_backend.runtime.fields import ROW_ID
from tests.nodes.cases import PLANTED, SELECTORS, outputs, planted, quick, study, variable, with_columns

pytestmark = pytest.mark.usefixtures("no_figures")


@pytest.mark.parametrize("node_id", SELECTORS)
@pytest.mark.parametrize(
    ("kind", "metric", "predicted"),
    [
        ("continuous", "r2", ["dose", "Prediction (dose)"]),
        ("survival", "c_index", ["months", "state", "Risk (months)", "Risk group (months)", "Survival (months)"]),
    ],
)
def test_the_tables_are_as_announced(host, node_id, kind, metric, predicted):
    table, roles = study(kind)
    node = quick(host.node(node_id), validation="nested", outcome=kind, **roles)
    assert None not in node.configure(table)[1:-1]
    out = outputs(node, table)
    panel = variable(node, "panel")
    assert PLANTED & set(panel) and out["Reduced table"].equals(table.select([ROW_ID, *panel, *roles.values()]))
    assert variable(node, "score") == variable(node, metric) == out["Validation"][metric][0].as_py()
    assert not [name for name in node.variables if name.endswith("_auc_low") and "time" not in name]
    assert out["Held-out predictions"].column_names == [ROW_ID, *predicted]
    assert out["Held-out predictions"].select([0, 1]).equals(table.select([ROW_ID, roles["target"]]))


def test_numbers_may_be_classes_or_measurements_until_they_are_read(host):
    table, roles = study("continuous")
    node = quick(host.node("recursive_cabc_selector"), **roles)
    features, performance, importances, validation = node.configure(table)[1:5]
    assert features is performance is validation is None and importances is not None
    assert {"cabc_auc", "cabc_r2"} < node.variables.keys() and "cabc_c_index" not in node.variables
    node.execute(table)
    assert variable(node, "outcome") == "continuous"


def test_no_figure_of_another_kind_shows_through(host):
    table, roles = study("survival")
    node = quick(host.node("cluster_scorer"), **roles)
    node.incoming = {"cluster_scorer_auc": 0.9}
    node.execute(table)
    assert math.isnan(variable(node, "auc"))


def test_what_the_dialog_hides_for_this_outcome_has_no_effect(host):
    table, roles = study("survival")
    left_behind = {"positive_class": "case", "cutoff": "sensitivity", "cutoff_level": 0.8, "weight_auc": 2.0}
    plain, changed = (quick(host.node("cluster_scorer"), **roles, **more) for more in ({}, left_behind))
    assert changed.execute(table)[1].equals(plain.execute(table)[1])
    quick(host.node("cluster_scorer"), outcome="classes", event="gone", horizon=3.0).execute(planted())


@pytest.mark.parametrize("labels", [["control", "case"], [0, 1], ["a", "b", "c", "d"]])
def test_held_out_predictions_suit_scorer_and_roc_curve(host, labels):
    table = with_columns(planted(), **{"class": labels * (40 // len(labels))})
    node = quick(host.node("recursive_cabc_selector"), validation="nested")
    held_out = outputs(node, table)["Held-out predictions"].to_pandas()
    probabilities = [f"P (class={label})" for label in labels]
    assert sorted(held_out) == sorted([ROW_ID, "class", *probabilities, "Prediction (class)"])
    assert np.allclose(held_out[probabilities].sum(axis=1), 1)
    assert (held_out["class"] == held_out["Prediction (class)"]).mean() > 0.3  # Scorer compares cells, types too
    assert roc_auc_score(held_out["class"] == str(labels[1]), held_out[probabilities[1]]) > 0.6
    assert len(outputs(node.set(validation="none"), table)["Held-out predictions"]) == 0
