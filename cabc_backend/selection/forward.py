"""Forward selection in a ridge regression of the classes, as a measure of what each feature adds to the others.

All vectors here are centred and of length one, so that their dot products are correlations.
"""

import numpy as np

from cabc_backend.outcomes.arithmetic import ratio
from cabc_backend.preprocess.impute import unit_vectors
from cabc_backend.runtime.parallel import pause

# The ridge penalty at each step, times a term's variance. It grows with the model: the first terms should differ from
# each other, but later a near-copy, which averages out noise, is worth more than a new term, which is often luck.
PENALTIES = 0.5 + 0.25 * np.arange(40)
_LEADERS = 10  # the best features, whose products with all others are tried
_MOST_PRODUCTS = 20


def forward_gains(values: np.ndarray, quantiles: np.ndarray, y: np.ndarray) -> np.ndarray:
    """Each feature's gain on entering the model, with half the gain of each product that it is a factor of."""
    classes, ranks = unit_vectors((y == np.unique(y)[:, None]).astype(np.float32)), unit_vectors(quantiles)
    # Halfway between values and ranks, so that a long tail counts but a single outlier does not rule.
    features = unit_vectors(unit_vectors(values) + ranks)
    gains = term_gains(features, classes)
    leaders = np.argsort(-gains, kind="stable")[:_LEADERS]
    weights = np.linalg.lstsq(features[leaders].T, classes.T, rcond=None)[0]
    pairs = interacting_pairs(ranks, leaders, classes - weights.T @ features[leaders])
    if len(pairs):
        terms = np.vstack([features, unit_vectors(ranks[pairs].prod(axis=1))])
        gains, of_products = np.split(term_gains(terms, classes), [len(features)])
        np.add.at(gains, pairs, of_products[:, None] / 2)
    return gains


def term_gains(terms: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Add the best term at each step; return the fall in loss that each brought, times one plus its penalty.

    On that scale, a term unlike those before it gains its mean squared correlation with the classes. Terms not
    reached within the steps get 0.
    """
    with_classes, gains = (terms @ classes.T).astype(np.float64), np.zeros(len(terms))
    chosen, with_chosen = list[int](), np.empty((0, len(terms)))
    for penalty in PENALTIES[: len(terms)]:
        pause()
        # Each term's own ridge regression on the chosen ones tells how much of it is new.
        weights = np.linalg.inv(with_chosen[:, chosen] + penalty * np.eye(len(chosen))) @ with_chosen
        covariance = with_classes - weights.T @ with_classes[chosen]
        offers = (covariance**2).mean(axis=1) / (1 + penalty - (weights * with_chosen).sum(axis=0))
        offers[chosen] = -1
        best = int(offers.argmax())
        gains[best] = offers[best] * (1 + penalty)
        chosen, with_chosen = [*chosen, best], np.vstack([with_chosen, terms @ terms[best]])
    return gains


def interacting_pairs(ranks: np.ndarray, leaders: np.ndarray, residuals: np.ndarray) -> np.ndarray:
    """The pairs of a leader and any feature whose product follows a class's residuals, strongest first.

    There are many more products than features, and most of the best are luck. So a product's squared z-score must
    exceed 2 ln(number of tests), about the largest that chance gives. A leader may pair with itself, as in a U shape.

    Returns
    -------
    int of shape (n_pairs, 2)
    """
    if len(residuals) == 2:
        residuals = residuals[:1]  # the other is its negative
    squares, strength = ranks**2, np.zeros((len(leaders), len(ranks)))
    for residual in residuals:
        pause()
        weighted = ranks[leaders] * residual
        strength = np.fmax(strength, ratio((weighted @ ranks.T) ** 2, weighted**2 @ squares.T))
    strength[:, leaders] = np.triu(strength[:, leaders])  # two leaders meet twice
    best = np.argsort(-strength, axis=None, kind="stable")[:_MOST_PRODUCTS]
    best = best[strength.flat[best] > 2 * np.log(strength.size * len(residuals))]
    return np.column_stack([leaders[best // len(ranks)], best % len(ranks)])
