"""The shape that all selection methods have, so that one validation serves them all."""

from typing import Protocol, TypeVar

import numpy as np

from cabc_backend.outcomes.samples import Samples
from cabc_backend.runtime.randomness import Seed


class Choice(Protocol):
    """What a selection chose."""

    @property
    def ranking(self) -> np.ndarray:
        """All features, best first."""

    @property
    def n_selected(self) -> int:
        """The panel is the top of the ranking, this long. Known features come first."""


ChoiceT = TypeVar("ChoiceT", bound=Choice, covariant=True)


class Procedure(Protocol[ChoiceT]):
    """A selection method with its settings."""

    def select(self, samples: Samples, rows: np.ndarray, seed: Seed) -> ChoiceT:
        """Select on `rows`, learning from no other row."""


def panel_of(choice: Choice) -> np.ndarray:
    """The selected features, best first."""
    return choice.ranking[: choice.n_selected]
