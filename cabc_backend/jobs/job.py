"""All that a command or a call is asked to compute: enough to do it again."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, cast

from cabc_backend.settings.abc import ABCSettings
from cabc_backend.settings.analyses import CABCSettings, ClusterScorerSettings, RCEIFESettings
from cabc_backend.settings.declare import Settings, Spec, setting
from cabc_backend.settings.layout import PivotSettings
from cabc_backend.settings.predict import PredictionSettings

FILES = "Files"
SHARED_INPUTS = ("samples", "feature_sets", "model")  # the fields of a job that all of its tables have in common


class Analysis(NamedTuple):
    """A command: its settings, its function in `cabc_backend.analyses`, and its help."""

    settings: type[Settings]
    function: str
    help: str
    takes_feature_sets: bool = False


ANALYSES = {
    "rce-ife": Analysis(
        RCEIFESettings,
        "rce_ife:run_rce_ife",
        "Select features by recursive cluster elimination (RCE-IFE).",
        takes_feature_sets=True,
    ),
    "select": Analysis(CABCSettings, "cabc:run_cabc", "Select features by recursive cABC analysis."),
    "score-clusters": Analysis(
        ClusterScorerSettings,
        "cluster_scorer:run_cluster_scorer",
        "Score clusters or given sets of features, and keep the best.",
        takes_feature_sets=True,
    ),
    "predict": Analysis(
        PredictionSettings, "predict:run_prediction", "Predict new samples with a selection's model, and validate it."
    ),
    "abc": Analysis(ABCSettings, "abc:run_abc", "Split a column's values into the sets A, B and C."),
}


@dataclass(frozen=True, kw_only=True)
class FileSettings(Settings):
    """How a table is read and its results are written."""

    format: str = setting(
        "choice",
        "csv",
        "Format",
        "How the result tables are written.",
        FILES,
        choices={
            "csv": ("CSV", "A file per table."),
            "parquet": ("Parquet", "A file per table."),
            "xlsx": ("Excel", "One workbook."),
        },
    )
    id_column: str | None = setting(
        "column",
        None,
        "Id column",
        "The column that names the rows. Unset: one named like an id, or else a first column of names.",
        FILES,
    )
    sheet: str | None = setting("text", None, "Sheet", "The worksheet to read. Unset: the first.", FILES)
    header_row: int | None = setting(
        "integer",
        None,
        "Header row",
        "The number of the row that holds the column names. Unset: it is found below any title.",
        FILES,
        minimum=1,
        maximum=1_000_000,
    )
    decimal: str | None = setting(
        "choice",
        None,
        "Decimal mark",
        "The decimal mark, for a file that does not show it.",
        FILES,
        choices={"point": ("Point", "As in 1,234.5."), "comma": ("Comma", "As in 1.234,5.")},
    )


@dataclass(frozen=True, kw_only=True)
class SampleFileSettings(PivotSettings, FileSettings):
    """The same for a table of samples, which has more layouts."""

    features_in_rows: bool = setting(
        "switch",
        False,
        "Features in rows",
        "The table has a row per feature and a column per sample. GCT, GEO and QIIME files are recognised.",
        FILES,
        advanced=False,
    )
    samples_sheet: str | None = setting(
        "text", None, "Sheet of the sample table", "The worksheet of --samples. Unset: the first.", FILES
    )


@dataclass(frozen=True, kw_only=True)
class StudyFileSettings(SampleFileSettings):
    """The same for a selection."""

    annotation_features: tuple[str, ...] = setting(
        "columns",
        (),
        "Annotations that are features",
        "Columns of the sample table to use as features, such as age. Its other columns are excluded.",
        FILES,
    )


def file_settings_of(analysis: str) -> type[FileSettings]:
    """The class of a command's file settings."""
    return {"abc": FileSettings, "predict": SampleFileSettings}.get(analysis, StudyFileSettings)


@dataclass(frozen=True)
class Job:
    """One analysis of one or more tables. Each input is a Path, or a table or model in memory."""

    analysis: str
    settings: Settings
    files: FileSettings
    tables: tuple[Any, ...]
    samples: Any = None
    feature_sets: Any = None
    model: Any = None

    @classmethod
    def of(cls, analysis: str, given: dict[str, Any], *inputs: Any) -> "Job":
        """The job with those of the `given` values that are its settings. The `inputs` are its last fields."""
        settings, files = (
            kind(**{name: given[name] for name in kind.specs() if name in given})
            for kind in (ANALYSES[analysis].settings, file_settings_of(analysis))
        )
        return cls(analysis, settings, cast(FileSettings, files), *inputs)

    @property
    def inputs(self) -> list[Path]:
        """Every file that the job reads."""
        sources = (*self.tables, *(getattr(self, role) for role in SHARED_INPUTS))
        return [source for source in sources if isinstance(source, Path)]

    def without_effect(self) -> list[str]:
        """A warning for each setting that was changed although another one switches it off."""
        return [
            f"{flag(name)} has no effect unless {conditions(spec)}."
            for settings in (self.settings, self.files)
            for name, spec in settings.specs().items()
            if getattr(settings, name) != spec.default and not settings.applies(name)
        ]


def flag(name: str) -> str:
    """A setting's name on the command line."""
    return f"--{name.replace('_', '-')}"


def conditions(spec: Spec) -> str:
    """When a setting has an effect, in words."""
    return " and ".join(_condition(other, values) for other, values in spec.when.items())


def _condition(other: str, values: tuple[Any, ...]) -> str:
    words = [{True: "on", False: "off", None: "unset"}.get(value, value) for value in values]
    if other == "outcome":  # which is seldom set by hand
        return f"the outcome is {' or '.join(word for word in words if word != 'auto')}"
    return f"{flag(other)} is {' or '.join(words)}"
