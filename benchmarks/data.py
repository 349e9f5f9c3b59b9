"""The data sets of the benchmarks: public ones from ../shared/data, and synthetic ones with known markers."""

from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from scipy.stats import zscore

REAL = Path(__file__).resolve().parents[2] / "shared" / "data"
_CLINICAL = ["age", "dose", "hours", "purity", "size", "t_stage"]  # numbers that some sets have beside their features


class Data(NamedTuple):
    """Samples in rows. `markers` lists, for each true signal, the columns that carry it."""

    X: np.ndarray
    y: np.ndarray  # class codes, measured values, or scikit-survival's events and times
    markers: tuple[np.ndarray, ...] = ()

    def table(self) -> pa.Table:
        """Columns f0, f1, ..., the outcome as "class" and, for survival, "event"."""
        columns = [pa.array(column, from_pandas=True) for column in self.X.T]
        names = [f"f{number}" for number in range(len(columns))]
        if self.kind == "survival":
            return pa.table([*columns, self.y["time"].copy(), self.y["event"].copy()], [*names, "class", "event"])
        outcome = self.y if self.kind == "continuous" else [f"c{label}" for label in self.y]
        return pa.table([*columns, pa.array(outcome)], [*names, "class"])

    @property
    def kind(self) -> str:
        return {"V": "survival", "f": "continuous"}.get(self.y.dtype.kind, "classes")


def survival_times(event: np.ndarray, time: np.ndarray) -> np.ndarray:
    return np.array(list(zip(event, time, strict=True)), [("event", bool), ("time", float)])


def real(name: str) -> Data:
    """The public data set whose file name starts with `name`."""
    [path] = REAL.glob(f"{name}*")
    return read(path)


def read(path: Path) -> Data:
    """A CSV file with the columns `sample`, and `class`, `outcome`, or `time` and `event`. Gaps get the median."""
    table = pd.read_csv(path, engine="pyarrow").drop(columns="sample")
    if "class" in table:
        y = np.unique(table.pop("class"), return_inverse=True)[1]
    elif "outcome" in table:
        y = table.pop("outcome").to_numpy(np.float64)
    else:
        y = survival_times(table.pop("event"), table.pop("time"))
    numbers = table.select_dtypes("number").drop(columns=_CLINICAL, errors="ignore")
    X = numbers.to_numpy(np.float64)
    return Data(np.where(np.isnan(X), np.nanmedian(X, axis=0), X), y)


def shifted(n_rows: int, n_features: int, shifts: np.ndarray, seed: int, share: float = 0.5) -> Data:
    """Gaussian noise whose first columns differ between two classes by `shifts` standard deviations."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) < share * n_rows).astype(int)
    X = rng.standard_normal((n_features, n_rows)).T
    X[:, : len(shifts)] += np.outer(y, shifts)
    return Data(X, y, tuple(np.arange(len(shifts))[:, None]))


def blocks(seed: int) -> Data:
    """100 blocks of 20 correlated features. Eight of them follow a factor that differs between the classes."""
    factors, y, _ = shifted(120, 100, np.linspace(1.3, 0.6, 8), seed)
    X = np.repeat(factors, 20, axis=1) + 0.6 * np.random.default_rng([seed, 1]).standard_normal((120, 2000))
    return Data(X, y, tuple(np.arange(160).reshape(8, 20)))


def interactions(seed: int) -> Data:
    """Two pairs that act mostly through their product, and two features that act alone."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((240, 300))
    score = (X[:, 0] + 0.5) * (X[:, 1] + 0.5) + (X[:, 2] + 0.5) * (X[:, 3] - 0.5) + 0.6 * (X[:, 4] + X[:, 5])
    return Data(X, (score + 0.5 * rng.standard_normal(240) > 0).astype(int), tuple(np.arange(6)[:, None]))


def imbalance(seed: int) -> Data:
    """Ten independent markers of a class that holds 15% of the samples."""
    return shifted(200, 1000, np.linspace(1.1, 0.5, 10), seed, share=0.15)


def mixed(seed: int) -> Data:
    """Six binary predictors among binary, continuous, skewed count and 40-level noise."""
    rng = np.random.default_rng(seed)
    shape = (160, 50)
    noise = [rng.normal(size=shape), rng.negative_binomial(1, 0.1, shape), rng.integers(40, size=shape)]
    X = np.hstack([rng.integers(2, size=shape), *noise]).astype(np.float64)
    score = (X[:, :6] - 0.5) @ np.linspace(2.5, 1.2, 6) + rng.logistic(size=160)
    return Data(X, (score > 0).astype(int), tuple(np.arange(6)[:, None]))


def shapes(seed: int) -> Data:
    """A feature that acts in bands, which neither a line nor a product can use, and two that act plainly."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(size=(500, 40))
    score = (np.cos(6 * np.pi * X[:, 0]) > 0) + X[:, 1] + X[:, 2] + rng.normal(0, 0.2, 500)
    return Data(X, (score > 1.5).astype(int), tuple(np.arange(3)[:, None]))


def copies(seed: int) -> Data:
    """Thirty near-copies of a strong marker, and four weaker ones that are independent."""
    X, y, _ = shifted(200, 300, np.array([1.5, 0.7, 0.7, 0.7, 0.7]), seed)
    X[:, -30:] = X[:, :1] + 0.2 * X[:, -30:]
    return Data(X, y, (np.r_[0, 270:300], *np.arange(1, 5)[:, None]))


def with_outcome(X: np.ndarray, score: np.ndarray, kind: str, rng: np.random.Generator) -> Data:
    """An outcome of this kind that follows a score. For a standard deviation of 1, R² is 0.5 and the AUC about 0.85."""
    if kind == "classes":
        return Data(X, (1.8 * score + rng.logistic(size=len(X)) > 0).astype(int))
    if kind == "continuous":
        return Data(X, score + rng.standard_normal(len(X)))
    time, end = rng.exponential(np.exp(-1.2 * score)), rng.exponential(2, len(X))
    return Data(X, survival_times(time <= end, np.minimum(time, end)))


def planted(X: np.ndarray, kind: str, seed: int, n_markers: int = 8) -> Data:
    """Random columns of X, of falling strength, make the outcome."""
    rng = np.random.default_rng([seed, 2])
    markers = rng.choice(X.shape[1], n_markers, replace=False)
    score = zscore(X[:, markers]) @ (np.linspace(1, 0.45, n_markers) * rng.choice([-1, 1], n_markers))
    return with_outcome(X, 1.3 * score / score.std(), kind, rng)._replace(markers=tuple(markers[:, None]))


def in_blocks(n_rows: int, n_features: int, correlation: float, seed: int) -> np.ndarray:
    """Gaussian features in blocks of ten."""
    rng = np.random.default_rng(seed)
    shared = np.repeat(rng.standard_normal((n_rows, n_features // 10)), 10, axis=1)
    return np.sqrt(correlation) * shared + np.sqrt(1 - correlation) * rng.standard_normal((n_rows, n_features))


def _other_outcome(kind: str, seed: int) -> Data:
    """The seed also picks the size, the correlation and the number of markers."""
    X = in_blocks((120, 200, 300)[seed % 3], 1000, (0.0, 0.5)[seed % 2], seed)
    return planted(X, kind, seed, (6, 6, 15, 15)[seed % 4])


_FAMILIES = {family.__name__: family for family in (blocks, interactions, imbalance, mixed, shapes, copies)}
_FAMILIES |= {kind: partial(_other_outcome, kind) for kind in ("continuous", "survival")}


def load(name: str | Path) -> Data:
    """A file, a public set, or a synthetic one such as "blocks-1", its columns shuffled so that order tells nothing."""
    if isinstance(name, Path):
        return read(name)
    family, _, seed = name.partition("-")
    if not seed:
        return real(name)
    X, y, markers = _FAMILIES[family](int(seed))
    order = np.random.default_rng(int(seed)).permutation(X.shape[1])
    return Data(X[:, order], y, tuple(np.argsort(order)[columns] for columns in markers))


SHAPES = {  # rows, features
    "small": (60, 200),
    "typical": (100, 20_000),
    "many samples": (1000, 5000),
    "tall": (50_000, 50),
    "many classes": (300, 2000),
    "mostly zeros": (200, 2000),
    "many missing": (100, 5000),
    "widest": (400, 485_000),
}


def marked(n_rows: int, n_features: int, seed: int) -> Data:
    """Twenty markers of falling strength."""
    return shifted(n_rows, n_features, np.linspace(1.2, 0.4, 20), seed)


def with_gaps(n_rows: int, n_features: int, seed: int, share: float = 0.05) -> Data:
    data, rng = marked(n_rows, n_features, seed), np.random.default_rng([seed, 1])
    for row in data.X:
        row[rng.random(n_features) < share] = np.nan
    return data


def many_classes(n_rows: int, n_features: int, seed: int, n_classes: int = 30) -> Data:
    """Each class has a marker of its own."""
    X, y = shifted(n_rows, n_features, np.empty(0), seed).X, np.arange(n_rows) % n_classes
    X[np.arange(n_rows), y] += 3
    return Data(X, y, tuple(np.arange(n_classes)[:, None]))


def mostly_zeros(n_rows: int, n_features: int, seed: int) -> Data:
    """About one value in twenty is above zero."""
    X, y, markers = marked(n_rows, n_features, seed)
    return Data(np.exp(X) * (np.random.default_rng([seed, 1]).uniform(1.2, 2.4, n_features) < X), y, markers)


def tall(n_rows: int, n_features: int, seed: int) -> Data:
    """A strong and a weak effect, a threshold, and a pair that acts only through its product."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_features))
    score = X[:, 0] + 0.15 * X[:, 1] + 1.5 * (X[:, 2] > 1.5) + 0.7 * X[:, 3] * X[:, 4]
    return Data(X, (score + rng.logistic(size=n_rows) > 0).astype(int), tuple(np.arange(5)[:, None]))


def shaped(name: str) -> Data:
    """A table of one of the SHAPES."""
    makers = {
        "many classes": partial(many_classes, n_classes=20),
        "mostly zeros": mostly_zeros,
        "many missing": partial(with_gaps, share=0.3),
    }
    return makers.get(name, marked)(*SHAPES[name], 7)
