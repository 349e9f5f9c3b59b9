"""Figures of how well a model predicts. Each is drawn from one table, and is None if the result lacks that."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np
import pyarrow as pa

from cabc_backend.outcomes.kinds import Kind
from cabc_backend.report.figures.axes import Axis, Plot, Values, floats, linear, proportion
from cabc_backend.report.figures.drawing import (
    BLUE,
    CHANCE,
    DASHED,
    GREY,
    LINE,
    ORANGE,
    RED,
    Drawing,
    Figure,
    Pen,
    distinct_pen,
    dot,
)
from cabc_backend.report.figures.grids import shaded_grid
from cabc_backend.report.parts import estimate
from cabc_backend.report.words import Record, abridged, capitalised, figure
from cabc_backend.results.schemas import ALL_FEATURES, KNOWN, PANEL

Tables = Mapping[str, pa.Table]
Curves = list[tuple[str, Pen, dict[str, np.ndarray]]]

_MOST_CLASSES = 21
_MOST_DOTS = 2000
_MOST_INTERVALS = 40
_MODEL_PENS = {PANEL: Pen(BLUE, width=2.5), KNOWN: Pen(ORANGE), ALL_FEATURES: Pen(GREY, DASHED, 1.5)}
_LOWEST_SCORE = -1.0  # an R² has no lower limit, and one wild interval must not flatten the others


def model_names(tables: Tables) -> dict[str, str]:
    """What the page calls the values of the column "model"."""
    has_known = KNOWN in tables["validation"]["model"].to_pylist()
    panel = "Known + panel" if has_known else "Panel"
    return {KNOWN: "Known predictors alone", PANEL: panel, ALL_FEATURES: "All features"}


def score_axis(kind: Kind, *parts: Values) -> Axis:
    """An axis for the headline metric that holds chance, a perfect score and the values."""
    return linear(capitalised(kind.label), kind.chance, 1, *(np.maximum(floats(part), _LOWEST_SCORE) for part in parts))


def _by(table: pa.Table, *keys: str) -> dict[tuple[str, ...], dict[str, np.ndarray]]:
    """The columns of numbers, for each combination of the `keys`."""
    rows = defaultdict(list)
    for row, key in enumerate(zip(*(table[name].to_pylist() for name in keys), strict=True)):
        rows[key].append(row)
    columns = {name: floats(table[name]) for name in table.column_names if name not in keys}
    return {key: {name: values[members] for name, values in columns.items()} for key, members in rows.items()}


def _curves(tables: Tables, name: str, models: Sequence[str] = tuple(_MODEL_PENS)) -> tuple[Curves, str]:
    """A curve for each of the `models` or, with several classes, the panel's for each class; and a title's end."""
    if not tables.get(name):
        return [], ""
    parts = _by(tables[name], "model", "class")
    classes = list(dict.fromkeys(label for _, label in parts))
    if len(classes) == 1:
        names = model_names(tables)
        curves = [(names[model], _MODEL_PENS[model], part) for (model, _), part in parts.items() if model in models]
        return curves, "" if classes[0] is None else f" for {abridged(classes[0], 60)}"
    curves = [(label, distinct_pen(at), parts[PANEL, label]) for at, label in enumerate(classes[:_MOST_CLASSES])]
    return curves, " for each class" if len(classes) <= _MOST_CLASSES else f" for the first {_MOST_CLASSES} classes"


def _draw(plot: Plot, curves: Curves, x: str, y: str, *more: tuple[str, Pen]) -> Drawing:
    for _, pen, columns in reversed(curves):
        plot.line(columns[x], columns[y], pen)
    plot.drawing.legend([*((label, pen) for label, pen, _ in curves), *more])
    return plot.drawing


def _predicts_the_value(tables: Tables) -> bool:
    """Whether a score is in the outcome's own unit, which is when its error can be given."""
    return "rmse" in tables["validation"].column_names


def roc(tables: Tables) -> Figure | None:
    curves, whose = _curves(tables, "roc")
    if not curves:
        return None
    plot = Plot(Drawing(), proportion("False positives (1 − specificity)"), proportion("Sensitivity"), 260)
    plot.line([0, 1], [0, 1], CHANCE)
    return _draw(plot, curves, "false_positive_rate", "true_positive_rate", ("Chance", CHANCE)).figure(
        "roc",
        f"ROC curve{whose}",
        "The share of the class that is found, against the share of the other samples that are taken for it, as the "
        "cut-off moves. The nearer the top left corner, the better.",
    )


def precision_recall(tables: Tables) -> Figure | None:
    curves, whose = _curves(tables, "precision_recall")
    if not curves:
        return None
    plot = Plot(Drawing(), proportion("Recall (sensitivity)"), proportion("Precision"))
    for _, pen, points in curves:  # without a call there is no precision, and up to the first false one it is flat
        points["precision"] = np.where(points["recall"] > 1e-6, points["precision"], np.nan)
        plot.line([0, points["recall"][0]], points["precision"][0], pen)
    return _draw(plot, curves, "recall", "precision").figure(
        "precision_recall",
        f"Precision and recall{whose}",
        "The share of the calls that are right, as more of the class is found. By chance it would be the class’s "
        "share of these samples; where the class is rarer, it is lower.",
    )


def calibration(tables: Tables) -> Figure | None:
    curves, whose = _curves(tables, "calibration", [PANEL])
    if not curves:
        return None
    axis = proportion("Predicted survival at the horizon" if "kaplan_meier" in tables else "Predicted probability")
    if _predicts_the_value(tables):
        axis = linear("Predicted", *curves[0][2].values())
    plot = Plot(Drawing(), axis, axis._replace(label="Observed"))
    plot.line([axis.low, axis.high], [axis.low, axis.high], CHANCE)
    for _, pen, points in curves:
        for x, low, high in zip(points["predicted"], points["observed_low"], points["observed_high"], strict=True):
            plot.line(x, [low, high], Pen(pen.colour, width=1))
        plot.dots(points["predicted"], points["observed"], dot(pen.colour, 7))
    return _draw(plot, curves, "predicted", "observed", ("Perfect", CHANCE)).figure(
        "calibration",
        f"Calibration{whose}",
        "Samples in groups of like prediction, with 95% intervals. On the diagonal, a prediction can be taken at "
        "its word.",
    )


def decision_curve(tables: Tables) -> Figure | None:
    curves, whose = _curves(tables, "decision_curve")
    if not curves:
        return None
    highest = max(np.nanmax(points[name], initial=0.05) for *_, points in curves for name in points if "net" in name)
    benefit, everyone, nobody = linear("Net benefit", -highest / 10, highest), Pen(RED, width=1), CHANCE
    plot = Plot(Drawing(), proportion("Probability from which one would act"), benefit)
    plot.level(0, nobody)
    others, points = [("Act on none", nobody)], curves[0][2]
    if len(set(tables["decision_curve"]["class"].to_pylist())) == 1:
        shown = np.count_nonzero(points["net_benefit_all"] > benefit.low) + 1
        plot.line(points["threshold"][:shown], points["net_benefit_all"][:shown], everyone)
        others.append(("Act on all", everyone))
    return _draw(plot, curves, "threshold", "net_benefit", *others).figure(
        "decision_curve",
        f"Decision curve{whose}",
        "Net benefit is the true positives per sample, less the false ones weighted by the odds of the threshold. "
        "A model is of use at the thresholds where it beats acting on all samples and on none.",
    )


def confusion(tables: Tables) -> Figure | None:
    if not tables.get("confusion"):
        return None
    cells = _by(tables["confusion"], "model", "observed", "predicted")
    classes = list(dict.fromkeys(observed for _, observed, _ in cells))
    counts = np.array([[cells[PANEL, row, column]["n_samples"][0] for column in classes] for row in classes])
    shades = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1e-9)
    drawing = shaded_grid(classes, classes, shades, lambda *cell: f"{counts[cell]:,.1f}".removesuffix(".0"))
    averaged = " Counts are averaged over the repeats, so they need not be whole." if (counts % 1).any() else ""
    return drawing.figure(
        "confusion",
        "Confusion table: true class in rows, called class in columns",
        f"The number of samples, shaded by their share of the row.{averaged}",
    )


def kaplan_meier(tables: Tables, time: str) -> Figure | None:
    """`time` names the time column."""
    if not tables.get("kaplan_meier"):
        return None
    parts = _by(tables["kaplan_meier"], "model", "risk_group")
    groups = {name: points for (model, name), points in parts.items() if model == PANEL}
    times, drawing = linear(time, 0, *(points["time"] for points in groups.values())), Drawing()
    plot = Plot(drawing, times, proportion("Without an event"), left=84)
    drawing.text(8, drawing.bottom + 6, "Number at risk", colour=GREY)
    pens = {name: Pen(RED if name == "high" else BLUE) for name in groups}
    for name, points in groups.items():
        plot.line(np.append(0, points["time"].repeat(2)), np.append(1, points["survival"]).repeat(2)[:-1], pens[name])
        drawing.bottom += LINE
        drawing.text(8, drawing.bottom + 6, f"{name.capitalize()} risk", colour=pens[name].colour)
        at_risk = np.append(points["n_at_risk"], 0)[points["time"].searchsorted(list(times.ticks))]
        for x, count in zip(plot.across(list(times.ticks)), at_risk, strict=True):
            drawing.text(x, drawing.bottom + 6, f"{count:,.0f}", "middle", pens[name].colour)
    drawing.bottom += 14
    drawing.legend((f"{name.capitalize()} predicted risk", pen) for name, pen in pens.items())
    ratio = estimate(
        next(row for row in tables["validation"].to_pylist() if row["model"] == PANEL), "hazard_ratio", figure
    )
    return drawing.figure(
        "kaplan_meier",
        "Kaplan-Meier curves of the predicted risk groups",
        "A sample is at high risk if a model that never saw it put it above the training samples’ median."
        + (f" The hazard ratio is {ratio.text} (95% interval {ratio.detail})." if ratio else ""),
    )


def predicted_against_observed(tables: Tables, outcome: str) -> Figure | None:
    if not tables["validation"] or not _predicts_the_value(tables):
        return None
    observed, predicted = (floats(tables["predictions"][name]) for name in ("observed", "score"))
    rows = np.flatnonzero(~np.isnan(observed + predicted))
    shown = rows[:: 1 + (len(rows) - 1) // _MOST_DOTS] if len(rows) else rows
    axis, drawing = linear(f"Observed {outcome}", observed[shown], predicted[shown]), Drawing()
    plot = Plot(drawing, axis, axis._replace(label="Predicted"), 280)
    plot.line([axis.low, axis.high], [axis.low, axis.high], CHANCE)
    plot.dots(observed[shown], predicted[shown], dot(BLUE, 6 if len(shown) < 300 else 3.5), 0.7)
    drawing.legend([("A sample", dot(BLUE)), ("Perfect", CHANCE)])
    part = f" {len(shown):,} of the {len(rows):,} samples are drawn." if len(shown) < len(rows) else ""
    return drawing.figure(
        "predicted", "Predicted against observed", f"Each sample as predicted by a model that never saw it.{part}"
    )


def _intervals(
    drawing: Drawing, axis: Axis, rows: Sequence[tuple[str, Record, str]], key: str, none: float, form: str
) -> None:
    """Named records with their colours, and a line at the value `none`."""
    remarks = ["no figure" if record[key] is None else format(record[key], form) for _, record, _ in rows]
    plot = Plot.of_rows(drawing, axis, [name for name, *_ in rows], remarks, 26 if len(rows) < 9 else 19)
    plot.upright(none, CHANCE)
    for row, (_, record, colour) in enumerate(rows):
        plot.interval(row, record[key], record[f"{key}_low"], record[f"{key}_high"], colour)


def _scores(kind: Kind, rows: Sequence[tuple[str, Record, str]], key: str) -> Drawing:
    drawing, axis = Drawing(), score_axis(kind, [record[f"{key}_low"] for _, record, _ in rows])
    _intervals(drawing, axis._replace(label=f"{axis.label}, with 95% interval"), rows, key, kind.chance, "z.2f")
    return drawing


def added_value(tables: Tables, summary: Record, kind: Kind) -> Figure | None:
    """The known predictors alone and with the panel, and the difference."""
    models = {row["model"]: row for row in tables["validation"].to_pylist() if row.get("class") is None}
    if KNOWN not in models:
        return None
    rows = [(name, models[model], _MODEL_PENS[model].colour) for model, name in model_names(tables).items()]
    drawing = _scores(kind, rows, kind.metric)
    reach = np.nanmax(np.abs(floats([summary["added_value_low"], summary["added_value_high"], 0.01])))
    drawing.bottom += 10
    axis = linear(f"Gain in {kind.label}, with 95% interval", -reach, reach)
    _intervals(drawing, axis, [("Added by the panel", summary, BLUE)], "added_value", 0, "+.3f")
    return drawing.figure(
        "added_value",
        "What the panel adds to the known predictors",
        "The panel adds something if the lower interval lies to the right of zero. Both models were tested on the "
        "same samples, so their difference is surer than the upper intervals suggest.",
    )


def classes(records: Sequence[Record], kind: Kind) -> Figure | None:
    """`records` are the validation table's for single classes."""
    if not records:
        return None
    drawing = _scores(kind, [(record["class"], record, BLUE) for record in records], kind.metric)
    return drawing.figure("classes", "Each class against the rest", "The dotted line is chance.")


def subgroups(records: Sequence[Record], kind: Kind) -> Figure | None:
    columns = list(dict.fromkeys(record["column"] for record in records))
    rows = [
        (
            f"{record['column']}: {record['level'] or '(missing)'} ({record['n_samples']:,})",
            record,
            distinct_pen(columns.index(record["column"])).colour,
        )
        for record in records[:_MOST_INTERVALS]
    ]
    if all(record["score"] is None for _, record, _ in rows):
        return None
    part = f" These are the first {len(rows)} of {len(records):,}." if len(rows) < len(records) else ""
    return _scores(kind, rows, "score").figure(
        "subgroups",
        "Performance within each subgroup",
        f"The number of samples is in brackets, and the dotted line is chance.{part}",
    )
