"""Named bars and shaded grids, which several figures are."""

from collections.abc import Callable, Sequence

import numpy as np

from cabc_backend.report.figures.axes import Axis, Plot
from cabc_backend.report.figures.drawing import BLUE, INK, WIDTH, Drawing, Pen, blend, fitted, widest


def bars(
    axis: Axis,
    names: Sequence[str],
    values: Sequence[float],
    kinds: Sequence[tuple[str, Pen]],
    remarks: Sequence[str] = (),
) -> Drawing:
    """Horizontal bars, the first at the top; dots on a logarithmic axis, which has no zero for a bar to start at.

    Each one's kind is its entry in the legend.
    """
    drawing = Drawing()
    plot = Plot.of_rows(drawing, axis, names, remarks)
    for row, (value, (_, pen)) in enumerate(zip(values, kinds, strict=True)):
        if axis.is_logarithmic:
            plot.interval(row, value if value > 0 else None, None, None, pen.colour)
        else:
            plot.bar(row, 0, value, pen.colour)
    drawing.legend(sorted(set(kinds)))
    return drawing


def shaded_grid(
    rows: Sequence[str], columns: Sequence[str], shades: np.ndarray, words: Callable[[int, int], str]
) -> Drawing:
    """Cells that darken with their shade from 0 to 1. They have their `words` if those fit."""
    drawing, labels = Drawing(), [fitted(name, 150) for name in rows]
    left = widest(labels) + 16
    step = min((WIDTH - left - 8) / len(columns), 130)
    height = min(max(220 / len(rows), 22), 64)
    size = 11 if min(height, step / 2) < 40 else 15
    is_upright = widest(columns) > step - 4 and step < 80
    heads = [fitted(name, 110 if is_upright else step - 4) for name in columns]
    top = 8 + (widest(heads) if is_upright else 14)
    for column, head in enumerate(heads):
        x = left + (column + 0.5) * step
        if is_upright:
            drawing.text(x, top - 5, head, size=min(12, step), turn=90)
        else:
            drawing.text(x, top - 10, head, "middle")
    for row, label in enumerate(labels):
        y = top + row * height
        drawing.text(left - 8, y + height / 2, label, "end")
        for column, shade in enumerate(np.nan_to_num(shades[row])):
            x = left + column * step
            drawing.rectangle(x, y, x + step - 1, y + height - 1, blend("#f3f7fa", BLUE, shade))
            if widest([said := words(row, column)], size) < step:
                drawing.text(x + step / 2, y + height / 2, said, "middle", "#fff" if shade > 0.65 else INK, size)
    drawing.bottom = top + len(rows) * height
    return drawing
