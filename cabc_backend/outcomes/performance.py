"""The held-out performance of one model, with intervals. Each kind of outcome has a subclass."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from cabc_backend.engine.jobs import Ragged
from cabc_backend.outcomes.arithmetic import ratio
from cabc_backend.outcomes.covariates import Covariates
from cabc_backend.outcomes.intervals import Estimate, normal_interval

Record = dict[str, Any]


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The rows that a model was tested on.

    Attributes
    ----------
    tests
        The test rows of each fold. With repeats, a row comes several times.
    subjects, covariates
        Of all rows. Figures compare rows that are alike in the covariates.
    variance_factor
        On the variance that a fixed model's figures would have on these subjects.
    upper_variance_factor
        A further factor, for the upper limits of the headline figure, a class's part of it, and its lead over another.
    """

    tests: Ragged
    subjects: np.ndarray
    covariates: Covariates
    variance_factor: float = 1.0
    upper_variance_factor: float = 1.0

    @classmethod
    def of(
        cls, tests: Sequence[np.ndarray], subjects: np.ndarray, covariates: Covariates, variance_factor: float = 1.0
    ) -> "HeldOut":
        return cls(Ragged.of(tests), subjects, covariates, variance_factor)

    @cached_property
    def rows(self) -> np.ndarray:
        """The rows of all folds, end to end. Outputs and terms come in this order."""
        return self.tests.items.astype(np.int64)

    @cached_property
    def folds(self) -> np.ndarray:
        return self.tests.owners().astype(np.int64)

    @cached_property
    def n_subjects(self) -> int:
        return len(np.unique(self.subjects[self.rows]))

    def cells(self, levels: np.ndarray) -> np.ndarray:
        """A code per tested row, shared by the rows of one fold and level: the only ones that are compared."""
        return np.unique(self.folds * (levels.max() + 1) + levels[self.rows], return_inverse=True)[1]

    @property
    def sides(self) -> int:
        """How many subjects a pair of compared rows belongs to: one if rows are compared within their subject."""
        levels = self.covariates.levels.astype(np.int64)
        n_pairings = len(np.unique(levels * len(levels) + self.subjects))
        return 1 if n_pairings == len(np.unique(levels)) else 2


class Terms(NamedTuple):
    """A figure as the mean, over some parts such as classes, of ``gained.sum() / possible.sum()``.

    The arrays have the shape (n_parts, n_tested_rows). Each comparison has a share in the terms of `sides` subjects.
    """

    gained: np.ndarray
    possible: np.ndarray
    sides: int = 1

    def means(self) -> np.ndarray:
        return ratio(self.gained.sum(axis=1), self.possible.sum(axis=1))

    def influence(self, subjects: np.ndarray) -> np.ndarray:
        """How much each subject moves the figure, given the subject of each tested row."""
        errors = ratio(self.gained - self.means()[:, None] * self.possible, self.possible.sum(axis=1, keepdims=True))
        return self.sides * np.bincount(subjects, errors.mean(axis=0))


class Performance(ABC):
    """The figures of one model. `outputs` are its readout's, with a row for each of `held_out.rows`."""

    def __init__(self, held_out: HeldOut, outputs: np.ndarray) -> None:
        self.held_out, self.outputs = held_out, outputs
        self._subjects = held_out.subjects[held_out.rows]

    @property
    @abstractmethod
    def terms(self) -> Terms:
        """Of the headline figure."""

    @abstractmethod
    def _interval(self, factor: float) -> Estimate:
        """The headline figure, with this factor on its variance."""

    @abstractmethod
    def figures(self) -> list[Record]:
        """The model's rows of the validation table, the overall one first."""

    def curves(self) -> dict[str, list[Record]]:
        """The model's rows of the kind's further tables."""
        return {}

    @property
    def score(self) -> float:
        return float(self.terms.means().mean())

    def estimate(self) -> Estimate:
        """The headline figure with its interval."""
        return self._widened(self._interval)

    def n_compared(self) -> int:
        """The number of rows that have a part in the headline figure."""
        return len(np.unique(self.held_out.rows[self.terms.possible.any(axis=0)]))

    def by_part(self, parts: np.ndarray) -> np.ndarray:
        """The headline figure in each of some parts, such as folds, given the part of each tested row."""
        gained, possible = ([np.bincount(parts, row) for row in terms] for terms in self.terms[:2])
        return ratio(np.array(gained), np.array(possible)).mean(axis=0)

    def lead_over(self, other: "Performance") -> Estimate:
        """This model's headline figure minus that of another on the same rows."""
        influence = self.terms.influence(self._subjects) - other.terms.influence(self._subjects)
        return self._widened(lambda factor: normal_interval(self.score - other.score, influence, factor))

    def _widened(self, interval: Callable[[float], Estimate]) -> Estimate:
        factor = self.held_out.variance_factor
        return interval(factor)._replace(high=interval(factor * self.held_out.upper_variance_factor).high)
