import json
import math
from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest
from sklearn.metrics import accuracy_score, r2_score, roc_auc_score

from cabc_backend.runtime.fields import ROW_ID
from tests.nodes.cases import (
    SELECTORS,
    awkward_columns,
    counts,
    features_in_rows,
    outputs,
    planted,
    quick,
    selection,
    study,
    variable,
    with_columns,
)
from tests.nodes.forms import shown
from tests.nodes.host import NodeFailed

NEW = planted(50, seed=1)
ADDED = ["in_training", "note", "P (class=control)", "P (class=case)", "Prediction (class)"]


def select(host, table, **settings):
    return outputs(quick(host.node("recursive_cabc_selector"), **settings), table)


@cache
def trained(host, kind="classes"):
    table, roles = study(kind)
    return select(host, table, **roles)["Selection"]


def test_a_new_cohort_is_predicted_and_validated(host):
    node = host.node("panel_predictor")
    assert None not in node.configure(trained(host), NEW)
    out = outputs(node, trained(host), host.table(NEW, rows_per_batch=16))
    assert out["Predictions"].column_names == [*NEW.column_names, *ADDED]
    assert out["Predictions"].select(NEW.column_names).equals(NEW)

    rows, (figures, *_) = out["Predictions"].to_pandas(), out["Validation"].to_pylist()
    auc = roc_auc_score(rows["class"] == "case", rows["P (class=case)"])
    assert node.variables["prediction_auc"] == figures["auc"] == pytest.approx(auc) and auc > 0.9
    assert figures["accuracy"] == pytest.approx(accuracy_score(rows["class"], rows["Prediction (class)"]))
    assert node.variables["prediction_better_than_chance"] is True and len(out["Calibration"]) > 1
    assert out["Features"]["feature"].to_pylist() == node.variables["prediction_panel"] and "<svg" in node.view


def test_one_sample_without_an_outcome_gets_what_it_gets_in_a_cohort(host):
    node = host.node("panel_predictor")
    in_cohort = node.execute(trained(host), NEW)[0].slice(7, 1).drop_columns("class")
    out = outputs(node, trained(host), NEW.slice(7, 1).drop_columns("class"))
    assert out["Predictions"].to_pylist()[0] == pytest.approx(in_cohort.to_pylist()[0])
    assert len(out["Validation"]) == 0 and math.isnan(node.variables["prediction_auc"]) and node.view


@pytest.mark.usefixtures("no_figures")
class TestTables:
    def test_a_number(self, host):
        node = host.node("panel_predictor")
        rows = node.execute(trained(host, "continuous"), study("continuous", seed=1)[0])[0]
        assert rows.column_names[-1] == "Prediction (dose)"
        assert node.variables["prediction_r2"] == pytest.approx(r2_score(rows["dose"], rows["Prediction (dose)"]))

    def test_survival(self, host):
        node = host.node("panel_predictor", keep_input=False, positive_class="left behind")
        rows = node.execute(trained(host, "survival"), study("survival", seed=1)[0])[0]
        predicted = ["Risk (months)", "Risk group (months)", "Survival (months)"]
        assert rows.column_names == [ROW_ID, "months", "state", "in_training", "note", *predicted]
        assert node.variables["prediction_c_index"] > 0.65

    def test_the_dialog_follows_the_models_outcome(self, host):
        def controls(kind):
            return set(shown(host.node("panel_predictor").dialog(trained(host, kind), NEW), advanced=True))

        assert controls("classes") - controls("continuous") == {"positive_class_choice"}
        assert controls("survival") - controls("continuous") == {"event", "event_values_choice"}

    @pytest.mark.parametrize("labels", [[0, 1], [0.0, 1.0], [False, True], ["a", "b", "c", "a", "b"]])
    def test_scorer_gets_two_columns_that_spell_the_classes_alike(self, host, labels):
        training, new = (with_columns(planted(seed=seed), **{"class": labels * (40 // len(labels))}) for seed in (0, 1))
        node = host.node("panel_predictor")
        rows = node.execute(select(host, training)["Selection"], new)[0]
        classes = node.variables["prediction_classes"]
        assert set(rows["class"].to_pylist()) == set(classes) >= set(rows["Prediction (class)"].to_pylist())
        assert np.allclose(sum(rows[f"P (class={label})"].to_numpy() for label in classes), 1)

    def test_other_names_for_the_outcome_and_its_classes(self, host):
        renamed = with_columns(NEW.drop_columns("class"), tissue=["normal", "tumour"] * 24 + [None, None])
        rows = host.node("panel_predictor", target="tissue", positive_class="tumour").execute(trained(host), renamed)[0]
        assert rows["tissue"].to_pylist() == ["control", "case"] * 24 + [None, None]

    def test_other_columns_pass_and_taken_names_get_a_number(self, host):
        table, node = with_columns(NEW, **awkward_columns(50)), host.node("panel_predictor")
        twice = node.execute(trained(host), node.execute(trained(host), table)[0])[0]
        assert twice.select(table.column_names).equals(table)
        assert twice["Prediction (class) (2)"].equals(twice["Prediction (class)"]) and "note (3)" in twice.column_names

    def test_features_in_rows_keep_a_sample_that_the_sample_table_lacks(self, host):
        expected = host.node("panel_predictor").execute(trained(host), NEW)[0].select([ROW_ID, *ADDED])
        matrix, samples = features_in_rows(NEW)
        node = host.node("panel_predictor")
        rows = node.execute(trained(host), matrix, samples.slice(1))[0]
        assert rows.drop_columns("class").equals(expected) and rows["class"].null_count == 1
        assert node.variables["prediction_n_validated"] == 49 and "'s49'" in node.warnings[0]
        assert node.set(layout="features_in_rows").execute(trained(host), matrix)[0].equals(expected)

    @pytest.mark.parametrize("keep_input", [True, False])
    def test_a_sample_table_joins_samples_in_rows_or_in_long_form(self, host, keep_input):
        expected = host.node("panel_predictor").execute(trained(host), NEW)[0]
        ids, names, samples = NEW[ROW_ID].to_pylist(), NEW.column_names[1:-1], features_in_rows(NEW)[1]
        in_rows = with_columns(NEW.select(names), id=ids)
        long = pa.table(
            {
                "SampleID": ids * len(names),
                "Assay": [name for name in names for _ in ids],
                "NPX": np.concatenate([NEW[name] for name in names]),
            }
        )
        node = host.node("panel_predictor", layout="samples_in_rows", keep_input=keep_input)
        for data, row_ids in ((in_rows, [f"Row{i}" for i in range(50)]), (long, ids)):
            rows = node.execute(trained(host), data, samples)[0]
            assert rows.select(["class", *ADDED]).equals(expected.select(["class", *ADDED]))
            assert rows[ROW_ID].to_pylist() == row_ids and ("g00" in rows.column_names) == keep_input

    def test_training_samples_are_noticed(self, host):
        node = host.node("panel_predictor")
        out = outputs(node, trained(host), study("classes")[0])
        assert all(out["Predictions"]["in_training"].to_pylist()) and len(out["Validation"]) == 0
        assert "training" in node.warnings[0]

    @pytest.mark.parametrize(
        ("table", "settings", "message"),
        [
            (NEW.drop_columns(["g00", "g01", "g02"]), {}, "lacks .*'g0"),
            (NEW.filter([False] * 50), {}, "has no rows"),
            (NEW, {"target": "clas"}, "did you mean 'class'"),
        ],
    )
    def test_bad_input_is_named(self, host, table, settings, message):
        with pytest.raises(NodeFailed, match=message):
            host.node("panel_predictor", **settings).execute(trained(host), table)

    def test_a_selection_without_a_model_asks_for_a_new_run(self, host):
        with pytest.raises(NodeFailed, match="run the selector again") as failure:
            host.node("panel_predictor").configure(selection(host, ["g00"]), NEW)
        assert failure.value.invalid_settings

    def test_the_model_stays_out_of_the_spec(self, host):
        spec = json.loads(trained(host).getSpec().toJsonString())
        assert json.loads(spec["data"]["selection"])["model"] is None

    def test_counts_are_normalised_downstream_as_in_the_reduced_table(self, host):
        table, apply = counts(), host.node("apply_selection")
        out = select(host, table)
        reduced, raw = out["Reduced table"], table.select(out["Reduced table"].column_names)
        assert reduced.field(1).type == pa.float64() and apply.execute(out["Selection"], table)[0].equals(reduced)
        assert apply.execute(out["Selection"], *features_in_rows(table))[0].equals(reduced)
        no_rows = with_columns(table, **awkward_columns(40)).filter([False] * 40)
        (empty,) = host.node("apply_selection", keep_columns=["children"]).execute(out["Selection"], no_rows)
        assert empty.schema == reduced.schema.append(no_rows.field("children"))
        assert host.node("apply_selection", raw_values=True).execute(out["Selection"], table)[0].equals(raw)

        kept_raw = select(host, table, raw_values=True)
        assert kept_raw["Reduced table"].equals(raw) and apply.execute(kept_raw["Selection"], table)[0].equals(raw)
        predictor = host.node("panel_predictor")
        first, second = (predictor.execute(each["Selection"], counts(seed=1))[0] for each in (out, kept_raw))
        assert first.equals(second) and predictor.variables["prediction_auc"] > 0.9


@pytest.mark.parametrize(("node_id", "kind"), list(zip(SELECTORS, ("classes", "survival", "continuous"), strict=True)))
def test_an_empty_panel_passes_through_all_nodes(host, node_id, kind):
    table, roles = study(kind)
    noise = with_columns(table, **{name: planted(60, shift=0, seed=2)[name] for name in ("g00", "g01", "g02")})
    selector = quick(host.node(node_id), validation="nested", false_discovery_rate=0.01, **roles)
    out = outputs(selector, noise)
    assert variable(selector, "n_selected") == 0 and not pc.any(out["Features"]["selected"]).as_py()
    assert out["Reduced table"].equals(noise.select([ROW_ID, *roles.values()])) and "<svg" in out["Plot"]

    new, apply = study(kind, seed=1)[0], host.node("apply_selection")
    assert apply.execute(out["Selection"], new)[0].equals(new.select([ROW_ID, *roles.values()]))
    assert apply.execute(out["Selection"], new.drop_columns(list(roles.values())))[0].equals(new.select([ROW_ID]))
    predictor = host.node("panel_predictor")
    rows = predictor.execute(out["Selection"], new)[0]
    assert len(pc.unique(rows.columns[-1])) == 1 and predictor.variables["prediction_better_than_chance"] is False
