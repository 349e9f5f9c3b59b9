"""The ABC plot and the bars shaded by depth, for ABC Analysis and for the Recursive cABC Selector."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib import colormaps
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.ticker import MaxNLocator

from cabc_backend.abc.curve import Curve
from cabc_backend.report import canvas
from cabc_backend.report.canvas import BLUE, GREY, INK, MOST_BARS, ORANGE, PALE, RED, WIDTH, add_axes, short
from cabc_backend.report.parts import Chart, Record, amount

_SET_COLOURS = {"A": BLUE, "B": ORANGE, "C": PALE}
_POINTS = {"juran": ("Juran point", "s", RED), "break_even": ("Break-even", "+", INK)}
_BOXED = {"fontsize": 8, "frameon": True, "edgecolor": "none"}
_MOST_LEVELS = 12
_CURVE_POINTS = 80


class Split(NamedTuple):
    """One ABC analysis: its positive values in falling order, and the sizes of A, B and C."""

    falling: np.ndarray
    counts: tuple[int, ...]


def _spread_ranks(n: int) -> np.ndarray:
    """A bounded number of ranks from 0 to n that follow both a steep start and the rest."""
    return np.union1d(np.linspace(0, n, _CURVE_POINTS), np.geomspace(1, n, min(n, _CURVE_POINTS)).round())


def _draw_curve(axes: Axes, split: Split) -> list[tuple[str, Artist | str]]:
    """Draw the ABC plot and return its legend."""
    n, x = len(split.falling), np.linspace(0, 1, 30)
    entries: list[tuple[str, Artist | str]] = []
    if n:
        ends = np.minimum([0, split.counts[0], split.counts[0] + split.counts[1], n], n)
        curve, ranks = Curve(split.falling[::-1]), np.union1d(_spread_ranks(n), ends)
        held = np.array([curve.height(rank) for rank in ranks.tolist()])
        for colour, start, end in zip(_SET_COLOURS.values(), ends, ends[1:], strict=False):
            part = (start <= ranks) & (ranks <= end)
            axes.fill_between(ranks[part] / n, held[part], color=colour, alpha=0.35, linewidth=0)
        axes.vlines(ends[1:3] / n, 0, held[ranks.searchsorted(ends[1:3])], color=INK, linewidth=0.8)
        entries.append(("ABC curve", axes.plot(ranks / n, held, color=INK, clip_on=False)[0]))
    else:
        axes.text(0.5, 0.3, "No positive value", ha="center")
    entries.append(("Uniform", axes.plot(x, x * (2 - x), "--", color=GREY, linewidth=1)[0]))
    entries.append(("Identity", axes.plot([0, 1], [0, 1], ":", color=GREY, linewidth=1)[0]))
    axes.set(xlim=(0, 1), ylim=(0, 1))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_ticks([0, 0.5, 1], ["0", "50%", "100%"])
    return entries


def _how_to_read(shifted: bool) -> str:
    left_out = "The smallest value was subtracted first; items that have it" if shifted else "Zeros and negative values"
    return (
        "Equal values would follow the identity line, and uniformly distributed ones the dashed curve. "
        f"{left_out} count in set C but are not on the curve."
    )


def _sizes(counts: Sequence[int]) -> str:
    return ", ".join(f"{name} {count:,}" for name, count in zip("ABC", counts, strict=True))


def depth_colour(depth: int, deepest: int) -> str:
    """Blue that darkens with the depth, from 1 to `deepest`."""
    return BLUE if deepest == 1 else to_hex(colormaps["Blues"](0.4 + 0.6 * (depth - 1) / (deepest - 1)))


def abc_chart(
    split: Split, limits: Record, values: np.ndarray, depths: np.ndarray, names: Sequence[str], what: str, shifted: bool
) -> Chart:
    """The ABC plot beside the bars. `values`, in falling order, and `depths` are of all items."""
    figure = canvas.new_figure(4.3)
    axes = add_axes(figure, 0.75, 0.35, 3.3, 3.3, f"ABC plot: {_sizes(split.counts)}")
    entries = _draw_curve(axes, split)
    for key, (label, marker, colour) in _POINTS.items():
        if limits[f"{key}_x"] is not None:
            point = axes.plot(limits[f"{key}_x"], limits[f"{key}_y"], marker, color=colour, clip_on=False)
            entries.append((label, point[0]))
    axes.set(xlabel="Share of the items", ylabel="Share of the total")
    canvas.legend(axes, entries, loc="lower right", **_BOXED)

    # Runs of items that share a colour. Depth never rises as the values fall.
    deepest, (n_a, n_b, _) = int(depths.max(initial=0)), split.counts
    runs = [
        ("A" if deepest == 1 else f"A, depth {depth}", depth_colour(depth, deepest), int((depths >= depth).sum()))
        for depth in range(deepest, 0, -1)
    ]
    runs += [("B", ORANGE, n_a + n_b), ("C", PALE, len(values))]
    named = 0 < len(values) <= MOST_BARS
    labels = [short(name, 20) for name in names]
    left = 4.25 + (canvas.margin(labels) if named else 1.0)
    axes = add_axes(figure, left, 0.35, WIDTH - left - 0.35, 3.3, short(what, 32))
    if named:
        colours = [next(colour for _, colour, end in runs if rank < end) for rank in range(len(values))]
        canvas.draw_bars(axes, labels, values.tolist(), colours)
        axes.xaxis.set_major_locator(MaxNLocator(3))
    elif len(values):
        _draw_profile(axes, values, [(colour, end) for _, colour, end in runs])
    keys = [(label, colour) for label, colour, _ in runs]
    keys = keys if len(keys) <= _MOST_LEVELS else [keys[0], *keys[-3:]]
    canvas.legend(axes, keys, loc="lower right" if named else "upper right", **_BOXED)
    caption = "Left: the share of the total that the largest items hold, with the limits of the sets. "
    return canvas.chart(figure, "abc", f"{caption}{_how_to_read(shifted)} Right: the items by falling value.")


def _draw_profile(axes: Axes, values: np.ndarray, runs: Sequence[tuple[str, int]]) -> None:
    """Bars too many to name, as one outline per colour."""
    ranks, start = _spread_ranks(len(values)).astype(np.int64), 0
    for colour, end in runs:
        if end > start:
            edges = np.union1d(ranks[(start < ranks) & (ranks < end)], [start, end])
            heights = values[np.minimum(edges, end - 1)]
            axes.fill_between(edges + 1, heights, step="post", color=colour, linewidth=0)
            axes.axvspan(start + 1, end + 1, color=colour, alpha=0.12, linewidth=0)  # for bars too low to see
        start = end
    canvas.log_counts(axes, 1, len(values) + 1)
    axes.set_xlabel("Rank (logarithmic)")
    axes.yaxis.set_major_locator(MaxNLocator(5))
    axes.yaxis.set_major_formatter(lambda value, _: amount(value))
    axes.grid(axis="y")


def levels_chart(splits: Sequence[Split], panel: int | None = None, *, shifted: bool = False) -> Chart:
    """A small ABC plot for each level of a recursion; `panel` is the level of the panel."""
    shown = splits[:_MOST_LEVELS]
    figure = canvas.new_figure(0.15 + 2.5 * ((len(shown) + 3) // 4))
    for level, split in enumerate(shown):
        row, column = divmod(level, 4)
        axes = add_axes(figure, 0.75 + 2.1 * column, 0.5 + 2.5 * row, 1.65, 1.55)
        title = f"Level {level}, the panel" if level == panel else f"Level {level}"
        axes.set_title(f"{title}\n{_sizes(split.counts)}", fontsize=8)
        _draw_curve(axes, split)
        axes.set_xlabel("Share of the items")
        if column:
            axes.set_yticks([])
        else:
            axes.set_ylabel("Share of the total")
    which = "each level" if len(shown) == len(splits) else f"the first {len(shown)} of {len(splits)} levels"
    caption = f"The ABC plot of {which}. Set A is blue, B orange and C grey. "
    return canvas.chart(figure, "abc_levels", caption + _how_to_read(shifted))


def groups_chart(names: Sequence[str], counts: np.ndarray, n_groups: int) -> Chart:
    """How the items of the largest groups divide into the sets; `counts` has a row per group."""
    labels = [short(name) for name in names]
    height, left = max(0.22 * len(labels), 0.5), canvas.margin(labels)
    figure = canvas.new_figure(height + 1.2)
    axes = add_axes(figure, left, 0.35, WIDTH - left - 2.3, height, "The sets in each group")
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    for colour, share, end in zip(_SET_COLOURS.values(), shares.T, shares.cumsum(axis=1).T, strict=True):
        axes.barh(np.arange(len(labels)), share, left=end - share, height=0.72, color=colour)
    for row, sizes in enumerate(counts.tolist()):
        axes.text(1.02, row, _sizes(sizes), va="center", fontsize=8)
    canvas.name_rows(axes, labels)
    axes.set(xlim=(0, 1), xlabel="Share of the group's items")
    axes.set_xticks([0, 0.5, 1], ["0", "50%", "100%"])
    below = (0.5, -0.48 / height)
    canvas.legend(axes, list(_SET_COLOURS.items()), loc="upper center", bbox_to_anchor=below, ncols=3)
    which = "Groups" if len(names) == n_groups else f"The largest {len(names)} of {n_groups:,} groups,"
    return canvas.chart(figure, "abc_groups", f"{which} by falling total. Each has limits of its own.")
