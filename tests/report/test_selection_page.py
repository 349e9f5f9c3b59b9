import datetime
import re
from dataclasses import replace

import numpy as np
import pytest

from cabc_backend.report import render
from tests.report.runs import AWKWARD, MARKUP, RUNS, report, result, table, texts, words

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

OF_CABC = {"performance", "abc_levels", "importances", "selection_frequency"}
OF_CLASSES = {"roc", "confusion", "calibration", "precision_recall", "decision_curve", "sizes"}
MARKERS = {"effects", "by_class"}


def with_interval(record, key):
    return "{:.2f} {:.2f} to {:.2f}".format(*(record[key + end] for end in ("", "_low", "_high")))


@pytest.mark.parametrize(
    ("name", "main", "figures"),
    [
        ("two classes", "roc", OF_CABC | OF_CLASSES | MARKERS),
        ("awkward names", "roc", OF_CABC | OF_CLASSES | MARKERS | {"categories_by_class", "subgroups"}),
        ("four classes", "roc", OF_CLASSES | MARKERS | {"performance", "survival", "selection_frequency", "classes"}),
        ("continuous", "predicted", OF_CABC | {"predicted", "sizes", "effects"}),
        ("survival", "kaplan_meier", OF_CABC | {"kaplan_meier", "sizes", "effects"}),
        ("added value", "added_value", OF_CABC | OF_CLASSES | MARKERS | {"added_value", "subgroups"}),
        ("not validated", None, OF_CABC | MARKERS),
    ],
)
def test_what_was_computed_is_drawn_with_the_main_figure_at_the_top(name, main, figures):
    page, drawn = report(name)
    assert set(drawn) == figures
    assert re.findall(r'data-name="(\w+)"', page[: page.index("</header>")]) == ([main] if main else [])
    assert next(iter(drawn)) == "performance"


@pytest.mark.parametrize("name", RUNS)
def test_figures_stand_alone_and_no_number_is_undefined(name):
    page, figures = report(name)
    assert words(result(name).summary["verdict"].replace("<", "&lt;")) in words(page)
    for svg in figures.values():
        assert svg in page and texts(svg)
        assert not re.search(r"\b(nan|inf)\b", svg)
    assert not re.search(r"\b(nan|None)\b", words(page).replace("None of", ""))


def test_the_title_names_data_outcome_and_date():
    dated = replace(result("two classes"), inputs={"Data": "blood.csv"}, date=datetime.date(2031, 2, 3))
    assert "<title>A panel for “y” in blood.csv · Recursive cABC Selector · 2031-02-03</title>" in render(dated).html


def test_the_tables_show_the_results_own_figures():
    page, tables = report("two classes").html, result("two classes").tables
    overall = tables["validation"].to_pylist()[0]
    assert table(page, "Figure")[0]["Panel"] == with_interval(overall, "auc")
    (case,) = table(page, "PPV")
    assert (case["Class"], case["Share"], case["PPV"]) == ("case", "50%", with_interval(overall, "precision"))
    markers = {row["Feature"]: row for row in table(page, "Hedges' g")}
    for feature in tables["features"].slice(0, 6).to_pylist():
        assert markers[feature["feature"]]["Hedges' g"] == with_interval(feature, "effect_size")
    assert markers["gene 1"]["Gaps"] == "10%"
    counts = [f"{row['n_samples']:g}" for row in tables["confusion"].to_pylist() if row["model"] == "panel"]
    assert [text for text in texts(report("two classes").figures["confusion"]) if text.isdigit()] == counts


def test_all_substitutes_are_listed():
    listed = {
        row["Feature"]: row["Could be swapped for"] for row in table(report("two classes").html, "Could be swapped for")
    }
    pairs = result("two classes").tables["substitutes"].to_pylist()
    assert len(pairs) > 2 and all(pair["substitute"] in listed[pair["feature"]] for pair in pairs)


@pytest.mark.parametrize(
    ("name", "rising", "falling"),
    [
        ("two classes", "higher in case", "higher in control"),
        ("four classes", "higher in tumour type 1", "lower in tumour type 1"),
        ("continuous", "rises with the outcome", "falls with the outcome"),
        ("survival", "higher at high risk", "higher at low risk"),
    ],
)
def test_each_marker_has_its_direction(name, rising, falling):
    directions = {row["Feature"]: row["Direction"] for row in table(report(name).html, "Direction")}
    planted = {f"gene {number}": falling if number == 1 else rising for number in range(6)}
    shown = directions.keys() & planted.keys()
    assert shown and all(directions[feature] == planted[feature] for feature in shown)


def test_added_value_is_shown_beside_the_known_predictors():
    page, summary = report("added value").html, result("added value").summary
    assert f"Added value {summary['added_value']:+.3f}" in words(page)
    assert table(page, "Figure")[0]["Known predictors alone"].startswith(f"{summary['null_score']:.2f}")
    assert "known predictor" in table(page, "Direction")[0]["Direction"]
    assert [row["Level"] for row in table(page, "Column", "Level")] == list("abc")
    assert "Adjusted for site" in words(page)


def test_numbers_at_risk_are_those_still_followed():
    shown, outcome = texts(report("survival").figures["kaplan_meier"]), result("survival").outcome
    low, high = shown.index("Low risk"), shown.index("High risk")
    n_ticks = high - low - 1
    at_risk = np.array(shown[low + 1 : high], int) + np.array(shown[high + 1 : high + 1 + n_ticks], int)
    ticks = np.array(shown[shown.index("0") :][:n_ticks], float)
    assert at_risk.tolist() == [(outcome.time >= tick).sum() for tick in ticks]


def test_sets_come_first_with_their_leading_features_and_ties_as_ties():
    page, figures = report("sets")
    rows = table(page[: page.index("</header>")], "Score")
    assert [row["Rank"] for row in rows] == ["1–3 tie"] * 3
    assert {row["Set, and its leading features"].split()[0] for row in rows} == {"first", "second", "third"}
    assert all(row["Set, and its leading features"].count("gene") == 3 for row in rows)
    assert [row["Rank"] for row in table(page, "Listed")[3:]] == ["4", "–"]
    assert next(iter(figures)) == "clusters"


def test_a_panel_that_reaches_beyond_the_kept_sets_says_so():
    kept = result("sets")
    wider = replace(kept, panel=[*kept.panel, "gene 12"])
    assert "also has 1 feature from other sets" in render(wider).html
    assert "from other sets" not in report("sets").html


@pytest.mark.parametrize(
    ("name", "doubt"),
    [
        ("noise", "Not shown to beat chance"),
        ("empty panel", "Not shown to beat chance"),
        ("not validated", "Not validated"),
        ("inseparable", "The outcome cannot be told apart"),
    ],
)
def test_doubt_goes_with_every_figure_and_with_the_methods(name, doubt):
    page, figures = report(name)
    assert all(doubt in " ".join(texts(svg)) for svg in figures.values())
    assert 'class="verdict doubtful"' in page
    assert result(name).summary["verdict"] in words(re.search(r'<p class="method">.*?</p>', page)[0])


def test_a_sound_result_carries_no_doubt():
    assert not re.search("may be noise|verdict doubtful", report("two classes").html)


def test_uniformity_is_not_written_as_a_small_p():
    levels = result("two classes").tables["performance"]
    at = levels.schema.get_field_index("ks_p")
    levels = levels.set_column(at, "ks_p", [[1e-200] + [0.4] * (len(levels) - 1)])
    page = render(replace(result("two classes"), tables=result("two classes").tables | {"performance": levels})).html
    assert [row["Uniform?"] for row in table(page, "Uniform?")[:2]] == ["no", "yes p = 0.40"]


def test_only_settings_that_were_used_are_listed():
    def listed(name):
        return set(re.findall(r"<code>(\w+)</code>", report(name).html))

    assert {"target", "cutoff", "outer_folds"} <= listed("two classes")
    assert not {"event", "subject", "cutoff_level", "n_jobs"} & listed("two classes")
    assert "event" in listed("survival") and "cutoff" not in listed("survival")
    assert "outer_folds" not in listed("noise")
    assert {"clustering", "filter"} <= listed("four classes") - listed("sets")
    assert '<div class="marked"><dt>Validation <code>' not in report("two classes").html
    assert '<div class="marked"><dt>Validation <code>' in report("noise").html
    assert "Feature sets sets.gmt" in words(report("sets").html)


def test_a_page_cites_the_papers_of_its_own_method():
    cited = [("peerj-cs.2528" in report(name).html, "pone.0129767" in report(name).html) for name in ("sets", "noise")]
    assert cited == [(True, False), (False, True)]


def test_names_stay_text():
    page, figures = report("awkward names")
    assert page.encode() and "<b id" not in page and "<i>" not in page and page.count("</script>") == 2
    assert MARKUP in [row["Feature"] for row in table(page, "Direction")]
    assert {"_a", AWKWARD[2], "bell  line"} <= set(texts(figures["effects"]))


def test_the_models_formula_is_given_whole():
    formula, page = result("two classes").formula, report("two classes").html
    assert [(row["Cell"], row["Feature"]) for row in table(page, "Cell")] == [(f"{a}2", b) for a, b in formula.inputs]
    assert list(map(words, re.findall("<pre>.*?</pre>", page))) == [cell.formula for cell in formula.cells]


def test_numbered_classes_are_set_apart_from_their_counts():
    assert "tumour type 0 (15), tumour type 1 (15)" in words(report("four classes").html)
