"""The headline figure: the whole selection run again without the rows that it is then tested on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cabc_backend.models.held_out import held_out_scores
from cabc_backend.outcomes import splits
from cabc_backend.outcomes.class_performance import Estimate, Performance
from cabc_backend.outcomes.intervals import SIGNIFICANCE
from cabc_backend.outcomes.samples import Samples
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.parallel import advance, spread
from cabc_backend.runtime.randomness import Purpose, Seed, stream
from cabc_backend.selection.procedure import Choice, Procedure, panel_of
from cabc_backend.settings.table import ValidationSettings

PANEL, ALL_FEATURES = range(2)  # the models of Validation.performance
HOLDOUT_SHARE = 0.2


class Validation(NamedTuple):
    """The folds, what was chosen in each, and how it did.

    `permutation_p` is NaN without permutations. `upper_variance_factor` is `Performance.estimate`'s, for the panel.
    """

    pairs: list[splits.Pair]
    choices: list[Any]
    performance: Performance
    permutation_p: float = np.nan
    upper_variance_factor: float = 1.0

    def estimate(self, model: int, metric: str, label: int | None = None) -> Estimate:
        """A figure of PANEL or ALL_FEATURES, with its interval."""
        return self.performance.estimate(model, metric, label, self.upper_variance_factor if model == PANEL else 1.0)

    @property
    def better_than_chance(self) -> bool:
        """The permutation test decides if there was one, and otherwise the AUC's lower limit."""
        if not np.isnan(self.permutation_p):
            return self.permutation_p <= SIGNIFICANCE
        return self.estimate(PANEL, "auc").low > 0.5


def outer_pairs(
    samples: Samples, sites: np.ndarray | None, settings: ValidationSettings, seed: Seed
) -> list[splits.Pair]:
    """The training and test rows of each fold of the validation; none if it is switched off."""
    rows, rng = np.arange(len(samples.y)), stream(seed, Purpose.OUTER_FOLD)
    if settings.validation == "none":
        return []
    if sites is not None:
        return splits.leave_one_site_out(samples, sites)
    if settings.validation == "holdout":
        return splits.holdouts(samples, rows, HOLDOUT_SHARE, 1, rng)
    return splits.folds(samples, rows, settings.outer_folds, 1, rng)


def check_sites(samples: Samples, pairs: Sequence[splits.Pair], classes: Sequence[str], column: str) -> None:
    """Refuse sites that leave a class without subjects to train on, or never test it against another."""
    trained = np.min([splits.subject_counts(samples, train) for train, _ in pairs], axis=0)
    tested = np.array([splits.subject_counts(samples, test) > 0 for _, test in pairs])
    compared = tested[tested.sum(axis=1) > 1].any(axis=0)
    for label, name in enumerate(classes):
        if trained[label] < 3 or not compared[label]:
            cause = (
                "fewer than 3 subjects once a site is left out"
                if trained[label] < 3
                else "no site in common with another class"
            )
            raise InputError(
                f"With the sites in '{column}', class '{name}' has {cause}; merge sites or unset the site column."
            )


def validate(
    procedure: Procedure[Any], samples: Samples, sites: np.ndarray | None, settings: ValidationSettings, seed: int
) -> Validation:
    """Validate a procedure, and test it against permuted labels if asked."""
    advance(1 / (1 + settings.permutations), "Validating")
    observed = _cross_validate(samples, procedure, sites, settings, (seed,), baseline=True)
    if not settings.permutations:
        return observed
    advance(1.0, "Permuting the outcome")
    tasks = [
        (procedure, sites, settings, (seed, Purpose.PERMUTATION, number)) for number in range(settings.permutations)
    ]
    auc = observed.performance.mean(PANEL, "auc")
    as_good = sum(not by_chance < auc for by_chance in spread(_by_chance, samples, tasks))
    return observed._replace(permutation_p=(1 + as_good) / (1 + settings.permutations))


def _by_chance(
    samples: Samples, procedure: Procedure[Any], sites: np.ndarray | None, settings: ValidationSettings, seed: Seed
) -> float:
    outcome = replace(samples.outcome, y=splits.permuted_labels(samples, stream(seed), sites))
    validation = _cross_validate(samples._replace(outcome=outcome), procedure, sites, settings, seed, baseline=False)
    return validation.performance.mean(PANEL, "auc")


def _cross_validate(
    samples: Samples,
    procedure: Procedure[Any],
    sites: np.ndarray | None,
    settings: ValidationSettings,
    seed: Seed,
    baseline: bool,
) -> Validation:
    pairs = outer_pairs(samples, sites, settings, seed)
    tasks = [(procedure, pair, (*seed, Purpose.OUTER_FOLD, fold), baseline) for fold, pair in enumerate(pairs)]
    choices, scores = zip(*spread(_select_and_test, samples, tasks), strict=True)
    return Validation(pairs, list(choices), Performance(samples, scores, [test for _, test in pairs]))


def _select_and_test(
    samples: Samples, procedure: Procedure[Any], pair: splits.Pair, seed: Seed, baseline: bool
) -> tuple[Choice, np.ndarray]:
    choice = procedure.select(samples, pair[0], seed)
    feature_sets = [panel_of(choice), choice.ranking][: 1 + baseline]
    return choice, held_out_scores(samples, procedure.learner.final(), pair, feature_sets, stream(seed, Purpose.MODEL))
