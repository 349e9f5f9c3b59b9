"""Result tables as files."""

import csv
import datetime

import openpyxl
import pyarrow as pa
import pytest

from cabc_backend.files.writers import check_workbook, table_files, write_tables
from cabc_backend.runtime.errors import InputError

FORMULAS = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "{=A1}", "http://example.org"]


def test_no_csv_cell_runs_as_a_formula(tmp_path):
    texts = [*FORMULAS[:5], "-1.5", "-", "ER+", None]
    table = pa.table({"=name": pa.array(texts).dictionary_encode(), "n": [-1.5] * len(texts)})
    write_tables({"t": table}, tmp_path, "csv")
    names, numbers = zip(*csv.reader((tmp_path / "t.csv").read_text().splitlines()), strict=True)
    assert names == ("'=name", *(f"'{text}" for text in FORMULAS[:5]), "-1.5", "-", "ER+", "")
    assert set(numbers[1:]) == {"-1.5"}


def test_no_workbook_cell_is_a_formula_or_a_link(tmp_path):
    write_tables({"t": pa.table({"=name": FORMULAS}), "empty": pa.table({"a": []})}, tmp_path, "xlsx")
    book = openpyxl.load_workbook(tmp_path / "results.xlsx")
    assert book.sheetnames == ["t", "empty"]
    cells = [(cell.value, cell.data_type, cell.hyperlink) for cell in book["t"]["A"]]
    assert cells == [(text, "s", None) for text in ["=name", *FORMULAS]]


def test_a_workbook_keeps_every_value(tmp_path):
    day = datetime.datetime(2020, 1, 2)
    row = {
        "n": -1.5,
        "big": 2**60,
        "inf": float("inf"),
        "nan": float("nan"),
        "ok": True,
        "day": day,
        "list": [1],
    }
    write_tables({"t": pa.Table.from_pylist([row])}, tmp_path, "xlsx")
    cells = [cell.value for cell in openpyxl.load_workbook(tmp_path / "results.xlsx")["t"][2]]
    assert cells == [-1.5, str(2**60), "inf", None, True, day, "[1]"]


@pytest.mark.parametrize("file_format", ["csv", "parquet", "xlsx"])
def test_every_format_reads_back(tmp_path, read, file_format):
    columns = {"id": ["007", "=A1", "'@b"], "-x": [-1.234, 987.0, None]}
    write_tables({"t": pa.table(columns)}, tmp_path, file_format)
    (path,) = tmp_path.iterdir()
    assert [path.name] == table_files(["t"], file_format)
    assert read(path.read_bytes()) == columns


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (pa.table({"a": pa.nulls(1_048_576)}), "1,048,576 rows"),
        (pa.table([pa.nulls(1)] * 16_385, names=["a"] * 16_385), "16,385 columns"),
        (pa.table({"a": ["x" * 32_768]}), "32,767 characters"),
    ],
)
def test_a_workbook_never_truncates(table, message):
    with pytest.raises(InputError, match=f"{message}.*--format csv"):
        check_workbook({"t": table})
