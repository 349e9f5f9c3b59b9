"""Grouping features by their correlation."""

import numpy as np

from cabc_backend.preprocess.vectors import blocks
from cabc_backend.runtime.errors import InputError
from cabc_backend.runtime.parallel import pause

_MOST_PASSES = 10  # as in the RCE-IFE authors' workflow
MOST_HIERARCHICAL = 10_000  # its memory grows with the square of the number of features


def cluster(vectors: np.ndarray, n_clusters: int, method: str, rng: np.random.Generator) -> list[np.ndarray]:
    """At most `n_clusters` lists of rows of `vectors`, which are standardised features."""
    if n_clusters >= len(vectors):
        return list(np.arange(len(vectors))[:, None])
    labels = _k_means(vectors, n_clusters, rng) if method == "k-means" else _average_linkage(vectors, n_clusters)
    order = np.argsort(labels, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)


def _k_means(vectors: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """Lloyd's algorithm from random features, as in the authors' workflow; empty clusters vanish.

    scikit-learn's KMeans would take longer to set up than all the forests of a level take to grow.
    """
    centres = vectors[rng.choice(len(vectors), n_clusters, replace=False)]
    labels = np.full(len(vectors), -1)
    for _ in range(_MOST_PASSES):
        previous, sums = labels.copy(), np.zeros_like(centres)
        half_lengths = np.einsum("ij,ij->i", centres, centres) / 2
        for block in blocks(len(vectors), len(centres) // 4):
            pause()
            closeness = vectors[block] @ centres.T
            closeness -= half_lengths
            labels[block] = closeness.argmax(axis=1)
            closeness[:] = 0
            closeness[np.arange(len(closeness)), labels[block]] = 1
            sums += closeness.T @ vectors[block]
        if np.array_equal(labels, previous):
            break
        sizes = np.bincount(labels, minlength=len(centres)).astype(np.float32)
        centres = sums[sizes > 0] / sizes[sizes > 0, None]
    return labels


def _average_linkage(vectors: np.ndarray, n_clusters: int) -> np.ndarray:
    from scipy.cluster.hierarchy import fcluster, linkage  # slow to import, and rarely needed
    from scipy.spatial.distance import squareform

    if len(vectors) > MOST_HIERARCHICAL:
        raise InputError(
            f"Hierarchical clustering takes at most {MOST_HIERARCHICAL:,} features, not {len(vectors):,}; "
            "filter the features or use k-means."
        )
    distances = np.maximum(0, 1 - squareform(vectors @ vectors.T, checks=False))
    return fcluster(linkage(distances, "average"), n_clusters, "maxclust")
