"""The page of a prediction, which with outcomes is that of an external validation."""

from cabc_backend.report.figures import cohort
from cabc_backend.report.parts import Cell, Column, Fact, Page, Section, Table, estimate, number, tabulate, text
from cabc_backend.report.sections.performance import Performance
from cabc_backend.report.words import Record, abridged, amount, first_of
from cabc_backend.results.prediction import PredictionResult
from cabc_backend.tables.names import counted


def prediction_page(result: PredictionResult) -> Page:
    summary, training, predictions = result.summary, result.model.training, result.tables["predictions"]
    target = result.settings.target or training.target
    validated = result.tables | {"predictions": predictions.take(result.rows)}
    performance = Performance(validated, summary, result.kind, target)
    meanings = {field.name: field.metadata[b"description"].decode() for field in result.kind.predictions}
    if positive := summary.get("positive_class"):
        meanings["score"] = f"The probability of {abridged(positive, 80)}."
    histogram = cohort.scores(predictions, meanings["score"], summary.get("cutoff"))
    main_figures, features = [*performance.main_figures(), histogram], result.tables["features"].to_pylist()
    samples = _samples(result, meanings)
    how = (
        f"The figures rest on {counted(summary['n_validated'], 'sample')} with a known outcome that had no part in "
        "the model. Neither the model nor its cut-offs were fitted to them."
    )
    return Page(
        tool="Panel Predictor",
        subject=f"{'External validation' if summary['n_validated'] else 'Predictions'} of “{abridged(target, 80)}”",
        doubt=_doubt(result),
        facts=_facts(result),
        about=[
            ("Outcomes", None if result.outcome is None else abridged(result.outcome.describe(), 400)),
            ("Model", f"{summary['model']}, trained on {counted(training.n_samples, 'sample')}"),
            ("Known predictors", first_of(result.model.known, 10)),
            ("Standardised", "within this cohort" if summary["standardised"] else None),
        ],
        lead=[_panel(features) if summary["n_validated"] else samples, main_figures[0]],
        sections=[
            *performance.sections(how, main_figures[1:-1]),
            Section("Samples", "What is predicted for each sample?", [samples, histogram] if main_figures[1:] else []),
            Section("Values", "Are the values like those in training?", [_values(features), cohort.ranges(features)]),
        ],
        references=[],
    )


def _doubt(result: PredictionResult) -> str:
    summary = result.summary
    if summary["better_than_chance"] is None:
        return "Not validated here: nothing shows that these predictions are right."
    if not summary["better_than_chance"]:
        rival = "beat chance" if summary["added_value"] is None else "add to the known predictors"
        return f"Not shown to {rival} in these samples."
    return "The verdict has reservations about these samples." if summary["verdict"] in result.warnings else ""


def _facts(result: PredictionResult) -> list[Fact]:
    summary, label = result.summary, result.kind.label
    facts = [Fact("Predicted", counted(summary["n_samples"], "sample"), f"{summary['n_flagged']:,} with a note")]
    for name, key in ((f"External {label}", "score"), (f"Held-out {label} in training", "training_score")):
        if found := estimate(summary, key):
            facts.append(Fact(name, found.text, found.detail and f"95% interval {found.detail}"))
    if added := estimate(summary, "added_value", "+.3f"):
        facts.append(Fact("Added value", added.text, added.detail))
    if slope := estimate(summary, "calibration_slope"):
        facts.append(Fact("Calibration slope", slope.text, "; ".join(filter(None, [slope.detail, "1 is right"]))))
    return facts


_MISSING = number("Missing", "n_missing", ",", "the samples that lack it, and were filled as in training")
_OUTSIDE = number("Outside", "n_outside", ",", "the samples in which it lies outside its range in training")


def _panel(features: list[Record]) -> Table | None:
    table = tabulate("The panel", features, [text("Feature", "feature"), _MISSING, _OUTSIDE], whole="features")
    return table and table._replace(names=[row["feature"] for row in features])


def _values(features: list[Record]) -> Table | None:
    def spread(heading: str, prefix: str) -> Column:
        def cell(row: Record) -> Cell | None:
            named = {"x": row[f"{prefix}median"], "x_low": row[f"{prefix}low"], "x_high": row[f"{prefix}high"]}
            return estimate(named, "x", lambda value: amount(value, 3))

        return Column(heading, cell)

    far = number("Far", "n_far_outside", ",", "those of them in which it lies far outside")
    columns = [
        text("Feature", "feature"),
        spread("In training", "training_"),
        spread("Here", ""),
        _MISSING,
        _OUTSIDE,
        far,
    ]
    return tabulate("", features, columns, "Medians and ranges, after any normalisation.", whole="features")


def _samples(result: PredictionResult, meanings: dict[str, str]) -> Table | None:
    predictions = result.tables["predictions"]
    id_column = predictions.column_names[0]

    def observed(row: Record) -> Cell | None:
        if (value := row.get("observed")) is None:
            return None
        return Cell(
            abridged(value) if isinstance(value, str) else amount(value),
            "censored" if row.get("event") is False else "",
        )

    def note(row: Record) -> Cell | None:
        remarks = [row["in_training"] and "Was in the training table.", row["note"]]
        return Cell(abridged(" ".join(filter(None, remarks)))) if any(remarks) else None

    def meaning(name: str) -> str:
        return meanings.get(name, " ")[0].lower() + meanings.get(name, "")[1:-1]

    columns = [
        Column("Sample", lambda row: Cell(abridged(str(row[id_column]))), "text"),
        Column("Observed", observed, "text" if result.model.classes else "number"),
        text("Predicted", "predicted"),
        number("Score", "score", lambda score: amount(score, 3), meaning("score")),
        text("Risk", "risk_group"),
        number("Survival", "survival", ".0%", meaning("survival")),
        Column("Note", note, "text"),
    ]
    return tabulate("The predictions", predictions, columns, whole="predictions")
