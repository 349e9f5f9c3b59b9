"""What an analysis hands to a node, a command or the report."""

from dataclasses import dataclass, field
from typing import Any

import pyarrow as pa

from cabc_backend.settings.declare import Settings


@dataclass(frozen=True)
class Result:
    """The outcome of one analysis.

    Attributes
    ----------
    analysis
        The command's name: "abc", "select", "rce-ife" or "score-clusters".
    settings
        The settings in force, with column names as the table spells them and "auto" resolved.
    tables
        Result tables by file stem; `schemas` declares their columns.
    summary
        Headline figures as plain Python values: the top level of run.json, and KNIME's flow variables.
    warnings
        Whole sentences for the user, the most important first.
    """

    analysis: str
    settings: Settings
    tables: dict[str, pa.Table]
    summary: dict[str, Any]
    warnings: list[str] = field(default_factory=list)
