"""The selected features, class by class."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from cabc_backend.report import canvas
from cabc_backend.report.canvas import INK, PALETTE, WIDTH, add_axes, short
from cabc_backend.report.parts import Chart, amount
from cabc_backend.results.result import SelectionResult

_MOST_FEATURES = 12
_MOST_STRIPS = 4
_MOST_DOTS = 60
_MOST_CATEGORIES = 6
_MARKERS = "os^D"


def class_charts(result: SelectionResult) -> list[Chart]:
    """One figure for the numbers among the best selected features, and one for the texts."""
    classes, panel = result.summary["classes"], result.panel
    members = [np.flatnonzero(result.outcome.class_codes == code) for code in range(len(classes))]
    numbers, shares = {}, []
    for name, (values, categories) in result.best_features.items():
        if categories is None:
            numbers[name] = [values[rows][np.isfinite(values[rows])] for rows in members]
        else:
            shares += _category_shares(name, values.astype(np.intp), categories, members)

    which = f" Only the best {_MOST_FEATURES} features are shown." * (len(panel) > _MOST_FEATURES)
    charts = []
    if numbers and len(members) <= _MOST_STRIPS:
        charts.append(_strips(numbers, classes, which))
    elif numbers:
        means = [(short(name), _scaled_means(parts)) for name, parts in numbers.items()]
        caption = f"Each feature's class means, from its lowest (0) to its highest (1).{which}"
        charts.append(_heat_map(means, classes, "by_class", "Class means", caption))
    if shares:
        caption = f"The share of each class that falls into a text feature's most frequent categories.{which}"
        charts.append(_heat_map(shares, classes, "categories_by_class", "Categories", caption))
    return charts


def _category_shares(
    name: str, codes: np.ndarray, words: list[str], members: list[np.ndarray]
) -> list[tuple[str, np.ndarray]]:
    """The most frequent categories, each with its share of every class."""
    counts = np.column_stack([np.bincount(codes[rows], minlength=len(words)) for rows in members])
    return [
        (f"{short(name, 18)}: {short(word or '(missing)', 14)}", counts[at] / counts.sum(axis=0))
        for at, word in enumerate(words[:_MOST_CATEGORIES])
    ]


def _scaled_means(parts: list[np.ndarray]) -> np.ndarray:
    means = np.array([part.mean() if len(part) else np.nan for part in parts])
    return (means - np.nanmin(means)) / ((np.nanmax(means) - np.nanmin(means)) or 1)


def _strips(features: dict[str, list[np.ndarray]], classes: list[str], which: str) -> Chart:
    """A row per feature, on its own scale, and in it a strip of samples per class."""
    labels = [short(name, 30) for name in features]
    height, left = (0.14 + 0.13 * len(classes)) * len(labels), canvas.margin(labels)
    figure = canvas.new_figure(max(height, 0.9) + 0.5)
    axes = add_axes(figure, left, 0.35, WIDTH - left - 1.9, height, "Selected features by class")
    step = 0.8 / len(classes)
    scaled = []
    for row, parts in enumerate(features.values()):
        low, high = np.quantile(np.concatenate(parts), [0, 1])
        scaled.append([(part - low) / ((high - low) or 1) for part in parts])
        axes.text(-0.03, row, amount(low), ha="right", va="center", fontsize=7.5)
        axes.text(1.03, row, amount(high), va="center", fontsize=7.5)
        if row % 2 == 0:
            axes.axhspan(row - 0.5, row + 0.5, color="#f3f5f7", linewidth=0, zorder=0)
    entries = []
    for code, name in enumerate(classes):
        strips = {row - 0.4 + (code + 0.5) * step: parts[code] for row, parts in enumerate(scaled)}
        entries.append((short(name, 16), _draw_class(axes, strips, step, code)))
    canvas.name_rows(axes, labels)
    axes.set(xticks=[], xlim=(-0.2, 1.2), frame_on=False)
    canvas.legend(axes, entries, loc="upper left", bbox_to_anchor=(1, 1), markerscale=2, handletextpad=0)
    caption = (
        "Each row runs from the feature's smallest to its largest value. Dots are samples (of a large class, "
        f"{_MOST_DOTS} evenly spaced in rank), bands the middle half, and black marks the median."
    )
    return canvas.chart(figure, "by_class", caption + which)


def _draw_class(axes: Axes, strips: dict[float, np.ndarray], step: float, code: int) -> Line2D:
    """One class in all rows, as three artists."""
    rng = np.random.default_rng(0)
    xs, ys, boxes = [], [], []
    for centre, values in strips.items():
        if len(values):
            dots = np.quantile(values, np.linspace(0, 1, min(len(values), _MOST_DOTS)), method="nearest")
            xs += dots.tolist()
            ys += (centre + rng.uniform(-0.28, 0.28, len(dots)) * step).tolist()
            boxes.append([centre, *np.quantile(values, [0.25, 0.5, 0.75])])
    centres, lower, medians, upper = np.reshape(boxes, (-1, 4)).T
    axes.hlines(centres, lower, upper, color=PALETTE[code], alpha=0.25, linewidth=9)
    (line,) = axes.plot(xs, ys, _MARKERS[code], color=PALETTE[code], markersize=2.6, markeredgewidth=0)
    axes.vlines(medians, centres - step / 2, centres + step / 2, color=INK, zorder=3)
    return line


def _heat_map(rows: list[tuple[str, np.ndarray]], classes: list[str], name: str, title: str, caption: str) -> Chart:
    """Values from 0 to 1, with a column per class."""
    labels, values = [label for label, _ in rows], np.array([row for _, row in rows])
    names = [short(label, 20) for label in classes]
    height, left = 0.24 * len(labels), max(canvas.margin(labels), 1.3)
    width = min(WIDTH - left - 0.3, 1.2 * len(classes))
    figure = canvas.new_figure(height + 0.45 + 0.75 * canvas.margin(names))
    axes = add_axes(figure, left, 0.35, width, height, title)
    columns = np.arange(len(classes))
    axes.pcolormesh(
        np.arange(len(classes) + 1) - 0.5,
        np.arange(len(rows) + 1) - 0.5,
        values,
        cmap="Blues",
        vmin=0,
        vmax=1,
    )
    if width / len(classes) > 0.25:
        for (row, column), value in np.ndenumerate(values):
            figure_text = "–" if np.isnan(value) else f"{value:.2f}".removeprefix("0").removesuffix(".00") or "0"
            colour = "white" if value > 0.55 else INK
            axes.text(column, row, figure_text, ha="center", va="center", fontsize=7, color=colour)
    canvas.name_rows(axes, labels)
    size = min(9, 50 * width / len(classes))
    axes.set_xticks(columns, names, rotation=45, ha="right", rotation_mode="anchor", fontsize=size)
    return canvas.chart(figure, name, caption)
