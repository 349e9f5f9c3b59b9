"""Do the q-values keep their promise, and how much do they find? On tables with eight known markers.

    python -m benchmarks.false_discoveries STORE [--tables 10] [--first-seed 10000] [--methods ...]

A feature stands for a marker if it correlates with it by at least 0.3, and is false if it stands for none. Each run is
kept as a file in the folder STORE. The rivals need ipss, and Stabl from github.com/gregbellan/Stabl.
"""

import argparse
import json
import time
import warnings
from collections.abc import Callable
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import false_discovery_control, zscore
from sklearn.linear_model import Lasso, LogisticRegression
from sklearn.utils.validation import validate_data

from benchmarks.data import Data, in_blocks, planted, real
from benchmarks.rivals import own_p_values
from cabc_backend import RCEIFESelector, RecursiveCABCSelector, select_features

RATE, _CORRELATED, _N_FEATURES = 0.1, 0.3, 1000
MATRICES, ROWS, KINDS = ("independent", "blocks", "real"), (100, 250, 490), ("classes", "continuous", "survival")


def _real_matrix(n_rows: int) -> np.ndarray:
    X = real("gravier" if n_rows <= 168 else "reg_tcga").X
    return X[:, (np.median(X, axis=0) != X).mean(axis=0) > 0.5][:, :_N_FEATURES]


def table_of(matrix: str, n_rows: int, kind: str, seed: int) -> tuple[Data, np.ndarray]:
    """The data, and which features stand for each marker, of shape (n_markers, n_features)."""
    seed = int(np.random.default_rng([seed, n_rows, *f"{matrix} {kind}".encode()]).integers(2**31))
    if matrix == "real":
        X = np.random.default_rng(seed).permutation(_real_matrix(n_rows))[:n_rows]
    else:
        X = in_blocks(n_rows, _N_FEATURES, 0.5 if matrix == "blocks" else 0.0, seed)
    data = planted(X, kind, seed)
    markers, features = np.array(data.markers), np.arange(X.shape[1])
    if matrix == "real":
        return data, np.abs(zscore(X[:, markers[:, 0]]).T @ zscore(X) / n_rows) >= _CORRELATED
    return data, (markers // 10 == features // 10) if matrix == "blocks" else markers == features


def ours(selector: Any, data: Data) -> np.ndarray:
    return selector(false_discovery_rate=RATE, n_jobs=1).fit(data.X, data.y).get_support(indices=True)


def benjamini_hochberg(data: Data) -> np.ndarray:
    return np.flatnonzero(false_discovery_control(own_p_values(zscore(data.X), data.y)) <= RATE)


def _as_numbers(y: np.ndarray) -> np.ndarray:
    """Stabl and IPSS take no survival times, and get their martingale residuals."""
    if y.dtype.names is None:
        return y
    at_risk = y["time"][:, None] >= y["time"]
    return y["event"] - at_risk @ (y["event"] / at_risk.sum(axis=0))


def ipss(data: Data) -> np.ndarray:
    from ipss import ipss

    found = ipss(data.X, _as_numbers(data.y), selector="l1", target_fdr=RATE)
    return np.array(found["selected_features"], int)


def stabl(data: Data) -> np.ndarray:
    """With a tenth of its default bootstraps and a third of its penalties. It takes no target rate."""
    from stabl.stabl import Stabl

    Stabl._validate_data = validate_data  # which scikit-learn no longer gives its estimators
    model, grid = Lasso(), {"alpha": np.geomspace(0.03, 0.5, 10) * _as_numbers(data.y).std()}
    if data.kind == "classes":
        model = LogisticRegression(l1_ratio=1, solver="liblinear", class_weight="balanced")
        grid = {"C": np.linspace(0.01, 1, 10)}
    fitted = Stabl(model, lambda_grid=grid, n_bootstraps=100, n_jobs=1, random_state=0, verbose=0)
    return fitted.fit(zscore(data.X), _as_numbers(data.y)).get_support(indices=True)


METHODS: dict[str, Callable[[Data], np.ndarray]] = {
    "cabc": partial(ours, RecursiveCABCSelector),
    "rce-ife": partial(ours, RCEIFESelector),
    **{rival.__name__: rival for rival in (benjamini_hochberg, ipss, stabl)},
}


def _errors(found: Any, stands_for: np.ndarray) -> dict[str, float]:
    n_false = (~stands_for[:, found].any(axis=0)).sum()
    return {"false share": n_false / max(len(found), 1), "power": stands_for[:, found].any(axis=1).mean()}


def one_table(store: Path, method: str, *table: Any) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    path = store / f"{method} {' '.join(map(str, table))}.json"
    if not path.exists():
        (data, stands_for), started = table_of(*table), time.process_time()
        found = METHODS[method](data)
        seconds, is_false = time.process_time() - started, ~stands_for.any(axis=0)
        figures = {
            **_errors(found, stands_for),
            "markers themselves": np.isin(data.markers, found).mean(),
            "features": len(found),
            "seconds": seconds,
        }
        if method in ("cabc", "rce-ife"):
            event = "event" if data.kind == "survival" else None
            default = select_features(data.table(), "class", method=method, event=event, validation="none", n_jobs=1)
            n_false = int(is_false[[int(name[1:]) for name in default.panel]].sum())
            features = default.tables["features"]
            passing = [int(name[1:]) for name in features.feature[features.q_value <= RATE]]
            figures |= {"all passing: " + name: value for name, value in _errors(passing, stands_for).items()}
            figures |= {"false in panel": n_false, "error of expected": default.summary["expected_false"] - n_false}
        path.write_text(json.dumps(figures))
    return dict(zip(("method", "matrix", "rows", "kind"), (method, *table), strict=False)) | json.loads(
        path.read_text()
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--tables", type=int, default=10, help="of each matrix, size and outcome")
    parser.add_argument("--first-seed", type=int, default=10_000)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=list(METHODS))
    parser.add_argument("--processes", type=int, default=-1)
    options = parser.parse_args()
    options.store.mkdir(exist_ok=True)
    jobs = [
        delayed(one_table)(options.store, method, *table, seed)
        for seed in range(options.first_seed, options.first_seed + options.tables)
        for table in product(MATRICES, ROWS, KINDS)
        for method in options.methods
    ]
    runs = pd.DataFrame(Parallel(options.processes)(jobs))
    for parts in (["matrix", "method"], ["rows", "method"], ["kind", "method"], ["method"]):
        means = runs.groupby(parts, sort=False).mean(numeric_only=True).drop(columns="rows", errors="ignore")
        print(means.round(3).to_string(na_rep=""), end="\n\n")


if __name__ == "__main__":
    main()
