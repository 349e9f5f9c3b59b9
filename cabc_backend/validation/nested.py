"""The headline figure: the whole pipeline run again without the rows that it is then tested on."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cabc_backend.models.calibration import Calibration
from cabc_backend.outcomes import splits
from cabc_backend.outcomes.arithmetic import defined_sd
from cabc_backend.outcomes.intervals import SIGNIFICANCE, Estimate
from cabc_backend.outcomes.performance import HeldOut, Performance
from cabc_backend.outcomes.samples import Samples
from cabc_backend.runtime.parallel import advance, spread, step
from cabc_backend.runtime.randomness import Purpose, Seed, stream
from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.validation.folds import Curve, Fold, ModelScores, Pipeline, run_fold

HOLDOUT_SHARE = 0.2
# In cross-validation each subject both tests and trains, so two similar subjects help or mislead each other twice.
# That can double the variance. One draw of the folds adds noise of its own, which repeats average out.
# benchmarks/calibration.py checks both, and the further factor for a difference of two models.
_OVERLAP_FACTOR, _DRAW_FACTOR, _ADDED_VALUE_FACTOR = 1.8, 0.45, 1.0
STEADY = 0.017  # the standard deviation of the headline figure over seeds, at which the repeats end
MOST_REPEATS = 15
_DETAILED_REPEATS = 3  # those that also test the ranking's tops
_CALIBRATING_REPEATS = 5
_SUBJECTS_IN_FIRST_REPEATS, _SUBJECTS_IN_ALL_REPEATS = 400, 850  # the fewer there are, the more repeats they need


@dataclass(frozen=True, eq=False)
class Validation:
    """The folds, repeat by repeat, and the figures that follow from them.

    Attributes
    ----------
    samples
        All rows, with the null model of what is adjusted for.
    upper_variance_factor
        See `HeldOut`.
    permutation_p
        NaN without permutations.
    """

    samples: Samples
    repeats: list[list[Fold]]
    curve: Curve | None
    upper_variance_factor: float = 1.0
    permutation_p: float = np.nan

    @cached_property
    def folds(self) -> list[Fold]:
        return [fold for repeat in self.repeats for fold in repeat]

    def held_out(self, tests: Sequence[np.ndarray], n_repeats: int, upper_factor: float = 1.0) -> HeldOut:
        factor = 1.0 if len(self.folds) == 1 else _OVERLAP_FACTOR + _DRAW_FACTOR / n_repeats
        everyone = self.samples.covariates_of(np.arange(len(self.samples.subjects)))
        return HeldOut.of(tests, self.samples.subjects, everyone, factor, upper_factor)

    def calibration(
        self,
        kind: int,
        model: Callable[[Fold], ModelScores] = lambda fold: fold.scores,
        without: np.ndarray = splits.NO_ROWS,
    ) -> Calibration:
        """For one kind of model, from the held-out scores of all rows but those `without`."""
        folds = [fold for repeat in self.repeats[:_CALIBRATING_REPEATS] for fold in repeat]
        rows = np.concatenate([fold.pair[1] for fold in folds])
        used = ~np.isin(rows, without)
        return Calibration.fit(
            self.samples, rows[used], np.hstack([model(fold).by_kind[kind] for fold in folds])[:, used]
        )

    def _calibrated(self, model: Callable[[Fold], ModelScores]) -> tuple[np.ndarray, np.ndarray]:
        """Each fold's scores and outputs, under a calibration and a cut-off that its rows had no part in."""
        scores, outputs = [], []
        for fold in self.folds:
            by_kind, chosen, own = model(fold)
            calibration = own or self.calibration(chosen, model, without=fold.pair[1])
            scores.append(calibration.apply(by_kind[chosen]))
            outputs.append(calibration.readout.outputs(scores[-1]))
        return np.hstack(scores), np.vstack(outputs)

    @cached_property
    def _of_panel(self) -> tuple[np.ndarray, np.ndarray]:
        return self._calibrated(lambda fold: fold.scores)

    @cached_property
    def panel(self) -> Performance:
        """Of the whole pipeline."""
        held_out = self.held_out([fold.pair[1] for fold in self.folds], len(self.repeats), self.upper_variance_factor)
        return self.samples.outcome.performance(held_out, self._of_panel[1])

    @cached_property
    def null(self) -> Performance | None:
        """Of the known features alone."""
        if not self.samples.known:
            return None
        held_out = replace(self.panel.held_out, upper_variance_factor=1.0)
        return self.samples.outcome.performance(held_out, self._calibrated(lambda fold: fold.null or fold.scores)[1])

    @cached_property
    def added_value(self) -> Estimate:
        """The panel's lead over the known features or, without any, over chance."""
        if self.null is None:
            return Estimate(*(figure - self.samples.outcome.kind.chance for figure in self.panel.estimate()))
        return self.panel.lead_over(self.null, _ADDED_VALUE_FACTOR)

    @property
    def better_than_chance(self) -> bool:
        """The permutation test decides if there was one, and otherwise the lower limit of the added value.

        Known features can do worse than chance by luck. A lead over them counts only if it also leads beyond chance.
        """
        if not np.isnan(self.permutation_p):
            return self.permutation_p <= SIGNIFICANCE
        return self.added_value.low > 0 and self.panel.estimate().low > self.samples.outcome.kind.chance

    def mean_scores(self) -> np.ndarray:
        """Each row's calibrated scores, averaged over the repeats; NaN for a row that was never tested."""
        rows, n_rows = self.panel.held_out.rows, len(self.samples.subjects)
        counts = np.bincount(rows, minlength=n_rows)
        return np.array([np.bincount(rows, each, n_rows) for each in self._of_panel[0]]) / np.where(
            counts, counts, np.nan
        )

    def among(self, members: np.ndarray) -> Performance:
        """The panel's performance in the rows that this mask marks."""
        held_out = self.held_out([fold.pair[1][members[fold.pair[1]]] for fold in self.folds], len(self.repeats))
        return self.samples.outcome.performance(held_out, self.panel.outputs[members[self.panel.held_out.rows]])

    @cached_property
    def _detailed(self) -> tuple[list[Fold], HeldOut]:
        repeats = self.repeats[:_DETAILED_REPEATS]
        folds = [fold for repeat in repeats for fold in repeat]
        return folds, self.held_out([fold.pair[1] for fold in folds], len(repeats))

    def top_scores(self, size: int, which: str = "selected") -> np.ndarray:
        """The scores of each fold's best features at one of the curve's sizes; `which` names a field of `TopScores`."""
        assert self.curve is not None
        place = int(np.searchsorted(self.curve.sizes, size))
        return np.hstack([getattr(fold.tops, which)[place] for fold in self._detailed[0]])

    def top(self, size: int, which: str = "selected") -> Performance:
        """The performance of `top_scores`.

        These models are not delivered, so one calibration serves all folds. A lone fold keeps its model's scale.
        """
        (folds, held_out), scores = self._detailed, self.top_scores(size, which)
        if len(folds) > 1:
            calibration = Calibration.fit(self.samples, held_out.rows, scores)
        else:
            train = folds[0].pair[0]
            calibration = Calibration.fit(self.samples, train, np.zeros((len(scores), len(train))), keep_slope=True)
        return self.samples.outcome.performance(held_out, calibration.outputs(scores))

    @cached_property
    def baseline(self) -> Performance:
        """Of a model of all features."""
        return self.top(len(self.samples.values))

    def lag_behind_baseline(self) -> Estimate:
        """How far the panel is behind all features, in the folds that have both."""
        held_out = self._detailed[1]
        return self.baseline.lead_over(
            self.samples.outcome.performance(held_out, self.panel.outputs[: len(held_out.rows)])
        )

    def repeats_needed(self) -> int:
        """How many repeats would make the headline figure steady.

        A few repeats say little about their own spread, so that of the folds stands in for three more.
        """
        folds, per_repeat = self.panel.held_out.folds, len(self.repeats[0])
        by_fold, by_repeat = (
            np.nan_to_num(defined_sd(self.panel.by_part(parts), 0)) for parts in (folds, folds // per_repeat)
        )
        freedom = len(self.repeats) - 1
        variance = (freedom * by_repeat**2 + 3 * 0.6 * by_fold**2 / per_repeat) / (freedom + 3)
        return min(MOST_REPEATS, math.ceil(variance / STEADY**2))


def outer_pairs(
    samples: Samples, sites: np.ndarray | None, settings: SelectionSettings, seed: Seed
) -> list[splits.Pair]:
    """The training and test rows of each fold of one repeat; none if the validation is switched off."""
    rows, rng = np.arange(len(samples.subjects)), stream(seed, Purpose.OUTER_FOLD)
    if settings.validation == "none":
        return []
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
    return real, settings.permutations * min(real, _DETAILED_REPEATS)


def expected_folds(samples: Samples, sites: np.ndarray | None, settings: SelectionSettings) -> int:
    """About how many folds `validate` will run."""
    per_repeat = len(outer_pairs(samples, sites, settings, (settings.random_state,)))
    return per_repeat * sum(_expected_repeats(samples, sites, settings))


def validate(
    samples: Samples,
    pipeline: Pipeline,
    sites: np.ndarray | None,
    settings: SelectionSettings,
    curve: Curve,
    upper_variance_factor: float = 1.0,
) -> Validation:
    """Validate a pipeline, and test it against permuted outcomes if the settings ask for that."""
    seed, fixed = (settings.random_state,), _fixed_repeats(sites, settings)
    expected, permuted = _expected_repeats(samples, sites, settings)
    share = expected / (expected + permuted)
    validation = Validation(_adjusted(samples), [], curve, upper_variance_factor)
    wanted = fixed or min(_DETAILED_REPEATS, math.ceil(_SUBJECTS_IN_FIRST_REPEATS / (samples.subjects.max() + 1)))
    while len(validation.repeats) < wanted:
        advance(share * (1.0 if fixed else 0.95 * wanted / max(wanted, expected)), "Validating")
        more = _repeats(samples, pipeline, sites, settings, seed, range(len(validation.repeats), wanted), curve)
        validation = replace(validation, repeats=validation.repeats + more)
        wanted = fixed or min(validation.repeats_needed(), 3 * wanted)
    if not settings.permutations:
        return validation
    advance(1.0, "Permuting the outcome")
    # With fewer repeats than the real figure, the permuted ones vary more, which errs on the safe side.
    n_repeats = min(len(validation.repeats), _DETAILED_REPEATS)
    tasks = [
        (pipeline, sites, settings, (*seed, Purpose.PERMUTATION, number), n_repeats)
        for number in range(settings.permutations)
    ]
    as_good = sum(not by_chance < validation.added_value.value for by_chance in spread(_by_chance, samples, tasks))
    return replace(validation, permutation_p=(1 + as_good) / (1 + settings.permutations))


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
        pairs = outer_pairs(samples, sites, settings, path)
        own_curve = curve if number < _DETAILED_REPEATS else None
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
