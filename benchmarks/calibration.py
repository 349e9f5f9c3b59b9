"""Can the headline figure be believed? Noise must not pass, and intervals must cover the truth.

python -m benchmarks.calibration [--tables 100]
"""

import argparse
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import roc_auc_score

from benchmarks.data import Data, shifted
from cabc_backend.analyses.cabc import run_cabc
from cabc_backend.analyses.cluster_scorer import run_cluster_scorer
from cabc_backend.analyses.rce_ife import run_rce_ife
from cabc_backend.results import Result
from cabc_backend.settings.analyses import CABCSettings, ClusterScorerSettings, RCEIFESettings

# Fewer repetitions and clusters than the defaults, so that hundreds of tables take minutes.
ANALYSES: dict[str, tuple[Callable[..., Result], Any]] = {
    "recursive cABC": (run_cabc, CABCSettings(repetitions=1)),
    "RCE-IFE": (
        run_rce_ife,
        RCEIFESettings(repetitions=3, scoring_splits=3, cluster_counts=(30, 20, 10, 5, 2, 1), n_trees=50),
    ),
    "Cluster Scorer": (run_cluster_scorer, ClusterScorerSettings(repetitions=0, scoring_splits=5)),
}
NOISE_SHAPES = [
    (60, 5000, 0.5),
    (30, 500, 0.5),
    (100, 1000, 0.25),
    (120, 50, 0.5),
]  # rows, features, class share
SIGNAL = np.array([1.1, 0.9, 0.7, 0.6, 0.5])


def analyse(name: str, data: Data, seed: int) -> dict[str, Any]:
    run, settings = ANALYSES[name]
    return run(data.table(), replace(settings, target="class", random_state=seed, n_jobs=1)).summary


def on_noise(name: str, seed: int) -> dict[str, float]:
    n_rows, n_features, share = NOISE_SHAPES[seed % len(NOISE_SHAPES)]
    summary = analyse(name, shifted(n_rows, n_features, SIGNAL[:0], seed, share), seed)
    return {"auc": summary["auc"], "called": summary["better_than_chance"]}


def on_signal(name: str, seed: int) -> dict[str, float]:
    """The truth is the AUC, on 5,000 fresh subjects, of a forest trained on the delivered panel."""
    data, fresh = shifted(100, 300, SIGNAL, 1000 + seed), shifted(5000, 300, SIGNAL, 2000 + seed)
    summary = analyse(name, data, seed)
    panel = [int(feature[1:]) for feature in summary["panel"]]
    forest = RandomForestClassifier(200, random_state=0).fit(data.X[:, panel], data.y)
    truth = roc_auc_score(fresh.y, forest.predict_proba(fresh.X[:, panel])[:, 1])
    low, high = summary["auc_low"], summary["auc_high"]
    figures = {"truth": truth, "covered": low <= truth <= high, "width": high - low}
    return {"auc": summary["auc"], "called": summary["better_than_chance"], **figures}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", type=int, default=100)
    n_tables = parser.parse_args().tables
    for name in ANALYSES:
        noise, signal = (
            pd.DataFrame(Parallel(-1)(delayed(trial)(name, seed) for seed in range(n_tables)))
            for trial in (on_noise, on_signal)
        )
        print(
            f"{name}, {n_tables} tables each\n"
            f"  noise:  mean AUC {noise.auc.mean():.3f} (SD {noise.auc.std():.3f}), "
            f"{noise.called.sum()} called better than chance\n"
            f"  signal: mean AUC {signal.auc.mean():.3f}, true {signal.truth.mean():.3f}, {signal.covered.sum()} "
            f"covered, median width {signal.width.median():.3f}, {signal.called.sum()} called better than chance",
            flush=True,
        )


if __name__ == "__main__":
    main()
