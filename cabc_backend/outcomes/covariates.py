"""What is known about the samples besides the candidates: batches, pairs, depth and clinical variables."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse


@dataclass(frozen=True, eq=False)
class Covariates:
    """The columns of a null model.

    Attributes
    ----------
    levels : int of shape (n_rows,)
        Each row's combination of categories, such as its batch. Rows are compared within a level.
    numbers : float of shape (n_columns, n_rows)
        Standardised, and without gaps.
    """

    levels: np.ndarray
    numbers: np.ndarray

    @classmethod
    def none(cls, n_rows: int) -> "Covariates":
        return cls(np.zeros(n_rows, np.int64), np.empty((0, n_rows)))

    def __bool__(self) -> bool:
        return bool(len(self.numbers) or self.levels.any())

    def take(self, rows: np.ndarray) -> "Covariates":
        return Covariates(self.levels[rows], self.numbers[:, rows])

    @property
    def n_parameters(self) -> int:
        """The degrees of freedom that `remove` takes, the overall mean's included."""
        return len(self._level_sizes) + len(self._basis)

    def remove(self, vectors: np.ndarray) -> np.ndarray:
        """What a linear regression on the covariates leaves of `vectors`, of shape (n_vectors, n_rows)."""
        vectors = self._centre(vectors)
        if len(self._basis):
            basis = self._basis.astype(vectors.dtype)
            vectors -= vectors @ basis.T @ basis
        return vectors

    def _centre(self, vectors: np.ndarray) -> np.ndarray:
        if len(self._level_sizes) == 1:
            return vectors - vectors.mean(axis=1, keepdims=True)
        means = (self._members @ vectors.T).T / self._level_sizes.astype(vectors.dtype)
        return vectors - means[:, self._level_of]

    @cached_property
    def _level_of(self) -> np.ndarray:
        return np.unique(self.levels, return_inverse=True)[1]

    @cached_property
    def _level_sizes(self) -> np.ndarray:
        return np.bincount(self._level_of)

    @cached_property
    def _members(self) -> sparse.csr_array:
        rows = np.arange(len(self.levels))
        return sparse.csr_array((np.ones(len(rows), np.float32), (self._level_of, rows)))

    @cached_property
    def _basis(self) -> np.ndarray:
        if not len(self.numbers):
            return self.numbers
        return orthonormal(self._centre(self.numbers), 1e-6 * np.sqrt(len(self.levels)))


def orthonormal(vectors: np.ndarray, negligible: float) -> np.ndarray:
    """Orthogonal vectors of length one that span the rows of `vectors`, but for `negligible` lengths."""
    _, lengths, directions = np.linalg.svd(vectors, full_matrices=False)
    return directions[lengths > negligible]
