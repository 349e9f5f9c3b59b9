"""All that is learnt from the training rows before a method starts: the normalisation, and the null models."""

from typing import NamedTuple

import numpy as np

from cabc_backend.outcomes.covariates import Covariates
from cabc_backend.outcomes.samples import Samples, Scale
from cabc_backend.preprocess.encode import Encoding
from cabc_backend.preprocess.impute import take
from cabc_backend.preprocess.normalise import Normaliser
from cabc_backend.preprocess.vectors import blocks
from cabc_backend.runtime.parallel import pause


class Normalisation(NamedTuple):
    """A value of the setting, other than "auto" and "none", and the features that it is for."""

    name: str
    features: np.ndarray


class Prepared(NamedTuple):
    """All rows, prepared as the training rows say.

    Attributes
    ----------
    samples
        For models. The outcome's null model has the covariates that are adjusted for.
    for_selection
        The same values. The covariates and the null model also have the known features.
    """

    samples: Samples
    for_selection: Samples
    normaliser: Normaliser | None


def prepare(samples: Samples, normalisation: Normalisation | None, train: np.ndarray) -> Prepared:
    """Normalise, and fit the null models. Gaps stay, for `take` to fill."""
    normaliser, rows = None, np.arange(len(samples.subjects))
    if normalisation is not None:
        normaliser = Normaliser.fit(*normalisation, lambda features: samples.raw(features)[:, train], len(train))
        samples = _normalised(samples, normaliser)
    covariates = samples.covariates_of(rows)
    adjusted = for_selection = samples._replace(outcome=samples.outcome.given(covariates, train))
    if samples.known:
        known = take(samples, np.array(samples.known), train, rows)
        training, every = known.values[:, : len(train)], known.values[:, len(train) :]
        # On both scales, since either may be the one on which a feature merely repeats a known one.
        encodings = (fit(training, known.is_text)[0] for fit in (Encoding.normal_scores, Encoding.standard_scores))
        numbers = np.vstack([covariates.numbers, *(encoding.apply(every) for encoding in encodings)])
        covariates = Covariates(covariates.levels, numbers)
        for_selection = samples._replace(outcome=samples.outcome.given(covariates, train), covariates=covariates)
    return Prepared(adjusted, for_selection, normaliser)


def _normalised(samples: Samples, normaliser: Normaliser) -> Samples:
    values, features = samples.values.copy(), normaliser.features
    factors = normaliser.size_factors(samples.raw, values.shape[1])
    for block in blocks(len(features), values.shape[1]):
        pause()
        values[features[block]] = normaliser.apply(samples.raw(features[block]), factors)
    if samples.scale is None:
        return samples._replace(values=values)
    scale = Scale(samples.scale.offset.copy(), samples.scale.exponent.copy())
    scale.offset[features], scale.exponent[features] = 0, 0
    return samples._replace(values=values, scale=scale)
