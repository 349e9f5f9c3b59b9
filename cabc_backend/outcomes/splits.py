"""The one place that splits rows: stratified by class, with each subject whole on one side."""

import numpy as np

from cabc_backend.outcomes.samples import Samples, subjects_per_class

Pair = tuple[np.ndarray, np.ndarray]  # training rows, test rows
NO_ROWS = np.empty(0, np.int64)


def holdouts(samples: Samples, rows: np.ndarray, test_share: float, count: int, rng: np.random.Generator) -> list[Pair]:
    """`count` random splits of `rows`. Each class is on both sides if it has two subjects."""
    subject_of, strata = _strata(samples, rows)
    sizes = np.bincount(strata)
    n_test = np.minimum(np.maximum(1, np.floor(sizes * test_share + 0.5)), sizes - 1)
    pairs = []
    for _ in range(count):
        tested = (_shuffled_places(strata, rng) - (np.cumsum(sizes) - sizes)[strata] < n_test[strata])[subject_of]
        pairs.append((rows[~tested], rows[tested]))
    return pairs


def folds(samples: Samples, rows: np.ndarray, n_folds: int, repeats: int, rng: np.random.Generator) -> list[Pair]:
    """Repeated cross-validation of `rows`, with fewer folds if the smallest class could not be in each."""
    subject_of, strata = _strata(samples, rows)
    sizes = subject_counts(samples, rows)
    n_folds = max(2, min(n_folds, sizes[sizes > 0].min()))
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
    """As many random rows of each class as the smallest has."""
    y = samples.y[rows]
    sizes = np.bincount(y)
    return rows[_shuffled_places(y, rng) - (np.cumsum(sizes) - sizes)[y] < sizes[sizes > 0].min()]


def permuted_labels(samples: Samples, rng: np.random.Generator, sites: np.ndarray | None = None) -> np.ndarray:
    """Labels shuffled within each subject that has several, and between the other subjects (of one site)."""
    y, subjects = samples.y, samples.subjects
    label_of, site_of = np.zeros((2, subjects.max() + 1), y.dtype)
    label_of[subjects], site_of[subjects] = y, 0 if sites is None else sites
    mixed = np.bincount(subjects, label_of[subjects] != y) > 0
    label_of[~mixed] = _shuffled_within(label_of[~mixed], site_of[~mixed], rng)
    return np.where(mixed[subjects], _shuffled_within(y, subjects, rng), label_of[subjects])


def subject_counts(samples: Samples, rows: np.ndarray) -> np.ndarray:
    """The number of subjects with each class among `rows`."""
    return subjects_per_class(samples.y[rows], samples.subjects[rows], samples.n_classes)


def _strata(samples: Samples, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's subject, numbered from 0, and each subject's stratum: the rarest class that it has."""
    subjects, subject_of = np.unique(samples.subjects[rows], return_inverse=True)
    rarity = np.argsort(np.argsort(subject_counts(samples, rows), kind="stable"))
    strata = np.full(len(subjects), samples.n_classes)
    np.minimum.at(strata, subject_of, rarity[samples.y[rows]])
    return subject_of, strata


def _shuffled_places(strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each item's place in a line that is sorted by stratum and random within each."""
    places = np.empty(len(strata), np.int64)
    places[np.lexsort((rng.random(len(strata)), strata))] = np.arange(len(strata))
    return places


def _shuffled_within(values: np.ndarray, strata: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return values[np.argsort(strata, kind="stable")][_shuffled_places(strata, rng)]
