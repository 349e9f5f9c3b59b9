"""The page in Chromium. Every test also fails on a network request, a console message or a script error."""

import html
import shutil
import struct
from dataclasses import replace

import numpy as np
import pyarrow as pa
import pytest

from cabc_backend.report import render
from cabc_backend.report.sections import finder
from tests.report.runs import MARKUP, report, result, texts

# The figures' texts that reach beyond their figure or are too small to read, and what is wider than its place.
UNREADABLE = """() => [
    ...[...document.querySelectorAll('svg text')].filter(text => {
        const own = text.getBoundingClientRect(), all = text.closest('svg').getBoundingClientRect();
        const size = text.getAttribute('font-size') * text.closest('svg').getScreenCTM().a;
        return own.left < all.left || own.right > all.right || own.top < all.top || own.bottom > all.bottom
            || size < (matchMedia('print').matches ? 7.5 : 10);
    }),
    ...[...document.querySelectorAll('html, .scroll')].filter(box => box.scrollWidth > box.clientWidth),
].map(element => element.textContent.slice(0, 80))"""
KNIME_FRAME, NOTEBOOK_FRAME = "allow-downloads allow-scripts allow-same-origin", "allow-scripts allow-downloads"


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("chromium is not on the PATH")
    with playwright.sync_playwright() as driver, driver.chromium.launch(executable_path=chromium) as launched:
        yield launched


@pytest.fixture
def page(browser):
    opened, events = browser.new_page(offline=True, viewport={"width": 1100, "height": 800}), []
    opened.set_default_timeout(20_000)
    for event in ("pageerror", "dialog"):
        opened.on(event, lambda what: events.append(what))
    # Chromium remarks on KNIME's choice of sandbox, whatever is in it.
    opened.on("console", lambda message: "can escape its sandboxing" in message.text or events.append(message.text))
    opened.on("request", lambda request: request.url.startswith(("file:", "blob:")) or events.append(request.url))
    yield opened
    opened.close()
    assert events == []


@pytest.fixture
def show(page, tmp_path):
    def open_file(text):
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.html"
        path.write_text(text, encoding="utf-8")
        page.goto(path.as_uri())
        return page

    return open_file


def finding(page):
    return page.locator(".table:has(script)")


def cells(box, column):
    return box.locator(f"td:nth-child({column})").evaluate_all("cells => cells.map(cell => cell.firstChild.data)")


def test_nothing_is_cut_off_or_tiny_in_a_narrow_pane_or_in_print(show):
    for name in ("awkward names", "24 classes", "continuous", "added value", "sets", "external, survival", "groups"):
        page = show(report(name).html)
        for media, width in (("screen", 500), ("print", 688)):  # the latter is A4 within its margins
            page.emulate_media(media=media)
            page.set_viewport_size({"width": width, "height": 800})
            assert page.evaluate(UNREADABLE) == [], (name, media)
        assert page.locator("b[id], i").count() == 0


def test_print_has_every_row_and_no_button(show):
    page = show(report("many items").html)
    hidden_rows = "[...document.querySelectorAll('.scroll')].some(box => box.scrollHeight > box.clientHeight)"
    assert page.evaluate(hidden_rows)
    page.emulate_media(media="print")
    assert not page.evaluate(hidden_rows)
    assert page.locator("button:visible, input:visible").count() == 0


def test_verdict_panel_and_main_figure_are_on_the_first_screen(show):
    page = show(report("two classes").html)
    for part in (".verdict", ".lead table", ".lead svg"):
        box = page.locator(part).bounding_box()
        assert box["y"] + box["height"] < 800


def test_without_scripts_the_page_is_whole_and_has_no_dead_control(browser):
    page = browser.new_page(java_script_enabled=False)
    page.set_content(report("two classes").html)
    assert page.locator("figure svg:visible").count() == len(report("two classes").figures)
    assert finding(page).locator("tbody tr:visible").count() == len(result("two classes").tables["features"])
    assert page.locator("button:visible, input:visible").count() == 0
    page.close()


def widened(n_more):
    """A result with that many more candidates, before its one column that is none."""
    narrow = result("two classes")
    features = narrow.tables["features"]
    n_ranked = len(features) - 1
    more = features.take(np.full(n_more, n_ranked - 1)).to_pandas()
    more["feature"] = [f"cg{number:08}" for number in range(n_more)]
    more.loc[n_more - 1, ["feature", "description"]] = MARKUP, "TP53"
    more["rank"] = n_ranked + 1 + np.arange(n_more)
    parts = [features[:n_ranked], pa.Table.from_pandas(more, features.schema), features[n_ranked:]]
    return replace(narrow, tables=narrow.tables | {"features": pa.concat_tables(parts)})


def test_any_of_485000_features_is_found_with_its_rank_and_fate(show):
    box = finding(show(render(widened(485_000)).html))
    for query, row in [
        ("CG00484000", ["484,025", "cg00484000", "not selected"]),
        ("tp53", ["485,024", MARKUP, "not selected"]),
        ("same", ["–", "same", "constant"]),
    ]:
        box.locator("input").fill(query)
        assert [cell for column in (1, 2, 3) for cell in cells(box, column)] == row
    box.locator("input").fill("cg000")
    assert box.locator("output").inner_text() == "100,000 found; the best 100 are shown"
    box.locator("input").fill("gene 1")
    assert cells(box, 2)[0] == "gene 1" and len(cells(box, 2)) == 11
    box.locator("input").fill("")
    assert cells(box, 1) == [str(rank) for rank in range(1, 51)]


def test_a_page_that_holds_only_some_features_says_so(show, monkeypatch):
    monkeypatch.setattr(finder, "_MOST_BYTES", 5000)
    note = finding(show(render(widened(1000)).html)).locator(".note").inner_text()
    assert "features.csv" in note and "The search covers only the best 3" in note


def test_tables_sort_by_number_and_by_name_with_empty_cells_last(show):
    box, features = finding(show(report("two classes").html)), result("two classes").tables["features"]
    box.get_by_role("columnheader", name="Adjusted p").click()
    p_values = [float(cell) for cell in cells(box, 4)[:-1]]
    assert p_values == sorted(p_values) and p_values[0] < 1e-5
    for _ in range(2):
        box.get_by_role("columnheader", name="Rank").press("Enter")
    assert cells(box, 1) == [*map(str, range(len(features) - 1, 0, -1)), "–"]
    box.get_by_role("columnheader", name="Feature").click()
    assert cells(box, 2)[:20] == [f"gene {number}" for number in range(20)]


def test_a_long_table_can_be_searched(show):
    box = show(report("many items").html).locator(".lead .table")
    last = cells(box, 2)[-1]
    box.locator("input").fill(last.upper())
    assert last in cells(box, 2) and all(name.startswith(last) for name in cells(box, 2))


@pytest.mark.parametrize("sandbox", [KNIME_FRAME, NOTEBOOK_FRAME])
def test_names_are_copied_and_figures_saved_inside_a_sandboxed_frame(show, sandbox):
    inner = html.escape(report("awkward names").html)
    frame = f'<iframe sandbox="{sandbox}" width=1000 height=700 srcdoc="{inner}"></iframe>'
    page = show(f'<!DOCTYPE html><meta charset="utf-8"><textarea></textarea>{frame}')
    view = page.frame_locator("iframe")
    view.get_by_role("button", name="Copy names").click()
    page.locator("textarea").press("ControlOrMeta+v")
    assert page.locator("textarea").input_value() == "\n".join(result("awkward names").panel)

    view.get_by_role("link", name="Markers").click()
    saved = {}
    for kind in ("svg", "png"):
        with page.expect_download() as download:
            view.locator(f"[data-name=effects] [data-save={kind}]").click()
        saved[download.value.suggested_filename] = download.value.path().read_bytes()
    assert texts(saved["effects.svg"]) == texts(report("awkward names").figures["effects"])
    assert saved["effects.png"][1:4] == b"PNG" and struct.unpack(">I", saved["effects.png"][16:20]) == (1840,)
