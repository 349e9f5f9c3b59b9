"""Whole products: our default panel and model against the tuned lasso's own, and against a forest on our panel.

    python -m benchmarks.products STORE [--sets development aside] [--files CSV ...] [--methods ...]

The sets and folds are those of `panels`. Each set's figures are kept as a file in the folder STORE.
"""

import argparse
import json
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.feature_selection import SelectKBest
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import roc_auc_score
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.data import Data, load
from benchmarks.panels import SETS, forest_auc, outer_folds, paired_difference
from cabc_backend import select_features
from cabc_backend.engine.batches import ForestOptions

METHODS = ("cabc", "rce-ife")
_PLAIN_FOREST = ForestOptions(500, sampling="balanced")


def lasso(data: Data, train: np.ndarray, test: np.ndarray) -> dict[str, float]:
    """Its penalty is tuned for the log loss, as glmnet's is."""
    tuned = LogisticRegressionCV(
        Cs=np.geomspace(0.01, 100, 13), l1_ratios=[1], solver="liblinear", scoring="neg_log_loss", random_state=0
    )
    model = make_pipeline(SelectKBest(k=min(1000, data.X.shape[1])), StandardScaler(), OneVsRestClassifier(tuned))
    probabilities = model.fit(data.X[train], data.y[train]).predict_proba(data.X[test])
    used = np.any([each.coef_[0] for each in model[-1].estimators_], axis=0)
    return {"auc": roc_auc_score(np.eye(data.y.max() + 1)[data.y[test]], probabilities), "features": int(used.sum())}


def ours(method: str, data: Data, train: np.ndarray, test: np.ndarray) -> dict[str, float]:
    """The validation is left out, since it changes neither the panel nor the order of the scores."""
    table = data.table()
    found = select_features(table.take(train), "class", method=method, validation="none", n_jobs=1)
    predicted = found.predict(table.take(test).drop_columns("class"), check_scale=False)
    scores = predicted.filter(like="probability_") if data.y.max() > 1 else predicted["score"]
    truth = pd.get_dummies(table["class"].take(test).to_pylist()).add_prefix("probability_")
    truth = truth[scores.columns] if data.y.max() > 1 else truth[f"probability_{found.summary['positive_class']}"]
    panel = np.array([int(name[1:]) for name in found.panel])
    forest = forest_auc(data, train, test, panel, _PLAIN_FOREST)
    return {"auc": roc_auc_score(truth, scores), "features": len(panel), "forest": forest}


def evaluate(store: Path, source: str | Path, method: str) -> dict[str, Any]:
    warnings.simplefilter("ignore")
    name = Path(source).name
    path = store / f"product {method} {name}.json"
    if not path.exists():
        data = load(source)
        folds = [lasso(data, *fold) if method == "lasso" else ours(method, data, *fold) for fold in outer_folds(data)]
        path.write_text(pd.DataFrame(folds).mean().to_json())
    return {"set": name, "method": method} | json.loads(path.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--sets", nargs="*", choices=SETS, default=["development", "aside"])
    parser.add_argument("--files", nargs="+", type=Path, default=[])
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--processes", type=int, default=-1)
    options = parser.parse_args()
    options.store.mkdir(exist_ok=True)
    names = [*(name for part in options.sets for name in SETS[part]), *options.files]
    jobs = [delayed(evaluate)(options.store, name, method) for method in (*options.methods, "lasso") for name in names]
    results = pd.DataFrame(Parallel(options.processes, batch_size=1)(jobs)).pivot(index="set", columns="method")
    print(pd.concat([results, results.mean().to_frame("mean").T]).dropna(axis=1).round(3).to_string())
    for method in options.methods:
        auc = results["auc", method]
        print(f"{method} - lasso: {paired_difference(auc, results['auc', 'lasso'])}")
        print(f"{method} - a forest on its panel: {paired_difference(auc, results['forest', method])}")


if __name__ == "__main__":
    main()
