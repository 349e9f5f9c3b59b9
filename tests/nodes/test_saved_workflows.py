"""What a released version saved must load in every later one."""

import json

import pytest

from cabc_backend.settings.abc import ABCSettings
from cabc_backend.tables.fields import ROW_ID
from tests.nodes.cases import inputs_for, planted
from tests.nodes.freeze import SAVED
from tests.nodes.host import selection_port

RELEASES = sorted(SAVED.glob("*.*.*"))


def test_this_version_is_frozen(host):
    assert SAVED / host.version in RELEASES, "run python -m tests.nodes.freeze"


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_saved_settings_load_with_their_values(host, release):
    for node_id, model in json.loads((release / "settings.json").read_text()).items():
        node = host.node(node_id)
        node.model, node.saved_version = model, release.name
        saved = node.settings
        node.dialog(*inputs_for(host, node_id))
        assert {name: node.settings[name] for name in saved} == saved


@pytest.mark.parametrize("release", RELEASES, ids=lambda folder: folder.name)
def test_a_saved_selection_applies(host, release):
    port = selection_port(json.loads((release / "selection_spec.json").read_text()), release / "selection.json")
    (reduced,) = host.node("apply_selection").execute(port, planted())
    saved = json.loads((release / "selection.json").read_text())
    assert reduced.column_names == [ROW_ID, *saved["features"], saved["target"]]


@pytest.mark.parametrize(
    ("section", "names"),
    [("data", ["quantity"]), ("limits", ["shift"]), ("recursion", None)],
    ids=["a column", "a switch", "a whole section"],
)
def test_a_setting_added_later_takes_its_default_in_an_older_workflow(host, section, names):
    from knime.extension.parameter import inject_parameters, validate_parameters

    from cabc_nodes.dialog import Controls, Dialog

    model = host.node("abc_analysis", value="sales").model
    for name in names or ():
        del model[section][name]
    added = dict.fromkeys(names or model.pop(section), "0.10.0")

    class Later(Dialog, controls=[Controls(ABCSettings)], added=added):
        pass

    node, saved = Later(), {"model": model}
    validate_parameters(node, saved, "0.9.0")
    inject_parameters(node, saved, "0.9.0")
    assert node.read(ABCSettings) == ABCSettings(value="sales")
    with pytest.raises(ValueError, match="Parameter missing"):
        validate_parameters(node, saved, "0.10.0")
