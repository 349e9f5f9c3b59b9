"""GEO's series matrix, and its data sets (GDS) in the SOFT format."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cabc_backend.files.cells import table_of_rows
from cabc_backend.files.grid import Grid, grid_of_tabs
from cabc_backend.files.header import split_header
from cabc_backend.files.matrices import matrix_of_rows, text_table
from cabc_backend.files.model import Loaded, Request
from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.names import counted

SERIES_MATRIX = re.compile(r'"?!(Series|Sample)_')
SOFT = re.compile(r"\^(DATABASE|DATASET|SERIES|PLATFORM|SAMPLE) *=", re.IGNORECASE)

_BEGIN, _END = "!series_matrix_table_begin", "!series_matrix_table_end"
_SET_BEGIN, _SET_END = "!dataset_table_begin", "!dataset_table_end"


def read_series_samples(text: str) -> pa.Table:
    """A series matrix's samples: accession, title, source, and a column per key of the characteristics."""
    if _BEGIN not in text or _END not in text:
        raise InputError(f"the series matrix has no line {_END}, so it is cut short; download it again.")
    # GEO does not escape quotation marks inside a value, which a CSV reader would stumble over.
    lines = (line.split("\t") for line in text[: text.index(_BEGIN)].split("\n"))
    rows = [[cell.strip().removeprefix('"').removesuffix('"') for cell in line] for line in lines]
    ids = next(([*filter(None, row[1:])] for row in rows if row[0] == "!Sample_geo_accession"), None)
    if not ids:
        raise InputError("the series matrix has no line !Sample_geo_accession; download it again.")
    described: dict[str, list[str]] = defaultdict(lambda: [""] * len(ids))
    for tag, *cells in rows:
        field = re.fullmatch(r"!Sample_(title|source_name|characteristics)(?:_ch(\d))?", tag)
        for sample, cell in enumerate(cells[: len(ids)] if field else []):
            assert field
            key, value = field[1], cell
            if key == "characteristics" and ":" in cell:
                key, value = (part.strip() for part in cell.split(":", 1))
            if value:
                values = described[key if field[2] in (None, "1") else f"{key} (channel {field[2]})"]
                values[sample] = "; ".join(filter(None, [values[sample], value]))
    return text_table([("sample", ids), *described.items()])


def read_series_matrix(text: str, request: Request) -> Loaded:
    """A series matrix's table, with its samples."""
    samples = read_series_samples(text)
    rows = _rows_between(text, _BEGIN, _END)
    if rows is None:
        raise InputError(
            f"this GEO series matrix describes {counted(samples.num_rows, 'sample')} but its table is empty, "
            "as is usual for RNA-seq; download the counts from the series' supplementary files, and give "
            "that table with --features-in-rows and this file with --samples."
        )
    return replace(table_of_rows(*rows, replace(request, features_in_rows=True)), samples=samples)


def read_data_set(text: str, request: Request) -> Loaded:
    """A GDS file. Each type of subset, such as "disease state", becomes a column of its sample table."""
    if not re.search(r"(?im)^\^DATASET", text):
        raise InputError("this SOFT file is no GEO data set (GDS); download the series matrix of the study instead.")
    rows = _rows_between(text, _SET_BEGIN, _SET_END) if _SET_BEGIN in text and _SET_END in text else None
    if rows is None:
        raise InputError(f"the data set has no table that ends in {_SET_END}, so it is cut short; download it again.")
    header, body = rows
    sample_columns = [at for at, name in enumerate(header) if re.fullmatch(r"GSM\d+", name)]
    ids = [header[at] for at in sample_columns]

    described: dict[str, dict[str, str]] = defaultdict(dict)
    for entity in text[: text.index(_SET_BEGIN)].split("\n^"):
        subset = {key: value.strip() for key, value in re.findall(r"(?m)^!subset_(\w+) *=(.*)", entity)}
        for sample in subset.get("sample_id", "").replace(",", " ").split():
            values = described[subset.get("type", "subset")]
            values[sample] = "; ".join(filter(None, [values.get(sample), subset.get("description")]))
    columns = [(kind, [values.get(sample, "") for sample in ids]) for kind, values in described.items()]
    loaded = matrix_of_rows(header, body, sample_columns, request)
    return replace(loaded, samples=text_table([("sample", ids), *columns]) if columns else None)


def _rows_between(text: str, first: str, last: str) -> tuple[list[str], Grid] | None:
    """The header and the rows between two lines, under their numbers in the file. None if there are no rows."""
    begin, end = text.index(first), text.index(last)
    lines = text[text.find("\n", begin) : text.rfind("\n", 0, end)]
    if "\n" not in lines.strip():
        return None
    grid = grid_of_tabs("\n" * text.count("\n", 0, begin) + lines)
    return split_header(grid, int(grid.numbers[np.argmax(grid.reach() > 0)]))
