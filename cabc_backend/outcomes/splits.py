"""The one place that splits rows: stratified by the outcome, with each subject whole on one side."""

import numpy as np

from cabc_backend.outcomes.samples import Samples, subjects_per_class

Pair = tuple[np.ndarray, np.ndarray]  # training rows, test rows
NO_ROWS = np.empty(0, np.int64)


def holdouts(samples: Samples, rows: np.ndarray, test_share: float, count: int, rng: np.random.Generator) -> list[Pair]:
    """`count` random splits of `rows`. Each stratum is on both sides if it has two subjects."""
    subject_of, strata = _strata(samples, rows)
    sizes = np.bincount(strata)
    n_test = np.minimum(np.maximum(1, np.floor(sizes * test_share + 0.5)), sizes - 1)
    pairs = []
    for _ in range(count):
        tested = (_shuffled_places(strata, rng) - (np.cumsum(sizes) - sizes)[strata] < n_test[strata])[subject_of]
        pairs.append((rows[~tested], rows[tested]))
    return pairs


def folds(samples: Samples, rows: np.ndarray, n_folds: int, repeats: int, rng: np.random.Generator) -> list[Pair]:
    """Repeated cross-validation of `rows`, with fewer folds if the outcome could not be scored in each."""
    subject_of, strata = _strata(samples, rows)
    n_folds = max(2, min(n_folds, len(strata), samples.outcome.most_folds(subject_counts(samples, rows))))
    pairs = []
    for _ in range(repeats):
        fold_of = (_shuffled_places(strata, rng) % n_folds)[subject_of]
        pairs += [(rows[fold_of != fold], rows[fold_of == fold]) for fold in range(n_folds)]
    return [pair for pair in pairs if len(pair[0])]  # a lone subject has to train


def leave_one_site_out(samples: Samples, sites: np.ndarray) -> list[Pair]:
    """Test on each site in turn. A subject seen there does not train, even with its rows from other sites."""
    tests = [np.flatnonzero(sites == site) for site in np.unique(sites)]
    return [(np.flatnonzero(~np.isin(samples.subjects, samples.subjects[test])), test) for test in tests]


def undersample(samples: Samples, rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """As many random rows of each class as the smallest has. Residuals need no balancing, and keep all rows."""
    if samples.outcome.forest_classes is None:
        return rows
    y = samples.outcome.forest_classes[rows]
    sizes = np.bincount(y)
    return rows[_shuffled_places(y, rng) - (np.cumsum(sizes) - sizes)[y] < sizes[sizes > 0].min()]


def at_most(samples: Samples, rows: np.ndarray, most: int | None, rng: np.random.Generator) -> np.ndarray:
    """About `most` random ones of `rows`. Each stratum gives an equal number, or all that it has."""
    if most is None or len(rows) <= most:
        return rows
    strata = samples.outcome.strata[rows]
    sizes = np.bincount(strata)
    places = _shuffled_places(strata, rng) - (np.cumsum(sizes) - sizes)[strata]
    return rows[places <= np.partition(places, most)[most]]


def permutation(samples: Samples, rng: np.random.Generator, by_outcome: bool = True) -> np.ndarray:
    """For each row, a random row to take its outcome from.

    Outcomes move between subjects of one level of the covariates. A subject with several outcomes takes those of
    one with equally many rows, in a random order. Without `by_outcome` all subjects do, and no row gives twice.
    """
    observed, subjects, rows = samples.outcome.observed, samples.subjects, np.arange(len(samples.subjects))
    levels = samples.covariates_of(rows).levels
    row_of = np.zeros(subjects.max() + 1, np.int64)
    row_of[subjects] = rows
    mixed = np.bincount(subjects, observed[row_of][subjects] != observed) > 0
    mixed |= not by_outcome
    level_of = levels[row_of]
    row_of[~mixed] = _shuffled_within(row_of[~mixed], level_of[~mixed], rng)
    sizes = np.bincount(subjects)
    lines = (
        np.lexsort((rng.random(len(rows)), order[subjects], level_of[subjects], sizes[subjects], mixed[subjects]))
        for order in (np.arange(len(sizes)), rng.permutation(len(sizes)))
    )
    takers, donors = lines
    swapped = np.empty(len(rows), np.int64)
    swapped[takers] = donors
    return np.where(mixed[subjects], swapped, row_of[subjects])


def subject_counts(samples: Samples, rows: np.ndarray) -> np.ndarray:
    """The number of subjects in each stratum among `rows`."""
    strata = samples.outcome.strata
    return subjects_per_class(strata[rows], samples.subjects[rows], int(strata.max()) + 1)


def _strata(samples: Samples, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's subject, numbered from 0, and each subject's stratum: the rarest one that it has."""
    subjects, subject_of = np.unique(samples.subjects[rows], return_inverse=True)
    rarity = np.argsort(np.argsort(subject_counts(samples, rows), kind="stable"))
    strata = np.full(len(subjects), len(rarity))
    np.minimum.at(strata, subject_of, rarity[samples.outcome.strata[rows]])
    return subject_of, strata


def _shuffled_places(strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each item's place in a line that is sorted by stratum and random within each."""
    places = np.empty(len(strata), np.int64)
    places[np.lexsort((rng.random(len(strata)), strata))] = np.arange(len(strata))
    return places


def _shuffled_within(values: np.ndarray, strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return values[np.argsort(strata, kind="stable")][_shuffled_places(strata, rng)]
