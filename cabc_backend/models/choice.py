"""Which kind of model a panel gets. The plainest one, unless another is clearly better in cross-validation."""

import numpy as np

from cabc_backend.engine.batches import ForestOptions
from cabc_backend.models.forest import ForestLearner
from cabc_backend.models.interactions import interacting_pairs
from cabc_backend.models.learner import Learner, held_out_scores
from cabc_backend.models.ridge import RidgeLearner
from cabc_backend.outcomes.regression import fit_regression
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import at_most, folds
from cabc_backend.preprocess.encode import Encoding
from cabc_backend.preprocess.impute import take
from cabc_backend.preprocess.vectors import unit_vectors

RIDGE, PLAIN_RIDGE, FOREST = "ridge on normal scores", "ridge on the values", "random forest"
_FOLDS = 4
_MOST_ROWS = 4000  # that the choice is made on, and that one tree is grown on
_TREES, _FEWEST_TREES, _ROWS_IN_ALL_TREES = 300, 100, 300_000  # trees of many rows differ less, and fewer do
_TRIAL_SHARE = 5  # a forest that is only compared with other models has one in so many of those trees
_MOST_LEAVES = 200  # about; it keeps the stored forest of a tall table small
# In standard errors. The panel was chosen on these rows, which flatters a model that follows them closely.
_CLEAR_LEAD = {RIDGE: 0.0, PLAIN_RIDGE: 2.0, FOREST: 1.0}
_LEAD_WITH_INTERACTION = -1.0  # where two features interact, the forest wins unless it is clearly worse
FEWEST_FOREST_ROWS = 100  # with fewer, and no interaction, a forest only ever leads by luck
_MOST_PAIRED = 50


def kinds_of(model: str) -> tuple[str, ...]:
    """The kinds that a value of the setting `model` allows, the plainest first."""
    return {"auto": (RIDGE, PLAIN_RIDGE, FOREST), "linear": (RIDGE, PLAIN_RIDGE), "forest": (FOREST,)}[model]


def learner_of(kind: str, n_rows: int, is_trial: bool = False) -> Learner:
    """The learner of a kind of model, for this many training rows."""
    if kind == FOREST:
        n_trees = int(np.clip(_ROWS_IN_ALL_TREES // n_rows, _FEWEST_TREES, _TREES))
        n_trees = n_trees // _TRIAL_SHARE if is_trial else n_trees
        min_split = max(2, min(n_rows, _MOST_ROWS) // _MOST_LEAVES)
        return ForestLearner(ForestOptions(n_trees, sampling="balanced", min_split=min_split, max_rows=_MOST_ROWS))
    return RidgeLearner() if kind == RIDGE else RidgeLearner(penalty=0.1, on_normal_scores=False)


def choose_kind(
    samples: Samples, panel: np.ndarray, rows: np.ndarray, kinds: tuple[str, ...], rng: np.random.Generator
) -> str:
    """The kind for a panel, judged on `rows`."""
    if len(kinds) == 1 or not len(panel):
        return kinds[0]
    part = take(samples, np.sort(panel), at_most(samples, rows, _MOST_ROWS, rng))
    inside, interacts = np.arange(len(part.subjects)), _interact(part)
    if len(rows) < FEWEST_FOREST_ROWS and not interacts:
        kinds = tuple(kind for kind in kinds if kind != FOREST)
    scores = cross_validated(part, kinds, rng)
    # Tied ranks, as of unanimous votes, would look like a good fit.
    scores += 1e-6 * scores.std() * rng.random(scores.shape)
    covariates, targets = part.covariates_of(inside), unit_vectors(part.outcome.targets)
    fits = [(unit_vectors(covariates.remove(part.outcome.comparable(each))) - targets) ** 2 for each in scores]
    best, clear_lead = 0, _CLEAR_LEAD | ({FOREST: _LEAD_WITH_INTERACTION} if interacts else {})
    for number in range(1, len(kinds)):
        gains = np.bincount(part.subjects, (fits[best] - fits[number]).sum(axis=0))[np.unique(part.subjects)]
        if gains.sum() > clear_lead[kinds[number]] * gains.std() * np.sqrt(len(gains)):
            best = number
    return kinds[best]


def _interact(samples: Samples) -> bool:
    """Whether a product of two features follows the residuals of a regression on all."""
    numbers, outcome = samples.values[~samples.is_text][:_MOST_PAIRED], samples.outcome
    design = Encoding.normal_scores(numbers, np.zeros(len(numbers), bool))[1]
    offset = 0.0 if outcome.offset is None else outcome.offset
    weights, intercepts = fit_regression(outcome, design, 1.0, offset)
    residuals = outcome.residuals_at(offset + weights @ design + intercepts[:, None])
    residuals = (residuals / (np.abs(residuals).max() or 1)).astype(np.float32)
    independence = len(np.unique(samples.subjects)) / len(samples.subjects)
    return len(interacting_pairs(unit_vectors(design), np.arange(len(design)), residuals, independence)) > 0


def cross_validated(samples: Samples, kinds: tuple[str, ...], rng: np.random.Generator) -> np.ndarray:
    """Each kind's held-out scores of all rows on all features, of shape (n_kinds, n_scores, n_rows)."""
    rows, features = np.arange(len(samples.subjects)), np.arange(len(samples.values))
    scores = np.zeros((len(kinds), samples.outcome.n_scores, len(rows)))
    for pair in folds(samples, rows, _FOLDS, 1, rng):
        for of_kind, kind in zip(scores, kinds, strict=True):
            learner = learner_of(kind, len(rows), is_trial=True)
            of_kind[:, pair[1]] = held_out_scores(samples, learner, features, pair, rng)
    return scores
