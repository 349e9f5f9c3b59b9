"""Small inputs, tiny settings, and reading what a command wrote."""

import csv
import json
from pathlib import Path

import numpy as np

TINY = "--repetitions 2 --n-trees 5 --validation none"
RCE_IFE = f"rce-ife {TINY} --scoring-splits 1 --cluster-counts 4,2,1"
SELECT = f"select {TINY}"
SCORE_CLUSTERS = f"score-clusters {TINY} --scoring-splits 1 --n-clusters 4"


def study(labels=("case", "control") * 10, n_features=8):
    """Columns of a table in which g0 tells the classes apart."""
    values = np.random.default_rng(0).normal(size=(n_features, len(labels)))
    values[0] += 3 * np.unique([label.strip().lower() for label in labels], return_inverse=True)[1]
    columns = {"sample": [f"{row:03}" for row in range(len(labels))], "class": list(labels)}
    return columns | {f"g{place}": row.round(4).tolist() for place, row in enumerate(values)}


def save(columns, name="data.csv"):
    Path(name).parent.mkdir(exist_ok=True)
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([columns, *zip(*columns.values(), strict=True)])


def rows(stem, folder="cabc-results"):
    with Path(folder, f"{stem}.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def fates(folder="cabc-results"):
    return {row["feature"]: row["status"] for row in rows("features", folder)}


def record(folder="cabc-results"):
    def refuse(constant):
        raise AssertionError(f"{constant} is not JSON")

    return json.loads(Path(folder, "run.json").read_bytes(), parse_constant=refuse)


def listing(folder="cabc-results"):
    return {path.relative_to(folder).as_posix() for path in Path(folder).rglob("*") if path.is_file()}
