"""Whole jobs with default settings, in CPU time, against what people would run instead.

    python -m benchmarks.whole_jobs STORE [PART ...] [--release FOLDER]

FOLDER is a checkout of release 0.1.0. Its times and the rivals' are kept in the folder STORE. A job is stopped
after two minutes, so a lead over one that took 120 s is a lower limit. The tall tables need lightgbm.
"""

import argparse
import json
import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pyarrow import parquet
from scipy.stats import gmean

from benchmarks import data
from benchmarks.one_job import LONGEST

ROOT = Path(__file__).resolve().parents[1]
SELECT, RCE_IFE = (f"{command} --target class --n-jobs 1" for command in ("select", "rce-ife"))
RELEASE = "release"
_WIDE = ("60x5000", "100x20000", "200x10000", "350x2000", "500x20000")
_TALL = ("tall-20000x30", "tall-100000x100")
_PUBLIC = ("golub", "singh", "shipp", "gravier", "khan", "leukemia", "tcga", "crc", "t2d")


class Race(NamedTuple):
    """One of our jobs against a rival's, or against the same job in the RELEASE, on some tables."""

    ours: str
    rival: str
    tables: Iterable[str]


PARTS = {
    "lasso": [Race("cabc", "lasso", (*_WIDE, "golub", "singh", "shipp", "gravier"))],
    "tall": [Race(job, "lightgbm_rfe", _TALL) for job in (SELECT, RCE_IFE)],
    "growth": [Race(job, "", (f"tall-{n_rows}x30" for n_rows in (2000, 20_000, 200_000))) for job in (SELECT, RCE_IFE)],
    "golub": [Race(job, RELEASE, ["golub"]) for job in (SELECT, RCE_IFE)],
    "public": [Race("rce_ife", RELEASE, _PUBLIC)],
    "widest": [Race(job, RELEASE, ("400x485000", "gaps-400x485000")) for job in ("cabc", "rce_ife")],
    "odd": [
        Race("cabc", RELEASE, ("classes-600x2000", "sparse-5000x20000")),
        Race("rce_ife", RELEASE, ("classes-600x2000", "sparse-5000x20000")),
        Race("gene_sets", RELEASE, ["100x20000"]),
    ],
}


def table_named(name: str) -> data.Data:
    """A public set, or a synthetic one such as "gaps-400x485000"."""
    family, _, shape = name.rpartition("-")
    if not shape[0].isdigit():
        return data.real(name)
    makers: dict[str, Callable[[int, int, int], data.Data]] = {
        "": data.marked,
        "tall": data.tall,
        "gaps": data.with_gaps,
        "classes": data.many_classes,
        "sparse": data.mostly_zeros,
    }
    n_rows, n_features = map(int, shape.split("x"))
    return makers[family](n_rows, n_features, 77)


def write(name: str, folder: Path) -> None:
    table = table_named(name)
    np.save(folder / "X.npy", np.ascontiguousarray(table.X))
    np.save(folder / "y.npy", table.y)
    if table.X.shape[1] < 100_000:
        parquet.write_table(table.table(), folder / "data.parquet")


def cost(job: str, table: str, package: Path) -> dict[str, float]:
    """The table is written by another process, since a child's peak memory starts at its parent's."""
    with tempfile.TemporaryDirectory() as folder:
        code = f"from benchmarks.whole_jobs import Path, write; write({table!r}, Path({folder!r}))"
        subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True)
        environment = os.environ | {"PYTHONPATH": str(package), "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        command = [sys.executable, str(ROOT / "benchmarks" / "one_job.py"), job, folder]
        ended = subprocess.run(command, env=environment, text=True, capture_output=True)
    if ended.returncode == -signal.SIGPROF:
        return {"seconds": LONGEST, "gigabytes": np.nan}
    ended.check_returncode()
    return json.loads(ended.stdout.splitlines()[-1])


def rivals_cost(race: Race, table: str, store: Path, release: Path | None) -> dict[str, float] | None:
    job, package = (race.ours, release) if race.rival == RELEASE else (race.rival, ROOT)
    path = store / f"{race.rival} {job.split(' ')[0]} {table}.json"
    if not path.exists() and job and package is not None:
        path.write_text(json.dumps(cost(job, table, package)))
    return json.loads(path.read_text()) if path.exists() else None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"any of {', '.join(PARTS)}; unset: all")
    parser.add_argument("--release", type=Path)
    options = parser.parse_args()
    options.store.mkdir(exist_ok=True)
    for race in (race for part in options.parts or PARTS for race in PARTS[part]):
        print(f"\n{race.ours} against {race.rival or 'itself'}")
        leads = []
        for table in race.tables:
            ours, theirs = cost(race.ours, table, ROOT), rivals_cost(race, table, options.store, options.release)
            line = "  {}: {seconds:.3g} s, {gigabytes:.2f} GB".format(table, **ours)
            if theirs is not None:
                leads.append(theirs["seconds"] / ours["seconds"])
                line += " against {seconds:.3g} s, {gigabytes:.2f} GB: {:.1f}x".format(leads[-1], **theirs)
            print(line, flush=True)
        if len(leads) > 1:
            print(f"  geometric mean: {gmean(leads):.1f}x")


if __name__ == "__main__":
    main()
