"""The performance of each level of a cABC recursion, beside the paper's controls."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from cabc_backend.engine.jobs import Ragged
from cabc_backend.models.held_out import held_out_scores
from cabc_backend.outcomes.class_metrics import Predictions
from cabc_backend.outcomes.class_performance import Estimate, Performance
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import Pair, holdouts, permuted_labels
from cabc_backend.runtime.parallel import spread
from cabc_backend.runtime.randomness import Purpose, Seed, stream
from cabc_backend.selection.cabc import RecursiveCABC, tops

LEVEL_METRICS = ("balanced_accuracy", "auc")
_DRAWS, _DRAW_LEAVES_OUT = 100, 0.2


class LevelFigures(NamedTuple):
    """One metric at one level: for its features, for all the others, and for its features on shuffled labels."""

    selected: Estimate
    unselected: float
    permuted: float


def measure_levels(
    procedure: RecursiveCABC,
    samples: Samples,
    sizes: np.ndarray,
    judges: Sequence[tuple[Pair, np.ndarray]],
) -> dict[str, list[LevelFigures]]:
    """Test the top of each fold's own ranking at each size, on rows that the ranking has not seen.

    The published protocol's hold-out gets the paper's interval: percentiles over random 80% draws of its rows.
    """
    seed = (procedure.settings.random_state, Purpose.JUDGING_FOLD)
    tasks = [(procedure, *judge, sizes, (*seed, fold)) for fold, judge in enumerate(judges)]
    scores, tests = spread(_scores, samples, tasks), [pair[1] for pair, _ in judges]
    performance, n_levels = Performance(samples, scores, tests), len(sizes)
    figures = {}
    for metric in LEVEL_METRICS:
        if len(judges) == 1 and procedure.settings.options.percentile_intervals:
            estimates = _percentiles(samples, scores[0][:n_levels], tests[0], metric, stream(seed, Purpose.SPLITS))
        else:
            estimates = [performance.estimate(level, metric) for level in range(n_levels)]
        figures[metric] = [
            LevelFigures(
                estimate,
                performance.mean(n_levels + level, metric) if level else np.nan,
                performance.mean(2 * n_levels + level, metric),
            )
            for level, estimate in enumerate(estimates)
        ]
    return figures


def _scores(
    samples: Samples, procedure: RecursiveCABC, pair: Pair, ranking: np.ndarray, sizes: np.ndarray, seed: Seed
) -> np.ndarray:
    selected, rng = tops(ranking, sizes), stream(seed, Purpose.MODEL)
    shuffled = samples._replace(
        outcome=replace(samples.outcome, y=permuted_labels(samples, stream(seed, Purpose.PERMUTATION)))
    )
    return np.concatenate(
        [
            held_out_scores(samples, procedure.level_model, pair, selected, rng),
            held_out_scores(samples, procedure.level_model, pair, [ranking[size:] for size in sizes], rng),
            held_out_scores(shuffled, procedure.level_model, pair, selected, rng),
        ]
    )


def _percentiles(
    samples: Samples, scores: np.ndarray, test: np.ndarray, metric: str, rng: np.random.Generator
) -> list[Estimate]:
    draws = Ragged.of([drawn for drawn, _ in holdouts(samples, test, _DRAW_LEAVES_OUT, _DRAWS, rng)])
    values = Predictions(scores[:, np.searchsorted(test, draws.items)], samples.y, draws).overall(metric)
    return [Estimate(*row) for row in np.percentile(values, [50, 2.5, 97.5], axis=1).T]
