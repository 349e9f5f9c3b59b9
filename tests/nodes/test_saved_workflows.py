"""What a released version saved must load in every later one."""

import json
import re
from dataclasses import dataclass

import pytest

from cabc_backend.runtime.fields import ROW_ID
from cabc_backend.settings.abc import ABCSettings
from cabc_backend.settings.declare import setting
from tests.nodes.cases import PREFIXES, SELECTORS, inputs_for, planted, settings_classes, with_columns
from tests.nodes.freeze import SAVED, predictions
from tests.nodes.host import ROOT, selection_port

RELEASES = sorted(SAVED.glob("*.*.*"))


def test_every_version_is_frozen(host):
    versions = re.findall(r"^## (\S+)", (ROOT / "CHANGELOG.md").read_text(encoding="utf-8"), re.MULTILINE)
    assert versions[0] == host.version
    assert set(versions) <= {release.name for release in RELEASES}


def test_this_versions_frozen_settings_are_not_stale(host):
    frozen = json.loads((SAVED / host.version / "settings.json").read_text())
    paths = {node_id: {group: set(values) for group, values in model.items()} for node_id, model in frozen.items()}
    assert paths == {
        node_id: {group: set(values) for group, values in host.node(node_id).model.items()} for node_id in host.nodes
    }, "run python -m tests.nodes.freeze or, if this version is released, raise the version first"


def saved_node(host, node_id, release="0.1.0"):
    node = host.node(node_id)
    node.model, node.saved_version = json.loads((SAVED / release / "settings.json").read_text())[node_id], release
    return node


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_saved_settings_load_and_keep_their_paths(host, release):
    for node_id, model in json.loads((release / "settings.json").read_text()).items():
        node = saved_node(host, node_id, release.name)
        node.dialog(*inputs_for(host, node_id))
        for group, values in model.items():
            for name, saved in values.items():  # up to 5.5, KNIME stores an empty column as null
                assert isinstance(node.model[group][name], str | None if isinstance(saved, str) else type(saved))


def meaning_in_0_1(name, stored):
    if name == "cluster_counts":
        return tuple(map(int, stored.split(",")))
    if name == "classes" or stored == []:
        return ()
    if stored in ("<none>", "") or (name in ("n_features_to_select", "n_jobs") and stored == 0):
        return None
    return stored


@pytest.mark.parametrize("node_id", ["abc_analysis", "apply_selection", *SELECTORS])
def test_the_settings_of_0_1_keep_their_meaning(host, node_id):
    node = saved_node(host, node_id)
    expected = {name: meaning_in_0_1(name, value) for name, value in node.settings.items()}
    for _ in ("as saved", "saved again"):
        values = {name: value for kind in settings_classes(node_id) for name, value in vars(node.read(kind)).items()}
        assert {name: values[name] for name in expected} == expected
        node.dialog(*inputs_for(host, node_id))


@pytest.mark.parametrize("node_id", SELECTORS)
def test_a_workflow_of_0_1_reads_numbers_as_classes_and_configures_what_follows(host, node_id):
    node, table = saved_node(host, node_id), with_columns(planted(), **{"class": [0, 1] * 20})
    for _ in ("as saved", "saved again"):
        assert node.configure(table)[1:-3] == host.node(node_id).configure(planted())[1:-3]
        assert node.settings["outcome"] == "classes" and node.variables.keys() > {PREFIXES[node_id] + "auc"}


def saved_port(release):
    return selection_port(json.loads((release / "selection_spec.json").read_text()), release / "selection.json")


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("release", RELEASES[1:], ids=lambda folder: folder.name)
def test_a_saved_model_predicts_the_same(host, release):
    expected = json.loads((release / "predictions.json").read_text())
    assert predictions(host, saved_port(release)) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_saved_selection_applies(host, release):
    (reduced,) = host.node("apply_selection").execute(saved_port(release), planted())
    saved = json.loads((release / "selection.json").read_text())
    assert reduced.column_names == [ROW_ID, *saved["features"], saved["target"]]


def test_a_setting_added_later_takes_its_default_in_an_older_workflow(host):
    from knime.extension.parameter import inject_parameters, validate_parameters

    from cabc_nodes import saved_paths
    from cabc_nodes.dialog import Dialog, Part

    @dataclass(frozen=True, kw_only=True)
    class LaterSettings(ABCSettings):
        share: float | None = setting("number", None, "", "", "", minimum=0.01, maximum=1, since="0.10.0")
        weight: str | None = setting("column", None, "", "", "", since="0.10.0")
        others: tuple[str, ...] = setting("columns", (), "", "", "", since="0.10.0")

    class Later(Dialog, saved=saved_paths.ABC_ANALYSIS, parts=[Part(LaterSettings)]):
        pass

    node, saved = Later(), {"model": host.node("abc_analysis", value="sales").model}
    validate_parameters(node, saved, "0.9.0")
    inject_parameters(node, saved, "0.9.0")
    assert node.read(LaterSettings) == LaterSettings(value="sales")
    with pytest.raises(ValueError, match="Parameter missing"):
        validate_parameters(node, saved, "0.10.0")
