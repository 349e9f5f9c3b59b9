"""Any scikit-learn estimator as a learner: a classifier of the classes, or a regressor of the outcome's residuals."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.outcomes.outcome import Outcome
from cabc_backend.outcomes.samples import Samples
from cabc_backend.outcomes.splits import folds
from cabc_backend.preprocess.vectors import blocks
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.parallel import pause

_UNSEEN = -np.finfo(np.float16).max  # the score of a class that the training rows lacked


@dataclass(frozen=True)
class EstimatorModel:
    """A fitted estimator, with the scaler before it. A regressor has 0 classes, and predicts in this `unit`."""

    scaler: Any
    estimator: Any
    n_classes: int
    unit: float = 1.0

    def outputs(self, values: np.ndarray) -> np.ndarray:
        """Of shape (n_rows, n_outputs): a score per class, or the predicted value."""
        model, scores = self.estimator, np.full((values.shape[1], max(1, self.n_classes)), _UNSEEN, np.float32)
        if not len(scores):
            return scores
        X = self.scaler.transform(values.T.astype(np.float64))
        if not self.n_classes:
            return self.unit * np.reshape(model.predict(X), (-1, 1))
        if hasattr(model, "predict_proba"):
            known = model.predict_proba(X)
        elif hasattr(model, "decision_function"):
            known = model.decision_function(X)
            known = np.column_stack([-known, known]) if known.ndim == 1 else known
        else:
            known = model.predict(X)[:, None] == model.classes_
        scores[:, model.classes_] = known
        return scores

    def predict(self, values: np.ndarray) -> np.ndarray:
        outputs = self.outputs(values).T
        return np.diff(outputs, axis=0) if self.n_classes == 2 else outputs

    def own_importance(self) -> Any:
        if hasattr(self.estimator, "coef_"):
            return (np.atleast_2d(self.estimator.coef_) ** 2).sum(axis=0)
        return getattr(self.estimator, "feature_importances_", None)

    def permutation_importance(self, values: np.ndarray, outcome: Outcome, n_shuffles: int, seed: int) -> np.ndarray:
        """The fall in accuracy on these test rows when each feature is shuffled.

        Many shuffled copies are predicted in one call, since a call costs far more than a row.
        """
        (n_features, n_rows), falls = values.shape, np.zeros(len(values))
        if not n_rows:
            return falls
        donors = np.random.default_rng(seed).permuted(np.tile(np.arange(n_rows), (n_shuffles, 1)), axis=1).ravel()
        intact = self._accuracy(values, outcome)[0]
        for block in blocks(n_features, n_features * len(donors) // 32):
            pause()
            shuffled = np.arange(n_features)[block]
            copies = np.tile(values, (len(shuffled), 1, n_shuffles))
            copies[np.arange(len(shuffled)), shuffled] = values[shuffled][:, donors]
            accuracy = self._accuracy(np.hstack(list(copies)), outcome)
            falls[block] = intact - accuracy.reshape(-1, n_shuffles).mean(axis=1)
        return falls

    def _accuracy(self, copies: np.ndarray, outcome: Outcome) -> np.ndarray:
        """Of each copy of the outcome's rows: balanced accuracy, or minus the mean squared error."""
        y, outputs = outcome.class_codes, self.outputs(copies)
        if y is None:
            errors = (outputs.reshape(-1, len(outcome.strata)) - outcome.targets[0]) / self.unit
            return -(errors**2).mean(axis=1)
        weights = 1 / np.bincount(y)[y]
        return (outputs.argmax(axis=1).reshape(-1, len(y)) == y) @ weights / weights.sum()


@dataclass(frozen=True)
class EstimatorLearner:
    """Features and residuals are standardised on the training rows. An unset random_state takes the split's seed."""

    estimator: Any

    def __post_init__(self) -> None:
        if not (hasattr(self.estimator, "fit") and hasattr(self.estimator, "predict")):
            raise InputError(f"{self.estimator!r} is no scikit-learn estimator; give one, or leave the default.")

    def fit(self, samples: Samples, rng: np.random.Generator) -> EstimatorModel:
        return self._fit(samples.values, samples.outcome, int(rng.integers(2**31 - 1)))

    def _fit(self, values: np.ndarray, outcome: Outcome, seed: int) -> EstimatorModel:
        from sklearn.base import clone, is_classifier, is_regressor  # slow to import, and not needed by nodes
        from sklearn.preprocessing import StandardScaler

        pause()
        model, X, y = clone(self.estimator), values.T.astype(np.float64), outcome.class_codes
        if y is None and is_classifier(model):
            raise InputError(f"{self.estimator!r} is a classifier, and the outcome has no classes; give a regressor.")
        if y is not None and is_regressor(model):
            raise InputError(f"{self.estimator!r} is a regressor, and the outcome has classes; give a classifier.")
        unset = [key for key, value in model.get_params().items() if key.endswith("random_state") and value is None]
        scaler = StandardScaler().fit(X)
        model.set_params(**dict.fromkeys(unset, seed))
        if y is None:
            unit = float(outcome.targets[0].std()) or 1.0
            model.fit(scaler.transform(X), outcome.targets[0] / unit)
            return EstimatorModel(scaler, model, 0, unit)
        model.fit(scaler.transform(X), y)
        return EstimatorModel(scaler, model, max(2, outcome.n_scores))

    def _fits(
        self, samples: Samples, splits: Splits, columns: np.ndarray
    ) -> Iterator[tuple[EstimatorModel, np.ndarray, int]]:
        """For each split, the model, the test rows and the seed."""
        values = samples.values[columns]
        for train, test, seed in zip(splits.train.lists(), splits.test.lists(), splits.seeds.tolist(), strict=True):
            yield self._fit(values[:, train], samples.outcome.take(train), seed % 2**31), test, seed

    def prepare(self, samples: Samples) -> Samples:
        return samples

    def scores(self, data: Samples, splits: Splits, groups: Ragged) -> np.ndarray:
        def of_group(columns: np.ndarray) -> np.ndarray:
            fits = self._fits(data, splits, columns)
            return np.concatenate([model.outputs(data.values[np.ix_(columns, test)]) for model, test, _ in fits])

        return np.array([of_group(columns) for columns in groups.lists()], np.float32)

    def importances(self, data: Samples, splits: Splits, groups: Ragged) -> np.ndarray:
        return np.concatenate([self._importance(data, splits, columns) for columns in groups.lists()])

    def _importance(self, data: Samples, splits: Splits, columns: np.ndarray) -> np.ndarray:
        """The estimator's own, or else permutation importance on folds of the training rows."""
        own = [model.own_importance() for model, _, _ in self._fits(data, splits, columns)]
        if all(np.shape(importance) == columns.shape for importance in own):
            return np.mean(own, axis=0)
        rng = np.random.default_rng(splits.seeds)
        inner = Splits.of([pair for train in splits.train.lists() for pair in folds(data, train, 3, 1, rng)], rng)
        return self.permutation_importance(data, inner, columns, n_shuffles=5)

    def permutation_importance(self, data: Samples, splits: Splits, columns: np.ndarray, n_shuffles: int) -> np.ndarray:
        """The mean over the splits."""
        falls = [
            model.permutation_importance(data.values[np.ix_(columns, test)], data.outcome.take(test), n_shuffles, seed)
            for model, test, seed in self._fits(data, splits, columns)
        ]
        return np.mean(falls, axis=0)
