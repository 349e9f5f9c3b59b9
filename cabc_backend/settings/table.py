"""Settings that say how to read a table of samples and how to validate a selection made on it."""

from dataclasses import dataclass

from cabc_backend.runtime.errors import InputError
from cabc_backend.settings.declare import Settings, setting
from cabc_backend.settings.methods import FOR_CLASSES
from cabc_backend.settings.sections import FEATURES, OUTCOME, PANEL, STUDY, VALIDATION

VALIDATIONS = {
    "nested": ("Nested", "Run the whole selection again inside outer folds, and test on the rows left out."),
    "holdout": ("Hold-out", "Select on 80% of the samples and test on the other 20%."),
    "none": ("None", "Select only. There is no headline figure."),
}


def letter_case_setting(values: str, section: str) -> str:
    """The setting that says whether `values` that differ only in case are one."""
    return setting(
        "choice",
        "auto",
        "Upper and lower case",
        f"Whether {values} that differ only in case are the same.",
        section,
        choices={
            "auto": ("Automatic", "Words such as Yes and yes are the same; symbols such as AA, Aa and aa are not."),
            "ignore": ("Ignore", "They are the same."),
            "keep": ("Keep", "They are different."),
        },
        since="0.2.0",
    )


@dataclass(frozen=True, kw_only=True)
class TableSettings(Settings):
    """The roles of a table's columns."""

    target: str | None = setting(
        "column",
        None,
        "Outcome column",
        "What is to be predicted: a class such as case or control, a number, or a survival time.",
        OUTCOME,
        advanced=False,
        types=("text", "integer", "number", "boolean"),
        required=True,
    )
    subject: str | None = setting(
        "column",
        None,
        "Subject column",
        "Set this when a patient, animal or site of sampling has several rows. "
        "A subject's rows then never stand on both sides of a split. Unset: one is looked for.",
        STUDY,
        unset="Automatic",
        advanced=False,
        types=("text", "integer"),
    )
    guess_subject: bool = setting(
        "switch",
        True,
        "Find the subject column",
        "If none is set, use an id that repeats, or a column of many values whose rows resemble each other.",
        STUDY,
        since="0.2.0",
    )
    positive_class: str | None = setting(
        "text",
        None,
        "Positive class",
        "With two classes, the one that sensitivity and precision refer to. "
        "Unset: a label with a word such as pos, case, yes or +; else the one without control, normal, non or "
        "the like; else the first of the classes to compare; else the smaller class.",
        OUTCOME,
        when=FOR_CLASSES,
    )
    classes: tuple[str, ...] = setting(
        "texts",
        (),
        "Classes to compare",
        "Use only the rows of these classes. Unset: all classes.",
        OUTCOME,
        unset="All",
        when=FOR_CLASSES,
    )
    exclude: tuple[str, ...] = setting(
        "columns", (), "Never use as features", "Columns that must not be used as features.", FEATURES
    )
    include: tuple[str, ...] = setting(
        "columns",
        (),
        "Always use as candidates",
        "Columns to take as they are, although they look like ids, row numbers, dates, subjects or endpoints, "
        "or have a value such as -999 that looks like a code for missing.",
        FEATURES,
        since="0.2.0",
    )
    letter_case: str = letter_case_setting("classes, categories, subjects and sites", FEATURES)
    pass_through: bool = setting(
        "switch",
        False,
        "Keep other columns",
        "Copy the columns that were no candidates (ids, dates, excluded columns) into the reduced table. "
        "A learner downstream will train on them unless you remove them.",
        PANEL,
    )
    site: str | None = setting(
        "column",
        None,
        "Site column",
        "Validate by leaving out one site, batch or cohort at a time, in place of random folds.",
        VALIDATION,
        types=("text", "integer", "boolean", "date"),
        when={"validation": ("nested", "holdout", "auto")},
    )


@dataclass(frozen=True, kw_only=True)
class ValidationSettings(Settings):
    """How the headline figure is obtained."""

    validation: str = setting(
        "choice",
        "nested",
        "Validation",
        "How performance is measured on samples that took no part in the selection.",
        VALIDATION,
        advanced=False,
        choices=VALIDATIONS,
    )
    outer_folds: int = setting(
        "integer",
        5,
        "Validation folds",
        "Nested validation divides the samples into this many parts, and leaves out each in turn.",
        VALIDATION,
        minimum=2,
        maximum=100,
        when={"validation": ("nested", "auto")},
    )
    permutations: int = setting(
        "integer",
        0,
        "Runs with a shuffled outcome",
        "Repeat the validation this often with a shuffled outcome, and let that test decide whether the result "
        "beats chance. It needs at least 19 and takes as many times longer. 0: the interval decides.",
        VALIDATION,
        minimum=0,
        maximum=10_000,
        when={"validation": ("nested", "holdout", "auto")},
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if 0 < self.permutations < 19:
            raise InputError(f"{self.permutations} label permutations cannot give a p of 0.05; use 0, or at least 19.")
