"""One selection method, set up for one dataset. The scikit-learn selectors use it too, without a validation."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Generic, TypeVar

import numpy as np
import pyarrow as pa

from cabc_backend.models.learner import Learner
from cabc_backend.preprocess.prepare import Prepared, prepare
from cabc_backend.results.schemas import schemas_of
from cabc_backend.runtime.limits import affordable_threads
from cabc_backend.runtime.parallel import supervise, thread_count
from cabc_backend.runtime.progress import Progress, no_progress
from cabc_backend.selection.procedure import Choice, Procedure
from cabc_backend.settings.methods import MethodSettings
from cabc_backend.tables.dataset import Dataset
from cabc_backend.tables.design import Design
from cabc_backend.validation.false_discoveries import Luck, measure_luck, passing
from cabc_backend.validation.figures import Validation

ChoiceT = TypeVar("ChoiceT", bound=Choice)
T = TypeVar("T")


@dataclass(frozen=True)
class MethodResult:
    """What one method adds to the result that all share.

    Attributes
    ----------
    features
        Its columns of the feature table, with a value per candidate.
    resampled
        Panels picked on resampled rows, for the selection frequency where the validation has too few folds.
    method, ranking
        Its procedure in words, and what put the features in their order.
    """

    features: Mapping[str, Any]
    tables: Mapping[str, pa.Table]
    resampled: Sequence[np.ndarray]
    method: str
    ranking: str
    warnings: Sequence[str] = ()
    summary: Mapping[str, Any] = field(default_factory=dict)


class Analysis(ABC, Generic[ChoiceT]):
    """A subclass sets `procedure`, which selects on all rows, and describes what it chose.

    Attributes
    ----------
    variance_factor
        See `Validation`.
    tests_levels
        Whether it has `level_sizes`.
    warnings
        What the user should know of the data and the settings.
    """

    name: ClassVar[str]
    variance_factor: ClassVar[float] = 1.0
    tests_levels: ClassVar[bool] = False
    procedure: Procedure[ChoiceT]

    def __init__(self, dataset: Dataset, design: Design, settings: MethodSettings) -> None:
        self.dataset, self.design, self.settings = dataset, design, settings
        self.schemas = schemas_of(self.name, dataset.samples.outcome.kind)
        self.rows, self.seed = np.arange(len(dataset.rows)), (settings.random_state,)
        size = getattr(settings, "n_features_to_select", None)
        self.warnings = [*dataset.warnings, *design.notes, *dataset.panel_size_warnings(size)]
        if size is not None and size <= (n_known := len(design.samples.known)):
            self.warnings.append(
                f"The panel has only the known predictors: there are {n_known:,}, and its size is {size:,}."
            )

    @abstractmethod
    def in_folds(self) -> Procedure[Any]:
        """The procedure as it runs inside the validation, where only its ranking and size are needed."""

    @abstractmethod
    def describe(self, choice: ChoiceT, validation: Validation | None) -> MethodResult:
        """The method's own part of the result. `validation` has the `level_sizes`, if there are any."""

    def level_sizes(self, choice: ChoiceT) -> list[int]:
        """The sizes at which the method wants the tops of the ranking tested, with controls."""
        return []

    @property
    def level_learner(self) -> Learner | None:
        """What tests them; None for the kind of model that is delivered."""
        return None

    @cached_property
    def prepared(self) -> Prepared:
        return prepare(self.design.samples, self.design.normalisation, self.rows)

    @cached_property
    def luck(self) -> Luck:
        return measure_luck(self.prepared.for_selection, self.rows, self.seed)

    def select(self) -> ChoiceT:
        """Select on all rows."""
        return self.procedure.select(self.prepared.for_selection, self.rows, self.seed)

    def delivered(self, choice: ChoiceT) -> Choice:
        """The choice within the false discovery rate, if one is set."""
        rate = self.settings.false_discovery_rate
        return choice if rate is None else passing(choice, self.luck, rate)

    def run(self, work: Callable[[], T], progress: Progress = no_progress, scheduler: str | None = None) -> T:
        """Do `work` on as many threads as the settings and the memory allow, or on a cluster."""
        n_threads = affordable_threads(thread_count(self.settings.n_jobs), self.dataset.samples.values.size)
        return supervise(work, n_threads, progress, scheduler)
