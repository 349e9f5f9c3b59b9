"""The published protocols, whole, against their slow twins. The engine's forests have twins of their own."""

from types import SimpleNamespace

import numpy as np
import pytest

from cabc_backend.abc.sets import abc_analysis
from cabc_backend.engine.batches import ForestOptions, forest_votes, impurity_importance
from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.engine.slots import build_matrix
from cabc_backend.outcomes import splits
from cabc_backend.runtime.parallel import pause
from cabc_backend.runtime.randomness import Purpose, stream
from cabc_backend.selection.cabc import RecursiveCABC
from cabc_backend.selection.procedure import panel_of
from cabc_backend.selection.rce_ife import RCEIFE
from cabc_backend.settings.methods import CABCMethod, RCEIFEMethod
from tests.selection import naive
from tests.synthetic import planted, samples_of

N_TREES = 15


class OneForest:
    """A forest at a time, on nothing but the table that it is given."""

    def _job(self, X, y, new, seed):
        matrix = build_matrix(np.vstack([X, new]).T, np.append(y, np.zeros(len(new), int)), 2)
        split = Ragged.of([np.arange(len(X))]), Ragged.of([len(X) + np.arange(len(new))]), np.array([seed], np.uint64)
        return matrix, Splits(*split), Ragged.of([np.arange(X.shape[1])])

    def votes(self, X, y, new, seed, power=0.5, depth=None):
        return forest_votes(*self._job(X, y, new, seed), ForestOptions(N_TREES, power, depth or 2**31), pause)[0]

    def importance(self, X, y, seed):
        return impurity_importance(*self._job(X, y, X[:0], seed), ForestOptions(N_TREES), pause)


def seeded(pairs, rng):
    return [(*pair, seed) for pair, seed in zip(pairs, Splits.of(pairs, rng).seeds, strict=True)]


def repetition_draw(samples, seed):
    [(train, test)] = splits.holdouts(samples, np.arange(70), 0.1, 1, stream(seed, Purpose.SPLITS))
    train, rng = splits.undersample(samples, train, stream(seed, Purpose.BALANCE)), stream(seed, Purpose.SCORES)
    return SimpleNamespace(
        train=train,
        test=test,
        scoring=seeded(splits.holdouts(samples, train, 0.3, 3, rng), rng),
        seed=seeded([(train, test)], stream(seed, Purpose.MODEL))[0][2],
        starts=lambda n, k: stream(seed, Purpose.CLUSTERS).choice(n, k, replace=False),
    )


@pytest.mark.parametrize("seed", range(2))
def test_published_rce_ife(seed):
    X, y = planted(70, 120, 6, shift=1, seed=seed)
    y[:8], counts = 0, (12, 8, 5, 2, 1)
    samples = samples_of(X, y)
    settings = RCEIFEMethod(
        protocol="published", repetitions=3, scoring_splits=3, n_trees=N_TREES, cluster_counts=counts, filter_size=80
    )
    choice = RCEIFE(settings).select(samples, np.arange(70), (seed,))

    draws = [repetition_draw(samples, (seed, Purpose.REPETITION, number)) for number in range(3)]
    expected = [naive.eliminate(X, y, draw, OneForest(), counts, 80) for draw in draws]
    for repetition, levels in zip(choice.repetitions, expected, strict=True):
        assert [sorted(repetition.order[:n]) for n in repetition.sizes] == [list(s) for s, _ in levels]
        assert repetition.tested.figures["accuracy"] == pytest.approx([accuracy for _, accuracy in levels])
    survival = np.bincount(np.concatenate([survivors for levels in expected for survivors, _ in levels]), minlength=120)
    size = int(np.median([len(levels[2][0]) for levels in expected]))
    assert list(survival[panel_of(choice)]) == sorted(survival, reverse=True)[:size]


def level_draws(samples, seed):
    for level in range(20):
        rng = stream((seed,), Purpose.LEVEL, level)
        yield SimpleNamespace(
            folds=seeded(splits.folds(samples, np.arange(60), 3, 2, rng), rng),
            tuning=seeded(splits.folds(samples, np.arange(60), 5, 1, rng), rng),
            shuffles=lambda rows, seed: np.random.default_rng(seed).permuted(np.tile(rows, (3, 1)), axis=1),
        )


@pytest.mark.parametrize("seed", range(2))
def test_published_cabc(seed):
    X, y = planted(60, 30, 5, shift=1.2, seed=seed)
    samples = samples_of(X, y)
    settings = CABCMethod(
        protocol="published",
        repetitions=2,
        folds=3,
        shuffles=3,
        n_trees=N_TREES,
        stop_on_accuracy=False,
        stop_on_size=False,
    )
    choice = RecursiveCABC(settings).select(samples, np.arange(60), (seed,))

    expected = naive.recursive_cabc(X, y, level_draws(samples, seed), OneForest(), lambda v: abc_analysis(v).in_a)
    assert choice.chosen + 1 == len(expected) > 1
    for level, (features, importance) in zip(choice.levels, expected, strict=False):
        assert list(level.features) == list(features)
        np.testing.assert_allclose(level.importance, importance, atol=1e-9)
    assert sorted(panel_of(choice)) == list(expected[-1][0])
