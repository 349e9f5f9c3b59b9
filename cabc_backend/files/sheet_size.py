"""How far a worksheet's values reach, learnt from its XML before it is read.

The reader holds the whole rectangle around a sheet's values, and ends the process if that does not fit in memory.
One stray cell is enough. The size that a sheet declares is no guide, since it counts cells that are only formatted.
"""

import re
from dataclasses import dataclass
from typing import IO
from xml.etree import ElementTree
from zipfile import ZipFile

from cabc_backend.files.content import check_packing
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.limits import check_memory

_BYTES_PER_CELL = 100  # in the reader, in Python's lists and in the grid
_ALWAYS_READ = 3_000_000  # cells in the rectangle
_LEAST_FILLED = 0.001  # of a larger rectangle
_XLSX_VALUE = re.compile(rb'<(?:\w+:)?c [^>]*?\br="([A-Z]+)(\d+)"[^>]*(?<!/)>\s*<(?!/)')
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_VALUE_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


@dataclass
class _Extent:
    """The last row and column that hold a value, counted from 1, and the number of values."""

    rows: int = 0
    columns: int = 0
    n_values: int = 0

    def add(self, row: int, column: int, n_values: int) -> None:
        self.rows, self.columns = max(self.rows, row), max(self.columns, column)
        self.n_values += n_values

    def check(self, sheet: str) -> None:
        n_cells = self.rows * self.columns
        if n_cells > _ALWAYS_READ and self.n_values < _LEAST_FILLED * n_cells:
            raise InputError(
                f"the sheet {sheet!r} has only {self.n_values:,} values, but they reach to row {self.rows:,} and "
                f"column {self.columns:,}; delete the stray cells, which Ctrl+End leads to."
            )
        check_memory(_BYTES_PER_CELL * n_cells, f"The sheet {sheet!r}")


def check_archive(archive: ZipFile) -> None:
    """Refuse a workbook that cannot be opened in the free memory. OpenDocument's sheets are all read on opening."""
    unpacked = sum(member.file_size for member in archive.infolist())
    check_packing(sum(member.compress_size for member in archive.infolist()), unpacked)
    check_memory(unpacked, "Unpacking this file")
    if "content.xml" in archive.namelist():
        with archive.open("content.xml") as content:
            _check_ods_sheets(content)


def check_xlsx_sheet(archive: ZipFile, sheet: str) -> None:
    """Refuse a sheet that is too large, if the archive is an xlsx file."""
    if "xl/workbook.xml" not in archive.namelist():
        return
    extent, rest = _Extent(), b""
    with archive.open(_xlsx_member(archive, sheet)) as xml:
        while part := xml.read(2**22):
            whole_rows, _, rest = (rest + part).rpartition(b"row>")
            if cells := _XLSX_VALUE.findall(whole_rows):
                letters, rows = map(set, zip(*cells, strict=True))
                extent.add(max(map(int, rows)), max(map(_column_number, letters)), len(cells))
    extent.check(sheet)


def _xlsx_member(archive: ZipFile, sheet: str) -> str:
    """Where in the archive a sheet lies."""
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    entries = {entry.get("name"): entry for entry in book.iterfind(".//{*}sheet")}
    link_ids = {key.rpartition("}")[2]: value for key, value in entries[sheet].items()}
    target = {link.get("Id"): link.get("Target", "") for link in links}[link_ids["id"]]
    members = {name.lower(): name for name in archive.namelist()}
    return members[f"xl/{target.lower().removeprefix('/').removeprefix('xl/')}"]


def _column_number(letters: bytes) -> int:
    """1 for A, 27 for AA."""
    number = 0
    for letter in letters:
        number = 26 * number + letter - ord("A") + 1
    return number


def _check_ods_sheets(content: IO[bytes]) -> None:
    """OpenDocument writes a run of equal rows or cells once, with its length."""
    extent, row = _Extent(), 0
    for _, element in ElementTree.iterparse(content):
        if element.tag == f"{_TABLE}table-row":
            n_rows, column = int(element.get(f"{_TABLE}number-rows-repeated", 1)), 0
            row += n_rows
            for cell in element:
                n_columns = int(cell.get(f"{_TABLE}number-columns-repeated", 1))
                column += n_columns
                if _VALUE_TYPE in cell.attrib or f"{_TABLE}formula" in cell.attrib:
                    extent.add(row, column, n_rows * n_columns)
            element.clear()
        elif element.tag == f"{_TABLE}table":
            extent.check(element.get(f"{_TABLE}name", ""))
            extent, row = _Extent(), 0
