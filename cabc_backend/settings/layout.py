"""Settings for tables in long form, which the command and the nodes share."""

from dataclasses import dataclass

from cabc_backend.settings.declare import Settings, setting
from cabc_backend.settings.sections import FEATURES


@dataclass(frozen=True, kw_only=True)
class PivotSettings(Settings):
    """Whether and how a row for each sample and feature becomes a row per sample."""

    pivot: bool = setting(
        "switch",
        True,
        "Pivot a table in long form",
        "Recognise a table with a row for each sample and feature, such as Olink's, and give each feature a column.",
        FEATURES,
        since="0.2.0",
    )
    pivot_values: str | None = setting(
        "column",
        None,
        "Values in long form",
        "The column of measurements in such a table. Unset: one named like NPX, value or intensity.",
        FEATURES,
        since="0.2.0",
        unset="Automatic",
        when={"pivot": (True,)},
    )
