"""The page of the two selectors and of Cluster Scorer."""

from cabc_backend.outcomes.kinds import KINDS, Kind
from cabc_backend.report.figures import sizes
from cabc_backend.report.parts import Block, Cell, Code, Column, Fact, Page, Section, estimate, number, tabulate
from cabc_backend.report.sections import panel, references
from cabc_backend.report.sections.finder import finder_section
from cabc_backend.report.sections.performance import Performance
from cabc_backend.report.sections.search import Sets, search_section
from cabc_backend.report.words import Record, abridged, capitalised, expected, first_of, p_value, score
from cabc_backend.results.result import FEATURE_SETS, SelectionResult
from cabc_backend.tables.names import counted

_TOOLS = {
    "select": ("Recursive cABC Selector", [references.RECURSIVE_ABC, references.COMPUTED_ABC]),
    "rce-ife": ("RCE-IFE Loop", [references.RCE_IFE]),
    "score-clusters": ("Cluster Scorer", [references.RCE_IFE]),
}
_NORMALISATIONS = {
    "median of ratios": "as counts, by the median of ratios",
    "total": "as counts, by each sample’s total",
    "clr": "as centred log-ratios",
    "log": "as logarithms",
}


def selection_page(result: SelectionResult) -> Page:
    summary, kind, target = result.summary, KINDS[result.summary["outcome"]], str(result.settings.target)
    records, performance = panel.panel_records(result), Performance(result.tables, summary, kind, target)
    main_figures, overview = performance.main_figures(), panel.overview(records, kind)
    how = (
        f"The figures come from {summary['validation_scheme']}. The whole selection was run again without the test "
        "samples, so they describe the procedure, and are a little pessimistic for the panel from all samples."
    )
    sections = [
        *performance.sections(how, main_figures[1:]),
        panel.effects_section(result, records, kind),
        panel.luck_section(result, records),
        _sizes(result, kind),
        _model(result),
        finder_section(result),
        search_section(result, kind),
    ]
    if result.tables.get("clusters"):
        sets = Sets(result, kind)
        first = sets.section()
        sections.insert(0, first._replace(blocks=[*first.blocks, overview]))
        overview = sets.overview()
    tool, papers = _TOOLS[result.analysis]
    return Page(
        tool=tool,
        subject=f"A panel for “{abridged(target, 80)}”",
        doubt=_doubt(result),
        facts=_facts(result, kind),
        about=_about(result),
        lead=[overview, *main_figures[:1]],
        sections=sections,
        references=papers,
        unused=_unused(result),
    )


def _unused(result: SelectionResult) -> list[str]:
    if FEATURE_SETS not in result.inputs:
        return ["n_jobs"]
    filters = [] if result.settings.options.filters_feature_sets else ["filter", "filter_size"]
    return ["n_jobs", "clustering", "n_clusters", *filters]


def _doubt(result: SelectionResult) -> str:
    summary = result.summary
    if summary["better_than_chance"] is None:
        return "Not validated: this panel may be noise."
    if summary["better_than_chance"]:
        return ""
    if _is_confounded(summary):
        return "The outcome cannot be told apart from a confounder: this may be an artefact."
    rival = "add to the known predictors" if result.locked.known else "beat chance"
    is_empty = len(result.panel) == len(result.locked.known)
    return f"Not shown to {rival}: {'no feature passed' if is_empty else 'this panel may be noise'}."


def _is_confounded(summary: Record) -> bool:
    """A verdict without a validation means that there were no samples to compare."""
    return summary["better_than_chance"] is False and summary["validation_scheme"] is None


def _facts(result: SelectionResult, kind: Kind) -> list[Fact]:
    summary, n_known = result.summary, len(result.locked.known)
    known = f", and {n_known:,} known" if n_known else ""
    n_chosen = summary["n_selected"] - n_known
    facts = [Fact("Panel", counted(n_chosen, "feature"), f"of {summary['n_candidates'] - n_known:,}{known}")]
    if headline := estimate(summary, "score"):
        facts.append(Fact(f"Held-out {kind.label}", headline.text, f"95% interval {headline.detail}"))
    if n_known and (added := estimate(summary, "added_value", "+.3f")):
        facts.append(Fact("Known predictors alone", score(summary["null_score"]), f"held-out {kind.label}"))
        facts.append(Fact("Added value", added.text, added.detail))
    elif summary["baseline_score"] is not None:
        facts.append(Fact("All features", score(summary["baseline_score"]), f"chance is {kind.chance:g}"))
    if summary["permutation_p"] is not None:
        facts.append(Fact("Permutation p", p_value(summary["permutation_p"]), "against a shuffled outcome"))
    if summary["expected_false"] is not None and n_chosen and not _is_confounded(summary):
        facts.append(Fact("There by luck", expected(summary["expected_false"]), f"expected among the {n_chosen:,}"))
    if summary["stability"] is not None and n_chosen:
        facts.append(Fact("Stability", score(summary["stability"]), "1: always the same panel"))
    return facts


def _about(result: SelectionResult) -> list[tuple[str, str | None]]:
    summary = result.summary
    return [
        ("Samples", f"{_samples(summary)}: {abridged(result.outcome.describe(), 400)}"),
        ("Ranked by", summary["ranking"]),
        ("Normalised", _NORMALISATIONS.get(summary["normalisation"])),
        ("Adjusted for", first_of(summary["adjusted_for"], 10)),
        ("Known predictors", first_of(result.locked.known, 10)),
        ("Model", summary["model"]),
        ("Validation", summary["validation_scheme"] or "none"),
    ]


def _samples(summary: Record) -> str:
    subjects = (
        f" from {counted(summary['n_subjects'], 'subject')}" if summary["n_subjects"] < summary["n_samples"] else ""
    )
    return f"{summary['n_samples']:,}{subjects}"


def _sizes(result: SelectionResult, kind: Kind) -> Section:
    summary, records = result.summary, result.tables["sizes"].to_pylist()
    enough = summary["enough_features"]
    if enough is None:
        words = "No size can be recommended, since the selection itself is in doubt."
    elif enough == summary["n_candidates"]:
        words = f"No short list does as well as all {enough:,} features."
    else:
        words = f"Of the sizes that were tried, {enough:,} is the smallest that does about as well as any."
    words += f" The panel has {summary['n_selected']:,}."
    if result.locked.known:
        words += " The known predictors count among these."
    columns = [number("Features", "n_features", ","), number(capitalised(kind.label), "score")]
    table = tabulate("", records, columns, "The small figures are 95% intervals.")
    blocks = [words, sizes.sizes(records, summary, kind), table]
    return Section("Size", "How few features are enough?", blocks if records else [])


def _model(result: SelectionResult) -> Section:
    summary, formula = result.summary, result.formula
    words = (
        f"The delivered model ({summary['model']}) was fitted to all samples, and is locked with its preprocessing. "
        "To score new samples, or to validate it on another cohort, connect the Selection port to Panel Predictor, or "
        "give the run’s model.json to the command cabc predict."
    )
    blocks: list[Block] = [words, "It has no formula for a spreadsheet."]
    if formula is not None:
        cell = Column("Cell", lambda row: Cell(f"{row['letter']}2"), "text")
        inputs = [{"letter": letter, "feature": name} for letter, name in formula.inputs]
        blocks[1:] = [
            formula.note,
            tabulate("", inputs, [cell, panel.FEATURE], most=len(inputs)),
            *(Code(f"Cell {letter}2: {abridged(title, 80)}", text) for letter, title, text in formula.cells),
        ]
    return Section("Model", "How do I score a new sample?", blocks if result.panel else [])
