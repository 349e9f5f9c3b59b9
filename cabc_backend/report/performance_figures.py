"""Figures of how well a panel classifies."""

from collections.abc import Sequence
from itertools import cycle, product
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from cabc_backend.report import canvas
from cabc_backend.report.canvas import BLUE, GREEN, GREY, INK, PALETTE, PURPLE, RED, WIDTH, add_axes, short
from cabc_backend.report.parts import Chart, Record

_MOST_CLASSES = 21
_METRICS = {"auc": "AUC", "balanced_accuracy": "Balanced accuracy"}
_CONTROLS = {"unselected": ("Unselected features", GREEN, "^"), "permuted": ("Shuffled labels", PURPLE, "v")}


def _floats(records: Sequence[Record], key: str) -> np.ndarray:
    return np.array([record.get(key) for record in records], dtype=np.float64)


def performance_chart(levels: Sequence[Record], summary: dict[str, Any]) -> Chart:
    """AUC and balanced accuracy at each level, with the headline figure at the panel's size."""
    figure = canvas.new_figure(3.9)
    sizes, panel_size = _floats(levels, "n_features"), max(summary["n_selected"], 1)
    has_sd = "auc_sd" in levels[0]
    entries: dict[str, Artist] = {}
    for place, (metric, title) in enumerate(_METRICS.items()):
        axes = add_axes(figure, 0.6 + 4.35 * place, 0.35, 3.75, 2.4, title)
        means, sd = _floats(levels, metric), _floats(levels, f"{metric}_sd")
        low, high = _floats(levels, f"{metric}_low"), _floats(levels, f"{metric}_high")
        low, high = (means - sd, np.minimum(means + sd, 1)) if has_sd else (low, high)
        axes.fill_between(sizes, low, high, color=BLUE, alpha=0.15, linewidth=0)
        label = f"Each level, with {'± 1 SD' if has_sd else '95% interval'}"
        entries[label] = axes.plot(sizes, means, "o-", color=BLUE, markersize=4)[0]
        for control, (label, colour, marker) in _CONTROLS.items():
            scores = _floats(levels, f"{control}_{metric}")
            if not np.isnan(scores).all():
                entries[label] = axes.plot(sizes, scores, f"{marker}--", color=colour, lw=1, ms=4)[0]
        if summary[metric] is not None:
            axes.plot([panel_size] * 2, [summary[f"{metric}_{end}"] for end in ("low", "high")], color=RED)
            entries["Headline, with 95% interval"] = axes.plot(panel_size, summary[metric], "D", color=RED)[0]
        entries["Size of the panel"] = axes.axvline(panel_size, color=GREY, linewidth=0.8, zorder=1)
        chance = 0.5 if metric == "auc" else 1 / len(summary["classes"])
        entries["Chance"] = axes.axhline(chance, color=INK, linestyle=":", linewidth=1)
        span = np.append(sizes, panel_size)
        canvas.log_counts(axes, np.nanmin(span) / 1.7, np.nanmax(span) * 1.7)
        axes.set(xlabel="Number of features (logarithmic)", ylim=(0, 1.04))
        axes.grid(axis="y")
    below = (-0.08, -0.22)
    canvas.legend(axes, list(entries.items()), loc="upper center", bbox_to_anchor=below, ncols=3)
    return canvas.chart(figure, "performance", "Performance against the number of features.")


def roc_chart(roc: pa.Table, summary: dict[str, Any]) -> Chart:
    """The panel against all features or, with more than two classes, the panel's curve for each class."""
    figure = canvas.new_figure(4.2)
    axes = add_axes(figure, 0.75, 0.35, 3.3, 3.3, "Held-out ROC curve")
    classes, positive = summary["classes"], summary["positive_class"]
    if positive is None:
        styles = cycle(product(("-", "--", ":"), PALETTE))
        curves = [(short(name), "panel", name, next(styles)) for name in classes[:_MOST_CLASSES]]
        caption = "The panel's curve for each class against the rest, averaged over the test sets."
        caption += f" The first {_MOST_CLASSES} classes are shown." * (len(classes) > _MOST_CLASSES)
    else:
        curves = [
            ("Panel", "panel", positive, ("-", BLUE)),
            ("All features", "all features", positive, ("--", RED)),
        ]
        caption = f"The curves for detecting {positive}, averaged over the test sets."
    entries = []
    for label, model, name, (style, colour) in curves:
        points = roc.filter(pc.and_(pc.equal(roc["model"], model), pc.equal(roc["class"], name)))
        x, y = (points[f"{kind}_positive_rate"].to_numpy() for kind in ("false", "true"))
        entries.append((label, axes.plot(x, y, style, color=colour)[0]))
    entries.append(("Chance", axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)[0]))
    axes.set(xlabel="1 − specificity", ylabel="Sensitivity", xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    canvas.legend(axes, entries, loc="upper left", bbox_to_anchor=(1.03, 1), labelspacing=0.3)
    return canvas.chart(figure, "roc", caption)


def classes_chart(records: Sequence[Record]) -> Chart:
    """The panel's held-out figures for each class against the rest."""
    labels = [short(record["class"]) for record in records]
    height, left = 0.24 * len(labels), canvas.margin(labels)
    width = (WIDTH - left - 0.8) / 2
    figure = canvas.new_figure(height + 0.7)
    for place, (metric, title) in enumerate(_METRICS.items()):
        axes = add_axes(figure, left + place * (width + 0.5), 0.35, width, height, title)
        canvas.name_rows(axes, [""] * len(labels) if place else labels)
        _draw_intervals(axes, records, metric)
    caption = "Each class against the rest, with 95% intervals. The dotted line is chance."
    return canvas.chart(figure, "classes", caption)


def _draw_intervals(axes: Axes, records: Sequence[Record], metric: str) -> None:
    rows = np.arange(len(records))
    axes.hlines(rows, _floats(records, f"{metric}_low"), _floats(records, f"{metric}_high"), color=BLUE)
    axes.plot(_floats(records, metric), rows, "o", color=BLUE)
    axes.axvline(0.5, color=INK, linestyle=":", linewidth=1)
    axes.set_xlim(0, 1.03)
    axes.grid(axis="x")
