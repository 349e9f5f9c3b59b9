"""GenePattern's GCT and CLS files."""

import re
from dataclasses import replace

from cabc_backend.files.grid import grid_of_tabs
from cabc_backend.files.header import split_header
from cabc_backend.files.matrices import matrix_of_rows, text_table
from cabc_backend.files.model import Loaded, Request
from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.names import NameIndex, listed

GCT = re.compile(r'"?#1\.[23]"?\s')
CLS = re.compile(r"(\d+)[ \t]+(\d+)[ \t]+1\s*\n#(.*)\n")

_MISSING = ("-666", "-666.0")  # what cmapPy writes in the metadata; among the values it is a number


def read_gct(text: str, request: Request) -> Loaded:
    """A GCT 1.2 or 1.3 file. The latter has rows that describe the samples."""
    grid = grid_of_tabs(text)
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
    first = 1 + n_descriptions
    loaded = matrix_of_rows(header, body[n_annotations:], range(first, len(header)), request, _MISSING)
    if not n_annotations:
        return loaded
    rows = [body.row(row).to_pylist() for row in range(n_annotations)]
    described = [(row[0], row[first : len(header)]) for row in rows]
    return replace(loaded, samples=text_table([("sample", loaded.table.schema.names[1:]), *described], _MISSING))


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
    meanings = _meanings(seen, classes)
    if meanings is None:
        raise InputError(
            f"it is not clear which of the labels {listed(seen)} is which of the classes {listed(classes)}; "
            "write the class names themselves, as words, in lines 2 and 3."
        )
    return [meanings[seen.index(label)] for label in labels]


def _meanings(labels: list[str], classes: list[str]) -> list[str] | None:
    """The class of each distinct label, or None if programs would disagree.

    GSEA gives the classes to the labels in order of first appearance, and GenePattern takes numbers for places from 0.
    """
    by_appearance = classes if len(labels) == len(classes) else None
    are_places = set(labels) <= {str(place) for place in range(len(classes))}
    by_place = [classes[int(label)] for label in labels] if are_places else None
    spelt = [classes[at] for at in map(NameIndex(classes).get, labels) if at is not None]
    if len(spelt) == len(labels):
        return spelt if by_place is None or spelt in (by_place, by_appearance) else None
    if by_appearance is None or by_place not in (None, by_appearance):
        return None
    for label, name in zip(labels, classes, strict=True):  # N for Normal must not become Tumor
        abbreviated = [other for other in classes if other.casefold().startswith(label.casefold())]
        if by_place is None and abbreviated and name not in abbreviated:
            return None
    return by_appearance
