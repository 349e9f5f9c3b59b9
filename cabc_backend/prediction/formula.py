"""A linear model as spreadsheet formulas, which give the scores that a prediction does."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import singledispatch
from itertools import count
from typing import NamedTuple

import numpy as np
from xlsxwriter.utility import xl_col_to_name

from cabc_backend.models.ridge import LinearModel
from cabc_backend.outcomes.classes import ClassReadout
from cabc_backend.outcomes.outcome import Readout
from cabc_backend.outcomes.survival import SurvivalReadout
from cabc_backend.prediction.locked import LockedModel
from cabc_backend.tables.names import folded, listed

_LONGEST_SUM = 7500  # Excel takes formulas of 8,192 characters
_LONGEST_TEXT = 120  # and texts in them of 255, in which a quote or a rare letter counts twice
_MOST_CELLS = 2000  # features times scores; a longer formula is of use to no one
_LARGEST_EXPONENT = 900  # of 2; beyond it, values or their weights do not fit a cell


class Cell(NamedTuple):
    """A column's letter, its heading, and its formula in row 2."""

    letter: str
    title: str
    formula: str


@dataclass(frozen=True)
class Formula:
    """A sheet with headings in row 1 and a sample in each further row.

    Attributes
    ----------
    inputs
        Each feature's column letter and name.
    cells
        The columns that follow. Where a sum is too long for one cell, its parts come first.
    note
        How to use it, in a paragraph.
    """

    inputs: list[tuple[str, str]]
    cells: list[Cell]
    note: str

    def text(self) -> str:
        """All of it, to read and to copy from."""
        inputs = [f"{letter}2: {name!r}" for letter, name in self.inputs]
        cells = [f"{cell.letter}2, {cell.title!r}:\n{cell.formula}" for cell in self.cells]
        return "\n\n".join([self.note, "\n".join(inputs), *cells]) + "\n"


class _Sheet:
    """Hands out the columns after the inputs."""

    def __init__(self, n_inputs: int) -> None:
        self.cells: list[Cell] = []
        self._columns = count(n_inputs)

    def add(self, title: str, expression: str) -> str:
        """Give a column to an expression, and return the reference to it."""
        self.cells.append(Cell(xl_col_to_name(next(self._columns)), title, f"={expression}"))
        return f"{self.cells[-1].letter}2"

    def total(self, parts: list[str]) -> str:
        """A sum that is short enough for a cell."""
        runs = [""]
        for part in parts:
            if len(runs[-1]) + len(part) > _LONGEST_SUM:
                runs.append("")
            runs[-1] += part
        if len(runs) == 1:
            return runs[0].removeprefix("+")
        return "+".join(self.add(f"part {len(self.cells) + 1}", run.removeprefix("+")) for run in runs)


def formula_of(model: LockedModel) -> Formula | None:
    """The formula, if the model is linear and has from one to a few thousand features."""
    fitted, panel = model.panel_model, model.panel
    linear, calibration = fitted.model, fitted.calibration
    if not isinstance(linear, LinearModel) or not 0 < len(panel) * len(calibration.slopes) <= _MOST_CELLS:
        return None
    if np.abs(fitted.scale.exponent).max() > _LARGEST_EXPONENT:
        return None
    letters, sheet, sums = [xl_col_to_name(place) for place in range(len(panel))], _Sheet(len(panel)), []
    for weights, slope, constant in zip(linear.weights, calibration.slopes, calibration.intercepts, strict=True):
        parts: list[str] = []
        for place, letter in enumerate(letters):
            points = _of_text if panel[place] in model.inputs.categories else _of_number
            own_constant, own_parts = points(model, linear, slope * weights, place, f"{letter}2")
            constant, parts = constant + own_constant, parts + own_parts
        sums.append(sheet.total([_signed(constant), *parts]))
    _read_out(model.readout, sums, sheet)
    note = (
        "Put a sample's values in row 2 of a spreadsheet, and the formulas in the cells named; copy them down for more "
        "samples. An empty cell is filled as in training. Nothing here checks that the values are on the right scale."
    )
    if normalised := [panel[place] for place in fitted.normalised_features]:
        note += f" The values of {listed(normalised)} must be the normalised ones, as in the reduced table."
    return Formula(list(zip(letters, panel, strict=True)), sheet.cells, note)


def _of_number(
    model: LockedModel, linear: LinearModel, weights: np.ndarray, place: int, cell: str
) -> tuple[float, list[str]]:
    """Straight lines between knots, flat beyond them, are a constant and a weighted sum of distances to the knots."""
    fitted, (term,) = model.panel_model, np.flatnonzero(linear.encoding.terms.features == place)
    offset, exponent = fitted.scale.offset[place], fitted.scale.exponent[place]
    scaled, first = np.unique(linear.encoding.knots[term].astype(np.float64), return_index=True)
    heights = weights[term] * linear.encoding.heights[term, first].astype(np.float64)
    if len(scaled) == 1:
        return heights[0], []
    bends = np.diff(np.ldexp(np.diff(heights) / np.diff(scaled), -exponent), prepend=0, append=0) / 2
    # An offset can be far larger than the spread, and needs the digits for both.
    digits = int(np.clip(9 + np.log10(1 + abs(offset) / np.ldexp(np.ptp(scaled), exponent)), 9, 15))
    fill, *knots = (f"{value:.{digits}G}" for value in offset + np.ldexp([fitted.fills[place], *scaled], exponent))
    value = f'MEDIAN({knots[0]},IF({cell}="",{fill},1*{cell}),{knots[-1]})'
    factors = ";".join(f"{bend:.10G}" for bend in bends)
    return (heights[0] + heights[-1]) / 2, [f"+SUMPRODUCT({{{factors}}},ABS({value}-{{{';'.join(knots)}}}))"]


def _of_text(
    model: LockedModel, linear: LinearModel, weights: np.ndarray, place: int, cell: str
) -> tuple[float, list[str]]:
    """Each category against the most frequent one, which any unknown one counts as."""
    categories, own = model.inputs.categories[model.panel[place]], linear.encoding.terms.features == place
    values = np.zeros((len(model.panel), len(categories)), np.float32)
    values[place] = np.ldexp(np.arange(len(categories)), -model.panel_model.scale.exponent[place])
    points = weights[own] @ linear.encoding.apply(values)[own]
    tidy = f"LOWER(TRIM({cell}))" if len(set(map(folded, categories))) == len(categories) else f"TRIM({cell})"
    parts = [
        f"{_signed(each - points[0])}*EXACT({tidy},{tidy.replace(cell, _quoted(name))})"
        for name, each in zip(categories[1:], points[1:], strict=True)
    ]
    return points[0], parts


@singledispatch
def _read_out(readout: Readout, sums: Sequence[str], sheet: _Sheet) -> None:
    """Add the columns of the predictions table, given an expression for each calibrated score."""
    sheet.add("score", sums[0])


@_read_out.register
def _(readout: ClassReadout, sums: Sequence[str], sheet: _Sheet) -> None:
    labels, odds = [_quoted(label) for label in readout.labels], [f"1/(1+EXP(-({each})))" for each in sums]
    if len(labels) == 2:
        score = sheet.add("score", odds[0])
        sheet.add("predicted", f"IF({score}>{readout.cutoffs[1]:.15G},{labels[1]},{labels[0]})")
        return
    alone = [sheet.add(f"{label} against the rest", each) for label, each in zip(readout.labels, odds, strict=True)]
    leads = [
        sheet.add(f"{label} over its cut-off", f"{each}/{cutoff:.15G}")
        for label, each, cutoff in zip(readout.labels, alone, readout.cutoffs, strict=True)
    ]
    for label, each in zip(readout.labels, alone, strict=True):
        sheet.add(f"probability_{label}", f"{each}/SUM({alone[0]}:{alone[-1]})")
    span = f"{leads[0]}:{leads[-1]}"
    sheet.add("predicted", f"CHOOSE(MATCH(MAX({span}),{span},0),{','.join(labels)})")


@_read_out.register
def _(readout: SurvivalReadout, sums: Sequence[str], sheet: _Sheet) -> None:
    score = sheet.add("score", sums[0])
    sheet.add("risk_group", f'IF({score}>{readout.median_risk:.15G},"high","low")')
    sheet.add("survival", f"{readout.outputs(np.zeros((1, 1)))[0, 2]:.15G}^EXP({score})")


def _signed(number: float) -> str:
    return f"{number:+.10G}"


def _quoted(text: str) -> str:
    pieces = [text[start : start + _LONGEST_TEXT] for start in range(0, len(text), _LONGEST_TEXT)] or [""]
    return "&".join('"' + piece.replace('"', '""') + '"' for piece in pieces)
