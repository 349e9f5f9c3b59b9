"""Simulated studies with the artefacts that pass as biomarkers, each with markers of any strength planted on top.

A population does not depend on the generator, so a second call draws a fresh cohort from it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.random import Generator

Study = Callable[[int, int, np.ndarray, Generator], pa.Table]  # rows, features, the markers' shifts


def _table(X: np.ndarray, **others: Any) -> pa.Table:
    """`X` has the shape (n_features, n_rows)."""
    return pa.table(others | {f"f{number}": values for number, values in enumerate(X)})


def _labels(n_rows: int, share: float, rng: Generator) -> np.ndarray:
    return rng.permutation(np.arange(n_rows) < share * n_rows).astype(np.int64)


def _features(n_features: int, shifts: np.ndarray, y: np.ndarray, rng: Generator) -> np.ndarray:
    X = rng.standard_normal((n_features, len(y)))
    X[: len(shifts)] += np.outer(shifts, y)
    return X


def plain(n_rows: int, n_features: int, shifts: np.ndarray, rng: Generator, share: float = 0.5) -> pa.Table:
    y = _labels(n_rows, share, rng)
    return _table(_features(n_features, shifts, y, rng), outcome=y)


def rare_class(n_rows: int, n_features: int, shifts: np.ndarray, rng: Generator) -> pa.Table:
    return plain(n_rows, n_features, shifts, rng, share=0.15)


def four_classes(n_rows: int, n_features: int, shifts: np.ndarray, rng: Generator) -> pa.Table:
    """Each marker is raised in one class."""
    y, X = rng.permutation(np.arange(n_rows) % 4), rng.standard_normal((n_features, n_rows))
    X[: len(shifts)] += 1.3 * shifts[:, None] * (np.arange(len(shifts))[:, None] % 4 == y)
    return _table(X, outcome=np.array(list("abcd"))[y])


def depth(n_rows: int, n_features: int, shifts: np.ndarray, rng: Generator) -> pa.Table:
    """Counts of one composition, many of them zero. Cases were sequenced three times as deeply."""
    y = _labels(n_rows, 0.5, rng)
    means = np.roll(np.geomspace(300, 0.05, n_features), -n_features // 10)[:, None]
    library = np.exp(rng.normal(np.log(3) * y, 0.6))
    return _table(rng.poisson(means * library * np.exp(0.6 * _features(n_features, shifts, y, rng))), outcome=y)


def batch(n_rows: int, n_features: int, shifts: np.ndarray, rng: Generator) -> pa.Table:
    """Two batches with 80% and 20% cases, which differ in every third feature."""
    y = _labels(n_rows, 0.5, rng)
    second = y ^ _labels(n_rows, 0.2, rng)
    X = _features(n_features, shifts, y, rng)
    X[2::3] += 1.5 * second
    return _table(X, outcome=y, batch=np.array(["first", "second"])[second])


def sites(n_rows: int, n_features: int, shifts: np.ndarray, rng: Generator) -> pa.Table:
    """Four hospitals with 30% to 70% cases, each with a level of its own in every feature."""
    site = np.arange(n_rows) % 4
    y = (rng.random(n_rows) < np.linspace(0.3, 0.7, 4)[site]).astype(np.int64)
    levels = 0.5 * np.sin(np.outer(np.arange(1, n_features + 1), np.arange(1, 5)))
    return _table(
        _features(n_features, shifts, y, rng) + levels[:, site], outcome=y, hospital=np.array(list("abcd"))[site]
    )


def clinical(n_rows: int, n_features: int, shifts: np.ndarray, rng: Generator) -> pa.Table:
    """A clinical test with an AUC of 0.76, and five features that are noisy copies of it."""
    y = _labels(n_rows, 0.5, rng)
    X, test = _features(n_features, shifts, y, rng), rng.normal(y)
    X[-5:] = test + 0.5 * X[-5:]
    return _table(X, outcome=y, test=test)


def subjects(n_rows: int, n_features: int, shifts: np.ndarray, rng: Generator) -> pa.Table:
    """Three like rows of each patient, of whom there are half as many as other studies have samples."""
    y, patient = _labels(n_rows // 2, 0.5, rng), np.repeat(np.arange(n_rows // 2), 3)
    X = _features(n_features, shifts, y, rng)[:, patient] + 0.4 * rng.standard_normal((n_features, len(patient)))
    return _table(X, outcome=y[patient], patient=[f"P{number}" for number in patient])


def continuous(n_rows: int, n_features: int, shifts: np.ndarray, rng: Generator) -> pa.Table:
    """The errors have longer tails than normal ones."""
    X = rng.standard_normal((n_features, n_rows))
    return _table(X, outcome=0.6 * shifts @ X[: len(shifts)] + 0.9 * rng.standard_t(8, n_rows))


def survival(n_rows: int, n_features: int, shifts: np.ndarray, rng: Generator) -> pa.Table:
    """About a third of the times are censored."""
    X = rng.standard_normal((n_features, n_rows))
    time, end = rng.exponential(np.exp(-0.7 * shifts @ X[: len(shifts)])), rng.exponential(2, n_rows)
    return _table(X, outcome=np.minimum(time, end), event=time <= end)


SETTINGS: dict[Study, dict[str, Any]] = {  # what the user must say beyond the outcome column
    sites: {"site": "hospital"},
    clinical: {"always_keep": ("test",)},
    survival: {"event": "event"},
}
