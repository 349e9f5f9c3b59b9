"""The scikit-learn selectors. They select as the nodes do, and do not validate."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn import get_config
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from cabc_backend.analyses.analysis import Analysis
from cabc_backend.analyses.cabc import CABCAnalysis
from cabc_backend.analyses.rce_ife import RCEIFEAnalysis
from cabc_backend.estimator_input import checked, named_like
from cabc_backend.estimator_runs import (
    document_settings,
    feature_pairs,
    pop_estimator,
    read_arguments,
    run_select,
)
from cabc_backend.runtime.errors import InputError
from cabc_backend.selection.importances import ImportanceFunction
from cabc_backend.settings.methods import CABCMethod, MethodSettings, RCEIFEMethod
from cabc_backend.settings.table import TableSettings
from cabc_backend.tables.arrays import is_table
from cabc_backend.tables.dataset import Dataset


@dataclass(kw_only=True, eq=False, repr=False)
class _Selector(SelectorMixin, BaseEstimator):
    """What both selectors take, and how they fit and transform. A subclass sets up its analysis."""

    protocol: str = MethodSettings.protocol
    outcome: str = MethodSettings.outcome
    always_keep: Any = MethodSettings.always_keep
    adjust_for: Any = MethodSettings.adjust_for
    guess_batches: bool = MethodSettings.guess_batches
    normalisation: str = MethodSettings.normalisation
    missing_values: str = MethodSettings.missing_values
    false_discovery_rate: float | None = MethodSettings.false_discovery_rate
    n_trees: int | None = MethodSettings.n_trees
    random_state: Any = MethodSettings.random_state
    n_jobs: int | None = MethodSettings.n_jobs
    include: Any = TableSettings.include
    guess_subject: bool = TableSettings.guess_subject
    letter_case: str = TableSettings.letter_case
    scheduler: str | None = None

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Select features.

        Parameters
        ----------
        X : array-like, sparse matrix, or pandas, polars or Arrow table of shape (n_samples, n_features)
            NaN is missing. A table may also hold ids, dates and text.
        y : array-like of shape (n_samples,)
            Classes, each with at least three subjects; numbers; or a structured array of a boolean event and a
            time, as scikit-survival takes it.
        groups : array-like of shape (n_samples,), optional
            The subject of each row. A subject's rows never stand on both sides of a split.
        """
        X = checked(X)
        validate_data(self, named_like(X), y, skip_check_array=True)
        analysis = self._analysis(X, y, groups, self.get_params(deep=False))
        choice, delivered = run_select(analysis, self.scheduler)
        best = analysis.dataset.positions[delivered.ranking]
        order = np.concatenate([best, np.setdiff1d(np.arange(X.shape[1]), best, assume_unique=True)])
        self.ranking_ = np.argsort(order) + 1
        self.support_ = self.ranking_ <= delivered.n_selected
        self.fates_ = analysis.dataset.fates
        self._keep(choice, analysis.dataset)
        return self

    def transform(self, X: Any) -> Any:
        """Reduce X to the selected features, in X's order and with their original values."""
        if not is_table(X):
            return super().transform(X)
        # Ids and dates that are not selected must not turn the result into an array of objects.
        chosen = self.get_support(indices=True)
        validate_data(self, named_like(X), skip_check_array=True, reset=False)
        if isinstance(X, pd.DataFrame):
            return _as_wanted(X.iloc[:, chosen], self)
        if hasattr(X, "to_arrow"):  # polars
            return _as_wanted(X[:, chosen.tolist()], self)
        return _as_wanted(X.select(chosen.tolist()).to_pandas(), self)

    def _analysis(self, X: Any, y: Any, groups: Any, parameters: dict[str, Any]) -> Analysis[Any]:
        raise NotImplementedError

    def _keep(self, choice: Any, dataset: Dataset) -> None:
        """Set the method's own attributes."""
        raise NotImplementedError

    def _get_support_mask(self) -> np.ndarray:
        check_is_fitted(self, "support_")
        return self.support_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = tags.target_tags.required = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


@dataclass(kw_only=True, eq=False, repr=False)
class RCEIFESelector(_Selector):
    """Recursive cluster elimination with intra-cluster feature elimination (Kuzudisli et al. 2025).

    Lists of columns take names or positions, `learner` also any scikit-learn estimator, and `random_state` None or a
    RandomState.

    Parameters
    ----------
    <settings>
    feature_groups : mapping or DataFrame, optional
        Groups that take the place of computed clusters: a mapping from each group's name to its columns'
        names or positions, or a DataFrame with a row per group and feature.
    positive_class : label, optional
        With two classes, the one that the weights of sensitivity and precision refer to.
    scheduler : str, optional
        The address of a Dask scheduler to run on.

    Attributes
    ----------
    support_ : bool of shape (n_features,)
    ranking_ : int of shape (n_features,)
        A strict order, 1 being the best. Columns that were no candidates come last.
    survival_ : float of shape (n_features,)
        The share of all levels of all repetitions that each feature survived.
    fates_ : dict
        The columns that were no candidates, each with the reason.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> RCEIFESelector(n_features_to_select=3, repetitions=2).fit_transform(X, y).shape
    (178, 3)
    """

    learner: Any = RCEIFEMethod.learner
    filter: str = RCEIFEMethod.filter
    filter_size: int = RCEIFEMethod.filter_size
    clustering: str = RCEIFEMethod.clustering
    drop_above: int = RCEIFEMethod.drop_above
    scoring_splits: int | None = RCEIFEMethod.scoring_splits
    scoring_test_share: float = RCEIFEMethod.scoring_test_share
    weight_accuracy: float = RCEIFEMethod.weight_accuracy
    weight_sensitivity: float = RCEIFEMethod.weight_sensitivity
    weight_specificity: float = RCEIFEMethod.weight_specificity
    weight_precision: float = RCEIFEMethod.weight_precision
    weight_f_measure: float = RCEIFEMethod.weight_f_measure
    weight_auc: float = RCEIFEMethod.weight_auc
    test_share: float = RCEIFEMethod.test_share
    n_features_to_select: int | None = RCEIFEMethod.n_features_to_select
    repetitions: int | None = RCEIFEMethod.repetitions
    cluster_counts: tuple[int, ...] = RCEIFEMethod.cluster_counts
    panel_clusters: int = RCEIFEMethod.panel_clusters
    drop_fraction: float = RCEIFEMethod.drop_fraction
    ranking: str = RCEIFEMethod.ranking
    feature_groups: Any = None
    positive_class: Any = None

    def _analysis(self, X: Any, y: Any, groups: Any, parameters: dict[str, Any]) -> RCEIFEAnalysis:
        estimator = pop_estimator(parameters)
        dataset, design, settings = read_arguments(RCEIFEMethod, X, y, groups, parameters)
        return RCEIFEAnalysis(dataset, design, settings, feature_pairs(self.feature_groups, X, dataset), estimator)

    def _keep(self, choice: Any, dataset: Dataset) -> None:
        self.survival_ = np.zeros(len(self.support_))
        self.survival_[dataset.positions] = choice.survival


@dataclass(kw_only=True, eq=False, repr=False)
class RecursiveCABCSelector(_Selector):
    """Recursive computed ABC analysis of feature importances (Lötsch & Ultsch 2023).

    Lists of columns take names or positions, and `random_state` also None or a RandomState.

    Parameters
    ----------
    <settings>
    estimator : scikit-learn classifier or regressor, optional
        Takes the place of the forests: its permutation importance is used, and it judges the levels. For numbers
        and survival it is a regressor, and learns the null model's standardised residuals.
    importance : callable, optional
        ``importance(X, y)`` gives a number per column of X, in place of the built-in measure. X holds one
        level's features, shifted, scaled and with no gaps; y holds class codes from 0, or else the null
        model's standardised residuals.
    scheduler : str, optional
        The address of a Dask scheduler to run on.

    Attributes
    ----------
    support_ : bool of shape (n_features,)
    ranking_ : int of shape (n_features,)
        A strict order, 1 being the best. Columns that were no candidates come last.
    level_sizes_ : list of int
        The number of features at each level; each level is a top of the ranking.
    stop_rules_ : tuple of str
        The stopping rules that hold at the panel's level.
    fates_ : dict
        The columns that were no candidates, each with the reason.

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> RecursiveCABCSelector(n_features_to_select=3, repetitions=2).fit_transform(X, y).shape
    (178, 3)
    """

    n_features_to_select: int | None = CABCMethod.n_features_to_select
    repetitions: int | None = CABCMethod.repetitions
    text_features: bool = CABCMethod.text_features
    folds: int = CABCMethod.folds
    shuffles: int = CABCMethod.shuffles
    stop_on_accuracy: bool = CABCMethod.stop_on_accuracy
    stop_on_uniformity: bool = CABCMethod.stop_on_uniformity
    stop_on_size: bool = CABCMethod.stop_on_size
    small_enough: int = CABCMethod.small_enough
    estimator: Any = None
    importance: ImportanceFunction | None = None

    def _analysis(self, X: Any, y: Any, groups: Any, parameters: dict[str, Any]) -> CABCAnalysis:
        if not (self.importance is None or callable(self.importance)):
            raise InputError(f"importance is {self.importance!r}; give a function of X and y, or None.")
        return CABCAnalysis(*read_arguments(CABCMethod, X, y, groups, parameters), self.estimator, self.importance)

    def _keep(self, choice: Any, dataset: Dataset) -> None:
        self.level_sizes_ = [len(level.features) for level in choice.levels]
        self.stop_rules_ = choice.levels[choice.chosen].rules


document_settings(RCEIFESelector, RCEIFEMethod)
document_settings(RecursiveCABCSelector, CABCMethod)


def _as_wanted(frame: Any, selector: _Selector) -> Any:
    """An array, unless `set_output` asks for a table: scikit-learn then keeps this one's types."""
    wanted = getattr(selector, "_sklearn_output_config", {}).get("transform", get_config()["transform_output"])
    return frame.to_numpy() if wanted == "default" else frame
