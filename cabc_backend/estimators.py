"""The scikit-learn selectors, and `score_clusters`. They select as the nodes do, and do not validate."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from inspect import getdoc
from numbers import Integral
from textwrap import fill
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import Tags, check_array, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from cabc_backend.analyses.cabc import CABCAnalysis
from cabc_backend.analyses.cluster_scorer import ScorerAnalysis
from cabc_backend.analyses.rce_ife import RCEIFEAnalysis
from cabc_backend.analyses.selection_run import Analysis
from cabc_backend.runtime.errors import InputError
from cabc_backend.selection.importances import ImportanceFunction
from cabc_backend.selection.procedure import Choice, panel_of
from cabc_backend.settings.methods import CABCMethod, ClusterScorerMethod, MethodSettings, RCEIFEMethod
from cabc_backend.tables.arrays import column_names, read_arrays
from cabc_backend.tables.dataset import Dataset
from cabc_backend.tables.feature_sets import group_pairs

ChoiceT = TypeVar("ChoiceT", bound=Choice)
SettingsT = TypeVar("SettingsT", bound=MethodSettings)


def _document(target: Any, method: type[MethodSettings]) -> None:
    """Put the settings' own help in place of the line "<settings>" in a docstring."""
    entries = [
        f"{name} : {' or '.join(map(repr, spec.choices)) or spec.kind}, default={spec.default!r}\n"
        + fill(spec.help, 100, initial_indent="    ", subsequent_indent="    ")
        for name, spec in method.specs().items()
    ]
    target.__doc__ = (getdoc(target) or "").replace("<settings>", "\n".join(entries))


class _Selector(SelectorMixin, BaseEstimator):
    """Fitting and transforming. A subclass supplies the choice of features."""

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Select features.

        Parameters
        ----------
        X : array-like, sparse matrix or DataFrame of shape (n_samples, n_features)
            NaN is missing. A DataFrame may also hold ids, dates and text.
        y : array-like of shape (n_samples,)
            The classes, each with at least three subjects.
        groups : array-like of shape (n_samples,), optional
            The subject of each row. A subject's rows never stand on both sides of a split.
        """
        X = _checked(X)
        validate_data(self, X, y, skip_check_array=True)
        dataset, choice = self._choose(X, y, groups, self.get_params(deep=False))
        best = dataset.positions[choice.ranking]
        order = np.concatenate([best, np.setdiff1d(np.arange(X.shape[1]), best)])
        self.ranking_ = np.argsort(order) + 1
        self.support_ = self.ranking_ <= choice.n_selected
        self.fates_ = dataset.fates
        return self

    def transform(self, X: Any) -> Any:
        """Reduce X to the selected features, in X's order and with their original values."""
        if isinstance(X, pd.DataFrame) and X.shape[1] == len(self.get_support()):
            # Ids and dates that are not selected must not turn the result into an array of objects.
            idle = ~self.support_ & np.array([dtype.kind not in "iuf" for dtype in X.dtypes])
            X = X.copy(deep=False)
            for position in np.flatnonzero(idle).tolist():
                X.isetitem(position, np.zeros(len(X), np.int8))
        return super().transform(X)

    def _choose(self, X: Any, y: Any, groups: Any, parameters: dict[str, Any]) -> tuple[Dataset, Choice]:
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

    `learner` also takes any scikit-learn classifier, and `random_state` None or a RandomState.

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

    protocol: str = RCEIFEMethod.protocol
    n_trees: int = RCEIFEMethod.n_trees
    random_state: Any = RCEIFEMethod.random_state
    n_jobs: int | None = RCEIFEMethod.n_jobs
    learner: Any = RCEIFEMethod.learner
    filter: str = RCEIFEMethod.filter
    filter_size: int = RCEIFEMethod.filter_size
    clustering: str = RCEIFEMethod.clustering
    drop_above: int = RCEIFEMethod.drop_above
    scoring_splits: int = RCEIFEMethod.scoring_splits
    scoring_test_share: float = RCEIFEMethod.scoring_test_share
    weight_accuracy: float = RCEIFEMethod.weight_accuracy
    weight_sensitivity: float = RCEIFEMethod.weight_sensitivity
    weight_specificity: float = RCEIFEMethod.weight_specificity
    weight_precision: float = RCEIFEMethod.weight_precision
    weight_f_measure: float = RCEIFEMethod.weight_f_measure
    weight_auc: float = RCEIFEMethod.weight_auc
    test_share: float = RCEIFEMethod.test_share
    n_features_to_select: int | None = RCEIFEMethod.n_features_to_select
    repetitions: int = RCEIFEMethod.repetitions
    cluster_counts: tuple[int, ...] = RCEIFEMethod.cluster_counts
    panel_clusters: int = RCEIFEMethod.panel_clusters
    drop_fraction: float = RCEIFEMethod.drop_fraction
    feature_groups: Any = None
    positive_class: Any = None
    scheduler: str | None = None

    def _choose(self, X: Any, y: Any, groups: Any, parameters: dict[str, Any]) -> tuple[Dataset, Choice]:
        estimator = _pop_estimator(parameters)
        settings = _settings(RCEIFEMethod, parameters)
        dataset = read_arrays(X, y, groups, positive_class=self.positive_class)
        analysis = RCEIFEAnalysis(dataset, settings, _pairs(self.feature_groups, X, dataset), estimator)
        choice = _select(analysis, self.scheduler)
        self.survival_ = np.zeros(X.shape[1])
        self.survival_[dataset.positions] = choice.survival
        return dataset, choice


@dataclass(kw_only=True, eq=False, repr=False)
class RecursiveCABCSelector(_Selector):
    """Recursive computed ABC analysis of feature importances (Lötsch & Ultsch 2023).

    `always_keep` takes names or positions, and `random_state` also None or a RandomState.

    Parameters
    ----------
    <settings>
    estimator : scikit-learn classifier, optional
        Takes the place of the forests: its permutation importance is used, and it judges the levels.
    importance : callable, optional
        ``importance(X, y)`` gives a number per column of X, in place of the built-in measure. X holds one
        level's features, shifted, scaled and with no gaps; y holds class codes from 0.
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

    protocol: str = CABCMethod.protocol
    n_trees: int = CABCMethod.n_trees
    random_state: Any = CABCMethod.random_state
    n_jobs: int | None = CABCMethod.n_jobs
    n_features_to_select: int | None = CABCMethod.n_features_to_select
    repetitions: int = CABCMethod.repetitions
    always_keep: Any = CABCMethod.always_keep
    text_features: bool = CABCMethod.text_features
    folds: int = CABCMethod.folds
    shuffles: int = CABCMethod.shuffles
    stop_on_accuracy: bool = CABCMethod.stop_on_accuracy
    stop_on_uniformity: bool = CABCMethod.stop_on_uniformity
    stop_on_size: bool = CABCMethod.stop_on_size
    small_enough: int = CABCMethod.small_enough
    estimator: Any = None
    importance: ImportanceFunction | None = None
    scheduler: str | None = None

    def _choose(self, X: Any, y: Any, groups: Any, parameters: dict[str, Any]) -> tuple[Dataset, Choice]:
        if not (self.importance is None or callable(self.importance)):
            raise InputError(f"importance is {self.importance!r}; give a function of X and y, or None.")
        parameters["always_keep"] = _named(self.always_keep, column_names(X))
        settings = _settings(CABCMethod, parameters)
        dataset = read_arrays(X, y, groups, text_features=settings.text_features)
        choice = _select(CABCAnalysis(dataset, settings, self.estimator, self.importance), self.scheduler)
        self.level_sizes_ = [len(level.features) for level in choice.levels]
        self.stop_rules_ = choice.rules[choice.chosen]
        return dataset, choice


class ClusterScores(NamedTuple):
    """What `score_clusters` found. The tables are those of the Cluster Scorer node.

    Attributes
    ----------
    clusters
        A row per cluster, best first. Its scores are optimistic, since clusters are chosen on them.
    members
        A row per cluster and feature.
    performance
        The best 1, 2, ... clusters together, on the test rows of the repetitions.
    selected
        The features of the kept clusters, best first.
    """

    clusters: pd.DataFrame
    members: pd.DataFrame
    performance: pd.DataFrame
    selected: list[str]


def score_clusters(
    X: Any,
    y: Any,
    groups: Any = None,
    *,
    feature_groups: Any = None,
    positive_class: Any = None,
    scheduler: str | None = None,
    **settings: Any,
) -> ClusterScores:
    """Group the features, or take given groups, and rank the groups by how well each predicts the class.

    Parameters
    ----------
    X, y, groups
        The samples, classes and subjects, as in `RCEIFESelector.fit`.
    feature_groups, positive_class, scheduler
        As in `RCEIFESelector`, which also says what more `learner` and `random_state` take.
    <settings>

    Examples
    --------
    >>> from sklearn.datasets import load_wine
    >>> X, y = load_wine(return_X_y=True)
    >>> score_clusters(X, y, n_clusters=4, repetitions=0).clusters["rank"].tolist()
    [1, 2, 3, 4]
    """
    if unknown := settings.keys() - ClusterScorerMethod.specs().keys():
        raise TypeError(f"score_clusters() got an unexpected keyword argument {min(unknown)!r}")
    estimator = _pop_estimator(settings)
    method = _settings(ClusterScorerMethod, settings)
    X = _checked(X)
    dataset = read_arrays(X, y, groups, positive_class=positive_class)
    analysis = ScorerAnalysis(dataset, method, _pairs(feature_groups, X, dataset), estimator)
    choice = _select(analysis, scheduler)
    tables = analysis.describe(choice, None).tables
    clusters, members, performance = (tables[name].to_pandas() for name in ClusterScores._fields[:3])
    return ClusterScores(clusters, members, performance, [dataset.names[i] for i in panel_of(choice)])


_document(RCEIFESelector, RCEIFEMethod)
_document(RecursiveCABCSelector, CABCMethod)
_document(score_clusters, ClusterScorerMethod)


def _checked(X: Any) -> Any:
    """A DataFrame as it is, since its columns differ in type; all else as numbers, without a copy."""
    return X if isinstance(X, pd.DataFrame) else check_array(X, accept_sparse="csc", ensure_all_finite=False)


def _settings(method: type[SettingsT], parameters: dict[str, Any]) -> SettingsT:
    values = {name: parameters[name] for name in method.specs() if name in parameters}
    if not isinstance(values.get("random_state", 0), Integral):
        values["random_state"] = check_random_state(values["random_state"]).randint(2**31 - 1)
    return method(**values)


def _pop_estimator(parameters: dict[str, Any]) -> Any:
    """Take a learner that is no built-in's name out of the parameters."""
    return None if isinstance(parameters.get("learner", ""), str) else parameters.pop("learner")


def _named(wanted: Any, names: list[str]) -> list[str]:
    """Columns given by name or position, by name."""
    wanted = [wanted] if isinstance(wanted, str | Integral) else list(wanted)
    for entry in wanted:
        if isinstance(entry, bool) or not (isinstance(entry, str) or entry in range(len(names))):
            raise InputError(f"There is no column {entry!r}; give a name, or a position below {len(names):,}.")
    return [entry if isinstance(entry, str) else names[int(entry)] for entry in wanted]


def _pairs(feature_groups: Any, X: Any, dataset: Dataset) -> pa.Table | None:
    """Given groups as a table with a row per group and feature."""
    if feature_groups is None:
        return None
    if isinstance(feature_groups, pd.DataFrame):
        pairs = group_pairs(pa.Table.from_pandas(feature_groups, preserve_index=False), dataset.names)
    elif isinstance(feature_groups, Mapping):
        names = column_names(X)
        rows = [
            {"group": str(group), "feature": feature}
            for group, members in feature_groups.items()
            for feature in _named(members, names) or [""]
        ]
        pairs = pa.Table.from_pylist(rows, pa.schema({"group": pa.string(), "feature": pa.string()}))
    else:
        raise InputError("feature_groups must map each group's name to its columns, or be a DataFrame of pairs.")
    return pairs


def _select(analysis: Analysis[ChoiceT], scheduler: str | None) -> ChoiceT:
    for message in analysis.warnings:
        warnings.warn(message, stacklevel=2)
    return analysis.run(analysis.select, scheduler=scheduler)
