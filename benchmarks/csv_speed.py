"""Time the command's CSV reader against pandas and pyarrow on a wide table, side by side.

Run: python benchmarks/csv_speed.py [ROWS COLUMNS]
"""

import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow.csv

from cabc_backend.files.model import Request
from cabc_backend.files.tables import read_table

ROUNDS = 3


def write_table(path: Path, values: np.ndarray, quote: str) -> None:
    """Samples in rows, with an id and a class. R quotes the text, and pandas does not."""
    names = ["sample", "class", *(f"g{column}" for column in range(values.shape[1]))]
    with path.open("w") as file:
        print(*(f"{quote}{name}{quote}" for name in names), sep=",", file=file)
        for number, row in enumerate(values.tolist()):
            texts = (f"{quote}{text}{quote}" for text in (f"s{number}", "ab"[number % 2]))
            print(",".join([*texts, *map(str, row)]), file=file)


def fastest(read: Callable[[Path], object], path: Path) -> float:
    """The least wall time of a few rounds."""
    times = []
    for _ in range(ROUNDS):
        start = time.perf_counter()
        read(path)
        times.append(time.perf_counter() - start)
    return min(times)


def main(n_rows: int = 100, n_columns: int = 50_000) -> None:
    """Print each reader's time, and ours as a multiple of the fastest peer's."""
    values = np.random.default_rng(0).normal(size=(n_rows, n_columns)).round(5)
    # pyarrow's default block holds only a few such rows, which would make it several times slower.
    one_block = pyarrow.csv.ReadOptions(block_size=2**30)
    readers: dict[str, Callable[[Path], object]] = {
        "cabc": lambda path: read_table(path, Request()),
        "pandas": lambda path: pd.read_csv(path, low_memory=False),
        "pyarrow": lambda path: pyarrow.csv.read_csv(path, one_block),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "wide.csv"
        for label, quote in (("plain", ""), ("quoted text", '"')):
            write_table(path, values, quote)
            read = read_table(path, Request()).table.columns[2:]
            np.testing.assert_array_equal(np.array([column.to_numpy() for column in read]).T, values)
            times = {name: fastest(reader, path) for name, reader in readers.items()}
            ratio = times["cabc"] / min(times["pandas"], times["pyarrow"])
            shown = ", ".join(f"{name} {seconds:.2f} s" for name, seconds in times.items())
            print(f"{n_rows:,} x {n_columns:,}, {label}: {shown}; {ratio:.2f}x the fastest peer's time")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
