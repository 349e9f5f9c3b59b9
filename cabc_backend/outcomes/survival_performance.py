"""The held-out performance of a model of survival."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy.special import expit, logit

from cabc_backend.engine.concordance import concordant_pairs
from cabc_backend.outcomes.intervals import Estimate, normal_interval, proportion_interval
from cabc_backend.outcomes.performance import HeldOut, Performance, Record, Terms

if TYPE_CHECKING:
    from cabc_backend.outcomes.survival import Survival

_MOST_STRATA, _ROWS_PER_STRATUM = 10, 20
_MOST_STEPS = 500  # of a Kaplan-Meier curve


class SurvivalPerformance(Performance):
    """The outputs are the risk, whether it is high, and the predicted survival at the horizon.

    Rows are compared within a level of the covariates and, if some are numbers, within a band of the null model's
    risk. Figures at the horizon weigh each row by the inverse of its chance of not being censored before.
    """

    def __init__(self, held_out: HeldOut, outputs: np.ndarray, outcome: "Survival") -> None:
        super().__init__(held_out, outputs)
        self._outcome, levels = outcome, held_out.covariates.levels.astype(np.int64)
        if len(held_out.covariates.numbers) and outcome.offset is not None and held_out.sides == 2:
            n_bands = np.clip(len(levels) // (_ROWS_PER_STRATUM * len(np.unique(levels))), 2, _MOST_STRATA)
            by_risk = np.lexsort((outcome.offset[0], levels))
            place = np.argsort(by_risk) - np.searchsorted(levels[by_risk], levels)
            levels = levels * n_bands + place * n_bands // np.bincount(levels)[levels]
        self._cells = held_out.cells(levels)

    def _concordance(self, turns: np.ndarray, events: np.ndarray, weights: np.ndarray) -> Terms:
        rows, sizes = self.held_out.rows, np.bincount(self._cells)[self._cells]
        gained, possible = concordant_pairs(self._cells, turns[rows], events[rows], self.outputs[:, 0], weights[rows])
        return Terms(gained[None] / sizes, possible[None] / sizes, self.held_out.sides)

    @cached_property
    def terms(self) -> Terms:
        outcome = self._outcome
        return self._concordance(outcome.risk_sets.turns, outcome.event, np.ones(len(outcome.event)))

    def _interval(self, factor: float) -> Estimate:
        return self._share_interval(self.terms, factor)

    def _share_interval(self, terms: Terms, factor: float) -> Estimate:
        """Normal on the logit scale. At 0 and 1, which have no spread, each event counts as one trial."""
        share = float(terms.means()[0])
        if not 1e-9 < share < 1 - 1e-9:
            n_events = len(np.unique(self._subjects[self._outcome.event[self.held_out.rows]]))
            return proportion_interval(float(np.round(share)), n_events, factor)
        limits = normal_interval(logit(share), terms.influence(self._subjects) / (share * (1 - share)), factor)
        return Estimate(share, float(expit(limits.low)), float(expit(limits.high))).within(0, 1)

    def _at_horizon(self) -> tuple[Estimate, Estimate]:
        """The time-dependent AUC (Uno et al. 2007) and the Brier score (Graf et al. 1999)."""
        outcome, rows, factor = self._outcome, self.held_out.rows, self.held_out.variance_factor
        sets, uncensored = outcome.risk_sets, outcome.risk_sets.uncensored()
        case, control = outcome.event & (outcome.time <= outcome.horizon), outcome.time > outcome.horizon
        if not case.any() or not control.any():
            return Estimate(), Estimate()
        weights = np.zeros(len(case))
        weights[case] = 1 / uncensored[sets.place_of[case]]
        weights[control] = 1 / sets.value_at(uncensored, outcome.horizon, 1.0)
        errors = Terms((weights[rows] * (control[rows] - self.outputs[:, 2]) ** 2)[None], np.ones((1, len(rows))))
        brier = normal_interval(float(errors.means()[0]), errors.influence(self._subjects), factor)
        auc = self._share_interval(self._concordance(~case, case, weights), factor)
        return auc, brier._replace(low=max(brier.low, 0.0))

    @cached_property
    def _risk_groups(self) -> tuple["Survival", np.ndarray]:
        """The outcome of each tested row, once, and whether most of its held-out risks were high.

        If exactly half were, its mean risk decides.
        """
        rows, row_of = np.unique(self.held_out.rows, return_inverse=True)
        risk, share_high = (np.bincount(row_of, column) / np.bincount(row_of) for column in self.outputs.T[:2])
        return self._outcome.take(rows), np.where(share_high == 0.5, risk > np.median(risk), share_high > 0.5)

    def figures(self) -> list[Record]:
        (tested, high), (auc, brier) = self._risk_groups, self._at_horizon()
        factor = self.held_out.variance_factor * len(high) / self.held_out.n_subjects
        return [
            {
                "n_subjects": self.held_out.n_subjects,
                "n_events": int(tested.event.sum()),
                "horizon": tested.horizon,
                **self.estimate().named("c_index"),
                **auc.named("time_auc"),
                **brier.named("brier"),
                **tested.hazard_ratio(high.astype(np.float64), factor).named("hazard_ratio"),
            }
        ]

    def curves(self) -> dict[str, list[Record]]:
        (tested, high), points = self._risk_groups, []
        for name, members in (("low", ~high), ("high", high)):
            if members.any():
                sets = tested.take(np.flatnonzero(members)).risk_sets
                shown = np.unique(np.linspace(0, len(sets.times) - 1, _MOST_STEPS).round().astype(np.int64))
                steps = zip(sets.times[shown], sets.survival()[shown], sets.at_risk()[shown], strict=True)
                points += [{"risk_group": name, "time": t, "survival": s, "n_at_risk": n} for t, s, n in steps]
        return {"kaplan_meier": points}
