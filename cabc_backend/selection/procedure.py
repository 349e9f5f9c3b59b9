"""The shape that all selection methods have, so that one validation and one runner serve them all."""

from collections.abc import Sequence
from typing import Any, Protocol, TypeVar

import numpy as np

from cabc_backend.models.learners import Learner
from cabc_backend.outcomes.samples import Samples
from cabc_backend.runtime.parallel import Runner, Task
from cabc_backend.runtime.randomness import Seed


class Choice(Protocol):
    """The outcome of a selection."""

    @property
    def ranking(self) -> np.ndarray:
        """All features, best first."""

    @property
    def n_selected(self) -> int:
        """The panel is the top of the ranking, this long."""


ChoiceT = TypeVar("ChoiceT", bound=Choice, covariant=True)


class Procedure(Protocol[ChoiceT]):
    """A selection method with its settings: independent tasks, and a conclusion from their outcomes."""

    @property
    def learner(self) -> Learner:
        """The kind of classifier that its panels are for."""

    def tasks(self, samples: Samples, rows: np.ndarray, seed: Seed) -> list[Task]:
        """The work of selecting on `rows`. The tasks learn from no other row."""

    def conclude(self, samples: Samples, rows: np.ndarray, seed: Seed, outcomes: Sequence[Any]) -> ChoiceT:
        """The choice that follows from the tasks' outcomes."""


def panel_of(choice: Choice) -> np.ndarray:
    """The selected features, best first."""
    return choice.ranking[: choice.n_selected]


def select(procedure: Procedure[ChoiceT], samples: Samples, seed: int, runner: Runner, share: float = 1.0) -> ChoiceT:
    """Run a procedure on all rows, as `share` of the runner's work."""
    rows = np.arange(len(samples.y))
    outcomes = runner.run(procedure.tasks(samples, rows, (seed,)), "Selecting", 0.97 * share)
    return runner.run([Task(procedure.conclude, (rows, (seed,), outcomes))], "Selecting", 0.03 * share)[0]
