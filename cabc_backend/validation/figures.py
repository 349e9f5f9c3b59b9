"""The figures that follow from the folds of a validation: the headline, the added value and the curve of sizes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cabc_backend.models.calibration import Calibration
from cabc_backend.outcomes import splits
from cabc_backend.outcomes.arithmetic import ratio
from cabc_backend.outcomes.intervals import SIGNIFICANCE, Estimate
from cabc_backend.outcomes.performance import HeldOut, Performance
from cabc_backend.outcomes.samples import Samples
from cabc_backend.validation.folds import Curve, Fold, ModelScores

# In cross-validation each subject both tests and trains, so two similar subjects help or mislead each other twice.
# That can double the variance. One draw of the folds adds noise of its own, which repeats average out.
# benchmarks/calibration.py checks both, for single models and for the difference of two.
_OVERLAP_FACTOR, _DRAW_FACTOR = 1.8, 0.45
# The delivered model learns from more rows than a fold's, so it beats the headline more often than it falls short.
_MORE_ROWS_FACTOR = 1.5
DETAILED_REPEATS = 3  # those that also test the ranking's tops
_CALIBRATING_REPEATS = 5


class _Calibrated(NamedTuple):
    """The calibrated scores of all folds' test rows, and the readout's outputs for them."""

    scores: np.ndarray
    outputs: np.ndarray


@dataclass(frozen=True, eq=False)
class Validation:
    """The folds, repeat by repeat, and the figures that follow from them.

    Attributes
    ----------
    samples
        All rows, with the null model of what is adjusted for.
    variance_factor
        On the variance of the panel's figures, for a method whose panels differ much in quality from run to run.
    permutation_p
        NaN without permutations.
    """

    samples: Samples
    repeats: list[list[Fold]]
    curve: Curve | None
    variance_factor: float = 1.0
    permutation_p: float = np.nan

    @cached_property
    def folds(self) -> list[Fold]:
        return [fold for repeat in self.repeats for fold in repeat]

    def _held_out(self, tests: Sequence[np.ndarray], n_repeats: int) -> HeldOut:
        factor = 1.0 if len(self.folds) == 1 else _OVERLAP_FACTOR + _DRAW_FACTOR / n_repeats
        everyone = self.samples.covariates_of(np.arange(len(self.samples.subjects)))
        return HeldOut.of(tests, self.samples.subjects, everyone, factor)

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
        scores = np.hstack([model(fold).by_kind[kind] for fold in folds])
        return Calibration.fit(self.samples, rows[used], scores[:, used])

    def _calibrated(self, model: Callable[[Fold], ModelScores]) -> _Calibrated:
        """Each fold's scores and outputs, under a calibration and a cut-off that its rows had no part in."""
        scores, outputs = [], []
        for fold in self.folds:
            by_kind, chosen, own = model(fold)
            calibration = own or self.calibration(chosen, model, without=fold.pair[1])
            scores.append(calibration.apply(by_kind[chosen]))
            outputs.append(calibration.readout.outputs(scores[-1]))
        return _Calibrated(np.hstack(scores), np.vstack(outputs))

    @cached_property
    def _of_panel(self) -> _Calibrated:
        return self._calibrated(lambda fold: fold.scores)

    @cached_property
    def _all_held_out(self) -> HeldOut:
        return self._held_out([fold.pair[1] for fold in self.folds], len(self.repeats))

    @cached_property
    def panel(self) -> Performance:
        """Of the whole pipeline."""
        factor = self._all_held_out.variance_factor * self.variance_factor
        held_out = replace(self._all_held_out, variance_factor=factor, upper_variance_factor=_MORE_ROWS_FACTOR)
        return self.samples.outcome.performance(held_out, self._of_panel.outputs)

    @cached_property
    def null(self) -> Performance | None:
        """Of the known features alone."""
        if not self.samples.known:
            return None
        calibrated = self._calibrated(lambda fold: fold.null or fold.scores)
        return self.samples.outcome.performance(self._all_held_out, calibrated.outputs)

    @cached_property
    def added_value(self) -> Estimate:
        """The panel's lead over the known features or, without any, over chance."""
        if self.null is None:
            return Estimate(*(figure - self.samples.outcome.kind.chance for figure in self.panel.estimate()))
        return self.panel.lead_over(self.null)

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
        totals = np.array([np.bincount(rows, each, n_rows) for each in self._of_panel.scores])
        return ratio(totals, np.bincount(rows, minlength=n_rows))

    def among(self, members: np.ndarray) -> Performance:
        """The panel's performance in the rows that this mask marks."""
        held_out = self._held_out([fold.pair[1][members[fold.pair[1]]] for fold in self.folds], len(self.repeats))
        return self.samples.outcome.performance(held_out, self.panel.outputs[members[self.panel.held_out.rows]])

    @cached_property
    def _detailed_folds(self) -> list[Fold]:
        return [fold for repeat in self.repeats[:DETAILED_REPEATS] for fold in repeat]

    @cached_property
    def _detailed_held_out(self) -> HeldOut:
        return self._held_out([fold.pair[1] for fold in self._detailed_folds], min(len(self.repeats), DETAILED_REPEATS))

    def top_scores(self, size: int, which: str = "selected") -> np.ndarray:
        """The scores of each fold's best features at one of the curve's sizes; `which` names a field of `TopScores`."""
        assert self.curve is not None
        place = int(np.searchsorted(self.curve.sizes, size))
        return np.hstack([getattr(fold.tops, which)[place] for fold in self._detailed_folds])

    def top(self, size: int, which: str = "selected") -> Performance:
        """The performance of `top_scores`.

        These models are not delivered, so one calibration serves all folds. A lone fold keeps its model's scale.
        """
        held_out, scores = self._detailed_held_out, self.top_scores(size, which)
        if len(self.folds) > 1:
            calibration = Calibration.fit(self.samples, held_out.rows, scores)
        else:
            train = self.folds[0].pair[0]
            calibration = Calibration.fit(self.samples, train, np.zeros((len(scores), len(train))), keep_slope=True)
        return self.samples.outcome.performance(held_out, calibration.outputs(scores))

    @cached_property
    def baseline(self) -> Performance:
        """Of a model of all features."""
        return self.top(len(self.samples.values))

    def lag_behind_baseline(self) -> Estimate:
        """How far the panel is behind all features, in the folds that have both."""
        held_out = self._detailed_held_out
        panel = self.samples.outcome.performance(held_out, self.panel.outputs[: len(held_out.rows)])
        return self.baseline.lead_over(panel)
