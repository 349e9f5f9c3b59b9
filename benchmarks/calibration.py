"""Can the verdict and the figures be believed? With default settings, on simulated studies.

    python -m benchmarks.calibration STORE [--tables 100] [--first-seed 30000] [--analyses ...] [--parts ...]

Each run is kept as a file in the folder STORE, and all of them are summed up. Seeds under 30,000 chose the constants.
"""

import argparse
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from joblib import Parallel, delayed
from sklearn.metrics import roc_auc_score

from benchmarks import studies
from cabc_backend.analyses.cabc import run_cabc
from cabc_backend.analyses.cluster_scorer import run_cluster_scorer
from cabc_backend.analyses.predict import run_prediction
from cabc_backend.analyses.rce_ife import run_rce_ife
from cabc_backend.results.result import SelectionResult
from cabc_backend.settings.analyses import CABCSettings, ClusterScorerSettings, RCEIFESettings
from cabc_backend.settings.predict import PredictionSettings

ANALYSES: dict[str, tuple[Callable[..., SelectionResult], Any]] = {
    "cabc": (run_cabc, CABCSettings),
    "rce-ife": (run_rce_ife, RCEIFESettings),
    "clusters": (run_cluster_scorer, ClusterScorerSettings),
}
_N_FRESH = 4000


class Cell(NamedTuple):
    """Tables of one kind. Their numbers of rows and features are drawn from these ranges, evenly on a log scale."""

    study: studies.Study
    shifts: tuple[float, ...]
    rows: tuple[int, int]
    features: tuple[int, int] = (30, 600)


_ARTEFACTS = (studies.plain, studies.depth, studies.batch, studies.clinical, studies.subjects)
_SHAPES = (studies.plain, studies.clinical, studies.four_classes, studies.rare_class, studies.sites)
_OUTCOMES = (studies.continuous, studies.survival)
_SIGNAL = (1.2, 1.0, 0.8, 0.6, 0.5)
_WEAK = (0.95, 0.75, 0.6)  # no classifier can exceed an AUC of 0.83
PARTS = {
    "null": [Cell(study, (), (50, 200)) for study in _ARTEFACTS],
    "strong": [Cell(study, (1.6, 1.5, 1.4, 1.3, 1.2), (100, 160)) for study in _ARTEFACTS],
    "weak": [Cell(studies.plain, _WEAK, (100, 100), (300, 300))],
    "signal": [Cell(study, _SIGNAL, (60, 300)) for study in _SHAPES],
    "other-null": [Cell(study, (), (50, 200)) for study in _OUTCOMES],
    "other-signal": [Cell(study, _SIGNAL, (60, 300)) for study in _OUTCOMES],
}


def select(analysis: str, study: studies.Study, table: pa.Table, seed: int) -> SelectionResult:
    run, settings = ANALYSES[analysis]
    return run(table, settings(target="outcome", random_state=seed, n_jobs=1, **studies.SETTINGS.get(study, {})))


def true_figures(result: SelectionResult, fresh: pa.Table) -> dict[str, Any]:
    """The delivered model's figures in a large fresh cohort: within its sites, and beyond its clinical test."""
    parts = [fresh]
    if "hospital" in fresh.schema.names:
        parts = [fresh.filter(pc.field("hospital") == site) for site in fresh["hospital"].unique()]
    needed = ["outcome", *filter(None, [result.settings.event]), *result.panel]
    tested = [run_prediction(part.select(needed), result.locked, PredictionSettings()).summary for part in parts]
    truth = np.mean([summary["score"] for summary in tested])
    if "test" in fresh.schema.names:
        truth -= roc_auc_score(fresh["outcome"], fresh["test"])
    return {"truth": truth, "slope": tested[0]["calibration_slope"]}


def one_table(store: Path, analysis: str, part: str, cell: Cell, seed: int) -> None:
    name = cell.study.__name__
    path = store / f"{analysis} {part} {name} {seed}.json"
    if not path.exists():
        rng = np.random.default_rng([seed, *f"{part} {name}".encode()])
        n_rows, n_features = (round(np.exp(rng.uniform(*np.log(limits)))) for limits in (cell.rows, cell.features))
        result = select(analysis, cell.study, cell.study(n_rows, n_features, np.array(cell.shifts), rng), seed)
        headline = "added_value" if cell.study is studies.clinical else "score"
        figures = {
            key: result.summary[headline + end] for key, end in (("figure", ""), ("low", "_low"), ("high", "_high"))
        }
        figures |= {"called": result.summary["better_than_chance"], "n_rows": n_rows, "n_features": n_features}
        if cell.shifts in (_WEAK, _SIGNAL):
            figures |= true_figures(result, cell.study(_N_FRESH, n_features, np.array(cell.shifts), rng))
        path.write_text(json.dumps({"analysis": analysis, "part": part, "study": name} | figures))


def summarise(runs: pd.DataFrame) -> None:
    runs = runs.reindex(columns=runs.columns.union(["truth", "slope"])).astype({"slope": float})
    covered = (runs.low <= runs.truth) & (runs.truth <= runs.high)
    runs = runs.assign(covered=covered.where(runs.truth.notna()).astype(float), error=runs.figure - runs.truth)
    runs = runs.assign(width=runs.high - runs.low)
    figures = {
        "called": "mean",
        "covered": "mean",
        "figure": "mean",
        "error": "mean",
        "width": "median",
        "slope": "median",
    }
    for cells in (["part", "study", "analysis"], ["part", "analysis"], ["part"]):
        groups = runs.groupby(cells)
        print(groups.agg(figures).assign(tables=groups.size()).round(3).to_string(na_rep=""), end="\n\n")


def steadiness(analysis: str, first_seed: int) -> None:
    """Ten weak tables of 60 samples, each with six seeds."""
    spreads = []
    for number in range(first_seed, first_seed + 10):
        table = studies.plain(60, 300, np.array(_WEAK), np.random.default_rng(number))
        runs = [select(analysis, studies.plain, table, seed).summary for seed in range(6)]
        spreads.append([np.var([run[name] for run in runs], ddof=1) for name in ("score", "n_selected")])
    print(
        "{}: SD over seeds {:.3f} for the headline, {:.1f} for the size".format(analysis, *np.mean(spreads, 0) ** 0.5)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--tables", type=int, default=100)
    parser.add_argument("--first-seed", type=int, default=30_000)
    parser.add_argument("--analyses", nargs="+", choices=ANALYSES, default=list(ANALYSES))
    parser.add_argument("--parts", nargs="+", choices=[*PARTS, "seeds"], default=[*PARTS, "seeds"])
    parser.add_argument("--processes", type=int, default=-1)
    options = parser.parse_args()
    options.store.mkdir(exist_ok=True)
    jobs = [
        delayed(one_table)(options.store, analysis, part, cell, seed)
        for seed in range(options.first_seed, options.first_seed + options.tables)
        for part in options.parts
        for cell in PARTS.get(part, [])
        for analysis in options.analyses
        if analysis != "clusters" or part != "strong"  # two clusters are not meant to hold five independent markers
    ]
    if jobs:
        Parallel(options.processes)(jobs)
        summarise(pd.DataFrame(json.loads(path.read_text()) for path in sorted(options.store.iterdir())))
    if "seeds" in options.parts:
        for analysis in options.analyses:
            steadiness(analysis, options.first_seed)


if __name__ == "__main__":
    main()
