"""Populations to draw cohorts from, and a model of each."""

from functools import cache

import numpy as np
import pyarrow as pa

from cabc_backend.analyses.cabc import run_cabc
from cabc_backend.analyses.predict import run_prediction
from cabc_backend.settings.analyses import CABCSettings
from cabc_backend.settings.predict import PredictionSettings

SETTINGS = {
    "two classes": {"model": "linear"},
    "three classes": {"model": "linear", "always_keep": ["smoking"]},
    "forest": {"model": "forest", "always_keep": ["smoking"]},
    "counts": {"model": "linear"},
    "sparse counts": {"model": "linear", "normalisation": "counts"},
    "continuous": {"model": "linear"},
    "survival": {"model": "linear", "event": "dead"},
}


def cohort(name, n_rows=80, seed=0):
    """g00 to g02 carry the outcome "y"."""
    rng = np.random.default_rng(seed)
    noise = rng.normal(size=(30, n_rows))
    smoking = rng.choice(["never", "former", 'now "daily"'], n_rows, p=[0.5, 0.3, 0.2])
    risk = noise[0] - noise[1] + 0.7 * noise[2]
    values, outcome = (100 + 15 * noise).round(4), risk + 0.7 * rng.normal(size=n_rows)
    columns = {"sample": [f"s{seed}-{row}" for row in range(n_rows)]}
    if "counts" in name:
        sizes = np.geomspace(*((0.2, 300) if "sparse" in name else (50, 5000)), 30)[::-1, None]
        values = rng.poisson(sizes * np.exp(0.6 * noise + 0.4 * rng.normal(size=n_rows)))
    if "always_keep" in SETTINGS[name]:
        columns["smoking"], outcome = smoking, outcome + (smoking != "never") - 0.5
    if name == "continuous":
        columns["y"] = 50 + 10 * outcome
    elif name == "survival":
        times, ends = rng.exponential(10 * np.exp(-risk)), rng.exponential(25, n_rows)
        columns |= {"y": np.minimum(times, ends).round(3), "dead": (times < ends).astype(np.int64)}
    elif name == "three classes":
        columns["y"] = np.array(["low", "middle", "high"])[np.digitize(outcome, [-0.8, 0.8])]
    else:
        columns["y"] = np.where(outcome > 0, "case", "control")
    return pa.table(columns | {f"g{place:02}": row for place, row in enumerate(values)})


def select(table, **settings):
    quick = {"target": "y", "repetitions": 1, "n_trees": 20, "outer_repeats": 1, "n_features_to_select": 4}
    return run_cabc(table, CABCSettings(**quick | settings), row_ids="sample")


@cache
def trained(name):
    return select(cohort(name), **SETTINGS[name])


def predict(name, table, **settings):
    row_ids = "sample" if "sample" in table.schema.names else None
    return run_prediction(table, trained(name).locked, PredictionSettings(**settings), row_ids=row_ids)


def scores(result):
    return result.tables["predictions"]["score"].to_numpy()


def changed(table, **columns):
    """The table with these columns replaced or added."""
    return pa.table({name: table[name] for name in table.schema.names} | columns)
