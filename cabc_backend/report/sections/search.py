"""How each method went about its search: its levels, its importances, its sets of features."""

from collections import defaultdict
from itertools import groupby
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from cabc_backend.outcomes.kinds import Kind
from cabc_backend.report.figures import abc, sizes
from cabc_backend.report.figures.axes import MOST_BARS, floats, is_skewed, linear, logarithmic, proportion
from cabc_backend.report.figures.drawing import BLUE, PALE, Figure, box
from cabc_backend.report.figures.grids import bars
from cabc_backend.report.parts import Cell, Column, Section, Table, number, tabulate, text
from cabc_backend.report.sections.abc import UNIFORM
from cabc_backend.report.sections.panel import SELECTED
from cabc_backend.report.words import Record, abridged, amount, capitalised, first_of
from cabc_backend.results.result import SelectionResult
from cabc_backend.tables.names import counted

_LEADING, _MOST_FEATURES = 5, 15
_KEPT = {True: ("Kept", box(BLUE)), False: ("Not kept", box(PALE))}


def search_section(result: SelectionResult, kind: Kind) -> Section:
    levels, label = result.tables["performance"].to_pylist(), capitalised(kind.label)
    spread = "on held-out samples, with its 95% interval"
    if "repetitions" in result.tables:
        spread = (
            "the mean over the repetitions’ test samples, ± its standard deviation between them, which is no interval"
        )
    columns = [
        number("Level", "level", "d", "0 holds all candidates, and each further one what the last one kept"),
        number("Clusters kept", "n_clusters", ","),
        number("Features", "n_features", lambda count: f"{count:,.1f}".removesuffix(".0")),
        number(label, kind.metric, meaning=spread),
        number("Others", f"unselected_{kind.metric}", meaning=f"the {kind.label} of the features outside the level"),
        number("Shuffled", f"permuted_{kind.metric}", meaning="that of the level after training on a shuffled outcome"),
        UNIFORM,
        text("Stopping rules met", "stop_rules"),
    ]
    if getattr(result.settings, "n_features_to_select", None):  # a panel of a given size need not be a level
        table = tabulate("", levels, columns)
    else:
        table = tabulate("", levels, columns, "The highlighted level set the panel’s size.", marked="chosen")
    blocks = [table, sizes.levels(levels, result.summary, kind), *_recursion(result), _survival(result)]
    return Section("Levels", "How did the search go?", blocks)


def _recursion(result: SelectionResult) -> list[Figure]:
    if "importances" not in result.tables:
        return []
    importances = result.tables["importances"]
    importances = importances.filter(importances["abc_class"].is_valid())  # known predictors have none
    if not importances:
        return []
    levels, values = importances["level"].to_numpy(), importances["importance"].to_numpy()
    sets = [pc.equal(importances["abc_class"], name).to_numpy() for name in "ABC"]
    splits = [
        abc.Split(-np.sort(-values[at & (values > 0)]), tuple(int(members[at].sum()) for members in sets))
        for at in (levels == level for level in np.unique(levels))
    ]
    best = importances.slice(0, min(_MOST_FEATURES, int((levels == 0).sum()))).to_pydict()
    features = result.tables["features"].select(["feature", "depth"])
    depth_of = dict(
        zip(
            *features.filter(pc.is_in(features["feature"], pa.array(best["feature"]))).to_pydict().values(), strict=True
        )
    )
    depths, heights = [depth_of[name] for name in best["feature"]], floats(best["importance"])
    kinds = [
        (f"Reached level {depth}", box(abc.depth_colour(depth, max(depths)) if depth else PALE)) for depth in depths
    ]
    axis = logarithmic("Importance", heights) if is_skewed(heights) else linear("Importance", 0, heights)
    return [
        abc.levels(splits, "features", "the importance"),
        bars(axis, best["feature"], heights.tolist(), kinds).figure(
            "importances",
            "The most important features at level 0",
            "Each level weighs its features anew, so a strong one can drop out later if others say the same.",
        ),
    ]


def _survival(result: SelectionResult) -> Figure | None:
    features = result.tables["features"]
    if "survival" not in features.column_names:
        return None
    best = [row for row in features.slice(0, _MOST_FEATURES).to_pylist() if row["survival"] is not None]
    names, shares = ([row[key] for row in best] for key in ("feature", "survival"))
    return bars(proportion("Share of the levels"), names, shares, [SELECTED[row["selected"]] for row in best]).figure(
        "survival",
        "How long the best features survived the elimination",
        "The share of all levels of all repetitions, in the order of the final ranking.",
    )


class _SetWords(NamedTuple):
    """The name of a method's figure of its sets, and what it means by a score, a broken tie and a leading feature."""

    figure: str
    score: str
    tie: str
    leading: str


_OF_SETS = {
    "score-clusters": _SetWords(
        "clusters",
        "what the sets are ranked by; optimistic, since they were chosen on it",
        "how clearly their models decided",
        "the most important in a model of their set alone",
    ),
    "rce-ife": _SetWords(
        "sets", "the share of the elimination that it survived", "their names", "the best in the ranking"
    ),
}


class Sets:
    """The clusters or given sets, best first. Sets with the same score share their places."""

    def __init__(self, result: SelectionResult, kind: Kind) -> None:
        self.kind, members, leading = kind, result.tables["members"], defaultdict(list)
        for name, feature in zip(members["cluster"].to_numpy(), members["feature"].to_numpy(), strict=True):
            leading[name].append(feature)
        self.words = _OF_SETS[result.analysis]
        self.records: list[Record] = []
        clusters = result.tables["clusters"].to_pylist()
        for score, equal in groupby(clusters, lambda row: row["score"] and round(row["score"], 9)):
            tied = list(equal)
            place = tied[0]["rank"] and "–".join(dict.fromkeys(f"{row['rank']:,}" for row in (tied[0], tied[-1])))
            shared = {"place": place, "n_tied": 1 if score is None else len(tied)}
            self.records += [row | shared | {"members": leading[row["cluster"]]} for row in tied]
        in_kept = (row["members"] for row in self.records if row["selected"])
        self.outside = set(result.panel).difference(result.locked.known, *in_kept)

    def _columns(self) -> list[Column]:
        def named(row: Record) -> Cell:
            return Cell(
                abridged(row["cluster"]), first_of([abridged(name, 60) for name in row["members"][:_LEADING]], _LEADING)
            )

        return [
            Column("Rank", lambda row: row["place"] and Cell(row["place"], "tie" if row["n_tied"] > 1 else "")),
            Column("Set, and its leading features", named, "text"),
            number("Score", "score", ".3f", self.words.score),
            number("Features", "n_features", ","),
        ]

    def overview(self) -> Table | None:
        """The kept sets, and those that tie with the last of them."""
        kept = [row for row in self.records if row["selected"]]
        rivals = [row for row in self.records if not row["selected"] and row["place"] == kept[-1]["place"]]
        note = ""
        if rivals:
            note = (
                f"{kept[-1]['n_tied']:,} sets have the same score, so the data hardly prefer the highlighted ones. The "
                f"tie was broken by {self.words.tie}."
            )
        if self.outside:
            note += f" The panel also has {counted(len(self.outside), 'feature')} from other sets that survived long."
        marked = "selected" if rivals else ""
        return tabulate(
            "The sets that were kept", kept + rivals, self._columns(), note, marked=marked, whole="clusters"
        )

    def section(self) -> Section:
        best = [row for row in self.records[:MOST_BARS] if row["score"] is not None]
        scores, label = [row["score"] for row in best], capitalised(self.kind.label)
        drawing = bars(
            linear("Score", 0, 1, scores),
            [row["cluster"] for row in best],
            scores,
            [_KEPT[row["selected"]] for row in best],
            ["tie" if row["n_tied"] > 1 else "" for row in best],
        )
        columns = [
            *self._columns(),
            number("Listed", "n_listed", ",", "its members in the list of sets, whether or not the data have them"),
            number(label, self.kind.metric, meaning="on the scoring splits, ± its standard deviation; as optimistic"),
            number("Mean rank", "mean_rank", lambda rank: amount(rank, 3), "its place on resampled rows"),
        ]
        note = f"The highlighted sets were kept. Leading features are {self.words.leading}."
        blocks = [
            tabulate("", self.records, columns, note, marked="selected", whole="clusters"),
            drawing.figure(
                self.words.figure, "Scores of the best sets (optimistic)", "The sets were chosen on these scores."
            ),
        ]
        return Section("Sets", "Which sets of features matter?", blocks)
