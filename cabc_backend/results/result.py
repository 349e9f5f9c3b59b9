"""What an analysis hands to a node, a command or the report."""

import datetime
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import pyarrow as pa

from cabc_backend.settings.analyses import SelectionSettings
from cabc_backend.settings.declare import Settings

if TYPE_CHECKING:  # KNIME imports this module to list its nodes, without the numerical libraries
    from cabc_backend.outcomes.outcome import Outcome
    from cabc_backend.prediction.formula import Formula
    from cabc_backend.prediction.locked import LockedModel
    from cabc_backend.results.port import Selection

DATA, SAMPLE_TABLE, FEATURE_SETS, MODEL_FILE = "Data", "Sample table", "Feature sets", "Model"  # the roles of inputs


@dataclass(frozen=True)
class Result:
    """The outcome of one analysis.

    Attributes
    ----------
    analysis
        The command's name: "abc", "select", "rce-ife", "score-clusters" or "predict".
    settings
        The settings in force, with column names as the table spells them and "auto" resolved.
    tables
        Result tables by file stem; `schemas` declares their columns.
    summary
        Headline figures as plain Python values: the top level of run.json, and KNIME's flow variables.
    warnings
        Whole sentences for the user, the most important first.
    inputs
        The names of the inputs by their role, such as DATA. A table that is no file has the name "".
    date
        The day of the run.
    """

    analysis: str
    settings: Settings
    tables: dict[str, pa.Table]
    summary: dict[str, Any]
    warnings: list[str] = field(default_factory=list)
    inputs: dict[str, str] = field(default_factory=dict)
    date: datetime.date = field(default_factory=datetime.date.today)


class Measured(NamedTuple):
    """A feature's value in each row in use: a number, or for text a code into `categories`."""

    values: np.ndarray
    categories: list[str] | None


@dataclass(frozen=True, kw_only=True)
class SelectionResult(Result):
    """The result of a selector or of Cluster Scorer.

    Attributes
    ----------
    panel
        The selected features, best first.
    rows
        The rows of the input table that were used.
    outcome
        Their outcome.
    best_features
        The values of the panel's first features in those rows, normalised, for figures.
    locked
        The delivered model.
    selection
        What the Selection port carries.
    formula
        The model for a spreadsheet, if it is linear.
    """

    settings: SelectionSettings
    panel: list[str]
    rows: np.ndarray
    outcome: "Outcome"
    best_features: dict[str, Measured]
    locked: "LockedModel"
    selection: "Selection"
    formula: "Formula | None"
