"""Figures of the panel's features: their effects, and their values class by class."""

from collections.abc import Mapping, Sequence

import numpy as np

from cabc_backend.outcomes.kinds import Effect
from cabc_backend.report.figures.axes import MOST_BARS, Axis, Plot, is_skewed, linear, logarithmic
from cabc_backend.report.figures.drawing import (
    BLUE,
    CHANCE,
    GREY,
    INK,
    PALETTE,
    RED,
    WIDTH,
    Drawing,
    Figure,
    Pen,
    dot,
    fitted,
    widest,
)
from cabc_backend.report.figures.grids import shaded_grid
from cabc_backend.report.words import Record, abridged, amount, percent
from cabc_backend.results.result import Measured

_MOST_STRIPS, _MOST_DOTS, _MOST_CATEGORIES = 4, 60, 6
_STRIP = 11  # pixels
_REACH = 3  # the factor beyond the extreme ratios at which an endless interval leaves the plot


def effects(panel: Sequence[Record], effect: Effect) -> Figure | None:
    """The effects of the panel's best features. A ratio, whose value for no effect is 1, gets a log scale."""
    records = [record for record in panel if record["effect_size"] is not None][:MOST_BARS]
    if not records:
        return None
    values = np.array([[record[f"effect_size{end}"] for end in ("", "_low", "_high")] for record in records], float)
    axis = linear(effect.label, values.ravel(), effect.none)
    if effect.none:
        shown = values.clip(values[:, 0].min() / _REACH, values[:, 0].max() * _REACH)
        axis = logarithmic(effect.label, shown.ravel(), effect.none)
    remarks = [fitted(record.get("sets_apart") or "", 80) for record in records]
    plot = Plot.of_rows(Drawing(), axis, [record["feature"] for record in records], remarks)
    plot.upright(effect.none, CHANCE)
    for row, (value, low, high) in enumerate(values):
        plot.interval(row, value, low, high, RED if value > effect.none else BLUE)
    against = " Each is that of the class on the right against the rest." if any(remarks) else ""
    return plot.drawing.figure(
        "effects",
        "Effects of the markers (optimistic)",
        f"With 95% intervals; the dotted line is no effect.{against}{_only(len(records), len(panel))}",
    )


def _only(n_shown: int, n_selected: int) -> str:
    return f" {n_shown} of the panel’s {n_selected:,} features are drawn." if n_shown < n_selected else ""


def by_class(
    features: Mapping[str, Measured], codes: np.ndarray, classes: Sequence[str], n_selected: int
) -> list[Figure]:
    """One figure for the numbers among the features, and one for the texts. `codes` give each row's class."""
    members = [np.flatnonzero(codes == code) for code in range(len(classes))]
    numbers, shares, figures = {}, {}, []
    for name, (values, categories) in features.items():
        if categories is None:
            numbers[name] = [values[rows][np.isfinite(values[rows])] for rows in members]
            continue
        counts = np.column_stack([np.bincount(values[rows].astype(int), minlength=len(categories)) for rows in members])
        for word, count in zip(categories[:_MOST_CATEGORIES], counts, strict=False):
            shares[name, word or "(missing)"] = count / counts.sum(axis=0)

    title, only = "The markers by class (optimistic)", _only(len(features), n_selected)
    if numbers and len(classes) <= _MOST_STRIPS:
        caption = (
            f"Each feature has its own scale. Dots are samples (of a large class, {_MOST_DOTS} evenly spaced in "
            "rank), the band is the middle half, and the black mark the median."
        )
        figures.append(_strips(numbers, classes).figure("by_class", title, caption + only))
    elif numbers:
        means = np.array([_scaled_means(parts) for parts in numbers.values()])
        caption = "Each feature’s class means, from its lowest (white) to its highest (blue)."
        figures.append(
            shaded_grid(list(numbers), classes, means, lambda *_: "").figure("by_class", title, caption + only)
        )
    if shares:
        grid, labels = np.array(list(shares.values())), [f"{abridged(name, 14)}: {word}" for name, word in shares]
        figures.append(
            shaded_grid(labels, classes, grid, lambda *cell: percent(grid[cell])).figure(
                "categories_by_class",
                "Text features by class (optimistic)",
                "The share of each class that falls into a feature’s most frequent categories.",
            )
        )
    return figures


def _scaled_means(parts: list[np.ndarray]) -> np.ndarray:
    """From 0 to 1. Halves are averaged, so that nothing overflows."""
    means = np.array([(part / 2 / len(part)).sum() if len(part) else np.nan for part in parts])
    return (means - np.nanmin(means)) / ((np.nanmax(means) - np.nanmin(means)) or 1)


def _own_axis(values: np.ndarray) -> Axis:
    """From the smallest value to the largest. On a log scale, zeros lie at the left end, below all other values."""
    low, high = float(values.min()), float(values.max())
    if low >= 0 and is_skewed(values):
        return Axis("log", low or float(values[values > 0].min()) / 3, high, {}, is_logarithmic=True)
    return Axis("", low, high if high > low else low + (abs(low) or 1), {})


def _strips(features: dict[str, list[np.ndarray]], classes: Sequence[str]) -> Drawing:
    """A row per feature, and in it a strip of samples per class."""
    drawing, labels, jitter = Drawing(), [fitted(name, 130) for name in features], np.random.default_rng(0)
    left, right, height = widest(labels) + 68, WIDTH - 60, _STRIP * len(classes) + 10
    for row, (label, parts) in enumerate(zip(labels, features.values(), strict=True)):
        values, top = np.concatenate(parts), row * height
        axis, middle = _own_axis(values), top + height / 2
        if row % 2 == 0:
            drawing.rectangle(4, top, WIDTH - 4, top + height, "#f5f7f9")
        drawing.text(8, middle, label)
        drawing.text(left - 6, middle, amount(values.min(), 3), "end", GREY, 11)
        drawing.text(right + 6, middle - 6 * axis.is_logarithmic, amount(values.max(), 3), colour=GREY, size=11)
        if axis.is_logarithmic:
            drawing.text(right + 6, middle + 6, "log scale", colour=GREY, size=11)
        for code, part in enumerate(parts):
            if len(part):
                y, places = top + 5 + (code + 0.5) * _STRIP, left + axis.shares(part) * (right - left)
                lower, median, upper = np.quantile(places, [0.25, 0.5, 0.75])
                xs = np.quantile(places, np.linspace(0, 1, min(len(part), _MOST_DOTS)), method="nearest")
                drawing.rectangle(lower, y - 5, upper, y + 5, PALETTE[code], 0.22)
                drawing.dots(zip(xs, y + jitter.uniform(-3, 3, len(xs)), strict=True), dot(PALETTE[code], 3.2))
                drawing.lines([[(median, y - 5.5), (median, y + 5.5)]], Pen(INK))
    drawing.bottom = height * len(features)
    drawing.legend((fitted(name, 180), dot(colour)) for name, colour in zip(classes, PALETTE, strict=False))
    return drawing
