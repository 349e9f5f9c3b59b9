"""How well a model predicts samples that it never saw: in a selection's validation, or in a new cohort."""

from collections.abc import Sequence
from typing import NamedTuple

from cabc_backend.outcomes.kinds import Kind
from cabc_backend.report.figures import performance as figures
from cabc_backend.report.figures.drawing import Figure
from cabc_backend.report.parts import Cell, Column, Section, Table, estimate, number, tabulate, text
from cabc_backend.report.words import METRICS, Record, abridged, amount, capitalised, figure, first_of, percent, score
from cabc_backend.results.schemas import KNOWN, PANEL

_AT_CUTOFF = ("sensitivity", "specificity", "precision", "negative_predictive_value")
_UNBOUNDED = ("rmse", "mae", "hazard_ratio")
_SHORT = {"precision": "PPV", "negative_predictive_value": "NPV"}
_INTERVALS = "The small figures are 95% intervals."


class Performance(NamedTuple):
    """A result's held-out tables and figures. `outcome` names the outcome's column."""

    tables: figures.Tables
    summary: Record
    kind: Kind
    outcome: str

    def main_figures(self) -> list[Figure]:
        """Those that show the headline, the one that matters most first."""
        drawn = (
            figures.added_value(self.tables, self.summary, self.kind),
            figures.roc(self.tables),
            figures.kaplan_meier(self.tables, self.outcome),
            figures.predicted_against_observed(self.tables, self.outcome),
        )
        return [each for each in drawn if each is not None]

    def sections(self, how: str, further_figures: Sequence[Figure]) -> list[Section]:
        """`how` says where the figures come from."""
        if not self.tables["validation"]:
            return []
        rows = self.tables["validation"].to_pylist()
        of_classes = [row for row in rows if row["model"] == PANEL and row.get("class") is not None]
        each_class = of_classes if len(of_classes) > 2 else []
        models = self._models([row for row in rows if row.get("class") is None])
        if any(row["model"] == KNOWN for row in rows):
            how += " Where no model is named, a figure is that of the known predictors and the panel together."
        blocks = [how, self._adjustment(), models, *further_figures, figures.classes(each_class, self.kind)]
        return [
            Section("Performance", "How well does it predict new samples?", blocks),
            self._as_test(each_class or of_classes[1:]),
            self._subgroups(),
        ]

    def _adjustment(self) -> str | None:
        if not (adjusted := self.summary.get("adjusted_for")):
            return None
        return (
            f"The {self.kind.label} and its curves compare samples that are alike in {first_of(adjusted, 10)}, so what "
            "that explains does not count. Figures at a cut-off, calibration and plots of single samples pool all "
            "samples. They are not adjusted, and can look better or worse."
        )

    def _models(self, overall: Sequence[Record]) -> Table | None:
        """A row per metric and a column per model."""
        models = {row["model"]: row for row in overall}
        metrics = [name for name in METRICS if name not in _AT_CUTOFF and models[PANEL].get(name) is not None]

        def column(heading: str, row: Record) -> Column:
            def cell(metric: Record) -> Cell | None:
                return estimate(row, metric["name"], figure if metric["name"] in _UNBOUNDED else score)

            return Column(heading, cell)

        columns = [
            column(name, models[model]) for model, name in figures.model_names(self.tables).items() if model in models
        ]
        horizon = models[PANEL].get("horizon")
        at = "" if horizon is None else f" The horizon is {abridged(self.outcome, 80)} = {amount(horizon)}."
        records = [{"name": name, "label": METRICS[name][0]} for name in metrics]
        table = tabulate("", records, [text("Figure", "label"), *columns], _INTERVALS + at)
        return table and table._replace(terms=[METRICS[name] for name in metrics])

    def _as_test(self, classes: Sequence[Record]) -> Section:
        """`classes` are the validation table's rows for the positive class, or for each of several."""
        summary, words = self.summary, None
        if classes:
            counts = dict(zip(summary["classes"], summary["class_counts"], strict=True))
            classes = [{**row, "share": counts.get(row["class"], 0) / sum(counts.values())} for row in classes]
            rule = "by the class whose probability is highest relative to that class’s share in training"
            if summary["cutoff"] is not None:
                rule = f"{abridged(classes[0]['class'])} if its probability is above {summary['cutoff']:.3g}"
            shares = first_of([f"{abridged(row['class'], 60)}: {percent(row['share'])}" for row in classes], 8)
            words = (
                f"The model calls a sample {rule}. Predictive values and the curves below hold at the class shares of "
                f"these samples ({shares}), and probabilities at those in training. Where a class is rarer, as in "
                "screening, more of the calls for it are false."
            )
        columns = [
            text("Class", "class"),
            number("Share", "share", percent),
            *(
                number(
                    _SHORT.get(name, label), name, meaning=f"{label.lower()}, {meaning}" if name in _SHORT else meaning
                )
                for name in _AT_CUTOFF
                for label, meaning in [METRICS[name]]
            ),
        ]
        drawn = (figures.confusion, figures.calibration, figures.precision_recall, figures.decision_curve)
        blocks = [words, tabulate("", classes, columns, _INTERVALS), *(draw(self.tables) for draw in drawn)]
        return Section("As a test", "How would it do as a test?", [*blocks, self._calibration_line()])

    def _calibration_line(self) -> Table | None:
        columns = [
            text("Class", "class"),
            number("Slope", "slope", meaning="1 is right, less means too extreme, and more too cautious"),
            number("Intercept", "intercept", figure, "0 is right, and more means that the scores are too low"),
        ]
        return tabulate("Calibration", self.tables.get("calibration_line", []), columns, _INTERVALS)

    def _subgroups(self) -> Section:
        rows = self.tables["subgroups"].to_pylist() if "subgroups" in self.tables else []
        words = (
            "These are the sites, the batches, and the annotations that follow the outcome. A panel that only "
            "recognised one of them would fall to chance within its levels. A level has no figure if it has too "
            "few samples with different outcomes."
        )
        columns = [
            text("Column", "column"),
            Column("Level", lambda row: Cell(abridged(row["level"] or "(missing)")), "text"),
            number("Samples", "n_samples", ","),
            number(capitalised(self.kind.label), "score"),
        ]
        blocks = [words, figures.subgroups(rows, self.kind), tabulate("", rows, columns, _INTERVALS, whole="subgroups")]
        return Section("Subgroups", "Does it hold in each site and subgroup?", blocks if rows else [])
