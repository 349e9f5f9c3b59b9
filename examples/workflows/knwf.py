"""KNIME's workflow files: nested XML settings, zipped into a .knwf."""

import io
import re
import zipfile
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from xml.etree import ElementTree

NAMESPACE = "http://www.knime.org/2008/09/XMLConfig"
VARIABLE_PORT = 0  # the data ports of a node count from 1


class Long(int):
    """A number that KNIME stores in 64 bits."""


class Char(str):
    """A text that KNIME stores as one character."""


class Bundle(NamedTuple):
    """Where a node comes from, for KNIME to offer installing it."""

    name: str
    bundle: str
    feature: str
    vendor: str
    version: str


@dataclass
class Node:
    """A node, before it is placed in a workflow.

    Attributes
    ----------
    model
        Its settings.
    view
        For a node that only draws: the settings of its view.
    port_groups
        For a node whose ports can be changed: each group, with the number of table ports added to it.
    variables
        The flow variable that drives a setting, by the setting's path in `model`.
    """

    name: str
    factory: str
    origin: Bundle
    n_outputs: int
    model: dict[str, Any]
    port_groups: dict[str, int] = field(default_factory=dict)
    factory_settings: dict[str, str] = field(default_factory=dict)
    variables: dict[str, str] = field(default_factory=dict)
    view: dict[str, Any] = field(default_factory=dict)


class Workflow:
    """A workflow being put together. `data` holds the files of its data area."""

    def __init__(self, name: str, note: str, data: dict[str, str], **variables: str | int) -> None:
        self.name, self.note, self.data, self.variables = name, note, data, variables
        self._nodes: dict[str, Any] = {}
        self._settings: dict[str, dict[str, Any]] = {}
        self._connections: list[dict[str, int]] = []

    def add(
        self,
        node: Node,
        place: tuple[float, float],
        note: str,
        *inputs: tuple[int, int],
        variables_from: tuple[int, int] | None = None,
    ) -> int:
        """Place a node at (column, row) and return its id. Each input is a (node id, output port)."""
        node_id = len(self._nodes) + 1
        file = f"{node.name} (#{node_id})/settings.xml"
        # KNIME warns on loading unless a node comes to its saved state. No reader knows its columns before it has run.
        self._settings[file] = _node_settings(node, note, "IDLE" if inputs else "CONFIGURED")
        self._nodes[f"node_{node_id}"] = {
            "id": node_id,
            "node_settings_file": file,
            "node_is_meta": False,
            "node_type": "NativeNode",
            "ui_classname": "org.knime.core.node.workflow.NodeUIInformation",
            "ui_settings": {"extrainfo.node.bounds": [int(60 + 170 * place[0]), int(230 + 170 * place[1]), -1, -1]},
        }
        for port, source in enumerate((variables_from, *inputs), VARIABLE_PORT):
            if source:
                self._connections.append(
                    {"sourceID": source[0], "destID": node_id, "sourcePort": source[1], "destPort": port}
                )
        return node_id

    def archive(self) -> bytes:
        """The .knwf file. The same workflow always gives the same content."""
        files = {"workflow.knime": _xml("workflow.knime", self._workflow_settings())}
        files |= {file: _xml("settings.xml", settings) for file, settings in self._settings.items()}
        files |= {f"data/{name}": text.encode() for name, text in self.data.items()}
        content = io.BytesIO()
        with zipfile.ZipFile(content, "w") as archive:
            for name, body in files.items():
                archive.writestr(zipfile.ZipInfo(f"{self.name}/{name}"), body, zipfile.ZIP_DEFLATED)
        return content.getvalue()

    def _workflow_settings(self) -> dict[str, Any]:
        variables = {
            f"Var_{i}": {
                "name": name,
                "class": "STRING" if isinstance(value, str) else "INTEGER",
                "value": value,
            }
            for i, (name, value) in enumerate(self.variables.items())
        }
        frame = {"x-coordinate": 20, "y-coordinate": 20, "width": 900, "height": 150, "alignment": "LEFT"}
        return {
            "created_by": "5.4.0",
            "created_by_nightly": False,
            "version": "5.1.0",
            "name": None,
            "authorInformation": {
                f"{event}-{key}": value
                for event in ("authored", "lastEdited")
                for key, value in (("by", "The cabc contributors"), ("when", "2027-01-02 00:00:00 +0000"))
            },
            "customDescription": None,
            "state": "IDLE",
            **({"workflow_variables": variables} if variables else {}),
            "workflow_credentials": {},
            "annotations": {"annotation_0": _annotation(self.note) | frame | {"borderSize": 4}},
            "nodes": self._nodes,
            "connections": {f"connection_{i}": ends for i, ends in enumerate(self._connections)},
        }


def _annotation(text: str) -> dict[str, Any]:
    return {
        "text": text,
        "contentType": "text/plain",
        "bgcolor": 0xFFFFFF,
        **dict.fromkeys(("x-coordinate", "y-coordinate", "width", "height"), 0),
        "alignment": "CENTER",
        "borderSize": 0,
        "borderColor": 0xFFD800,
        "defFontSize": -1,
        "annotation-version": 20230412,
        "styles": {},
    }


def _node_settings(node: Node, note: str, state: str) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for path, variable in node.variables.items():
        branch = tree
        for key in path.split("/"):
            branch = branch.setdefault(key, {})
        branch.update(used_variable=variable, exposed_variable=None)
    table = {"object_class": "org.knime.core.node.BufferedDataTable"}
    groups = {name: {f"port_{i}": table for i in range(added)} for name, added in node.port_groups.items()}
    origin = node.origin
    return {
        "node_file": "settings.xml",
        "flow_stack": {},
        "internal_node_subsettings": {"memory_policy": "CacheSmallInMemory"},
        "model": node.model,
        **({"variables": {"version": "V_2019_09_13", "tree": tree}} if tree else {}),
        **({"view": node.view, "view_variables": {}} if node.view else {}),
        "nodeAnnotation": _annotation(note),
        "customDescription": None,
        "state": state,
        "factory": node.factory,
        "node-name": node.name,
        **{
            f"node-{unit}-{key}": value
            for unit, symbol in (("bundle", origin.bundle), ("feature", f"{origin.feature}.feature.group"))
            for key, value in zip(
                ("name", "symbolic-name", "vendor", "version"),
                (origin.name, symbol, origin.vendor, origin.version),
                strict=True,
            )
        },
        "factory_settings": node.factory_settings,
        **({"node_creation_config": groups} if groups else {}),
        "name": node.name,
        "hasContent": False,
        "isInactive": False,
        "ports": {f"port_{i}": {"index": i, "port_dir_location": None} for i in range(1, node.n_outputs + 1)},
        "filestores": {"file_store_location": None, "file_store_id": None},
    }


_TYPES = {bool: "xboolean", int: "xint", Long: "xlong", float: "xdouble", str: "xstring", Char: "xchar"}


def _xml(key: str, settings: dict[str, Any]) -> bytes:
    root = _element(key, settings)
    root.set("xmlns", NAMESPACE)
    ElementTree.indent(root, "    ")
    return ElementTree.tostring(root, encoding="UTF-8", xml_declaration=True)


def _element(key: str, value: Any) -> ElementTree.Element:
    if isinstance(value, list):
        value = {"array-size": len(value)} | {str(i): item for i, item in enumerate(value)}
    if isinstance(value, dict):
        config = ElementTree.Element("config", key=key)
        config.extend([_element(name, item) for name, item in value.items()])
        return config
    if value is None:
        return ElementTree.Element("entry", key=key, type="xstring", isnull="true", value="")
    text = str(value).lower() if isinstance(value, bool) else str(value)
    text = re.sub(r"[\x00-\x1f]", lambda control: f"%%{ord(control[0]):05}", text)
    return ElementTree.Element("entry", key=key, type=_TYPES[type(value)], value=text)
