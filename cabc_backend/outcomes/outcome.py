"""What the methods, the models and the validation need to know of an outcome. None of them asks which kind it is."""

from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol, Self

import numpy as np

from cabc_backend.engine.jobs import Ragged
from cabc_backend.engine.ranks import mid_ranks
from cabc_backend.outcomes.covariates import Covariates, orthonormal
from cabc_backend.outcomes.kinds import Kind
from cabc_backend.outcomes.performance import HeldOut, Performance
from cabc_backend.outcomes.regression import null_scores


class Predictions(Protocol):
    """The scores of many models on many test splits, as a method measures them on its way."""

    def merit(self, weights: Mapping[str, float]) -> tuple[np.ndarray, np.ndarray]:
        """Per model, its score and what breaks ties; higher is better. `weights` are those of class metrics."""

    def overall(self, metric: str) -> np.ndarray:
        """One of the kind's `metrics` or `counts`, of shape (n_models, n_splits)."""


class Readout(Protocol):
    """Turns a model's calibrated scores into what a user reads. It is a dataclass of plain values."""

    def outputs(self, scores: np.ndarray) -> np.ndarray:
        """From scores of shape (n_scores, n_rows), the array of shape (n_rows, n_outputs) that `Performance` takes."""

    def summary(self) -> dict[str, Any]:
        """Its entries of a run's summary."""

    def columns(self, outputs: np.ndarray) -> dict[str, Any]:
        """The outputs as columns of the predictions table."""


@dataclass(frozen=True, eq=False)
class Outcome(ABC):
    """The outcome of each row. Every array of a subclass has the rows in its last dimension.

    A model gives each row `n_scores` scores: log odds, a predicted value or a log hazard ratio.

    Attributes
    ----------
    offset, residuals : of shape (n_scores, n_rows)
        The null model's scores and what they leave unexplained; see `given`.
    longest_step
        How far one step of a regression may move a score.
    """

    kind: ClassVar[Kind]
    longest_step: ClassVar[float] = 4.0

    offset: np.ndarray | None = field(default=None, kw_only=True)
    residuals: np.ndarray | None = field(default=None, kw_only=True)

    def take(self, rows: np.ndarray) -> Self:
        """The outcome of these rows."""
        values = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        taken: dict[str, Any] = {
            name: value[..., rows] for name, value in values.items() if isinstance(value, np.ndarray)
        }
        return replace(self, **taken)

    def given(self, covariates: Covariates, rows: np.ndarray) -> Self:
        """This outcome with the null model of `covariates`, fitted on `rows`. Other rows get zeros."""
        own, covariates = self.take(rows), covariates.take(rows)
        offset, residuals = np.zeros((2, self.n_scores, len(self.strata)))
        offset[:, rows] = null_scores(own, covariates)
        residuals[:, rows] = covariates.remove(own.residuals_at(offset[:, rows]))
        return replace(self, offset=offset, residuals=residuals)

    @cached_property
    def targets(self) -> np.ndarray:
        """What selection tries to explain, of shape (n_scores, n_rows)."""
        if self.residuals is not None:
            return self.residuals
        return self.residuals_at(null_scores(self, Covariates.none(len(self.strata))))

    def sharper_targets(self, terms: np.ndarray) -> np.ndarray | None:
        """Less noisy `targets`, given some standardised terms that follow them; None if there are none to be had."""
        return None

    # Splits

    @property
    @abstractmethod
    def strata(self) -> np.ndarray:
        """A code from 0 per row. Each stratum is spread evenly over the folds."""

    @property
    @abstractmethod
    def observed(self) -> np.ndarray:
        """A number per row that is the same for rows with the same outcome."""

    @abstractmethod
    def most_folds(self, subjects_per_stratum: np.ndarray) -> int:
        """The largest number of folds of which each can be scored."""

    def essential_strata(self) -> dict[int, str]:
        """The strata that every model must be trained on, by code, with the words for them."""
        return {}

    @property
    def class_codes(self) -> np.ndarray | None:
        """The classes, for learners that need them; None if there are none."""
        return None

    @property
    def forest_classes(self) -> np.ndarray | None:
        """The classes, if forests learn them; None if they learn the `targets`."""
        return self.class_codes if self.residuals is None else None

    # The likelihood

    @property
    def n_scores(self) -> int:
        return 1

    @abstractmethod
    def residuals_at(self, scores: np.ndarray) -> np.ndarray:
        """The derivative of the log likelihood by each score."""

    @abstractmethod
    def curvature(self, scores: np.ndarray) -> np.ndarray:
        """Minus the second derivative by each score, or an upper bound."""

    def information(self, design: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Minus the second derivative by the weights of a design of shape (1 or n_scores, n_terms, n_rows)."""
        return (design * self.curvature(scores)[:, None]) @ design.transpose(0, 2, 1)

    # Single features

    def explained(self, centred: np.ndarray, known: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | int]:
        """The sum of squares of each centred feature that the outcome explains, and its degrees of freedom.

        `known` is False, and the feature is 0, where a value is missing; None if none is.
        """
        return ((centred @ self._basis.T) ** 2).sum(axis=1), len(self._basis)

    @cached_property
    def _basis(self) -> np.ndarray:
        centred = self.targets - self.targets.mean(axis=1, keepdims=True)
        return orthonormal(centred, 1e-4 * float(np.linalg.norm(centred))).astype(np.float32)

    @abstractmethod
    def effects(self, values: np.ndarray, n_subjects: int, are_logarithms: np.ndarray) -> dict[str, np.ndarray]:
        """The kind's columns of the feature table for `values` of shape (n_features, n_rows), gaps and all.

        Some features `are_logarithms` to the base 2.
        """

    # Models

    def comparable(self, scores: np.ndarray) -> np.ndarray:
        """Scores in a form whose correlation with the targets says which of two models is the better."""
        return mid_ranks(scores)

    @abstractmethod
    def predictions(self, scores: np.ndarray, tests: Ragged) -> Predictions:
        """From a learner's scores of shape (n_models, n_test_rows, n_outputs) and each split's test rows."""

    @abstractmethod
    def readout(self, scores: np.ndarray) -> Readout:
        """The readout for a model whose calibrated scores of these rows are `scores`."""

    @abstractmethod
    def performance(self, held_out: HeldOut, outputs: np.ndarray) -> Performance:
        """How well a readout's `outputs` predict the held-out rows. Covariates must have been `given`."""

    # Words

    @abstractmethod
    def summary(self) -> dict[str, Any]:
        """The kind's entries of a run's summary."""

    @abstractmethod
    def describe(self) -> str:
        """The outcome in a few words, such as "control 40, case 32; positive: case"."""

    @abstractmethod
    def columns(self) -> dict[str, Any]:
        """The outcome as columns of the predictions table."""
