"""What the scikit-learn selectors and `score_clusters` share: from their arguments to a selection."""

import warnings
from collections.abc import Mapping
from inspect import getdoc
from numbers import Integral
from textwrap import fill
from typing import Any, TypeVar

import pandas as pd
import pyarrow as pa
from sklearn.utils import check_random_state

from cabc_backend.analyses.analysis import Analysis
from cabc_backend.estimator_input import by_name
from cabc_backend.runtime.errors import InputError
from cabc_backend.selection.procedure import Choice
from cabc_backend.settings.methods import MethodSettings
from cabc_backend.settings.table import TableSettings
from cabc_backend.tables.arrays import column_names, read_study_arrays
from cabc_backend.tables.dataset import Dataset
from cabc_backend.tables.design import Design
from cabc_backend.tables.feature_sets import group_pairs

ChoiceT = TypeVar("ChoiceT", bound=Choice)
SettingsT = TypeVar("SettingsT", bound=MethodSettings)

READING = ("include", "guess_subject", "letter_case")  # of the table's settings
_COLUMN_LISTS = ("always_keep", "adjust_for", "include")


def document_settings(target: Any, method: type[MethodSettings]) -> None:
    """Put the settings' own help in place of the line "<settings>" in a docstring."""
    entries = [
        f"{name} : {' or '.join(map(repr, spec.choices)) or spec.kind}, default={spec.default!r}\n"
        + fill(spec.help, 100, initial_indent="    ", subsequent_indent="    ")
        for name, spec in (method.specs() | {name: TableSettings.specs()[name] for name in READING}).items()
    ]
    target.__doc__ = (getdoc(target) or "").replace("<settings>", "\n".join(entries))


def read_arguments(
    method: type[SettingsT], X: Any, y: Any, groups: Any, parameters: dict[str, Any]
) -> tuple[Dataset, Design, SettingsT]:
    """The checked data, and the settings among `parameters`."""
    names = column_names(X)
    parameters = parameters | {name: by_name(parameters.get(name, ()), names) for name in _COLUMN_LISTS}
    if not isinstance(parameters.get("random_state", 0), Integral):
        parameters["random_state"] = check_random_state(parameters["random_state"]).randint(2**31 - 1)
    settings = method(**{name: parameters[name] for name in method.specs() if name in parameters})
    options = {name: parameters[name] for name in (*READING, "positive_class") if name in parameters}
    return *read_study_arrays(X, y, groups, settings, **options), settings


def pop_estimator(parameters: dict[str, Any]) -> Any:
    """Take a learner that is no built-in's name out of the parameters."""
    return None if isinstance(parameters.get("learner", ""), str) else parameters.pop("learner")


def feature_pairs(feature_groups: Any, X: Any, dataset: Dataset) -> pa.Table | None:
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
            for feature in by_name(members, names) or [""]
        ]
        pairs = pa.Table.from_pylist(rows, pa.schema({"group": pa.string(), "feature": pa.string()}))
    else:
        raise InputError("feature_groups must map each group's name to its columns, or be a DataFrame of pairs.")
    return pairs


def run_select(analysis: Analysis[ChoiceT], scheduler: str | None) -> tuple[ChoiceT, Choice]:
    """The method's own choice, and the one that is delivered."""
    for message in analysis.warnings:
        warnings.warn(message, stacklevel=3)
    if inseparable := analysis.design.inseparable:
        warnings.warn(
            f"y and {' and '.join(inseparable)} cannot be told apart, so the panel may be an artefact.", stacklevel=3
        )

    def work() -> tuple[ChoiceT, Choice]:
        choice = analysis.select()
        return choice, analysis.delivered(choice)

    return analysis.run(work, scheduler=scheduler)
