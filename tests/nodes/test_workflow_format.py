"""The example workflows have the structure of those that KNIME saves.

The keys and types below are the ones common to 13 public workflows saved by KNIME 5.1 to 5.5.
"""

import zipfile
from xml.etree import ElementTree

import pytest

from examples.workflows.generate import FOLDER

ORIGIN = " ".join(
    f"node-{unit}-{key}" for unit in ("bundle", "feature") for key in ("name", "symbolic-name", "vendor", "version")
)

# file -> path of a config, with * for each child -> type -> keys
REQUIRED = {
    "workflow.knime": {
        "": {
            "xstring": "created_by version name customDescription state",
            "xboolean": "created_by_nightly",
            "config": "authorInformation workflow_credentials nodes connections",
        },
        "nodes/*": {
            "xint": "id",
            "xstring": "node_settings_file node_type ui_classname",
            "xboolean": "node_is_meta",
            "config": "ui_settings",
        },
        "connections/*": {"xint": "sourceID destID sourcePort destPort"},
    },
    "settings.xml": {
        "": {
            "xstring": f"node_file customDescription state factory node-name name {ORIGIN}",
            "xboolean": "hasContent isInactive",
            "config": "flow_stack internal_node_subsettings model factory_settings ports filestores",
        },
        "internal_node_subsettings": {"xstring": "memory_policy"},
        "filestores": {"xstring": "file_store_location file_store_id"},
        "ports/*": {"xint": "index", "xstring": "port_dir_location"},
        "nodeAnnotation": {
            "xstring": "text contentType alignment",
            "xint": "bgcolor x-coordinate y-coordinate width height borderSize borderColor defFontSize "
            "annotation-version",
            "config": "styles",
        },
    },
}
PYTHON_NODE = {
    "model": {"xstring": "json-type_Internals extension_version_Internals"},
    "factory_settings": {"xstring": "extension_id node_id"},
}


def configs(root, path):
    steps = [step if step == "*" else f"*[@key='{step}']" for step in path.split("/") if step]
    return root.findall("/".join([".", *steps]))


@pytest.mark.parametrize("workflow", sorted(FOLDER.glob("*.knwf")), ids=lambda path: path.stem)
def test_each_file_has_the_keys_that_knime_writes(workflow):
    with zipfile.ZipFile(workflow) as archive:
        assert {name.split("/")[0] for name in archive.namelist()} == {workflow.stem}
        files = [(name, archive.read(name)) for name in archive.namelist() if name.endswith(tuple(REQUIRED))]
    assert len(files) > 3 and any(b"DynamicExtensionNodeFactory" in content for _, content in files)
    for name, content in files:
        root, kind = ElementTree.fromstring(content), name.split("/")[-1]
        assert (root.tag, root.get("key")) == ("{http://www.knime.org/2008/09/XMLConfig}config", kind)
        required = REQUIRED[kind] | (PYTHON_NODE if b"DynamicExtensionNodeFactory" in content else {})
        for path, keys in required.items():
            assert configs(root, path) or path == "ports/*", (name, path)  # a writer has no ports
            wanted = {(key, stored_as) for stored_as, names in keys.items() for key in names.split()}
            for config in configs(root, path):
                assert wanted <= {(child.get("key"), child.get("type", "config")) for child in config}, (name, path)
