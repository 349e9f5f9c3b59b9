"""Stands in for KNIME's Java side, so that KNIME's real Python launcher and Arrow backend run the nodes.

    host = Host()
    node = host.node("rce_ife_loop", target="class", repetitions=10)
    reduced, features, *rest = node.execute(table)   # pyarrow tables in and out
    node.variables, node.warnings, node.progress, node.view

KNIME_PYTHON_SRC names a checkout of knime/knime-python. A process can hold one Host, as KNIME's registries
are global. Like Java, the host refuses duplicate RowIDs and column names and drops empty flow variables;
unlike Java, which only warns, it fails when a table differs from what `configure` announced.
Not modelled: domains, the rendering of dialogs, the time of calls through py4j, the end of the process.
"""

import base64
import json
import os
import sys
import tempfile
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace as Stub

import pyarrow as pa
import yaml

from tests.nodes import stored_tables

ROOT = Path(__file__).resolve().parents[2]
KNIME_SOURCE = Path(os.environ.get("KNIME_PYTHON_SRC") or Path.home() / ".cache" / "knime-python")
NO_KNIME = f"{KNIME_SOURCE} is no checkout of github.com/knime/knime-python; set KNIME_PYTHON_SRC"


def have_knime():
    return (KNIME_SOURCE / "org.knime.python3.nodes").is_dir()


def _import_launcher():
    if not have_knime():
        raise SystemExit(NO_KNIME)
    for plugin in ("", ".nodes", ".arrow", ".views"):
        sys.path.append(str(KNIME_SOURCE / f"org.knime.python3{plugin}" / "src" / "main" / "python"))
    import _node_backend_launcher as launcher
    import knime._arrow._backend as arrow_backend
    import knime._views  # noqa: F401  (registers the view sink)

    # The only three places where the launcher needs a live Java.
    launcher._to_java_list = list
    launcher._create_linked_hashmap = dict
    arrow_backend.convert_schema = lambda schema: None
    return launcher


class Host:
    """The extension in `root`, loaded as KNIME loads it."""

    def __init__(self, root=ROOT):
        self.manifest = yaml.safe_load((Path(root) / "knime.yml").read_text())
        self.id = f"{self.manifest['group_id']}.{self.manifest['name']}"
        self.version = self.manifest["version"]
        self.folder = tempfile.TemporaryDirectory()
        self.backend = _import_launcher()._KnimeNodeBackend()
        module = Path(root) / self.manifest["extension_module"]
        sys.path.append(str(module.parent))  # KNIME adds this folder only, not the root
        self.backend.loadExtension(self.id, module.name, self.version)
        self.categories = json.loads(self.backend.retrieveCategoriesAsJson())
        self.nodes = {node["id"]: node for node in json.loads(self.backend.retrieveNodesAsJson())}

    def new_path(self):
        return str(Path(self.folder.name) / uuid.uuid4().hex)

    def table(self, data, rows_per_batch=None):
        """A pyarrow table as an input port. A first column named <RowID> gives the RowIDs."""
        return stored_tables.input_port(data, self.new_path(), rows_per_batch)

    def node(self, node_id, **settings):
        """A node with its default settings, but for those given by name."""
        return Node(self, node_id).set(**settings)


class NodeFailed(Exception):
    """The message that KNIME would show."""

    def __init__(self, message, traceback, invalid_settings):
        super().__init__(message)
        self.invalid_settings = invalid_settings
        self.add_note(traceback)


class Node:
    """Like KNIME, keeps only the settings as JSON, and makes a fresh Python node for every call.

    Inputs are pyarrow tables or ports, in the node's order; None or nothing stands for an optional port
    that was not added. `incoming` holds the flow variables that reach the node.
    """

    def __init__(self, host, node_id):
        self.host, self.id, self.saved_version = host, node_id, host.version
        self.model = json.loads(self._proxy().getParameters())["model"]
        self.incoming, self._pushed = {}, {}
        self.warnings, self.progress, self.log = [], [], []
        self.is_canceled = lambda: False

    @property
    def settings(self):
        """The stored values by name, without their sections."""
        return {name: value for section in self.model.values() for name, value in section.items()}

    @property
    def variables(self):
        """The flow variables that the next node gets."""
        return self.incoming | self._pushed

    @property
    def schema(self):
        """The JSON schema by which KNIME stores the settings."""
        return json.loads(self._proxy().getSchema(self.host.version))["properties"]["model"]

    def section_of(self, name):
        return {key: section for section, values in self.model.items() for key in values}[name]

    def set(self, **settings):
        """Change stored values, as the dialog or a flow variable does."""
        for name, value in settings.items():
            self.model[self.section_of(name)][name] = value
        return self

    def read(self, settings):
        """The settings of this class that the node would hand to the backend."""
        proxy = self._proxy()
        proxy.setParameters(self._json(), self.saved_version)
        return proxy._node.read(settings)

    @property
    def view(self):
        return Path(self._view_path).read_text(encoding="utf-8")

    def validate(self):
        """None if KNIME would load the settings, otherwise its message."""
        return self._proxy().validateParameters(self._json(), self.saved_version)

    def dialog(self, *inputs):
        arguments = self._json(), self.saved_version, self._context(self._ports(inputs))
        return json.loads(self._call(lambda proxy: proxy.getDialogRepresentation(*arguments)))

    def configure(self, *inputs):
        """For each output its spec as KNIME serialises it, or None."""
        self._pushed = {}
        self.warnings.clear()
        context = self._context(self._ports(inputs))
        specs = self._call(lambda proxy: proxy.configure(context.get_input_specs(), context))
        return [spec and json.loads(spec.toJsonString()) for spec in specs]

    def execute(self, *inputs):
        """Configure, then execute. Tables come back with <RowID> first, images as text, others as ports."""
        ports = self._ports(inputs)
        specs = self.configure(*ports)
        self.warnings.clear()
        present, context = [port for port in ports if port is not None], self._context(ports)
        outputs = self._call(lambda proxy: proxy.execute(present, context))
        return [_read_output(output, spec) for output, spec in zip(outputs, specs, strict=True)]

    def _json(self):
        return json.dumps({"model": self.model})

    def _ports(self, inputs):
        return [self.host.table(port) if isinstance(port, pa.Table) else port for port in inputs]

    def _proxy(self):
        proxy = self.host.backend.createNodeFromExtension(self.id)
        callback = Stub(
            log=lambda *record: self.log.append(record),
            set_failure=lambda *failure: setattr(self, "_failure", failure),
            get_flow_variables=self._visible_variables,
            set_flow_variables=self._set_variables,
            get_preferred_value_types_as_json=stored_tables.preferred_value_types,
            create_sink=self._table_sink,
            create_view_sink=self._view_sink,
            create_filestore_file=self._file,
        )
        proxy.initializeJavaCallback(callback)
        return proxy

    def _visible_variables(self):
        """To the node itself, an incoming variable hides its own of the same name."""
        return self._pushed | self.incoming

    def _set_variables(self, variables):
        """Java pushes only the values that differ from those that the node can see."""
        visible = self._visible_variables()
        for name, value in variables.items():
            if value is not None and value != []:
                kinds = {type(item) for item in (value if isinstance(value, list) else [value])}
                assert len(kinds) == 1 and kinds <= {bool, int, float, str}, f"{name} = {value!r}"
                if repr(value) != repr(visible.get(name)):  # to Java, NaN equals NaN and 1 is not 1.0
                    self._pushed[name] = value

    def _table_sink(self):
        path, ignore = self.host.new_path(), lambda _: None
        return Stub(
            getIdentifier=lambda: "org.knime.python3.arrow",
            getAbsolutePath=lambda: path,
            reportBatchWritten=ignore,
            setColumnarSchema=ignore,
            setFinalSize=ignore,
        )

    def _view_sink(self):
        self._view_path = self.host.new_path()
        return Stub(
            getIdentifier=lambda: "org.knime.python3.views",
            getOutputFilePath=lambda: self._view_path,
            setCanBeUsedInReport=lambda _: None,
        )

    def _file(self):
        path = self.host.new_path()
        return Stub(get_key=lambda: path, get_file_path=lambda: path)

    def _context(self, ports):
        declared = self.host.nodes[self.id]
        inputs, specs = {}, []
        for i, (entry, port) in enumerate(zip(declared["input_port_specifier"], ports, strict=False)):
            if port is not None:
                inputs[entry["name"] if entry["optional"] else f"Input {entry['name']} # {i}"] = [len(specs)]
                specs.append(port.getSpec())
        outputs = {f"Output {p['name']} # {i}": [i] for i, p in enumerate(declared["output_port_specifier"])}
        return Stub(
            get_input_port_map=lambda: inputs,
            get_output_port_map=lambda: outputs,
            get_input_specs=lambda: specs,
            get_node_id=lambda: "0:1",
            set_warning=self.warnings.append,
            is_canceled=lambda: self.is_canceled(),
            set_progress=lambda *step: self.progress.append(step),
        )

    def _call(self, action):
        if problem := self.validate():
            raise NodeFailed(problem, "", True)
        proxy, self._failure = self._proxy(), None
        proxy.setParameters(self._json(), self.saved_version)
        with ThreadPoolExecutor(1) as worker:  # KNIME never calls a node on the main thread
            result = worker.submit(action, proxy).result()
        if self._failure:
            raise NodeFailed(*self._failure)
        self.model, self.saved_version = json.loads(proxy.getParameters())["model"], self.host.version
        return result


def selection_port(spec, path):
    """A port of the extension's own type, from its spec as `configure` gives it and the file of its bytes."""
    java = "org.knime.python3.nodes.ports.PythonBinaryBlob"
    spec = stored_tables.port_spec(f"{java}PortObjectSpec", spec)
    return Stub(getJavaClassName=lambda: f"{java}FileStorePortObject", getSpec=lambda: spec, getFilePath=lambda: path)


def _read_output(output, spec):
    if hasattr(output, "getImageBytes"):
        return base64.b64decode(output.getImageBytes()).decode()
    if hasattr(output, "getFileStoreKey"):
        return selection_port(json.loads(output.getSpec().toJsonString()), output.getFileStoreKey())
    return stored_tables.read_output(output.getPythonArrowDataSink().getAbsolutePath(), spec)
