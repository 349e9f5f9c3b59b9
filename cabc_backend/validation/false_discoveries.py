"""Which features are luck: q-values from decoys that compete with the features in forward selection.

A decoy is a feature with its rows shuffled. All features are shuffled alike, so the decoys resemble each other as the
features do, and subjects and levels of the covariates stay whole.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import decoy_rows
from cabc_backend.preprocess.impute import take
from cabc_backend.preprocess.vectors import unit_vectors
from cabc_backend.runtime.parallel import advance, spread, step
from cabc_backend.runtime.randomness import Purpose, Seed, stream
from cabc_backend.selection.contribution import Contribution, ForestEffort, TermVectors
from cabc_backend.selection.filters import associate
from cabc_backend.selection.procedure import Choice, Procedure, panel_of

DRAWS = 20
_MOST_COMPETING = 400  # features, and as many decoys: the best of each by their own test
_MOST_TESTED = 5000  # features beyond these have a q-value of 1
_BEYOND_DOUBT = 0.15  # the lower of two estimates is too low, so that of the own test counts only under this


class Luck(NamedTuple):
    """Per feature: its q-value, and the probability that it has nothing to do with the outcome. NaN if it is known."""

    q_values: np.ndarray
    p_false: np.ndarray


class _Contest(NamedTuple):
    """What all draws share. `bars` are the shares that the best features explain on their own, falling."""

    samples: Samples
    contribution: Contribution
    terms: TermVectors | None
    bars: np.ndarray


def measure_luck(samples: Samples, rows: np.ndarray, seed: Seed) -> Luck:
    """A q-value is the smallest estimated share of false features at any threshold that the feature's gain reaches.

    A feature that adds little to its like can still be beyond doubt on its own. That second chance counts half.
    """
    association = associate(samples, rows)
    by_test = association.order()
    alone = by_test[: min(_MOST_TESTED, association.n_tested)]
    features = np.setdiff1d(by_test[:_MOST_COMPETING], samples.known)
    q_values, p_false = np.ones((2, len(samples.values)))
    q_values[list(samples.known)] = p_false[list(samples.known)] = np.nan
    if not len(features):
        return Luck(q_values, p_false)
    contribution = Contribution(samples, rows, features, ForestEffort(), stream(seed, Purpose.DECOYS))
    advance(1.0)
    # Where all features compete, their terms need only be shuffled. That spares a tall table most of the work.
    terms = TermVectors.of(take(samples, np.arange(len(q_values)), rows)) if len(q_values) <= _MOST_COMPETING else None
    alone = alone[np.argsort(-association.share[alone], kind="stable")]
    contest = _Contest(samples, contribution, terms, association.share[alone])
    tasks = [(rows, (*seed, Purpose.DECOYS, draw)) for draw in range(DRAWS)]
    own, of_decoys, above_bars = zip(*spread(_compete, contest, tasks), strict=True)

    gains, decoys = np.mean(own, axis=0), np.sort(np.concatenate(of_decoys))
    order = np.argsort(-gains, kind="stable")[: np.count_nonzero(gains)]
    q_values[features[order]], p_false[features[order]] = _rates(len(decoys) - decoys.searchsorted(gains[order]))
    q_alone, p_alone = _rates(np.sum(above_bars, axis=0))
    q_values[alone] = np.minimum(q_values[alone], 2 * q_alone)
    p_false[alone] = np.where(p_alone < _BEYOND_DOUBT, np.minimum(p_false[alone], p_alone), p_false[alone])
    return Luck(q_values, p_false)


def _rates(n_decoys: np.ndarray) -> Luck:
    """For features from best to worst, given how many decoys of all draws do as well as each."""
    n_false = (1 + n_decoys) / DRAWS  # as in a permutation test, the real table counts as one more draw
    shares = np.minimum(n_false / np.arange(1, len(n_false) + 1), 1)
    return Luck(np.minimum.accumulate(shares[::-1])[::-1], np.minimum(_rising_slopes(n_false), 1))


def _compete(contest: _Contest, rows: np.ndarray, seed: Seed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The features' gains against one draw of decoys, the decoys' gains, and how many decoys reach each bar alone."""
    samples, contribution, terms, bars = contest
    study = take(samples, np.empty(0, np.int64), rows)  # the outcome, subjects and covariates alone
    study = study._replace(subjects=np.unique(study.subjects, return_inverse=True)[1])
    order = decoy_rows(study, stream(seed))
    association = associate(samples, rows, donors=rows[order])
    if terms is None:
        best = take(samples, np.sort(association.order()[:_MOST_COMPETING]), rows[order])
        shuffled, known = TermVectors.of(best), best.known
    else:
        vectors = terms.vectors[:, order]
        if np.bincount(order).max() > 1:
            vectors = unit_vectors(vectors)
        shuffled, known = terms._replace(vectors=vectors), samples.known
    decoys = shuffled.competing(study._replace(known=known))
    own, gains = contribution.weigh_against(decoys.vectors)
    shares = np.sort(np.nan_to_num(association.share))
    return own, np.bincount(decoys.features, gains), len(shares) - shares.searchsorted(bars)


def _rising_slopes(totals: np.ndarray) -> np.ndarray:
    """The steps of `totals`, with neighbours pooled until they never fall."""
    pools: list[list[float]] = []
    for rise in np.diff(totals, prepend=0):
        pools.append([rise, 1])
        while len(pools) > 1 and pools[-2][0] / pools[-2][1] > pools[-1][0] / pools[-1][1]:
            total, count = pools.pop()
            pools[-1] = [pools[-1][0] + total, pools[-1][1] + count]
    return np.array([total / count for total, count in pools for _ in range(int(count))])


class Passed(NamedTuple):
    """A choice whose panel has only the features that pass, and the known ones."""

    ranking: np.ndarray
    n_selected: int


def passing(choice: Choice, luck: Luck, rate: float) -> Passed:
    panel = panel_of(choice)
    fails = luck.q_values[panel] > rate
    return Passed(np.concatenate([panel[~fails], panel[fails], choice.ranking[len(panel) :]]), int((~fails).sum()))


@dataclass(frozen=True)
class WithinRate:
    """A procedure that delivers only what passes a false discovery `rate`."""

    procedure: Procedure[Any]
    rate: float

    def select(self, samples: Samples, rows: np.ndarray, seed: Seed) -> Passed:
        choice = step(0.5, None, lambda: self.procedure.select(samples, rows, seed))
        return passing(choice, step(1.0, None, lambda: measure_luck(samples, rows, seed)), self.rate)
