"""Small tables for the tests of reading."""

import numpy as np
import pyarrow as pa

from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.tables.table import read_dataset


def noise(n_rows=40, n_features=3, seed=0, **columns):
    """Alternating classes "a" and "b", features g0, g1, ..., and `columns` in addition or in their place."""
    values = np.random.default_rng(seed).normal(size=(n_features, n_rows))
    features = {f"g{i}": row for i, row in enumerate(values)}
    return pa.table({"y": ["a", "b"] * (n_rows // 2)} | features | columns)


def read(table, row_ids=None, text_features=False, **settings):
    settings = SelectionSettings(**{"target": "y"} | settings)
    return read_dataset(table, settings, row_ids=row_ids, text_features=text_features)


def values_of(dataset, name):
    return dataset.samples.values[dataset.names.index(name)]


def warned(dataset, words):
    """The warnings that contain `words`, as one text."""
    return " ".join(warning for warning in dataset.warnings if words in warning)
