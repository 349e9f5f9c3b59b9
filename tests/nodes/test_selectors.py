"""The three selection nodes on ordinary input."""

import logging
import math
import threading
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.csv
import pytest

from cabc_backend.runtime.fields import ROW_ID
from tests.nodes.cases import (
    PLANTED,
    PREFIXES,
    SELECTORS,
    features_in_rows,
    outputs,
    planted,
    quick,
    variable,
    with_columns,
)
from tests.nodes.host import NodeFailed
from tests.shared_data import shared_file


def test_the_ports(host):
    ports = {node: [port["name"] for port in host.nodes[node]["output_port_specifier"]] for node in SELECTORS}
    first, last = (
        ["Reduced table", "Features", "Performance"],
        ["Validation", "Selection", "Plot", "Held-out predictions"],
    )
    assert ports == {
        "rce_ife_loop": [*first, "Repetitions", *last],
        "recursive_cabc_selector": [*first, "Importances", *last],
        "cluster_scorer": [*first, "Clusters", "Members", *last],
    }


@pytest.mark.parametrize("node_id", SELECTORS)
def test_a_whole_run(host, node_id, monkeypatch):
    from cabc_backend import report

    results, render = [], report.render
    monkeypatch.setattr(report, "render", lambda result: results.append(result) or render(result))
    table, node = planted(), quick(host.node(node_id), validation="nested")
    out = outputs(node, host.table(table, rows_per_batch=16))

    panel = variable(node, "panel")
    assert PLANTED & set(panel) and out["Reduced table"].equals(table.select([ROW_ID, *panel, "class"]))
    assert set(out["Features"].filter(out["Features"]["selected"])["feature"].to_pylist()) == set(panel)
    assert variable(node, "auc") == out["Validation"]["auc"][0].as_py() > 0.8
    assert variable(node, "better_than_chance") is True
    assert set(node.variables) == {PREFIXES[node_id] + name for name in results[0].summary}
    assert ElementTree.fromstring(out["Plot"]).tag.endswith("svg") and panel[0] in node.view
    fractions = [fraction for fraction, _ in node.progress]
    assert fractions == sorted(fractions) and fractions[-1] > 0.9
    assert host.node("apply_selection").execute(out["Selection"], table)[0].equals(out["Reduced table"])


@pytest.mark.usefixtures("no_figures")
def test_the_second_of_two_like_nodes_sends_its_own_variables(host):
    first, second, third = (quick(host.node("cluster_scorer"), validation=v) for v in ("nested", "nested", "none"))
    variables = {}
    for node in (first, second, third):
        node.incoming = variables
        node.execute(planted())
        variables = node.variables
    assert variable(second, "better_than_chance") is True and repr(second.variables) == repr(first.variables)
    assert variable(third, "better_than_chance") is False and variable(third, "panel") == variable(first, "panel")


def test_a_guessed_class_column_is_named_until_the_dialog_is_applied(host):
    node = quick(host.node("cluster_scorer"))
    node.configure(planted())
    node.execute(planted())
    assert "guessed 'class'" in node.warnings[0] and "guessed &#39;class&#39;" in node.view
    node.model = node.dialog(planted())["data"]["model"]
    node.configure(planted())
    assert node.settings["target"] == "class" and not node.warnings


def test_a_step_for_a_loop_still_has_its_plot_and_view(host):
    node = quick(host.node("cluster_scorer"), repetitions=0)
    out = outputs(node, planted())
    assert len(out["Performance"]) == len(out["Validation"]) == 0 and len(out["Clusters"]) == 6
    assert ElementTree.fromstring(out["Plot"]).tag.endswith("svg") and "<svg" in node.view


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("node_id", SELECTORS)
def test_features_in_rows_give_the_same_result(host, node_id):
    table = planted(shift=0.7)
    matrix, samples = features_in_rows(table)
    samples = with_columns(samples, leak=[float(label == "case") for label in samples["class"].to_pylist()])
    expected = quick(host.node(node_id)).execute(table)[0]
    reduced, features, *_ = quick(host.node(node_id)).execute(matrix, samples)
    assert reduced.equals(expected)
    assert {row["feature"]: row["rank"] for row in features.to_pylist()}["leak"] is None


@pytest.mark.usefixtures("no_figures")
def test_a_column_of_the_sample_table_can_be_always_kept(host):
    matrix, samples = features_in_rows(planted())
    samples = with_columns(samples, age=pa.array([30 + i * 7 % 23 for i in range(40)], pa.int32()))
    out = outputs(quick(host.node("recursive_cabc_selector"), always_keep=["age"]), matrix, samples)
    assert out["Reduced table"]["age"].to_pylist() == samples["age"].to_pylist()[::-1]
    assert host.node("apply_selection").execute(out["Selection"], matrix, samples)[0].equals(out["Reduced table"])


@pytest.mark.usefixtures("no_figures")
def test_the_verdict_on_noise_leads_the_warning_and_no_earlier_figure_survives(host):
    node = quick(host.node("rce_ife_loop"), validation="nested")
    node.execute(with_columns(planted(shift=0), g05=[None, *range(39)]))
    (warning,) = node.warnings
    assert warning.startswith(variable(node, "verdict")) and "missing" in warning
    assert variable(node, "better_than_chance") is False

    node.execute(planted())
    assert variable(node, "better_than_chance") and variable(node, "positive_class") == "case"
    node.set(validation="none").execute(with_columns(planted(), **{"class": list("abcd") * 10}))
    assert math.isnan(variable(node, "auc")) and variable(node, "better_than_chance") is False
    assert variable(node, "positive_class") == ""


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("node_id", ["rce_ife_loop", "cluster_scorer"])
def test_the_user_can_pick_the_two_columns_of_the_groups(host, node_id):
    members = ["g00", "g01", "g02", "g10", "g11", "g12", "g13"]
    groups = pa.table({"pathway": ["all"] * 7, "b": members, "c": list("xxxyyzz")})
    node = quick(host.node(node_id), group_column="c", feature_column="b")
    node.execute(planted(), None, groups)
    assert PLANTED <= set(variable(node, "panel")) < set(members)


@pytest.mark.usefixtures("no_figures")
def test_the_hallmark_sets_on_leukemia(host):
    lines = [line.split("\t") for line in shared_file("user-files/h.all.v7.0.symbols.gmt").read_text().splitlines()]
    groups = pa.Table.from_pylist([{"set": line[0], "gene": gene} for line in lines for gene in line[2:]])
    table = pyarrow.csv.read_csv(shared_file("data/leukemia_symbols.csv.gz"))
    out = outputs(quick(host.node("cluster_scorer"), repetitions=0), table, None, groups)
    assert sorted(out["Clusters"]["cluster"].to_pylist()) == sorted(line[0] for line in lines)
    members = out["Members"]
    assert len(set(members["feature"].to_pylist())) < len(members) == len(set(members[ROW_ID].to_pylist()))


@pytest.mark.parametrize("node_id", SELECTORS)
def test_a_long_run_shows_the_time_left_and_stops_when_cancelled(host, node_id):
    node = quick(host.node(node_id), repetitions=20, validation="nested", permutations=2000, n_jobs=2)
    node.is_canceled = lambda: bool(node.progress) and node.progress[-1][1].endswith(" left")
    threads = set(threading.enumerate())
    with pytest.raises(NodeFailed, match=r"^Canceled"):
        node.execute(planted())
    assert [message.endswith(" left") for _, message in node.progress].count(True) == 1
    assert 0 < node.progress[-1][0] < 0.9
    assert set(threading.enumerate()) <= threads
    assert variable(node, "panel") == [""]


def test_a_run_of_over_a_minute_says_so_early(host, monkeypatch):
    from _node_backend_launcher import KnimeLogHandler

    monkeypatch.setattr(logging.getLogger("cabc_backend"), "handlers", [KnimeLogHandler(host.backend)])
    node = quick(host.node("recursive_cabc_selector"), validation="nested", permutations=10_000, outer_folds=20)
    node.is_canceled = lambda: node.progress[-1][1].endswith(" min left")
    with pytest.raises(NodeFailed, match=r"^Canceled"):
        node.execute(planted())
    assert node.progress[-1][1].startswith("A long run. ") and node.progress[-1][0] < 0.5
    assert any("more than a minute" in text and level == "warn" for text, level in node.log)
