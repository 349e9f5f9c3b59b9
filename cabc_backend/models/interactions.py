"""Finding products of two features that explain what a linear model leaves. Vectors are centred and of length one."""

import numpy as np

from cabc_backend.outcomes.arithmetic import ratio
from cabc_backend.runtime.parallel import pause

_MOST_PRODUCTS = 20
_FEWEST_TESTS = 1000  # the bar is never lower than for so many tests, which keeps luck rare among a few features


def residuals_of(targets: np.ndarray, terms: np.ndarray) -> np.ndarray:
    """What least squares on a few terms leaves of the targets."""
    products = (terms @ terms.T).astype(np.float64) + 1e-4 * np.eye(len(terms))
    return targets - np.linalg.solve(products, terms @ targets.T).T.astype(np.float32) @ terms


def chance_level(n_tests: float) -> float:
    """About the largest squared z-score that chance gives in so many tests."""
    return 2 * float(np.log(max(n_tests, 2)))


def interacting_pairs(ranks: np.ndarray, leaders: np.ndarray, residuals: np.ndarray, independence: float) -> np.ndarray:
    """The pairs of a leader and any feature whose product follows the residuals beyond chance, strongest first.

    Any feature may also pair with itself, as in a U shape. `independence` is the number of subjects per row.

    Returns
    -------
    int of shape (n_pairs, 2)
    """
    squares, strength = ranks**2, np.zeros((len(leaders) + 1, len(ranks)))
    bends = squares - squares.mean(axis=1, keepdims=True)
    for residual in residuals:
        pause()
        weighted = ranks[leaders] * residual
        strength[:-1] = np.fmax(strength[:-1], ratio((weighted @ ranks.T) ** 2, weighted**2 @ squares.T))
        strength[-1] = np.fmax(strength[-1], ratio((bends @ residual) ** 2, bends**2 @ residual**2))
    strength[:-1, leaders] = np.triu(strength[:-1, leaders], 1)  # two leaders meet twice
    beyond = np.flatnonzero(strength * independence > chance_level(max(strength.size, _FEWEST_TESTS) * len(residuals)))
    first, second = np.divmod(beyond[np.argsort(-strength.flat[beyond], kind="stable")[:_MOST_PRODUCTS]], len(ranks))
    is_square = first == len(leaders)  # the last row of `strength`
    return np.column_stack([np.where(is_square, second, np.append(leaders, 0)[first]), second])
