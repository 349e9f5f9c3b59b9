"""From a selection's folder to predictions, through the command and from Python."""

import gzip
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import recall_score, roc_auc_score

from cabc_backend import InputError, load_model, select_features
from cabc_backend.files.model_files import write_model
from tests.cli.files import SELECT, listing, record, rows
from tests.prediction.studies import cohort, predict, scores, trained

pytestmark = [pytest.mark.usefixtures("no_figures"), pytest.mark.filterwarnings("ignore::UserWarning")]

OUT = "cabc-predictions"
NEW = cohort("two classes", 40, seed=1).to_pandas()


def store(name="two classes"):
    write_model(trained(name).selection.model, None, Path())


def written_scores(folder=OUT):
    return [float(row["score"]) for row in rows("predictions", folder)]


def expected(name="two classes"):
    return pytest.approx(scores(predict(name, cohort(name, 40, seed=1))).tolist(), abs=1e-12)


def test_from_a_selection_to_an_external_validation_that_repeats(cabc):
    cohort("two classes").to_pandas().to_csv("old.csv", index=False)
    NEW.to_csv("new.csv", index=False)
    cabc(f"{SELECT} old.csv --target y --model linear")
    assert {"model.json", "formula.txt", "formula.xlsx"} < listing()
    printed = cabc("predict cabc-results new.csv")
    run, found = record(OUT), pd.read_csv(f"{OUT}/predictions.csv")
    assert run["verdict"] in printed and listing(OUT) == {*run["files"], "run.json"} > {"report.html", "roc.csv"}
    assert found["sample"].equals(NEW["sample"])
    assert run["auc"] == pytest.approx(roc_auc_score(found["observed"] == "case", found["score"]))
    sensitivity = recall_score(found["observed"], found["predicted"], pos_label="case")
    assert float(rows("validation", OUT)[0]["sensitivity"]) == pytest.approx(sensitivity)

    cabc(f"repeat {OUT} --out again")
    assert record("again") == run
    assert "is one of the results" in cabc("predict cabc-results new.csv --out cabc-results --overwrite", fails=True)


def as_matrix():
    NEW.set_index("sample").drop(columns="y").T.rename_axis("gene").to_csv("new.csv", sep="\t")
    NEW[["sample", "y"]][::-1].to_csv("samples.csv", index=False)


@pytest.mark.parametrize(
    ("save", "options"),
    [
        (lambda: NEW.iloc[:, ::-1].to_csv("new.csv", sep=";", decimal=",", index=False), ""),
        (lambda: NEW.rename(columns=str.upper).to_parquet("new.csv"), ""),
        (as_matrix, "--features-in-rows --samples samples.csv"),
        (as_matrix, ""),
        (lambda: NEW.melt(["sample", "y"], var_name="gene").to_csv("new.csv", index=False), ""),
    ],
    ids=["decimal commas", "parquet", "features in rows", "turned unasked", "long form"],
)
def test_every_layout_gives_the_same_scores(cabc, save, options):
    store()
    save()
    cabc(f"predict model.json new.csv {options}")
    assert written_scores() == expected()


def test_a_sample_that_the_sample_table_lacks_keeps_its_prediction(cabc):
    store()
    as_matrix()
    NEW[["sample", "y"]][5:].to_csv("samples.csv", index=False)
    cabc("predict model.json new.csv --samples samples.csv")
    assert written_scores() == expected() and record(OUT)["n_validated"] == 35


@pytest.mark.parametrize("name", ["two classes", "three classes", "counts", "continuous", "survival"])
def test_one_patient_gets_a_line_and_few_files(cabc, name):
    store(name)
    patient = cohort(name, 40, seed=1).to_pandas().drop(columns=["y", "dead"], errors="ignore")[:1]
    patient.to_csv("patient.csv", index=False)
    printed = cabc("predict model.json patient.csv")
    (score,) = written_scores()
    assert score == pytest.approx(expected(name).expected[0]) and f"score {score:.4g}" in printed
    assert listing(OUT) == {"predictions.csv", "features.csv", "report.html", "run.json"}


def test_several_cohorts_get_a_summary(cabc):
    store()
    Path("model.json.gz").write_bytes(gzip.compress(Path("model.json").read_bytes()))
    NEW[:20].to_csv("north.csv", index=False)
    NEW[20:].to_csv("south.csv", index=False)
    cabc("predict model.json.gz north.csv south.csv")
    assert written_scores(f"{OUT}/north") + written_scores(f"{OUT}/south") == expected()
    assert [(row["table"], row["n_validated"]) for row in rows("summary", OUT)] == [("north", "20"), ("south", "20")]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("new.csv model.json", "new.csv: this is no model"),
        ("new.csv .", "Give the model first, and then the table"),
        ("run.json new.csv", "no model"),
        ("cut.json new.csv", "cut short"),
        ("gone new.csv", "no such file"),
        ("model.json new.csv --target status", "no outcome column 'status'"),
        ("model.json new.csv --event y", "no survival time"),
    ],
)
def test_a_mistake_is_named_and_leaves_nothing(cabc, line, message):
    store()
    NEW.to_csv("new.csv", index=False)
    Path("run.json").write_text('{"analysis": "select"}', encoding="utf-8")
    Path("cut.json").write_bytes(Path("model.json").read_bytes()[:900])
    assert message in cabc(f"predict {line}", fails=True)
    assert not Path(OUT).exists()


@pytest.mark.parametrize(("name", "options"), [("continuous", ""), ("survival", "--event dead --event-values 2,3")])
def test_the_other_outcomes_come_from_a_sample_table(cabc, name, options):
    for stem, seed in (("old", 0), ("new", 1)):
        frame = cohort(name, 60, seed).to_pandas().set_index("sample")
        if name == "survival":
            frame["dead"] += 1
        frame.filter(like="g").T.to_csv(f"{stem}.csv")
        frame.filter(["y", "dead"]).to_csv(f"{stem}_samples.csv")
    printed = cabc(f"{SELECT} old.csv --samples old_samples.csv {options} --validation nested --outer-repeats 1")
    assert (record()["outcome"], record()["settings"]["target"]) == (name, "y")
    assert record()["verdict"] in printed and "  g00\n" in printed
    cabc("predict cabc-results new.csv --samples new_samples.csv")
    assert record(OUT)["better_than_chance"] is True


def test_python_predicts_validates_and_saves_as_the_command_does(cabc):
    found = select_features(cohort("two classes"), target="y", repetitions=1, validation="none", model="linear")
    found.save("found")
    new = NEW.set_axis(np.arange(40)[::-1])
    predictions = found.predict(new[found.panel])
    assert predictions.index.equals(new.index) and "observed" not in predictions

    NEW.to_csv("new.csv", index=False)
    cabc("predict found new.csv")
    model = load_model("found")
    validation = model.validate("new.csv")
    validation.save("validated")
    assert written_scores() == predictions["score"].tolist() == validation.tables["predictions"]["score"].tolist()
    assert record("validated") == record(OUT) and validation.summary["verdict"] in repr(validation)
    assert model.panel == model.columns == found.panel
    assert model.formula == Path("found/formula.txt").read_text(encoding="utf-8")

    with pytest.raises(InputError, match="known outcome in 'y'"):
        model.validate(NEW.drop(columns="y"))
    with pytest.raises(InputError, match="did you mean 'standardise'"):
        model.predict(NEW, standardize=True)


@pytest.mark.parametrize("model", ["linear", "forest"])
def test_an_empty_panel_predicts_the_class_shares(cabc, model):
    frame = cohort("two classes", 40).to_pandas().drop(columns=["g00", "g01", "g02"])
    frame.to_csv("noise.csv", index=False)
    NEW.to_csv("new.csv", index=False)
    cabc(f"{SELECT} noise.csv --target y --false-discovery-rate 0.01 --model {model}")
    assert record()["panel"] == [] and list(rows("selected")[0]) == ["sample", "y"]
    assert "The panel is empty" in cabc("predict cabc-results new.csv")
    assert written_scores() == pytest.approx([(frame["y"] == "case").mean()] * 40, abs=0.01)
    assert record(OUT)["auc"] == 0.5


def test_a_known_predictor_in_the_sample_table_does_not_hide_the_layout(cabc):
    store("forest")
    new = cohort("forest", 40, seed=1).to_pandas()
    new.set_index("sample").filter(regex=r"^g\d").T.to_csv("new.csv")
    new[["sample", "smoking"]].to_csv("samples.csv", index=False)
    assert "40 samples" in cabc("predict model.json new.csv --samples samples.csv")
    genes = new.drop(columns="smoking").set_axis(range(100, 140))
    assert load_model("model.json").predict(genes, samples="samples.csv").index[0] == 100
