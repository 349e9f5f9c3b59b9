"""Does each part of the recommended ranking earn its place? Recursive cABC without one part at a time.

    python -m benchmarks.ablation

A figure is the mean AUC at 5, 10 and 20 features under the two judges of `panels`, less that of the whole method.
"""

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import cache
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.data import load
from benchmarks.panels import SIZES, judge, outer_folds, select
from cabc_backend.abc.sets import abc_analysis
from cabc_backend.selection import cabc, contribution, forward

_PUBLIC = ("golub", "singh", "gravier", "khan", "shipp", "tcga", "crc", "t2d")
_FAMILIES = ("blocks", "imbalance", "mixed", "interactions", "shapes", "copies")
SIGNALS = {"public": _PUBLIC} | {family: (f"{family}-3", f"{family}-4") for family in _FAMILIES}

WITHOUT: dict[str, Callable[[], AbstractContextManager[Any]]] = {
    "nothing": nullcontext,
    "products": lambda: patch.object(contribution, "interacting_pairs", lambda *_: []),
    "forests": lambda: patch.object(contribution, "FEWEST_FOREST_ROWS", np.inf),
    "ranks": lambda: patch.object(contribution, "mid_ranks", lambda values: values),
    "damping of copies": lambda: patch.object(forward, "NOVELTY", 1e-6),
    "a growing penalty": lambda: patch.multiple(forward, GROWTH_IF_CLEAR=0, GROWTH_IF_NOT=0),
    "forward selection": lambda: patch.object(contribution, "forward_gains", _own_shares),
    "weighing again": lambda: patch.object(cabc, "abc_analysis", _no_further_level),
}


def _own_shares(terms: np.ndarray, targets: np.ndarray, n_free: float) -> np.ndarray:
    return ((terms @ targets.T) ** 2).mean(axis=1)


def _no_further_level(importance: np.ndarray) -> Any:
    """Equal importances have no set A, which ends the recursion once the screening is done."""
    return abc_analysis(importance if len(importance) > contribution.MOST_WEIGHED else np.ones(len(importance)))


def mean_aucs(name: str) -> dict[str, float]:
    data, aucs = load(name), {part: [] for part in WITHOUT}
    for train, test in outer_folds(data):

        @cache
        def auc(panel: frozenset[int], train: np.ndarray = train, test: np.ndarray = test) -> float:
            figures = judge(data, train, test, np.array(list(panel)))
            return (figures["forest"] + figures["linear"]) / 2

        for part, removed in WITHOUT.items():
            with removed():
                ranking = select("recursive cABC", data.X[train], data.y[train])[0]
            aucs[part] += [auc(frozenset(ranking[:size].tolist())) for size in SIZES]
    return {part: float(np.mean(values)) for part, values in aucs.items()}


def main() -> None:
    warnings.simplefilter("ignore")
    table = pd.DataFrame({kind: pd.DataFrame(map(mean_aucs, names)).mean() for kind, names in SIGNALS.items()})
    table.iloc[1:] -= table.iloc[0]
    print(table.rename_axis("without").round(3).to_string())


if __name__ == "__main__":
    main()
