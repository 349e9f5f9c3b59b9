"""One fold of the validation: all that a run does, on the training rows alone, and a test on the others."""

from typing import Any, NamedTuple

import numpy as np

from cabc_backend.models.calibration import Calibration
from cabc_backend.models.choice import choose_kind, cross_validated, learner_of
from cabc_backend.models.learner import Learner, held_out_scores
from cabc_backend.models.wide_ridge import TopScores, ridge_on_tops
from cabc_backend.outcomes import splits
from cabc_backend.outcomes.samples import Samples
from cabc_backend.preprocess.impute import take
from cabc_backend.preprocess.prepare import Normalisation, prepare
from cabc_backend.runtime.parallel import advance, step
from cabc_backend.runtime.randomness import Purpose, Seed, stream
from cabc_backend.selection.procedure import Procedure, panel_of

LARGEST_REFITTED = 100  # where `Curve.by_ridge` allows it, larger tops are scored by `ridge_on_tops`
_MOST_CURVE_ROWS = 16_000  # and all tops are trained on at most this many rows


class Pipeline(NamedTuple):
    """All that leads from raw rows to a model: the normalisation, the selection, and the kinds of model on offer."""

    normalisation: Normalisation | None
    procedure: Procedure[Any]
    kinds: tuple[str, ...]


class Curve(NamedTuple):
    """A request to test the tops of a fold's ranking, at rising `sizes` that end with all features.

    Attributes
    ----------
    by_ridge
        Whether ridge regressions may stand in for the `learner` on large tops and in the controls.
    controlled
        The sizes that need the controls: the features outside the top, and a shuffled outcome.
    """

    sizes: np.ndarray
    learner: Learner
    by_ridge: bool
    controlled: tuple[int, ...] = ()


class ModelScores(NamedTuple):
    """The test rows' scores under each kind of model, the number of the kind that the training rows chose, and,
    if it was asked for, a calibration from the training rows."""

    by_kind: np.ndarray
    chosen: int
    calibration: Calibration | None


class Fold(NamedTuple):
    """What a fold chose, and its scores of the test rows. `null` is the model of the known features, if any."""

    pair: splits.Pair
    panel: np.ndarray
    is_blind: bool
    scores: ModelScores
    null: ModelScores | None
    tops: TopScores | None


def run_fold(
    samples: Samples, pipeline: Pipeline, pair: splits.Pair, seed: Seed, curve: Curve | None, is_alone: bool
) -> Fold:
    """A fold that `is_alone` has no others to be calibrated on."""
    prepared = prepare(samples, pipeline.normalisation, pair[0])
    choice = step(0.8, None, lambda: pipeline.procedure.select(prepared.for_selection, pair[0], seed))
    advance(1.0)
    samples, rng = prepared.samples, stream(seed, Purpose.MODEL)
    panel = panel_of(choice).copy()  # a view would keep the whole ranking in memory
    scores = _model_scores(samples, panel, pipeline.kinds, pair, is_alone, rng)
    null = None
    if samples.known:
        null = _model_scores(samples, np.array(samples.known), pipeline.kinds, pair, is_alone, rng)
    tops = None if curve is None else _top_scores(samples, choice.ranking, pair, curve, rng)
    return Fold(pair, panel, getattr(choice, "is_blind", False), scores, null, tops)


def _model_scores(
    samples: Samples,
    features: np.ndarray,
    kinds: tuple[str, ...],
    pair: splits.Pair,
    calibrates: bool,
    rng: np.random.Generator,
) -> ModelScores:
    kind = choose_kind(samples, features, pair[0], kinds, rng)
    # The other kinds only serve to calibrate the folds that chose them.
    learners = (learner_of(each, len(pair[0]), is_trial=each != kind) for each in kinds)
    by_kind = [held_out_scores(samples, learner, features, pair, rng) for learner in learners]
    calibration = inner_calibration(samples, features, pair[0], kind, rng) if calibrates else None
    return ModelScores(np.array(by_kind), kinds.index(kind), calibration)


def inner_calibration(
    samples: Samples, features: np.ndarray, rows: np.ndarray, kind: str, rng: np.random.Generator
) -> Calibration:
    """From cross-validation on the rows that chose the features, which makes it too confident."""
    [scores] = cross_validated(take(samples, np.sort(features), rows), (kind,), rng)
    return Calibration.fit(samples, rows, scores)


def _top_scores(
    samples: Samples, ranking: np.ndarray, pair: splits.Pair, curve: Curve, rng: np.random.Generator
) -> TopScores:
    scores = np.zeros((3, len(curve.sizes), samples.outcome.n_scores, len(pair[1])))
    tops = TopScores(*scores)
    if curve.by_ridge:
        pair = splits.at_most(samples, pair[0], _MOST_CURVE_ROWS, rng), pair[1]
        wanted = (curve.sizes > LARGEST_REFITTED) | np.isin(curve.sizes, curve.controlled)
        if wanted.any():
            wanted[-1] = True
            scores[:, wanted] = ridge_on_tops(samples, ranking, curve.sizes[wanted], pair, rng)
    donors = np.arange(len(samples.subjects))
    donors[pair[0]] = rng.permutation(pair[0])
    shuffled = samples._replace(outcome=samples.outcome.take(donors))
    for place, size in enumerate(curve.sizes):
        if size <= LARGEST_REFITTED or not curve.by_ridge:
            tops.selected[place] = held_out_scores(samples, curve.learner, ranking[:size], pair, rng)
        if size in curve.controlled and not curve.by_ridge:
            tops.unselected[place] = held_out_scores(samples, curve.learner, ranking[size:], pair, rng)
            tops.permuted[place] = held_out_scores(shuffled, curve.learner, ranking[:size], pair, rng)
    return tops
