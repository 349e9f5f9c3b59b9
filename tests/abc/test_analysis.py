import datetime
import json
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from pyarrow import csv

from cabc_backend import InputError, abc_analysis
from cabc_backend.abc.schemas import output_schemas
from cabc_backend.analyses.abc import run_abc
from cabc_backend.runtime import limits
from cabc_backend.runtime.errors import Cancelled
from cabc_backend.runtime.fields import ROW_ID
from cabc_backend.settings.abc import ABCSettings
from tests.shared_data import shared_file

SALES = {"value": "UnitPrice", "quantity": "Quantity", "item": "StockCode"}


def run(table, row_ids=None, **given):
    """Every run also checks that configure foresees its schemas and that the summary is plain JSON."""
    table, settings = pa.table(table), ABCSettings(**{"value": "v"} | given)
    result = run_abc(table, settings, row_ids=row_ids)
    foreseen = output_schemas(table.schema, settings, row_ids=row_ids)
    assert {name: output.schema for name, output in result.tables.items()} == foreseen
    for output in result.tables.values():
        output.validate(full=True)
    assert json.loads(json.dumps(result.summary, allow_nan=False)) == result.summary
    return result


def items(table, **given):
    return run(table, **given).tables["items"].to_pydict()


@pytest.fixture(scope="module")
def retail():
    return csv.read_csv(shared_file("user-files/online_retail_2010-12-01.csv"))


def test_retail_sales_by_item(retail):
    result = run(retail, **SALES)
    summary, output = result.summary, result.tables["items"]
    assert (output.num_rows, summary["n_positive"]) == (1351, 1339)
    assert summary["total"] == pytest.approx(58_673.26, abs=0.005)
    assert (summary["n_a"], summary["n_b"]) == pytest.approx((274, 139), abs=2)
    assert pc.sum(output["share"]).as_py() == pytest.approx(1)
    assert output["cumulative_share"][-1].as_py() == 1
    assert pc.sum(output["n_rows"]).as_py() == retail.num_rows
    assert "zero or negative for 12 items" in result.warnings[0]


def test_retail_sales_with_fixed_limits(retail):
    summary = run(retail, **SALES, limits="fixed").summary
    assert (summary["n_a"], summary["n_b"]) == pytest.approx((323, 430), abs=1)


@pytest.mark.parametrize("options", [{}, {"recursive": True}, {"limits": "fixed", "shift": True}])
def test_each_country_equals_a_run_on_it_alone(retail, options):
    together = run(retail, **SALES, group="Country", **options)
    countries = pc.unique(retail["Country"])
    assert together.summary["n_groups"] == len(countries) > 5
    for country in countries:
        alone = run(retail.filter(pc.field("Country") == country), **SALES, **options)
        for name, output in together.tables.items():
            assert output.filter(pc.field("Country") == country).drop_columns("Country") == alone.tables[name]


def test_groups_of_one_item_of_nothing_positive_and_without_a_name():
    result = run({"g": ["x", "y", None, "y ", "z", ""], "v": [4, 0, 9, -1, None, 1]}, group="g", recursive=True)
    assert result.tables["items"]["abc_class"].to_pylist() == ["A", "C", "A", "C", None, "C"]
    assert result.tables["limits"].select(["g", "n_a", "ab_limit"]).to_pydict() == {
        "g": ["x", "y", None, "z"],
        "n_a": [1, 0, 1, 0],
        "ab_limit": [4, None, 9, None],
    }
    assert (result.summary["n_a"], result.summary["ab_limit"]) == (2, None)


def test_fixed_limits_put_a_dominant_item_in_a():
    assert items({"v": [90, 5, 3, 2]}, limits="fixed")["abc_class"] == list("ABCC")
    assert items({"v": [30, 30, 30, 10]}, limits="fixed", a_percent=50)["abc_class"] == list("AAAB")


def test_ranks_shares_and_flags():
    assert items({"v": [2, 0, 6, None, 2, -1]}) == {
        "v": [2, 0, 6, None, 2, -1],
        "abc_class": ["C", "C", "A", None, "C", "C"],
        "rank": [2, 4, 1, None, 2, 5],
        "share": [0.2, 0, 0.6, None, 0.2, 0],
        "cumulative_share": [1, 1, 0.6, None, 1, 1],
        "depth": [0, 0, 1, None, 0, 0],
        "flag": [None, "zero", None, "missing value", None, "negative"],
    }


def test_shifted_shares_are_of_the_excess():
    found = items({"v": [-5, -4, 4, 0]}, shift=True)
    assert found["share"] == pytest.approx([0, 1 / 15, 9 / 15, 5 / 15])
    assert found["flag"] == ["minimum", None, None, None]


def test_nothing_positive_is_said():
    result = run({"v": [0, -1]}, recursive=True)
    assert result.tables["items"]["abc_class"].to_pylist() == ["C", "C"]
    assert "No value of 'v' is positive" in result.warnings[0]


def test_recursion_gives_depths_and_reasons():
    values = np.random.default_rng(0).lognormal(0, 1.5, 500)
    result = run({"v": values}, recursive=True, stop_on_uniformity=False)
    depth, members = np.zeros(500), np.arange(500)
    reasons = np.full(500, "small enough", dtype=object)
    while len(members) > 9:
        labels = abc_analysis(values[members]).labels
        reasons[members[labels != "A"]] = "set " + labels[labels != "A"]
        members = members[labels == "A"]
        depth[members] += 1
    output = result.tables["items"].to_pydict()
    assert (output["depth"], output["stop_reason"]) == (depth.tolist(), reasons.tolist())
    assert np.flatnonzero(output["selected"]).tolist() == members.tolist()
    levels = result.tables["limits"].to_pydict()
    assert levels["n_items"][1:] == levels["n_a"][:-1]
    assert levels["total"][1] == pytest.approx(values[depth > 0].sum())
    assert (result.summary["n_selected"], result.summary["depth"]) == (len(members), depth.max())


def test_other_columns_pass_through_and_names_stay_unique():
    table = pa.table(
        {
            "day": [datetime.date(2020, 1, 1), None],
            ROW_ID: ["r1", "r2"],
            "count": pa.array([None, 2**60 + 1]),
            "tags": [["a"], []],
            "v": pa.array([1, 5], pa.int8()),
        }
    )
    once = run(table, row_ids=ROW_ID).tables["items"]
    assert once.column_names[0] == ROW_ID
    assert once.select(table.column_names) == table
    again = run(run(once, row_ids=ROW_ID).tables["items"], row_ids=ROW_ID, value="share")
    names = again.tables["items"].column_names
    assert len(set(names)) == len(names)
    assert "'abc_class (#2)'" in again.warnings[0]


def test_sums_that_are_equal_on_paper_are_equal():
    table = {"i": list("abcccd"), "q": [3, 1, 1, 1, -1, 1], "v": [0.1, 0.3, 0.1, 0.2, 0.3, 1e-9]}
    found = items(table, item="i", quantity="q")
    assert dict(zip(found["i"], found["abc_value"], strict=True)) == {"a": 0.3, "b": 0.3, "c": 0, "d": 1e-9}


def test_rows_without_an_item_do_not_become_the_best_item():
    result = run({"i": [None, "a", " ", "a ", "b", "c"], "v": [50, 4, 50, 5, 1, None]}, item="i")
    assert result.tables["items"].select(["i", "abc_value", "abc_class", "flag"]).to_pydict() == {
        "i": ["a", "b", "c", None],
        "abc_value": [9, 1, None, 100],
        "abc_class": ["A", "C", None, None],
        "flag": [None, None, "missing value", "missing item"],
    }
    assert "'i' is missing in 2 rows" in result.warnings[1]


@pytest.mark.parametrize(
    "keys",
    [
        pa.array([7, 8, 7]),
        pa.array(["x", "y", "x"]).dictionary_encode(),
        pa.array([1, 2, 1], pa.date32()),
        pa.array([None, 1.5, np.nan]),
        pa.array([b"0" * 16, b"1" * 16, b"0" * 16], pa.uuid()),
    ],
)
def test_keys_of_any_simple_type(keys):
    assert items({"g": pa.chunked_array([keys[:1], keys[1:]]), "v": [9, 2, 1]}, group="g")["rank"] == [
        1,
        1,
        2,
    ]


@pytest.mark.parametrize("values", [[" 9 ", "NA", "1e0"], [Decimal("9.0"), None, Decimal(1)], [9, np.nan, 1]])
def test_numbers_however_stored(values):
    assert items({"V ": values})["abc_class"] == ["A", None, "C"]


@pytest.mark.parametrize(
    ("table", "given", "message"),
    [
        ({"v": ["1", "<LOD"]}, {}, "'v' has '<LOD' in row 2"),
        ({"v": ["1,234"]}, {}, "'1,234' in row 1"),
        ({"v": [1, np.inf]}, {}, "'inf' in row 2"),
        ({"v": [1e200], "q": [1e200]}, {"quantity": "q"}, "too large"),
        ({"v": [datetime.date(2020, 1, 1)]}, {}, "column of numbers"),
        ({"v": [None, None]}, {}, "No row has a number"),
        ({"v": pa.array([], pa.float64())}, {}, "no rows"),
        ({"sales": [1]}, {"value": "sale"}, "did you mean 'sales'"),
        ({"v": [1]}, {"value": None}, "No value column"),
        ({"v": [1]}, {"group": "v"}, "both value and group"),
        ({"v": [1], "g": [[1]]}, {"group": "g"}, "convert it to text"),
        ({"v": [1]}, {"limits": "fixed", "b_percent": 15}, "A and B together"),
        (pa.table([[1], [2]], ["v", "v"]), {}, "Several columns"),
    ],
)
def test_bad_input_is_explained(table, given, message):
    with pytest.raises(InputError, match=message):
        run(table, **given)


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(limits, "MOST_ITEMS", 2)
    with pytest.raises(InputError, match="the limit is 2"):
        run({"v": [1, 2, 3]})


def test_many_groups_can_be_cancelled_midway():
    table = pa.table({"g": np.arange(500_000), "v": np.ones(500_000)})
    with pytest.raises(Cancelled):
        run_abc(table, ABCSettings(value="v", group="g"), progress=lambda status: 0 < status.fraction < 1)


def test_names_that_differ_in_case_or_spaces_are_one_and_na_is_a_name():
    table = {"g": ["NA", "EU", "eu", "EU", "EU"], "i": ["NA", "15056BL", "15056bl", "a  b", "A b"], "v": range(1, 6)}
    result = run(table, item="i", group="g")
    assert result.tables["items"].select(["g", "i", "abc_value"]).to_pydict() == {
        "g": ["NA", "EU", "EU"],
        "i": ["NA", "a  b", "15056BL"],
        "abc_value": [1, 9, 5],
    }
    assert "'eu', '15056bl' and 'A b'" in result.warnings[0]


def test_a_total_does_not_merge_items_that_differ_in_nothing_but_case():
    result = run({"i": ["AA", "Aa", "aa", "AA", "Total"], "v": [50, 30, 5, 40, 125]}, item="i")
    assert result.tables["items"]["abc_value"].to_pylist()[:3] == [90, 30, 5]
    assert any("stay apart" in warning and "'Aa'" in warning for warning in result.warnings)


def test_groups_that_differ_in_nothing_but_case_stay_apart():
    result = run({"g": ["AA", "Aa", "aa", "Aa "], "v": [1, 2, 3, 4]}, group="g")
    assert result.tables["limits"].select(["g", "total"]).to_pydict() == {"g": ["AA", "Aa", "aa"], "total": [1, 6, 3]}


@pytest.mark.parametrize("item", [None, "i"])
@pytest.mark.parametrize(
    ("names", "values"),
    [
        (["a", "b", "Colgate Total", None], [10, 30, 60, 100]),
        (["Total sales", "a", "b", "Colgate Total"], [100, 10, 30, 60]),
        (["a", "b", "Subtotal", "Colgate Total", "Subtotal", "Total", "Printed"], [10, 30, 40, 60, 60, 100, None]),
    ],
)
def test_totals_are_no_items(names, values, item):
    result = run({"i": names, "v": values}, item=item)
    rows = result.tables["items"].to_pylist()
    assert {row["i"]: row["share"] for row in rows if row["abc_class"]} == {"a": 0.1, "b": 0.3, "Colgate Total": 0.6}
    assert {row["flag"] for row in rows if not row["abc_class"] and row["i"] != "Printed"} == {"total"}
    assert "the total of other rows" in result.warnings[-1]


@pytest.mark.parametrize("item", [None, "i"])
@pytest.mark.parametrize("last", ["Grand Total", None])
def test_the_labels_of_totals_are_no_groups(item, last):
    groups, names = ["UK", "UK", "UK Total", "FR", "FR Total", last], ["a", "b", None, "a", None, None]
    result = run({"g": groups, "i": names, "v": [10, 30, 40, 60, 60, 100]}, group="g", item=item)
    assert result.tables["limits"].select(["g", "total"]).to_pydict() == {"g": ["UK", "FR"], "total": [40, 60]}
    assert "of 3 items in 2 groups" in result.summary["verdict"]
    assert result.tables["items"]["flag"].to_pylist().count("total") == 3


def test_a_total_of_quantities_is_not_multiplied_by_a_price():
    table = {"i": ["a", "b", "c", "Total"], "q": [1, 2, 3, 6], "v": [5, 5, 5, 5]}
    assert run(table, quantity="q").summary["total"] == 30


def test_a_product_called_total_that_matches_a_sum_by_chance_stays():
    assert run({"i": ["a", "b", "Total Care", "c", "Total Gym"], "v": [1, 2, 3, 4, 5]}).summary["n_items"] == 5


def test_the_cell_that_spoils_a_column_is_the_one_named():
    with pytest.raises(InputError, match="'tbd' in row 2"):
        run({"v": ["1,200.50", "tbd", "3"]})


FURNITURE, LIGHTING = [("desk", 900), ("chair", 350)], [("lamp", 600), ("bulb", 95), ("spare", 0)]
GROUPED = [("Furniture", 1250), *FURNITURE, ("Lighting", 695), *LIGHTING]


@pytest.mark.parametrize("item", [None, "i"])
@pytest.mark.parametrize("direction", [1, -1])
@pytest.mark.parametrize(
    "rows",
    [
        [*FURNITURE, *LIGHTING, ("Total", 1945), ("Average", 389)],
        [*FURNITURE, *LIGHTING, ("Max", 900), ("Mean:", 389)],
        [*FURNITURE, *LIGHTING, ("Company total", 1945)],
        GROUPED,
        [("Total", 1945), *GROUPED],
        [*GROUPED, ("Grand Total", 1945), ("Count", 5)],
        [("Indoors", 1945), *GROUPED],
        [("Sum", 1945), ("Desks", 900), ("desk", 900), ("Others", 1045), ("chair", 350), *LIGHTING],
    ],
)
def test_subtotals_and_averages_are_no_items(rows, direction, item):
    table = dict(zip("iv", zip(*rows[::direction], strict=True), strict=True))
    found = items(table, item=item)
    classified = [name for name, label in zip(found["i"], found["abc_class"], strict=True) if label]
    assert sorted(classified) == sorted(dict(FURNITURE + LIGHTING))
    assert run(table, item=item, find_totals=False).summary["n_items"] == len(rows)


@pytest.mark.parametrize("direction", [1, -1])
def test_a_product_called_total_that_equals_all_the_others_is_a(direction):
    found = items({"i": ["Colgate Total", "Crest", "Oral-B", "Max"][::direction], "v": [100, 60, 30, 10][::direction]})
    assert found["abc_class"][found["i"].index("Colgate Total")] == "A"
    assert None not in found["abc_class"]


def test_ordinary_lists_have_no_totals():
    rng = np.random.default_rng(0)
    lists = [[100, 60, 40, 30, 20, 10], [2, 1, 1] * 30, [450, 450, 1275, 1275, 99, 99]]
    lists += [np.sort(10 * rng.geometric(0.2, rng.integers(3, 12)))[::-1] for _ in range(300)]
    for values in lists:
        assert "total" not in items({"i": [f"p{row}" for row in range(len(values))], "v": values})["flag"]


def test_short_gene_names_stay_apart_unless_a_setting_says_otherwise():
    table = {"i": ["Dl", "dl", "N", "Notch", "notch"], "v": [50, 45, 60, 1, 2]}
    assert items(table, item="i")["abc_value"] == [60, 50, 45, 3]
    assert items(table, item="i", letter_case="ignore")["abc_value"] == [95, 60, 3]
    assert items(table, item="i", letter_case="keep")["abc_value"] == [60, 50, 45, 2, 1]


def test_amounts_as_a_file_would_give_them():
    assert items({"v": ["12,34,567.00", "-", "(5.00)", "#DIV/0!"], "q": [1] * 4}, quantity="q")["abc_value"] == [
        1234567,
        None,
        -5,
        None,
    ]
