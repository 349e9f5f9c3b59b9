import math
from xml.etree import ElementTree

import pyarrow as pa
import pyarrow.csv
import pytest

from cabc_backend.runtime.fields import ROW_ID
from tests.nodes.cases import awkward_columns
from tests.nodes.host import NodeFailed
from tests.shared_data import shared_file

TABLE = pa.table({ROW_ID: list("vwxyz"), "sales": [5.0, 90.0, None, 2.0, 3.0], **awkward_columns(5)})


def test_columns_and_row_ids_pass_through_intact(host):
    node = host.node("abc_analysis", value="sales", limits="fixed")
    items, limits, plot = node.execute(host.table(TABLE, rows_per_batch=2))
    assert items.select(TABLE.column_names).equals(TABLE)
    assert items["abc_class"].to_pylist() == ["B", "A", None, "C", "C"]
    assert limits["n_a"].to_pylist() == [node.variables["abc_n_a"]] == [1]
    assert ElementTree.fromstring(plot).tag.endswith("svg") and "<svg" in node.view
    assert len(node.warnings) == 1 and "missing" in node.warnings[0]


@pytest.mark.usefixtures("no_figures")
def test_running_on_its_own_output_keeps_names_unique(host):
    node = host.node("abc_analysis", value="sales", recursive=True)
    once = node.execute(TABLE)[0]
    thrice = node.execute(node.execute(once)[0])[0]
    assert thrice.select(once.column_names).equals(once)
    assert thrice["abc_class (#2)"].equals(once["abc_class"])


@pytest.mark.usefixtures("no_figures")
def test_figures_of_an_earlier_run_do_not_show_through(host):
    node = host.node("abc_analysis", value="sales")
    node.execute(TABLE)
    assert node.variables["abc_ab_limit"] == 90
    node.set(group="children").execute(TABLE)
    assert math.isnan(node.variables["abc_ab_limit"]) and node.variables["abc_n_groups"] > 1


def test_every_summary_value_is_a_variable(host):
    from cabc_backend.analyses.abc import run_abc
    from cabc_backend.settings.abc import ABCSettings

    node = host.node("abc_analysis", value="sales")
    node.configure(TABLE)
    assert set(node.variables) == {f"abc_{name}" for name in run_abc(TABLE, ABCSettings(value="sales")).summary}


@pytest.mark.usefixtures("no_figures")
def test_the_retail_file_by_article_and_country(host):
    columns = ["StockCode", "Quantity", "UnitPrice", "Country"]
    options = pyarrow.csv.ConvertOptions(include_columns=columns)
    table = pyarrow.csv.read_csv(shared_file("user-files/online_retail_2010-12-01.csv"), convert_options=options)
    node = host.node("abc_analysis", value="UnitPrice", quantity="Quantity", item="StockCode")
    assert len(node.execute(host.table(table, rows_per_batch=1000))[0]) == 1351
    assert node.variables["abc_total"] == pytest.approx(58_673.26)
    items, limits, _ = node.set(group="Country").execute(table)
    assert set(limits["Country"].to_pylist()) == set(items["Country"].to_pylist()) > {"Norway", "France"}


def test_the_value_column_is_guessed_only_if_there_is_no_other(host):
    node = host.node("abc_analysis")
    with pytest.raises(NodeFailed, match="No value column is set") as failure:
        node.configure(TABLE)
    assert failure.value.invalid_settings
    node.configure(TABLE.drop_columns("children"))
    assert node.settings["value"] == "sales"


def test_an_empty_table_gets_a_sentence(host):
    with pytest.raises(NodeFailed, match=r"^The table has no rows"):
        host.node("abc_analysis", value="sales").execute(TABLE.filter([False] * 5))
