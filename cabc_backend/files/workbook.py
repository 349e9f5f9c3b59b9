"""Reading a worksheet of an Excel or OpenDocument workbook."""

import datetime
import unicodedata
import warnings
from dataclasses import replace
from io import BytesIO
from typing import Any
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile, ZipFile

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from cabc_backend.files.grid import grid_of_rows
from cabc_backend.files.model import Loaded, Request
from cabc_backend.files.qiime import table_of_cells
from cabc_backend.files.sheet_size import check_archive, check_xlsx_sheet
from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.cells import workbook_text
from cabc_backend.tables.names import NameIndex, listed

ZIP, XLS = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # how the files begin


def read_workbook(content: bytes, request: Request) -> Loaded:
    """The sheet that is asked for, or else the first visible one that holds more than a note."""
    try:
        archive = ZipFile(BytesIO(content)) if content.startswith(ZIP) else None
        if archive is not None:
            check_archive(archive)
        book = CalamineWorkbook.from_filelike(BytesIO(content))
        names = _sheet_names(book, request.sheet)
        sheet = None
        for candidate in (_sheet(book, name, archive) for name in names):
            if candidate.height > 2 and candidate.width > 1:
                sheet = candidate
                break
            sheet = sheet or (candidate if candidate.height else None)
    except InputError:
        raise
    except (CalamineError, BadZipFile, ParseError, KeyError, RuntimeError, ValueError):
        raise InputError(
            "the file is no workbook that can be opened; if it is a ZIP archive, unpack it, and if it is "
            "cut short or has a password, save it again without one."
        ) from None
    if sheet is None:
        raise InputError(f"the sheet is empty; choose another with {request.sheet_option}.")
    request.check(sheet.height, sheet.width)
    rows = _rows(sheet)
    grid = grid_of_rows(([*map(_as_text, row)] for row in rows), None)
    grid = replace(
        grid,
        numbers=grid.numbers + (sheet.start or (0, 0))[0],
        has_fractions=any(isinstance(cell, float) and not cell.is_integer() for row in rows for cell in row),
    )
    loaded = table_of_cells(grid, request)
    if len(names) > 1:
        note = f"Read the sheet {sheet.name!r} of {listed(names)}; choose another with {request.sheet_option}."
        return replace(loaded, warnings=[*loaded.warnings, note])
    return loaded


def _sheet(book: CalamineWorkbook, name: str, archive: ZipFile | None) -> CalamineSheet:
    if archive is not None:
        check_xlsx_sheet(archive, name)
    # The argument that the warning asks for is unknown to conda-forge's releases, and fails on OpenDocument.
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return book.get_sheet_by_name(name)


def _rows(sheet: CalamineSheet) -> list[list[Any]]:
    """The cells. A name that is merged down a column stands for each row; a number would be counted twice."""
    rows = sheet.to_python()
    top, left = sheet.start or (0, 0)
    for (first, column), (last, last_column) in _merged_ranges(sheet):
        if column == last_column and 0 <= first - top < sheet.height and 0 <= column - left < sheet.width:
            cell = rows[first - top][column - left]
            for row in rows[first - top : last - top + 1] if isinstance(cell, str) else ():
                row[column - left] = cell
    return rows


def _merged_ranges(sheet: CalamineSheet) -> list[tuple[tuple[int, int], tuple[int, int]]]:
    """The reader knows none in OpenDocument, which it says by None or, in later releases, by an error."""
    try:
        return sheet.merged_cell_ranges or []
    except CalamineError:
        return []


def _sheet_names(book: CalamineWorkbook, wanted: str | None) -> list[str]:
    sheets = [sheet for sheet in book.sheets_metadata if sheet.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
    names = [sheet.name for sheet in sheets]
    position = NameIndex(names).get(wanted)
    if position is None:
        raise InputError(f"there is no sheet {wanted!r}; choose from {listed(names, 10)}.")
    return [names[position]]


def _as_text(cell: Any) -> str:
    if isinstance(cell, float):
        return workbook_text(cell)
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, datetime.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return unicodedata.normalize("NFC", str(cell))
