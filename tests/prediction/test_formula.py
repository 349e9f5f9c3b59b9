"""The formula gives what a prediction does."""

import openpyxl
import pytest

from cabc_backend.analyses.predict import run_prediction
from cabc_backend.files.model_files import write_model
from cabc_backend.prediction.apply import apply_selection
from cabc_backend.settings.predict import PredictionSettings
from tests.prediction.spreadsheet import computed
from tests.prediction.studies import changed, cohort, select, trained


def check(result, table):
    predictions = run_prediction(table, result.locked, PredictionSettings()).tables["predictions"].to_pylist()
    for sample, predicted in zip(apply_selection(table, result.selection).to_pylist(), predictions, strict=True):
        cells = {title: value for title, value in computed(result.formula, sample).items() if title in predicted}
        assert cells and cells == pytest.approx({title: predicted[title] for title in cells}, abs=2e-5)


@pytest.mark.parametrize("name", ["two classes", "three classes", "counts", "continuous", "survival"])
def test_it_gives_the_prediction_with_gaps_and_outliers_too(name):
    table = cohort(name, 12, seed=1)
    smoking = [None, "unheard of", " FORMER", *['now "daily"', "never", "former"] * 3]
    check(trained(name), changed(table, g00=[None, 10**6, 0, *table["g00"].to_pylist()[3:]], smoking=smoking))


def test_a_long_sum_is_split_and_names_stay_text(tmp_path):
    def awkward(table):
        table = changed(table, g01=[1e9 + value for value in table["g01"].to_pylist()])
        table = changed(table, y=[{"case": '=1+"' + "x" * 300, "control": "@no"}[y] for y in table["y"].to_pylist()])
        return table.rename_columns({"g00": "=SUM(A1)"})

    result = select(awkward(cohort("two classes")), n_features_to_select=30, validation="none", model="linear")
    assert result.formula.cells[0].title == "part 1" and max(len(cell.formula) for cell in result.formula.cells) < 8192
    check(result, awkward(cohort("two classes", 5, seed=1)))

    write_model(result.selection.model, result.formula, tmp_path)
    titles, formulas = openpyxl.load_workbook(tmp_path / "formula.xlsx")["samples"].rows
    assert [cell.value for cell in titles][:30] == result.panel and {cell.data_type for cell in titles} == {"s"}
    assert [cell.value for cell in formulas[30:]] == [cell.formula for cell in result.formula.cells]


def test_a_forest_has_none():
    assert trained("forest").formula is None
