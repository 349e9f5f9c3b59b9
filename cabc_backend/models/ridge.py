"""Ridge regression under the outcome's own likelihood: a model that can be written as a formula."""

from dataclasses import dataclass

import numpy as np

from cabc_backend.outcomes.regression import fit_regression
from cabc_backend.outcomes.samples import Samples
from cabc_backend.preprocess.encode import Encoding

PENALTY = 10.0  # on the squared weight of a normal score: C = 0.1 in scikit-learn's logistic regression
KNOWN_PENALTY = 1.0  # known predictors were not picked from thousands, and need less doubt


@dataclass(frozen=True, eq=False)
class LinearModel:
    """A weighted sum of encoded terms. `weights` has the shape (n_scores, n_terms)."""

    encoding: Encoding
    weights: np.ndarray

    def predict(self, values: np.ndarray) -> np.ndarray:
        # Term by term, so that a row's score does not depend on the rows beside it, even in its last digit.
        scores = np.zeros((len(self.weights), values.shape[1]))
        for weights, term in zip(self.weights.T, self.encoding.apply(values), strict=True):
            scores += weights[:, None] * term
        return scores


@dataclass(frozen=True)
class RidgeLearner:
    """The weights hold among rows that are alike in the covariates, which the model itself does not need."""

    penalty: float = PENALTY
    on_normal_scores: bool = True

    def fit(self, samples: Samples, rng: np.random.Generator) -> LinearModel:
        encode = Encoding.normal_scores if self.on_normal_scores else Encoding.standard_scores
        encoding, design = encode(samples.values, samples.is_text)
        penalties = np.full(len(design), self.penalty)
        if samples.known:
            penalties[np.isin(encoding.terms.features, samples.known)] = min(KNOWN_PENALTY, self.penalty)
        offset: np.ndarray | float = 0.0
        if samples.covariates and samples.outcome.offset is not None:
            design, offset = samples.covariates.remove(design), samples.outcome.offset
        return LinearModel(encoding, fit_regression(samples.outcome, design, penalties, offset)[0])
