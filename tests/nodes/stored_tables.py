"""Tables as KNIME's Java side hands them over and takes them back: Arrow files with a type tag per column."""

import json
from types import SimpleNamespace as Stub
from typing import NamedTuple

import pyarrow as pa

from cabc_backend.runtime.fields import ROW_ID


class Kind(NamedTuple):
    storage: pa.DataType
    spec: str
    factory: str

    @property
    def tag(self):
        return f'{{"value_factory_class":"org.knime.core.data.v2.{self.factory}ValueFactory"}}'

    @property
    def metadata(self):
        name = self.factory.split(".")[1]
        return {"preferred_value_type": f"org.knime.core.data.{name}Value", "displayed_column_type": name}


ROW_KEY = Kind(pa.string(), "string", "value.DefaultRowKey")
KINDS = {
    pa.float64(): Kind(pa.float64(), "double", "value.Double"),
    pa.int32(): Kind(pa.int32(), "int", "value.Int"),
    pa.int64(): Kind(pa.int64(), "long", "value.Long"),
    pa.bool_(): Kind(pa.bool_(), "boolean", "value.Boolean"),
    pa.string(): Kind(pa.string(), "string", "value.String"),
    pa.date32(): Kind(pa.int64(), "long", "time.LocalDate"),
}
_TYPES = {kind.tag: plain for plain, kind in KINDS.items()} | {ROW_KEY.tag: pa.string()}
_METADATA = {kind.tag: kind.metadata for kind in KINDS.values()}


def _cast(column, to):
    if column.type == to:
        return column
    return column.cast(pa.int32()).cast(to)  # KNIME stores a date as a long count of days


def _tags(spec):
    return [trait["traits"]["logical_type"] for trait in spec["schema"]["traits"]]


def port_spec(java_class, content):
    text = json.dumps(content)
    return Stub(getJavaClassName=lambda: java_class, toJsonString=lambda: text)


def preferred_value_types(spec_json):
    return json.dumps([_METADATA[tag] for tag in _tags(json.loads(spec_json))[1:]])


def input_port(data, path, rows_per_batch):
    if data.schema.names[:1] != [ROW_ID]:
        data = data.add_column(0, ROW_ID, pa.array([f"Row{i}" for i in range(len(data))], pa.string()))
    names, kinds = data.schema.names[1:], [ROW_KEY, *(KINDS[plain] for plain in data.schema.types[1:])]
    tagged = {"ARROW:extension:name": "knime.logical_type"}
    schema = pa.schema(
        pa.field(str(i), kind.storage, metadata=tagged | {"ARROW:extension:metadata": kind.tag})
        for i, kind in enumerate(kinds)
    )
    columns = [_cast(column, kind.storage) for column, kind in zip(data.columns, kinds, strict=True)]
    with pa.ipc.new_file(path, schema) as writer:
        writer.write_table(pa.table(columns, schema=schema), rows_per_batch)
    source = Stub(
        getIdentifier=lambda: "org.knime.python3.arrow",
        getAbsolutePath=lambda: path,
        isFooterWritten=lambda: True,
        hasColumnNames=lambda: True,
        getColumnNames=lambda: names,
    )
    traits = [{"type": "simple", "traits": {"logical_type": kind.tag}} for kind in kinds]
    spec = port_spec(
        "org.knime.core.data.DataTableSpec",
        {
            "schema": {"specs": [kind.spec for kind in kinds], "traits": traits},
            "columnNames": ["RowKey", *names],
            "columnMetaData": [None, *(kind.metadata for kind in kinds[1:])],
        },
    )
    return Stub(
        getJavaClassName=lambda: "org.knime.core.node.BufferedDataTable",
        getDataSource=lambda: source,
        getSpec=lambda: spec,
    )


def read_output(path, configured):
    """A table that a node wrote, with plain types, after the checks that Java makes."""
    # Read as the stream that follows the file's magic bytes. `open_file` involves a thread of Arrow's, which
    # can hang Python's exit if it is the last to hold one of KNIME's types.
    with pa.OSFile(path) as file:
        file.seek(8)
        stored = pa.ipc.open_stream(file).read_all()
    names, tags = stored.schema.names, [kind.logical_type for kind in stored.schema.types]
    columns = [
        _cast(
            pa.chunked_array([chunk.storage for chunk in column.chunks], column.type.storage_type),
            _TYPES[tag],
        )
        for column, tag in zip(stored.columns, tags, strict=True)
    ]
    row_ids = columns[0].to_pylist()
    assert tags[0] == ROW_KEY.tag and None not in row_ids
    assert len(set(row_ids)) == len(row_ids), "duplicate RowIDs"
    assert len(set(names)) == len(names), "duplicate column names"
    if configured is not None:
        assert (names[1:], tags) == (configured["columnNames"][1:], _tags(configured)), "not as configured"
    return pa.table(columns, names=names)
