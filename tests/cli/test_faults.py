"""Files that are damaged or larger than they look, values that are hard to write, and a disk that fills up."""

import datetime
import gzip
import os
import subprocess
import sys
import tracemalloc
from decimal import Decimal
from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cabc_backend.report import render
from tests.cli.files import SELECT, record, rows, save, study
from tests.files.formats import ods

pytestmark = pytest.mark.usefixtures("no_figures")

SALES = [["item", "sales"], ["a", 8], ["b", 4], ["c", 2], ["d", 1]]


def workbook(*more_sheets):
    book = openpyxl.Workbook()
    for sheet in (book.active, *map(book.create_sheet, more_sheets)):
        for row in SALES:
            sheet.append(row)
    return book


@pytest.mark.parametrize(("cell", "place"), [("XFD5000", "5,000 and column 16,384"), ("XFD1048576", "1,048,576")])
def test_a_stray_cell_is_named_unless_another_sheet_is_read(cabc, cell, place):
    book = workbook("Clean & tidy")
    book.active[cell] = "x"
    book.save("data.xlsx")
    assert f"reach to row {place}" in cabc("abc data.xlsx --value sales", fails=True)
    cabc("abc data.xlsx --value sales --sheet 'Clean & tidy'")


def test_a_far_cell_that_is_only_formatted_does_no_harm(cabc):
    book = workbook()
    book.active["XFD5000"].number_format = "0.00"
    book.save("data.xlsx")
    cabc("abc data.xlsx --value sales")
    assert record()["total"] == 15


def test_a_stray_cell_in_opendocument(cabc):
    gap = '<table:table-cell table:number-columns-repeated="9000"/>'
    stray = f'<table:table-row>{gap}<table:table-cell office:value-type="float" office:value="1"/></table:table-row>'
    Path("data.ods").write_bytes(ods(SALES, stray))
    assert "reach to row 1,000,006 and column 9,001" in cabc("abc data.ods --value sales", fails=True)


@pytest.mark.parametrize(
    ("piece", "message"),
    [(b"a,1.5\n", "lines"), (b"a;1\r", "lines"), (b",", "columns"), (b"a" + b"," * 99_999 + b"\n", "unpacks")],
    ids=["rows", "old mac rows", "commas", "empty cells"],
)
def test_a_small_gzip_is_refused_before_it_is_all_unpacked(cabc, piece, message):
    Path("data.gz").write_bytes(gzip.compress(piece * (10**7 // len(piece))) * 40)  # 400 MB
    cabc(f"{SELECT} gone.csv", fails=True)  # loads the libraries
    tracemalloc.start()
    try:
        assert message in cabc(f"{SELECT} data.gz --target class", fails=True)
        assert tracemalloc.get_traced_memory()[1] < 200e6
    finally:
        tracemalloc.stop()


def test_the_empty_rows_of_a_whole_worksheet_are_no_table(cabc):
    Path("data.csv").write_text("item,sales,,\na,8,,\nb,4,,\nc,1,,\n" + ",,,\n" * 1_048_572)
    cabc("abc data.csv --value sales")
    assert record()["total"] == 13


@pytest.mark.parametrize("ours", [False, True])
def test_a_flipped_bit_in_parquet_is_refused(cabc, ours):
    sales = np.random.default_rng(0).uniform(1, 2, 50)
    path = Path("data.parquet")
    pq.write_table(pa.table({"sales": sales}), path, write_page_checksum=True, compression=None)
    if ours:
        cabc("abc data.parquet --value sales --format parquet --out first")
        path = Path("first/items.parquet")
    content = bytearray(path.read_bytes())
    content[content.index(np.sort(sales)[20].tobytes())] ^= 1
    Path("damaged.parquet").write_bytes(content)
    assert "damaged;" in cabc("abc damaged.parquet --value sales", fails=True)


def test_periods_durations_times_and_decimals_pass_through_legibly_and_whole(cabc):
    long = "1234567.123456789012345678"
    columns = {
        "month": (pd.period_range("2020-01", periods=2, freq="M"), "2020-01"),
        "wait": (pd.to_timedelta(["1 days", None]), "1 days 00:00:00"),
        "day": (pd.to_datetime(["2020-01-02 03:04:05", None]).as_unit("ns"), "2020-01-02 03:04:05"),
        "instant": (pd.to_datetime(["2020-01-02 03:04:05.000000001", None]), "2020-01-02 03:04:05.000000001"),
        "clock": (pd.array(pa.array([1, None], pa.time64("ns")), pd.ArrowDtype(pa.time64("ns"))), "00:00:00.000000001"),
        "exact": ([Decimal(long), Decimal("2.5")], long),
    }
    pd.DataFrame({"sales": [5, 1]} | {name: cells for name, (cells, _) in columns.items()}).to_parquet("data.parquet")
    expected = {name: text for name, (_, text) in columns.items()}
    cabc("abc data.parquet --value sales")
    assert {name: rows("items")[0][name] for name in columns} == expected
    assert rows("items")[1]["wait"] == ""

    cabc("abc data.parquet --value sales --format xlsx --overwrite")
    header, *lines = openpyxl.load_workbook("cabc-results/results.xlsx")["items"].values
    first, second = (dict(zip(header, line, strict=True)) for line in lines)
    assert {name: first[name] for name in columns} == expected | {"day": datetime.datetime(2020, 1, 2, 3, 4, 5)}
    assert second["exact"] == 2.5


def test_an_apostrophe_in_csv_is_announced(cabc, monkeypatch):
    save(study(("+ve", "-ve") * 10))
    with monkeypatch.context() as with_report:
        with_report.setattr("cabc_backend.report.render", render)
        printed = cabc(f"{SELECT} data.csv --target class")
    assert rows("selected")[0]["class"] == "'+ve"
    for told in (printed, " ".join(record()["warnings"]), Path("cabc-results/report.html").read_text("utf-8")):
        assert "apostrophe" in told and "--format xlsx and --format parquet" in told
    assert "apostrophe" not in cabc(f"{SELECT} data.csv --target class --format xlsx --overwrite")

    save({"item": ["-80C", "-20"], "sales": [3, 1]})
    assert "such as '-80C';" in cabc("abc data.csv --value sales --overwrite")
    save({"item": ["80C", "-20"], "sales": [3, -1]})
    assert "apostrophe" not in cabc("abc data.csv --value sales --overwrite")


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files as POSIX does")
@pytest.mark.parametrize("n_rows", [3, 3000], ids=["while packing", "while writing rows"])
def test_a_full_disk_gets_one_sentence(tmp_path, monkeypatch, n_rows):
    monkeypatch.chdir(tmp_path)
    save({"sales": range(1, n_rows + 1)})
    program = (
        "import resource, cabc_backend.report; from cabc_backend.cli import main;"
        "resource.setrlimit(resource.RLIMIT_FSIZE, (4000, 4000)); main()"
    )
    line = [sys.executable, "-B", "-c", program, "abc", "data.csv", "--value", "sales", "--format", "xlsx"]
    (printed,) = subprocess.run(line, capture_output=True, text=True).stderr.splitlines()
    assert printed.startswith("Error: The results cannot be written")
    assert [path.name for path in Path().iterdir()] == ["data.csv"]
