"""Workbooks, Parquet and Arrow."""

import datetime
import gzip
from io import BytesIO

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cabc_backend.files.model import Request
from cabc_backend.files.tables import read_table
from cabc_backend.runtime.errors import InputError
from tests.files.formats import arrow_file, arrow_stream, parquet

MIXED = pa.table(
    {
        "id": ["007", "008"],
        "class": pa.array(["a", None]).dictionary_encode(),
        "x": pa.array([1.5, None], pa.float32()),
        "y": pa.array([2.5, 3], pa.float32()),
        "ok": [True, False],
        "day": [datetime.date(2020, 1, 2), None],
    }
)


def workbook(**sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file := BytesIO())
    return file.getvalue()


@pytest.mark.parametrize("write", [parquet, arrow_file, arrow_stream, lambda t: gzip.compress(parquet(t))])
def test_typed_files_come_back_as_they_were(saved, write):
    nested = MIXED.append_column("pair", pa.array([{"a": 1, "b": 2}, None]))
    for table in (MIXED, nested):
        assert read_table(saved(write(table), "any.name"), Request()).table.equals(table)


def test_a_wide_parquet_file_with_several_row_groups(read):
    values = np.random.default_rng(0).normal(size=(1100, 5))
    table = pa.table(list(values), names=[f"g{i}" for i in range(1099)] + ["g0"])
    pq.write_table(table, file := BytesIO(), row_group_size=2)
    columns = read(file.getvalue())
    assert list(columns)[-1] == "g0 (2)"
    assert np.array_equal(list(columns.values()), values)


def test_a_worksheet_below_a_title_and_behind_a_cover(saved):
    day = datetime.datetime(2020, 1, 2)
    rows = [[], [None, "Title"], [None, "id", 2020, "day"], [None, "007", 1.234, day], [None, 12, 987, None]]
    loaded = read_table(saved(workbook(About=[["Read me"]], Data=rows)), Request())
    assert loaded.table.to_pydict() == {
        "id": ["007", "12"],
        "2020": [1.234, 987],
        "day": ["2020-01-02", None],
    }
    assert "'Data'" in loaded.warnings[0]


def test_choosing_the_sheet_and_the_header(read):
    content = workbook(One=[["a"], [1]], Two=[[], ["x"], ["b"], [2]])
    assert read(content, sheet="two", header_row=3) == {"b": [2]}
    with pytest.raises(InputError, match="no sheet 'Three'; choose from 'One' and 'Two'"):
        read(content, sheet="Three")


@pytest.mark.parametrize("decimal", [None, "comma"])
def test_decimal_commas_in_text_cells_leave_a_sheets_own_numbers_alone(read, decimal):
    content = workbook(Data=[["a", "b"], [1.234, "1,5"], [987, "2,25"]])
    assert read(content, decimal=decimal) == {"a": [1.234, 987], "b": [1.5, 2.25]}


@pytest.mark.parametrize(
    "content",
    [parquet(MIXED), arrow_file(MIXED), workbook(Data=[["a"], [1]])],
    ids=["parquet", "arrow", "xlsx"],
)
def test_a_file_cut_short_is_refused(read, content):
    with pytest.raises(InputError, match="cut short"):
        read(content[:-30])


@pytest.mark.filterwarnings("error::DeprecationWarning:cabc_backend")
def test_a_name_merged_down_a_column_counts_in_each_row_and_a_number_once(read, tmp_path):
    book = openpyxl.Workbook()
    for row in [[], [None, "country", "item", "value"], [None, "UK", "a", 1], [None, None, "b"], [None, "FR", "c", 3]]:
        book.active.append(row)
    book.active.merge_cells("B3:B4")
    book.active.merge_cells("D3:D4")
    book.save(tmp_path / "merged.xlsx")
    table = read((tmp_path / "merged.xlsx").read_bytes())
    assert (table["country"], table["value"]) == (["UK", "UK", "FR"], [1, None, 3])


def test_a_frames_bins_are_categories():
    frame = pd.DataFrame({"age": pd.cut([30, 70, np.nan], [0, 50, 100])})
    assert read_table(frame, Request()).table["age"].to_pylist() == ["(0, 50]", "(50, 100]", None]
