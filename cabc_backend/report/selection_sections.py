"""The page of the two selectors and of Cluster Scorer."""

from collections import defaultdict
from typing import Any, cast

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib.figure import Figure

from cabc_backend.report import canvas
from cabc_backend.report.abc_figures import Split, depth_colour, levels_chart
from cabc_backend.report.canvas import BLUE, MOST_BARS, PALE
from cabc_backend.report.class_figures import class_charts
from cabc_backend.report.parts import (
    Column,
    Section,
    Table,
    amount,
    first_of,
    number,
    p_value,
    tabulate,
    text,
    with_spread,
)
from cabc_backend.report.performance_figures import classes_chart, performance_chart, roc_chart
from cabc_backend.results.result import Result, SelectionResult
from cabc_backend.tables.names import counted

_SELECTED = {True: ("Selected", BLUE), False: ("Not selected", PALE)}
_MOST_CLASSES_LISTED = 20
_MOST_SUBSTITUTES = 2


def selection_sections(result: Result) -> list[Section]:
    """The sections in reading order, without those for which nothing was computed."""
    own = {
        "select": (_performance, _validation, _recursion),
        "rce-ife": (_performance, _validation, _survival),
        "score-clusters": (_clusters, _performance, _validation),
    }
    steps = (_headline, _panel, *own[result.analysis], _by_class, _stability, _per_class)
    return [section for step in steps if (section := step(result))]


def _headline(result: Result) -> Section:
    summary = result.summary
    facts = [("Panel", f"{summary['n_selected']:,}", f"of {counted(summary['n_candidates'], 'feature')}")]
    for key, label in (("auc", "Held-out AUC"), ("balanced_accuracy", "Balanced accuracy")):
        if figure := with_spread(label, key).cell(summary):
            baseline = summary[f"baseline_{key}"]
            facts.append((label, figure, "" if baseline is None else f"all features: {baseline:.2f}"))
    if summary["permutation_p"] is not None:
        facts.append(("Permutation p", p_value(summary["permutation_p"]), "shuffled labels"))
    if summary["stability"] is not None:
        facts.append(("Stability", f"{summary['stability']:.2f}", "Nogueira's index"))

    classes = zip(summary["classes"], summary["class_counts"], strict=True)
    sizes = [f"{canvas.short(name, 80)} ({count:,})" for name, count in classes]
    words = counted(summary["n_samples"], "sample")
    if summary["n_subjects"] != summary["n_samples"]:
        words += f" from {counted(summary['n_subjects'], 'subject')}"
    words += f": {first_of(sizes, _MOST_CLASSES_LISTED)}."
    if summary["auc"] is not None:
        words += (
            f" The held-out figures, with their 95% intervals, come from {summary['validation_scheme']}: "
            "the test samples took no part in the selection."
        )
    return Section("", words, facts=facts)


def _panel(result: Result) -> Section:
    features = result.tables["features"]
    panel = features.filter(features["selected"]).sort_by("rank")
    substitutes = defaultdict(list)
    for pair in result.tables["substitutes"].to_pylist():
        substitutes[pair["feature"]].append(f"{canvas.short(pair['substitute'], 60)} ({pair['correlation']:.2f})")
    columns = [
        number("Rank", "rank", ","),
        text("Feature", "feature"),
        *([text("Description", "description")] if panel["description"].null_count < len(panel) else []),
        *([text("Cluster", "cluster")] if "cluster" in panel.column_names else []),
        text("Higher in", "higher_in"),
        number("Effect size", "effect_size"),
        number("Frequency", "selection_frequency", ".0%"),
        Column("Substitutes", lambda row: first_of(substitutes[row["feature"]], _MOST_SUBSTITUTES), "text"),
    ]
    note = (
        "The effect size is Hedges' g of that class against the rest, on the samples that chose the feature, "
        "so it is optimistic. Frequency is the share of selections on resampled rows that picked the "
        "feature. Substitutes are features outside the panel, with their correlation."
    )
    doubt = "This panel is not shown to beat chance, so its features may be accidents of these samples."
    doubtful = result.summary["better_than_chance"] is False
    return Section("Panel", doubt * doubtful, table=tabulate(panel, columns, note))


def _performance(result: Result) -> Section | None:
    levels = result.tables["performance"]
    if not levels.num_rows:
        return None
    scores = [with_spread("AUC", "auc"), with_spread("Balanced accuracy", "balanced_accuracy")]
    if result.analysis == "select":
        columns = [
            number("Level", "level", "d"),
            number("Features", "n_features", ","),
            number("Uniformity p", "ks_p", p_value),
            *scores,
            number("AUC, unselected", "unselected_auc"),
            number("AUC, shuffled labels", "permuted_auc"),
            text("Rules that hold", "stop_rules"),
        ]
    else:
        columns = [
            number("Clusters kept", "n_clusters", ","),
            number("Mean features", "n_features", ",.1f"),
            *scores,
            with_spread("Sensitivity", "sensitivity"),
            with_spread("Specificity", "specificity"),
        ]
    words = (
        "The figures per level are not the headline. They show how performance changes as features go; "
        "the best of them, like any score from inside the selection, is optimistic."
    )
    if getattr(result.settings, "n_features_to_select", None):  # a panel of a given size need not be a level
        table = tabulate(levels, columns)
    else:
        table = tabulate(levels, columns, "The highlighted row is the panel's level.", marked="chosen")
    chart = performance_chart(levels.to_pylist(), result.summary)
    return Section("Performance against panel size", words, [chart], table)


def _held_out(rows: pa.Table, first: Column, note: str = "") -> Table:
    columns = [
        first,
        number("Subjects", "n_subjects", ","),
        with_spread("AUC", "auc"),
        with_spread("Balanced accuracy", "balanced_accuracy"),
        number("Sensitivity", "sensitivity"),
        number("Specificity", "specificity"),
        number("Precision", "precision"),
    ]
    return tabulate(rows, columns, note)


def _validation(result: Result) -> Section | None:
    figures = result.tables["validation"]
    if not figures.num_rows:
        return None
    note = "'panel' is the whole selection procedure, run again without the test samples."
    table = _held_out(figures.filter(figures["class"].is_null()), text("Model", "model"), note)
    roc = result.tables["roc"]
    return Section("Validation", charts=[roc_chart(roc, result.summary)] if roc.num_rows else [], table=table)


def _per_class(result: Result) -> Section | None:
    figures = result.tables["validation"]
    figures = figures.filter(pc.and_(figures["class"].is_valid(), pc.equal(figures["model"], "panel")))
    if not figures.num_rows or result.summary["positive_class"] is not None:
        return None
    table = _held_out(figures, text("Class", "class"))
    return Section("Performance per class", charts=[classes_chart(figures.to_pylist())], table=table)


def _best(table: pa.Table, *order: tuple[str, str]) -> dict[str, list[Any]]:
    """The columns of as many rows as a figure has bars."""
    return table.take(pc.select_k_unstable(table, MOST_BARS, order)).to_pydict()


def _ranked(result: Result, table: str, having: str) -> pa.Table:
    rows = result.tables[table]
    return rows.filter(pc.and_(rows["rank"].is_valid(), rows[having].is_valid()))


def _share_bars(rows: dict[str, list[Any]], names: str, values: str, title: str, unit: str) -> Figure:
    kinds = [_SELECTED[bool(selected)] for selected in rows["selected"]]
    figure, axes = canvas.bar_figure(rows[names], rows[values], kinds, title, unit)
    axes.set_xlim(0, 1)
    return figure


def _recursion(result: Result) -> Section | None:
    importances = result.tables["importances"]
    importances = importances.filter(importances["abc_class"].is_valid())  # features always kept have none
    if not importances.num_rows:
        return None
    levels, values = importances["level"].to_numpy(), importances["importance"].to_numpy()
    sets = [pc.equal(importances["abc_class"], name).to_numpy() for name in "ABC"]
    splits = [
        Split(-np.sort(-values[at & (values > 0)]), tuple(int(members[at].sum()) for members in sets))
        for at in (levels == level for level in np.unique(levels))
    ]
    first = importances.filter(levels == 0).select(["feature", "importance"])
    best = _best(first, ("importance", "descending"), ("feature", "ascending"))
    features = result.tables["features"]
    reached = features.filter(pc.is_in(features["feature"], pa.array(best["feature"]))).to_pydict()
    depths = dict(zip(reached["feature"], reached["depth"], strict=True))
    deepest = max(depths.values())
    kinds = {
        depth: (f"Reached level {depth}", depth_colour(depth, deepest) if depth else PALE)
        for depth in sorted(set(depths.values()), reverse=True)
    }
    figure, axes = canvas.bar_figure(
        best["feature"],
        best["importance"],
        [kinds[depths[name]] for name in best["feature"]],
        "The most important features at level 0",
        "Importance",
    )
    canvas.legend(axes, list(kinds.values()))
    bars = canvas.chart(figure, "importances", "Darker features reached deeper levels.")
    rules = result.summary["stop_rules"]
    words = f"What decided the panel's size: {'; '.join(rules)}."
    sizes = result.tables["performance"]["n_features"].to_pylist()
    panel = {size: level for level, size in enumerate(sizes)}.get(result.summary["n_selected"])
    return Section("Recursion", words, [levels_chart(splits, panel), bars])


def _survival(result: Result) -> Section:
    best = _best(_ranked(result, "features", "survival"), ("rank", "ascending"))
    caption = "The best features, with the share of all levels of all repetitions that each survived."
    figure = _share_bars(best, "feature", "survival", "Survival", "Share of levels survived")
    return Section("Survival", charts=[canvas.chart(figure, "survival", caption)])


def _clusters(result: Result) -> Section:
    clusters = result.tables["clusters"].sort_by("rank")
    best = _best(_ranked(result, "clusters", "score"), ("rank", "ascending"))
    caption = "The best clusters. They were chosen on these scores, which are therefore optimistic."
    columns = [
        number("Rank", "rank", ","),
        text("Cluster", "cluster"),
        number("Score", "score", ".3f"),
        with_spread("AUC", "auc"),
        number("Features", "n_features", ","),
        number("Listed", "n_listed", ","),
        number("Mean rank", "mean_rank", amount),
    ]
    figure = _share_bars(best, "cluster", "score", "Cluster scores", "Score (optimistic)")
    note = "The highlighted clusters were kept. The AUC comes from the same splits as the score, and is as optimistic."
    return Section(
        "Cluster scores",
        charts=[canvas.chart(figure, "clusters", caption)],
        table=tabulate(clusters, columns, note, marked="selected"),
    )


def _by_class(result: Result) -> Section | None:
    words = "The features were chosen on these samples; in new ones the classes tend to lie closer together."
    charts = class_charts(cast(SelectionResult, result))
    return Section("Selected features by class", words, charts) if charts else None


def _stability(result: Result) -> Section | None:
    features = _ranked(result, "features", "selection_frequency")
    features = features.filter(pc.or_(features["selected"], pc.greater(features["selection_frequency"], 0)))
    if not features.num_rows:
        return None
    which = "the panel's features, and then its most frequent rivals,"
    if (size := result.summary["n_selected"]) > MOST_BARS:  # its most frequent features would flatter the panel
        features = features.filter(pc.less_equal(features["rank"], MOST_BARS))
        which = f"the best {MOST_BARS} of the panel's {size:,} features"
    best = _best(features, ("selected", "descending"), ("selection_frequency", "descending"), ("rank", "ascending"))
    figure = _share_bars(best, "feature", "selection_frequency", "Selection frequency", "Share of selections")
    chart = canvas.chart(figure, "selection_frequency", f"How often {which} were picked on resampled rows.")
    index, words = result.summary["stability"], ""
    if index is not None:
        words = f"Nogueira's index is {index:.2f}, where 1 means the same panel every time and 0 a random one. "
    words += "Resamples share most of their rows, so even noise can be picked often: frequency is no p-value."
    return Section("Stability", words, [chart])
