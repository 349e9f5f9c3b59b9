"""How good are the panels for continuous and survival outcomes? Our selectors and their rivals, under one judge.

    python -m benchmarks.other_outcomes STORE [--sets development aside]

Each selection is kept as a file in the folder STORE. The rivals and the judge need abess and scikit-survival.
"""

import argparse
import json
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from abess import CoxPHSurvivalAnalysis as AbessCox
from abess import LinearRegression as AbessLinear
from joblib import Parallel, delayed
from sklearn.linear_model import RidgeCV, lasso_path
from sklearn.model_selection import RepeatedKFold
from sklearn.preprocessing import StandardScaler, scale
from sksurv.linear_model import CoxnetSurvivalAnalysis, CoxPHSurvivalAnalysis

from benchmarks.data import load
from benchmarks.panels import SIZES, paired_difference
from benchmarks.rivals import own_p_values
from cabc_backend import RCEIFESelector, RecursiveCABCSelector

Panels = list[np.ndarray]  # one for each of SIZES
_SYNTHETIC = ("continuous", "survival")
SETS = {
    "development": [
        *("reg_gasoline", "reg_liver", "reg_riboflavin", "surv_breast", "surv_dlbcl_chop", "surv_lung", "surv_tcga_gl"),
        *(f"{kind}-{seed}" for kind in _SYNTHETIC for seed in range(4)),
    ],
    "aside": [
        *("reg_gdsc", "reg_tcga", "surv_dlbcl_rchop", "surv_tcga_ov"),
        *(f"{kind}-{seed}" for kind in _SYNTHETIC for seed in range(4, 8)),
    ],
}


def _tops(ranking: np.ndarray) -> Panels:
    return [ranking[:size] for size in SIZES]


def by_own_test(Z: np.ndarray, y: np.ndarray) -> np.ndarray:
    return np.argsort(own_p_values(Z, y), kind="stable")


def univariate(Z: np.ndarray, y: np.ndarray) -> Panels:
    return _tops(by_own_test(Z, y))


def lasso(Z: np.ndarray, y: np.ndarray) -> Panels:
    """The largest weights at the first point of the path that has enough."""
    if y.dtype.names is None:
        weights = lasso_path(Z, y - y.mean(), eps=0.003)[1]
    else:
        weights = CoxnetSurvivalAnalysis(l1_ratio=1.0, alpha_min_ratio=0.1, n_alphas=60).fit(Z, y).coef_
    counts = np.maximum.accumulate(np.count_nonzero(weights, axis=0))
    return [np.argsort(-np.abs(weights[:, np.argmax(counts >= min(size, counts[-1]))]))[:size] for size in SIZES]


def abess(Z: np.ndarray, y: np.ndarray) -> Panels:
    kind, y = (AbessLinear, y) if y.dtype.names is None else (AbessCox, np.column_stack([y["time"], y["event"]]))
    return [np.argsort(-np.abs(kind(support_size=[size]).fit(Z, y).coef_))[:size] for size in SIZES]


RIVALS: dict[str, Callable[[np.ndarray, np.ndarray], Panels]] = {
    rival.__name__: rival for rival in (lasso, abess, univariate)
}
OURS = {"recursive cABC": RecursiveCABCSelector, "RCE-IFE": RCEIFESelector}


def select(method: str, X: np.ndarray, y: np.ndarray) -> Panels:
    """The rivals start from the 1,000 best features by their own test."""
    if method in OURS:
        outcome = "auto" if y.dtype.names else "continuous"
        return _tops(np.argsort(OURS[method](outcome=outcome, n_jobs=1).fit(X, y).ranking_))
    varying = np.flatnonzero(np.ptp(X, axis=0) > 0)
    passed = varying[by_own_test(scale(X[:, varying]), y)[:1000]]
    return [passed[panel] for panel in RIVALS[method](scale(X[:, passed]), y)]


def judge(X: np.ndarray, y: np.ndarray, train: np.ndarray, test: np.ndarray) -> float:
    """The held-out R² of a ridge regression, or the concordance of a Cox ridge regression."""
    Z = StandardScaler().fit(X[train]).transform(X)
    model = RidgeCV(np.geomspace(0.01, 100, 9)) if y.dtype.names is None else CoxPHSurvivalAnalysis(alpha=10)
    return model.fit(Z[train], y[train]).score(Z[test], y[test])


def evaluate(store: Path, name: str, method: str) -> list[dict[str, Any]]:
    warnings.simplefilter("ignore")
    path = store / f"{method} {name}.json"
    if not path.exists():
        data, rows = load(name), []
        X, y = data.X, data.y
        for train, test in RepeatedKFold(n_splits=5, n_repeats=2, random_state=0).split(X):
            panels = zip(SIZES, select(method, X[train], y[train]), strict=True)
            rows += [{"size": size, "score": judge(X[:, panel], y, train, test)} for size, panel in panels]
        path.write_text(json.dumps([{"outcome": data.kind, **row} for row in rows]))
    return [{"set": name, "method": method, **row} for row in json.loads(path.read_text())]


def summarise(results: pd.DataFrame) -> None:
    print(results.pivot_table("score", "method", "size", margins=True).round(3).to_string())
    by_set = results.pivot_table("score", "set", "method")
    print(by_set.round(3).to_string())
    best = by_set[list(RIVALS)].mean().idxmax()
    for ours in by_set.columns.intersection(list(OURS)):
        print(f"{ours} - {best}: {paired_difference(by_set[ours], by_set[best])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--methods", nargs="+", choices=OURS, default=list(OURS))
    parser.add_argument("--processes", type=int, default=-1)
    options = parser.parse_args()
    options.store.mkdir(exist_ok=True)
    names = [name for part in options.sets for name in SETS[part]]
    jobs = [delayed(evaluate)(options.store, name, method) for method in (*options.methods, *RIVALS) for name in names]
    results = pd.DataFrame([row for rows in Parallel(options.processes, batch_size=1)(jobs) for row in rows])
    for outcome, of_outcome in [*results.groupby("outcome"), ("both", results)]:
        print(f"\n== {outcome} ==")
        summarise(of_outcome)


if __name__ == "__main__":
    main()
