import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cabc_backend.report.figures import markers
from cabc_backend.report.figures.axes import Plot, linear, logarithmic, proportion
from cabc_backend.report.figures.drawing import BLUE, Drawing, Pen, fitted, width_of
from cabc_backend.results.result import Measured
from tests.report.runs import AWKWARD, texts

seeded = settings(derandomize=True, max_examples=60, deadline=None)
amounts = st.floats(1e-100, 1e100)


@seeded
@given(st.lists(amounts | amounts.map(lambda value: -value) | st.just(0.0), max_size=4))
def test_a_linear_axis_holds_its_values_and_its_labels_differ(values):
    axis = linear("x", values, [None])
    slack = 1e-8 * (axis.high - axis.low)
    assert all(axis.low - slack <= value <= axis.high + slack for value in values)
    assert 2 <= len(set(axis.ticks.values())) == len(axis.ticks) <= 9


@seeded
@given(st.lists(amounts, min_size=1, max_size=4))
def test_a_logarithmic_axis_holds_its_values_and_has_some_ticks(values):
    axis = logarithmic("x", values, 0)
    assert ((axis.shares(values) > 0) & (axis.shares(values) < 1)).all()
    assert 1 <= len(axis.ticks) <= 10


@seeded
@given(st.lists(st.floats(), min_size=1, max_size=4))
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_no_number_is_too_large_or_small_to_be_placed(values):
    for axis in (linear("x", values), logarithmic("x", values)):
        assert np.array_equal((axis.shares(values) >= 0) & (axis.shares(values) <= 1), ~np.isnan(values))


def test_a_point_is_drawn_at_its_ticks():
    plot = Plot(Drawing(), logarithmic("x", 1, 1000), proportion("y"))
    plot.line([10, None, 100], [0.25, 0.5, 0.75], Pen(BLUE))
    shapes = "".join(plot.drawing.shapes)
    places = {label: (float(x), float(y)) for x, y, label in re.findall(r'<text x="(.*?)" y="(.*?)".*?>(.*?)<', shapes)}
    drawn = [float(number) for number in re.findall(r"[\d.]+", plot.drawing.shapes[-1].split('"')[1])]
    baseline = 0.35 * 12
    expected = [places["10"][0], places["25%"][1] - baseline, places["100"][0], places["75%"][1] - baseline]
    assert drawn == pytest.approx(expected, abs=0.11)


@seeded
@given(st.text("aW<&'\0\n\ud800\ufffe基é ", max_size=60))
def test_any_name_fits_and_is_valid_in_a_figure(name):
    drawing = Drawing()
    drawing.text(0, 0, f"|{fitted(name, 100)}|")
    assert width_of(fitted(name, 100)) <= 100
    assert len(texts(drawing.figure("x", name, "").svg(name))[-1]) == len(fitted(name, 100)) + 2


def test_long_names_keep_both_ends():
    assert re.fullmatch(r"k__Bacteria.*….*s__Dorea", fitted(AWKWARD[4], 190))
    assert fitted("TG 16:0/16:0/22:6", 190) == "TG 16:0/16:0/22:6"


def by_class(**features):
    drawn = markers.by_class(features, np.arange(40) % 2, ["p", "q"], len(features))
    return {figure.name: texts(figure.svg("")) for figure in drawn}


def test_only_skewed_markers_get_a_log_scale():
    even = np.linspace(0, 12, 40)
    assert (
        by_class(even=Measured(even, None), skewed=Measured(np.expm1(even), None))["by_class"].count("log scale") == 1
    )


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("n_classes", [2, 5])
def test_markers_of_any_size_are_drawn(n_classes):
    features = {"huge": Measured(np.linspace(-1, 1, 40) * 1.7e308, None)}
    (figure,) = markers.by_class(features, np.arange(40) // (40 // n_classes), list("pqrst"[:n_classes]), 1)
    assert "huge" in texts(figure.svg("")) and "nan" not in figure.shapes


def test_text_features_show_their_share_of_each_class():
    codes = np.where(np.arange(40) < 10, 0, np.arange(40) % 2)
    cells = by_class(smoker=Measured(codes, ["no", ""]))["categories_by_class"]
    assert cells[-6:] == ["smoker: no", "100%", "25%", "smoker: (missing)", "0%", "75%"]
