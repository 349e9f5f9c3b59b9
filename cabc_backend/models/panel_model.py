"""The delivered model: all that leads from a new sample's raw values to its prediction."""

from dataclasses import dataclass

import numpy as np

from cabc_backend.models.calibration import Calibration
from cabc_backend.models.choice import RIDGE, learner_of
from cabc_backend.models.learner import Model
from cabc_backend.outcomes.samples import Scale
from cabc_backend.preprocess.impute import fill_values, take
from cabc_backend.preprocess.normalise import Normaliser
from cabc_backend.preprocess.prepare import Prepared

_FARTHEST = 1e30  # of a scaled value, which must fit float32


@dataclass(frozen=True, eq=False)
class PanelModel:
    """Values come as float64 of shape (n_selected, n_rows), with NaN where missing and text as codes.

    Attributes
    ----------
    kind
        The kind of model, from `models.choice`.
    columns
        The panel, best first, and then the other columns that the normalisation needs.
    scale, fills : of shape (n_selected,)
        How each of the panel's features is brought to the model's scale once it is normalised, and what then
        fills its gaps. For text, that is the most frequent category.
    """

    kind: str
    columns: list[str]
    normaliser: Normaliser | None
    scale: Scale
    fills: np.ndarray
    model: Model
    calibration: Calibration

    @classmethod
    def fit(
        cls,
        prepared: Prepared,
        names: list[str],
        panel: np.ndarray,
        kind: str,
        calibration: Calibration,
        rng: np.random.Generator,
    ) -> "PanelModel":
        """On all rows."""
        samples, needed, normaliser = prepared.samples, panel, prepared.normaliser
        if normaliser is not None and np.isin(panel, normaliser.features).any():
            needed = np.concatenate([panel, np.setdiff1d(normaliser.references, panel)])
            normaliser = normaliser.renumbered(needed)
        else:
            normaliser = None
        training = take(samples, panel, np.arange(len(samples.subjects)))
        scale = training.scale or Scale(np.zeros(len(panel)), np.zeros(len(panel), np.int32))
        kind = kind if len(panel) else RIDGE  # a forest needs a feature
        model = learner_of(kind, len(samples.subjects)).fit(training, rng)
        fills = np.where(training.is_text, 0.0, fill_values(samples, panel, samples.values[panel]))
        return cls(kind, [names[feature] for feature in needed], normaliser, scale, fills, model, calibration)

    @property
    def panel(self) -> list[str]:
        return self.columns[: len(self.fills)]

    @property
    def takes_counts(self) -> bool:
        """Whether the normalisation takes a sample's depth out."""
        return self.normaliser is not None and len(self.normaliser.centres) > 0

    @property
    def normalised_features(self) -> np.ndarray:
        """The places in the panel of the features that the normalisation changes."""
        features = np.empty(0, np.int64) if self.normaliser is None else self.normaliser.features
        return features[features < len(self.fills)]

    def normalised(self, raw: np.ndarray, size_factors: np.ndarray) -> np.ndarray:
        """The panel's values, normalised as in training. Gaps stay."""
        values, changed = raw.copy(), self.normalised_features
        if self.normaliser is not None:
            values[changed] = self.normaliser.apply(values[changed], size_factors)
        return values

    def completed(self, normalised: np.ndarray) -> np.ndarray:
        """The panel's normalised values on the model's scale, with their gaps filled."""
        with np.errstate(over="ignore"):
            scaled = np.ldexp(normalised - self.scale.offset[:, None], -self.scale.exponent[:, None])
        values = np.where(np.isnan(scaled), self.fills[:, None], np.clip(scaled, -_FARTHEST, _FARTHEST))
        return values.astype(np.float32)

    def scores(self, normalised: np.ndarray) -> np.ndarray:
        """The calibrated scores of the panel's normalised values, of shape (n_scores, n_rows)."""
        return self.calibration.apply(self.model.predict(self.completed(normalised)))
