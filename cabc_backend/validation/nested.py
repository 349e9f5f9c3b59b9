"""The headline figure: the whole selection run again without the rows that it is then tested on."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cabc_backend.outcomes import splits
from cabc_backend.outcomes.samples import Samples
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.parallel import Runner, Task
from cabc_backend.runtime.randomness import Purpose, Seed, stream
from cabc_backend.selection.procedure import Choice, Procedure, panel_of
from cabc_backend.settings.table import ValidationSettings
from cabc_backend.validation.performance import Estimate, Performance, held_out_scores

PANEL, ALL_FEATURES = range(2)  # the models of Validation.performance
HOLDOUT_SHARE = 0.2
SIGNIFICANCE = 0.05


class Validation(NamedTuple):
    """The folds, what was chosen in each, and how it did.

    `permutation_p` is NaN without permutations. `luck` is `Performance.estimate`'s, for the panel.
    """

    pairs: list[splits.Pair]
    choices: list[Any]
    performance: Performance
    permutation_p: float = np.nan
    luck: float = 1.0

    def estimate(self, model: int, metric: str, label: int | None = None) -> Estimate:
        """A figure of PANEL or ALL_FEATURES, with its interval."""
        return self.performance.estimate(model, metric, label, self.luck if model == PANEL else 1.0)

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
    procedure: Procedure[Any],
    samples: Samples,
    sites: np.ndarray | None,
    settings: ValidationSettings,
    seed: int,
    runner: Runner,
    share: float,
) -> Validation:
    """Validate a procedure, and test it against permuted labels if asked, as `share` of the runner's work."""
    share /= 1 + settings.permutations
    pairs = outer_pairs(samples, sites, settings, (seed,))
    observed = _cross_validate(procedure, samples, pairs, (seed,), runner, "Validating", share, baseline=True)
    if not settings.permutations:
        return observed

    auc, as_good = observed.performance.mean(PANEL, "auc"), 0
    for number in range(settings.permutations):
        path, stage = (
            (seed, Purpose.PERMUTATION, number),
            f"Permutation {number + 1} of {settings.permutations}",
        )
        null = samples._replace(
            outcome=replace(samples.outcome, y=splits.permuted_labels(samples, stream(path), sites))
        )
        pairs = outer_pairs(null, sites, settings, path)
        by_chance = _cross_validate(procedure, null, pairs, path, runner, stage, share, baseline=False)
        as_good += not by_chance.performance.mean(PANEL, "auc") < auc
    return observed._replace(permutation_p=(1 + as_good) / (1 + settings.permutations))


def _cross_validate(
    procedure: Procedure[Any],
    samples: Samples,
    pairs: list[splits.Pair],
    seed: Seed,
    runner: Runner,
    stage: str,
    share: float,
    baseline: bool,
) -> Validation:
    def run(tasks: Sequence[Task], part: float) -> list[Any]:
        return runner.run([Task(_relabelled, (samples.y, task)) for task in tasks], stage, part * share)

    seeds = [(*seed, Purpose.OUTER_FOLD, fold) for fold in range(len(pairs))]
    plans = [procedure.tasks(samples, train, path) for (train, _), path in zip(pairs, seeds, strict=True)]
    outcomes = iter(run([task for plan in plans for task in plan], 0.95))
    endings = [
        Task(_conclude_and_test, (procedure, pair, path, [next(outcomes) for _ in plan], baseline))
        for pair, path, plan in zip(pairs, seeds, plans, strict=True)
    ]
    choices, scores = zip(*run(endings, 0.05), strict=True)
    return Validation(pairs, list(choices), Performance(samples, scores, [test for _, test in pairs]))


def _relabelled(samples: Samples, y: np.ndarray, task: Task) -> Any:
    return task.function(samples._replace(outcome=replace(samples.outcome, y=y)), *task.args)


def _conclude_and_test(
    samples: Samples,
    procedure: Procedure[Any],
    pair: splits.Pair,
    seed: Seed,
    outcomes: list[Any],
    baseline: bool,
) -> tuple[Choice, np.ndarray]:
    choice = procedure.conclude(samples, pair[0], seed, outcomes)
    feature_sets = [panel_of(choice), choice.ranking][: 1 + baseline]
    return choice, held_out_scores(samples, procedure.learner.final(), pair, feature_sets, stream(seed, Purpose.MODEL))
