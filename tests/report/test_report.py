import html
import re
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pyarrow as pa
import pytest

from cabc_backend.analyses.abc import run_abc
from cabc_backend.report import render
from cabc_backend.report.canvas import short
from cabc_backend.settings.abc import ABCSettings
from tests.report.made_up import AWKWARD, made_up, names

pytestmark = pytest.mark.filterwarnings("error::UserWarning", "error::RuntimeWarning")


def abc(table, **given):
    return run_abc(pa.table(table), ABCSettings(value="v", **given))


def skewed(n):
    return np.random.default_rng(0).lognormal(0, 2, n)


RESULTS = {
    "select": lambda: made_up("select"),
    "500 features, 20 classes": lambda: made_up("rce-ife", 500, 20, 200),
    "one feature": lambda: made_up("score-clusters", 1, 3),
    "seven items": lambda: abc({"name": AWKWARD, "v": [90, 45, 13, 8, 2, 0, -1]}),
    "a million items": lambda: abc({"v": skewed(1_000_000)}, recursive=True),
    "600 groups": lambda: abc({"g": names(600, "shop") * 3, "v": np.sort(skewed(1800))[::-1]}, group="g"),
}


@pytest.fixture(scope="module")
def reports():
    return {name: render(make()) for name, make in RESULTS.items()}


def texts(svg):
    return [element.text for element in ElementTree.fromstring(svg).findall(".//{*}text")]


def rows(page):
    found = re.findall(r"<tr.*?</tr>", page)
    return [[html.unescape(cell) for cell in re.findall(r"<td.*?>(.*?)</td>", row)] for row in found]


def test_each_analysis_has_its_figures_with_the_main_one_first(reports):
    shared = {"performance", "roc", "by_class", "selection_frequency"}
    expected = [
        ("performance", shared | {"abc_levels", "importances", "categories_by_class"}),
        ("performance", shared | {"survival", "classes", "categories_by_class"}),
        ("clusters", shared | {"clusters", "classes"}),
        ("abc", {"abc"}),
        ("abc", {"abc", "abc_levels"}),
        ("abc_groups", {"abc_groups", "abc"}),
    ]
    assert [(next(iter(report.figures)), set(report.figures)) for report in reports.values()] == expected


def test_the_verdict_and_panel_come_first_and_the_methods_last(reports):
    page = reports["select"].html
    landmarks = ["The verdict on", "0.81 (0.67–0.93)", ">Panel</h2>", "not the headline", "Held-out ROC"]
    landmarks += [">Recursion<", ">Stability</h2>", ">Warnings<", "The method for", "seed was 77", "numpy"]
    landmarks += ["random_state", "10.1038/s41598-023-32396-9"]
    places = [page.index(landmark) for landmark in landmarks]
    assert places == sorted(places)
    assert ["2", "_a", "_a", "1.20", "50%", "_a (0.90), _a (0.90) and 1 more"] in rows(page)


@pytest.mark.parametrize("name", RESULTS)
def test_pages_are_bounded_and_figures_stand_alone(reports, name):
    page, figures = reports[name]
    assert len(page) < 500_000
    ids = re.findall(r'<\w+ id="([^"]+)"', page)
    assert len(set(ids)) == len(ids)
    for svg in figures.values():
        assert svg in page
        assert texts(svg)
        assert set(re.findall(r'(?:href="|url\()#([\w-]+)', svg)) <= set(re.findall(r' id="([^"]+)"', svg))


def test_names_stay_text(reports):
    for name, figure in [
        ("seven items", "abc"),
        ("500 features, 20 classes", "roc"),
        ("select", "importances"),
    ]:
        assert {"_a", "Привет 基因 جين", "bell  line"} <= set(texts(reports[name].figures[figure]))
    assert AWKWARD[0] in texts(reports["select"].figures["importances"])
    assert not any("<script" in report.html or "<img" in report.html for report in reports.values())


def test_long_names_keep_both_ends():
    assert re.fullmatch(r"k__Bacteria.*….*longicatena", short(AWKWARD[5]))
    assert short("TG 16:0/16:0/22:6") == "TG 16:0/16:0/22:6"


def test_text_features_show_their_share_of_each_class(reports):
    # The first class has one missing value among 30; the second is "_a" throughout.
    cells = texts(reports["select"].figures["categories_by_class"])
    assert [cell for cell in cells if re.fullmatch(r"[.\d]+", cell)] == ["0", "1", ".97", "0", ".03", "0"]


def test_a_panel_that_does_not_beat_chance_says_so(reports):
    result = made_up("rce-ife", 1)
    page = render(replace(result, summary=result.summary | {"better_than_chance": False})).html
    for words in ('class="verdict doubtful"', "not shown to beat chance"):
        assert words in page
        assert words not in reports["select"].html


def test_an_abc_page_shows_the_new_classes_of_its_own_output():
    once = abc({"name": ["p", "q"], "v": [1, 9], "w": [9, 1]}).tables["items"]
    page = render(run_abc(once, ABCSettings(value="w"))).html
    assert ["1", "p", "9", "A", "90.00%", "90.00%"] in rows(page)


def test_a_page_cites_the_papers_of_its_own_method(reports):
    cited = [("peerj-cs.2528" in report.html, "pone.0129767" in report.html) for report in reports.values()]
    assert cited == [(False, True), (True, False), (True, False), *[(False, True)] * 3]


def test_categories_that_differ_in_case_are_drawn_as_one():
    result = made_up("select", 1)
    answers = ["no", "Yes", "No", "yes"] * 15
    selected = result.tables["selected"].set_column(0, AWKWARD[0], [answers])
    cells = texts(render(replace(result, tables=result.tables | {"selected": selected})).figures["categories_by_class"])
    assert sorted(cell for cell in cells if re.fullmatch(r"[.\d]+", cell)) == ["0", "0", "1", "1"]


def test_a_long_panel_shows_the_frequency_of_its_best_features_and_a_given_size_marks_no_level():
    result = made_up("rce-ife", 40)
    features = result.tables["features"]
    at = features.schema.get_field_index("selection_frequency")
    features = features.set_column(at, "selection_frequency", [np.linspace(0.1, 1, len(features))])
    settings = replace(result.settings, n_features_to_select=40)
    page, figures = render(replace(result, settings=settings, tables=result.tables | {"features": features}))
    drawn = {text for text in texts(figures["selection_frequency"]) if text.startswith("gene")}
    assert drawn == set(result.summary["panel"][len(AWKWARD) : 25])
    assert "the best 25 of the panel&#39;s 40 features" in page
    assert 'class="marked"' not in page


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
    assert ["1", best, "9", "A", "75.00%", "75.00%"] in rows(render(abc(columns | {"v": [1, 9, 2]})).html)


def test_the_largest_items_are_listed_with_ties_in_the_tables_order():
    values = np.random.default_rng(0).integers(1, 30, 400).tolist()
    listed = [row[1:3] for row in rows(render(abc({"v": values})).html) if row and row[1].startswith("Row")]
    best = sorted(range(400), key=lambda row: -values[row])[:100]
    assert listed == [[f"Row {row + 1}", str(values[row])] for row in best]


def test_a_shift_is_said_beside_the_total_and_the_curve():
    page = render(abc({"v": [-5, -4, 4, 0, 40]}, shift=True)).html
    assert "60<small>after subtracting -5 from each value" in page
    assert "smallest value was subtracted first" in page
    assert "Zeros and negative values count" not in page


def test_groups_are_drawn_from_their_own_items():
    table = {
        "g": ["small", "small", "Subtotal", "big ", "Big", "Total"],
        "i": list("uvwxzy"),
        "v": [2, 1, 3, 10, 90, 103],
    }
    for given in ({}, {"item": "i"}):
        listed = [row[1:3] for row in rows(render(abc(table, group="g", **given)).html)]
        assert listed[1:4] == [["z", "90"], ["x", "10"], []]


def test_the_plotted_group_is_not_merged_with_those_that_differ_in_case_alone():
    table = {"g": ["AA", "AA", "aa", "aa", "Total"], "i": ["w", "x", "y", "z", None], "v": [60, 20, 30, 1, 111]}
    listed = [row[1:3] for row in rows(render(abc(table, group="g")).html)]
    assert [value for _, value in listed[1:3]] == ["60", "20"]
    assert not listed[3]


@pytest.mark.parametrize(
    ("table", "given"),
    [
        ({"v": [0, -1, None]}, {"recursive": True}),
        ({"v": [5]}, {"shift": True}),
        ({"v": [1e-300, 3e-300]}, {"limits": "fixed"}),
        ({"v": [1, 2], "i": [None, ""]}, {"item": "i"}),
    ],
)
def test_degenerate_abc_input_still_has_a_plot(table, given):
    result = abc(table, **given)
    sizes = "ABC plot: A {n_a}, B {n_b}, C {n_c}".format(**result.summary)
    assert sizes in texts(render(result).figures["abc"])


def test_threads_and_the_users_style_change_nothing_and_are_left_alone(reports):
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True}), ThreadPoolExecutor(3) as pool:
        assert list(pool.map(render, [RESULTS["seven items"]()] * 3)) == [reports["seven items"]] * 3
        assert (matplotlib.rcParams["font.size"], matplotlib.rcParams["svg.fonttype"]) == (30, "path")


def test_a_small_job_imports_no_slow_library():
    script = """
import sys, pyarrow
from cabc_backend.analyses.abc import ABCSettings, run_abc
from cabc_backend.report import render
render(run_abc(pyarrow.table({"v": [2.0**i for i in range(9)]}), ABCSettings(value="v", recursive=True)))
print(sorted({"matplotlib.pyplot", "scipy.stats", "sklearn", "numba"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "[]"


# The figures' texts that reach beyond their figure, and the tables that are wider than the page.
CUT_OFF = """() => [
    ...[...document.querySelectorAll('svg text')].filter(text => {
        const own = text.getBoundingClientRect(), all = text.closest('svg').getBoundingClientRect();
        return own.left < all.left || own.right > all.right || own.top < all.top || own.bottom > all.bottom;
    }),
    ...[...document.querySelectorAll('.scroll')].filter(box => box.scrollWidth > box.clientWidth),
].map(element => element.textContent.slice(0, 80))"""


def test_pages_load_in_a_browser_offline_without_errors_or_cut_off_text(reports, tmp_path):
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as browser:
        page = browser.new_page(offline=True)
        events = []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: events.append(what))
        page.on("request", lambda request: events.append(request.url))
        for number, report in enumerate(reports.values()):
            path = tmp_path / f"{number}.html"
            path.write_text(report.html, encoding="utf-8")
            events.clear()
            page.goto(path.as_uri())
            assert page.locator("figure svg").count() == len(report.figures)
            assert page.evaluate(CUT_OFF) == []
            assert events == [path.as_uri()]
