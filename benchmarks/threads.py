"""How much faster is a whole run with more threads? Wall time, on a quiet machine.

python -m benchmarks.threads [--threads 1 2 4 8 16] [--methods ...] [--tables ...] [--protocol published]
"""

import argparse
import warnings
from collections.abc import Callable
from functools import partial
from time import perf_counter

import numpy as np

from benchmarks.data import Data, marked, shifted, tall
from benchmarks.ratios import timed
from cabc_backend import select_features
from cabc_backend.runtime.parallel import thread_count
from cabc_backend.settings.protocols import PROTOCOLS

METHODS = ("cabc", "rce-ife", "clusters")
TABLES: dict[str, Callable[[], Data]] = {
    "100x300": lambda: shifted(100, 300, np.array([0.95, 0.75, 0.6]), seed=11),
    "300x20000": lambda: marked(300, 20_000, seed=11),
    "400x100000": lambda: marked(400, 100_000, seed=11),
    "20000x30": lambda: tall(20_000, 30, seed=11),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    doublings = [2**power for power in range(thread_count(-1).bit_length())]
    parser.add_argument("--threads", type=int, nargs="+", default=doublings)
    parser.add_argument("--methods", nargs="+", choices=METHODS, default=METHODS)
    parser.add_argument("--tables", nargs="+", choices=TABLES, default=list(TABLES))
    parser.add_argument("--protocol", choices=PROTOCOLS, default="recommended")
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for name in options.tables:
        table = TABLES[name]().table()
        for method in options.methods:
            run = partial(select_features, table, "class", method=method, protocol=options.protocol)
            run()  # compiles what this table needs
            seconds = {n: timed(partial(run, n_jobs=n), clock=perf_counter)[0] for n in options.threads}
            print(name, method, *(f"| {n}: {wall:.2f} s" for n, wall in seconds.items()), flush=True)


if __name__ == "__main__":
    main()
