"""Figures of performance against the number of features."""

from collections.abc import Sequence

import numpy as np

from cabc_backend.outcomes.kinds import Kind
from cabc_backend.report.figures.axes import Plot, floats, logarithmic
from cabc_backend.report.figures.drawing import BLUE, CHANCE, DASHED, GREEN, PURPLE, RED, Drawing, Figure, Pen, dot
from cabc_backend.report.figures.performance import score_axis
from cabc_backend.report.words import Record, capitalised

_CONTROLS = {"unselected": ("The other features", GREEN), "permuted": ("Shuffled outcome", PURPLE)}


def _curve(
    records: Sequence[Record], key: str, summary: Record, kind: Kind, label: str
) -> tuple[Plot, list[tuple[str, Pen]]]:
    """The column `key` with its spread and its controls, and the headline at the panel's size; and the legend."""

    def column(name: str) -> np.ndarray:
        return floats([record.get(name) for record in records])

    sizes, means, sd, panel_size = column("n_features"), column(key), column(f"{key}_sd"), summary["n_selected"]
    has_sd = f"{key}_sd" in records[0]
    low, high = (means - sd, means + sd) if has_sd else (column(f"{key}_low"), column(f"{key}_high"))
    controls = {entry: column(f"{name}_{key}") for name, entry in _CONTROLS.items()}
    scores = score_axis(kind, means, low, summary["score_low"], *controls.values())
    plot = Plot(Drawing(), logarithmic("Number of features", sizes, panel_size), scores)
    plot.band(sizes, low, high, BLUE)
    plot.level(kind.chance, CHANCE)
    entries = [(f"{label}, with {'± 1 SD' if has_sd else '95% interval'}", Pen(BLUE)), ("Chance", CHANCE)]
    for (name, colour), values in controls.items():
        if not np.isnan(values).all():
            entries.append((name, Pen(colour, DASHED, 1.2)))
            plot.line(sizes, values, entries[-1][1])
            plot.dots(sizes, values, dot(colour, 4))
    plot.line(sizes, means, Pen(BLUE))
    plot.dots(sizes, means, dot(BLUE, 6))
    if panel_size and summary["score"] is not None:
        plot.line(panel_size, [summary["score_low"], summary["score_high"]], Pen(RED, width=1.5))
        plot.dots(panel_size, summary["score"], dot(RED))
        entries.append(("The panel’s headline", dot(RED)))
    return plot, entries


def sizes(records: Sequence[Record], summary: Record, kind: Kind) -> Figure | None:
    """`records` are those of the sizes table."""
    if not records:
        return None
    plot, entries = _curve(records, "score", summary, kind, "Top of the ranking")
    if summary["enough_features"] is not None:
        entries.append((f"Enough: {summary['enough_features']:,}", Pen(GREEN, DASHED, 1.5)))
        plot.upright(summary["enough_features"], entries[-1][1])
    plot.drawing.legend(entries)
    return plot.drawing.figure(
        "sizes",
        f"Held-out {kind.label} against the number of features",
        "Each fold ranked the features on its own training samples. The last point is all features. Quote the "
        "headline, and not the highest point, which is optimistic.",
    )


def levels(records: Sequence[Record], summary: Record, kind: Kind) -> Figure | None:
    """`records` are those of the method's own performance table."""
    if not records:
        return None
    plot, entries = _curve(records, kind.metric, summary, kind, "Each level")
    plot.drawing.legend(entries)
    return plot.drawing.figure(
        "performance",
        f"{capitalised(kind.label)} at each level of the search",
        "These figures are not the headline. They show how performance changes as features go, and the best of them "
        "is optimistic.",
    )
