"""The selection methods that people would use instead. Each gives a ranking and, if it computes one, a size.

All start from the 1,000 features with the smallest t-test p, as is usual on wide data.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd
from scipy.stats import chi2
from sklearn.ensemble import RandomForestClassifier
from sklearn.feature_selection import SelectKBest, f_classif, f_regression
from sklearn.linear_model import LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.preprocessing import scale
from sklearn.svm import LinearSVC

from cabc_backend.engine.batches import ForestOptions, impurity_importance
from cabc_backend.engine.jobs import Ragged, Splits
from cabc_backend.engine.slots import build_matrix
from cabc_backend.runtime.parallel import pause

Ranked = tuple[np.ndarray, int | None]
LONGEST = 20


def t_test(X: np.ndarray, y: np.ndarray) -> Ranked:
    varying = np.flatnonzero(np.ptp(X, axis=0) > 0)
    return varying[np.argsort(-SelectKBest(f_classif, k="all").fit(X[:, varying], y).scores_)], None


def own_p_values(Z: np.ndarray, y: np.ndarray) -> np.ndarray:
    """For standardised features: of the correlation with two classes or a number, or of Cox's score test."""
    if y.dtype.names is None:
        return f_regression(Z, y)[1]
    at_risk = y["time"] >= y["time"][y["event"], None]
    means, squares = (at_risk @ values / at_risk.sum(axis=1, keepdims=True) for values in (Z, Z**2))
    return chi2.sf((Z[y["event"]] - means).sum(axis=0) ** 2 / (squares - means**2).sum(axis=0), 1)


def mrmr(X: np.ndarray, y: np.ndarray) -> Ranked:
    """The F-test correlation quotient of Zhao et al. (2019), which the mrmr-selection package defaults to."""
    from mrmr import mrmr_classif

    def correlation(target_column: int, features: list[int], X: pd.DataFrame) -> pd.Series:
        return X[features].T @ X[target_column] / len(X)  # the package's own takes seconds

    table, relevance = pd.DataFrame(scale(X)), pd.Series(f_classif(X, y)[0])
    chosen = mrmr_classif(table, pd.Series(y), LONGEST, lambda X, y: relevance, correlation, show_progress=False)
    return np.array(chosen), None


def _eliminate(n_features: int, weigh: Callable[[np.ndarray], np.ndarray]) -> Ranked:
    """Recursive feature elimination, a fifth of the features at a time."""
    ranking = np.arange(n_features)
    while n_features > 1:
        top = ranking[:n_features]
        top[:] = top[np.argsort(-weigh(top), kind="stable")]
        n_features = n_features * 4 // 5
    return ranking, None


def forest_rfe(X: np.ndarray, y: np.ndarray) -> Ranked:
    """On Gini importance of 500 trees. The forests are ours, which the tests hold equal to scikit-learn's."""
    matrix, rows = build_matrix(X.T, y, y.max() + 1), np.arange(len(y))
    split, options = Splits.of([(rows, rows[:0])], np.random.default_rng(0)), ForestOptions(500)
    return _eliminate(X.shape[1], lambda top: impurity_importance(matrix, split, Ragged.of([top]), options, pause))


def svm_rfe(X: np.ndarray, y: np.ndarray) -> Ranked:
    Z = scale(X)
    return _eliminate(X.shape[1], lambda top: (LinearSVC(dual=False).fit(Z[:, top], y).coef_ ** 2).sum(axis=0))


def l1_logistic(X: np.ndarray, y: np.ndarray) -> Ranked:
    """Features in the order in which they enter the regularisation path."""
    Z, entered = scale(X), {}
    for C in np.geomspace(1, 300, 40) / len(y):
        model = OneVsRestClassifier(LogisticRegression(l1_ratio=1, C=C, solver="liblinear", random_state=0)).fit(Z, y)
        weights = sum(np.abs(each.coef_[0]) for each in model.estimators_)
        entered |= dict.fromkeys(np.argsort(-weights)[: np.count_nonzero(weights)])
        if len(entered) >= LONGEST:
            break
    return np.array(list(entered | dict.fromkeys(range(X.shape[1])))), None


def boruta(X: np.ndarray, y: np.ndarray) -> Ranked:
    from boruta import BorutaPy

    forest = RandomForestClassifier(max_depth=5, class_weight="balanced")
    model = BorutaPy(forest, n_estimators=100, max_iter=30, random_state=0).fit(X, y)
    importance = np.nanmean(model.importance_history_, axis=0)
    return np.lexsort((-importance, model.ranking_)), max(1, int((model.support_ | model.support_weak_).sum()))


def xgboost(X: np.ndarray, y: np.ndarray) -> Ranked:
    from xgboost import XGBClassifier

    model = XGBClassifier(n_jobs=1, random_state=0, importance_type="total_gain").fit(X, y)
    return np.argsort(-model.feature_importances_, kind="stable"), None


RIVALS = {
    "t-test": t_test,
    "mRMR": mrmr,
    "forest RFE": forest_rfe,
    "SVM-RFE": svm_rfe,
    "L1 logistic": l1_logistic,
    "Boruta": boruta,
    "XGBoost": xgboost,
}


def run_rival(name: str, X: np.ndarray, y: np.ndarray) -> Ranked:
    """A rival's ranking of the columns of X, after the filter."""
    passed = t_test(X, y)[0][:1000]
    ranking, size = RIVALS[name](X[:, passed], y)
    return passed[ranking], size
