import numpy as np
import pytest

from cabc_backend.outcomes import splits
from tests.synthetic import samples_of


def cohort(seed):
    """Subjects with 1 to 5 rows; for odd seeds a subject's rows may differ in class."""
    rng = np.random.default_rng(seed)
    n_classes, n_subjects = rng.integers(2, 5), rng.integers(25, 60)
    label_of = np.append(np.repeat(np.arange(n_classes), 5), rng.choice(2, n_subjects - 5 * n_classes, p=[0.8, 0.2]))
    subjects = rng.permutation(np.repeat(np.arange(n_subjects), rng.integers(1, 6, n_subjects)))
    y = label_of[subjects]
    if seed % 2:
        y, subjects = np.append(y, np.zeros(n_subjects, int)), np.append(subjects, np.arange(n_subjects))
    return samples_of(np.zeros((len(y), 1)), y, subjects), np.arange(len(y)), rng


@pytest.mark.parametrize("seed", range(20))
def test_splits_keep_subjects_whole_and_every_class_on_both_sides(seed):
    samples, rows, rng = cohort(seed)
    folds = splits.folds(samples, rows, 5, 2, rng)
    assert sorted(np.concatenate([test for _, test in folds[:5]])) == list(rows)
    for train, test in [*folds, *splits.holdouts(samples, rows, 0.1, 5, rng)]:
        assert sorted([*train, *test]) == list(rows)
        assert not set(samples.subjects[train]) & set(samples.subjects[test])
        assert set(samples.outcome.y[train]) == set(samples.outcome.y[test]) == set(samples.outcome.y)


def test_splits_have_the_sizes_asked_for():
    samples, rng = samples_of(np.zeros((100, 1)), np.arange(100) < 30), np.random.default_rng(0)
    [(_, test)] = splits.holdouts(samples, np.arange(100), 0.3, 1, rng)
    assert np.bincount(samples.outcome.y[test]).tolist() == [21, 9]
    assert np.bincount(samples.outcome.y[splits.undersample(samples, np.arange(10, 100), rng)]).tolist() == [20, 20]
    assert len(splits.folds(samples, np.arange(27, 100), 5, 1, rng)) == 3


def test_a_lone_subject_always_trains():
    samples = samples_of(np.zeros((2, 1)), np.arange(2), np.zeros(2))
    [(train, test)] = splits.folds(samples, np.arange(2), 5, 1, np.random.default_rng(0))
    assert (len(train), len(test)) == (2, 0)


@pytest.mark.parametrize("seed", range(6))
def test_labels_move_within_subjects_that_have_several_and_between_the_others(seed):
    samples, _, rng = cohort(seed)
    permuted = samples.outcome.y[splits.permutation(samples, rng)]
    before, after = (
        [list(y[samples.subjects == s]) for s in set(samples.subjects)] for y in (samples.outcome.y, permuted)
    )
    mixed = [pair for pair in zip(before, after, strict=True) if len(set(pair[0])) > 1]
    assert sorted(sorted(old) for old, _ in mixed) == sorted(sorted(new) for _, new in mixed)
    assert any(old != new for old, new in mixed) == bool(seed % 2)
    old, new = ([labels[0] for labels in side if len(set(labels)) == 1] for side in (before, after))
    assert sorted(old) == sorted(new)
    assert (old != new) == (len(set(old)) > 1)


def test_one_subject_with_two_labels_does_not_freeze_the_others():
    y = np.repeat(np.arange(40) % 2, 2)
    y[0] = 1
    permuted = y[splits.permutation(samples_of(np.zeros((80, 1)), y, np.arange(80) // 2), np.random.default_rng(0))]
    assert 0.3 < np.mean(permuted == y) < 0.7


def test_a_subject_seen_at_two_sites_never_trains_for_either():
    samples = samples_of(np.zeros((6, 1)), np.arange(6) % 2, np.array([0, 1, 1, 2, 3, 4]))
    pairs = splits.leave_one_site_out(samples, np.array([0, 0, 1, 1, 2, 2]))
    assert [train.tolist() for train, _ in pairs] == [[3, 4, 5], [0, 4, 5], [0, 1, 2, 3]]
