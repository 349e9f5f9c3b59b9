"""RCE-IFE as one would write it on scikit-learn, to be timed against."""

from itertools import pairwise

import numpy as np
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import f_classif
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit, cross_val_score, train_test_split
from sklearn.preprocessing import scale

COUNTS = (100, 90, 80, 70, 60, 50, 40, 30, 20, 10, 5, 2, 1)


def cluster_score(X: np.ndarray, y: np.ndarray) -> float:
    return cross_val_score(RandomForestClassifier(), X, y, cv=StratifiedShuffleSplit(10, test_size=0.3)).mean()


def balanced_and_filtered(X: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """The rows left by undersampling, and the best 1,000 features on them."""
    size = np.bincount(y).min()
    rows = np.concatenate([rng.choice(np.flatnonzero(y == label), size, replace=False) for label in np.unique(y)])
    return rows, np.argsort(f_classif(X[rows], y[rows])[1])[:1000]


def clusters_of(X: np.ndarray, features: np.ndarray, count: int) -> list[np.ndarray]:
    labels = KMeans(min(count, len(features)), init="random", n_init=1, max_iter=10).fit_predict(
        scale(X[:, features]).T
    )
    return [features[labels == label] for label in np.unique(labels)]


def repetition(X: np.ndarray, y: np.ndarray, seed: int) -> list[tuple[int, float]]:
    """The number of features and the test AUC at each level."""
    X, X_test, y, y_test = train_test_split(X, y, test_size=0.1, stratify=y, random_state=seed)
    rows, features = balanced_and_filtered(X, y, np.random.default_rng(seed))
    X, y, levels = X[rows], y[rows], []
    for made, kept in pairwise(COUNTS):
        best = sorted(clusters_of(X, features, made), key=lambda members: -cluster_score(X[:, members], y))[:kept]
        for number, members in enumerate(best):
            if len(members) > 5:
                importance = RandomForestClassifier().fit(X[:, members], y).feature_importances_
                best[number] = members[np.argsort(importance)[-(-len(members) // 10) :]]
        features = np.concatenate(best)
        votes = RandomForestClassifier().fit(X[:, features], y).predict_proba(X_test[:, features])
        levels.append((len(features), roc_auc_score(y_test, votes[:, 1])))
    return levels
