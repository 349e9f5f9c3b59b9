import numpy as np
import pytest

from cabc_backend.models.choice import RIDGE, kinds_of, learner_of
from cabc_backend.preprocess.prepare import Normalisation
from cabc_backend.selection.cabc import RecursiveCABC
from cabc_backend.selection.rce_ife import RCEIFE
from cabc_backend.settings.methods import CABCMethod, RCEIFEMethod
from cabc_backend.validation.folds import Curve, Pipeline, run_fold
from tests.analyses.quick import run
from tests.synthetic import planted, samples_of, sequenced, table_of


@pytest.mark.parametrize("procedure", [RecursiveCABC(CABCMethod()), RCEIFE(RCEIFEMethod(repetitions=2))])
def test_a_test_rows_score_depends_on_no_other_test_row_and_on_no_test_outcome(procedure):
    y, rng = np.arange(70) % 2, np.random.default_rng(0)
    X = sequenced(rng.integers(2000, 9000, 70), 130, shift=y).astype(float)
    X[rng.random(X.shape) < 0.02] = np.nan
    pair, curve = (np.arange(50), np.arange(50, 70)), Curve(np.array([3, 130]), learner_of(RIDGE, 50), True)
    pipeline = Pipeline(Normalisation("counts", np.arange(1, 130)), procedure, kinds_of("auto"))

    def fold_of(X, y):
        return run_fold(samples_of(X, y)._replace(known=(0,)), pipeline, pair, (0,), curve, False)

    before = fold_of(X, y)
    X[51:], y[50:] = rng.permutation(X[51:], axis=1), 1 - y[50:]
    after = fold_of(X, y)
    np.testing.assert_array_equal(after.panel, before.panel)
    np.testing.assert_allclose(after.scores.by_kind[..., 0], before.scores.by_kind[..., 0], atol=1e-5)
    np.testing.assert_allclose(after.tops.selected[..., 0], before.tops.selected[..., 0], atol=1e-4)


def test_repeats_follow_the_data_unless_their_number_is_set():
    def scheme(n_rows, shift, outer_repeats):
        table = table_of(*planted(n_rows, 15, shift=shift))
        return run("select", table, repetitions=None, n_trees=None, outer_repeats=outer_repeats).summary[
            "validation_scheme"
        ]

    assert scheme(500, 2.0, None) == "5-fold nested cross-validation"
    assert int(scheme(40, 0.5, None).split()[-2]) > 3
    assert scheme(40, 0.5, 2).endswith("repeated 2 times")


def test_the_sizes_say_how_few_features_are_enough():
    result = run("select", table_of(*planted(300, 60, n_markers=3, shift=1.5)))
    sizes = result.tables["sizes"].to_pandas().set_index("n_features")
    assert list(sizes.index) == [1, 2, 3, 5, 8, 13, 20, 35, 55, 60]
    assert sizes.score[1] < sizes.score[2] < sizes.score[3] and (sizes.score_low < sizes.score).all()
    assert result.summary["enough_features"] == 3


@pytest.mark.parametrize("cutoff", ["sensitivity", "specificity"])
def test_a_wanted_sensitivity_or_specificity_holds_in_the_held_out_rows(cutoff):
    result = run("select", table_of(*planted(400, 10, shift=0.7)), cutoff=cutoff, cutoff_level=0.95)
    assert result.tables["validation"][cutoff][0].as_py() == pytest.approx(0.95, abs=0.02)
