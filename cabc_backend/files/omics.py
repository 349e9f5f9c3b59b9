"""GenePattern's GCT and CLS files, and GEO's series matrix."""

import re
from collections import defaultdict
from dataclasses import replace

import numpy as np
import pyarrow as pa

from cabc_backend.files.cells import table_of_rows
from cabc_backend.files.grid import grid_of_text
from cabc_backend.files.header import split_header
from cabc_backend.files.model import Loaded, Request
from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.names import NameIndex, counted, distinct, listed

GCT = re.compile(r'"?#1\.[23]"?\s')
SERIES_MATRIX = re.compile(r'"?!(Series|Sample)_')
CLS = re.compile(r"(\d+)[ \t]+(\d+)[ \t]+1\s*\n#(.*)\n")

_BEGIN, _END = "!series_matrix_table_begin", "!series_matrix_table_end"


def read_gct(text: str, request: Request) -> Loaded:
    """A GCT 1.2 or 1.3 file. The latter has rows that describe the samples."""
    grid = grid_of_text(text, "\t")
    sizes = " ".join(grid.row(1).to_pylist()).split() if len(grid) > 2 else []
    if len(sizes) not in (2, 4) or not all(map(str.isdecimal, sizes)):
        raise InputError("line 2 of a GCT file must give the numbers of features and samples; mend it.")
    n_features, n_samples, n_descriptions, n_annotations = [*map(int, sizes), 1, 0][:4]
    header, body = split_header(grid, 3)
    found = (len(body) - n_annotations, len(header) - 1 - n_descriptions)
    if found != (n_features, n_samples) or not n_features:
        raise InputError(
            f"line 2 announces {n_features:,} features and {n_samples:,} samples, but the file has "
            f"{found[0]:,} and {found[1]:,}; copy it again if it is cut short, or else correct that line."
        )
    loaded = table_of_rows(header, body[n_annotations:], replace(request, features_in_rows=True))
    names, first = loaded.table.schema.names, 1 + n_descriptions
    named_by = 0 if request.id_column is None else NameIndex(names).find(request.id_column, "id")
    table = loaded.table.select([named_by, *range(first, len(names))])
    rows = [body.row(row).to_pylist() for row in range(n_annotations)]
    described = [(row[0], row[first : len(names)]) for row in rows]
    return replace(loaded, table=table, samples=_sample_table(names[first:], described) if rows else None)


def read_cls(text: str) -> list[str]:
    """The class of each sample, in the order of the samples."""
    head = CLS.match(text)
    assert head
    n_samples, classes, labels = int(head[1]), head[3].split(), text[head.end() :].split()
    if (len(labels), len(classes)) != (n_samples, int(head[2])):
        raise InputError(
            f"line 1 announces {n_samples:,} samples and {head[2]} classes, but the file has {len(labels):,} "
            f"and {len(classes)}; copy it again if it is cut short, or else correct that line."
        )
    seen = list(dict.fromkeys(labels))
    codes = [str(code) for code in range(len(classes))]
    if set(seen) <= set(classes):
        return labels
    # GSEA names the labels in order of first appearance, and other programs count from 0.
    if len(seen) != len(classes) or (set(seen) == set(codes) and seen != codes):
        raise InputError(
            f"it is not clear which of the labels {listed(seen)} is which of the classes {listed(classes)}; "
            "write the class names themselves in line 3."
        )
    return [classes[seen.index(label)] for label in labels]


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
    return _sample_table(ids, list(described.items()))


def read_series_matrix(text: str, request: Request) -> Loaded:
    """A series matrix's table, with its samples."""
    samples = read_series_samples(text)
    begin, end = text.index(_BEGIN), text.index(_END)
    lines = text[text.find("\n", begin) : text.rfind("\n", 0, end)]
    if "\n" not in lines.strip():
        raise InputError(
            f"this GEO series matrix describes {counted(samples.num_rows, 'sample')} but its table is empty, "
            "as is usual for RNA-seq; download the counts from the series' supplementary files, and give "
            "that table with --features-in-rows and this file with --samples."
        )
    grid = grid_of_text("\n" * text.count("\n", 0, begin) + lines, "\t")
    header, body = split_header(grid, int(grid.numbers[np.flatnonzero(grid.reach())[0]]))
    return replace(table_of_rows(header, body, replace(request, features_in_rows=True)), samples=samples)


def _sample_table(ids: list[str], described: list[tuple[str, list[str]]]) -> pa.Table:
    names, columns = zip(("sample", ids), *described, strict=True)
    return pa.table(
        [pa.array([value or None for value in column], pa.string()) for column in columns],
        names=distinct(names),
    )
