"""Tables in long form, with a row for each sample and feature, as Olink and tidy R code write them."""

import re
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.fields import ROW_ID
from cabc_backend.runtime.limits import check_table
from cabc_backend.tables.columns import NUMBER, kind_of, read_names, read_numbers
from cabc_backend.tables.dataset import TEXT
from cabc_backend.tables.layout import columns_of, describe_features
from cabc_backend.tables.names import counted, distinct, find_column, is_id_name, listed
from cabc_backend.tables.study import Study

_FEATURE = re.compile(
    r"(?i)(assay|olink|analyte|gene|protein|peptide|metabolite|compound|lipid|cytokine|(bio)?marker|feature|variable"
    r"|probe|transcript|taxon|otu|asv)[ _.]?(id|name|symbol)?"
)
_VALUE = re.compile(r"(?i)npx|value|intensity|abundance|expression|concentration|counts?|tpm|fpkm")
_MOST_COLUMNS = 60  # a wider table has its features in columns
_FEWEST_FEATURES = 3
_MOST_MEASURES = 3  # with more, the rows may well be samples, such as each animal under each compound
_LEAST_FILLED = 0.5  # of the pairs of sample and feature


class _Key(NamedTuple):
    """A column as its distinct values in order of appearance, each row's code, and each value's first row."""

    name: str
    values: list[str]
    codes: np.ndarray
    first_rows: np.ndarray


def from_long_form(table: pa.Table, values: str | None = None) -> Study | None:
    """The table with a row per sample, or None if it is not in long form.

    It is if a column of ids and one named like "assay" or "gene" cross: most samples have a row for most features.
    `values` names the column of measurements. Columns with one value per sample become annotations.
    """
    keys = _find_keys(table) if table.num_columns <= _MOST_COLUMNS else None
    if keys is None:
        if values is not None:
            raise InputError(
                f"{values!r} is set as the values of a table in long form, but no columns cross as samples and "
                "features do; name these two columns sample and feature."
            )
        return None
    sample, feature = keys
    others = [
        field.name
        for field in table.schema
        if field.name not in (sample.name, feature.name, ROW_ID) and kind_of(field.type) in (NUMBER, TEXT)
    ]
    codes = {name: _key(table, name).codes for name in others}
    per_sample = [name for name in others if _follows(codes[name], sample)]
    per_feature = [name for name in others if name not in per_sample and _follows(codes[name], feature)]
    varying = [name for name in others if name not in per_sample + per_feature]
    value = _value_column(table, varying, values, sample, feature)
    _refuse_repeats(sample, feature)

    check_table(len(sample.values), len(feature.values))
    features = _spread(table, value, sample, feature)
    annotations = table.select([sample.name, *per_sample]).take(sample.first_rows)
    names = distinct([*annotations.schema.names, *(name or "unnamed" for name in feature.values)])
    texts = table.select([name for name in per_feature if kind_of(table.field(name).type) == TEXT])
    note = (
        f"The table is in long form. Read it as {counted(len(sample.values), 'sample')} ({sample.name!r}) with "
        f"{counted(len(features), 'feature')} ({feature.name!r}) and the values in {value!r}."
    )
    if left_out := [name for name in varying + per_feature if name not in (value, *texts.schema.names)]:
        note += f" Left out {listed(left_out)}."
    return Study(
        pa.table([*annotations.columns, *features], names=names),
        sample.name,
        per_sample,
        describe_features(names[annotations.num_columns :], texts.take(feature.first_rows)),
        [note],
    )


def could_be_long(names: list[str]) -> bool:
    """Whether a table with these columns has to be read before its form is known."""
    return len(names) <= _MOST_COLUMNS and any(map(_FEATURE.fullmatch, names)) and any(map(is_id_name, names))


def _find_keys(table: pa.Table) -> tuple[_Key, _Key] | None:
    """The columns of samples and features. Of several pairs, the first that tells most rows apart."""
    names = [field.name for field in table.schema if kind_of(field.type) == TEXT or pa.types.is_integer(field.type)]
    features = [name for name in names if _FEATURE.fullmatch(name) and kind_of(table.field(name).type) == TEXT]
    if not features:
        return None
    features.sort(key=is_id_name)  # IL6 reads better than OID20101
    samples = [_key(table, name) for name in names if is_id_name(name) and not _FEATURE.fullmatch(name)]
    best, most = None, 0
    for feature in (_key(table, name) for name in features):
        for sample in samples:
            n_pairs = len(np.unique(_pairs(sample, feature)))
            crossed = n_pairs >= _LEAST_FILLED * len(sample.values) * len(feature.values)
            if crossed and n_pairs >= _FEWEST_FEATURES * len(sample.values) and n_pairs > max(most, len(table) / 4):
                best, most = (sample, feature), n_pairs
    return best


def _key(table: pa.Table, name: str) -> _Key:
    encoded = pc.dictionary_encode(pa.array(read_names(table[name]), pa.string()))
    codes = encoded.indices.to_numpy().astype(np.int64)
    return _Key(name, encoded.dictionary.to_pylist(), codes, np.unique(codes, return_index=True)[1])


def _pairs(sample: _Key, feature: _Key) -> np.ndarray:
    return feature.codes * len(sample.values) + sample.codes


def _follows(codes: np.ndarray, key: _Key) -> bool:
    """Whether a column has one value for each value of the key."""
    return bool((codes == codes[key.first_rows][key.codes]).all())


def _value_column(table: pa.Table, varying: list[str], given: str | None, sample: _Key, feature: _Key) -> str:
    if given is not None:
        return find_column(table.schema.names, given, "value")
    numeric = [name for name in varying if kind_of(table.field(name).type) == NUMBER and not is_id_name(name)]
    named = [name for name in varying if _VALUE.fullmatch(name)]
    if npx := [name for name in named if name.lower() == "npx"]:  # Olink's, beside raw counts and limits
        likely = npx
    elif named and len(numeric) <= _MOST_MEASURES:
        likely = named
    else:
        likely = numeric
    if len(likely) != 1:
        raise InputError(
            f"The table is in long form, with a row for each {sample.name!r} and {feature.name!r}, and its values "
            f"could be in {listed(likely or varying) or 'no column'}; choose their column with the setting "
            "pivot_values, or switch pivot off if each row is a sample."
        )
    return likely[0]


def _refuse_repeats(sample: _Key, feature: _Key) -> None:
    _, first, counts = np.unique(_pairs(sample, feature), return_index=True, return_counts=True)
    if counts.max() > 1:
        row = first[counts > 1].min()
        raise InputError(
            f"The table is in long form, and has several rows for the sample {sample.values[sample.codes[row]]!r} "
            f"and the feature {feature.values[feature.codes[row]]!r}; keep one row for each pair, or switch pivot "
            "off if each row is a sample."
        )


def _spread(table: pa.Table, value: str, sample: _Key, feature: _Key) -> list[pa.Array]:
    """A column per feature. Values that are not all numbers stay text, to be judged as any column is."""
    shape = len(feature.values), len(sample.values)
    if kind_of(table.field(value).type) == NUMBER:
        matrix = np.full(shape, np.nan)
        (matrix[feature.codes, sample.codes],) = read_numbers(table.select([value]), [table.field(value).type], [0])
        return columns_of(matrix)
    cells = np.full(shape, None)
    cells[feature.codes, sample.codes] = table[value].cast(pa.string()).to_pylist()
    return [pa.array(row, pa.string()) for row in cells]
