"""Scales with round ticks, and plots on them."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from cabc_backend.report.figures.drawing import (
    FAINT,
    GREY,
    LINE,
    WIDTH,
    Drawing,
    Pen,
    Point,
    dot,
    fitted,
    widest,
)

MOST_BARS = 25
_BESIDE_ROWS = 270  # pixels, for names and remarks together
_LARGEST = 1e305  # an axis ends here, so that its round ends are still numbers
_SKEWED = 10  # the largest value over the median, from which an axis is logarithmic

Values = Any  # a number or several, in a list, an array or an Arrow column; None and NaN are not drawn


def floats(values: Values) -> np.ndarray:
    """Values as an array, with NaN where one is missing."""
    return np.atleast_1d(np.asarray(values, np.float64))


class Axis(NamedTuple):
    """A scale from `low` to `high`, with the labels of its ticks by their values."""

    label: str
    low: float
    high: float
    ticks: dict[float, str]
    is_logarithmic: bool = False

    def shares(self, values: Values) -> np.ndarray:
        """How far along the axis the values lie. Those beyond an end lie at it."""
        scale: Callable[[Any], Any] = np.log if self.is_logarithmic else np.asarray
        inside, low, high = map(scale, (np.clip(floats(values), self.low, self.high), self.low, self.high))
        return (inside / 2 - low / 2) / (high / 2 - low / 2)  # halves, whose difference cannot overflow


def _finite(parts: Sequence[Values]) -> np.ndarray:
    values = np.concatenate([floats(part) for part in parts])
    values = values[np.isfinite(values)].clip(-_LARGEST, _LARGEST)
    return np.where(np.abs(values) < 1 / _LARGEST, 0, values)


def _tick(value: float) -> str:
    for size, letter in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if 1e4 <= abs(value) < 1e12 and abs(value) >= size:
            return f"{value / size:.10g}{letter}"
    return f"{value:z,.10g}"


def linear(label: str, *parts: Values) -> Axis:
    """An axis between round numbers that holds all the values."""
    values = _finite(parts)
    low, high = (float(values.min()), float(values.max())) if len(values) else (0.0, 1.0)
    if high - low <= 1e-9 * abs(high):
        low, high = low - (abs(low) or 1) / 2, high + (abs(high) or 1) / 2
    power = 10.0 ** math.floor(math.log10((high - low) / 6))
    step = next(factor * power for factor in (1, 2, 5, 10) if (high - low) / (factor * power) <= 6.001)
    ticks = [count * step for count in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]
    return Axis(label, ticks[0], ticks[-1], {tick: _tick(tick) for tick in ticks})


def logarithmic(label: str, *parts: Values) -> Axis:
    """A logarithmic axis that holds the positive values, with a little room to either side."""
    values = _finite(parts)
    values = values[values > 0] if (values > 0).any() else floats(1)
    low, high = float(values.min()) / 1.3, float(values.max()) * 1.3
    powers = range(math.floor(math.log10(low)), math.floor(math.log10(high)) + 1)
    factors = (1, 1.5, 2, 3, 5, 7) if high / low < 8 else (1, 2, 5) if high / low < 500 else (1,)
    ticks = [tick for power in powers for factor in factors if low <= (tick := factor * 10.0**power) <= high]
    labels = {tick: _tick(tick) for tick in ticks[:: 1 + len(ticks) // 10]}
    return Axis(f"{label} (log scale)", low, high, labels, is_logarithmic=True)


def is_skewed(values: np.ndarray) -> bool:
    """Whether a linear axis would press most of the positive values against zero."""
    positive = values[values > 0]
    return len(positive) > 2 and bool(positive.max() / _SKEWED > np.quantile(positive, 0.5, method="lower"))


def proportion(label: str) -> Axis:
    """An axis from 0 to 100%."""
    return Axis(label, 0, 1, {step / 4: f"{step / 4:.0%}" for step in range(5)})


class Plot:
    """A pair of axes, added at the bottom of a drawing. `left` and `right` are the margins beside it."""

    def __init__(
        self, drawing: Drawing, x: Axis, y: Axis, height: float = 230, left: float = 0, right: float = 22
    ) -> None:
        self.drawing, self.x, self.y = drawing, x, y
        self.left, self.right = max(left, 30 + widest(list(y.ticks.values()))), WIDTH - right
        self.top, self.bottom = drawing.bottom + 8, drawing.bottom + 8 + height
        across, down = self.across(list(x.ticks)), self.down(list(y.ticks))
        grid = [[(at, self.top), (at, self.bottom)] for at in across]
        drawing.lines(grid + [[(self.left, at), (self.right, at)] for at in down], Pen(FAINT, width=1))
        drawing.lines([[(self.left, self.bottom), (self.right, self.bottom)]], Pen(GREY, width=1))
        labels = list(x.ticks.values())
        every = math.ceil((widest(labels) + 6) / np.diff(across).min(initial=WIDTH))
        for at, label in list(zip(across, labels, strict=True))[::every]:
            drawing.text(min(at, WIDTH - widest([label]) / 2), self.bottom + 12, label, "middle", GREY)
        for at, label in zip(down, y.ticks.values(), strict=True):
            drawing.text(self.left - 6, at, label, "end", GREY)
        label = fitted(x.label, WIDTH - 16)
        drawing.text(min((self.left + self.right) / 2, WIDTH - widest([label]) / 2), self.bottom + 30, label, "middle")
        if y.label:
            drawing.text(12, (self.top + self.bottom) / 2, fitted(y.label, height + 16), "middle", turn=90)
        drawing.bottom = self.bottom + 38

    @classmethod
    def of_rows(
        cls, drawing: Drawing, x: Axis, names: Sequence[str], remarks: Sequence[str] = (), step: float = LINE + 2
    ) -> "Plot":
        """A plot whose y is the number of a named row, from 0 at the top. `remarks` stand to the right."""
        labels = [fitted(name, _BESIDE_ROWS - widest(remarks)) for name in names]
        rows = Axis("", -0.5, len(names) - 0.5, {})
        plot = cls(drawing, x, rows, step * len(names), widest(labels) + 16, max(22, widest(remarks) + 16))
        plot.top, plot.bottom = plot.bottom, plot.top
        heights = plot.down(range(len(names)))
        for at, label in zip(heights, labels, strict=True):
            drawing.text(plot.left - 8, at, label, "end")
        for at, remark in zip(heights, remarks, strict=False):
            drawing.text(WIDTH - 4, at, remark, "end", GREY)
        return plot

    def across(self, xs: Values) -> np.ndarray:
        """The pixels from the left."""
        return self.left + self.x.shares(xs) * (self.right - self.left)

    def down(self, ys: Values) -> np.ndarray:
        """The pixels from the top."""
        return self.bottom + self.y.shares(ys) * (self.top - self.bottom)

    def _points(self, xs: Values, ys: Values) -> list[Point]:
        points = np.column_stack(np.broadcast_arrays(self.across(xs), self.down(ys)))
        return points[~np.isnan(points).any(axis=1)].tolist()

    def line(self, xs: Values, ys: Values, pen: Pen) -> None:
        self.drawing.lines([self._points(xs, ys)], pen)

    def dots(self, xs: Values, ys: Values, pen: Pen, opacity: float = 1) -> None:
        self.drawing.dots(self._points(xs, ys), pen, opacity)

    def band(self, xs: Values, lows: Values, highs: Values, colour: str, opacity: float = 0.15) -> None:
        """Fill the area between two lines."""
        self.drawing.area(self._points(xs, lows) + self._points(xs, highs)[::-1], colour, opacity)

    def level(self, y: float, pen: Pen) -> None:
        """A horizontal line."""
        self.line([self.x.low, self.x.high], y, pen)

    def upright(self, x: float, pen: Pen) -> None:
        """A vertical line."""
        self.line(x, [self.y.low, self.y.high], pen)

    def bar(self, row: float, start: float, end: float, colour: str) -> None:
        self.band([start, end], row - 0.36, row + 0.36, colour, 1)

    def interval(self, row: float, value: Values, low: Values, high: Values, colour: str) -> None:
        """A dot on a horizontal line."""
        self.line([low, high], row, Pen(colour))
        self.dots(value, row, dot(colour))
