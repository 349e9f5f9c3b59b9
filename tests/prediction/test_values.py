"""A new table's cells: what is read, filled, normalised or refused."""

import numpy as np
import pyarrow as pa
import pytest

from cabc_backend.analyses.predict import run_prediction
from cabc_backend.prediction.apply import apply_selection
from cabc_backend.prediction.model_file import model_of
from cabc_backend.runtime.errors import Cancelled, InputError
from cabc_backend.settings.predict import PredictionSettings
from tests.prediction.studies import SETTINGS, changed, cohort, predict, scores, select, trained
from tests.test_odd_tables import odd_case, run_checked


def notes(result):
    return result.tables["predictions"]["note"].to_pylist()


@pytest.mark.parametrize("name", SETTINGS)
def test_a_sample_alone_gets_its_score_in_a_cohort(name):
    table = cohort(name, 200, seed=1).drop_columns("y")
    together = scores(predict(name, table))
    assert [scores(predict(name, table.slice(row, 1)))[0] for row in range(5)] == together[:5].tolist()


def test_only_the_panel_is_needed_in_any_order_case_and_type():
    table, panel = cohort("forest", 20, seed=1), trained("forest").panel
    as_text = pa.table({name.upper(): table[name].cast(pa.string()) for name in panel[::-1]})
    assert np.array_equal(scores(predict("forest", as_text)), scores(predict("forest", table)))


def test_a_missing_column_is_named_with_its_substitutes():
    table = cohort("two classes")
    twin = table["g00"].to_numpy() + np.random.default_rng(0).normal(0, 8, 80)
    result = select(changed(table, twin=twin), validation="none")
    with pytest.raises(InputError, match=r"lacks 1 column of the panel, 'g00'.* correlated with 'twin'"):
        run_prediction(table.drop_columns("g00"), result.locked, PredictionSettings())


def test_gaps_in_any_spelling_get_the_training_median_and_lose_no_row():
    table = cohort("two classes", 1, seed=1).take([0] * 6)
    median = np.median(cohort("two classes")["g00"])
    result = predict("two classes", changed(table, g00=[str(median), None, "NA", "#DIV/0!", " ", "-999"]))
    assert scores(result) == pytest.approx([scores(result)[0]] * 6)
    assert notes(result) == [None, *["missing: 'g00'"] * 5]
    assert any("5 samples of 6 had values that are missing" in warning for warning in result.warnings)


@pytest.mark.parametrize("name", ["three classes", "forest"])
def test_an_unknown_category_counts_as_the_most_frequent_one(name):
    table = changed(cohort(name, 1, seed=1).take([0] * 5), smoking=["never", "pipe", None, " NEVER", "former"])
    result = predict(name, table)
    assert len(set(scores(result)[:4])) == 1 and scores(result)[4] != scores(result)[0]
    assert notes(result) == [None, "of an unknown category: 'smoking'", "missing: 'smoking'", None, None]


@pytest.mark.parametrize(
    ("cells", "message"),
    [
        (["99", "<LOD"], "'g00' has '<LOD', which is no number, in row 2"),
        ([99.0, np.inf], "'g00' has an infinite value in row 2"),
        (np.array([1, 2], "datetime64[D]"), "needs numbers"),
    ],
)
def test_a_cell_that_is_no_number_is_named(cells, message):
    with pytest.raises(InputError, match=message):
        predict("two classes", changed(cohort("two classes", 2, seed=1), g00=cells))


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_model_of_an_odd_table_takes_that_table():
    n_models = 0
    for seed in range(10):
        table, settings = odd_case(seed)
        try:
            selection = run_checked(
                "select", table, **settings | {"validation": "none", "normalisation": "none"}
            ).selection
        except InputError:
            continue
        for standardise in (False, True):
            result = run_prediction(table, model_of(selection), PredictionSettings(standardise=standardise))
            assert np.isfinite(scores(result)).all(), seed
        n_models += 1
    assert n_models >= 5


def test_an_empty_table_is_refused_and_a_run_can_be_cancelled():
    table = cohort("two classes", 2, seed=1)
    with pytest.raises(InputError, match="empty"):
        predict("two classes", table.slice(0, 0))
    with pytest.raises(Cancelled):
        run_prediction(table, trained("two classes").locked, PredictionSettings(), progress=lambda status: True)


def test_counts_are_normalised_against_the_training_samples():
    def counts(table):
        return np.array([table[f"g{place:02}"] for place in range(30)], np.float64)

    new, selection = cohort("counts", 10, seed=1), trained("counts").selection
    centres = np.log(counts(cohort("counts"))).mean(axis=1, keepdims=True)
    factors = np.exp(np.median(np.log(counts(new)) - centres, axis=0))
    assert apply_selection(new, selection)["g00"].to_numpy() == pytest.approx(np.log2(1 + counts(new)[0] / factors))
    assert apply_selection(new, selection, raw_values=True)["g00"] == new["g00"]
    assert apply_selection(new.slice(0, 0), selection).schema == apply_selection(new, selection).schema
    assert apply_selection(cohort("counts"), selection, row_ids="sample") == trained("counts").tables["selected"]


@pytest.mark.parametrize("name", ["counts", "sparse counts"])
def test_the_normalisation_says_which_columns_it_needs(name):
    table, panel = cohort(name, 20, seed=1), trained(name).panel
    with pytest.raises(InputError, match=r"normalised by its values in 30 columns, and the table lacks 26 of them: 'g"):
        predict(name, table.select(panel))
    rarest = max(set(table.schema.names[2:]) - set(panel))
    result = predict(name, table.drop_columns(rarest))
    assert scores(result) == pytest.approx(scores(predict(name, table)), abs=0.05)
    assert any(f"lacks 1 of them: '{rarest}'" in warning for warning in result.warnings)


def test_values_are_not_normalised_twice():
    table, selection = cohort("counts", 20, seed=1), trained("counts").selection
    for use in (lambda table: predict("counts", table), lambda table: apply_selection(table, selection)):
        with pytest.raises(InputError, match=r"a fraction, and so no count.*give raw values"):
            use(apply_selection(table, selection))
        with pytest.raises(InputError, match="'g29' has a negative value in row 1"):
            use(changed(table, g29=[-1] * 20))


def test_a_flag_may_come_as_text():
    training, new = (cohort("two classes", seed=seed) for seed in (0, 1))
    training = changed(training, flag=training["g00"].to_numpy() > 100)
    model, flags = select(training, always_keep=["flag"], validation="none").locked, new["g00"].to_numpy() > 100
    as_flags, as_text = (
        scores(run_prediction(changed(new, flag=column), model, PredictionSettings()))
        for column in (flags, np.where(flags, "TRUE", "FALSE"))
    )
    assert as_text.tolist() == as_flags.tolist()


@pytest.mark.parametrize(("name", "cell"), [("smoking", "ex"), ("g00", None)])
def test_the_verdict_begins_with_a_column_that_the_model_cannot_use(name, cell):
    result = predict("three classes", changed(cohort("three classes", seed=1), **{name: [cell] * 80}))
    assert repr(name) in result.summary["verdict"].partition(". ")[0]
