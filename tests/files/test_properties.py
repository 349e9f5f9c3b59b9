"""Seeded odd files: each gives the right table, or at least a table or our own error."""

import csv
import gzip
from io import StringIO

import numpy as np
import pyarrow as pa
import pytest

from cabc_backend.files.feature_sets import read_feature_sets
from cabc_backend.files.model import Request
from cabc_backend.files.study import read_study
from cabc_backend.files.writers import write_tables
from cabc_backend.runtime.errors import InputError
from tests.files import formats

WORDS = ["a b", "x,y", "p;q", "é", 'say "no"', "two\nlines", "=1+1", "'=x", "-x", "@a", "k|l", "#5"]
TABLE = pa.table({"id": ["S1", "S2", "S3"], "class": ["a", "b", None], "g1": [1.5, None, 3], "g2": [1, 2, 3]})
TEXT = 'Title\nid,class,g1,g2\nS1,"a",1.5,1\nS2,b,NA,2\nS3,a,3,3\nTotal,,4.5,6\n'


def odd_columns(rng):
    n_rows = rng.integers(1, 8)
    columns = {"id": [f"{row:03}" for row in range(n_rows)]}
    for place in range(rng.integers(1, 6)):
        kinds = [
            rng.normal(size=n_rows) * 10.0 ** rng.choice([-300, -5, 0, 5, 300]),
            rng.integers(-(10**14), 10**14, n_rows),
            np.full(n_rows, 0.5),
            rng.choice(WORDS, n_rows),
        ]
        values = kinds[rng.integers(len(kinds))].tolist()
        columns[f"c{place}"] = [None if rng.random() < 0.2 else value for value in values]
    return columns


def test_tables_written_by_the_csv_module_read_back_exactly(read):
    rng = np.random.default_rng(0)
    for _ in range(150):
        columns = odd_columns(rng)
        separator = str(rng.choice(list(",;\t")))
        mark = "," if separator != "," and rng.random() < 0.5 else "."
        rows = [
            [repr(value).replace(".", mark) if isinstance(value, float) else value for value in row]
            for row in zip(*columns.values(), strict=True)
        ]
        csv.writer(text := StringIO(), delimiter=separator).writerows([columns, *rows])
        unguarded = {name: ["=x" if v == "'=x" else v for v in values] for name, values in columns.items()}
        assert read(text.getvalue()) == unguarded, text.getvalue()


def test_our_own_csv_reads_back_exactly(read, tmp_path):
    rng = np.random.default_rng(1)
    for _ in range(100):
        columns = odd_columns(rng)
        columns[str(rng.choice(WORDS))] = columns.pop("c0")
        write_tables({"out": pa.table(columns)}, tmp_path, "csv")
        assert read((tmp_path / "out.csv").read_bytes()) == columns


def contents(tmp_path):
    write_tables({"data": TABLE}, tmp_path, "xlsx")
    return {
        "csv": TEXT.encode(),
        "gz": gzip.compress(TEXT.encode(), mtime=0),
        "xlsx": (tmp_path / "results.xlsx").read_bytes(),
        "parquet": formats.parquet(TABLE),
        "arrow": formats.arrow_file(TABLE),
        "gct": formats.GCT.encode(),
        "cls": formats.CLS.encode(),
        "txt": formats.SERIES_MATRIX.encode(),
        "ods": formats.ods([["id", "g1"], ["S1", 1.5], ["S2", 2]]),
        "soft": formats.data_set({"p1": [1, 2], "p2": [3, 4]}, [("sex", "f", [1, 2])]).encode(),
        "gmt": formats.GMT.encode(),
    }


@pytest.mark.parametrize("kind", ["csv", "gz", "xlsx", "parquet", "arrow", "gct", "cls", "txt", "gmt", "ods", "soft"])
def test_cut_and_damaged_files_give_a_table_or_our_error(saved, tmp_path, kind):
    rng = np.random.default_rng(2)
    whole, data = contents(tmp_path)[kind], saved(formats.GCT, "data.gct")
    readers = [
        lambda path: read_study(path, Request()).table,
        lambda path: read_study(path, Request(features_in_rows=True)).table,
        lambda path: read_study(data, Request(), path).table,
        lambda path: read_feature_sets(path, ["g1", "S1"]),
    ]
    refused = 0
    for _ in range(40):
        start, end = sorted(rng.integers(0, len(whole), 2))
        noise = bytes(rng.choice(list(b'\t\n",;#0 x\xff'), 1).tolist())
        damaged = [whole[:end], whole[:start] + whole[end:], whole[:end] + noise + whole[end + 1 :]]
        path = saved(damaged[rng.integers(3)], f"damaged.{kind}")
        for reader in readers:
            try:
                reader(path).validate(full=True)
            except InputError:
                refused += 1
    assert refused
