"""Penalised regression under an outcome's own likelihood: logistic, least squares or Cox."""

from typing import TYPE_CHECKING

import numpy as np

from cabc_backend.outcomes.covariates import Covariates

if TYPE_CHECKING:
    from cabc_backend.outcomes.outcome import Outcome

_MOST_STEPS = 50
_TOLERANCE = 1e-4  # of a step's change in the scores, relative to their size
_ANCHOR = 1e-6  # keeps a step of the intercept finite: Cox's likelihood does not depend on it
_NULL_PENALTY = 0.1  # just enough to keep a level of one class, or a covariate that separates, finite
_SWEEPS = 6


def fit_regression(
    outcome: "Outcome", design: np.ndarray, penalties: np.ndarray | float, offset: np.ndarray | float = 0.0
) -> tuple[np.ndarray, np.ndarray]:
    """Maximise the likelihood minus half the penalised squared weights, by Newton's method.

    Parameters
    ----------
    design : of shape (n_terms, n_rows), or (n_scores, n_terms, n_rows) if each score has terms of its own
    offset : of shape (n_scores, n_rows)
        A fixed part of the scores.

    Returns
    -------
    weights : of shape (n_scores, n_terms)
    intercepts : of shape (n_scores,)
    """
    design = with_intercept(design)
    penalties = np.broadcast_to(penalties, design.shape[1] - 1)
    ridge, added_information = np.append(penalties, 0), np.diag(np.append(penalties, _ANCHOR))
    weights = np.zeros((outcome.n_scores, design.shape[1]))
    scores = np.zeros((outcome.n_scores, design.shape[2])) + offset
    for _ in range(_MOST_STEPS):
        gradient = (design @ outcome.residuals_at(scores)[..., None])[..., 0] - ridge * weights
        step = np.linalg.solve(outcome.information(design, scores) + added_information, gradient[..., None])[..., 0]
        change = (step[:, None] @ design)[:, 0]
        largest = np.abs(change).max()
        damping = 1.0 if largest <= outcome.longest_step else outcome.longest_step / largest
        weights += damping * step
        scores += damping * change
        if largest <= _TOLERANCE * max(np.abs(scores).max(), 1.0):
            break
    return weights[:, :-1], weights[:, -1]


def with_intercept(design: np.ndarray) -> np.ndarray:
    """A design with three dimensions, and a last term of ones."""
    design = design if design.ndim == 3 else design[None]
    return np.concatenate([design, np.ones((len(design), 1, design.shape[2]))], axis=1)


def null_scores(outcome: "Outcome", covariates: Covariates) -> np.ndarray:
    """The scores of a model of the covariates alone, of shape (n_scores, n_rows).

    There can be a level for every other row, so the levels' effects are found one by one, in turns with the rest.
    """
    levels, by_level = covariates.levels, np.zeros((outcome.n_scores, covariates.levels.max() + 1))
    for _ in range(_SWEEPS):
        weights, intercepts = fit_regression(outcome, covariates.numbers, _NULL_PENALTY, by_level[:, levels])
        scores = weights @ covariates.numbers + intercepts[:, None]
        if not levels.any():
            break
        present = scores + by_level[:, levels]
        residuals, curvature = outcome.residuals_at(present), outcome.curvature(present)
        for score, effects in enumerate(by_level):
            gradient = np.bincount(levels, residuals[score]) - _NULL_PENALTY * effects
            information = np.bincount(levels, curvature[score]) + _NULL_PENALTY
            effects += np.clip(gradient / information, -outcome.longest_step / 2, outcome.longest_step / 2)
    return scores + by_level[:, levels]
