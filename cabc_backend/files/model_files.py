"""The files of a locked model: `model.json`, and its formula as text and as a workbook."""

from io import BytesIO
from pathlib import Path

import xlsxwriter

from cabc_backend.files.content import read_bytes, reading
from cabc_backend.prediction.formula import Formula
from cabc_backend.prediction.locked import LockedModel
from cabc_backend.prediction.model_file import from_json
from cabc_backend.runtime.errors import InputError

MODEL, _FORMULA_TEXT, _FORMULA_SHEET = MODEL_FILES = ["model.json", "formula.txt", "formula.xlsx"]


def model_path(given: Path) -> Path:
    """The model's file, given that or a selection's folder."""
    return given / MODEL if given.is_dir() else given


def read_model(path: Path) -> LockedModel:
    """The model in a file, gzipped or not."""
    with reading(path):
        if b"{" not in read_bytes(path, 100):  # spares the reading of a large table given in its place
            raise InputError("this is no model; give the model.json that a selection wrote, and then the table.")
        return from_json(read_bytes(path))


def write_model(text: str, formula: Formula | None, folder: Path) -> None:
    """Write the model's `text` and, if there is one, its formula."""
    (folder / MODEL).write_bytes(text.encode())
    if formula is not None:
        (folder / _FORMULA_TEXT).write_bytes(formula.text().encode())
        (folder / _FORMULA_SHEET).write_bytes(_workbook(formula))


def _workbook(formula: Formula) -> bytes:
    """Names are written as text, whatever they look like. The formulas have no stored result, so they are computed."""
    content = BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet, bold = book.add_worksheet("samples"), book.add_format({"bold": True})
        titles = [name for _, name in formula.inputs] + [cell.title for cell in formula.cells]
        for at, title in enumerate(titles):
            sheet.set_column(at, at, min(max(len(title) + 2, 12), 40))
            sheet.write_string(0, at, title, bold)
        for cell in formula.cells:
            sheet.write_formula(f"{cell.letter}2", cell.formula, value="")
        sheet.freeze_panes(1, 0)
        about = book.add_worksheet("about")
        about.set_column(0, 0, 100)
        about.write_string(0, 0, formula.note, book.add_format({"text_wrap": True}))
    return content.getvalue()
