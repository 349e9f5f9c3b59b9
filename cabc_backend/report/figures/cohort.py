"""Figures of a new table: its scores, and its values against those in training."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa

from cabc_backend.report.figures.axes import MOST_BARS, Axis, Plot, floats, linear
from cabc_backend.report.figures.drawing import BLUE, INK, PALE, RED, Drawing, Figure, Pen, box, dot
from cabc_backend.report.words import Record

_BINS = 20
_REACH = 1.0  # of the training range, to either side of it


def scores(predictions: pa.Table, meaning: str, cutoff: float | None) -> Figure:
    """A histogram. `meaning` says what a score is."""
    values = floats(predictions["score"])
    axis = linear("Score", values, None if cutoff is None else [0, 1])
    counts = np.histogram(axis.shares(values), _BINS, (0, 1))[0]
    edges, drawing = np.linspace(axis.low, axis.high, _BINS + 1), Drawing()
    plot = Plot(drawing, axis, linear("Samples", 0, 6, counts), 220)
    plot.band(edges.repeat(2)[1:-1], 0, counts.repeat(2), BLUE, 0.8)
    if cutoff is not None:
        plot.upright(cutoff, Pen(RED))
        drawing.legend([("Cut-off", Pen(RED))])
    return drawing.figure("scores", "The scores of all samples", meaning)


def ranges(features: Sequence[Record]) -> Figure | None:
    """Each feature's values here, on a scale on which its training range runs from 0 to 1."""
    rows = [row for row in features if None not in (row["median"], row["training_high"])]
    rows = [row for row in rows if row["training_high"] > row["training_low"]][:MOST_BARS]
    if not rows:
        return None
    axis = Axis("Each feature’s range in training", -_REACH, 1 + _REACH, {0: "lowest", 1: "highest"})
    plot = Plot.of_rows(Drawing(), axis, [row["feature"] for row in rows])
    for place, row in enumerate(rows):
        values = floats([row[key] for key in ("training_median", "median", "low", "high")])
        start, end = row["training_low"] / 2, row["training_high"] / 2  # halves, whose difference cannot overflow
        with np.errstate(all="ignore"):
            trained, median, low, high = np.nan_to_num((values / 2 - start) / (end - start))
        plot.bar(place, 0, 1, PALE)
        plot.line(trained, [place - 0.36, place + 0.36], Pen(INK))
        plot.interval(place, median, low, high, BLUE)
    plot.drawing.legend([("In training, with its median", box(PALE)), ("Here, with its median", dot(BLUE))])
    return plot.drawing.figure(
        "ranges",
        "The panel’s values here and in training",
        "If the dots lie far from the black marks, the samples or the assay differ from those in training. Values "
        "beyond the plot are drawn at its edge.",
    )
