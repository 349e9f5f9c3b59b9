"""The arithmetic of censored times: risk sets, Cox's likelihood with Breslow's rule for ties, and Kaplan-Meier."""

from functools import cached_property

import numpy as np


class RiskSets:
    """Rows sorted into their distinct times. All who end at a time or later are at risk there."""

    def __init__(self, time: np.ndarray, event: np.ndarray) -> None:
        self.times, self.place_of = np.unique(time, return_inverse=True)
        self.event, self.n_events = event, np.bincount(self.place_of, event)

    def at_risk(self, weights: np.ndarray | None = None) -> np.ndarray:
        """The number, or the total weight, of the rows at risk at each time."""
        return np.bincount(self.place_of, weights)[::-1].cumsum()[::-1]

    def baseline_hazard(self, scores: np.ndarray) -> np.ndarray:
        """Breslow's cumulative hazard at each time, for a score of 0."""
        return np.cumsum(self.n_events / self.at_risk(np.exp(scores)))

    def expected_events(self, scores: np.ndarray) -> np.ndarray:
        """Per row; the martingale residual is the event minus this."""
        scores = _bounded(scores)
        return np.exp(scores) * self.baseline_hazard(scores)[self.place_of]

    def information(self, design: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Minus the second derivative of the log partial likelihood, for a design of shape (n_terms, n_rows)."""
        means = self._means_at_risk(design, scores)
        return (design * self.expected_events(scores)) @ design.T - (means * self.n_events[self.n_events > 0]) @ means.T

    def own_information(self, design: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """The diagonal of `information`: the variance in each term's score test."""
        means = self._means_at_risk(design, scores)
        return design**2 @ self.expected_events(scores) - means**2 @ self.n_events[self.n_events > 0]

    def _means_at_risk(self, design: np.ndarray, scores: np.ndarray) -> np.ndarray:
        """Each term's mean, weighted by the hazards, in each risk set with an event."""
        hazards, (order, ends) = np.exp(_bounded(scores)), self._latest_first
        return np.cumsum((design * hazards)[:, order], axis=1)[:, ends] / np.cumsum(hazards[order])[ends]

    @cached_property
    def _latest_first(self) -> tuple[np.ndarray, np.ndarray]:
        """The rows by falling time, and the last place among them of each risk set with an event."""
        return np.argsort(-self.place_of, kind="stable"), self.at_risk()[self.n_events > 0] - 1

    @cached_property
    def turns(self) -> np.ndarray:
        """The order in which the rows end. At one time, events come before censoring."""
        return 2 * self.place_of + ~self.event

    def survival(self) -> np.ndarray:
        """Kaplan and Meier's estimate at each time."""
        return np.cumprod(1 - self.n_events / self.at_risk())

    def uncensored(self) -> np.ndarray:
        """The same for not being censored up to and at each time."""
        n_censored = np.bincount(self.place_of, ~self.event)
        return np.cumprod(1 - n_censored / np.maximum(self.at_risk() - self.n_events, 1))

    def value_at(self, curve: np.ndarray, time: float, before_first: float) -> float:
        """A step function of the distinct times, at any time."""
        return float(np.append(before_first, curve)[self.times.searchsorted(time, "right")])


def _bounded(scores: np.ndarray) -> np.ndarray:
    """Scores that give the same likelihood, and whose exponentials neither overflow nor vanish."""
    return np.maximum(scores - scores.max(), -300)
