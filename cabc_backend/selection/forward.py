"""Forward selection in a ridge regression, as a measure of what each term adds to the others.

All vectors here are centred and of length one, so that their dot products are correlations.
"""

import numpy as np

from cabc_backend.models.interactions import chance_level, residuals_of
from cabc_backend.runtime.parallel import pause

# The ridge penalty, times a term's variance, and how it grows after a step that is significant and one that is not.
# Clear terms are fitted almost whole, which uncovers weaker ones. After them a related term, which averages out noise,
# is worth more than a new one, which is often luck.
FIRST_PENALTY, GROWTH_IF_CLEAR, GROWTH_IF_NOT = 0.35, 0.1, 0.6
CLEAR_Z_SQUARED = 12.0
_STEPS = 40
# A term that shares all but this much of its variance with one in the model has less noise to average out, and
# its offer shrinks in proportion. Without this, copies of one strong feature crowd out weaker, independent ones.
NOVELTY = 0.2
_MOST_NEEDED = 200
_LEAST_SHARE = 0.005  # of the explained variance; in a tall table far less is significant, and still of no use


def forward_gains(terms: np.ndarray, targets: np.ndarray, n_free: float) -> np.ndarray:
    """Add the best term at each step; return the fall in loss that each brought, times one plus its penalty.

    On that scale, a term unlike those before it gains its mean squared correlation with the targets. Terms not
    reached within the steps get 0. `n_free` is the number of independent observations.
    """
    with_targets, gains = (terms @ targets.T).astype(np.float64), np.zeros(len(terms))
    n_steps, novelty = min(len(terms), _STEPS), np.ones(len(terms))
    chosen, with_chosen = np.empty(n_steps, np.int64), np.empty((n_steps, len(terms)))
    penalty, unexplained = FIRST_PENALTY, 1.0
    for step in range(n_steps):
        pause()
        # Each term's own ridge regression on the chosen ones tells how much of it is new.
        inside, known = chosen[:step], with_chosen[:step]
        weights = np.linalg.inv(known[:, inside] + penalty * np.eye(step)) @ known
        covariance = with_targets - weights.T @ with_targets[inside]
        left = 1 + penalty - np.einsum("ij,ij->j", weights, known)
        offers = novelty * np.einsum("ij,ij->i", covariance, covariance) / left
        offers[inside] = -1
        chosen[step] = best = offers.argmax()
        gains[best] = offers[best] * (1 + penalty) / len(targets)
        with_chosen[step] = terms @ terms[best]
        np.minimum(novelty, np.maximum(1 - with_chosen[step] ** 2, 0) / NOVELTY, out=novelty)
        penalty += GROWTH_IF_CLEAR if gains[best] * n_free > CLEAR_Z_SQUARED * unexplained else GROWTH_IF_NOT
        unexplained -= offers[best] / len(targets)
    return gains


def needed_terms(terms: np.ndarray, targets: np.ndarray, inside: np.ndarray, n_free: float, n_tests: int) -> list[int]:
    """The terms that least squares on those `inside` clearly lacks, added one by one.

    `n_free` is the number of independent observations, and `n_tests` that of the features that these were picked
    from. Chance adds a term in about one table of forty.
    """
    bar, chosen = chance_level(n_tests * len(targets)) + 4, list(inside)
    while len(chosen) < min(len(terms), n_free - 2, len(inside) + _MOST_NEEDED):
        pause()
        residuals = residuals_of(targets, terms[chosen])
        left, covariances = (residuals**2).sum(axis=1), terms @ residuals.T
        offered = np.setdiff1d(np.arange(len(terms)), chosen)
        # A term's own part beside the chosen ones is costly, so it is found only for the most promising.
        offered = offered[np.argsort(-(covariances[offered] ** 2 / (left + 1e-6)).max(axis=1), kind="stable")[:10]]
        # It is taken from a length of one, since a term that rests on a few rows was shortened to count less.
        shared = terms[offered] - residuals_of(terms[offered], terms[chosen])
        own = 1 - (shared**2).sum(axis=1, keepdims=True)
        gains = covariances[offered] ** 2 / np.maximum(own, NOVELTY / 4)
        z_squared = np.where(gains > _LEAST_SHARE * (1 - left), gains / (left + 1e-6) * (n_free - len(chosen)), 0)
        if z_squared.max() <= bar:
            break
        chosen.append(offered[z_squared.max(axis=1).argmax()])
    return chosen[len(inside) :]
