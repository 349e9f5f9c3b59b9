"""Reading a model's columns from a table, by the rules of training. A row's values depend on no other row."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from cabc_backend.models.panel_model import PanelModel
from cabc_backend.preprocess.counts import are_whole
from cabc_backend.results.port import positions_of
from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.categories import category_codes
from cabc_backend.tables.columns import NUMBER, Texts, kind_of, read_numbers
from cabc_backend.tables.dataset import EMPTY, TEXT
from cabc_backend.tables.matrix import Tick, no_tick
from cabc_backend.tables.names import counted, listed
from cabc_backend.tables.numeric_roles import MISSING_CODES

# The share of the references that a table may lack. A median hardly moves without some; a total misses their counts.
_DISPENSABLE = {"median of ratios": 0.25, "total": 0.02}


@dataclass(frozen=True)
class Inputs:
    """What training knew of the model's columns.

    Attributes
    ----------
    categories
        For each text feature, the names of its categories by code.
    lowest
        Each numeric feature's lowest raw value, which tells whether -999 is a code for missing.
    substitutes
        The features outside the panel that correlated with each.
    reference_shares
        If rows are scaled by their total, each reference's mean share of it; otherwise empty.
    whole_counts
        Whether the values to be normalised were counts without fractions.
    """

    categories: dict[str, list[str]]
    lowest: dict[str, float]
    substitutes: dict[str, list[str]]
    reference_shares: list[float]
    whole_counts: bool


class NumberReader:
    """Reads some rows of numeric columns, whatever their type. A column that the table lacks is at the position -1."""

    def __init__(self, table: pa.Table, rows: np.ndarray | None = None) -> None:
        self.table, self.names, self._types = table, table.schema.names, table.schema.types
        self.rows = np.arange(table.num_rows) if rows is None else rows

    def read(self, positions: np.ndarray) -> np.ndarray:
        """As float64 of shape (len(positions), n_rows), with NaN where missing."""
        kinds = np.array([EMPTY if at < 0 else kind_of(self._types[at]) for at in positions.tolist()], str)
        if len(unfit := positions[~np.isin(kinds, (NUMBER, TEXT, EMPTY))]):
            raise InputError(
                f"The column {self.names[unfit[0]]!r} has the type {self._types[unfit[0]]} and the model needs numbers."
            )
        values = np.full((len(positions), self.table.num_rows), np.nan)
        if not len(self.rows):
            return values
        values[kinds == NUMBER] = read_numbers(self.table, self._types, positions[kinds == NUMBER].tolist())
        if (kinds == TEXT).any():
            values[kinds == TEXT] = self._of_texts(positions[kinds == TEXT].tolist())
        values = values if len(self.rows) == values.shape[1] else values[:, self.rows]
        self.refuse(np.isinf(values), positions, "an infinite value", "replace it with a number or leave it empty")
        return values

    def _of_texts(self, positions: list[int]) -> np.ndarray:
        texts = Texts(self.table.select(positions))
        numbers, is_word = texts.numbers_or_flags()
        if (is_word := is_word[:, self.rows]).any():
            place, row = np.argwhere(is_word)[0]
            word = texts.words[texts.codes[place, self.rows[row]]].as_py()
            advice = "write a number, with a decimal point and no commas, or leave the cell empty"
            self.refuse(is_word, positions, f"{word!r}, which is no number,", advice)
        return numbers

    def refuse(self, cells: np.ndarray, positions: Sequence[int] | np.ndarray, what: str, advice: str) -> None:
        """Raise an InputError that names the first of these cells, if there is one."""
        if cells.any():
            place, row = np.argwhere(cells)[0]
            raise InputError(
                f"The column {self.names[positions[place]]!r} has {what} in row {self.rows[row] + 1}; {advice}."
            )


class PanelValues:
    """A model's columns in a table. The arrays have the shape (n_selected, n_rows).

    Attributes
    ----------
    raw
        With NaN where missing, and text as codes.
    unknown
        Where a cell holds a category that training did not see. It counts as missing.
    warnings
        Whole sentences on what `normalised` had to do without.
    """

    def __init__(self, reader: NumberReader, model: PanelModel, inputs: Inputs, tick: Tick = no_tick) -> None:
        self.reader, self._model, self._inputs, self._tick = reader, model, inputs, tick
        self.warnings: list[str] = []
        self._positions = np.array(positions_of(reader.names, model.columns), np.int64)
        panel, positions = model.panel, self._positions[: len(model.panel)]
        if (positions < 0).any():
            raise _lacking([name for name, at in zip(panel, positions, strict=True) if at < 0], inputs)
        is_text = np.array([name in inputs.categories for name in panel], bool)
        self.raw = reader.read(np.where(is_text, -1, positions))
        self.unknown = np.zeros(self.raw.shape, bool)
        for place, (name, values) in enumerate(zip(panel, self.raw, strict=True)):
            if is_text[place]:
                column = reader.table.column(int(positions[place]))
                values[:] = category_codes(column, name, inputs.categories[name])[reader.rows]
                self.unknown[place] = np.isnan(values) & np.isnan(category_codes(column, name, [""])[reader.rows])
            else:
                values[np.isin(values, MISSING_CODES) & (values / 10 < inputs.lowest[name])] = np.nan

    @cached_property
    def is_normalised_already(self) -> bool:
        """Whether the values that are to be normalised have signs or fractions that training's had not."""
        if self._model.normaliser is None:
            return False
        values = self.raw[self._model.normalised_features]
        if (values < 0).any():
            return True
        if not self._inputs.whole_counts:
            return False
        amounts = values[values > 0]
        return 2 * are_whole(amounts[:, None]).sum() < len(amounts)

    def refuse_normalised(self, advice: str, *, even_fractions: bool = True) -> None:
        """Refuse values that would be normalised a second time."""
        features = self._model.normalised_features
        values, advice = self.raw[features], f"the selection was made on raw values and normalises them; {advice}"
        self.reader.refuse(values < 0, self._positions[features], "a negative value", advice)
        if even_fractions and self.is_normalised_already:
            self.reader.refuse(values % 1 > 0, self._positions[features], "a fraction, and so no count,", advice)

    @cached_property
    def size_factors(self) -> np.ndarray:
        """What the normalisation divides each row by."""
        normaliser, n_rows = self._model.normaliser, len(self.reader.rows)
        if normaliser is None or not n_rows:
            return np.ones(n_rows)
        self._check_references(normaliser.method, normaliser.references)
        return normaliser.size_factors(self._amounts, n_rows)

    def normalised(self) -> np.ndarray:
        """The values as the model takes them. Gaps stay."""
        return self._model.normalised(self.raw, self.size_factors)

    def _amounts(self, references: np.ndarray) -> np.ndarray:
        self._tick()
        positions = self._positions[references]
        values = self.reader.read(positions)
        if (values < 0).any():
            values[np.isin(values, MISSING_CODES)] = np.nan
            self.reader.refuse(values < 0, positions, "a negative value", "the normalisation needs values from 0 up")
        return values

    def _check_references(self, method: str, references: np.ndarray) -> None:
        is_absent = self._positions[references] < 0
        if not is_absent.any():
            return
        absent = [self._model.columns[reference] for reference in references[is_absent]]
        lacks = (
            f"A sample is normalised by its values in {counted(len(references), 'column')}, and the table lacks "
            f"{len(absent):,} of them: {listed(absent)}"
        )
        share = np.average(is_absent, weights=self._inputs.reference_shares or None)
        if method not in _DISPENSABLE or share > _DISPENSABLE[method]:
            raise InputError(
                f"{lacks}; give the whole table and not only the panel, with zeros for features that were not found. "
                'The model\'s file lists them all under "references".'
            )
        self.warnings.append(f"{lacks}. The others were used, which can change the values a little.")


def _lacking(missing: list[str], inputs: Inputs) -> InputError:
    stand_ins = [
        f"{name!r} correlated with {listed(inputs.substitutes[name])}"
        for name in missing[:5]
        if name in inputs.substitutes
    ]
    instead = (
        f"In training, {'; '.join(stand_ins)}. To use a substitute, exclude the missing column and select again."
        if stand_ins
        else "Training found no substitute. If it cannot be measured, exclude it and select again."
    )
    return InputError(
        f"The table lacks {counted(len(missing), 'column')} of the panel, {listed(missing)}; add or rename columns, "
        f"and check whether the features are in rows. {instead}"
    )
