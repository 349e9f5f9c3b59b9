"""The held-out performance of a classifier. Figures are computed per fold and averaged; scores are never pooled."""

from functools import cached_property, partial

import numpy as np

from cabc_backend.engine.concordance import concordant_pairs
from cabc_backend.outcomes import intervals
from cabc_backend.outcomes.arithmetic import defined_mean, ratio
from cabc_backend.outcomes.class_metrics import ClassPredictions, told_apart
from cabc_backend.outcomes.intervals import Estimate, effective_subjects, proportion_interval
from cabc_backend.outcomes.performance import HeldOut, Performance, Record, Terms

ROC_GRID = np.linspace(0, 1, 101)
_THRESHOLDS = np.arange(1, 50) / 50
_MOST_BINS, _SUBJECTS_PER_BIN = 10, 20


class ClassPerformance(Performance):
    """The outputs are each class's probability, and then the code of the predicted class.

    The AUC compares rows within a level of the covariates, and levels count as in Mantel and Haenszel's method.
    `weights`, of shape (n_classes, n_rows), balance numeric covariates between a class and the rest.
    """

    def __init__(
        self, held_out: HeldOut, outputs: np.ndarray, y: np.ndarray, labels: list[str], weights: np.ndarray
    ) -> None:
        super().__init__(held_out, outputs)
        self._y, self._labels, self._weights = y, labels, weights[:, held_out.rows]
        self._truth, self._compared = y[held_out.rows], told_apart(len(labels))

    @cached_property
    def _at_cutoff(self) -> ClassPredictions:
        probabilities, guess = self.outputs[None, :, :-1], self.outputs[None, :, -1].astype(np.int64)
        return ClassPredictions(probabilities, self._y, self.held_out.tests, guess)

    @cached_property
    def terms(self) -> Terms:
        cells = self.held_out.cells(self.held_out.covariates.levels)
        counts = np.empty((2, len(self._compared), len(cells)))
        for place, label in enumerate(self._compared):
            inside, weights = self._truth == label, self._weights[label]
            counts[:, place] = concordant_pairs(cells, ~inside, inside, self.outputs[:, label], weights)
            counts[:, place] /= np.bincount(cells, weights)[cells]
        return Terms(counts[0], counts[1], self.held_out.sides)

    def _interval(self, factor: float) -> Estimate:
        # K classes give K - 1 independent contrasts.
        variance = np.mean([self._auc_variance(place) for place in range(len(self._compared))], axis=0)
        return intervals.auc_interval(self.score, variance / (len(self._labels) - 1), factor)

    def _auc_variance(self, place: int) -> np.ndarray:
        """From the subjects that were compared: level by level, unless all levels as one give more."""
        label, possible = self._compared[place], self.terms.possible[place]
        used = possible > 0
        if not used.any():
            return np.full(2, np.nan)
        subjects, inside, weights = self._subjects[used], self._truth[used] == label, self._weights[label, used]
        variances = []
        for levels in (self.held_out.covariates.levels[self.held_out.rows][used], np.zeros(len(subjects), np.int64)):
            levels = np.unique(levels, return_inverse=True)[1]
            sizes = [_effective_by_level(levels[side], subjects[side], weights[side]) for side in (inside, ~inside)]
            variances.append(intervals.auc_variance(sizes[0], sizes[1], np.bincount(levels, possible[used])))
        return max(variances, key=lambda variance: variance[0] + variance[1] * 2 / 3)  # at an AUC of 0.5

    def figures(self) -> list[Record]:
        by_class = [self._class_figures(label) for label in range(len(self._labels))]
        factor, predictions = self.held_out.variance_factor, self._at_cutoff
        if len(by_class) == 2:
            overall = dict(by_class[1])
        else:
            names = ("sensitivity", "specificity", "precision", "negative_predictive_value", "f_measure")
            overall = {name: float(defined_mean(np.array([row[name] for row in by_class]), 0)) for name in names}
        sizes = np.array([self._count(self._truth == label) for label in range(len(self._labels))])
        balanced = float(np.mean([row["sensitivity"] for row in by_class]))
        accuracy, kappa = (self._over_folds(predictions.overall(name)[0]) for name in ("accuracy", "kappa"))
        overall |= {
            "class": None,
            "n_subjects": self.held_out.n_subjects,
            **self.estimate().named("auc"),
            **proportion_interval(balanced, intervals.balanced_count(sizes), factor).named("balanced_accuracy"),
            **proportion_interval(accuracy, effective_subjects(self._subjects), factor).named("accuracy"),
            "kappa": kappa,
            "n_undefined": int((predictions.actual[0] == 0).any(axis=1).sum()),
        }
        return [overall, *by_class]

    def _class_figures(self, label: int) -> Record:
        inside, guessed = self._truth == label, self.outputs[:, -1] == label
        factor, predictions = self.held_out.variance_factor, self._at_cutoff
        among = {
            "accuracy": np.ones_like(inside),
            "sensitivity": inside,
            "specificity": ~inside,
            "precision": guessed,
            "negative_predictive_value": ~guessed,
        }
        row: Record = {"class": self._labels[label], "n_subjects": len(np.unique(self._subjects[inside]))}
        for name, counted in among.items():
            share = float(ratio((inside == guessed)[counted].sum(), counted.sum()))
            n_subjects = effective_subjects(self._subjects) * counted.mean()
            row |= proportion_interval(share, min(n_subjects, self._count(counted)), factor).named(name)
        count = intervals.balanced_count(np.array([self._count(inside), self._count(~inside)]))
        balanced = (row["sensitivity"] + row["specificity"]) / 2
        row |= proportion_interval(balanced, count, factor).named("balanced_accuracy")
        place = label if len(self._compared) > 1 else 0
        auc = partial(intervals.auc_interval, float(self.terms.means()[place]), self._auc_variance(place))
        row |= self._widened(auc).named("auc")
        row |= {name: self._over_folds(predictions.by_class(name)[0, :, label]) for name in ("f_measure", "kappa")}
        present = predictions.actual[0, :, label]
        return row | {"n_undefined": int(((present == 0) | (present == predictions.sizes)).sum())}

    def _count(self, tested: np.ndarray) -> float:
        return effective_subjects(self._subjects[tested])

    def _over_folds(self, values: np.ndarray) -> float:
        return float(defined_mean(values, 0, self._at_cutoff.sizes))

    def curves(self) -> dict[str, list[Record]]:
        tables: dict[str, list[Record]] = {"confusion": self._confusion()}
        for label in self._compared:
            inside, probability, name = self._truth == label, self.outputs[:, label], self._labels[label]
            false, true = np.append(0, ROC_GRID), np.append(0, self.roc(label))
            precision = ratio(true * inside.mean(), true * inside.mean() + false * (1 - inside.mean()))
            for table, columns in {
                "roc": {"false_positive_rate": false, "true_positive_rate": true},
                "precision_recall": {"recall": true[1:], "precision": precision[1:]},
                "calibration": self._calibration(inside, probability),
                "decision_curve": _decision_curve(inside, probability),
            }.items():
                points = (dict(zip(columns, point, strict=True)) for point in zip(*columns.values(), strict=True))
                tables.setdefault(table, []).extend({"class": name, **point} for point in points)
        return tables

    def roc(self, label: int) -> np.ndarray:
        """The sensitivity for a class at each false positive rate of ROC_GRID, averaged as the AUC is.

        Where rows are compared within their subject, each fold's rows are taken together.
        """
        levels = self.held_out.covariates.levels
        cells = self.held_out.cells(levels) if self.held_out.sides == 2 else self.held_out.folds
        total, mass = np.zeros(len(ROC_GRID)), 0.0
        for cell in np.split(np.argsort(cells, kind="stable"), np.cumsum(np.bincount(cells))[:-1]):
            inside, weights = self._truth[cell] == label, self._weights[label, cell]
            if inside.any() and not inside.all():
                step_of = np.unique(-self.outputs[cell, label], return_inverse=True)[1]
                false = np.append(0, np.bincount(step_of, ~inside * weights).cumsum())
                true = np.append(0, np.bincount(step_of, inside * weights).cumsum())
                weight = false[-1] * true[-1] / weights.sum()
                total += weight * np.interp(ROC_GRID + 1e-12, false / false[-1], true / true[-1])
                mass += weight
        return ratio(total, mass)

    def _calibration(self, inside: np.ndarray, probability: np.ndarray) -> dict[str, np.ndarray]:
        n_bins = int(np.clip(self.held_out.n_subjects // _SUBJECTS_PER_BIN, min(2, len(inside)), _MOST_BINS))
        bins = np.array_split(np.argsort(probability, kind="stable"), n_bins)
        count = effective_subjects(self._subjects) / n_bins
        shares = np.array([proportion_interval(inside[rows].mean(), count, 1.0) for rows in bins])
        observed = dict(zip(("observed", "observed_low", "observed_high"), shares.T, strict=True))
        return {"predicted": np.array([probability[rows].mean() for rows in bins]), **observed}

    def _confusion(self) -> list[Record]:
        rows, n_classes = self.held_out.rows, len(self._labels)
        cells = self._truth * n_classes + self.outputs[:, -1].astype(np.int64)
        counts = np.bincount(cells, 1 / np.bincount(rows)[rows], n_classes**2).reshape(n_classes, n_classes)
        return [
            {"observed": self._labels[observed], "predicted": self._labels[predicted], "n_samples": round(count, 9)}
            for (observed, predicted), count in np.ndenumerate(counts)
        ]


def _effective_by_level(levels: np.ndarray, subjects: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`effective_subjects` in each level."""
    n_subjects = int(subjects.max()) + 1
    pairings, pairing_of = np.unique(levels.astype(np.int64) * n_subjects + subjects, return_inverse=True)
    totals, level_of = np.bincount(pairing_of, weights), pairings // n_subjects
    return np.bincount(level_of, totals) ** 2 / np.bincount(level_of, totals**2)


def _decision_curve(inside: np.ndarray, probability: np.ndarray) -> dict[str, np.ndarray]:
    """Net benefit after Vickers and Elkin (2006)."""
    odds = _THRESHOLDS / (1 - _THRESHOLDS)
    true, false = (side.sum() - np.sort(probability[side]).searchsorted(_THRESHOLDS) for side in (inside, ~inside))
    return {
        "threshold": _THRESHOLDS,
        "net_benefit": (true - odds * false) / len(inside),
        "net_benefit_all": inside.mean() - odds * (1 - inside.mean()),
    }
