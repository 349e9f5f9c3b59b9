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
        tested = (_places_within(strata, rng) < n_test[strata])[subject_of]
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
    return rows[_places_within(y, rng) < sizes[sizes > 0].min()]


def at_most(samples: Samples, rows: np.ndarray, most: int | None, rng: np.random.Generator) -> np.ndarray:
    """About `most` random ones of `rows`. Each stratum gives an equal number, or all that it has."""
    if most is None or len(rows) <= most:
        return rows
    places = _places_within(samples.outcome.strata[rows], rng)
    return rows[places <= np.partition(places, most)[most]]


def permutation(samples: Samples, rng: np.random.Generator) -> np.ndarray:
    """For each row, a random row to take its outcome from.

    Outcomes move between subjects of one level of the covariates. A subject with several outcomes takes those of
    one with equally many rows, in a random order.
    """
    observed, subjects = samples.outcome.observed, samples.subjects
    row_of, level_of = _one_row_each(samples)
    mixed = np.bincount(subjects, observed[row_of][subjects] != observed) > 0
    row_of[~mixed] = _shuffled_within(row_of[~mixed], level_of[~mixed], rng)
    swapped = _swapped(subjects, (level_of, np.bincount(subjects), mixed), rng)
    return np.where(mixed[subjects], swapped, row_of[subjects])


def decoy_rows(samples: Samples, rng: np.random.Generator) -> np.ndarray:
    """For each row, a random row to take its features from.

    A subject takes the rows of one of its level that has from half to twice as many. Were only equal ones to swap,
    many would keep their own.
    """
    _, level_of = _one_row_each(samples)
    _, size_class = np.frexp(np.bincount(samples.subjects))
    return _swapped(samples.subjects, (level_of, size_class), rng)


def _one_row_each(samples: Samples) -> tuple[np.ndarray, np.ndarray]:
    """A row of each subject, and its level of the covariates."""
    row_of = np.zeros(samples.subjects.max() + 1, np.int64)
    row_of[samples.subjects] = np.arange(len(samples.subjects))
    return row_of, samples.covariates_of(row_of).levels


def _swapped(subjects: np.ndarray, traits: tuple[np.ndarray, ...], rng: np.random.Generator) -> np.ndarray:
    """For each row, a row of a random subject with the same `traits` as its own. Too few rows are used again."""
    sizes = np.bincount(subjects)
    starts, donor_of = np.cumsum(sizes) - sizes, np.empty(len(sizes), np.int64)
    donor_of[np.lexsort(traits)] = np.lexsort((rng.permutation(len(sizes)), *traits))
    donors, turns = donor_of[subjects], _places_within(subjects, rng)
    by_subject = np.argsort(_shuffled_places(subjects, rng))
    return by_subject[starts[donors] + turns % sizes[donors]]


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


def _places_within(strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each item's random place in its own stratum, from 0."""
    sizes = np.bincount(strata)
    return _shuffled_places(strata, rng) - (np.cumsum(sizes) - sizes)[strata]


def _shuffled_within(values: np.ndarray, strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return values[np.argsort(strata, kind="stable")][_shuffled_places(strata, rng)]
