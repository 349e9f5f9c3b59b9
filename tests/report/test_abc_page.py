import subprocess
import sys

import numpy as np
import pytest

from cabc_backend.report import render
from tests.report.runs import abc, report, result, table, texts, words

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def rows(page, *headings):
    return [list(row.values()) for row in table(page, *headings)]


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("six items", ["abc", "abc_values"]),
        ("many items", ["abc", "abc_values", "abc_levels"]),
        ("groups", ["abc_groups", "abc", "abc_values"]),
    ],
)
def test_the_figures_with_the_main_one_first(name, figures):
    assert list(report(name).figures) == figures


def test_all_of_set_a_is_listed_in_order_under_the_users_own_column():
    values, listed = result("many items").values, table(report("many items").html, "v")
    assert len(listed) == result("many items").summary["n_a"] > 100
    assert [row["Item"] for row in listed] == [f"Row {row + 1}" for row in np.argsort(-values)[: len(listed)]]
    assert "v (log scale)" in texts(report("many items").figures["abc_values"])


def test_a_set_too_long_to_list_says_where_the_rest_is():
    page = render(abc({"v": np.ones(6000)})).html
    assert "The largest 5,000 of 6,000; the items table" in words(page)
    assert [row["Item"] for row in table(page, "v")[:3]] == ["Row 1", "Row 2", "Row 3"]


def test_flagged_items_are_listed():
    page = render(abc({"name": [*"pqrstu", "Total"], "v": [9, None, 0, -1, 3, 1, 12]})).html
    flags = {row["name"]: row["Flag"] for row in table(page, "Flag")}
    assert flags == {"q": "missing value", "r": "zero", "s": "negative", "Total": "total"}


def test_an_abc_page_shows_the_new_classes_of_its_own_output():
    once = abc({"name": ["p", "q"], "v": [1, 9], "w": [9, 1]}).tables["items"]
    assert rows(render(abc(once, value="w")).html, "w") == [["1", "p", "9", "90.00%", "90.0%"]]


@pytest.mark.parametrize(
    ("columns", "best"),
    [
        ({"sku": [71, 72, 73], "weight": ["1.10", "2.50", "NA"], "name": ["nut", "bolt", "pin"]}, "bolt"),
        ({"sku": [71, 72, 73], "weight": ["1.10", "2.50", "NA"]}, "72"),
        ({"<RowID>": ["Row0", "Row1", "Row2"], "product id": [71, 72, 73]}, "72"),
        ({"<RowID>": ["Row0", "Row1", "Row2"], "stock": [5, 6, 7]}, "Row1"),
        ({"shop": ["a", "a", "a"], "weight": ["1.10", "2.50", "3.00"]}, "Row 2"),
    ],
)
def test_items_are_named_by_names_or_else_codes_and_never_by_measurements(columns, best):
    assert rows(render(abc(columns | {"v": [1, 9, 2]})).html, "v") == [["1", best, "9", "75.00%", "75.0%"]]


def test_a_shift_is_said_beside_the_total_and_the_curve():
    page = words(render(abc({"v": [-5, -4, 4, 0, 40]}, shift=True)).html)
    assert "60 after subtracting -5 from each value" in page
    assert "smallest value was subtracted first" in page
    assert "Zeros and negative values count" not in page


@pytest.mark.parametrize(
    ("groups", "values", "given", "plotted"),
    [
        (["small", "small", "Subtotal", "big ", "Big", "Total"], [2, 1, 3, 10, 90, 103], {}, {"x", "z"}),
        (["small", "small", "Subtotal", "big ", "Big", "Total"], [2, 1, 3, 10, 90, 103], {"item": "i"}, {"x", "z"}),
        (["AA", "AA", "aa", "aa", "aa", "Total"], [60, 20, 30, 1, 2, 113], {}, {"u", "v"}),
    ],
)
def test_the_largest_group_is_drawn_from_its_own_items(groups, values, given, plotted):
    figures = render(abc({"g": groups, "i": list("uvwxzy"), "n": values}, value="n", group="g", **given)).figures
    assert set(texts(figures["abc_values"])) & set("uvwxzy") == plotted


@pytest.mark.parametrize(
    ("columns", "given"),
    [
        ({"v": [0, -1, None]}, {"recursive": True}),
        ({"v": [5]}, {"shift": True}),
        ({"v": [1e-300, 3e-300]}, {"limits": "fixed"}),
        ({"v": [1e-200, 1.0, 2.0, 1e200]}, {}),
        ({"v": [1, 2], "i": [None, ""]}, {"item": "i"}),
    ],
)
def test_degenerate_input_still_has_a_plot(columns, given):
    found = abc(columns, **given)
    assert "ABC plot of v: A {n_a}, B {n_b}, C {n_c}".format(**found.summary) in texts(render(found).figures["abc"])


def test_a_small_job_imports_no_slow_library():
    script = """
import sys, pyarrow
from cabc_backend.analyses.abc import ABCSettings, run_abc
from cabc_backend.report import render
render(run_abc(pyarrow.table({"v": [2.0**i for i in range(9)]}), ABCSettings(value="v", recursive=True)))
print(sorted({"matplotlib", "scipy.stats", "sklearn", "numba"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"
