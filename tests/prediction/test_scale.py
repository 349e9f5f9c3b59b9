"""Values on another scale are caught, and ordinary ones are not."""

import numpy as np
import pyarrow.compute as pc
import pytest

from cabc_backend.analyses.predict import run_prediction
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.predict import PredictionSettings
from tests.prediction.studies import changed, cohort, predict, scores, select

NEW = cohort("two classes", 100, seed=1)


def rescaled(table, function):
    return changed(table, **{name: function(table[name].to_numpy()) for name in table.schema.names if name[0] == "g"})


def skewed(n_rows, seed):
    """Intensities over three orders of magnitude, whose range holds their own logarithms."""
    return rescaled(cohort("two classes", n_rows, seed), lambda values: 200 * np.exp((values - 100) / 10))


@pytest.mark.parametrize("n_rows", [1, 100])
@pytest.mark.parametrize("function", [np.log2, np.square, lambda x: x / 18, lambda x: (x - 100) / 15])
def test_another_scale_is_refused_even_in_one_sample(function, n_rows):
    table = rescaled(NEW.slice(0, n_rows), function)
    with pytest.raises(InputError, match=r"not on the scale of the training table.*standardise"):
        predict("two classes", table)
    assert "not on the scale" in predict("two classes", table, check_scale=False).warnings[0]


def test_logarithms_are_caught_within_the_range_of_raw_values():
    model = select(skewed(80, 0), validation="none", n_features_to_select=8).locked
    for table in (skewed(50, 1), skewed(1, 1)):
        assert not run_prediction(table.drop_columns("y"), model, PredictionSettings()).warnings
        with pytest.raises(InputError, match="not on the scale"):
            run_prediction(rescaled(table, np.log10), model, PredictionSettings())


def test_one_column_in_other_units_is_refused_and_one_wild_value_is_flagged():
    values = NEW["g01"].to_numpy()
    with pytest.raises(InputError, match="values of 'g01' are not on the scale"):
        predict("two classes", changed(NEW, g01=values * 1000))
    result = predict("two classes", changed(NEW, g01=np.append(1e5, values[1:])))
    assert result.tables["predictions"]["note"].drop_null().to_pylist() == ["far outside the training range: 'g01'"]
    assert result.summary["n_flagged"] == 1 and "1 sample of 100" in result.warnings[0]
    assert "'g01' differ from those of training" in predict("two classes", changed(NEW, g01=values + 40)).warnings[0]


@pytest.mark.parametrize("name", ["two classes", "sparse counts"])
def test_fresh_samples_pass_whatever_their_mix_of_classes(name):
    table = cohort(name, 3000, seed=2)
    for part in (table, table.filter(pc.equal(table["y"], "case"))):
        result = predict(name, part)
        assert result.summary["n_flagged"] < 0.005 * len(part) and result.summary["verdict"] not in result.warnings


def test_a_failed_library_is_flagged():
    table = cohort("sparse counts", 10, seed=1)
    result = predict("sparse counts", rescaled(table, lambda counts: np.append(0, counts[1:])))
    assert "hundredth of the usual depth" in result.tables["predictions"]["note"][0].as_py()


def test_standardising_undoes_any_rising_change_of_scale():
    own, logged = (predict("two classes", table, standardise=True) for table in (NEW, rescaled(NEW, np.log)))
    assert np.array_equal(scores(own), scores(logged)) and not logged.warnings
    assert np.corrcoef(scores(own), scores(predict("two classes", NEW)))[0, 1] > 0.97
    with pytest.raises(InputError, match="needs 10 samples"):
        predict("two classes", NEW.slice(0, 9), standardise=True)


def test_a_model_of_counts_takes_a_normalised_panel_if_it_is_standardised():
    table = cohort("counts", 100, seed=1)
    depth = sum(table[f"g{place:02}"].to_numpy() for place in range(10, 30))
    other_platform = rescaled(table, lambda counts: np.log(counts / depth + 1e-6)).drop_columns(["g28", "g29"])
    assert predict("counts", other_platform, standardise=True).summary["auc"] > 0.85
