"""The float32 matrix of the candidates, made a block at a time."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from cabc_backend.outcomes.samples import Scale
from cabc_backend.runtime.errors import InputError
from cabc_backend.tables.columns import blocks
from cabc_backend.tables.dataset import CONSTANT, EMPTY
from cabc_backend.tables.names import listed

Tick = Callable[[], None]


def no_tick() -> None:
    """For callers that never cancel."""


class Block(NamedTuple):
    """Columns as float64 of shape (n_columns, n_rows), and the extremes of each; NaN if it is empty or no feature."""

    values: np.ndarray
    low: np.ndarray
    high: np.ndarray


class Matrix(NamedTuple):
    """The values of the columns that vary, their places among those offered, and the others' fates."""

    values: np.ndarray
    scale: Scale
    kept: np.ndarray
    fates: dict[str, str]

    def without(self, places: Sequence[int]) -> "Matrix":
        """The others. They move up within `values`, since a copy would double the memory."""
        if not places:
            return self
        stay = np.delete(np.arange(len(self.kept)), places)
        for part in blocks(len(stay), self.values.shape[1]):
            if part.stop > min(places):
                self.values[part] = self.values[stay[part]]
        scale = Scale(self.scale.offset[stay], self.scale.exponent[stay])
        return Matrix(self.values[: len(stay)], scale, self.kept[stay], self.fates)


def read_matrix(read: Callable[[slice], Block], names: Sequence[str], n_rows: int, tick: Tick = no_tick) -> Matrix:
    """Condition the columns `names` for float32, and leave out the constant and the empty ones.

    `read` gives a run of them. A column whose values share a sign is moved so that the one nearest zero
    becomes zero, and each is scaled by a power of two to at most 1 in magnitude. Order and correlation stay,
    and 1e300, 1e-300 and 1e9 + 1 all fit.
    """
    values = np.empty((len(names), n_rows), np.float32)
    varies = np.zeros(len(names), bool)
    scale = Scale(np.zeros(len(names)), np.zeros(len(names), np.int32))
    fates, filled = {}, 0
    for part in blocks(len(names), n_rows):
        tick()
        block, low, high = read(part)
        if len(infinite := np.flatnonzero(np.isinf(low) | np.isinf(high))):
            raise InputError(
                f"There are infinite values in {listed([names[part.start + i] for i in infinite])}; "
                "replace them with numbers or missing values, or exclude the column."
            )
        varies[part] = keep = low < high
        for place in np.flatnonzero(~keep).tolist():
            fates[names[part.start + place]] = EMPTY if np.isnan(low[place]) else CONSTANT
        if not keep.all():
            block, low, high = block[keep], low[keep], high[keep]
        shift = np.clip(0, low, high)
        block -= shift[:, None]
        _, exponent = np.frexp(np.maximum(high - shift, shift - low))
        places = slice(filled, filled + len(block))
        values[places] = np.ldexp(block, -exponent[:, None], out=block)
        scale.offset[places], scale.exponent[places] = shift, exponent
        filled += len(block)
    return Matrix(values[:filled], Scale(scale.offset[:filled], scale.exponent[:filled]), np.flatnonzero(varies), fates)
