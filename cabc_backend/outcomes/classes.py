"""Two or more classes as the outcome."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import expit, log_expit, softmax

from cabc_backend.engine.concordance import concordant_pairs
from cabc_backend.engine.jobs import Ragged
from cabc_backend.outcomes.arithmetic import defined_mean, defined_sd, ratio
from cabc_backend.outcomes.class_metrics import ClassPredictions, told_apart
from cabc_backend.outcomes.class_performance import ClassPerformance
from cabc_backend.outcomes.covariates import Covariates
from cabc_backend.outcomes.intervals import Z
from cabc_backend.outcomes.kinds import CLASSES
from cabc_backend.outcomes.outcome import Outcome
from cabc_backend.outcomes.performance import HeldOut


@dataclass(frozen=True)
class ClassReadout:
    """Probabilities at the training classes' `shares`, and the class whose probability leads its cut-off most."""

    labels: list[str]
    shares: list[float]
    cutoffs: list[float]

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        probabilities = _probabilities(scores)
        return np.column_stack([probabilities, (probabilities / self.cutoffs).argmax(axis=1)])

    def summary(self) -> dict[str, Any]:
        return {"cutoff": self.cutoffs[1] if len(self.labels) == 2 else None}

    def columns(self, outputs: np.ndarray) -> dict[str, Any]:
        guess = outputs[:, -1].astype(np.int64)
        columns = {"predicted": np.array(self.labels, object)[guess]}
        if len(self.labels) == 2:
            return columns | {"score": outputs[:, 1]}
        each = {f"probability_{label}": outputs[:, code] for code, label in enumerate(self.labels)}
        return columns | {"score": outputs[np.arange(len(guess)), guess], **each}


def _probabilities(scores: np.ndarray) -> np.ndarray:
    return softmax(log_expit(_per_class(scores.T)), axis=1)


def _per_class(scores: np.ndarray) -> np.ndarray:
    """Scores with a last dimension of classes. Two classes have one score, that of the positive one."""
    return np.concatenate([-scores, scores], axis=-1) if scores.shape[-1] == 1 else scores


@dataclass(frozen=True, eq=False)
class Classes(Outcome):
    """Each row's class as an int32 code `y` into `labels`. With two classes, 1 is the positive one.

    The scores are each class's log odds against the rest. The cut-off is "balanced", or set for a "sensitivity" or
    a "specificity" of `cutoff_level`.
    """

    kind = CLASSES

    y: np.ndarray
    labels: list[str]
    cutoff: str = "balanced"
    cutoff_level: float = 0.9

    def given(self, covariates: Covariates, rows: np.ndarray) -> Self:
        """Without covariates there is nothing to take out, and forests can learn the classes themselves."""
        return super().given(covariates, rows) if covariates else self

    @property
    def strata(self) -> np.ndarray:
        return self.y

    @property
    def observed(self) -> np.ndarray:
        return self.y

    @property
    def class_codes(self) -> np.ndarray:
        return self.y

    def essential_strata(self) -> dict[int, str]:
        return {code: f"class '{label}'" for code, label in enumerate(self.labels)}

    def most_folds(self, subjects_per_stratum: np.ndarray) -> int:
        return int(subjects_per_stratum[subjects_per_stratum > 0].min())

    @property
    def n_scores(self) -> int:
        return len(self._indicators)

    @cached_property
    def _indicators(self) -> np.ndarray:
        return (self.y == np.array(told_apart(len(self.labels)))[:, None]).astype(np.float64)

    @cached_property
    def targets(self) -> np.ndarray:
        if self.residuals is not None:
            return self.residuals
        return self._indicators - self._indicators.mean(axis=1, keepdims=True)

    def residuals_at(self, scores: np.ndarray) -> np.ndarray:
        return self._indicators - expit(scores)

    def curvature(self, scores: np.ndarray) -> np.ndarray:
        probabilities = expit(scores)
        return probabilities * (1 - probabilities)

    def explained(self, centred: np.ndarray, known: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | int]:
        """With gaps, one-way ANOVA of the values that are there."""
        if known is None or self.residuals is not None:
            return super().explained(centred, known)
        member = np.eye(len(self.labels), dtype=np.float32)[self.y]
        counts = known.astype(np.float32) @ member
        return ((centred @ member) ** 2 / np.maximum(counts, 1)).sum(axis=1), np.count_nonzero(counts, axis=1) - 1

    def effects(self, values: np.ndarray, n_subjects: int, are_logarithms: np.ndarray) -> dict[str, np.ndarray]:
        contrasts = [
            _contrast(values, self.y == label, n_subjects, are_logarithms) for label in range(len(self.labels))
        ]
        means = np.array([defined_mean(values[:, self.y == label], axis=1) for label in range(len(self.labels))])
        highest = np.nan_to_num(means, nan=-np.inf).argmax(axis=0)
        apart = highest
        if len(self.labels) > 2:
            apart = np.nan_to_num([contrast["own_score"] for contrast in contrasts]).argmax(axis=0)
        labels, features = np.array(self.labels, object), np.arange(len(values))
        chosen = {name: np.array([each[name] for each in contrasts])[apart, features] for name in contrasts[0]}
        return {"higher_in": labels[highest], "sets_apart": labels[apart], **chosen}

    def predictions(self, scores: np.ndarray, tests: Ragged) -> ClassPredictions:
        return ClassPredictions(_per_class(scores), self.y, tests)

    def readout(self, scores: np.ndarray) -> ClassReadout:
        """With calibrated probabilities, the classes' own shares are the cut-offs of the best balanced accuracy."""
        shares = np.maximum(np.bincount(self.y, minlength=len(self.labels)), 0.5) / len(self.y)
        cutoffs, positive = shares, _probabilities(scores)[:, -1]
        if self.cutoff != "balanced" and len(np.unique(self.y)) == 2:
            label, below = (1, 1 - self.cutoff_level) if self.cutoff == "sensitivity" else (0, self.cutoff_level)
            # Of the usual quantiles, this one leaves the wanted share of new samples below it on average.
            cutoff = np.clip(np.quantile(positive[self.y == label], below, method="weibull"), 1e-12, 1 - 1e-12)
            cutoffs = np.array([1 - cutoff, cutoff])
        return ClassReadout(self.labels, shares.tolist(), cutoffs.tolist())

    def performance(self, held_out: HeldOut, outputs: np.ndarray) -> ClassPerformance:
        weights = np.ones((len(self.labels), len(self.y)))
        if len(held_out.covariates.numbers) and self.offset is not None:
            # Overlap weights (Li, Morgan & Zaslavsky 2018): a row counts as far as it could be of the other class.
            weights *= np.maximum(np.abs(self.residuals_at(self.offset)), 1e-12)
        return ClassPerformance(held_out, outputs, self.y, self.labels, weights)

    def summary(self) -> dict[str, Any]:
        return {
            "classes": self.labels,
            "class_counts": np.bincount(self.y, minlength=len(self.labels)).tolist(),
            "positive_class": self.labels[1] if len(self.labels) == 2 else None,
        }

    def describe(self) -> str:
        form = "{} ({:,})" if any(label[-1:].isdigit() for label in self.labels) else "{} {:,}"
        counts = ", ".join(map(form.format, self.labels, np.bincount(self.y)))
        return f"{counts}; positive: {self.labels[1]}" if len(self.labels) == 2 else counts

    def columns(self) -> dict[str, Any]:
        return {"observed": np.array(self.labels, object)[self.y]}


def _contrast(
    values: np.ndarray, inside: np.ndarray, n_subjects: int, are_logarithms: np.ndarray
) -> dict[str, np.ndarray]:
    """Hedges' g, the ratio of means and the AUC of the rows `inside` against the others, for each feature."""
    sides = values[:, inside], values[:, ~inside]
    counts = np.array([(~np.isnan(side)).sum(axis=1) for side in sides])
    means, sds = (np.array([statistic(side, 1) for side in sides]) for statistic in (defined_mean, defined_sd))
    freedom = counts.sum(axis=0) - 2
    subjects = counts * n_subjects / values.shape[1]
    with np.errstate(all="ignore"):
        pooled_sd = np.sqrt(np.nansum((counts - 1) * sds**2, axis=0) / freedom)
        g = (means[0] - means[1]) / pooled_sd * (1 - 3 / (4 * freedom - 1))
        g_reach = Z * np.sqrt((1 / subjects).sum(axis=0) + g**2 / (2 * subjects.sum(axis=0)))
        fold = np.where((np.nanmin(values, axis=1) >= 0) & (means > 0).all(axis=0), means[0] / means[1], np.nan)
        fold_reach = np.exp(Z * np.sqrt(((sds / means) ** 2 / subjects).sum(axis=0)))
        fold = np.where(are_logarithms, np.exp2(means[0] - means[1]), fold)
        fold_reach = np.where(are_logarithms, np.exp2(Z * np.sqrt((sds**2 / subjects).sum(axis=0))), fold_reach)
        columns = {
            "effect_size": g,
            "effect_size_low": g - g_reach,
            "effect_size_high": g + g_reach,
            "fold_change": fold,
            "fold_change_low": fold / fold_reach,
            "fold_change_high": fold * fold_reach,
        }
    feature, row = np.nonzero(~np.isnan(values))
    pairs = concordant_pairs(feature, ~inside[row], inside[row], values[feature, row], np.ones(len(row)))
    auc = ratio(*(np.bincount(feature, count, len(values)) for count in pairs))
    return columns | {"own_score": np.maximum(auc, 1 - auc)}
