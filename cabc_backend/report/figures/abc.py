"""The ABC plot, the values by set, and the levels of a recursion."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from cabc_backend.abc.curve import Curve
from cabc_backend.report.figures.axes import MOST_BARS, Plot, is_skewed, linear, logarithmic, proportion
from cabc_backend.report.figures.drawing import (
    BLUE,
    CHANCE,
    DASHED,
    GREY,
    INK,
    ORANGE,
    PALE,
    RED,
    SKY,
    Drawing,
    Figure,
    Pen,
    blend,
    box,
    distinct_pen,
    dot,
)
from cabc_backend.report.figures.grids import bars
from cabc_backend.report.words import Record, abridged

_SETS = {"A": BLUE, "B": ORANGE, "C": PALE}
_POINTS = {"juran": ("Juran point", dot(RED, 12)), "break_even": ("Break-even point", dot(INK, 6))}
_UNIFORM = Pen(GREY, DASHED, 1)
_MOST_LEVELS = 12
_CURVE_POINTS = 80


class Split(NamedTuple):
    """One ABC analysis: its positive values in falling order, and the sizes of A, B and C."""

    falling: np.ndarray
    counts: tuple[int, ...]

    def ends(self) -> np.ndarray:
        """The ranks at which the curve starts, and at which its three sets end."""
        return np.minimum(np.cumsum([0, *self.counts]), len(self.falling))

    def curve(self) -> tuple[np.ndarray, np.ndarray]:
        """Some ranks, with the ends among them, and the share of the total that is held up to each."""
        curve, ranks = Curve(self.falling[::-1]), np.union1d(_spread_ranks(len(self.falling)), self.ends())
        return ranks, np.array([curve.height(rank) for rank in ranks.tolist()])


def _spread_ranks(n: int) -> np.ndarray:
    """A bounded number of ranks from 0 to n that follow both a steep start and the rest."""
    return np.union1d(np.linspace(0, n, _CURVE_POINTS), np.geomspace(1, n, min(n, _CURVE_POINTS)).round())


def _sizes(counts: Sequence[int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in zip(_SETS, counts, strict=True))


def depth_colour(depth: int, deepest: int) -> str:
    """Blue that darkens with the depth, from 1 to `deepest`."""
    return BLUE if deepest == 1 else blend(SKY, "#002b4d", (depth - 1) / (deepest - 1))


def _frame(items: str, what: str) -> tuple[Plot, list[tuple[str, Pen]]]:
    plot = Plot(Drawing(), proportion(f"Share of the {items}, largest first"), proportion(f"Share of {what}"), 260)
    x = np.linspace(0, 1, 30)
    plot.line(x, x * (2 - x), _UNIFORM)
    plot.line([0, 1], [0, 1], CHANCE)
    return plot, [("Uniform values", _UNIFORM), ("Equal values", CHANCE)]


def abc_plot(split: Split, limits: Record, what: str, shifted: bool) -> Figure:
    """The curve of the column `what`, with its sets and its two points."""
    (plot, references), n = _frame("items", what), len(split.falling)
    entries = [(f"Set {name}", box(blend("#ffffff", colour, 0.45))) for name, colour in _SETS.items()]
    if n:
        (ranks, held), ends = split.curve(), split.ends()
        for colour, start, end in zip(_SETS.values(), ends, ends[1:], strict=False):
            part = (start <= ranks) & (ranks <= end)
            plot.band(ranks[part] / n, 0, held[part], colour, 0.45)
        plot.line(ranks / n, held, Pen(INK))
    else:
        plot.drawing.text(plot.across(0.7)[0], plot.down(0.3)[0], "No positive value", "middle")
    for key, (label, pen) in _POINTS.items():
        if limits[f"{key}_x"] is not None:
            plot.dots(limits[f"{key}_x"], limits[f"{key}_y"], pen)
            entries.append((label, pen))
    plot.drawing.legend([*entries, *references])
    left_out = "The smallest value was subtracted first; items that have it" if shifted else "Zeros and negative values"
    return plot.drawing.figure(
        "abc",
        f"ABC plot of {abridged(what, 80)}: {_sizes(split.counts)}",
        "The Juran point is nearest the top left corner: the most yield for the least effort. Beyond the break-even "
        f"point, items are below average. {left_out} count in set C but are not on the curve.",
    )


def values_by_set(
    falling: np.ndarray, depths: np.ndarray, counts: Sequence[int], names: Sequence[str], what: str
) -> Figure | None:
    """All items' values. If there are few, `names` are theirs."""
    if not len(falling):
        return None
    # Runs of items that share a colour. Depth never rises as the values fall.
    deepest = int(depths.max())
    runs = [
        ("Set A" if deepest == 1 else f"A, depth {depth}", depth_colour(depth, deepest), int((depths >= depth).sum()))
        for depth in range(deepest, 0, -1)
    ]
    runs += [("Set B", ORANGE, counts[0] + counts[1]), ("Set C", PALE, len(falling))]
    ranks = np.unique(_spread_ranks(len(falling)).astype(np.int64).clip(0, len(falling) - 1))
    axis = logarithmic(what, falling[ranks]) if is_skewed(falling) else linear(what, 0, falling[ranks])
    if len(falling) <= MOST_BARS:
        kinds = [next((name, box(colour)) for name, colour, end in runs if rank < end) for rank in range(len(falling))]
        drawing = bars(axis, names, falling.tolist(), kinds)
    else:
        drawing, start = Drawing(), 0
        plot = Plot(drawing, logarithmic("Rank", 1, len(falling))._replace(low=1), axis, 260)
        for _, colour, end in runs:
            edges = np.union1d(ranks[(start < ranks) & (ranks < end)], [start, end])
            plot.band((edges + 1).repeat(2)[1:-1], 0, falling[edges[:-1]].repeat(2), colour, 1)
            start = end
        drawing.legend((name, box(colour)) for name, colour, _ in runs[:1] + runs[1:][-_MOST_LEVELS:])
    unseen = (
        " Zeros and negative values have no place on a log scale." if axis.is_logarithmic and falling[-1] <= 0 else ""
    )
    return drawing.figure(
        "abc_values", f"The items by {abridged(what, 80)}", f"From the largest to the smallest.{unseen}"
    )


def levels(splits: Sequence[Split], items: str, what: str) -> Figure:
    """The curve of each level of a recursion."""
    (plot, references), entries = _frame(items, what), []
    for level, split in enumerate(splits[:_MOST_LEVELS]):
        pen, n = distinct_pen(level), len(split.falling)
        entries.append((f"Level {level}: {_sizes(split.counts)}", pen))
        if n:
            (ranks, held), limit = split.curve(), split.ends()[1]
            plot.line(ranks / n, held, pen)
            plot.dots(limit / n, held[ranks.searchsorted(limit)], dot(pen.colour))
    plot.drawing.legend([*entries, *references])
    which = "each level" if len(entries) == len(splits) else f"the first {len(entries)} of {len(splits)} levels"
    return plot.drawing.figure(
        "abc_levels",
        f"The ABC curve of {which}",
        f"Level 0 holds all {items}. A dot ends set A, which goes on to the next level. The more a curve bulges, the "
        f"more a few stand out. Only {items} above zero are on a curve.",
    )


def groups(names: Sequence[str], counts: np.ndarray, n_groups: int) -> Figure:
    """How the items of the largest groups divide into the sets; `counts` has a row per group."""
    plot = Plot.of_rows(Drawing(), proportion("Share of the group’s items"), names, list(map(_sizes, counts.tolist())))
    ends = counts.cumsum(axis=1) / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    for row, limits in enumerate(ends):
        for colour, start, end in zip(_SETS.values(), [0, *limits], limits, strict=False):
            plot.bar(row, start, end, colour)
    plot.drawing.legend((f"Set {name}", box(colour)) for name, colour in _SETS.items())
    which = "Groups" if len(names) == n_groups else f"The largest {len(names)} of {n_groups:,} groups,"
    return plot.drawing.figure(
        "abc_groups", "The sets in each group", f"{which} by falling total. Each has its own limits."
    )
