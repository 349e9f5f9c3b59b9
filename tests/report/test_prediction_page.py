import numpy as np
import pyarrow as pa
import pytest

from cabc_backend.analyses.predict import run_prediction
from cabc_backend.report import render
from cabc_backend.settings.predict import PredictionSettings
from tests.report.runs import report, result, table, texts, words

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize(
    ("name", "figures"),
    [
        ("external", ["roc", "confusion", "calibration", "precision_recall", "decision_curve", "scores", "ranges"]),
        ("external, continuous", ["predicted", "calibration", "scores", "ranges"]),
        ("external, survival", ["kaplan_meier", "calibration", "scores", "ranges"]),
        ("one new sample", ["scores", "ranges"]),
    ],
)
def test_the_figures_with_the_main_one_first(name, figures):
    assert list(report(name).figures) == figures


def test_an_external_validation_shows_its_figures_and_every_sample():
    page, summary = report("external").html, result("external").summary
    assert f"External AUC {summary['score']:.2f}" in words(page)
    assert table(page, "Slope")[0]["Slope"].startswith(f"{summary['calibration_slope']:.2f}")
    assert [row["Predicted"] for row in table(page, "Sample")] == result("external").tables["predictions"][
        "predicted"
    ].to_pylist()


def test_predictions_without_outcomes_are_not_passed_off_as_validated():
    page, figures = report("one new sample")
    assert "External" not in words(page)
    assert all("Not validated here" in " ".join(texts(svg)) for svg in figures.values())


def test_training_samples_are_marked_and_stay_out_of_the_plot():
    trained, seen = result("continuous"), result("continuous").tables["selected"].slice(0, 20)
    new = pa.table({name: np.add(seen[name], 0.01) for name in seen.column_names})
    page, figures = render(run_prediction(pa.concat_tables([seen, new]), trained.locked, PredictionSettings()))
    assert ["training table" in row["Note"] for row in table(page, "Sample")] == [True] * 20 + [False] * 20
    assert figures["predicted"].count("h.01") == 20 + 1  # and the legend's
