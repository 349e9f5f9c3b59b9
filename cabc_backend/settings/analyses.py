"""The full settings of the three selection nodes and commands: table, method and validation."""

from dataclasses import dataclass

from cabc_backend.settings.declare import setting
from cabc_backend.settings.methods import CABCMethod, ClusterScorerMethod, RCEIFEMethod
from cabc_backend.settings.sections import EFFORT, VALIDATION
from cabc_backend.settings.table import VALIDATIONS, TableSettings, ValidationSettings


@dataclass(frozen=True, kw_only=True)
class SelectionSettings(ValidationSettings, TableSettings):
    """What every selection on a table has."""


@dataclass(frozen=True, kw_only=True)
class RCEIFESettings(SelectionSettings, RCEIFEMethod):
    """RCE-IFE Loop and ``cabc rce-ife``."""

    validation_repetitions: int = setting(
        "integer",
        20,
        "Repetitions while validating",
        "The most repetitions that the selection runs inside each fold of the validation.",
        EFFORT,
        minimum=1,
        maximum=10_000,
        when={"validation": ("nested", "holdout")},
    )


@dataclass(frozen=True, kw_only=True)
class ClusterScorerSettings(SelectionSettings, ClusterScorerMethod):
    """Cluster Scorer and ``cabc score-clusters``."""


@dataclass(frozen=True, kw_only=True)
class CABCSettings(SelectionSettings, CABCMethod):
    """Recursive cABC Selector and ``cabc select``."""

    validation: str = setting(
        "choice",
        "auto",
        "Validation",
        ValidationSettings.specs()["validation"].help,
        VALIDATION,
        advanced=False,
        choices={"auto": ("Automatic", "Nested, or the paper's hold-out under the published protocol.")} | VALIDATIONS,
    )
