"""The nodes, the command and `select_features` give the same results."""

import json

import numpy as np
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet as pq
import pytest
from click.testing import CliRunner

from cabc_backend import select_features
from cabc_backend.cli.commands import cabc
from tests.nodes.cases import features_in_rows, outputs, study, variable, with_columns
from tests.shared_data import shared_file

pytestmark = [pytest.mark.usefixtures("no_figures"), pytest.mark.filterwarnings("ignore::UserWarning")]

METHODS = {
    "recursive_cabc_selector": ("cabc", "select", {}),
    "rce_ife_loop": ("rce-ife", "rce-ife", {"scoring_splits": 1}),
    "cluster_scorer": ("clusters", "score-clusters", {"scoring_splits": 1, "n_clusters": 4}),
}


def command(*arguments, **settings):
    options = [f"--{name.replace('_', '-')}={value}" for name, value in settings.items()]
    done = CliRunner().invoke(cabc, [*map(str, arguments), *options], catch_exceptions=False)
    assert done.exit_code == 0, done.output


@pytest.mark.parametrize("kind", ["classes", "continuous", "survival"])
@pytest.mark.parametrize("node_id", METHODS)
def test_one_table_and_seed_give_one_panel_and_the_same_figures(host, tmp_path, node_id, kind):
    (method, name, own), (table, roles) = METHODS[node_id], study(kind, 40, n_features=8, shift=0.8)
    matrix, samples = features_in_rows(with_columns(table, stage=pc.multiply(table["g00"], 3.0)))
    settings = {"n_trees": 5, "repetitions": 2, "outer_folds": 2, "outer_repeats": 2, "random_state": 5} | own | roles
    found = select_features(matrix, samples=samples, features_in_rows=True, method=method, **settings)

    pq.write_table(matrix, tmp_path / "matrix")
    pq.write_table(samples, tmp_path / "samples")
    files = {"samples": tmp_path / "samples", "out": tmp_path / "out"}
    command(name, tmp_path / "matrix", "--features-in-rows", **files, **settings)
    assert found.summary.items() <= json.loads((tmp_path / "out" / "run.json").read_bytes()).items()

    node = host.node(node_id, **settings)
    out = outputs(node, matrix, samples)
    assert found.summary["outcome"] == kind and 0 < found.summary["score"] < 1 and "stage" not in found.panel
    for entry in ("panel", "score", "score_low", "score_high", "verdict", "method"):
        assert variable(node, entry) == found.summary[entry]
    for stem in ("features", "performance", "validation"):
        ours = found.tables[stem]
        if stem == "features":  # the column of ids is the RowID in KNIME
            ours = ours[ours["feature"] != "sample"].reset_index(drop=True)
        assert out[stem.capitalize()].select(list(ours)).to_pandas().equals(ours), stem


@pytest.mark.parametrize("cohort", ["FengQ_2015", "HanniganGD_2017", "VogtmannE_2016", "YuJ_2015", "ZellerG_2014"])
def test_a_cohort_predicted_from_the_other_four_has_the_commands_scores(host, tmp_path, cohort):
    table = pyarrow.csv.read_csv(shared_file("data/multi_crc_5cohorts.csv.gz"))
    is_new = pc.equal(table["cohort"], cohort)
    training, new = table.filter(pc.invert(is_new)), table.filter(is_new)
    pyarrow.csv.write_csv(training, tmp_path / "training.csv")
    pyarrow.csv.write_csv(new, tmp_path / "new.csv")
    settings = {"target": "class", "outer_folds": 2, "outer_repeats": 1, "model": "linear"}
    command("select", tmp_path / "training.csv", out=tmp_path / "selected", **settings)
    command("predict", tmp_path / "selected" / "model.json", tmp_path / "new.csv", out=tmp_path / "predicted")

    selection = outputs(host.node("recursive_cabc_selector", **settings), training)["Selection"]
    predictor = host.node("panel_predictor")
    predicted = predictor.execute(selection, new)[0]
    written = pyarrow.csv.read_csv(tmp_path / "predicted" / "predictions.csv")
    np.testing.assert_allclose(predicted["P (class=CRC)"], written["score"], rtol=1e-9)
    assert predicted["Prediction (class)"].equals(written["predicted"])
    auc = json.loads((tmp_path / "predicted" / "run.json").read_bytes())["auc"]
    assert predictor.variables["prediction_auc"] == auc
