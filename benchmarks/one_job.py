"""One timed job for `whole_jobs`, in a process of its own: python one_job.py JOB FOLDER

It uses only public names, so that it also runs on an earlier release. It prints its CPU seconds and peak memory.
"""

import json
import resource
import signal
import sys
import time
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

LONGEST = 120  # CPU seconds, after which the job is killed


def cabc(X: Any, y: np.ndarray, folder: Path) -> None:
    from cabc_backend import RecursiveCABCSelector

    RecursiveCABCSelector(n_jobs=1).fit(X, y)


def rce_ife(X: Any, y: np.ndarray, folder: Path) -> None:
    from cabc_backend import RCEIFESelector

    RCEIFESelector(n_jobs=1).fit(X, y)


def gene_sets(X: Any, y: np.ndarray, folder: Path) -> None:
    """Cluster Scorer on a set of 5 to 100 features for every fourth column."""
    from cabc_backend import score_clusters

    rng, n_features = np.random.default_rng(0), X.shape[1]
    sets = {
        f"set {number}": rng.choice(n_features, rng.integers(5, min(100, n_features)), replace=False).tolist()
        for number in range(n_features // 4)
    }
    score_clusters(X, y, feature_groups=sets, n_jobs=1)


def lasso(X: Any, y: np.ndarray, folder: Path) -> None:
    from sklearn.feature_selection import SelectKBest
    from sklearn.linear_model import LogisticRegressionCV
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    model = LogisticRegressionCV(l1_ratios=[1], solver="liblinear", random_state=0)
    make_pipeline(SelectKBest(k=min(1000, X.shape[1])), StandardScaler(), model).fit(X, y)


def lightgbm_rfe(X: Any, y: np.ndarray, folder: Path) -> None:
    """Five outer folds and the final fit."""
    from lightgbm import LGBMClassifier
    from sklearn.feature_selection import RFE
    from sklearn.model_selection import cross_val_score

    selector = RFE(LGBMClassifier(n_jobs=1, verbose=-1), step=0.1)
    cross_val_score(selector, X, y, scoring="roc_auc", cv=5)
    selector.fit(X, y)


FITS: dict[str, Callable[[Any, np.ndarray, Path], None]] = {
    job.__name__: job for job in (cabc, rce_ife, gene_sets, lasso, lightgbm_rfe)
}


def time_fit(name: str, folder: Path) -> float:
    """Imports and the loading of compiled code are left out, by a first fit on a corner of the table."""
    X, y = np.load(folder / "X.npy"), np.load(folder / "y.npy")
    rows = np.concatenate([np.flatnonzero(y == label)[:10] for label in (0, 1)])
    FITS[name](np.nan_to_num(X[rows, :12]) + np.random.default_rng(0).normal(size=(len(rows), 12)), y[rows], folder)
    if np.mean(X[:, :1000] == 0) > 0.9:
        from scipy.sparse import csr_array

        X = csr_array(X)
    started = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, LONGEST)
    FITS[name](X, y, folder)
    return time.process_time() - started


def time_command(arguments: list[str], folder: Path) -> float:
    """The whole process, from start-up to the written report."""
    from cabc_backend.cli import main

    signal.setitimer(signal.ITIMER_PROF, LONGEST)
    sys.argv = ["cabc", *arguments, str(folder / "data.parquet"), "--out", str(folder / "out"), "--overwrite"]
    try:
        main()
    except SystemExit as end:
        if end.code:
            raise
    return time.process_time()


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    job, folder = sys.argv[1], Path(sys.argv[2])
    seconds = time_fit(job, folder) if job in FITS else time_command(job.split(), folder)
    print(json.dumps({"seconds": seconds, "gigabytes": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6}))
