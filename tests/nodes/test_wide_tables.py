import sys

import pyarrow as pa
import pytest

from cabc_backend.runtime.fields import ROW_ID
from tests.nodes.cases import awkward_columns, planted, with_columns


@pytest.fixture
def replaced(host):
    return sys.modules["knime._arrow._table"]._convert_arrow_schema_to_knime, sys.modules[
        "knime._arrow._types"
    ].wrap_primitive_arrays


def mixed(width):
    kinds = [
        pa.array([0.5, None]),
        pa.array([1, None], pa.int32()),
        pa.array(["a", "b"]),
        pa.array([True, False]),
    ]
    kinds += [
        pa.array([1.5, 2.5], pa.float32()),
        pa.array([[1, 2], None]),
        pa.array(["x", "x"]).dictionary_encode(),
    ]
    return pa.table({ROW_ID: ["r", "s"], **{f"c{i}": kinds[i % len(kinds)] for i in range(width)}})


@pytest.mark.parametrize("width", [0, 1, 127, 128, 129, 256, 300])
def test_the_replacements_give_knimes_own_results(replaced, width):
    convert, wrap = replaced
    for table in (mixed(width), mixed(width).to_batches()[0], pa.concat_tables([mixed(width)] * 2)):
        wrapped, expected = wrap(table), wrap.__wrapped__(table)
        assert type(wrapped) is type(expected) and wrapped.equals(expected)
        assert [t.logical_type for t in wrapped.schema.types] == [t.logical_type for t in expected.schema.types]
        assert convert(wrapped.schema) == convert.__wrapped__(wrapped.schema)


def test_numeric_columns_share_one_type_object(replaced):
    wrapped = replaced[1](mixed(15))
    types = pa.ipc.read_schema(wrapped.schema.serialize()).types
    assert types == wrapped.schema.types and types[1] is types[8] and types[2] is types[9] is not types[1]


def test_an_unsupported_column_is_still_named(replaced):
    with pytest.raises(ValueError, match="in column 'tiny'"):
        replaced[1](mixed(200).append_column("tiny", pa.array([1, 2], pa.int8())))


@pytest.mark.usefixtures("no_figures")
def test_knimes_quadratic_functions_never_see_a_wide_table(host, replaced, monkeypatch):
    from cabc_nodes import wide_tables

    widths = []

    def convert(schema):
        widths.append(len(schema))
        return replaced[0].__wrapped__(schema)

    def wrap(table):
        widths.append(table.num_columns)
        return replaced[1].__wrapped__(table)

    monkeypatch.setattr("knime._arrow._table._convert_arrow_schema_to_knime", convert)
    monkeypatch.setattr("knime._arrow._types.wrap_primitive_arrays", wrap)
    wide_tables.install()
    table = with_columns(planted(n_features=400), **awkward_columns(40))
    items = host.node("abc_analysis", value="g00").execute(table)[0]
    assert items.select(table.column_names).equals(table)
    assert sum(widths) > 800 and max(widths) <= wide_tables.BLOCK + 1


@pytest.mark.usefixtures("no_figures")
@pytest.mark.parametrize("n_rows", [1030, 500])
def test_batches_that_the_added_columns_make_too_large_stay_whole(host, monkeypatch, n_rows):
    table = planted(n_rows=n_rows)
    monkeypatch.setattr("knime._arrow._table.ArrowTable._MAX_NUM_BYTES_PER_BATCH", table.nbytes * 500 // n_rows)
    items = host.node("abc_analysis", value="g00").execute(host.table(table, rows_per_batch=500))[0]
    assert items.select(table.column_names).equals(table) and len(items.to_batches()[0]) == 500


def test_a_function_that_is_gone_or_reshaped_is_left_alone(host, monkeypatch):
    from cabc_nodes import wide_tables

    def reshaped(table, options): ...

    monkeypatch.delattr("knime._arrow._table._convert_arrow_schema_to_knime")
    monkeypatch.setattr("knime._arrow._types.wrap_primitive_arrays", reshaped)
    wide_tables.install()
    assert sys.modules["knime._arrow._types"].wrap_primitive_arrays is reshaped
    assert not hasattr(sys.modules["knime._arrow._table"], "_convert_arrow_schema_to_knime")
