"""The delivered model with all that it must know of its training table, which holds none of that table's rows."""

from dataclasses import dataclass
from functools import cached_property

from cabc_backend.models.panel_model import PanelModel
from cabc_backend.outcomes.kinds import KINDS, Kind
from cabc_backend.outcomes.outcome import Readout
from cabc_backend.prediction.distribution import Distribution
from cabc_backend.prediction.fingerprints import Fingerprints
from cabc_backend.prediction.values import Inputs


@dataclass(frozen=True)
class Training:
    """The run that made the model: its kind of outcome, its columns, its size and its held-out figure."""

    outcome: str
    target: str
    event: str | None
    event_values: tuple[str, ...]
    subject: str | None
    n_samples: int
    score: float | None
    score_low: float | None
    score_high: float | None
    verdict: str


@dataclass(frozen=True, eq=False)
class LockedModel:
    """What `model.json` holds.

    Attributes
    ----------
    distributions
        Of each numeric feature of the panel, once it is normalised.
    magnitude
        That of the rows' `scale.magnitudes`, if enough rows have one.
    known
        The panel's known predictors.
    """

    panel_model: PanelModel
    inputs: Inputs
    training: Training
    distributions: dict[str, Distribution]
    magnitude: Distribution | None
    known: list[str]
    fingerprints: Fingerprints

    @property
    def panel(self) -> list[str]:
        return self.panel_model.panel

    @property
    def kind(self) -> Kind:
        return KINDS[self.training.outcome]

    @property
    def readout(self) -> Readout:
        return self.panel_model.calibration.readout

    @cached_property
    def classes(self) -> list[str]:
        """The labels by code; none for an outcome without classes."""
        return list(getattr(self.readout, "labels", ()))
