"""What all figures share: style, colours, safe labels, and the way to SVG.

Axes are placed by hand, in inches, because matplotlib's layout engines draw everything twice.
"""

import io
import re
import threading
import unicodedata
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.backends.backend_svg import FigureCanvasSVG
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from cabc_backend.report.parts import Chart, amount

WIDTH = 9.0
MOST_BARS = 25

# The palette of Okabe and Ito, which stays distinct under the common kinds of colour blindness.
BLUE, RED, GREEN, PURPLE, ORANGE, SKY = "#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9"
INK, GREY, PALE = "#1d2329", "#707a84", "#c9ced4"
PALETTE = (BLUE, RED, GREEN, PURPLE, ORANGE, SKY, INK)

_STYLE = {
    "svg.fonttype": "none",  # text stays text, which the viewer can show in any script
    "svg.hashsalt": "cabc",
    "text.parse_math": False,
    "font.sans-serif": ["DejaVu Sans", "Arial"],
    "font.size": 9,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.titley": 1.0,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "grid.color": "#eceef1",
    "legend.frameon": False,
}
_LOCK = threading.Lock()


@contextmanager
def drawing() -> Iterator[None]:
    """Our style, for one thread at a time. The SVG options can only be set globally, so they are restored."""
    with _LOCK, matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing|Matplotlib currently does not support")
        yield


def new_figure(height: float) -> Figure:
    """An empty figure as wide as the page."""
    return Figure(figsize=(WIDTH, height))


def add_axes(figure: Figure, left: float, top: float, width: float, height: float, title: str = "") -> Axes:
    """Axes at a place given in inches from the figure's top left corner."""
    full = figure.get_figheight()
    axes = figure.add_axes((left / WIDTH, 1 - (top + height) / full, width / WIDTH, height / full))
    axes.set_title(title)
    axes.xaxis.set_label_coords(0.5, -0.3 / height)
    axes.yaxis.set_label_coords(-0.5 / width, 0.5)
    return axes


def chart(figure: Figure, name: str, caption: str) -> Chart:
    """The figure as SVG that is valid both as a file and inside a page with other figures."""
    buffer = io.StringIO()
    FigureCanvasSVG(figure).print_svg(buffer, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    svg = buffer.getvalue()
    svg = re.sub(r'<g id="[^"]*"', "<g", svg[svg.index("<svg") :])
    svg = re.sub(r'(<[^<>]*?(?: id="|href="#|url\(#))', rf"\1{name}-", svg)
    return Chart(name, svg, caption)


def short(name: Any, most: int = 34) -> str:
    """A name as one line, no wider than about `most` letters. The middle goes: names differ at their ends."""
    letters = "".join(letter if letter.isprintable() else " " for letter in str(name))
    while _width(letters.replace("…", "")) > most:
        kept = min(most, len(letters) - 2)
        letters = f"{letters[: kept // 2]}…{letters[-((kept + 1) // 2) :]}"
    return letters


def _width(letters: str) -> float:
    return sum(
        1.9 if letter in "MW@" or unicodedata.east_asian_width(letter) in "WF" else 1 + 0.25 * letter.isupper()
        for letter in letters
    )


def margin(labels: Sequence[str]) -> float:
    """The inches that the longest of some labels needs beside the axes."""
    return 0.3 + 0.075 * max(map(_width, labels))


def name_rows(axes: Axes, labels: Sequence[str]) -> None:
    """Label the rows 0, 1, ... from the top. Plain texts cost a fraction of what ticks do."""
    axes.set(yticks=[], ylim=(len(labels) - 0.5, -0.5))
    beside = -0.08 / (axes.get_position().width * WIDTH)
    for row, label in enumerate(labels):
        axes.text(beside, row, label, transform=axes.get_yaxis_transform(), ha="right", va="center")


def legend(axes: Axes, entries: Sequence[tuple[str, Artist | str]], **placing: Any) -> None:
    """A legend of labels with their artists or colours, by default to the right of the axes."""
    handles = [Patch(color=key) if isinstance(key, str) else key for _, key in entries]
    placing = placing or {"loc": "upper left", "bbox_to_anchor": (1.01, 1)}
    # Set afterwards, or a label that begins with an underscore would be dropped.
    texts = axes.legend(handles, ["-"] * len(handles), **placing).get_texts()
    for entry, (label, _) in zip(texts, entries, strict=True):
        entry.set_text(label)


def log_counts(axes: Axes, low: float, high: float) -> None:
    """A logarithmic x axis for counts, with plain labels."""
    steps = (1, 2, 5) if high / low < 300 else (1,)
    ticks = [tick for power in range(10) for step in steps if low <= (tick := step * 10**power) <= high]
    axes.set(xscale="log", xlim=(low, high))
    axes.minorticks_off()
    short_forms = [f"{tick // 10**6}M" if tick >= 10**6 else re.sub("000$", "k", str(tick)) for tick in ticks]
    axes.set_xticks(ticks, short_forms)


def draw_bars(axes: Axes, labels: Sequence[str], values: Sequence[float], colours: Sequence[str]) -> None:
    """Named horizontal bars, the first at the top."""
    axes.barh(np.arange(len(labels)), values, height=0.72, color=colours)
    name_rows(axes, labels)
    axes.xaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 2.5, 5, 10]))
    axes.xaxis.set_major_formatter(lambda value, _: amount(value))
    axes.grid(axis="x")


def bar_figure(
    names: Sequence[str], values: Sequence[float], kinds: Sequence[tuple[str, str]], title: str, unit: str
) -> tuple[Figure, Axes]:
    """A figure of named bars. Each bar's kind is a label for the legend and a colour."""
    labels = [short(name, 44) for name in names]
    height, left = max(0.2 * len(labels), 0.5), margin(labels)
    figure = new_figure(height + 0.9)
    axes = add_axes(figure, left, 0.35, WIDTH - left - 1.7, height, title)
    draw_bars(axes, labels, values, [colour for _, colour in kinds])
    axes.set_xlabel(unit)
    legend(axes, list(dict.fromkeys(kinds)))
    return figure, axes
