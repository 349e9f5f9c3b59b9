"""How good are the panels? Our selectors and their rivals, inside the same outer folds.

    python -m benchmarks.panels STORE [--sets development aside] [--files CSV ...] [--methods NAME ...]

Each selection is kept as a file in the folder STORE, so that a run can be continued; delete the files of
a method that has changed. The rivals need boruta, mrmr-selection, xgboost and scikit-learn 1.8 or later.
"""

import argparse
import json
import time
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.stats import t
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import RepeatedStratifiedKFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from benchmarks.data import Data, load
from benchmarks.rivals import LONGEST, RIVALS, Ranked, run_rival
from cabc_backend import RCEIFESelector, RecursiveCABCSelector
from cabc_backend.engine.batches import ForestOptions, forest_votes
from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.engine.slots import build_matrix
from cabc_backend.runtime.parallel import pause
from cabc_backend.selection.aggregation import stability

_FAMILIES = ("blocks", "interactions", "imbalance", "mixed")
SETS = {  # docs/panels.md says what part each had in choosing the defaults
    "development": ["golub", "singh", "gravier", "khan", "tcga", "t2d", *(f"{name}-1" for name in _FAMILIES)],
    "aside": ["shipp", "leukemia", "crc", *(f"{name}-{seed}" for seed in (2, 5) for name in _FAMILIES)],
}
OURS = {
    "recursive cABC": RecursiveCABCSelector(n_jobs=1),
    "RCE-IFE": RCEIFESelector(n_jobs=1),
    "RCE-IFE by survival": RCEIFESelector(ranking="survival", n_jobs=1),
}
SIZES = (5, 10, LONGEST)


def outer_folds(data: Data, repeats: int = 2) -> list[tuple[np.ndarray, np.ndarray]]:
    return list(RepeatedStratifiedKFold(n_splits=5, n_repeats=repeats, random_state=0).split(data.X, data.y))


def select(method: str, X: np.ndarray, y: np.ndarray) -> Ranked:
    if method in RIVALS:
        return run_rival(method, X, y)
    selector = clone(OURS[method]).fit(X, y)
    return np.argsort(selector.ranking_), int(selector.support_.sum())


def forest_auc(data: Data, train: np.ndarray, test: np.ndarray, panel: np.ndarray, options: ForestOptions) -> float:
    y, split = data.y, Splits.of([(train, test)], np.random.default_rng(0))
    matrix = build_matrix(data.X[:, np.sort(panel)].T, y, y.max() + 1)
    votes = forest_votes(matrix, split, Ragged.of([np.arange(len(panel))]), options, pause)[0]
    return roc_auc_score(np.eye(y.max() + 1)[y[test]], votes)


def judge(data: Data, train: np.ndarray, test: np.ndarray, panel: np.ndarray) -> dict[str, float]:
    """A panel's held-out AUC under a forest and under a linear model, and the share of true signals in it."""
    X, y = data.X[:, np.sort(panel)], data.y
    linear = make_pipeline(StandardScaler(), LogisticRegression()).fit(X[train], y[train]).predict_proba(X[test])
    found = [np.isin(columns, panel).any() for columns in data.markers]
    return {
        "forest": forest_auc(data, train, test, panel, ForestOptions(1000)),
        "linear": roc_auc_score(np.eye(y.max() + 1)[y[test]], linear),
        "recovered": np.mean(found) if found else np.nan,
    }


def evaluate(store: Path, source: str | Path, method: str, repeats: int) -> list[dict[str, Any]]:
    """A row for each fold and panel size."""
    warnings.simplefilter("ignore")
    data, name, rows, panels = load(source), Path(source).name, [], []
    for fold, (train, test) in enumerate(outer_folds(data, repeats)):
        path = store / f"{method} {name} {fold}.json"
        if not path.exists():
            started = time.process_time()
            ranking, size = select(method, data.X[train], data.y[train])
            top = ranking[: max(LONGEST, size or 0)].tolist()
            path.write_text(json.dumps({"top": top, "size": size, "seconds": time.process_time() - started}))
        kept = json.loads(path.read_text())
        panels.append(np.array(kept["top"][:10]))
        for label, size in {**{size: size for size in SIZES}, "own": kept["size"]}.items():
            if size:
                figures = judge(data, train, test, np.array(kept["top"][:size]))
                rows.append({"fold": fold, "size": label, "n_features": size, "seconds": kept["seconds"], **figures})
    return [{"set": name, "method": method, "stability": stability(panels, data.X.shape[1]), **row} for row in rows]


def paired_difference(ours: pd.Series, theirs: pd.Series) -> str:
    """With a 95% t-interval over the sets."""
    gain = ours - theirs
    return f"{gain.mean():+.3f} ± {t.ppf(0.975, len(gain) - 1) * gain.sem():.3f}"


def summarise(results: pd.DataFrame) -> None:
    fixed, own = results[results["size"] != "own"], results[results["size"] == "own"]
    table = fixed.pivot_table(["forest", "linear"], "method", "size")
    table["mean", "AUC"] = table.mean(axis=1)
    for column in ("n_features", "forest", "linear"):
        table["own size", column] = own.groupby("method")[column].mean()
    for column in ("stability", "recovered", "seconds"):
        table["at 10", column] = results[results["size"] == 10].groupby("method")[column].mean()
    print(table.sort_values(("mean", "AUC"), ascending=False).round(3).to_string())

    by_set = fixed.assign(auc=(fixed["forest"] + fixed["linear"]) / 2).pivot_table("auc", "set", "method")
    print(by_set.round(3).to_string())
    for ours in by_set.columns.intersection(list(OURS)):
        for rival in by_set.columns.intersection(list(RIVALS)):
            print(f"{ours} - {rival}: {paired_difference(by_set[ours], by_set[rival])}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--sets", nargs="*", choices=SETS, default=list(SETS))
    parser.add_argument("--files", nargs="+", type=Path, help="further tables, with the columns sample and class")
    parser.add_argument("--methods", nargs="+", choices=[*OURS, *RIVALS], default=[*OURS, *RIVALS])
    parser.add_argument("--repeats", type=int, default=2, help="of the five outer folds")
    parser.add_argument("--processes", type=int, default=-1)
    options = parser.parse_args()
    options.store.mkdir(exist_ok=True)
    parts = {part: SETS[part] for part in options.sets} | ({"files": options.files} if options.files else {})
    names = [name for members in parts.values() for name in members]
    jobs = [
        delayed(evaluate)(options.store, name, method, options.repeats) for method in options.methods for name in names
    ]
    results = pd.DataFrame([row for rows in Parallel(options.processes, batch_size=1)(jobs) for row in rows])
    for part, members in (parts | ({"all": names} if len(parts) > 1 else {})).items():
        print(f"\n== {part} ==")
        summarise(results[results["set"].isin([Path(name).name for name in members])])


if __name__ == "__main__":
    main()
