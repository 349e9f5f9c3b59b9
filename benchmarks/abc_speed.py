"""The time of `abc_analysis`, labels included, as a multiple of that of `numpy.sort`.

    python benchmarks/abc_speed.py [N_VALUES]

Each figure is the best of five runs, taken in turn. The aim is at most 5 on 10 million values.
"""

import sys
from functools import partial
from timeit import timeit

import numpy as np

from cabc_backend import abc_analysis


def labels(values: np.ndarray) -> np.ndarray:
    """The whole job that is timed."""
    return abc_analysis(values).labels


def main(n: int) -> None:
    """Print a row per kind of input."""
    rng = np.random.default_rng(0)
    draws = {
        "lognormal": lambda: rng.lognormal(size=n),
        "uniform": lambda: rng.random(n),
        "normal (half negative)": lambda: rng.normal(size=n),
        "lognormal, 1% missing": lambda: np.where(rng.random(n) < 0.01, np.nan, rng.lognormal(size=n)),
        "prices in cents (many ties)": lambda: np.round(rng.lognormal(size=n), 2),
    }
    print(f"{n:,} values, numpy {np.__version__}\n")
    print("| Values | numpy.sort (s) | abc_analysis (s) | Ratio |\n|---|---|---|---|")
    for name, draw in draws.items():
        values = draw()
        runs = [[timeit(partial(job, values), number=1) for job in (np.sort, labels)] for _ in range(5)]
        sort, ours = np.min(runs, axis=0)
        print(f"| {name} | {sort:.3f} | {ours:.3f} | {ours / sort:.1f} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 10_000_000)
