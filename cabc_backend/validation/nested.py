"""Running the whole pipeline again without the rows that it is then tested on, as often as the figure needs."""

import math
from dataclasses import replace

import numpy as np

from cabc_backend.outcomes import splits
from cabc_backend.outcomes.arithmetic import defined_sd
from cabc_backend.outcomes.samples import Samples
from cabc_backend.runtime.parallel import advance, spread, step
from cabc_backend.runtime.randomness import Purpose, Seed, stream
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.validation.figures import DETAILED_REPEATS, Validation
from cabc_backend.validation.folds import Curve, Fold, Pipeline, run_fold

HOLDOUT_SHARE = 0.2
STEADY = 0.017  # the standard deviation of the headline figure over seeds, at which the repeats end
MOST_REPEATS = 25
_FOLD_SPREAD_REPEATS = 3  # a few repeats say little about their own spread, so that of the folds counts as so many more
_OF_THE_DRAW = 0.6  # the share of the folds' variance that another draw of them would change
_SUBJECTS_IN_FIRST_REPEATS, _SUBJECTS_IN_ALL_REPEATS = 400, 850  # the fewer there are, the more repeats they need


def _outer_pairs(
    samples: Samples, sites: np.ndarray | None, settings: SelectionSettings, seed: Seed
) -> list[splits.Pair]:
    """The training and test rows of each fold of one repeat."""
    rows, rng = np.arange(len(samples.subjects)), stream(seed, Purpose.OUTER_FOLD)
    if sites is not None:
        return splits.leave_one_site_out(samples, sites)
    if settings.validation == "holdout":
        return splits.holdouts(samples, rows, HOLDOUT_SHARE, 1, rng)
    return splits.folds(samples, rows, settings.outer_folds, 1, rng)


def _fixed_repeats(sites: np.ndarray | None, settings: SelectionSettings) -> int | None:
    """The number of repeats, if it does not follow the data."""
    if sites is not None or settings.validation == "holdout":
        return 1
    return settings.outer_repeats or settings.options.outer_repeats


def _expected_repeats(samples: Samples, sites: np.ndarray | None, settings: SelectionSettings) -> tuple[int, int]:
    """For the progress report: about how many repeats a weak signal needs, and how many all permutations take."""
    n_subjects = int(samples.subjects.max()) + 1
    real = _fixed_repeats(sites, settings) or int(np.clip(_SUBJECTS_IN_ALL_REPEATS // n_subjects, 1, MOST_REPEATS))
    return real, settings.permutations * min(real, DETAILED_REPEATS)


def expected_folds(samples: Samples, sites: np.ndarray | None, settings: SelectionSettings) -> int:
    """About how many folds `validate` will run."""
    per_repeat = len(_outer_pairs(samples, sites, settings, (settings.random_state,)))
    return per_repeat * sum(_expected_repeats(samples, sites, settings))


def validate(
    samples: Samples,
    pipeline: Pipeline,
    sites: np.ndarray | None,
    settings: SelectionSettings,
    curve: Curve,
    variance_factor: float = 1.0,
) -> Validation:
    """Validate a pipeline, and test it against permuted outcomes if the settings ask for that."""
    seed, fixed = (settings.random_state,), _fixed_repeats(sites, settings)
    expected, permuted = _expected_repeats(samples, sites, settings)
    share = expected / (expected + permuted)
    validation = Validation(_adjusted(samples), [], curve, variance_factor)
    wanted = fixed or min(DETAILED_REPEATS, math.ceil(_SUBJECTS_IN_FIRST_REPEATS / (samples.subjects.max() + 1)))
    while len(validation.repeats) < wanted:
        advance(share * (1.0 if fixed else 0.95 * wanted / max(wanted, expected)), "Validating")
        more = _repeats(samples, pipeline, sites, settings, seed, range(len(validation.repeats), wanted), curve)
        validation = replace(validation, repeats=validation.repeats + more)
        wanted = fixed or min(_repeats_needed(validation), 3 * wanted)
    if not settings.permutations:
        return validation
    advance(1.0, "Permuting the outcome")
    # With fewer repeats than the real figure, the permuted ones vary more, which errs on the safe side.
    n_repeats = min(len(validation.repeats), DETAILED_REPEATS)
    tasks = [
        (pipeline, sites, settings, (*seed, Purpose.PERMUTATION, number), n_repeats)
        for number in range(settings.permutations)
    ]
    as_good = sum(not by_chance < validation.added_value.value for by_chance in spread(_by_chance, samples, tasks))
    return replace(validation, permutation_p=(1 + as_good) / (1 + settings.permutations))


def _repeats_needed(validation: Validation) -> int:
    """How many repeats would make the headline figure steady."""
    panel, per_repeat = validation.panel, len(validation.repeats[0])
    of_folds = np.nan_to_num(defined_sd(panel.by_part(panel.held_out.folds), 0))
    of_repeats = np.nan_to_num(defined_sd(panel.by_part(panel.held_out.folds // per_repeat), 0))
    freedom = len(validation.repeats) - 1
    expected = _OF_THE_DRAW * validation.variance_factor * of_folds**2 / per_repeat
    squares = freedom * of_repeats**2 + _FOLD_SPREAD_REPEATS * expected
    return min(MOST_REPEATS, math.ceil(squares / (freedom + _FOLD_SPREAD_REPEATS) / STEADY**2))


def _adjusted(samples: Samples) -> Samples:
    rows = np.arange(len(samples.subjects))
    return samples._replace(outcome=samples.outcome.given(samples.covariates_of(rows), rows))


def _repeats(
    samples: Samples,
    pipeline: Pipeline,
    sites: np.ndarray | None,
    settings: SelectionSettings,
    seed: Seed,
    numbers: range,
    curve: Curve | None,
) -> list[list[Fold]]:
    tasks = []
    for number in numbers:
        path = (*seed, Purpose.OUTER_REPEAT, number) if number else seed
        pairs = _outer_pairs(samples, sites, settings, path)
        own_curve = curve if number < DETAILED_REPEATS else None
        tasks += [
            (pipeline, pair, (*path, Purpose.OUTER_FOLD, fold), own_curve, len(pairs) == 1)
            for fold, pair in enumerate(pairs)
        ]
    folds = spread(run_fold, samples, tasks)
    return [folds[start : start + len(pairs)] for start in range(0, len(folds), len(pairs))]


def _by_chance(
    samples: Samples,
    pipeline: Pipeline,
    sites: np.ndarray | None,
    settings: SelectionSettings,
    seed: Seed,
    n_repeats: int,
) -> float:
    """The added value once the outcome, with all that is known of it, has moved to other rows."""
    donors, values, covariates = splits.permutation(samples, stream(seed)), samples.values, samples.covariates
    if samples.known:
        values = values.copy()
        values[list(samples.known)] = values[list(samples.known)][:, donors]
    if covariates:
        covariates = replace(covariates, numbers=covariates.numbers[:, donors])
    samples = samples._replace(values=values, outcome=samples.outcome.take(donors), covariates=covariates)
    repeats = step(1.0, None, lambda: _repeats(samples, pipeline, sites, settings, seed, range(n_repeats), None))
    return Validation(_adjusted(samples), repeats, None).added_value.value
