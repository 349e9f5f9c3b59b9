"""Tables with their features in rows."""

import re
from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.fields import ROW_ID
from cabc_backend.runtime.limits import check_memory, check_table
from cabc_backend.tables.columns import NUMBER, Texts, blocks, kind_of, read_names, read_numbers
from cabc_backend.tables.dataset import TEXT
from cabc_backend.tables.names import NameIndex, distinct, is_id_name
from cabc_backend.tables.study import Study

_DESCRIBING = re.compile(r"(?i)symbol|descr|title|name|identifier|taxon|lineage|^(gene|protein|assay|uniprot)s?$")
_MOST_DESCRIPTIONS = 2
_NO_DESCRIPTION = ("", "na", "n/a", "nan", "null", "-", "--", "---")


def samples_in_rows(
    features_in_rows: pa.Table, *, names_from: str | None = None, described_by: pa.Table | None = None
) -> Study:
    """Transpose a table with a row per feature and a column per sample.

    The features are named by the column `names_from`, or else by the first; repeated names are numbered.
    They are described by its other text columns, unless `described_by` has such columns. A row with text in it,
    such as a row of class labels, becomes a text column. The first column of the result, "sample", holds the
    former column names.
    """
    table, n_features = features_in_rows, features_in_rows.num_rows
    if not n_features or not table.num_columns:
        raise InputError("The table is empty; give it a row per feature and a column per sample.")
    check_table(table.num_columns, n_features)
    check_memory(8 * table.num_columns * n_features, "Transposing the table")
    headers, types = table.schema.names, table.schema.types
    names_at = 0 if names_from is None else NameIndex(headers).find(names_from, "feature name")
    if kind_of(types[names_at]) not in (NUMBER, TEXT):
        raise InputError(f"The column {headers[names_at]!r} holds no feature names; put the names first.")
    positions = [
        position
        for position, header in enumerate(headers)
        if position != names_at and header != ROW_ID and kind_of(types[position]) in (NUMBER, TEXT)
        if not is_id_name(header)
    ]

    values = np.empty((n_features, len(positions)))
    has_text = np.zeros(n_features, bool)
    samples: list[int] = []
    for position in positions:
        if kind_of(types[position]) == NUMBER:
            (numbers,) = read_numbers(table, types, [position])
        else:
            texts = Texts(table.select([position]))
            (numbers,), (is_word,) = texts.numbers(texts.codes)
            n_numbers = np.count_nonzero(~np.isnan(numbers))
            if not n_numbers or n_numbers < len(np.unique(texts.codes[0, is_word])):
                continue
            has_text |= is_word
        values[:, len(samples)] = numbers
        samples.append(position)
    if not samples:
        raise InputError("No column holds numbers; with features in rows, each sample is a numeric column.")

    columns = columns_of(values[:, : len(samples)])
    if len(worded := np.flatnonzero(has_text)):
        as_text = [table.column(position).cast(pa.string()).take(worded).to_pylist() for position in samples]
        for row, words in zip(worded, zip(*as_text, strict=True), strict=True):
            columns[row] = pa.array(words, pa.string())
    names = [name or f"feature {row}" for row, name in enumerate(read_names(table.column(names_at)), 1)]
    *names, id_name = distinct([*names, "sample"])
    turned = pa.table([pa.array([headers[position] for position in samples]), *columns], names=[id_name, *names])
    if described_by is None:
        others = sorted(set(range(len(headers))) - {names_at, *samples})
        described_by = table.select([at for at in others if kind_of(types[at]) == TEXT and headers[at] != ROW_ID])
    return Study(turned, id_name, descriptions=describe_features(names, described_by))


def columns_of(values: np.ndarray) -> list[pa.Array]:
    """An Arrow column for each row of a matrix, in which NaN is missing."""
    n_columns, length = values.shape
    columns = []
    for part in blocks(n_columns, length):
        flat = pa.array(values[part].ravel(), from_pandas=True)
        columns += [flat.slice(place * length, length) for place in range(part.stop - part.start)]
    return columns


def describe_features(names: Sequence[str], columns: pa.Table) -> dict[str, str]:
    """What the columns say about each feature: those called symbol, description or the like, or else the first."""
    headers = columns.schema.names
    chosen = [at for at, header in enumerate(headers) if _DESCRIBING.search(header)] or list(range(len(headers)))[:1]
    texts = [read_names(columns.column(at)) for at in chosen[:_MOST_DESCRIPTIONS]]
    descriptions = {}
    for name, *cells in zip(names, *texts, strict=True):
        if told := [cell for cell in dict.fromkeys(cells) if cell != name and cell.lower() not in _NO_DESCRIPTION]:
            descriptions[name] = "; ".join(told)
    return descriptions
