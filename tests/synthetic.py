"""Small seeded data sets with known markers."""

import numpy as np
import pyarrow as pa

from cabc_backend.outcomes.classes import Classes
from cabc_backend.outcomes.outcome import Outcome
from cabc_backend.outcomes.samples import Samples


def planted(n_rows=60, n_features=40, n_markers=4, shift=1.5, n_classes=2, seed=0):
    """Gaussian noise whose first columns are shifted in one class each."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(n_rows) % n_classes)
    X = rng.normal(size=(n_rows, n_features))
    for marker in range(n_markers):
        X[:, marker] += shift * (y == 1 + marker % (n_classes - 1))
    return X, y


def sequenced(depths, n_features=60, shift=0.0, seed=0):
    """Overdispersed counts of one composition at these depths. `shift` is added to the logs of columns 0 to 2."""
    rng = np.random.default_rng(seed)
    logs = rng.normal(0, 1.5, n_features) + rng.normal(0, 0.3, (len(depths), n_features))
    logs[:, :3] = rng.normal(0, 0.3, (len(depths), 3)) + np.reshape(shift, (-1, 1))
    shares = np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)
    return rng.poisson(shares * np.asarray(depths)[:, None])


def samples_of(X, y, subjects=None):
    """`y` is class codes, or an outcome."""
    subjects = np.arange(len(X)) if subjects is None else subjects
    values = np.ascontiguousarray(X.T, np.float32)
    if not isinstance(y, Outcome):
        y = Classes(y.astype(np.int32), [f"c{code}" for code in range(int(y.max()) + 1)])
    return Samples(values, y, subjects.astype(np.int32), np.zeros(len(values), bool))


def table_of(X, y, **more):
    """Columns g0000, g0001, ... and a text column "class"."""
    columns = {f"g{number:04}": pa.array(column, from_pandas=True) for number, column in enumerate(X.T)}
    return pa.table({**columns, "class": [f"c{label}" for label in y], **more})
