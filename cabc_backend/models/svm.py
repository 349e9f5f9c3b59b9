"""The engine's linear support vector machines, for classes."""

import numpy as np

from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.engine.svm import fit_svms
from cabc_backend.outcomes.samples import Samples
from cabc_backend.runtime.parallel import pause, stop_flag


class SVMLearner:
    """Scores are decision values, and importances squared weights."""

    def prepare(self, samples: Samples) -> Samples:
        return samples

    def scores(self, data: Samples, splits: Splits, groups: Ragged) -> np.ndarray:
        return _fit(data, splits, groups)[0]

    def importances(self, data: Samples, splits: Splits, groups: Ragged) -> np.ndarray:
        return _fit(data, splits, groups)[1]


def _fit(samples: Samples, splits: Splits, groups: Ragged) -> tuple[np.ndarray, np.ndarray]:
    y, n_classes = samples.outcome.class_codes, max(2, samples.outcome.n_scores)
    assert y is not None
    balanced = samples.outcome.forest_classes is None  # such rows are not undersampled
    return fit_svms(samples.values, y, n_classes, splits, groups, balanced, pause, stop_flag())
