"""External validation, against scikit-learn, SciPy and plain arithmetic."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from scipy import optimize, stats
from scipy.special import expit, logit
from sklearn import metrics
from sklearn.linear_model import LogisticRegression

from cabc_backend.analyses.predict import run_prediction
from cabc_backend.outcomes.classes import Classes
from cabc_backend.outcomes.survival import Survival
from cabc_backend.prediction.agreement import agreement
from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.predict import PredictionSettings
from tests.prediction.studies import changed, cohort, predict, scores, select, trained

NEW = cohort("two classes", 100, seed=1)


def validated(name, **settings):
    result = predict(name, cohort(name, 100, seed=1), **settings)
    return result, result.summary, result.tables["predictions"].to_pandas()


def test_two_classes():
    result, summary, rows = validated("two classes")
    y, odds = (rows["observed"] == "case").to_numpy(), logit(scores(result))
    assert summary["score"] == summary["auc"] == pytest.approx(metrics.roc_auc_score(y, odds))
    assert (rows["predicted"] == "case").equals(rows["score"] > trained("two classes").summary["cutoff"])
    assert summary["balanced_accuracy"] == pytest.approx(
        metrics.balanced_accuracy_score(y, rows["predicted"] == "case")
    )
    slope = LogisticRegression(C=1e9, tol=1e-9).fit(odds[:, None], y).coef_[0, 0]
    intercept = optimize.brentq(lambda shift: (y - expit(odds + shift)).sum(), -5, 5)
    assert (summary["calibration_slope"], summary["calibration_intercept"]) == pytest.approx((slope, intercept), 1e-3)
    assert summary["better_than_chance"] and "locked cut-off" in summary["verdict"]


def test_three_classes_and_a_cohort_that_lacks_one():
    result, summary, rows = validated("three classes")
    probabilities = rows[[f"probability_{label}" for label in summary["classes"]]]
    assert summary["auc"] == pytest.approx(metrics.roc_auc_score(rows["observed"], probabilities, multi_class="ovr"))
    assert result.tables["calibration_line"]["class"].to_pylist() == summary["classes"]
    table = cohort("three classes", 100, seed=1)
    assert predict("three classes", table.filter(pc.not_equal(table["y"], "middle"))).summary["auc_low"] > 0.8


def test_a_continuous_outcome():
    result, summary, rows = validated("continuous")
    line = stats.linregress(rows["score"], rows["observed"])
    assert summary["r2"] == pytest.approx(metrics.r2_score(rows["observed"], rows["score"]))
    assert summary["calibration_slope"] == pytest.approx(line.slope)
    assert summary["calibration_slope_high"] - line.slope == pytest.approx(1.96 * line.stderr, rel=0.25)
    assert summary["calibration_intercept"] == pytest.approx((rows["observed"] - rows["score"]).mean())
    assert np.mean(result.tables["calibration"]["observed"]) == pytest.approx(rows["observed"].mean())


def test_survival():
    result, summary, rows = validated("survival")
    time, event, risk = (rows[name].to_numpy() for name in ("observed", "event", "score"))
    is_pair = event[:, None] & (time[:, None] < time)
    assert summary["c_index"] == pytest.approx((risk[:, None] > risk)[is_pair].mean(), abs=1e-3)

    def cox_loss(slope):
        return (np.log((time >= time[:, None]) @ np.exp(slope * risk)) - slope * risk)[event].sum()

    assert summary["calibration_slope"] == pytest.approx(optimize.minimize_scalar(cox_loss).x, 1e-3)
    middle = np.argsort(rows["survival"].to_numpy())[40:60]
    curve = stats.ecdf(stats.CensoredData.right_censored(time[middle], ~event[middle])).sf
    point = result.tables["calibration"].to_pylist()[2]
    assert point["observed"] == pytest.approx(curve.evaluate(summary["horizon"]))
    assert point["observed_low"] < point["observed"] < point["observed_high"]


def test_the_calibration_intervals_cover_a_true_model():
    rng, subjects, covered = np.random.default_rng(0), np.arange(100), []
    for _ in range(100):
        risk = rng.normal(size=100)
        classes = Classes((rng.random(100) < expit(risk)).astype(np.int32), ["no", "yes"])
        times, ends = rng.exponential(np.exp(-risk)), rng.uniform(0, 3, 100)
        survival, grid = Survival(np.minimum(times, ends), times < ends, 1.0), np.linspace(0, 3, 600).tolist()
        readout = type(trained("survival").locked.readout)(1.0, 0.0, grid, grid)
        for outcome, outputs in ((classes, expit(np.outer(risk, [-1, 1]))), (survival, readout.outputs(risk[None]))):
            (line,) = agreement(outcome, outputs, subjects, readout)["calibration_line"]
            covered += [line["slope_low"] < 1 < line["slope_high"], line["intercept_low"] < 0 < line["intercept_high"]]
    assert np.all(np.abs(np.reshape(covered, (-1, 4)).mean(axis=0) - 0.945) < 0.055)


@pytest.mark.parametrize(("column", "settings"), [("patient", {}), ("who", {"subject": "who"})])
def test_repeated_rows_of_a_subject_narrow_no_interval(column, settings):
    once = predict("two classes", NEW).summary
    table = changed(NEW, **{column: NEW["sample"]}).drop_columns("sample").take(np.arange(400) % 100)
    fourfold = predict("two classes", table, **settings).summary
    for name in ("n_subjects", "auc_low", "calibration_slope_low", "calibration_intercept_low"):
        assert fourfold[name] == pytest.approx(once[name], 1e-3)


@pytest.mark.parametrize("name", ["forest", "sparse counts", "survival"])
def test_training_samples_are_noticed_under_any_name_and_count_for_nothing(name):
    new = cohort(name, 60, seed=1)
    mixed = pa.concat_tables([cohort(name).slice(0, 40), new]).drop_columns("sample")
    result = predict(name, changed(mixed, g00=mixed["g00"].to_numpy().astype(np.float32)))
    assert result.tables["predictions"]["in_training"].to_pylist() == [True] * 40 + [False] * 60
    assert result.summary["score"] == predict(name, new).summary["score"] and "had 40 of" in result.warnings[0]
    assert predict(name, cohort(name)).summary["score"] is None


def test_a_subject_with_one_sample_in_training_is_left_out_whole():
    table = pa.concat_tables([cohort("two classes").slice(0, 10), NEW])
    result = predict("two classes", changed(table, patient=[f"p{row % 55}" for row in range(110)]))
    assert (result.summary["n_in_training"], result.summary["n_validated"]) == (10, 90)


def test_other_samples_of_the_training_subjects_are_suspected():
    def visits(seed, first):
        return changed(cohort("two classes", 80, seed), patient=[f"P{first + row // 2}" for row in range(80)])

    model = select(visits(0, 0), subject="patient", validation="none").locked
    overlapping, apart = (run_prediction(visits(1, first), model, PredictionSettings()) for first in (30, 40))
    assert "of the ids in 'patient' were also in the training table" in overlapping.warnings[0]
    assert not apart.warnings


@pytest.mark.parametrize(("n_mixed", "told"), [(30, "alike in 'plate'"), (0, "told apart")])
def test_a_batch_effect_is_no_validation(n_mixed, told):
    table, plate = cohort("two classes", 300, seed=1), np.arange(300) % 2
    is_case = (plate == 1) ^ (np.arange(300) < n_mixed)
    table = changed(
        table, plate=plate, g00=table["g00"].to_numpy() + 20 * plate - 10, y=np.where(is_case, "case", "control")
    )
    summary = predict("two classes", table).summary
    assert summary["auc_low"] > 0.5 and summary["better_than_chance"] is False and told in summary["verdict"]
    assert predict("two classes", table, guess_batches=False).summary["better_than_chance"]


@pytest.mark.parametrize("name", ["counts", "three classes", "continuous", "survival"])
def test_a_real_signal_holds_within_batches(name):
    table = changed(cohort(name, 100, seed=1), ward=["a", "b"] * 50)
    summary = predict(name, table, adjust_for=["ward"]).summary
    assert summary["adjusted_for"] == ["ward", "sequencing depth"][: 1 + (name == "counts")]
    assert summary["adjusted_score"] == pytest.approx(summary["score"], abs=0.04) and summary["better_than_chance"]


def test_new_samples_with_a_known_genotype_do_not_pass_for_training_samples():
    def genotypes(n_rows, seed):
        table = cohort("two classes", n_rows, seed)
        return changed(table, **{name: np.digitize(table[name], [92, 108]) for name in table.schema.names[2:]})

    model = select(genotypes(80, 0), validation="none").locked
    counts = [
        run_prediction(table, model, PredictionSettings()).summary["n_in_training"]
        for table in (genotypes(2000, 1), genotypes(80, 0))
    ]
    assert counts == [0, 80]
    only_panel = run_prediction(genotypes(80, 0).select(["y", *model.panel]), model, PredictionSettings())
    assert any("rare enough to be recognised" in warning for warning in only_panel.warnings)


def test_one_class_gives_its_share_of_hits_and_no_auc():
    result = predict("two classes", NEW.filter(pc.equal(NEW["y"], "case")))
    hits = np.mean(result.tables["predictions"]["predicted"].to_numpy() == "case")
    assert result.summary["auc"] is None and result.summary["better_than_chance"] is None
    assert "all of one class" in result.summary["verdict"] and f"sensitivity is {hits:.2f}" in result.summary["verdict"]


def test_rows_without_a_known_class_keep_their_predictions():
    result = predict("two classes", changed(NEW, y=[None, "NA", "adenoma", *NEW["y"].to_pylist()[3:]]))
    assert np.array_equal(scores(result), scores(predict("two classes", NEW)))
    assert result.summary["auc"] == predict("two classes", NEW.slice(3)).summary["auc"]
    assert any("'adenoma'" in warning for warning in result.warnings)


def test_other_names_for_the_classes_need_the_positive_one():
    table = changed(NEW, tumour=pc.equal(NEW["y"], "case").cast(pa.int8())).drop_columns("y")
    with pytest.raises(InputError, match=r"'tumour' has none of the model's classes.*positive_class"):
        predict("two classes", table, target="tumour")
    with pytest.raises(InputError, match="positive class is 'case', and is locked"):
        predict("two classes", NEW, positive_class="control")
    renamed = predict("two classes", table, target="tumour", positive_class="1")
    assert renamed.summary == predict("two classes", NEW).summary


@pytest.mark.parametrize(("name", "columns"), [("continuous", {"y": [3.0] * 9}), ("survival", {"dead": [0] * 9})])
def test_an_outcome_that_tells_nothing_gives_no_figure(name, columns):
    summary = predict(name, changed(cohort(name, 9, seed=1), **columns)).summary
    assert summary["score"] is None and "give no" in summary["verdict"]


def test_a_time_without_its_event_is_not_validated():
    table = cohort("survival", 9, seed=1).drop_columns("dead")
    assert "no event column 'dead'" in predict("survival", table).warnings[0]
    with pytest.raises(InputError, match="name both"):
        predict("survival", table, target="y")


def test_events_in_other_codes_are_not_taken_for_censored_times():
    new = cohort("survival", seed=1)
    result = predict("survival", new, event_values=["2"])
    assert (result.summary["n_validated"], len(scores(result))) == (0, 80)
    assert "'dead' has '0' and '1', and no '2'" in result.warnings[-1]


@pytest.mark.parametrize(("factor", "is_named"), [(1 / 12, True), (0.5, False), (30, True)])
def test_times_in_another_unit_are_named(factor, is_named):
    new = cohort("survival", seed=1)
    result = predict("survival", changed(new, y=new["y"].to_numpy() * factor))
    assert any("same unit" in warning for warning in result.warnings) == is_named


def test_the_added_value_is_the_lead_over_the_known_predictors():
    model = select(cohort("two classes"), always_keep=["g00"]).locked
    summary = run_prediction(NEW, model, PredictionSettings()).summary
    assert summary["null_score"] == pytest.approx(metrics.roc_auc_score(pc.equal(NEW["y"], "case"), NEW["g00"]))
    assert summary["added_value"] == pytest.approx(summary["score"] - summary["null_score"])
    assert summary["added_value_low"] > 0 and "is better than 'g00' alone" in summary["verdict"]


@pytest.mark.parametrize(("known", "rival"), [(["g00"], "chance"), (["g00", "g01"], "'g01' alone")])
def test_no_lead_is_claimed_over_a_known_predictor_that_the_cohort_lacks(known, rival):
    model = select(cohort("two classes"), always_keep=known).locked
    summary = run_prediction(changed(NEW, g00=np.full(len(NEW), np.nan)), model, PredictionSettings()).summary
    assert f"better than {rival} (" in summary["verdict"] and "g00" not in summary["method"]
    assert (summary["added_value"] is None) == (rival == "chance")


@pytest.mark.parametrize("name", ["two classes", "three classes", "continuous", "survival"])
def test_noise_beside_good_known_predictors_does_not_pass(name):
    settings = {"always_keep": ["g00", "g01", "g02"], "n_features_to_select": 6, "validation": "none"}
    training = cohort(name).drop_columns(["smoking"] if name == "three classes" else [])
    model = select(training, event="dead" if name == "survival" else None, **settings).locked
    summary = run_prediction(cohort(name, 200, seed=1), model, PredictionSettings()).summary
    assert summary["score_low"] > model.kind.chance and summary["added_value_low"] < 0
    assert summary["better_than_chance"] is False


def test_a_panel_that_only_knows_the_batch_adds_nothing():
    """In the new cohort the panel's features follow the plate, and so does the outcome."""
    model, new = select(cohort("two classes"), always_keep=["g00"]).locked, cohort("two classes", 400, seed=1)
    rng, is_case = np.random.default_rng(0), pc.equal(new["y"], "case").to_numpy()
    plate = is_case ^ (rng.random(400) < 0.15)
    new = changed(new, plate=plate.astype(int), g01=110 - 20 * plate + rng.normal(0, 5, 400), g02=new["g29"])
    assert run_prediction(new, model, PredictionSettings(guess_batches=False)).summary["better_than_chance"]
    assert run_prediction(new, model, PredictionSettings()).summary["better_than_chance"] is False
