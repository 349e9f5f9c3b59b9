"""The panel's features: what each shows, which are luck, and what could stand in for them."""

from collections import defaultdict
from collections.abc import Sequence

import pyarrow.compute as pc

from cabc_backend.outcomes.kinds import Effect, Kind
from cabc_backend.report.figures import markers
from cabc_backend.report.figures.axes import MOST_BARS, proportion
from cabc_backend.report.figures.drawing import BLUE, PALE, Figure, box
from cabc_backend.report.figures.grids import bars
from cabc_backend.report.parts import Cell, Column, Section, Table, number, tabulate, text
from cabc_backend.report.words import Record, abridged, expected, figure, p_value, percent
from cabc_backend.results.result import SelectionResult
from cabc_backend.tables.names import counted

SELECTED = {True: ("In the panel", box(BLUE)), False: ("Not in it", box(PALE))}

FEATURE = text("Feature", "feature", detail="description")
RANK = number("Rank", "rank", ",")
Q_VALUE = number("q", "q_value", p_value, "the expected share of false features among those with evidence as good")
FREQUENCY = number("Picked", "selection_frequency", percent, "the share of selections on resampled rows that had it")
P_ADJUSTED = number(
    "Adjusted p",
    "p_adjusted",
    p_value,
    "of its own test, given anything known or adjusted for, and corrected for all candidates (Benjamini-Hochberg); "
    "unlike q, it uses no ranks, and so can miss a skewed feature",
)


def panel_records(result: SelectionResult) -> list[Record]:
    """The panel's rows of the feature table, best first, each with whether it is a known predictor."""
    features = result.tables["features"]
    rows = features.filter(features["selected"]).sort_by("rank").to_pylist()
    return [row | {"known": row["feature"] in result.locked.known} for row in rows]


def _direction(row: Record, effect: Effect) -> Cell | None:
    if row["effect_size"] is None:
        return Cell("known predictor") if row["known"] else None
    words = (effect.above if row["effect_size"] > effect.none else effect.below).format_map(row)
    return Cell(abridged(words, 80), "known predictor" if row["known"] else "")


def overview(panel: Sequence[Record], kind: Kind) -> Table | None:
    """The panel as it stands on the first screen."""
    columns = [RANK, FEATURE, Column("Direction", lambda row: _direction(row, kind.effect), "text"), Q_VALUE]
    table = tabulate("The panel", panel, columns, whole="features")
    return table and table._replace(names=[row["feature"] for row in panel])


def effects_section(result: SelectionResult, panel: Sequence[Record], kind: Kind) -> Section:
    summary, codes = result.summary, result.outcome.class_codes
    words = (
        "The features were chosen on these samples, so their effects and p-values are optimistic: in new samples they "
        "tend to be weaker. Each effect is that of the feature alone"
        + (", on the normalised values" if summary["normalisation"] else "")
        + (", with no adjustment." if summary["null_score"] is not None else ".")
    )
    columns = [
        FEATURE,
        text("Sets apart", "sets_apart", "the class that it tells best from the rest, to which the figures refer"),
        number(kind.effect.label, "effect_size", figure, kind.effect.meaning),
        number(
            "Fold change",
            "fold_change",
            figure,
            "the class’s mean over that of the rest; it does not hold for data that came as logarithms",
        ),
        number(f"Own {kind.label}", "own_score", meaning="of this feature alone, in its better direction"),
        P_ADJUSTED,
        Column(
            "Gaps",
            lambda row: Cell(percent(row["missing_share"])) if row["missing_share"] else None,
            meaning="the share of its values that are missing",
        ),
    ]
    blocks = [
        words,
        tabulate("", panel, columns, "The small figures are 95% intervals.", whole="features"),
        markers.effects(panel, kind.effect),
        *([] if codes is None else markers.by_class(result.best_features, codes, summary["classes"], len(panel))),
    ]
    return Section("Markers", "What does each marker show?", blocks if panel else [])


def luck_section(result: SelectionResult, panel: Sequence[Record]) -> Section:
    summary, luck, stability = result.summary, None, None
    if (n_chosen := sum(not row["known"] for row in panel)) and summary["expected_false"] is not None:
        luck = (
            f"Among the {counted(n_chosen, 'selected feature')}, the expected number that are there by luck is "
            f"{expected(summary['expected_false'])}. That and the q-values come from shuffled decoys that competed "
            "with the real features, so they guard against chance, and not against confounding. A true marker can "
            "have a high q if others already say the same."
        )
    if summary["stability"] is not None and n_chosen:
        stability = (
            f"The stability is {summary['stability']:z.2f} (Nogueira’s index): 1 would mean the same panel from every "
            "resample of the rows, and 0 a random one. Resamples share most of their rows, so even noise can be picked "
            "often; that is no evidence against chance."
        )
    blocks = [luck, stability, _frequencies(result), _substitutes(result)]
    return Section("Luck", "Which features are luck, and which could be swapped?", blocks)


def _frequencies(result: SelectionResult) -> Figure | None:
    """The panel's best features, whose place in the ranking cannot flatter it, and then the most frequent others."""
    features = result.tables["features"]
    panel = features.filter(pc.and_(features["selected"], features["selection_frequency"].is_valid())).sort_by("rank")
    rivals = features.filter(pc.and_(pc.invert(features["selected"]), pc.greater(features["selection_frequency"], 0)))
    rivals = rivals.sort_by([("selection_frequency", "descending"), ("rank", "ascending")])
    rows = [*panel.slice(0, MOST_BARS).to_pylist(), *rivals.slice(0, 5).to_pylist()][:MOST_BARS]
    if not rows:
        return None
    which = f"the best {MOST_BARS} of the panel’s {len(panel):,} features"
    return bars(
        proportion("Share of the selections"),
        [row["feature"] for row in rows],
        [row["selection_frequency"] for row in rows],
        [SELECTED[row["selected"]] for row in rows],
        ["" if row["q_value"] is None else f"q {p_value(row['q_value'])}" for row in rows],
    ).figure(
        "selection_frequency",
        "How often each feature was picked on resampled rows",
        f"These are {which if len(panel) > MOST_BARS else 'the panel’s features and its most frequent rivals'}.",
    )


def _substitutes(result: SelectionResult) -> Table | None:
    lists = defaultdict(list)
    for pair in result.tables["substitutes"].to_pylist():
        lists[pair["feature"]].append(f"{abridged(pair['substitute'])}\N{NO-BREAK SPACE}({pair['correlation']:.2f})")
    meaning = "features outside the panel that are nearly the same, with their correlation"
    return tabulate(
        "Substitutes",
        [{"feature": name, "all": ", ".join(entries)} for name, entries in lists.items()],
        [FEATURE, Column("Could be swapped for", lambda row: Cell(row["all"]), "text", meaning)],
        "The data cannot tell which of them is the cause.",
        whole="substitutes",
    )
