import numpy as np
import pytest
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.engine.svm import fit_svms
from cabc_backend.runtime.parallel import pause, stop_flag
from tests.synthetic import planted


@pytest.mark.parametrize("seed", range(12))
def test_batched_svms_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    n_classes, n_rows = 2 + seed % 3, int(rng.integers(30, 200))
    X, y = planted(n_rows, 120, shift=seed % 4, n_classes=n_classes, seed=seed)
    X[:, 3], X[:, 4] = 0.1, X[:, 5]
    X, balanced = (X * rng.lognormal(size=120) + 5).astype(np.float32), n_classes == 2 and seed % 2 == 0
    pairs = [np.split(rng.permutation(n_rows), [n_rows * 7 // 10]) for _ in range(2)]
    groups = [np.array([0]), np.arange(10), np.arange(120)]
    splits = Splits.of(pairs, rng)
    scores, importance = fit_svms(
        np.ascontiguousarray(X.T),
        y.astype(np.int32),
        n_classes,
        splits,
        Ragged.of(groups),
        balanced,
        pause,
        stop_flag(),
    )

    for group, ours, squares in zip(groups, scores, Ragged.of(groups).lists(importance), strict=True):
        table, decisions, weights = X[:, group].astype(float), [], 0
        for train, test in pairs:
            svm = LinearSVC(tol=1e-9, max_iter=10**5, dual=False, class_weight="balanced" if balanced else None)
            decision = make_pipeline(StandardScaler(), svm).fit(table[train], y[train]).decision_function(table[test])
            decisions.append(np.column_stack([-decision, decision]) if n_classes == 2 else decision)
            weights += (svm.coef_**2).sum(axis=0)
        np.testing.assert_allclose(ours, np.concatenate(decisions), atol=0.03, rtol=0.01)
        np.testing.assert_allclose(squares, weights, atol=0.01 * weights.max())
