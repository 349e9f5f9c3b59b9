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
from cabc_backend.results.result import Result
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
SIGNALS = {  # the markers' shifts. The best possible AUC is Phi(|shifts| / sqrt(2)).
    "panel worth 0.80 to 0.85": np.array([1.2, 1.0, 0.8, 0.6, 0.5]),
    "best possible AUC 0.83": np.array([0.95, 0.75, 0.6]),
}


def analyse(name: str, data: Data, seed: int) -> dict[str, Any]:
    run, settings = ANALYSES[name]
    return run(data.table(), replace(settings, target="class", random_state=seed, n_jobs=1)).summary


def on_noise(name: str, seed: int) -> dict[str, float]:
    n_rows, n_features, share = NOISE_SHAPES[seed % len(NOISE_SHAPES)]
    summary = analyse(name, shifted(n_rows, n_features, np.empty(0), seed, share), seed)
    return {"auc": summary["auc"], "called": summary["better_than_chance"]}


def on_signal(name: str, shifts: np.ndarray, seed: int) -> dict[str, float]:
    """The truth is the AUC, on 5,000 fresh subjects, of a forest trained on the delivered panel."""
    data, fresh = shifted(100, 300, shifts, 1000 + seed), shifted(5000, 300, shifts, 2000 + seed)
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
    seeds = range(parser.parse_args().tables)
    for name in ANALYSES:
        found = pd.DataFrame(Parallel(-1)(delayed(on_noise)(name, seed) for seed in seeds))
        print(
            f"{name}\n  noise: mean AUC {found.auc.mean():.3f} (SD {found.auc.std():.3f}), {found.called.sum()} called"
        )
        for label, shifts in SIGNALS.items():
            found = pd.DataFrame(Parallel(-1)(delayed(on_signal)(name, shifts, seed) for seed in seeds))
            print(
                f"  {label}: mean AUC {found.auc.mean():.3f}, true {found.truth.mean():.3f}, {found.called.sum()} "
                f"called, {found.covered.sum()} covered, median width {found.width.median():.3f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
